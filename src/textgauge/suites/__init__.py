"""Prompt test suites, their runs and the gate."""
