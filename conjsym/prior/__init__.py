"""From a Factorization to its ConjugatePrior."""
