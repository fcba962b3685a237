"""Faults that have been seen in other tools for conjugate priors."""

import numpy as np
import pytest
from common import derive, fit, module
from pytest import approx
from scipy import stats


def test_hyperparameters_are_not_swapped():
    posterior = module("exponential(x|lam)").Prior(shape=2, rate=500).update([5, 10, 20, 25, 40])
    assert (posterior.shape, posterior.rate) == (7, 600)


def test_a_large_mean_does_not_cancel_the_spread():
    x = 1e9 + np.random.default_rng(0).normal(size=1000)
    made = module("normal(x|mu,sigma)")
    prior = made.Prior(loc=1e9, count=1, shape=2, scale=3)
    offsets = x - 1e9
    expected = 3 + 500 * offsets.var() + 1000 / 1001 * offsets.mean() ** 2 / 2
    assert prior.update(x).scale == approx(expected, rel=1e-7)
    parts = sum(map(made.statistics, np.split(x, 10)))
    assert prior.absorb(parts).scale == approx(expected, rel=1e-7)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_a_product_of_rows_does_not_overflow(unit):
    x = np.random.default_rng(0).gamma(3, unit, 5000)
    shape, _, scale = stats.gamma.fit(x, floc=0)
    assert fit("gamma(x|a,b)", x).mode() == approx((shape, 1 / scale), rel=1e-5)


def test_a_bessel_function_does_not_overflow():
    prior = fit("von_mises(x|mu,k); known k", [0.3], k=800)
    assert prior.logpdf(0.32) == approx(stats.vonmises.logpdf(0.32, 800, 0.3))


def test_weibull_with_unknown_shape_gets_no_prior():
    assert derive("weibull(x|k,s)").verdict == "no_statistic"


@pytest.mark.parametrize(
    ("spec", "good", "bad"),
    [
        ("poisson(x|lam)", [3], [-1]),
        ("poisson(x|lam)", [3], [2.5]),
        ("poisson(x|lam)", [3], [np.nan]),
        ("poisson(x|lam)", [3], [np.inf]),
        ("poisson(x|lam); x >= 1", [3], [0]),
        ("bernoulli(x|p)", [1], [2]),
        ("binomial(k|n,p)", [3, 5], [6, 5]),
        ("binomial(k|n,p)", [3, 5], [3, 5.5]),
        ("exponential(x|lam)", [3], [-0.1]),
        ("normal(x|mu,2)", [3], [np.nan]),
        ("uniform(x|0,t); t < 5", [3], [6]),
    ],
)
def test_bad_rows_are_refused(spec, good, bad):
    prior = fit(spec, *([value] * 3 for value in good))
    with pytest.raises(ValueError):
        prior.update(*bad)
    with pytest.raises(ValueError):
        prior.update(*zip(good, bad, strict=True))


@pytest.mark.parametrize("k", [1, 2])
def test_a_known_constant_of_one_is_like_any_other(k):
    expected = stats.invgamma(3 - 1 / k, scale=1 + 2**k + 4**k).median() ** (1 / k)
    for posterior in (
        fit("weibull(x|k,s); known k", [1, 2, 4], k=k),
        fit(f"weibull(x|{k},s)", [1, 2, 4]),
    ):
        assert posterior.marginal("s").median() == approx(expected)


def test_a_known_constant_of_zero_makes_rows_uninformative():
    batch = module("normal(x|t*c,1); known c").Prior(loc=0, scale=1, c=[1, -1, 0])
    assert batch.update(2).mean().t == approx([1, -1, 0])
    assert batch.update(2).variance().t == approx([0.5, 0.5, 1])


def test_quadrature_finds_a_narrow_peak():
    # The second factor keeps the kernel out of the table, and moves the mean by under 1e-20.
    posterior = fit("L(x|t) = t^x*exp(-t)*(1 + exp(-t^2)); x > 0; t > 0", [1e5 - 1])
    assert posterior.mean().t == approx(1e5, abs=1e-5 * 1e5**0.5)
    assert posterior.variance().t == approx(1e5, rel=1e-6)
    assert posterior.logpdf(1e5) == approx(stats.gamma.logpdf(1e5, 1e5), rel=0, abs=2e-8)
