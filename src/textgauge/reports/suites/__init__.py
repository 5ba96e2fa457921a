"""Reports on runs of test suites."""
