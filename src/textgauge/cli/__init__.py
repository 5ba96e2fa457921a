"""The command line: parse, call, show. No formula lives here."""
