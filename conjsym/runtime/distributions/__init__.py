"""Distributions, with the methods of frozen ones in scipy.stats. Arguments may be batches."""
