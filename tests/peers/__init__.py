"""Canonical scorers that need more than an import."""
