"""The functions that users call: metrics and columns in, results out."""
