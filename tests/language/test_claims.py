"""What is said of a whole domain is proved, and no domain shrinks in silence."""

import re

import numpy as np
import pytest
from common import derive, fit, module
from pytest import approx
from scipy import stats

import conjsym

LOSSES = "poisson(n|lam)*gamma(s|n,r)"


@pytest.mark.parametrize(
    ("spec", "verdict"),
    [
        ("normal(y|6.6e-34*f,1)", "exponential_family"),
        ("normal(y|a+6.6e-34*b*t,1); covariate t", "exponential_family"),
        ("normal(x|mu,1e-9)", "exponential_family"),
        ("normal(y|a+b*(-1)^t,1); covariate t; t in 0..", "exponential_family"),
        ("p(x|a,b) propto x^(a-1)*(1-x)^(b-1)*exp(-x); 0<x<1; a>0; b>0", "exponential_family"),
        ("L(a|lam) = exp(-lam*a) - exp(-lam*(a+100)); a >= 0; lam > 0", "exponential_family"),
        ("p(k|a) = a*beta(k,a+1); k in 1..; a > 0", "no_statistic"),
        ("p(x|t) = 1+t*(2*x-1); 0<x<1; -1<t<1", "no_statistic"),
        ("p(x|t) propto binomial(2000,x)/(1+t*x); x in 0..; t>0", "undecided"),
    ],
)
def test_the_verdict_does_not_depend_on_a_scale(spec, verdict):
    assert derive(spec).verdict == verdict


def test_a_mass_that_is_wrong_only_far_out_is_refused():
    with pytest.raises(conjsym.SpecError, match="not 1"):
        derive("p(x|t) = t*exp(-t*x); 0<x<365; t>0")


def test_a_mass_is_verified_only_by_an_identity():
    assert derive("p(x|t) = 1+t*(2*x-1); 0<x<1; -1<t<1").to_dict()["mass_verified"]
    assert not derive("p(k|a) = a*beta(k,a+1); k in 1..; a > 0").to_dict()["mass_verified"]


def test_a_whole_part_and_a_fraction_are_told_apart():
    assert derive("normal(x|a+b,1); a in 0..; 0<b<1").to_dict()["identifiable"]
    with pytest.raises(conjsym.SpecError, match="not identifiable"):
        derive("normal(x|a+b,1); a in 0..")


def test_the_refusal_of_a_cut_density_gives_the_aggregate_loss():
    with pytest.raises(conjsym.SpecError) as refusal:
        derive(LOSSES)
    spec = re.search(r"write (.*)", refusal.value.hint)[1]
    posterior = fit(spec, n=[0, 2, 0, 1], s=[0, 3.0, 0, 2.0])
    assert posterior.mean() == approx((4 / 4, 4 / 5))
    # The mean loss is E[lam] E[1/r].
    assert posterior.predictive_sample(40_000, rng=0).s.mean() == approx(5 / 3, rel=0.05)


def test_a_declared_cut_is_renormalized():
    """A zero-truncated Poisson with a mean of 1.582 has a rate of 1."""
    posterior = fit(f"{LOSSES}; n > 0", n=[1, 2], s=[1, 1], weights=[418023, 581977])
    assert posterior.mode().lam == approx(1, abs=1e-3)


def test_no_exposure_and_no_events_is_a_row():
    prior = module("poisson(x|lam*t); covariate t").Prior(shape=2, rate=1)
    assert prior.update(x=[0, 3], t=[0, 2]) == type(prior)(shape=5, rate=3)
    assert prior.predictive(t=0).pmf([0, 1]).tolist() == [1, 0]
    with pytest.raises(ValueError, match="impossible"):
        prior.update(x=1, t=0)


def test_a_joint_density_with_no_sampler_has_a_module():
    spec = "p(x,y|r) = 1/(pi*r^2); x^2+y^2 <= r^2; r > 0"  # Pareto from 1, with a shape of 5
    assert fit(spec, x=[0.6, 0.1, -0.2], y=[0.8, 0.3, 0.5]).mean().r == approx(5 / 4)


@pytest.mark.parametrize("word", ["left_censor", "lcensored", "censored_left", "unknown"])
def test_no_suggestion_changes_the_meaning(word):
    with pytest.raises(conjsym.SpecError) as refusal:
        derive(f"exponential(t|lam); {word} c")
    assert "Did you mean" not in str(refusal.value)


def test_a_bug_is_undecided_and_fails_any_other_test(monkeypatch):
    monkeypatch.setattr("conjsym.derivation.prior_or_obstruction", lambda model: 1 / 0)
    with pytest.warns(RuntimeWarning, match="ZeroDivisionError"):
        derivation = conjsym.derive("poisson(x|lam)")
    assert derivation.verdict == "undecided"
    assert "report" in derivation.reason


@pytest.mark.parametrize(
    "spec",
    [
        "normal(y|a+b*t,precision); covariate t; known precision",
        "normal(y|a+b*t,moments); covariate t; known moments",
        "multinomial(x|trials)",
        "poisson(x|lam*constant); covariate constant",
        "normal(y|b*t+a,s)*gamma(z|k,r); covariate t",
    ],
)
def test_any_name_and_order_gives_a_module(spec):
    assert module(spec).Prior.__name__ == "Prior"


@pytest.mark.parametrize("spec", ["poisson(n|l)*binomial(k|n-1,p)", "normal(x|m,1)*uniform(y|0,x)"])
def test_a_support_may_not_cut_another_density(spec):
    with pytest.raises(conjsym.SpecError):
        derive(spec)


def test_the_logistic_function_is_a_probability():
    assert derive("bernoulli(x|expit(e))").verdict == "exponential_family"


def test_a_left_censored_row_contributes_its_cdf():
    spec = "p(x|t) = t*x^(t-1); 0 < x < 1; t > 0; left_censored c"  # whose cdf is x^t
    posterior = fit(spec, x=[0.5, 0.2, 0.1], c=[0, 0, 1])
    assert posterior.mean().t == approx(stats.gamma(3, scale=1 / np.log(100)).mean())


def test_left_censored_counts_include_the_recorded_one():
    spec = "poisson(x|lam); left_censored c; lam ~ gamma(2, 1)"
    posterior = derive(spec).load().Posterior(x=[3, 1], c=[0, 1], rng=0)
    kernel = np.polynomial.Polynomial([0, 0, 0, 0, 1, 1])  # times exp(-3 lam)
    mean = stats.expon(scale=1 / 3).expect(lambda lam: lam * kernel(lam))
    assert posterior.mean().lam == approx(mean / stats.expon(scale=1 / 3).expect(kernel), rel=1e-3)
