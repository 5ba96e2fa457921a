"""A judge in a round of rating: the texts that it shares with the raters, its run, and how it compares with them."""
