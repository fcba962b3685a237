"""Totals over the data and over the parameters, against sums and quadrature."""

import re

import numpy as np
import pytest
from common import derive, fit
from scipy import integrate, special, stats

import conjsym

WITH_A_ZERO = {
    "x*t^x/x!": lambda x, t: x * t**x / special.factorial(x),
    "(4-x)*t^x": lambda x, t: (4 - x) * t**x,
    "t^x/(2-x)!": lambda x, t: t**x * special.rgamma(3 - x),
}


def mean_under(likelihood):
    """Of t, under a flat prior from 0 to 3."""
    moment = integrate.quad(lambda t: t * likelihood(t), 0, 3, epsabs=0)[0]
    return moment / integrate.quad(likelihood, 0, 3, epsabs=0)[0]


@pytest.mark.parametrize("formula", WITH_A_ZERO)
def test_a_finite_sum_may_have_a_term_that_is_zero(formula):
    kernel, rows = WITH_A_ZERO[formula], np.array([1, 2, 2, 1, 2])

    def likelihood(t):
        return np.prod(kernel(rows, t) / kernel(np.arange(5), t).sum())

    posterior = fit(f"p(x|t) propto {formula}; x in 0..4; 0 < t < 3", rows)
    assert posterior.mean().t == pytest.approx(mean_under(likelihood), rel=1e-7)


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("p(x|t) = x*t^x/x!; x in 0..2; t > 0", "not 1"),
        ("p(x|t) propto t^x/x; x in 0..3; t > 0", "infinite"),
        ("p(x|w) = sum(x)!*prod(w^x/x!)/sum(w); count_vector x; positive_vector w", "total mass"),
    ],
)
def test_a_wrong_mass_is_refused(spec, words):
    with pytest.raises(conjsym.SpecError, match=words):
        conjsym.derive(spec)


def test_counts_are_normalized_over_those_of_the_same_total():
    spec = "p(x|t) propto sum(x)!*prod(c^(t*x)/x!); count_vector x; positive_vector c; known c"
    rows, c = np.array([[3, 1], [2, 4]]), np.array([1.0, 2.5])

    def likelihood(t):
        return stats.multinomial.pmf(rows, rows.sum(axis=1), c**t / np.sum(c**t)).prod()

    posterior = fit(f"{spec}; 0 < t < 3", rows, c=c)
    assert posterior.mean().t == pytest.approx(mean_under(likelihood), rel=1e-7)


def test_shares_add_up_to_one_in_a_total():
    posterior = fit("p(x|w) propto sum(x)!*prod(w^x/x!); count_vector x; simplex w", [[3, 1]])
    assert posterior.mean().w == pytest.approx(stats.dirichlet([4, 2]).mean())


def test_a_sum_over_a_set_is_shown_over_that_set():
    values = [1, 2, *range(4, 28, 2)]
    derivation = derive(f"poisson(x|t); t in {{{', '.join(map(str, values))}}}")
    listed = re.search(r"t in \{(.*)\}", derivation.to_dict()["prior"]["normalizer"])
    assert [int(value) for value in listed[1].split(",")] == values
    assert r"\sum_{t \in \lbrace 1, 2, \ldots, 26\rbrace}" in derivation.report("latex", steps=True)
