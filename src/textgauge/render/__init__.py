"""Blocks, and a writer for each format."""
