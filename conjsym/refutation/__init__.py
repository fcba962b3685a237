"""Arguments that no sufficient statistic of fixed dimension exists."""
