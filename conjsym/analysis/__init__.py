"""From a Model to its Factorization, or to the Obstruction that rules one out."""
