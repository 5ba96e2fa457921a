"""Metrics that compare the vectors which an encoder gives the tokens of two texts."""
