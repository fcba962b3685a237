"""Rows that are taken out one by one, however tied or far from 0, leave the rest's statistics."""

import numpy as np
import pytest
from common import module

RNG = np.random.default_rng(0)
LINE = "normal(y|a + b*t,s); covariate t"


def tenths(*shape):
    return RNG.integers(9, 12, shape) / 10


@pytest.mark.parametrize(
    ("spec", "columns"),
    [
        ("normal(x|m,s)", lambda: [tenths(8) - 1]),
        ("normal(x|m,s)", lambda: [RNG.normal(1e9, 1, 8)]),
        ("normal(x|m,s)", lambda: [tenths(8) + 5 * RNG.integers(2, size=8)]),
        ("gamma(x|a,b)", lambda: [tenths(8)]),
        (LINE, lambda: [RNG.normal(size=8), tenths(8)]),
        ("normal(y|a + b*t + c*u,s); covariate t, u", lambda: list(RNG.normal(size=(3, 8)))),
        ("multi_normal(x|m,V)", lambda: [RNG.normal(size=(8, 2))]),
        ("multi_normal(x|m,V)", lambda: [tenths(8, 3) + 1e6]),
        ("normal(y|dot(x,b),s); covariate x", lambda: [tenths(8), RNG.integers(2, size=(8, 3))]),
    ],
)
def test_down_to_no_rows(spec, columns):
    statistics = module(spec).statistics
    for _ in range(30):
        rows = columns()
        totals = statistics(*rows)
        for left in reversed(range(8)):
            totals -= statistics(*(column[left] for column in rows))
            fresh = statistics(*(column[:left] for column in rows))
            for name in totals._names:
                mine, expected = getattr(totals, name), getattr(fresh, name)
                if name.startswith("root"):
                    mine, expected = mine.T @ mine, expected.T @ expected
                np.testing.assert_allclose(mine, expected, rtol=1e-6, atol=1e-5 if left else 0)


def test_rounding_does_not_pass_for_a_second_value_of_a_covariate():
    line = module(LINE)
    rest = line.statistics([1, 2, 4, 7, 3, 5], [1] * 5 + [1.3]) - line.statistics(5, 1.3)
    with pytest.raises(ValueError, match="improper"):
        line.Prior.from_statistics(rest)


@pytest.mark.parametrize(
    ("spec", "whole", "stranger"),
    [
        ("normal(x|m,s)", [[1, 2, 3]], [9]),
        ("normal(x|m,s)", [[0, 3]], [[1, 2]]),
        ("multi_normal(x|m,V)", [[[0, 0], [1, 1], [2, 2]]], [[0, 2]]),
        ("normal(y|dot(x,b),s); covariate x", [[1, 2, 3], [[1], [2], [3]]], [9, [2]]),
    ],
)
def test_rows_that_were_never_there_are_refused(spec, whole, stranger):
    statistics = module(spec).statistics
    with pytest.raises(ValueError, match="not among those"):
        statistics(*whole) - statistics(*stranger)
