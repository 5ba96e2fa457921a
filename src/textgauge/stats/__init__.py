"""Resampling, intervals and tests, on plain arrays."""
