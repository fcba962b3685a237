"""Arguments at which SciPy's special functions differ from the mathematics."""

import math

import mpmath
import numpy as np
import pytest
from common import derive, module
from pytest import approx
from scipy import stats


def test_the_factorial_of_a_negative_fraction():
    prior = module("exponential(x|t); let g = (t - 1)!").Prior(shape=50, rate=100)
    t, g = prior.sample(3, rng=0)
    assert g == approx([math.gamma(value) for value in t])


def test_a_high_power_of_a_gamma_variable():
    prior = module("poisson(x|lam); let r = lam^100").Prior(shape=1e6, rate=1e6)
    assert prior.mean().r == approx(float(mpmath.rf(1e6, 100) / mpmath.mpf(1e6) ** 100))


def test_an_inverse_hyperbolic_function_in_a_kernel():
    assert derive("p(x|t) propto exp(t*atanh(x)); 0 < x < 1/2").verdict == "exponential_family"


def test_a_special_function_as_an_exponent():
    prior = module("poisson(x|lam); let g = lam^zeta(2)").Prior(shape=3, rate=1)
    assert prior.mean().g == approx(math.gamma(3 + math.pi**2 / 6) / 2)


def test_a_normalizer_inside_a_normalizer():
    """The inner one is worked out for a batch of t, from tiny to vast."""
    x = [1.1, 1.2, 2.0]
    prior = module("p(x|t) propto erfc(x)^t; x > 0; t > 0").Prior.from_observations(x)

    def log_likelihood(t):
        total = mpmath.quad(lambda z: mpmath.erfc(z) ** t, [0, 5, 50])
        return t * sum(math.log(math.erfc(z)) for z in x) - 3 * math.log(total)

    assert prior.logpdf(0.2) - prior.logpdf(1) == approx(log_likelihood(0.2) - log_likelihood(1))


@pytest.mark.parametrize(
    ("spec", "known"),
    [
        ("p(x|q) = choose(-3,x)*(q-1)^x*q^3; x in 0..; 0 < q < 1", {}),
        ("p(x|q) = (-1)^x*choose(-r,x)*(1-q)^x*q^r; x in 0..; 0 < q < 1; known r; r > 0", {"r": 3}),
    ],
)
def test_the_negative_binomial_as_it_got_its_name(spec, known):
    prior, x = module(spec).Prior(a=4, b=2, **known), np.arange(6)
    expected = stats.betanbinom.logpmf(x, 3, 4, 2)
    np.testing.assert_allclose(prior.predictive_logpdf(x), expected)
    assert prior.log_evidence(2) == pytest.approx(expected[2])
    assert prior.predictive_sample(20_000, rng=0).mean() == pytest.approx(2, rel=0.1)


def test_counts_that_start_above_0():
    shifted = module("p(x|l) = l^(x-2)*exp(-l)/(x-2)!; x in 2..; l > 0").Prior(shape=4, rate=3)
    predictive, law, x = shifted.predictive(), stats.nbinom(4, 3 / 4, loc=2), np.arange(-1, 6)
    for method in ("pmf", "cdf", "sf", "logcdf", "logsf"):
        np.testing.assert_allclose(getattr(predictive, method)(x), getattr(law, method)(x))
    tries = module("geometric(x|p); x >= 3").Prior(a=5, b=5).predictive()
    np.testing.assert_allclose(tries.cdf([0, 2, 3]), [0, 0, 0.5], atol=1e-6)


def test_a_hurdle_has_only_its_own_mass_at_0():
    spec = "p(x|w,p) = w*[x==0] + (1-w)*[x>=1]*p*(1-p)^(x-1); x in 0..; 0<w<1; 0<p<1"
    assert module(spec).Prior(a_w=1, b_w=7, a_p=7, b_p=9).predictive().cdf(0) == approx(1 / 8)


def test_the_log_of_a_tail_that_underflows():
    mean = module("normal(x|m,1)").Prior(loc=0, scale=1).marginal("m")
    assert mean.logcdf([-40, 1]) == approx(stats.norm.logcdf([-40, 1]))
    rate = module("poisson(x|lam); let life = 1/lam").Prior(shape=3, rate=1)
    far = float(mpmath.log(mpmath.gammainc(3, 1000, regularized=True)))
    assert rate.marginal("lam").logsf([-1, 0, 1000, np.inf]) == approx([0, 0, far, -np.inf])
    assert rate.marginal("life").logcdf([-1, 0.001, np.inf]) == approx([-np.inf, far, 0])


@pytest.mark.parametrize(("shape", "rate"), [(200, 100), (5000, 0.001)])
def test_a_named_prior_whose_constant_is_vast(shape, rate):
    spec = f"poisson(x|lam); lam ~ gamma({shape}, {rate})"
    posterior = module(spec).Prior().update([3, 1])
    law = stats.gamma(shape + 4, scale=1 / (rate + 2))
    assert posterior.logpdf(law.mean()) == approx(law.logpdf(law.mean()))
    for format in ("text", "latex"):
        assert "Vast" not in derive(spec).report(format, steps=True)
