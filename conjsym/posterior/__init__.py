"""What follows from a prior's chain of laws: marginals, mode, predictive and forgetting."""
