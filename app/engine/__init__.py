"""The science. Nothing here knows SQL, HTTP, the clock or global random state."""
