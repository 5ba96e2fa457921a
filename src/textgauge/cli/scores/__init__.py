"""The commands that score, compare and explain."""
