"""Reports as HTML: the pieces that the workbench shows, and whole files to share."""
