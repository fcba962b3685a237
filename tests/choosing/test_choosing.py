"""Choosing hyperparameters, against closed forms and direct optimization."""

import numpy as np
import pytest
from bayes import UNIT, Posterior
from common import derive
from pytest import approx
from scipy import optimize, stats

from conjsym.choosing import NoMatchError

COUNTS, COINS, TRIALS = "poisson(x|t)", "bernoulli(x|t)", "binomial(k|n,t)"
LOGNORMAL = "poisson(x|t); t ~ lognormal(m,s)"
OWN_GAMMA = "poisson(x|t); t ~ gamma(a,b)"
UNNAMED = "logarithmic(x|t)"

# Hits in the first 45 at-bats of 18 players in 1970, from Efron and Morris (1975).
HITS = np.array([18, 17, 16, 15, 14, 14, 13, 12, 11, 11, 10, 10, 10, 10, 10, 9, 8, 7])


def choose(spec):
    return derive(spec).choose


def fields(prior, names):
    return {name: float(getattr(prior, name)) for name in names}


def logarithmic_grid(prior):
    n, y = prior.count, prior.sum_x
    return Posterior(lambda t: y * np.log(t) - n * np.log(-np.log1p(-t)), {"t": UNIT})


@pytest.mark.parametrize(
    ("spec", "given", "expected"),
    [
        (COUNTS, {"t": (3, 1.5)}, {"shape": 4, "rate": 4 / 3}),
        (COUNTS, {"t": (2e-6, 1e-6)}, {"shape": 4, "rate": 2e6}),
        ("exponential(x|mean=t)", {"t": (5e9, 1e9)}, {"shape": 27, "scale": 1.3e11}),
        (COINS, {"t": (0.2, 0.1)}, {"a": 3, "b": 12}),
        ("normal(x|t,s); known s", {"t": (-170, 8), "s": 2}, {"loc": -170, "scale": 8, "s": 2}),
        ("exponential(x|mean=t)", {"t": (10, 5)}, {"shape": 6, "scale": 50}),
        (LOGNORMAL, {"t": (2, 2)}, {"m": np.log(2) / 2, "s": np.log(2) ** 0.5}),
    ],
)
def test_from_moments(spec, given, expected):
    assert fields(choose(spec).from_moments(**given), expected) == approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("spec", "level", "ends", "law"),
    [
        (COUNTS, 0.9, (2, 10), lambda prior: stats.gamma(prior.shape, 0, 1 / prior.rate)),
        (COUNTS, 0.95, (0.001, 50), lambda prior: stats.gamma(prior.shape, 0, 1 / prior.rate)),
        (OWN_GAMMA, 0.9, (2e-6, 1e-5), lambda prior: stats.gamma(prior.a, 0, 1 / prior.b)),
        (COINS, 0.5, (0.1, 0.3), lambda prior: stats.beta(prior.a, prior.b)),
        (LOGNORMAL, 0.9, (2, 10), lambda prior: stats.lognorm(prior.s, 0, np.exp(prior.m))),
    ],
)
def test_from_an_interval(spec, level, ends, law):
    assert law(choose(spec).from_interval(level, t=ends)).interval(level) == approx(ends, rel=1e-4)


@pytest.mark.parametrize("unit", [1e-9, 1e6, 1e12])
def test_an_own_prior_far_from_one(unit):
    prior = choose(LOGNORMAL).from_interval(0.9, t=(2 * unit, 10 * unit))
    exact = np.log(20**0.5 * unit), np.log(5) / 2 / stats.norm.ppf(0.95)
    assert (prior.m, prior.s) == approx(exact, rel=1e-4)


def test_a_typical_row_is_added_to_an_own_prior():
    prior = choose(OWN_GAMMA).from_typical(10, x=3, a=2, b=1)
    assert (prior.a, prior.b) == approx((32, 11))


def test_a_parameter_without_a_target_needs_held_hyperparameters():
    prior = choose("normal(x|mu,s)").from_moments(mu=(1, 1), shape=3, scale=4)
    # The variance of mu is E[s^2] / count = scale / (shape - 1) / count.
    assert (prior.loc, prior.count) == approx((1, 2), rel=1e-4)


def test_an_unnamed_family_from_moments():
    grid = logarithmic_grid(choose(UNNAMED).from_moments(t=(0.6, 0.1)))
    assert (grid.mean("t"), grid.variance("t") ** 0.5) == approx((0.6, 0.1), rel=1e-4)


def test_an_unnamed_family_from_an_interval():
    grid = logarithmic_grid(choose(UNNAMED).from_interval(0.8, t=(0.4, 0.7)))
    assert (grid.cdf("t", 0.4), grid.cdf("t", 0.7)) == approx((0.1, 0.9), abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "typical", "expected"),
    [
        (COUNTS, {"x": 3}, {"shape": 31, "rate": 10}),
        (TRIALS, {"k": 1, "n": 4}, {"a": 11, "b": 31}),
        (UNNAMED, {"x": 2}, {"count": 10, "sum_x": 20}),
        ("normal(x|mu,s)", {"x": [4, 8]}, {"loc": 6, "count": 10, "shape": 4, "scale": 20}),
    ],
)
def test_from_a_typical_row(spec, typical, expected):
    assert fields(choose(spec).from_typical(10, **typical), expected) == approx(expected)


def greatest(log_evidence, start):
    options = {"xatol": 1e-8, "fatol": 1e-12}
    found = optimize.minimize(
        lambda u: -log_evidence(*np.exp(u)).sum(), start, method="Nelder-Mead", options=options
    )
    return np.exp(found.x)


def test_empirical_bayes_on_batting_averages():
    prior = choose(TRIALS).empirical(np.arange(18), k=HITS, n=45)
    direct = greatest(lambda a, b: stats.betabinom.logpmf(HITS, 45, a, b), [3, 4])
    assert [prior.a, prior.b] == approx(direct, rel=1e-3)


def test_empirical_bayes_with_several_rows_in_each_named_group():
    rng = np.random.default_rng(0)
    codes = np.repeat(np.arange(30), 4)
    x = rng.poisson(rng.gamma(3, 2, 30)[codes])
    prior = choose(COUNTS).empirical([f"site {code}" for code in codes], x=x)
    totals = np.bincount(codes, x)
    direct = greatest(lambda a, b: stats.nbinom.logpmf(totals, a, b / (b + 4)), [0, 0])
    assert [prior.shape, prior.rate] == approx(direct, rel=1e-4)


def test_groups_that_do_not_differ_have_no_best_prior():
    with pytest.raises(NoMatchError, match="no greatest value") as caught:
        choose(TRIALS).empirical(np.arange(6), k=[5] * 6, n=20)
    assert caught.value.nearest.mean().t == approx(0.25, abs=1e-3)


@pytest.mark.parametrize("spec", [COUNTS, OWN_GAMMA])
@pytest.mark.parametrize(("groups", "count"), [(2, 1), (4, 3), (7, 40), (30, 1000)])
def test_equal_counts_have_no_best_prior(spec, groups, count):
    with pytest.raises(NoMatchError, match="no greatest value"):
        choose(spec).empirical(range(groups), x=[count] * groups)


def test_moments_that_no_prior_has():
    # On (0, 1), a mean of 1/2 allows a standard deviation of 1/2 at most.
    with pytest.raises(NoMatchError, match="nearest") as caught:
        choose(COINS).from_moments(t=(0.5, 0.7))
    nearest = stats.beta(caught.value.nearest.a, caught.value.nearest.b)
    assert (nearest.mean(), nearest.std()) == approx((0.5, 0.5), abs=0.01)


def test_an_interval_outside_the_domain():
    with pytest.raises(NoMatchError, match="nearest") as caught:
        choose(COINS).from_interval(t=(0.5, 1.5))
    nearest = stats.beta(caught.value.nearest.a, caught.value.nearest.b)
    assert nearest.interval(0.9) == approx((0.5, 1), abs=0.02)


def test_a_hyperparameter_can_be_held():
    assert choose(COUNTS).from_moments(t=(3, 1.5), shape=4).rate == approx(4 / 3, rel=1e-4)
    with pytest.raises(NoMatchError) as caught:
        choose(COUNTS).from_moments(t=(3, 1.5), shape=9)
    assert caught.value.nearest.shape == 9


@pytest.mark.parametrize(
    ("spec", "method", "given", "cause"),
    [
        (COUNTS, "from_moments", {"t": (3, 0)}, "must be positive"),
        (COUNTS, "from_moments", {"t": 3}, r"give \(mean, sd\)"),
        (COUNTS, "from_moments", {"t": (3, 1), "size": 2}, "size is no parameter"),
        (COUNTS, "from_interval", {"t": (10, 2)}, "low < high"),
        (COUNTS, "from_interval", {"level": 90, "t": (2, 10)}, "between 0 and 1"),
        (COUNTS, "from_typical", {"rows": 5, "x": -1}, "impossible"),
        (OWN_GAMMA, "from_typical", {"rows": 5, "x": 3}, "give its a and b"),
        (TRIALS, "from_typical", {"rows": 5, "k": 3}, "give a typical n"),
        ("normal(x|mu,s)", "from_moments", {"mu": (1, 1)}, "nothing is said of s"),
        ("normal(x|mu,s)", "from_interval", {"s": (1, 2)}, "nothing is said of mu"),
        (COUNTS, "empirical", {"groups": [0, 1], "x": [1, -1]}, "impossible"),
        ("normal(x|t,s); known s", "from_moments", {"t": (0, 1)}, "known constant s"),
        ("poisson(x|t); t ~ lognormal(0,1)", "from_moments", {"t": (3, 1)}, "no free"),
        ("categorical(x|t)", "from_moments", {"t": (0.5, 0.1)}, "vectors or matrices"),
    ],
)
def test_bad_requests(spec, method, given, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(choose(spec), method)(**given)


def test_a_constant_may_be_called_weights():
    groups, x = [0, 0, 1, 1, 2, 2], [0, 1, 4, 6, 12, 7]
    prior = choose("poisson(x|t*weights); known weights").empirical(groups, x=x, weights=2)
    assert prior.mean().t == approx(np.mean(x) / 2, rel=1e-4)
