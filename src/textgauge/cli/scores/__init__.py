"""The commands that score and explain."""
