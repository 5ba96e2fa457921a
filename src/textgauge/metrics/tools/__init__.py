"""Tool calls against the calls that were expected."""
