"""The distributions that generated modules carry, against SciPy's."""

import numpy as np
import pytest
from numpy import inf
from pytest import approx
from scipy import stats

from conjsym.runtime import changed, continuous, counts, lattice, mixtures, quadrature

GAMMA, NORMAL = continuous._Gamma(3.5, 2.0), continuous._Normal(1.5, 0.7)


def numerical(law):
    return quadrature._Numerical(lambda x: [law.logpdf(x)], *map(float, law.support())), law


PAIRS = {
    "gamma": (GAMMA, stats.gamma(3.5, scale=0.5)),
    "gamma with a pole": (continuous._Gamma(0.3, 2.0), stats.gamma(0.3, scale=0.5)),
    "beta": (continuous._Beta(2.5, 0.8), stats.beta(2.5, 0.8)),
    "beta prime": (continuous._BetaPrime(2.5, 4.5), stats.betaprime(2.5, 4.5)),
    "beta prime with no mean": (continuous._BetaPrime(2.5, 0.9), stats.betaprime(2.5, 0.9)),
    "normal": (NORMAL, stats.norm(1.5, 0.7)),
    "t": (continuous._StudentT(4.5, 1.0, 2.0), stats.t(4.5, 1, 2)),
    "t with no variance": (continuous._StudentT(1.5, 1.0, 2.0), stats.t(1.5, 1, 2)),
    "exponential": (continuous._Exponential(2.0, 1.0, inf), stats.expon(1, 0.5)),
    "cut exponential": (continuous._Exponential(2.0, 1.0, 4.0), stats.truncexpon(6, 1, 0.5)),
    "flat exponential": (continuous._Exponential(0.0, 1.0, 4.0), stats.uniform(1, 3)),
    "affine": (changed._Affine(NORMAL, 2.0, -3.0), stats.norm(-2.5, 2.1)),
    "inverse gamma": (changed._GammaPower(GAMMA, -1.0), stats.invgamma(3.5, scale=2)),
    "root of gamma": (changed._GammaPower(GAMMA, 0.5), stats.gengamma(3.5, 2, scale=0.5**0.5)),
    "log of gamma": (changed._LogGamma(GAMMA), stats.loggamma(3.5, -np.log(2))),
    "log-odds": (changed._LogOdds(continuous._BetaPrime(2.5, 1.0)), stats.genlogistic(2.5)),
    "lognormal": (changed._LogNormal(NORMAL), stats.lognorm(0.7, scale=np.exp(1.5))),
    "pareto": (changed._PowerLaw(-3.5, 2.0, inf), stats.pareto(3.5, scale=2)),
    "power": (changed._PowerLaw(3.5, 0.0, 2.0), stats.powerlaw(3.5, scale=2)),
    "cut normal": (changed._Truncated(NORMAL, 0.8, 2.9), stats.truncnorm(-1, 2, 1.5, 0.7)),
    "far tail": (changed._Truncated(NORMAL, 29.5, inf), stats.truncnorm(40, inf, 1.5, 0.7)),
    "poisson": (counts._Poisson(3.7), stats.poisson(3.7)),
    "negative binomial": (counts._NegativeBinomial(2.5, 3.0), stats.nbinom(2.5, 0.25)),
    "integers": (counts._Integers(-2.0, 8.0), stats.randint(-2, 9)),
    "binomial": (counts._Binomial(11.0, 3.0), stats.binom(11, 0.75)),
    "beta-binomial": (counts._BetaBinomial(11.0, 2.5, 0.8), stats.betabinom(11, 2.5, 0.8)),
    "zeta": (lattice._Zeta(3.5, 1.0), stats.zipf(3.5)),
    "finite": (mixtures._Finite([0, 1, 2], np.log([1.0, 6, 9])), stats.binom(2, 0.75)),
    "summed": (
        lattice._Lattice(lambda k: [stats.poisson.logpmf(k, 37.5)], 0.0, inf),
        stats.poisson(37.5),
    ),
    "numerical on the line": numerical(stats.gumbel_r(1, 2)),
    "numerical with a heavy tail": numerical(stats.invgamma(3.5)),
    "numerical with a pole": numerical(stats.beta(0.6, 2.5)),
}
pytestmark = pytest.mark.parametrize(("ours", "theirs"), PAIRS.values(), ids=PAIRS)
LEVELS = np.array([0.001, 0.13, 0.52, 0.87, 0.999])


def test_density_and_tails(ours, theirs):
    low, high = theirs.support()
    x = np.append(theirs.ppf(LEVELS), [end for end in (low - 1, high + 1) if np.isfinite(end)])
    height = theirs.logpdf if hasattr(theirs, "logpdf") else theirs.logpmf
    assert ours.logpdf(x) == approx(height(x), abs=1e-8)
    assert ours.cdf(x) == approx(theirs.cdf(x))
    assert ours.sf(x) == approx(theirs.sf(x))
    assert ours.support() == approx((low, high))


def test_quantiles(ours, theirs):
    assert ours.ppf(LEVELS) == approx(theirs.ppf(LEVELS))
    assert ours.isf(LEVELS) == approx(theirs.isf(LEVELS))


def test_moments(ours, theirs):
    assert (ours.mean(), ours.var()) == approx(theirs.stats())


def test_draws(ours, theirs):
    cuts = theirs.ppf(LEVELS)
    draws = ours.rvs(10_000, random_state=0)
    assert np.mean(draws[:, None] <= cuts, axis=0) == approx(theirs.cdf(cuts), abs=0.025)
