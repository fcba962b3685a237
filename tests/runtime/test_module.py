"""The interface of a generated module, on models whose answers can be had by hand."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from common import fit, module
from models import DOSES, FLAGS, REALS, SHARES, TIMES
from pytest import approx
from scipy import stats
from scipy.special import gammaln

POISSON, NORMAL = "poisson(x|lam)", "normal(x|mu,sigma)"
KINDS = {
    "sums": ("exponential(x|lam)", TIMES),
    "centred moments": (NORMAL, REALS),
    "extremes": ("uniform(x|a,b)", REALS),
    "numerical": ("gamma(x|a,b)", SHARES),
}
each_kind = pytest.mark.parametrize(("spec", "x"), KINDS.values(), ids=KINDS)


@pytest.fixture
def prior():
    return module(POISSON).Prior(shape=2, rate=3)


def test_horse_kicks():
    posterior = module(POISSON).Prior(1, 1).update(range(5), weights=[109, 65, 22, 3, 1])
    assert (posterior.shape, posterior.rate) == (123, 201)
    assert posterior.interval(0.95).lam == approx(stats.gamma(123, scale=1 / 201).interval(0.95))
    assert posterior.log_normalizer() == approx(gammaln(123) - 123 * np.log(201))
    forecast, expected = posterior.predictive(), stats.nbinom(123, 201 / 202)
    assert forecast.interval(0.9) == expected.interval(0.9)
    assert (forecast.mean(), forecast.var()) == approx(expected.stats())


def test_normal_inverse_gamma_update_is_the_textbook_one():
    posterior = module(NORMAL).Prior(loc=1, count=2, shape=3, scale=4).update([2, 5, 11])
    assert (posterior.loc, posterior.count, posterior.shape) == approx((4, 5, 4.5))
    assert posterior.scale == approx(4 + 42 / 2 + 2 * 3 / 5 * 25 / 2)


@each_kind
def test_rows_one_at_a_time_or_together(spec, x):
    posterior = fit(spec, x[:6])
    for value in x[6:]:
        posterior = posterior.update(value)
    assert posterior.mean() == approx(fit(spec, x).mean())
    assert posterior.update([]) == posterior


@each_kind
def test_weights_repeat_rows(spec, x):
    weights = [2, 1, 3, 1, 1, 0, 4, 1, 2, 1, 0, 1]
    assert fit(spec, x, weights=weights).mean() == approx(fit(spec, np.repeat(x, weights)).mean())
    prior = fit(spec, x)
    assert prior.log_evidence(x, weights) == approx(prior.log_evidence(np.repeat(x, weights)))


@each_kind
def test_statistics_add(spec, x):
    made = module(spec)
    total = sum(made.statistics(part) for part in (x[:2], [], x[2:7], x[7:]))
    assert made.Prior.from_statistics(total).mean() == approx(fit(spec, x).mean())


@each_kind
def test_groups_update_their_own_member(spec, x):
    prior, groups = fit(spec, x), np.array([0, 2, 2, 0, 2, 2, 0, 2, 2, 2, 0, 2])
    batch = type(prior).concatenate([prior] * 4)
    posterior = batch.update(x, groups=groups)
    for code in range(4):
        alone = prior.update(np.array(x)[groups == code])
        assert np.array(posterior.mean())[:, code] == approx(alone.mean())
    assert batch.absorb(module(spec).statistics(x, groups=groups)) == posterior
    assert posterior.sample(5, rng=0)[0].shape == (5, 4)


@each_kind
def test_a_prior_is_a_value(spec, x):
    prior = fit(spec, x)
    mean = prior.mean()
    for twin in (pickle.loads(pickle.dumps(prior)), copy.deepcopy(prior), fit(spec, x)):
        assert (twin, hash(twin), twin.mean()) == (prior, hash(prior), mean)
    assert prior.update(x[0]) != prior
    assert eval(repr(prior), vars(module(spec))) == prior


def test_a_prior_cannot_be_changed(prior):
    with pytest.raises(AttributeError):
        prior.shape = 5
    shapes = np.array([1.0, 2.0])
    batch = type(prior)(shapes, 1)
    shapes[0] = 9
    assert list(batch.shape) == [1, 2]
    with pytest.raises(ValueError, match="read-only"):
        batch.shape[0] = 9


@pytest.mark.parametrize(
    ("shape", "rate", "culprit"),
    [(0, 1, "shape > 0"), (1, -2, "rate > 0"), (np.nan, 1, "shape"), (1, np.inf, "rate")],
)
def test_a_prior_is_always_proper(shape, rate, culprit):
    with pytest.raises(ValueError, match=culprit):
        module(POISSON).Prior(shape, rate)


def test_batches(prior):
    Prior = type(prior)
    batch = Prior([1, 2, 5], 3)
    assert (len(batch), batch[1], batch[1:]) == (3, prior, Prior([2, 5], 3))
    assert batch.update(4) == Prior([5, 6, 9], 4)
    assert batch.update([4, 3], groups="all") == Prior([8, 9, 12], 5)
    lam = np.array([[0.4], [1.7]])
    assert batch.logpdf(lam) == approx(stats.gamma.logpdf(lam, [1, 2, 5], scale=1 / 3))


@pytest.mark.parametrize("groups", [None, [0, -1], [0, 3], [0, 0.5], [0, 1, 1], "some"])
def test_bad_groups(groups):
    with pytest.raises(ValueError, match="group"):
        module(POISSON).Prior([1, 2, 5], 3).update([4, 3], groups=groups)


@pytest.mark.parametrize("weights", [[1, -1], [1, np.nan], [1, np.inf], [1, 2, 3]])
def test_bad_weights(prior, weights):
    with pytest.raises(ValueError, match="weights"):
        prior.update([4, 3], weights=weights)


@pytest.mark.parametrize("spec", ["exponential(x|lam)", NORMAL, "gamma(x|a,b)"])
def test_statistics_subtract(spec):
    made = module(spec)
    rest = made.statistics(TIMES) - made.statistics(TIMES[9:])
    assert made.Prior.from_statistics(rest).mean() == approx(fit(spec, TIMES[:9]).mean())
    assert rest - made.statistics(TIMES[:9]) == made.statistics([])


@pytest.mark.parametrize(
    ("spec", "whole", "part"),
    [
        (POISSON, [1, 2], [70, 80]),
        (POISSON, [1], [0, 0]),
        (NORMAL, [1, 2, 3], [7, 8, 20]),
        (NORMAL, [1, 2, 3], [50]),
        ("uniform(x|0,t)", [1, 2], [2]),
    ],
)
def test_rows_that_cannot_be_taken_out(spec, whole, part):
    with pytest.raises(ValueError, match="rows"):
        module(spec).statistics(whole) - module(spec).statistics(part)


def test_statistics_from_totals(prior):
    posterior = prior.absorb(module(POISSON).Statistics(count=200, sum_x=122))
    assert (posterior.shape, posterior.rate) == (124, 203)
    totals = module(NORMAL).Statistics(count=3, mean_x=6, sd_x=np.std([2, 5, 11], ddof=1))
    assert totals.ss_x == approx(42)


@pytest.mark.parametrize(
    ("spec", "totals"),
    [
        (POISSON, {"count": 3, "sum_x": -1}),
        (POISSON, {"count": -3, "sum_x": 1}),
        (POISSON, {"count": 0, "sum_x": 1}),
        ("binomial(k|n,p)", {"count": 2, "sum_k": 9, "sum_n": 8}),
        (NORMAL, {"count": 3, "mean_x": 0, "ss_x": -1}),
        ("uniform(x|a,b)", {"count": 3, "min_x": 2, "max_x": 1}),
    ],
)
def test_totals_that_no_rows_have(spec, totals):
    with pytest.raises(ValueError, match="no rows have"):
        module(spec).Statistics(**totals)


def test_statistics_of_another_model_are_refused(prior):
    weibull = module("weibull(x|k,s); known k")
    with pytest.raises(ValueError, match="k = 3"):
        weibull.Prior(2, 3, k=2).absorb(weibull.statistics(TIMES, k=3))
    with pytest.raises(TypeError, match="Statistics"):
        prior.absorb(weibull.statistics(TIMES, k=3))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.float16, np.float32])
def test_small_types_do_not_wrap_around(dtype):
    x = np.array([120, 100, 7] * 400, dtype)
    assert module(POISSON).statistics(x).sum_x == 227 * 400
    assert module(NORMAL).statistics(x).ss_x == approx(1200 * np.var([120, 100, 7]))
    assert module(POISSON).Prior(2, 3).predictive_logpdf(dtype(127)) == approx(
        stats.nbinom.logpmf(127, 2, 0.75)
    )


COLUMNS = {
    "list": list,
    "tuple": tuple,
    "pandas": lambda x: pd.Series(x, index=[7, 2, 9]),
    "nullable pandas": lambda x: pd.Series(x, dtype="Int8"),
    "polars": pl.Series,
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_columns_of_other_libraries(prior, column):
    assert prior.update(column([3, 5, 2]), weights=column([1, 2, 3])) == type(prior)(21, 9)
    with pytest.raises(ValueError, match="x"):
        prior.update(column([3, None, 2]))


def test_a_masked_row_is_not_counted_quietly(prior):
    with pytest.raises(ValueError, match="x"):
        prior.update(np.ma.array([1, 200], mask=[0, 1]))


def test_covariates():
    Prior = module("poisson(x|lam*t); covariate t").Prior
    assert Prior(2, 3).update([3, 5], t=1.5) == Prior(10, 6)
    with pytest.raises(ValueError, match="length"):
        Prior(2, 3).update([3, 5], t=[1, 2, 3])


def test_the_rows_of_one_predictive_draw_share_a_parameter():
    prior = module("normal(x|b*t,1); covariate t").Prior(loc=0, scale=3)
    draws = prior.predictive_sample(20_000, rng=0, t=[1, -2])
    assert np.cov(draws.T) == approx(np.array([[10, -18], [-18, 37]]), rel=0.05)


def test_event_is_the_opposite_of_censored():
    censored = fit("exponential(x|lam); censored c", TIMES, np.array(FLAGS, bool))
    event = fit("exponential(x|lam); event d", TIMES, d=1 - np.array(FLAGS))
    assert censored.mean().lam == event.mean().lam == approx(10 / sum(TIMES))
    with pytest.raises(ValueError, match="c"):
        censored.update([1.0], c=[2])


def test_a_likelihood_has_no_predictive():
    spec = "L(t,d|lam) = lam^d*exp(-lam*t); t > 0; d in {0,1}; lam > 0"
    posterior = fit(spec, t=[1, 2, 4], d=[1, 0, 1])
    assert posterior.mean().lam == approx(3 / 7)
    assert not hasattr(posterior, "predictive_logpdf")


def test_let_quantities_stand_beside_the_parameters():
    prior = module("exponential(x|lam); let life = 1/lam").Prior(5, 12)
    life = stats.invgamma(5, scale=12)
    assert (prior.mean().life, prior.variance().life) == approx(life.stats())
    assert prior.interval(0.9).life == approx(life.interval(0.9))
    draws = prior.sample(4, rng=0)
    assert draws.life == approx(1 / draws.lam)


def test_a_seed_is_a_generator():
    posterior = fit("normal(x|b*t,s); covariate t", REALS, DOSES)
    by_seed, by_generator = (posterior.sample(3, rng) for rng in (5, np.random.default_rng(5)))
    assert np.array_equal(by_seed, by_generator)
    assert not np.array_equal(by_seed, posterior.sample(3, 6))


def test_a_printed_prior_says_which_variable_has_the_family():
    printed = str(module("weibull(x|k,s); known k").Prior(3, 2000, k=2))
    assert "s^k ~ InverseGamma(3, 2000)" in printed
    assert f"median s = {stats.invgamma(3, scale=2000).median() ** 0.5:.6g}" in printed


def test_known_constants_of_a_batch_must_match_its_statistics():
    made = module("weibull(x|k,s); known k")
    data = made.statistics([1, 2], groups=[0, 1], k=1)
    assert list(made.Prior(2, 3, k=[1, 1, 3]).absorb(data).scale) == [4, 5, 3]
    with pytest.raises(ValueError, match="k = "):
        made.Prior(2, 3, k=[1, 2, 3]).absorb(data)


def test_a_row_of_weight_zero_moves_no_maximum():
    prior = fit("uniform(x|0,t)", [1, 2])
    assert prior.update(5, weights=0) == prior


@pytest.mark.parametrize("rows", [["1"], [1j], 10**400, [[1, 2], [3, 4]]], ids=type)
def test_rows_that_are_not_a_column_of_floats(prior, rows):
    with pytest.raises((TypeError, ValueError), match="x"):
        prior.update(rows)


def test_an_update_does_not_overflow_quietly(prior):
    with pytest.raises(ValueError, match=r"finite|overflow"):
        prior.update(1e308).update(1e308)


def test_very_vague_priors():
    Prior = module(POISSON).Prior
    assert Prior(0.01, 1e-17).predictive().cdf(1e10) == approx(stats.nbinom.cdf(1e10, 0.01, 1e-17))
    assert Prior(1e-3, 1e-3).log_evidence([0]) == approx(1e-3 * np.log(1e-3 / 1.001))
    assert Prior(2, 1).log_evidence([]) == 0
    assert module("binomial(k|n,p)").Prior(1, 1e-20).log_evidence(1, 1) == approx(0)
