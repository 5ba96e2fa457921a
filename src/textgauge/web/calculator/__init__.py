"""The Calculator page and its API."""
