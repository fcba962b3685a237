"""The quick routes through rows, for one and for very many, against plain arithmetic."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from common import module as load

MANY = 300_000  # two whole blocks and a part


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.int64, np.uint64, float, bool])
def test_counts_of_any_type_add_up(dtype):
    x = np.random.default_rng(0).integers(100, size=MANY).astype(dtype)
    codes = np.arange(MANY) % 3
    counts = load("poisson(x|lam)")
    assert counts.statistics(x).sum_x == sum(map(int, x))
    by_group = [sum(map(int, x[start::3])) for start in range(3)]
    assert counts.statistics(x, groups=codes).sum_x.tolist() == by_group


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_a_sum_of_counts_passes_the_greatest_integer(dtype):
    x = np.full(MANY, np.iinfo(dtype).max // 2 + 1, dtype)
    assert load("poisson(x|lam)").statistics(x).sum_x == pytest.approx(MANY * float(x[0]))


@pytest.mark.parametrize(
    ("spec", "bad", "needs"),
    [
        ("poisson(x|lam)", -1, "x in 0"),
        ("poisson(x|lam)", 0.5, "x in 0"),
        ("poisson(x|lam)", np.inf, "x to be a finite number"),
        ("poisson(x|lam); x >= 1", 0, "x in 1"),
        ("bernoulli(x|q)", 2, "x in 0..1"),
        ("normal(x|mu,s)", np.nan, "x to be a finite number"),
        ("normal(x|mu,s)", -np.inf, "x to be a finite number"),
        ("exponential(x|r)", np.nan, "x to be a finite number"),
        ("uniform(x|0,t)", np.nan, "x to be a finite number"),
    ],
)
@pytest.mark.parametrize("options", [{}, {"groups": 2}, {"weights": 0}])
@pytest.mark.parametrize("row", [3, MANY - 100_000, MANY - 1])
def test_one_bad_row_among_many_is_named(spec, bad, needs, options, row):
    x = np.ones(MANY, type(bad))
    x[row] = bad
    with pytest.raises(ValueError, match=f"row {row} is impossible: needs {needs}"):
        load(spec).statistics(x, **options)


@pytest.mark.parametrize("outlier", [0, 1e6])
def test_a_large_offset_costs_no_digits(outlier):
    x = np.random.default_rng(0).integers(1000, size=MANY) + 10**12
    x[:256] += int(outlier)
    whole = x.tolist()
    scatter = sum(v * v for v in whole) - Fraction(sum(whole) ** 2, MANY)
    for rows in (x, x.astype(float)):
        totals = load("normal(x|mu,s)").statistics(rows)
        assert totals.mean_x == pytest.approx(sum(whole) / MANY, rel=1e-15)
        assert totals.ss_x == pytest.approx(float(scatter), rel=1e-9)


def test_a_column_that_never_changes_has_no_scatter():
    y = np.random.default_rng(0).normal(size=MANY)
    totals = load("normal(y|a + b*t,s); covariate t; b > 0").statistics(y, np.full(MANY, 0.1))
    assert (totals.mean_t, totals.ss_t, totals.sp_t_y) == (0.1, 0, 0)
    assert totals.ss_y == pytest.approx(math.fsum((y - y.mean()) ** 2), rel=1e-13)


def test_nor_has_it_in_a_triangular_root():
    y = np.random.default_rng(0).normal(size=MANY)
    totals = load("normal(y|a + b*t,s); covariate t").statistics(y, np.full(MANY, 0.1))
    assert totals.mean_row[:2].tolist() == [1, 0.1]
    assert not totals.root_row[:, :2].any()
    assert (totals.root_row**2).sum() == pytest.approx(math.fsum((y - y.mean()) ** 2), rel=1e-13)


ROWS = [
    ("normal(x|mu,s)", {"x": [1.0, 4.0, 2.5, 7.0, 3.0, 0.5]}, {}),
    ("gamma(x|a,b)", {"x": [1.0, 4.0, 2.5, 7.0, 3.0, 0.5]}, {}),
    ("uniform(x|a,b)", {"x": [1.0, 4.0, 2.5, 7.0, 3.0, 0.5]}, {}),
    ("binomial(x|n,q)", {"x": [1, 4, 2, 0, 3, 5], "n": [5, 5, 6, 2, 3, 9]}, {}),
    (
        "weibull(x|k,s); known k; censored c",
        {"x": [1.0, 4.0, 2.5, 7.0, 3.0, 0.5], "c": [0, 0, 1, 0, 0, True]},
        {"k": 1.5},
    ),
]


def fields(record):
    return np.array([getattr(record, name) for name in record._names])


@pytest.mark.parametrize(("spec", "columns", "knowns"), ROWS)
@pytest.mark.parametrize("code", [0, 2, np.int64(3)])
def test_one_row_gives_what_a_column_of_one_gives(spec, columns, knowns, code):
    module = load(spec)
    plain = {name: column[-1] for name, column in columns.items()}
    listed = {name: [value] for name, value in plain.items()}
    prior = module.Prior.from_observations(**columns, **knowns)
    batch = prior.concatenate([prior, prior.update(**columns)] * 2)
    totals = module.Statistics.concatenate([module.statistics(**columns, **knowns)] * 4)
    single = module.statistics(**plain, **knowns, groups=code)
    column = module.statistics(**listed, **knowns, groups=[code])
    pairs = [
        (prior.update(**plain), prior.update(**listed)),
        (batch.update(**plain), batch.update(**listed)),
        (batch.update(**plain, groups=code), batch.update(**listed, groups=[code])),
        (prior.update(**plain, groups=code), prior.update(**listed, groups=[code])),
        (totals + single, totals + column),
        (single + totals, column + totals),
        (pickle.loads(pickle.dumps(single)), column),
    ]
    if "uniform" not in spec:
        pairs.append((totals - single, totals - column))
    for quick, general in pairs:
        np.testing.assert_allclose(fields(quick), fields(general), rtol=1e-14)


@pytest.mark.parametrize(("spec", "columns", "knowns"), ROWS)
def test_plain_floats_give_what_the_general_route_gives(spec, columns, knowns):
    prior = load(spec).Prior.from_observations(**columns, **knowns)
    for rows in (columns, {name: column[0] for name, column in columns.items()}):
        general = prior.update(**rows, weights=1)
        np.testing.assert_allclose(fields(prior.update(**rows)), fields(general), rtol=1e-14)
        assert prior.update(**rows) == prior.absorb(load(spec).statistics(**rows, **knowns))


@pytest.mark.parametrize("bad", [-1, 0.5, np.nan, np.inf])
def test_one_bad_row_among_a_few_is_named(bad):
    with pytest.raises(ValueError, match="row 2 is impossible"):
        load("poisson(x|lam)").Prior(1, 1).update([1, 2, bad, 3])


def test_one_row_for_a_member_that_is_not_there_is_refused():
    counts = load("poisson(x|lam)")
    batch = counts.Prior(shape=[1, 2], rate=1)
    for code in (-1, 2):
        with pytest.raises(ValueError, match="codes from 0 to 1"):
            batch.update(3, groups=code)
    with pytest.raises(ValueError, match="do not fit"):
        batch.absorb(counts.statistics(3, groups=2))
    with pytest.raises(ValueError, match="not among those"):
        counts.statistics([1, 2], groups=[0, 1]) - counts.statistics(5, groups=1)


def test_a_batch_cannot_be_written_to():
    counts = load("poisson(x|lam)")
    batch = counts.Prior(shape=[1, 2], rate=1)
    for values in (
        batch.update(3, groups=1).shape,
        batch[[1, 0]].shape,
        batch.concatenate([batch, batch[0]]).rate,
        counts.statistics(3, groups=1).sum_x,
    ):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 5


@pytest.mark.parametrize(
    ("spec", "knowns", "row"),
    [
        ("weibull(x|k,s); known k", {"k": 9}, 1e50),
        ("inverse_gamma(x|a,b); known a", {"a": 2}, 1e-320),
        ("p(x|t) = t*exp(x - t*exp(x)); t > 0", {}, 800),
    ],
)
def test_one_row_whose_statistic_overflows_is_refused(spec, knowns, row):
    prior = load(spec).Prior.from_observations([1, 2, 3], **knowns)
    with pytest.raises(ValueError, match="overflow"):
        prior.update(row)


@pytest.mark.parametrize(
    ("edge", "row"),
    [("a*b", (1e9, np.int32(70_000), np.int32(70_000))), ("a+b", (1.5, np.True_, np.True_))],
)
def test_one_row_is_checked_in_floats_whatever_its_types(edge, row):
    prior = load(f"p(x|t) = t*exp(-t*(x-({edge}))); covariate a, b; x > {edge}; t > 0").Prior(
        1, 1e10
    )
    with pytest.raises(ValueError, match="impossible"):
        prior.update(*row)


@pytest.mark.parametrize("row", [np.float64("inf"), np.nan, 10**400, -(10**400)])
def test_one_row_that_is_no_float_is_refused_without_a_warning(row):
    with pytest.raises(ValueError, match=r"finite|too large"):
        load("binomial(k|n,q)").Prior(1, 1).update(row, np.float64(5))


def test_a_posterior_that_overflows_is_refused():
    regression = load("normal(y|dot(x,b),s); covariate x")
    for update in (
        lambda: load("normal(x|m,s)").Prior([0, 0], 1, 1, 1).update(1e160, groups=1),
        lambda: regression.Prior(loc=[0], precision=[[1]], shape=2, scale=1).update(1e160, [1]),
    ):
        with pytest.raises(ValueError, match="overflow"):
            update()
