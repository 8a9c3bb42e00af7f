"""The JSON interface. Each handler parses, calls a service and returns its view."""
