"""Rounds of rating: a study together with its texts, its raters and who rates what."""
