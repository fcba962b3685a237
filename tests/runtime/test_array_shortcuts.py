"""The quick routes of models with vectors and matrices, against SciPy and plain NumPy."""

import mpmath
import numpy as np
import pytest
from common import module
from scipy import integrate, stats

RNG = np.random.default_rng(0)
LOC, SPREAD = np.array([1.0, -2, 0.5]), np.array([[2, 0.5, 0], [0.5, 1, 0.3], [0, 0.3, 3]])
NOISE = np.diag([0.5, 2, 1])
REGRESSION = "normal(y|dot(x,beta),sigma); covariate x"


@pytest.mark.parametrize(
    ("spec", "fields", "law"),
    [
        (
            "multi_normal(x|mu,S)",
            {"loc": LOC, "count": 2, "df": 7, "scale": SPREAD},
            stats.multivariate_t(LOC, SPREAD * 3 / (2 * 5), df=5),
        ),
        (
            "multi_normal(x|mu,precision=P)",
            {"loc": LOC, "count": 2, "df": 7, "inverse_scale": SPREAD},
            stats.multivariate_t(LOC, SPREAD * 3 / (2 * 5), df=5),
        ),
        (
            "multi_normal(x|mu,S); known mu",
            {"mu": LOC, "df": 7, "scale": SPREAD},
            stats.multivariate_t(LOC, SPREAD / 5, df=5),
        ),
        (
            "multi_normal(x|mu,C); known C",
            {"loc": LOC, "precision": np.linalg.inv(SPREAD), "C": NOISE},
            stats.multivariate_normal(LOC, SPREAD + NOISE),
        ),
        (
            "multi_normal(x|mu,precision=P); known P",
            {"loc": LOC, "precision": np.linalg.inv(SPREAD), "P": np.linalg.inv(NOISE)},
            stats.multivariate_normal(LOC, SPREAD + NOISE),
        ),
    ],
)
def test_the_predictive_of_a_normal_vector(spec, fields, law):
    prior, x = module(spec).Prior(**fields), RNG.normal(0, 4, (20, 3))
    np.testing.assert_allclose(prior.predictive_logpdf(x), law.logpdf(x), rtol=1e-11)
    assert hasattr(prior, "predictive_law")  # the closed form, not a loop over the rows
    assert prior.predictive_logpdf(x[0]) == pytest.approx(law.logpdf(x[0]))
    assert prior.predictive_logpdf([np.inf, 0, 0]) == -np.inf


def test_the_predictive_of_counts_and_labels():
    shares, x = [0.2, 3, 40], np.array([[0, 0, 0], [5, 0, 1], [0, 30, 900]])
    prior = module("multinomial(x|p)").Prior(concentration=shares)
    expected = stats.dirichlet_multinomial.logpmf(x[1:], shares, x[1:].sum(axis=1))
    np.testing.assert_allclose(prior.predictive_logpdf(x), [0, *expected], atol=1e-10)
    assert prior.predictive_logpdf([1, -1, 2]) == -np.inf
    labels = module("categorical(x|p)").Prior(concentration=shares)
    chances = np.exp(labels.predictive_logpdf([2, 0, 3, 0.5, -1]))
    np.testing.assert_allclose(chances, np.array([40, 0.2, 0, 0, 0]) / 43.2)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("period", [1, 400, 12_345])
def test_many_rows_with_an_offset_a_constant_and_a_rare_column(order, period):
    n = 200_000
    rare = np.arange(n) % period == 0
    x = np.column_stack([RNG.normal(1e6, 1, n), np.full(n, 0.1), rare]).copy(order)
    totals = module("multi_normal(x|mu,S)").statistics(x)
    centred = (x - x[0]).astype(np.longdouble)
    centred -= centred.mean(axis=0)
    np.testing.assert_allclose(totals.scatter_x, centred.T @ centred, rtol=1e-9, atol=1e-6)
    assert not totals.scatter_x[1].any()


@pytest.mark.parametrize("n", [1, 2, 5, 6, 7, 300, 150_000])
def test_a_regression_update_on_any_number_of_rows(n):
    x = np.column_stack([np.ones(n), RNG.normal(3, 1, (n, 4))])
    y = x.sum(axis=1) + RNG.normal(size=n)
    prior = module(REGRESSION).Prior(loc=np.zeros(5), precision=np.eye(5), shape=2, scale=1)
    x.flags.writeable = y.flags.writeable = False
    precision = np.eye(5) + x.T @ x
    loc = np.linalg.solve(precision, x.T @ y)
    posterior = prior.update(y, x)
    np.testing.assert_allclose(posterior.loc, loc, rtol=1e-8)
    np.testing.assert_allclose(posterior.precision, precision, rtol=1e-11)
    assert posterior.scale == pytest.approx(1 + (((y - x @ loc) ** 2).sum() + loc @ loc) / 2)


@pytest.mark.parametrize("n", [2, 50, 150_000])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_entry_is_named(n, bad):
    x, y = RNG.normal(size=(n, 3)), RNG.normal(size=n)
    x[-1, 1] = bad
    for summarize in (
        lambda: module(REGRESSION).statistics(y, x),
        lambda: module("multi_normal(x|mu,S)").statistics(x),
    ):
        with pytest.raises(ValueError, match=f"row {n - 1} is impossible: needs x to be finite"):
            summarize()


def test_members_without_rows_stay_as_they_were():
    die = module("categorical(x|p)")
    batch = die.Prior(concentration=np.ones((300, 2)))
    expected = np.ones((300, 2))
    expected[[299, 7], [1, 0]] += [2, 1]
    rows = {"x": [1, 0, 1], "groups": [299, 7, 299]}
    np.testing.assert_array_equal(batch.update(**rows).concentration, expected)
    assert batch.absorb(die.statistics(**rows)) == batch.update(**rows)
    evidence = np.ones(300)
    evidence[[299, 7]] = 1 / 3, 1 / 2
    np.testing.assert_allclose(np.exp(batch.log_evidence(**rows)), evidence)


def test_shares_are_compared_entry_by_entry_without_draws():
    die = module("categorical(x|p)")
    mine, theirs = np.array([3.0, 9, 2]), np.array([4.0, 4, 1])

    def chance(a, b):
        first, second = stats.beta(a, mine.sum() - a), stats.beta(b, theirs.sum() - b)
        return integrate.quad(lambda x: first.sf(x) * second.pdf(x), 0, 1)[0]

    found = die.Prior(mine).probability_greater("p", die.Prior(theirs))
    np.testing.assert_allclose(found, list(map(chance, mine, theirs)), atol=1e-6)


@pytest.mark.parametrize(
    ("spec", "rows", "new"),
    [
        ("beta(x|a,b)", RNG.beta(2, 5, 40), [0.3, 0.01, 0.9, 1e-9, 1e-200, 1 - 1e-12]),
        ("beta(x|a,b)", [0.2, 0.7], [0.3, 1e-9]),
        ("dirichlet(x|a)", RNG.dirichlet([2, 3], 30), [[0.5, 0.5], [1e-90, 1]]),
        ("dirichlet(x|a)", RNG.dirichlet([2, 3, 4], 30), [[0.2, 0.3, 0.5], [1e-90, 0.5, 0.5]]),
    ],
)
def test_a_predictive_from_the_nodes_is_the_evidence_of_each_row(spec, rows, new):
    posterior = module(spec).Prior.from_observations(rows)
    evidence = [posterior.log_evidence(row) for row in new]
    np.testing.assert_allclose(posterior.predictive_logpdf(new), evidence, atol=1e-6, rtol=0)


@pytest.mark.parametrize("size", [2, 3, 40])
@pytest.mark.parametrize("kappa", [0.5, 500, 2e4, 1e6])
def test_the_variance_along_a_direction(size, kappa):
    loc = np.eye(size)[0]
    prior = module("von_mises_fisher(x|mu,k); known k").Prior(loc=loc, concentration=kappa, k=1)
    with mpmath.workdps(40):
        length = mpmath.besseli(size / 2, kappa) / mpmath.besseli(size / 2 - 1, kappa)
        along = float(1 - (size - 1) * length / kappa - length**2)
    assert prior.variance().mu[:2] == pytest.approx([along, float(length) / kappa], rel=1e-6, abs=0)


def test_a_barely_proper_inverse_wishart_can_be_drawn():
    prior = module("multi_normal(x|0,S)").Prior(df=2.01, scale=np.eye(3))
    variances = prior.sample(4000, rng=0).S[:, 0, 0]
    below = stats.invgamma(0.005, scale=0.5).cdf(1e50)
    assert np.mean(variances < 1e50) == pytest.approx(below, abs=0.03)


@pytest.mark.parametrize(
    ("spec", "fields", "law"),
    [
        ("multi_normal(x|0,S)", {"scale": SPREAD}, stats.invwishart(6, SPREAD)),
        (
            "multi_normal(x|0,precision=S)",
            {"inverse_scale": SPREAD},
            stats.wishart(6, np.linalg.inv(SPREAD)),
        ),
    ],
)
def test_the_intervals_of_a_matrix_hold_their_share_of_whole_draws(spec, fields, law):
    low, high = module(spec).Prior(df=6, **fields).interval(0.8).S
    draws = law.rvs(40_000, random_state=0)
    np.testing.assert_allclose([(draws < low).mean(0), (draws > high).mean(0)], 0.1, atol=0.007)
