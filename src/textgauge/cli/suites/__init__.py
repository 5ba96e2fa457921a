"""The commands that start, run and compare test suites."""
