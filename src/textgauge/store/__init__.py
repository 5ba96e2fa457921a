"""The SQLite file that holds ratings and feedback."""
