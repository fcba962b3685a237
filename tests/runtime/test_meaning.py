"""A saved or pickled posterior loads wherever its model means the same, and nowhere else."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from common import fit, module
from scipy import stats

COUNTS, SIZES, TIMES = [3, 5, 2, 0, 1, 4], [0.4, 2.2, 1.1, 3.9, 2.5, 6.1], [0, 1, 1, 2, 3, 5]
POISSON, LINE = "poisson(x|lam)", "normal(y|a+b*t,s); covariate t"
NORMAL = "p(x|mu,s) = exp(-(mu^2 - 2*mu*x + x^2)/(2*s^2))/sqrt(2*pi*s^2); s > 0"


def loaded(posterior, spec):
    return module(spec).Prior.from_json(posterior.to_json())


@pytest.mark.parametrize(
    "spec",
    [
        "x ~ Poisson(lam)",
        "p(x|lam) = exp(-lam)*lam^x/x!; lam > 0; x in 0..",
        f"{POISSON}; let wait = 1/lam",
        "N ~ Poisson(lambda)",
        f"{POISSON}; lam ~ jeffreys",
        f"{POISSON}; lam ~ gamma(3, 0.5)",
        f"{POISSON}; lam ~ gamma(a, b)",
    ],
)
def test_a_gamma_posterior_of_counts(spec):
    assert loaded(fit(POISSON, COUNTS), spec).logpdf(2) == pytest.approx(
        stats.gamma.logpdf(2, 16, scale=1 / 6)
    )


@pytest.mark.parametrize(
    ("first", "second", "rows", "at"),
    [
        ("normal(x|mu,s)", NORMAL, {"x": SIZES}, {"mu": 2, "s": 3}),
        ("gamma(x|a,b)", "y ~ gamma(a, b); let mean = a/b", {"x": SIZES}, {"a": 2, "b": 1}),
        (
            "bernoulli(x|q)",
            "p(x|q) = q^x*(1-q)^(1-x); x in {0,1}; 0 <= q <= 1",
            {"x": [0, 1, 1]},
            {"q": 0.3},
        ),
        (
            "weibull(t|k,s); known k; censored c",
            "censored c; known k; t ~ weibull(k, s)",
            {"t": SIZES, "c": [0, 0, 0, 1, 0, 1], "k": 1.5},
            {"s": 3},
        ),
        (
            "poisson(x|u)*poisson(y|v)",
            "y ~ poisson(v); x ~ poisson(u)",
            {"x": COUNTS, "y": TIMES},
            {"u": 2, "v": 1},
        ),
        (
            LINE,
            "covariate t; y ~ normal(t*b + a, s)",
            {"y": SIZES, "t": TIMES},
            {"a": 0, "b": 1, "s": 2},
        ),
        (LINE, f"{LINE}; let zero = -a/b", {"y": SIZES, "t": TIMES}, {"a": 0, "b": 1, "s": 2}),
        ("multinomial(x|p)", "y ~ multinomial(p)", {"x": COUNTS}, {"p": np.ones(6) / 6}),
    ],
)
def test_another_spelling_has_the_same_density(first, second, rows, at):
    posterior = fit(first, **rows)
    assert loaded(posterior, second).logpdf(**at) == pytest.approx(posterior.logpdf(**at), rel=1e-9)


@pytest.mark.parametrize(
    ("first", "second", "rows"),
    [
        (POISSON, "exponential(x|lam)", [COUNTS]),
        (POISSON, f"{POISSON}; lam < 9", [COUNTS]),
        (POISSON, "poisson(x|2*lam)", [COUNTS]),
        ("normal(x|mu,s)", "normal(x|mu,var=s)", [SIZES]),
        ("normal(x|mu,1)", "normal(x|mu,1.0000000001)", [SIZES]),
        # The fields are statistics, so they fix the density only together with the base.
        ("gamma(x|a,2)", "gamma(x|a,2); a ~ exponential(1)", [SIZES]),
        (f"{POISSON}; lam ~ lognormal(0,1)", f"{POISSON}; lam ~ lognormal(0,2)", [COUNTS]),
        # The same names in other places.
        ("poisson(x|u)*poisson(y|v)", "poisson(y|u)*poisson(x|v)", [COUNTS, TIMES]),
        (LINE, "normal(y|b+a*t,s); covariate t", [SIZES, TIMES]),
    ],
)
def test_another_meaning_is_refused(first, second, rows):
    with pytest.raises(ValueError, match="belongs to the model"):
        loaded(fit(first, *rows), second)


def test_a_file_with_no_fingerprint_goes_by_its_text():
    stored = json.loads(fit(POISSON, COUNTS).to_json())
    text = json.dumps({key: stored[key] for key in ("format", "version", "model", "fields")})
    assert module(POISSON).Prior.from_json(text).shape == 16
    with pytest.raises(ValueError, match="belongs to the model"):
        module("x ~ poisson(lam)").Prior.from_json(text)


def test_the_order_of_a_files_keys_does_not_matter():
    text = json.dumps(json.loads(fit(POISSON, COUNTS).to_json()), sort_keys=True)
    assert (
        repr(module(f"{POISSON}; lam ~ gamma(a,b)").Prior.from_json(text)) == "Prior(a=16.0, b=6.0)"
    )


@pytest.mark.parametrize(
    ("spec", "printed"),
    [
        ("N ~ Poisson(r); let wait = 1/r", "Prior(shape=16.0, rate=6.0)"),
        ("exponential(x|lam)", "first import or load the model 'poisson(x|lam)'"),
    ],
)
def test_a_pickle_in_another_process(spec, printed):
    script = f"import conjsym, pickle, sys; conjsym.derive({spec!r}).load();"
    script += "print(repr(pickle.load(sys.stdin.buffer)))"
    sent = pickle.dumps(fit(POISSON, COUNTS))
    done = subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True)
    assert printed in (done.stdout + done.stderr).decode()


@pytest.mark.parametrize(
    ("sd", "fields"),
    [
        ("s", {"count_a": 4, "count_b": 9, "shape": 3, "scale": 8}),
        ("2", {"scale_a": 1, "scale_b": 2 / 3}),
    ],
)
def test_a_regression_saved_coefficient_by_coefficient(sd, fields):
    text = f"normal(y|a+b*t,{sd});covariate t"
    fields = {"loc_a": 1, "slope_a_on_b": -0.5, "loc_b": 3} | fields
    stored = {"format": "conjsym-prior", "version": 1, "model": text, "fields": fields}
    prior = module(text).Prior.from_json(json.dumps(stored))
    expected = stats.norm.logpdf(0.2, 1 - 0.5 * 2.5, 2 / 2) + stats.norm.logpdf(2.5, 3, 2 / 3)
    noise = {"s": 2} if sd == "s" else {}
    expected += stats.invgamma.logpdf(4, 3, scale=8) + np.log(4) if noise else 0
    assert prior.logpdf(a=0.2, b=2.5, **noise) == pytest.approx(expected)
