"""The metrics of retrieval-augmented generation, a file each."""
