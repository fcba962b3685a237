"""Short ways to a derivation and its module, made once for all tests."""

import os
from functools import cache

import conjsym

# How many times over the property tests run: CONJSYM_EFFORT=30 pytest tests/factorization
EFFORT = int(os.environ.get("CONJSYM_EFFORT", "1"))

derive = cache(conjsym.derive)


def module(spec):
    return derive(spec).load()


def fit(spec, *columns, **keywords):
    """The posterior of some rows over a flat base."""
    return module(spec).Prior.from_observations(*columns, **keywords)
