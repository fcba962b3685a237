"""Priors that are far from the rows, vague, or not smooth."""

import numpy as np
import pytest
from common import fit, module
from pytest import approx
from scipy import integrate, special, stats


def mean_by_plain_sums(log_mu, log_s, n, mean, sd):
    near = mean + sd * np.linspace(-6, 6, 1201)
    mu = np.unique(np.r_[np.linspace(-mean, 2 * mean, 1501), np.linspace(-40, 40, 801), near])
    s = np.geomspace(sd / 6, 40 * mean, 900)[:, None]
    squares = (n - 1) * sd**2 + n * (mu - mean) ** 2
    logs = (1 - n) * np.log(s) - squares / (2 * s**2) + log_mu(mu) + log_s(s)
    density = np.exp(logs - logs.max()).sum(axis=0)
    return integrate.simpson(density * mu, x=mu) / integrate.simpson(density, x=mu)


T3 = stats.t(3, 0, 2.5).logpdf
CONFLICTS = [
    ("mu ~ laplace(0,1); s ~ half_normal(1000)", np.negative, lambda s: -s * s / 2e6, 50, 170, 2),
    ("mu ~ laplace(0,10); s ~ student_t(3,0,2.5)", lambda m: -m / 10, T3, 30, 1013, 0.5),
    ("mu ~ student_t(3,0,2.5); s ~ student_t(3,0,2.5)", T3, T3, 10, 170, 7),
]


@pytest.mark.parametrize(("priors", "log_mu", "log_s", "n", "mean", "sd"), CONFLICTS)
def test_the_dominant_peak_is_found(priors, log_mu, log_s, n, mean, sd):
    normal = module(f"normal(x|mu,s); {priors}")
    posterior = normal.Prior().absorb(normal.Statistics(count=n, mean_x=mean, sd_x=sd))
    expected = mean_by_plain_sums(lambda mu: log_mu(abs(mu)), log_s, n, mean, sd)
    assert posterior.mean().mu == approx(expected, rel=1e-3)


def test_importance_sampling_finds_it_too():
    """The design is orthogonal, so given s each coefficient has an integral of its own."""
    u, v = np.tile([1.0, -1], 16), np.tile([1.0, 1, -1, -1], 8)
    spec = "normal(y|a+b*u+c*v,s); covariate u,v; s ~ lognormal(0,3); "
    spec += "; ".join(f"{name} ~ laplace(0,10)" for name in "abc")
    s = np.geomspace(0.5, 1e5, 5000)
    logs, error = -28 * np.log(s) - 400 / s**2 + stats.lognorm.logpdf(s, 3), s / 32**0.5
    for estimate in (1013, 1, 0):
        sides = [special.log_ndtr(m / error - error / 10) - m / 10 for m in (estimate, -estimate)]
        logs += np.logaddexp(*sides) + error**2 / 200
    expected = np.average(s, weights=np.exp(logs - logs.max()))
    assert fit(spec, y=1013 + u + 5 * u * v, u=u, v=v).mean().s == approx(expected, rel=0.01)


def test_a_lasso_on_four_rows_is_near_least_squares():
    spec = (
        "normal(y|a+b*u,s); covariate u; a ~ laplace(0,10); b ~ laplace(0,10); s ~ half_normal(5)"
    )
    posterior = module(spec).Prior().update(y=[1, 3.1, 4.8, 7.2], u=[0, 1, 2, 3])
    assert posterior.marginal("b").median() == approx(2.03, abs=0.02)


def test_the_mode_may_be_a_spike_with_little_mass():
    mu = np.linspace(999, 1001, 20001)
    heights = stats.norm.logpdf(1060, mu, 10) + stats.t.logpdf(mu, 4, 1000, 0.1)
    posterior = fit("normal(x|mu,10); mu ~ student_t(4,1000,0.1)", 1060)
    assert posterior.mode().mu == approx(mu[heights.argmax()], abs=2e-4)


def test_vague_priors_are_proper_and_answer_queries():
    prior = module("normal(x|mu,precision=t); mu ~ normal(0,1000); t ~ gamma(0.001,0.001)").Prior()
    assert prior.marginal("mu").cdf(500) == approx(special.ndtr(0.5), abs=1e-4)
    assert prior.marginal("t").cdf(1) == approx(stats.gamma.cdf(1, 0.001, scale=1000), abs=1e-6)


@pytest.mark.parametrize(("start", "end"), [(0, 0.25), (0.3, 0.3001)])
def test_a_prior_with_steps(start, end):
    posterior = fit(
        f"bernoulli(x|q); p(q) propto 1 + 5000*[q > {start}]*[q < {end}]", [1, 0, 0, 0, 1]
    )

    def total(a):
        return special.beta(a, 4) * (1 + 5000 * np.diff(special.betainc(a, 4, [start, end]))[0])

    assert posterior.mean().q == approx(total(4) / total(3), rel=1e-6)


def test_an_endless_sum_of_sums_is_refused():
    with pytest.raises(ValueError, match="bounded domain"):
        fit("p(k|a,n) propto k^(-a); k in 1..n; n in 1..; a >= 0", [1, 2, 5, 1, 3])


def test_a_spike_inside_a_formula():
    spec = "normal(x|mu,1); p(mu) propto exp(-mu^2/200) + 10000*exp(-(mu-3)^2*1000000/2)"
    assert module(spec).Prior().mean().mu == approx(1.5)  # the two terms have equal masses


def test_a_bracket_ties_two_parameters():
    prior = module("normal(x|a,b); p(a,b) propto exp(-a^2/2 - b - 3*b*[a>0])").Prior()
    assert prior.probability_above("a", 0) == approx(1 / 4 / (1 + 1 / 4), abs=1e-5)


def test_a_narrow_likelihood_beside_a_narrow_prior():
    spec = "normal(x|mu,1e-06); mu ~ student_t(3,999.9999379799456,5.094987559962929e-05)"
    posterior = fit(spec, [1000 + 5.444906e-07], weights=[12])
    assert posterior.variance().mu == approx(1e-12 / 12, rel=1e-3, abs=0)
