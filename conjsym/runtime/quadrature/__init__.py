"""Distributions whose normalizer has no closed form. Each has `log_total` and `error`."""
