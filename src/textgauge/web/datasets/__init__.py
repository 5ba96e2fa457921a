"""The Data sets page and its API."""
