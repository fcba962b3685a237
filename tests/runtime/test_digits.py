"""Results at scales where the plain formula cancels, overflows or has no value."""

import json
import math
from fractions import Fraction
from pathlib import Path

import mpmath
import numpy as np
import pytest
from common import derive, fit, module
from pytest import approx
from scipy import special, stats

NOISE = np.tile([-0.01, 0.01], 50)


def exact(values):
    return np.array(list(map(Fraction, values)))


def test_a_clock_offset():
    x = 1.7e9 + 60 * np.arange(100.0)
    gaps = exact(y := x + 2 + NOISE) - exact(x)
    squares = ((gaps - gaps.mean()) ** 2).sum()
    assert fit("normal(y|x+m,s); covariate x", y=y, x=x).scale == approx(squares / 2, rel=1e-9)


@pytest.mark.parametrize("x", [1e6 + np.arange(100.0), np.linspace(1, 1e8, 100)])
def test_a_line_through_the_origin(x):
    xs, ys = exact(x), exact(y := x + NOISE)
    residual = float(ys @ ys - (xs @ ys) ** 2 / (xs @ xs))
    line = module("normal(y|b*x,s); covariate x")
    in_two = line.statistics(y[:30], x[:30]) + line.statistics(y[30:], x[30:])
    for rows in (line.statistics(y, x), in_two):
        assert line.Prior.from_statistics(rows).scale == approx(residual / 2, rel=1e-5)


def test_a_pooled_variance():
    x, y = 1e8 + NOISE, 2 * NOISE - 1e8
    squares = sum(((exact(v) - exact(v).mean()) ** 2).sum() for v in (x, y))
    assert fit("normal(x|a,s)*normal(y|b,s)", x, y).scale == approx(squares / 2, rel=1e-6)


def test_gompertz_tends_to_the_exponential():
    spec = "p(t|a) = a*exp(b*t)*exp(-a/b*(exp(b*t)-1)); t>0; a>0; b>0; known b"
    assert module(spec).Prior(shape=1, rate=1, b=1e-17).update(t=[1, 2, 3]).rate == approx(7)


def test_sql_keeps_the_log_of_a_number_near_one():
    duckdb = pytest.importorskip("duckdb")
    query = derive("beta(x|1,b)").sql(table="data")
    with duckdb.connect() as engine:
        engine.execute("CREATE TABLE data AS SELECT unnest([1e-18, 3e-18]::DOUBLE[]) AS x")
        assert any(
            value == approx(-4e-18, rel=1e-12, abs=0) for value in engine.execute(query).fetchone()
        )


@pytest.mark.parametrize("spec", ["normal(x|mu,s)", "exponential(x|r)"])
def test_a_sentinel_cannot_be_taken_back_out(spec):
    statistics = module(spec).statistics
    with pytest.raises(ValueError, match="lost its digits"):
        statistics(np.r_[20 + NOISE, 1e17]) - statistics(1e17)


@pytest.mark.parametrize("whole", [10**6, 10**9])
def test_the_moments_of_a_large_whole_number(whole):
    steps = np.arange(-20, 21)
    masses = special.softmax(-((steps - 0.25) ** 2) / 2)
    posterior = fit("normal(x|k,s); known s; k in 0..", whole + 0.25, s=1)
    assert posterior.mean().k == approx(whole + masses @ steps, rel=0, abs=1e-6)
    assert posterior.variance().k == approx(np.cov(steps, aweights=masses, ddof=0))


def test_the_lower_tail_of_a_vast_gamma():
    shape, x = 1e9, 1e9 - 5 * 1e9**0.5
    with mpmath.workdps(40):
        front = mpmath.loggamma(shape)
        knots = mpmath.linspace(x - 3e5, x, 9)
        tail = float(
            mpmath.quad(lambda t: mpmath.exp((shape - 1) * mpmath.log(t) - t - front), knots)
        )
    law = module("poisson(x|lam)").Prior(shape=shape, rate=1).marginal("lam")
    assert law.cdf(x) == approx(tail, rel=1e-8)
    assert law.ppf(tail) == approx(x, abs=0.01)


def test_the_evidence_tends_to_the_likelihood():
    counts, trials = module("poisson(x|lam)"), module("binomial(x|9,q)")
    assert counts.Prior(3e14, 1e14).log_evidence(2) == approx(stats.poisson.logpmf(2, 3))
    assert trials.Prior(3e14, 1e14).log_evidence(7) == approx(stats.binom.logpmf(7, 9, 0.75))


def test_a_bound_far_into_a_student_tail():
    """Pressed against it, the mean is exponential at the log density's slope."""
    posterior = fit("normal(x|mu,s); mu > 1", [-1.0, 1.0], weights=[5e5, 5e5])
    assert posterior.marginal("mu").median() - 1 == approx(math.log(2) / 5e5, rel=1e-4)


def test_the_predictive_of_a_population_is_its_share():
    law = module("binomial(k|n,q)").Prior(a=30, b=70).predictive(n=3.3e8)
    assert law.interval(0.95) == approx(3.3e8 * stats.beta.ppf([0.025, 0.975], 30, 70), rel=1e-6)


def test_the_variances_of_200_variables():
    x = np.random.default_rng(0).normal(size=(1000, 200))
    posterior = fit("multi_normal(x|mu,S)", x)
    law = stats.invgamma((posterior.df - 199) / 2, scale=1000 * x.var(axis=0) / 2)
    assert posterior.interval().S[1].diagonal() == approx(law.ppf(0.975), rel=2e-3)


def test_a_bracket_has_its_probability_for_a_mean():
    means = (
        module("bernoulli(x|q); let o = [q > 0.5]; let k = 3*q*[q > 0.5]").Prior(a=3, b=5).mean()
    )
    assert means.o == approx(29 / 128, rel=1e-12)
    assert means.k == approx(9 / 8 * stats.beta.sf(0.5, 4, 5), abs=4e-3)


def test_an_entry_may_be_negative():
    spec = "multi_normal(x|mu,C); known C; let d = entry(mu,0)"
    prior = module(spec).Prior(loc=[-1], precision=[[1]], C=[[1]])
    assert prior.probability_above("d", 0) == approx(stats.norm.sf(1), abs=3e-3)


def test_a_quantity_with_no_value_is_refused():
    prior = module("normal(x|mu,1); let d = log(mu)").Prior(loc=0, scale=1)
    for query in (prior.mean, prior.interval, lambda: prior.probability_above("d", 0)):
        with pytest.raises(ValueError, match="no real value"):
            query()


def test_a_removable_singularity_has_its_limit():
    spec = "p(x|q) = 2*atanh(1-2*q)/(1-2*q)*q^x*(1-q)^(1-x); 0<x<1; 0<q<1"
    posterior = fit(spec, [0.2, 0.7, 0.6])  # at 1/2 the density is flat, so the likelihood is 1
    likelihood = (2 * math.atanh(0.4) / 0.4) ** 3 * 0.3**1.5 * 0.7**1.5
    assert posterior.logpdf(0.3) - posterior.logpdf(0.5) == approx(math.log(likelihood))


def test_saved_plain_sums_still_open():
    for saved in json.loads(
        (Path(__file__).parent / "saved/version-1-plain-sums.json").read_text()
    ):
        fresh = fit(saved["model"], y=[2.1, 3.9, 6.4, 7.7, 10.6], x=[1, 2, 3, 4, 5])
        opened = type(fresh).from_json(json.dumps(saved))
        assert opened.update(y=3, x=1).mean() == approx(fresh.update(y=3, x=1).mean())


def test_whole_numbers_in_a_regression_term_do_not_wrap():
    spec, y, t = (
        "normal(y|a+b*(t-5),s)*poisson(t|lam)",
        [1, 3, 2, 5, 7, 3],
        np.array([1, 2, 3, 7, 9, 4]),
    )
    assert fit(spec, y=y, t=t).mean().b == approx(np.polyfit(t, y, 1)[0])


def test_digits_are_not_lost_by_small_steps():
    statistics = module("normal(x|mu,s)").statistics
    window = statistics([1e8, 1e6, 1e4, 1e2, 0.1, 0.2])
    with pytest.raises(ValueError, match="lost its digits"):
        for leaving in (1e8, 1e6, 1e4, 1e2):
            window = window - statistics(leaving) + statistics(0.3)


@pytest.mark.parametrize(
    ("quantity", "shape", "rate", "mean"),
    [
        ("log(lam)/(lam-1)", 1, 1, 1.43221),
        ("log(1+exp(lam))", 1000, 1, 1000),
        ("1-exp(-lam)", 2, 1e15, 2e-15),
    ],
)
def test_a_quantity_neither_overflows_nor_cancels(quantity, shape, rate, mean):
    law = module(f"poisson(x|lam); let g = {quantity}").Prior(shape, rate).marginal("g")
    assert law.mean() == approx(mean, rel=1e-5, abs=0)
    assert law.cdf(law.ppf(0.3)) == approx(0.3, abs=1e-5)


def test_a_bracket_does_not_compare_a_nan():
    with pytest.raises(ValueError, match="no real value"):
        module("poisson(x|lam); let g = [log(lam-1) > 0]").Prior(2, 1).mean()


def test_the_predictive_of_a_vast_count():
    """It is normal, with the variance of the rate and that of the count."""
    prior = module("poisson(x|lam)").Prior(shape=1e15, rate=1)
    assert prior.predictive_logpdf(1e15) == approx(stats.norm.logpdf(0, 0, 2e15**0.5))
    with pytest.raises(ValueError, match="rounding"):
        prior.log_evidence(1e15)


def test_a_line_whose_covariate_varies_only_by_rounding():
    y, t = np.array([1, 2.5, 1.7, 4, 5.5, 4.2]), [0.3] * 3 + [0.1 + 0.2] * 3
    assert fit("normal(y|b*t,s); covariate t", y=y, t=t).scale == approx(3 * y.var())


def test_rows_can_be_left_out_of_a_tight_line():
    line, t = module("normal(y|b*t,s); covariate t"), np.linspace(1e5, 1e6, 100)
    y = 2 * t + 100 * NOISE
    rest = line.statistics(y, t)
    for left in reversed(range(100)):
        rest -= line.statistics(y[left], t[left])
        if left > 50:
            squares = np.polyfit(t[:left], y[:left], 1, full=True)[1][0]
            assert rest.residual_ss_y == approx(squares, rel=1e-5)
    assert rest.count == 0


@pytest.mark.parametrize(
    ("slope", "hazard", "exactly"),
    [
        ("sinh(x)", "cosh(x) - 1", lambda x: mpmath.cosh(x) - 1),
        ("(exp(x) - 1)", "exp(x) - 1 - x", lambda x: mpmath.exp(x) - 1 - x),
        ("x/(1 + x)", "x - log(1 + x)", lambda x: x - mpmath.log(1 + x)),
        ("x/sqrt(1 + x^2)", "sqrt(1 + x^2) - 1", lambda x: mpmath.sqrt(1 + x**2) - 1),
        ("(cosh(x) - 1)", "sinh(x) - x", lambda x: mpmath.sinh(x) - x),
    ],
)
def test_a_statistic_whose_terms_cancel_near_zero(slope, hazard, exactly):
    spec = f"p(x|b) = b*{slope}*exp(-b*({hazard})); x > 0; b > 0"
    for x in (1e-9, 1e-5, 0.0099, 0.0101, 0.5):
        with mpmath.workdps(60):
            wanted = float(exactly(mpmath.mpf(x)))
        assert fit(spec, [x, x]).rate == approx(2 * wanted, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("bump", "area"),
    [("exp(-(lam-2)^2*1e8)", math.sqrt(math.pi) / 1e4), ("exp(-abs(lam-2)*1e4)", 2e-4)],
)
def test_a_quantity_that_is_a_narrow_bump(bump, area):
    prior = module(f"poisson(x|lam); let z = {bump}").Prior(shape=2, rate=1)
    error = math.sqrt(prior.variance().z / 400_000)
    assert prior.mean().z == approx(area * stats.gamma.pdf(2, 2), abs=4 * error)
    assert 0 < error < 2e-5


def test_the_mode_of_a_funnel_is_its_tip():
    spec = "normal(x|mu,s); mu ~ normal(1e9, 1e7); s ~ half_normal(1e5)"
    assert fit(spec, 1.00016e9).mode() == approx((1.00016e9, 0), rel=1e-12, abs=0)
