"""Draws under priors so vague that they leave the range of NumPy's samplers."""

import numpy as np
from common import module
from pytest import approx
from scipy import special, stats


def test_counts_beyond_a_machine_integer():
    draws = module("geometric(x|p)").Prior(a=0.1, b=1).predictive_sample(10_000, rng=0)
    for k in (1, 1e6, 1e20):  # P(X >= k) is the mean of (1 - p)^k
        assert np.mean(draws >= k) == approx(0.1 * special.beta(0.1, k + 1), abs=0.015)


def test_log_odds_under_tiny_shapes():
    prior = module("bernoulli(x|logit=t)").Prior(a=0.001, b=0.001)
    assert stats.kstest(prior.sample(3000, rng=0).t, stats.laplace(0, 1000).cdf).pvalue > 1e-4
    assert prior.predictive_sample(3000, rng=0).mean() == approx(0.5, abs=0.04)
