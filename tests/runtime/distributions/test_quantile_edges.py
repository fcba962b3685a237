"""Quantiles at which SciPy's own inverses fail."""

import numpy as np
from common import fit, module
from pytest import approx
from scipy import stats


def test_a_thousand_successes_in_a_billion():
    interval = module("bernoulli(x|p)").Prior(a=1000, b=1e9).interval(0.95).p
    assert np.multiply(interval, 1e9) == approx(stats.gamma(1000).interval(0.95), rel=1e-5)


def test_far_into_the_tail_of_a_beta():
    x = module("bernoulli(x|p)").Prior(a=5, b=2).marginal("p").ppf(1e-160)
    assert 1e160 * (6 * x**5 - 5 * x**6) == approx(1)


def test_the_whole_of_a_t():
    assert fit("normal(x|mu,s)", [1, 2, 4, 7, 3]).marginal("mu").interval(1) == (-np.inf, np.inf)
