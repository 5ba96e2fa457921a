"""The Feedback page and its API."""
