"""Which models have a statistic, of what dimension, and which provably have none."""

import json

import pytest
from common import derive, fit
from pytest import approx

from conjsym import NoModuleError, SpecError


@pytest.mark.parametrize(
    ("spec", "dimension", "family"),
    [
        ("poisson(x|lam)", 1, "Gamma"),
        ("binomial(k|n,p)", 2, "Beta"),
        ("binomial(k|n,p); known n", 1, "Beta"),
        ("normal(x|mu,2)", 1, "Normal"),
        ("normal(x|0,var=v)", 1, "InverseGamma"),
        ("maxwell(x|s)", 1, "InverseGamma"),
        ("inverse_gamma(x|3,s)", 1, "Gamma"),
        ("laplace(x|0,rate=r)", 1, "Gamma"),
        ("pareto(x|2,a)", 1, "Gamma"),
    ],
)
def test_textbook_pairs(spec, dimension, family):
    facts = derive(spec).to_dict()
    assert (facts["verdict"], facts["dimension"]) == ("exponential_family", dimension)
    assert (facts["prior"]["family"], facts["prior"]["closed_form"]) == (family, True)
    assert json.loads(json.dumps(facts)) == facts


@pytest.mark.parametrize(
    ("spec", "verdict", "dimension"),
    [
        ("normal(x|mu,sigma)", "exponential_family", 2),
        ("gamma(x|a,b)", "exponential_family", 2),
        ("von_mises(x|mu,k)", "exponential_family", 2),
        ("inverse_gaussian(x|m,s)", "exponential_family", 2),
        ("bernoulli(z|w) * normal(x|mu,1)", "exponential_family", 2),
        ("normal(y|a+b*t,s); covariate t", "exponential_family", 5),
        ("beta_binomial(x|3,a,b)", "exponential_family", 3),
        ("uniform(x|0,t)", "moving_support", 1),
        ("uniform(x|a,b)", "moving_support", 2),
        ("uniform(x|t,t+1)", "moving_support", 2),
        ("pareto(x|m,a)", "moving_support", 2),
    ],
)
def test_dimension_is_least(spec, verdict, dimension):
    facts = derive(spec).to_dict()
    assert (facts["verdict"], facts["dimension"]) == (verdict, dimension)


@pytest.mark.parametrize(
    ("spec", "curved"),
    [("normal(x|m,m)", True), ("normal(x|mu,sigma)", False), ("binomial(k|n,p)", False)],
)
def test_curved_families_are_named(spec, curved):
    assert derive(spec).to_dict()["curved"] is curved
    assert ("curved" in str(derive(spec))) is curved


@pytest.mark.parametrize(
    "spec",
    [
        "cauchy(x|mu,1)",
        "cauchy(x|0,s)",
        "student_t(x|4,mu,1)",
        "student_t(x|df,0,1)",
        "logistic(x|mu,1)",
        "laplace(x|mu,1)",
        "negative_binomial(x|r,0.3)",
        "lomax(x|s,2)",
        "p(x|w) = w*normal(x|0,1) + (1-w)*normal(x|3,1); 0 < w < 1",
        "p(x|t) = (1 + t*x)/2; -1 < x < 1; -1 < t < 1",
        "weibull(x|k,1)",
        "gumbel(x|0,s)",
        "poisson(x|exp(b*t)); covariate t",
        "bernoulli(x|logit=b*t); covariate t",
        "normal(x|mu,1); censored c",
        "p(x|a) = 2*a*x^(a-1)*(1-x^a); 0 < x < 1; a > 0",
    ],
)
def test_refutations(spec):
    derivation = derive(spec)
    facts = derivation.to_dict()
    assert (facts["verdict"], facts["prior"]) == ("no_statistic", None)
    assert facts["parameters"][0] in facts["reason"]
    with pytest.raises(NoModuleError, match="no_statistic"):
        derivation.source()


def test_a_refutation_points_to_what_would_work():
    derivation = derive("weibull(x|k,s)")
    assert derivation.to_dict()["would_work_if_known"] == [["k"]]
    assert "known k" in str(derivation)
    assert "k ~ lognormal(0, 5); s ~ lognormal(0, 5)" in " ".join(str(derivation).split())


@pytest.mark.parametrize(
    "spec",
    [
        "p(x|t) = (1 + t*x)/2; x in {-1,1}; -1 < t < 1",
        "cauchy(x|mu,1); mu in {0,1}",
        "p(x|t) propto exp(-abs(x-t)); x in 0..; 0 < t < 1",
        "p(x|t) propto exp(-t*abs(x-t)); x > 1; 0 < t < 1",
    ],
)
def test_look_alikes_have_one_statistic(spec):
    facts = derive(spec).to_dict()
    assert (facts["verdict"], facts["dimension"]) == ("exponential_family", 1)


@pytest.mark.parametrize(
    "spec",
    [
        "p(x|t) propto (1 + t*cos(pi*x))/2^x; x in 0..; -1 < t < 1",
        # Each of these takes finitely many values, though no declaration says so.
        "cauchy(x|k,1); k in 0..; k*(k+1) < 7",
        "L(x|t) = 1 + t*x; x in 0..; x*(x+1) < 7; t > 0",
        "L(x|t) = 1 + t*x; x in 0..; 2^x + x < 7; t > 0",
        "L(x|t) = 1 + t*x; x in 0..; x^2 < 7; t > 0",
        "L(x|t) = 1 + t*x; x in 0..300; t > 0",
        "L(x|t) = 1 + t*x; x in 0..; x < t; 0 < t < 3",
        "L(x|t) = 1 + t*x; x in 0..n; covariate n; n in 1..3; t > 0",
        "L(x|t) = (1 + t*x)*[x < 3] + [x >= 3]; x in 0..; t > 0",
        "L(x|t) = (1 + t*x)*[x*(x-5) < 0] + 1; x in 0..; t > 0",
        "L(x|t) = (1 + t*binomial(2,x))/2^x; x in 0..; t > 0",
        "L(x|t) = 1 + t/gamma(3-x); x in 0..; t > 0",
        "L(x|t) = 1 + t*0^x; x in 0..; t > 0",
        "p(x|t) propto binomial(2,x)*(1 + t*x); x in 0..; t > 0",
    ],
)
def test_finite_rank_is_never_refuted(spec):
    assert derive(spec).verdict != "no_statistic"


@pytest.mark.parametrize(
    "density",
    [
        "t*exp(-t*x*(sin(x)^2 + cos(x)^2))",
        "t*exp(-t*x)*(sin(t*x)^2 + cos(t*x)^2)",
        "t*exp(-t*x*(cosh(t*x)^2 - sinh(t*x)^2))",
        "(t*x + t^2)*exp(-t*x)/(x + t)",
        "t*exp(((x - t)^2 - (x + t)^2)/4)",
        "exp(log(t*x) - t*x)/x",
        "t*(1/exp(t))^x",
        "t*exp(-t*x)*(x^2 + 2*x*t + t^2)/(x + t)^2",
        "sqrt(t^2*exp(-2*t*x))",
        "t*exp(-t*x)*gamma(x + t + 1)/((x + t)*gamma(x + t))",
    ],
)
def test_an_exponential_density_in_disguise(density):
    spec = f"p(x|t) = {density}; x > 0; t > 0"
    assert derive(spec).to_dict()["dimension"] == 1
    assert fit(spec, [0.5, 2, 4.5]).mean().t == approx(4 / 7)


@pytest.mark.parametrize(
    ("spec", "combination"), [("normal(x|a+b,1)", "a + b"), ("poisson(x|a*b)", "a*b")]
)
def test_parameters_that_the_data_cannot_tell_apart(spec, combination):
    with pytest.raises(SpecError, match="not identifiable") as caught:
        derive(spec)
    assert combination in caught.value.message


def test_bounded_domains_make_such_a_model_proper():
    spec = "normal(x|a+b,1); 0 < a < 1; 0 < b < 2"
    assert derive(spec).to_dict()["identifiable"] is False
    # At the centre of the box the posterior is symmetric.
    assert fit(spec, [1.0, 2.0]).mean() == approx((0.5, 1.0), abs=1e-6)


def test_students_tail_is_not_taken_for_a_normal_one():
    assert "bug" not in derive("student_t(x|3,0,1); x > mu*t; covariate t; t > 0").reason
