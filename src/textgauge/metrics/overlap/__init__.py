"""Metrics that count what a prediction shares with its references."""
