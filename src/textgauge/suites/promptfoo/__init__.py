"""Converting a promptfoo config into a project file, a suite and prompts."""
