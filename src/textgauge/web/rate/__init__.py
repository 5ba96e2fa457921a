"""The Rate page and its API."""
