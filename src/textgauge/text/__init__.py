"""Tokenisers, stemmers, stop words and sentence splitting."""
