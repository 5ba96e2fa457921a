"""Metrics for extracted items and fields."""
