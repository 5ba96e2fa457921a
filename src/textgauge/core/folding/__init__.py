"""Rows folded into buckets, so that any number of examples fits in bounded memory."""
