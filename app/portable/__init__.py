"""A rule apart from its session. Nothing here needs a server or a database."""
