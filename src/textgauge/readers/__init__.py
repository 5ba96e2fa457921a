"""Files as examples."""
