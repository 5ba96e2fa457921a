"""Reports on judges."""
