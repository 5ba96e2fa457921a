"""Reports on ratings and studies."""
