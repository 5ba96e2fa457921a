"""Metrics of values that another tool computed."""
