"""Production feedback: record what users did and thought, report on it, and turn it into tests."""
