"""Integrals that diverge are refused, or are infinite, though quadrature would find a number."""

import numpy as np
import pytest
from bayes import Posterior
from common import fit, module
from pytest import approx
from scipy import stats
from scipy.special import log_expit, zeta

TANKS = "p(x|N) = 1/N; x in 1..N; N in 1.."


@pytest.mark.parametrize(
    ("spec", "x"),
    [
        ("gamma(x|k,mean=m)", [1, 2, 3] * 30),
        ("normal(x|mu,sigma)", [2, 2, 2]),
        ("gamma(x|a,b)", [2, 2, 2]),
        ("beta(x|a,b)", [0.3, 0.3, 0.3]),
        ("von_mises(x|mu,k)", [1, 1]),
        ("bernoulli(x|logit=e)", [1, 1]),
        ("uniform(x|0,t)", [0, 0]),
        (TANKS, [5]),
        ("normal(x|sin(t),1)", [0.5]),
        ("bernoulli(x|0.01+0.9/k); k in 1..", [1] * 3),
        ("bernoulli(x|0.01+0.9/k); k in 1..", [1] * 30),
        ("bernoulli(x|0.01+0.9/k); k > 1", [1] * 30),
        ("L(x|t) = exp(-x*t^2) + 1/10^30; x in {1,2}", [1]),
        ("L(x|k) = exp(-x*k) + 1/10^30; x in {1,2}; k in 1..", [1]),
        ("L(x|t) = exp(-x*t^2 + t^4/10^6 + t^3/10^9); x > 0", [1]),
        ("L(x|t) = abs(t-1)^(-x)*exp(-t^2); x > 0", [1.5]),
        ("L(x|t) = (1+t)^(-x)/sqrt(log(2+t)); t > 0; x > 0", [1]),
        ("L(x|a,b) = exp(-x*(a-b)^2)*(2 + cos(a+b)); x > 0", [1]),
    ],
    ids=lambda value: value if isinstance(value, str) else len(value),
)
def test_an_improper_posterior_is_refused(spec, x):
    with pytest.raises(ValueError, match=r"proper|converge|accura"):
        fit(spec, x)


def test_a_regression_needs_its_covariate_to_vary():
    with pytest.raises(ValueError, match="improper"):
        fit("normal(x|b*t,1); covariate t", x=[1, 2], t=[0, 0])


def test_moments_of_the_number_of_tanks():
    assert fit(TANKS, [5, 7]).mean().N == np.inf
    assert fit(TANKS, [5, 7, 3]).mean().N == approx(zeta(2, 7) / zeta(3, 7))
    assert fit(TANKS, [5, 7, 3]).variance().N == np.inf
    assert fit(TANKS, [5, 7], weights=[1, 1.01]).mean().N == approx(zeta(1.01, 7) / zeta(2.01, 7))


def test_the_log_t_predictive_has_no_mean():
    prior = module("lognormal(x|mu,s)").Prior(loc=0, count=100, shape=50, scale=1)
    assert prior.predictive().mean() == np.inf


@pytest.mark.parametrize(
    ("spec", "hyperparameters"),
    [
        ("poisson(x|t); let y = exp(t)", (2, 0.999)),
        ("normal(x|mu,s); let y = exp(mu)", (0, 100, 50, 1)),
        ("exponential(x|lam); let y = exp(1/lam)", (100, 100)),
        ("normal(x|m,1); let y = 1/m", (10, 1)),
    ],
)
def test_a_quantity_with_no_mean(spec, hyperparameters):
    assert not np.isfinite(module(spec).Prior(*hyperparameters).mean().y)


def test_a_mean_that_barely_exists_is_right_or_refused():
    Prior = module("poisson(x|t); let y = exp(t)").Prior
    assert Prior(2, 1.5).mean().y == approx(3**2)
    try:
        mean = Prior(2, 1.01).mean().y
    except ValueError as error:
        assert "barely exists" in str(error)
    else:
        assert mean == approx(101**2)


@pytest.mark.parametrize(
    ("spec", "x", "log_likelihood", "bounds"),
    [
        ("normal(x|0,t); 1 < t < 2", [1.5], lambda t: stats.norm.logpdf(1.5, 0, t), (1, 2)),
        ("bernoulli(x|logit=t); -2 < t < 3", [1, 1], lambda t: 2 * log_expit(t), (-2, 3)),
        ("poisson(x|exp(t)); -2 < t < 3", [0, 0], lambda t: -2 * np.exp(t), (-2, 3)),
        ("L(x|t) = t^(-x)*exp(-t); x > 0; 1 < t < 2", [3], lambda t: -3 * np.log(t) - t, (1, 2)),
    ],
)
def test_a_bounded_kernel_on_a_bounded_domain_is_proper(spec, x, log_likelihood, bounds):
    assert fit(spec, x).mean().t == approx(Posterior(log_likelihood, {"t": bounds}).mean("t"))
