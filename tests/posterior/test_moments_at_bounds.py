"""Moments of quantities that are infinite at a bound of their parameter."""

import pytest
from common import fit, module
from pytest import approx
from scipy import special, stats


def moments(formula, a, b):
    prior = module(f"bernoulli(x|p); let o = {formula}").Prior(a=a, b=b)
    return prior.mean().o, prior.variance().o


@pytest.mark.parametrize(("a", "b"), [(5, 2), (50, 12), (1, 1)])
def test_log_odds(a, b):
    expected = special.digamma(a) - special.digamma(b), special.polygamma(1, [a, b]).sum()
    assert moments("logit(p)", a, b) == approx(expected, abs=1e-8)


@pytest.mark.parametrize("b", [0.7, 1, 2, 3, 12])
def test_odds(b):
    assert moments("p/(1 - p)", 5, b) == approx(stats.betaprime(5, b).stats())


def test_a_monotone_quantity():
    assert moments("log(1 - p)", 5, 2)[0] == approx(special.digamma(2) - special.digamma(7))


def test_a_predictive_mean():
    prior = module("geometric(x|1 - p); 0 < p < 1").Prior(a=8, b=5)
    assert prior.predictive().mean() == approx(stats.betaprime(8, 5).mean())


def test_a_log_odds_ratio():
    spec = "bernoulli(x|p) * bernoulli(y|q); let o = logit(p) - logit(q)"
    assert fit(spec, [1, 1, 1, 0], [0, 0, 1, 1]).mean().o == approx(1 / 2 + 1 / 3)
