"""Which models have levels, and what is refused."""

import pytest
from common import derive
from gallery_access import ENTRIES
from programs import PROGRAMS

import conjsym
from conjsym.cli import main
from conjsym.report.suggested_priors import suggested_priors


@pytest.mark.parametrize(
    ("spec", "verdict", "families"),
    [
        (PROGRAMS["pumps"].spec, "hierarchical", {"lam": "Gamma", "a": None, "b": "Gamma"}),
        (
            "poisson(x|lam); lam ~ gamma(2, b); b ~ gamma(1, 1)",
            "hierarchical",
            {"lam": "Gamma", "b": "Gamma"},
        ),
        (
            PROGRAMS["semi_conjugate"].spec,
            "exponential_family",
            {"mu": "Normal", "v": "InverseGamma"},
        ),
        (PROGRAMS["overdispersed"].spec, "no_statistic", {"r": None, "p": "Beta"}),
        (
            PROGRAMS["zero_inflated"].spec,
            "hierarchical",
            {"z": "Bernoulli", "p": "Beta", "lam": "Gamma"},
        ),
        ("cauchy(x|m, 1); m ~ normal(0, 1)", "no_statistic", {"m": None}),
        ("poisson(x|lam); lam ~ gamma(2, 1)", "exponential_family", {}),
        ("normal(x|mu, s); mu ~ normal(0, 1)", "exponential_family", {}),
    ],
)
def test_verdicts_and_families(spec, verdict, families):
    facts = derive(spec).to_dict()
    conditionals = facts.get("conditionals", {})
    assert facts["verdict"] == verdict
    assert {name: each["family"] for name, each in conditionals.items()} == families
    assert all(bool(each["reason"]) != bool(each["family"]) for each in conditionals.values())


def test_at_one_level_indices_change_nothing():
    indexed, plain = (
        derive(s).to_dict() for s in ("y[i] ~ poisson(lam*t[i])", "poisson(y|lam*t); covariate t")
    )
    assert indexed | {"model": "", "plain": ""} == plain | {"model": "", "plain": ""}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        (
            "y[i] ~ normal(a[i], 1); a[i] ~ normal(b, 1); b ~ normal(c, 1); c ~ normal(b, 1)",
            "each other",
        ),
        (
            "y[i] ~ normal(a[i], 1); a[i] ~ normal(0, 1); a[j] ~ normal(1, 1)",
            "a has two statements",
        ),
        ("y[i] ~ normal(a[j], 1); a[j] ~ normal(0, 1)", "the index j is never bound"),
        ("y[i] ~ normal(a*x[j], 1)", "the index j is never bound"),
        ("y[t] ~ normal(x[t], 1); x[t] ~ normal(x[t-1], 1)", "such as a lag"),
        ("y[i,j] ~ normal(a[i], 1); a[i] ~ normal(0, 1)", "one index, not several"),
        ("y[i] ~ normal(a[1], 1); a[j] ~ normal(0, 1)", "picked by its number"),
        ("y[i] ~ normal(a[i] + i, 1); a[i] ~ normal(0, 1)", "i is an index"),
        ("y[i] ~ normal(a[g[i]] + g[i], 1); a[j] ~ normal(0, 1)", "g names groups"),
        ("y[i] ~ normal(a[g[i]] - a[h[i]], 1); a[j] ~ normal(0, 1)", "two members of a"),
        ("y[i] ~ normal(a, 1); a[j] ~ normal(0, 1)", "a has an index elsewhere"),
        ("y[i] ~ normal(a[g[i]], 1)", "a differs by group, but has no statement"),
        ("y[i] ~ normal(a[i], 1); a[i] ~ normal(0, 1); b ~ normal(0, 1)", "not connected"),
        ("y[i] ~ normal(a[z[i]], 1); a[j] ~ normal(0, 1); z[i] ~ normal(0, 1)", "used as an index"),
    ],
)
def test_bad_models_are_named(spec, words):
    with pytest.raises(conjsym.SpecError, match=words):
        conjsym.derive(spec)


@pytest.mark.parametrize(
    "spec",
    [
        *(entry.spec for entry in ENTRIES if derive(entry.spec).obstruction),
        "normal(x|m, 1); censored c",
        "poisson(y|a*[t <= k] + b*[t > k]); covariate t; k in 1..20; a > 0; b > 0",
    ],
)
def test_the_line_that_a_refutation_offers_gives_a_module(spec, tmp_path):
    line = suggested_priors(derive(spec).model)
    assert f"`{line}`" in " ".join(str(derive(spec)).split())
    assert main(["derive", f"{spec}; {line}", "-o", str(tmp_path / "model.py")]) == 0
    assert "class Posterior(" in (tmp_path / "model.py").read_text("utf-8")
