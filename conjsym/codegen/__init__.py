"""From a ConjugatePrior to the source of its module."""
