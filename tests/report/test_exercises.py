"""Exercises as books set them. The answers are SciPy's."""

import pytest
from scipy import integrate, special, stats

from conjsym.cli import main

MIXTURE = "bernoulli(x|p); p ~ 0.5*beta(10,20) + 0.5*beta(20,10)"
EVIDENCES = [special.beta(a + 3, b + 7) / special.beta(a, b) for a, b in [(10, 20), (20, 10)]]
PRECISION = 1 / 40**2 + 10 / 20**2


def page(capsys, model, options="", status=0):
    assert main(["derive", model, *options.split()]) == status
    return " ".join("".join(capsys.readouterr()).split())


def interval(law):
    return "{:.4g} to {:.4g}".format(*law.interval(0.95))


@pytest.mark.parametrize(
    ("model", "options", "answer"),
    [
        (
            "bernoulli(x|p)",
            "--prior flat --totals count=980,sum_x=437",
            interval(stats.beta(438, 544)),
        ),
        (
            "poisson(x|lam)",
            "--prior jeffreys --data x=3,5,2",
            interval(stats.gamma(10.5, scale=1 / 3)),
        ),
        (
            "poisson(x|lam); lam ~ gamma(2,1)",
            "--data x=3,5,2",
            interval(stats.gamma(12, scale=1 / 4)),
        ),
        (
            "poisson(x|lam); lam ~ gamma(a,b)",
            "--prior a=2,b=1 --data x=3,5,2",
            interval(stats.nbinom(12, 4 / 5)),
        ),
        (
            "normal(x|mu,s); known s",
            "--prior mean=180,sd=40,s=20 --totals count=10,mean_x=150",
            interval(stats.norm((180 / 40**2 + 1500 / 20**2) / PRECISION, PRECISION**-0.5)),
        ),
        (
            "normal(x|mu,s); s ~ jeffreys",
            "--data x=1,2,3,6",
            interval(stats.t(3, 3, stats.sem([1, 2, 3, 6]))),
        ),
        (
            "bernoulli(x|p)",
            "--prior mean=0.6,sd=0.3 --totals count=1000,sum_x=650",
            interval(stats.beta(651, 350 + 2 / 3)),
        ),
        ("categorical(x|p)", "--prior jeffreys --data x=1,2,3,1", "4 categories, numbered from 0"),
        (
            "uniform(x|t-1/2,t+1/2); t ~ uniform(10,20)",
            "--data x=11.7,10.9",
            "Uniform(minimum = 11.2, maximum = 11.4)",
        ),
        ("bernoulli(x|p)", "--prior a=0,b=0 --totals m=20,sum(x)=7", interval(stats.beta(7, 13))),
        ("bernoulli(x|p)", "--prior a=1,b=3 --data x=1,1,0,1", "Bernoulli(p = 0.5)"),
        (
            "poisson(x|lam)",
            "--prior mean=2,var=4 --totals n=20,mean(x)=7.5",
            interval(stats.gamma(151, scale=1 / 20.5)),
        ),
        (
            "normal(x|mu,s); s ~ jeffreys",
            "--totals m=4,sum(x)=12,sum(x^2)=50",
            interval(stats.t(3, 3, stats.sem([1, 2, 3, 6]))),
        ),
        ("exponential(x|lam)", "--prior shape=2,rate=1 --data x=3", "Lomax(shape = 3, scale = 4)"),
        ("exponential(x|lam)", "--prior shape=2,rate=1 --data x=3", interval(stats.lomax(3, 0, 4))),
        (
            "multi_normal(x|mu,V); known V",
            "--prior flat --prior V=[[2,0],[0,6]] --data x=[[1,2],[3,1]]",
            "next x has mean (2, 1.5) and standard deviation (1.732, 3)",
        ),
        (MIXTURE, "--totals count=10,sum_x=3", f"probability {EVIDENCES[0] / sum(EVIDENCES):.4g}"),
        (
            "categorical(x|p)",
            "--prior concentration=[1,1,2] --data x=0,0,2,1",
            "next x are (0.375, 0.25, 0.375)",
        ),
    ],
)
@pytest.mark.parametrize("form", ["", " --brief"])
def test_an_exercise_ends_with_its_answer(capsys, model, options, answer, form):
    assert answer in page(capsys, model, options + form)


def test_questions_keep_the_answer_back(capsys):
    text = page(capsys, "poisson(x|lam)", "--prior shape=2,rate=1 --data x=3,5,2 --questions")
    assert "Find the posterior" in text and "12" not in text


def test_a_models_own_prior_is_not_overridden(capsys):
    model, options = "poisson(x|lam); lam ~ gamma(2,1)", "--prior shape=5,rate=1 --data x=3"
    assert "states its own prior" in page(capsys, model, options, status=2)


def test_a_report_opens_with_the_answer(capsys):
    text = page(capsys, "poisson(x|lam)")
    places = [text.index(word) for word in ("Prior", "Posterior", "Predictive", "Likelihood")]
    assert places == sorted(places) and "rows" not in text


@pytest.mark.parametrize("law", ["bernoulli(y|expit({}))", "poisson(y|exp({}))"])
@pytest.mark.parametrize("mean", ["a + b*x", "dot(x,b)"])
def test_a_regression_is_refuted_only_for_a_free_design(capsys, law, mean):
    assert "For a fixed design" in page(capsys, law.format(mean) + "; covariate x", status=3)


def test_a_fixed_design_does_not_help_cauchy_errors(capsys):
    assert "For a fixed design" not in page(capsys, "cauchy(y|b*x,1); covariate x", status=3)


@pytest.mark.parametrize("form", ["", "--brief"])
def test_a_kernel_that_diverges_is_no_answer(capsys, form):
    text = page(capsys, "normal(x|1/t,1); t>0", form)
    assert "No proper prior" in text and "Posterior" not in text


def test_figures_keep_the_digits_that_matter(capsys):
    text = page(capsys, "normal(x|mu,1)", "--prior flat --data x=1234567,1234568")
    low, high = stats.norm(1234567.5, 0.5**0.5).interval(0.95)
    assert "x = 1234567, 1234568" in text and f"{low:.1f} to {high:.1f}" in text


def test_a_question_states_every_prior(capsys):
    model = "normal(x|mu,s); mu ~ normal(0,7); s ~ jeffreys"
    assert "7" in page(capsys, model, "--data x=1,2,4 --questions").partition("exercise")[2]


def test_a_bound_on_the_maximum_reads_plainly(capsys):
    assert "[max(x) <= theta]" in page(capsys, "uniform(x|0,theta)", "--brief")


def test_a_flat_prior_needs_no_data(capsys):
    assert "Gamma(shape = sum(x) + 1, rate = m)" in page(
        capsys, "poisson(x|lam)", "--prior flat --brief"
    )


@pytest.mark.parametrize("form", ["", "--brief"])
def test_a_mixture_leads_with_its_components(capsys, form):
    text = page(capsys, MIXTURE, form).partition("Predictive")[0]
    assert "Beta(a = sum(x) + 10, b = m - sum(x) + 20)" in text
    assert "propto 1/2*beta(sum(x) + 10, m - sum(x) + 20)/beta(10, 20)" in text


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--prior shape=1,rate=1 --totals count=20,sum_x=7.5", "whole number"),
        ("--prior shape=1,rate=1 --totals count=20,n=20,sum_x=7", "count twice"),
        ("--prior shape=0,rate=0 --data x=0,0", "improper"),
        ("--prior mean=1,var=-1 --data x=1", "negative"),
    ],
)
def test_an_exercise_that_cannot_be_is_refused(capsys, options, complaint):
    assert complaint in page(capsys, "poisson(x|lam)", options, status=2)


def test_an_improper_prior_has_no_evidence(capsys):
    text = page(capsys, "poisson(x|lam)", "--prior shape=0,rate=0 --data x=3 --brief")
    assert "Gamma(shape = 3, rate = 1)" in text and "evidence" not in text


def test_a_priors_roles_stay_out_of_the_likelihood(capsys):
    text = page(capsys, "normal(x|mu,sigma); mu ~ normal(sigma,s0)")
    assert "Here mu is the mean and sigma is the standard deviation." in text


def test_a_fraction_is_in_lowest_terms(capsys):
    assert "4*count" not in page(capsys, "normal(y|b*x,s); covariate x")


def test_a_matrix_is_typeset_as_one(capsys):
    options = "--prior flat --prior V=[[2,0],[0,6]] --data x=[[1,2]] --questions --format latex"
    text = page(capsys, "multi_normal(x|mu,V); known V", options)
    assert r"\begin{pmatrix} 2 & 0 \\ 0 & 6 \end{pmatrix}" in text


def test_a_number_is_said_to_be_what_it_was_taken_for(capsys):
    text = page(capsys, "x ~ Normal(mu, 4); mu ~ Gamma(2, 3)")
    assert "4 is the standard deviation" in text and "3 is the rate" in text


def test_a_components_support_is_shown(capsys):
    model = "uniform(x|0,t); p(t) = 0.5*pareto(t|1,2) + 0.5*pareto(t|3,4)"
    assert "162*[t >= 3]/t^5" in page(capsys, model)


def test_a_count_with_no_name_has_a_predictive(capsys):
    text = page(capsys, "poisson(x|lam); x > 0", "--prior flat --data x=1,2 --brief")

    def total(function):
        return integrate.quad(lambda t: function(t) * t**3 / special.expm1(t) ** 2, 0, 60)[0]

    mean = total(lambda t: -t / special.expm1(-t)) / total(lambda t: 1)
    assert f"next x has mean {mean:.4g} " in text


def test_a_limit_that_fails_is_refused_in_the_given_numbers(capsys):
    options = "--prior mean=0,sd=0,s=1 --data x=1,2"
    assert "needs scale > 0" in page(capsys, "normal(x|mu,s); known s", options, status=2)
