"""A module per family of races."""
