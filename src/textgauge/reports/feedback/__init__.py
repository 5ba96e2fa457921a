"""Reports on production feedback."""
