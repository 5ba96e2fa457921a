"""Metrics for sequence labelling: entities, chunks and a tag for each token."""
