"""Results as format-free blocks, a module for each area."""
