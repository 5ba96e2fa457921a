"""Studies in the store, and rating rounds for people and judges alike."""
