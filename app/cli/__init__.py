"""The `askwise` command."""
