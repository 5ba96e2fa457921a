"""From the files that a user names to the systems' examples."""
