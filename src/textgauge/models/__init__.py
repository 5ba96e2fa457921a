"""Chat providers and local models."""
