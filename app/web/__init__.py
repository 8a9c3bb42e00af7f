"""The pages. Each handler reads a form, calls a service and renders a template."""
