"""The distributions that generated modules carry, against SciPy's."""

import numpy as np
import pytest
from numpy import inf
from pytest import approx
from scipy import stats

from conjsym import runtime as rt
from conjsym.runtime.distributions.compound import CompoundCounts

GAMMA, NORMAL = rt.Gamma(3.5, 2.0), rt.Normal(1.5, 0.7)
ODDS = rt.BetaPrime(2.5, 4.5)


def numerical(law):
    return rt.Numerical(lambda x: [law.logpdf(x)], *map(float, law.support())), law


PAIRS = {
    "gamma": (GAMMA, stats.gamma(3.5, scale=0.5)),
    "gamma with a pole": (rt.Gamma(0.3, 2.0), stats.gamma(0.3, scale=0.5)),
    "beta": (rt.Beta(2.5, 0.8), stats.beta(2.5, 0.8)),
    "beta prime": (ODDS, stats.betaprime(2.5, 4.5)),
    "beta prime whose shapes add up to 1": (rt.BetaPrime(0.5, 0.5), stats.betaprime(0.5, 0.5)),
    "beta prime with no mean": (rt.BetaPrime(2.5, 0.9), stats.betaprime(2.5, 0.9)),
    "normal": (NORMAL, stats.norm(1.5, 0.7)),
    "t": (rt.StudentT(4.5, 1.0, 2.0), stats.t(4.5, 1, 2)),
    "t with no variance": (rt.StudentT(1.5, 1.0, 2.0), stats.t(1.5, 1, 2)),
    "exponential": (rt.Exponential(2.0, 1.0, inf), stats.expon(1, 0.5)),
    "cut exponential": (rt.Exponential(2.0, 1.0, 4.0), stats.truncexpon(6, 1, 0.5)),
    "flat exponential": (rt.Exponential(0.0, 1.0, 4.0), stats.uniform(1, 3)),
    "affine": (NORMAL.affine(2.0, -3.0), stats.norm(-2.5, 2.1)),
    "inverse gamma": (rt.InverseGamma(3.5, 2.0), stats.invgamma(3.5, scale=2)),
    "root of gamma": (GAMMA.sqrt(), stats.gengamma(3.5, 2, scale=0.5**0.5)),
    "log of gamma": (GAMMA.log(), stats.loggamma(3.5, -np.log(2))),
    "log-odds": (rt.BetaPrime(2.5, 1.0).log(), stats.genlogistic(2.5)),
    "lognormal": (NORMAL.exp(), stats.lognorm(0.7, scale=np.exp(1.5))),
    "pareto": (rt.Pareto(3.5, 2.0), stats.pareto(3.5, scale=2)),
    "power": (rt.PowerLaw(3.5, 0.0, 2.0), stats.powerlaw(3.5, scale=2)),
    "cut normal": (rt.Truncated(NORMAL, 0.8, 2.9), stats.truncnorm(-1, 2, 1.5, 0.7)),
    "far tail": (rt.Truncated(NORMAL, 29.5, inf), stats.truncnorm(40, inf, 1.5, 0.7)),
    "poisson": (rt.Poisson(3.7), stats.poisson(3.7)),
    "negative binomial": (rt.NegativeBinomial(2.5, 3.0), stats.nbinom(2.5, 0.25)),
    "integers": (rt.DiscreteUniform(-2.0, 8.0), stats.randint(-2, 9)),
    "binomial": (rt.Binomial(11.0, 3.0), stats.binom(11, 0.75)),
    "beta-binomial": (rt.BetaBinomial(11.0, 2.5, 0.8), stats.betabinom(11, 2.5, 0.8)),
    "zeta": (rt.Zeta(3.5, 1.0), stats.zipf(3.5)),
    "finite": (rt.Finite([0, 1, 2], np.log([1.0, 6, 9])), stats.binom(2, 0.75)),
    "summed": (
        rt.Lattice(lambda k: [stats.poisson.logpmf(k, 37.5)], 0.0, inf),
        stats.poisson(37.5),
    ),
    "root of beta": (rt.Beta(2.5, 1.0).sqrt(), stats.powerlaw(5)),
    "exp of log-odds": (ODDS.log().exp(), stats.betaprime(2.5, 4.5)),
    "log of exponential": (rt.Exponential(1.0).log(), stats.gumbel_l()),
    "heavy-tailed": (rt.HeavyTailed(numerical(stats.lomax(1.5))[0], inf), stats.lomax(1.5)),
    "mixture": (
        rt.Mixture([rt.Beta(2.0, 3.0), rt.Beta(3.0, 2.0)], [0.4, 0.4]),
        stats.beta(2, 2),
    ),
    "compound": (
        rt.Compound(lambda pick: rt.Normal(pick(NORMAL), 2.4)),
        stats.norm(1.5, 2.5),
    ),
    "compound counts": (
        CompoundCounts(lambda pick: rt.Poisson(pick(GAMMA))),
        stats.nbinom(3.5, 2 / 3),
    ),
    "numerical on the line": numerical(stats.gumbel_r(1, 2)),
    "numerical with a heavy tail": numerical(stats.invgamma(3.5)),
    "numerical with a pole": numerical(stats.beta(0.6, 2.5)),
}
each_pair = pytest.mark.parametrize(("ours", "theirs"), PAIRS.values(), ids=PAIRS)
LEVELS = np.array([0.001, 0.13, 0.52, 0.87, 0.999])


@each_pair
def test_density_and_tails(ours, theirs):
    low, high = theirs.support()
    x = np.append(theirs.ppf(LEVELS), [end for end in (low - 1, high + 1) if np.isfinite(end)])
    height = theirs.logpdf if hasattr(theirs, "logpdf") else theirs.logpmf
    assert ours.logpdf(x) == approx(height(x), abs=1e-8)
    assert ours.cdf(x) == approx(theirs.cdf(x))
    assert ours.sf(x) == approx(theirs.sf(x))
    assert ours.support() == approx((low, high))


@each_pair
def test_quantiles(ours, theirs):
    assert ours.ppf(LEVELS) == approx(theirs.ppf(LEVELS))
    assert ours.isf(LEVELS) == approx(theirs.isf(LEVELS))


@each_pair
def test_moments(ours, theirs):
    assert (ours.mean(), ours.var()) == approx(theirs.stats())


@each_pair
def test_draws(ours, theirs):
    cuts = theirs.ppf(LEVELS)
    draws = ours.rvs(10_000, random_state=0)
    assert np.mean(draws[:, None] <= cuts, axis=0) == approx(theirs.cdf(cuts), abs=0.025)


@pytest.mark.parametrize("numerically", [False, True], ids=["von Mises", "circular"])
def test_an_angle(numerically):
    """The turn centred at the mean crosses the end of the one on which draws lie."""
    theirs = stats.vonmises(1.7, 2.5)
    ours = rt.VonMises(2.5, 1.7, -np.pi)
    if numerically:
        base = rt.Numerical(lambda x: [1.7 * np.cos(x - 2.5)], -np.pi, np.pi)
        ours = rt.Circular(base, -np.pi)
    x = 2.5 + np.array([-3.0, -0.8, 0.1, 1.2, 3.0])
    assert ours.logpdf(x) == approx(theirs.logpdf(x), abs=1e-8)
    assert ours.cdf(x) == approx(theirs.cdf(x))
    assert ours.sf(x) == approx(theirs.sf(x))
    assert ours.ppf(theirs.cdf(x)) == approx(x)
    resultant = theirs.expect(lambda t: np.cos(t - 2.5), lb=-np.pi, ub=np.pi)
    assert (ours.mean(), ours.var()) == approx((2.5, 1 - resultant))
    draws = ours.rvs(10_000, random_state=0)
    assert np.all(np.abs(draws) <= np.pi)
    centred = 2.5 + np.angle(np.exp(1j * (draws - 2.5)))
    assert np.mean(centred[:, None] <= x, axis=0) == approx(theirs.cdf(x), abs=0.025)


LOC, SHARES = np.array([2.0, -1.0, 2.0]) / 3, np.array([0.2, 0.5, 0.3])
MATRIX = np.array([[2.0, 0.3, -0.4], [0.3, 1.0, 0.2], [-0.4, 0.2, 1.5]])
INVERSE = np.linalg.inv(MATRIX)
ARRAY_PAIRS = {
    "normal by covariance": (
        rt.MultiNormal.by_covariance(LOC, MATRIX, 2.5),
        stats.multivariate_normal(LOC, MATRIX / 2.5),
    ),
    "normal by precision": (
        rt.MultiNormal.by_precision(LOC, MATRIX, 2.5),
        stats.multivariate_normal(LOC, INVERSE / 2.5),
    ),
    "t": (
        rt.MultiStudent(14.5, rt.MultiNormal.by_covariance(LOC, MATRIX, 2.5)),
        stats.multivariate_t(LOC, MATRIX / 2.5, 14.5),
    ),
    "dirichlet": (rt.Dirichlet(4 * SHARES), stats.dirichlet(4 * SHARES)),
    "wishart": (rt.Wishart(5.5, MATRIX), stats.wishart(5.5, INVERSE)),
    "inverse wishart": (rt.InverseWishart(24.5, MATRIX), stats.invwishart(24.5, MATRIX)),
    "direction": (rt.VonMisesFisher(LOC, 3.5), stats.vonmises_fisher(LOC, 3.5)),
}


@pytest.mark.parametrize(("ours", "theirs"), ARRAY_PAIRS.values(), ids=ARRAY_PAIRS)
def test_an_array(ours, theirs):
    count = 20_000
    sample, draws = theirs.rvs(count, random_state=1), ours.rvs(count, random_state=0)
    assert [ours.logpdf(x) for x in sample[:5]] == approx([theirs.logpdf(x) for x in sample[:5]])
    # SciPy has no moments for some of these, so its draws stand in, to four standard errors.
    squares = (sample - sample.mean(axis=0)) ** 2
    for moment, terms in ((ours.mean(), sample), (ours.var(), squares)):
        assert np.all(np.abs(moment - terms.mean(axis=0)) < 4 * stats.sem(terms))
    # A sum over the entries also sees how they vary together.
    mine, scipys = (a.reshape(count, -1) for a in (draws, sample))
    for weights in (*np.eye(mine.shape[1]), np.arange(mine.shape[1])):
        assert stats.ks_2samp(mine @ weights, scipys @ weights, method="asymp").pvalue > 1e-4
