"""Supports and domains at their edges: strict bounds, symbolic bounds, signs and integers."""

import numpy as np
import pytest
from bayes import POSITIVE, Posterior, rule
from common import derive, fit, module
from pytest import approx
from scipy import special, stats

from conjsym import SpecError


@pytest.mark.parametrize(
    ("condition", "c", "kept"),
    [
        ("x < 3", None, range(3)),
        ("x < c", 3, range(3)),
        ("x < c", 2.5, range(3)),
        ("x < c; c in 1..", 3, range(3)),
        ("x <= c", 2.5, range(3)),
        ("x <= c", 3, range(4)),
        ("x > c", 3, range(4, 90)),
        ("x > c", 2.5, range(3, 90)),
        ("x > c", -2, range(90)),
        ("x != c", 3, [0, 1, 2, *range(4, 90)]),
        ("x != c", 2.5, range(90)),
    ],
    ids=str,
)
def test_counts_truncated_at_a_known_constant(condition, c, kept):
    x = [kept[i] for i in (1, 2, 1, 0, 0, 1)]
    spec, known = f"poisson(x|lam); {condition}", {} if c is None else {"c": c}
    posterior = fit(spec + "; known c" * len(known), x, **known)

    def log_likelihood(lam):
        masses = {k: k * np.log(lam) - special.gammaln(k + 1) for k in kept}
        return sum(masses[k] for k in x) - len(x) * special.logsumexp([*masses.values()], axis=0)

    assert posterior.mean().lam == approx(Posterior(log_likelihood, {"lam": POSITIVE}).mean("lam"))


@pytest.mark.parametrize(
    ("spec", "x", "known", "covariates"),
    [
        ("geometric(x|p); x >= c; covariate c", [4, 5, 6, 9, 7] * 3, {}, {"c": 2.5}),
        ("binomial(x|n,p); known n; x >= 1", [1, 2, 3], {"n": 5}, {}),
        ("binomial(x|n,p); known n; x <= 3", [1, 2, 0], {"n": 5}, {}),
        ("binomial(x|n,p); known n; x <= 3", [1, 2, 0], {"n": 2}, {}),
        ("p(x|t) propto t^x; x in 0..; x != 1/2; 0 < t < 1", [1, 0, 2] * 4, {}, {}),
    ],
)
def test_the_predictive_masses_add_up_to_one(spec, x, known, covariates):
    posterior = fit(spec, x, **known, **covariates)
    assert np.exp(posterior.predictive_logpdf(np.arange(150), **covariates)).sum() == approx(1)


def test_a_bound_below_the_support_changes_nothing():
    assert fit("exponential(x|lam); x > c; known c", [5, 6], c=-2).mean().lam == approx(3 / 11)


def test_an_integer_bound_on_real_rows():
    posterior = fit("uniform(x|0,N); N in 1..", [1.2, 2.5, 0.3])
    expected = np.array([0, 3.0**-3, 0, 4.0**-3]) / special.zeta(3, 3)
    assert np.exp(posterior.logpdf([2, 3, 3.5, 4])) == approx(expected)


def test_a_strict_bound_on_an_integer():
    posterior = fit("p(x|N) = 1/N; x in 0..; x < N; N in 1..", [1, 2, 3])
    assert np.exp(posterior.logpdf([3, 4])) == approx([0, 4.0**-3 / special.zeta(3, 4)])


def test_two_integer_bounds():
    x = [12, 19, 14, 30]
    posterior = fit("p(x|a,b) = 1/(b-a+1); x in a..b; a in 0..50; b in 0..50", x)
    truth = Posterior(
        lambda a, b: sum(stats.randint.logpmf(value, a, b + 1) for value in x),
        {"a": range(51), "b": range(51)},
    )
    assert posterior.mean() == approx((truth.mean("a"), truth.mean("b")))
    assert posterior.logpdf(9, 33) == approx(truth.logpdf(a=9, b=33))
    assert posterior.mode() == (12, 30)


def test_a_new_row_beyond_the_maximum():
    prior = fit("uniform(x|0,t)", [1, 2, 4])  # Pareto(4, 2)
    assert np.exp(prior.predictive_logpdf([3, 5, -1])) == approx([1 / 6, 32 / (3 * 125), 0])
    assert prior.log_evidence([5, 1]) == approx(np.log(32 / (4 * 5**4)))
    assert prior.logpdf(3.9) == -np.inf


@pytest.mark.parametrize(
    ("statistic", "domain", "x", "total"),
    [
        ("besseli(1,x)", "", [-1, 2], special.i1(1) + special.i1(2)),
        ("zeta(x)", "0 < x < 1", [0.5], 1.4603545088095868),
        ("binomial(x,2)", "x > 0", [0.5, 3], 3.125),
    ],
)
def test_functions_that_may_be_negative(statistic, domain, x, total):
    posterior = fit(f"L(x|t) = exp(-t*abs({statistic})); t > 0; {domain}", x)
    assert posterior.mean().t == approx(1 / total)


def test_an_even_power_of_a_parameter_of_either_sign():
    posterior = fit("L(x|t) = ((x-3)*t)^2*exp(-t^2)", [1, 2])
    assert (posterior.mean().t, posterior.variance().t) == approx((0, 5 / 4), abs=1e-7)


def test_a_negative_constant_turns_an_interval_round():
    low, high = stats.norm(1, 2).interval(0.95)
    batch = module("normal(x|m,1); let y = c*m; known c").Prior(1, 2, c=[1, -1])
    assert np.array(batch.interval(0.95).y) == approx(np.array([[low, -high], [high, -low]]))
    low, high = np.log(stats.gamma(3, scale=1 / 2).interval(0.95))
    posterior = fit("poisson(x|exp(c*t)); known c", [1, 2], c=-1)
    assert posterior.interval(0.95).t == approx((-high, -low))


def test_a_log_ratio_of_two_parameters():
    posterior = fit("poisson(x|a)*poisson(y|c); let d = log(a/c)", x=[3, 5], y=[1, 2])
    assert posterior.mean().d == approx(special.digamma(9) - special.digamma(4))
    assert posterior.variance().d == approx(special.polygamma(1, [9, 4]).sum())
    expected = np.log(stats.betaprime(9, 4).interval(0.9))
    assert posterior.interval(0.9).d == approx(expected, abs=1e-4)


def test_a_quantity_that_is_not_monotone():
    assert module("poisson(x|t); let y = t^2 - 4*t").Prior(2, 1).mean().y == approx(6 - 8)


def test_angles_either_side_of_the_cut():
    spec = "von_mises(x|mu,2)"
    expected = stats.circmean([3.0, 3.2, 3.5], np.pi, -np.pi)
    assert fit(spec, [3.0, 3.2, 3.5]).mean().mu == approx(expected)
    assert fit(spec, [3.0, 3.2 - 2 * np.pi, 3.5 - 2 * np.pi]).mean().mu == approx(expected)


def test_a_normalizer_that_needs_quadrature():
    x = [0.4, 1.7, 0.9, 1.2]
    nodes, weights = rule((0, 2), 60)

    def log_likelihood(t):
        total = np.exp(np.multiply.outer(t, np.sin(nodes))) @ weights
        return t * np.sin(x).sum() - len(x) * np.log(total)

    truth = Posterior(log_likelihood, {"t": (-3, 5)})
    posterior = fit("p(x|t) propto exp(t*sin(x)); 0 < x < 2; -3 < t < 5", x)
    assert posterior.logpdf(1.3) == approx(truth.logpdf(t=1.3), abs=1e-7)
    assert posterior.mean().t == approx(truth.mean("t"))


@pytest.mark.parametrize(
    ("spec", "x", "mean"),
    [
        ("exponential(x|lam); sqrt(x) > c; known c", [1, 2], 3 / 3),
        ("exponential(x|lam); 1/lam > c; known c", [5, 6], 3 / 11),
    ],
)
def test_a_condition_is_not_solved_as_if_its_constant_were_positive(spec, x, mean):
    if derive(spec).verdict == "undecided":
        assert "c" in derive(spec).reason
    else:
        assert fit(spec, x, c=-2).mean().lam == approx(mean)


def test_counts_below_a_real_bound_are_right_or_refused():
    spec = "p(x|t) propto 1; x in 1..; x <= t; t > 1"
    heights = np.array([3.0, 3.0, 4.0]) ** -3 / special.zeta(3, 3)
    try:
        found = np.exp(fit(spec, [1, 2, 3]).logpdf([3.1, 3.9, 4.5]))
    except ValueError as error:  # the kernel is a staircase, which quadrature may refuse
        assert "accuracy" in str(error)
    else:
        assert found == approx(heights)


def test_a_normalizer_that_diverges_on_part_of_the_domain():
    with pytest.raises(SpecError, match="diverges"):
        derive("p(x|t) propto x^(-t)*(1 + 1/x); x > 1; t > 0")
