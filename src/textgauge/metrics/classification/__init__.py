"""Metrics for predicted labels and for class probabilities."""
