"""From the files and specs that a user names to metrics, systems and their scores."""
