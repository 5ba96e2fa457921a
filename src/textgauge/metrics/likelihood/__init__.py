"""Metrics of how probable a language model finds a text."""
