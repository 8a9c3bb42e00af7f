"""The API and the pages, put together as one application."""
