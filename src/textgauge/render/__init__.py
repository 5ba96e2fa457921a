"""Results for people and for files. A result becomes a `Report`; each format has one writer for reports."""
