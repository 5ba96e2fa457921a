"""Metrics for ranked lists, as trec_eval defines them."""
