"""A few candidates for one text, each against every reference."""
