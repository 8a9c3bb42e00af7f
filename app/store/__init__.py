"""The database: its schema, connections and migrations."""
