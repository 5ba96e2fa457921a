"""Metrics for answers to questions."""
