"""The Runs page and its API."""
