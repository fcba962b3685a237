"""The user's own priors, mixtures and base measures, against Bayes' rule and the textbooks."""

import pickle
from functools import partial

import numpy as np
import pytest
from bayes import POSITIVE, REAL, UNIT, Posterior
from common import derive, fit, module
from models import BITS, COUNTS, REALS, TIMES
from pytest import approx
from scipy import integrate, stats
from scipy.special import betaln, expit, softmax

import conjsym

LOGNORMAL = "poisson(x|lam); lam ~ lognormal(m,s)"
ROBUST = "binomial(k|n,q); p(q) = w*beta(q|20,12) + (1-w)*beta(q|1,1)"
SPIKE = "normal(x|mu,1); p(mu) = 0.3*[mu == 0] + 0.7*normal(mu|0,2)"

# The model, its symbols' values, the rows, the axes, a row's law and the prior's log density.
# fmt: off
CASES = [
    (LOGNORMAL, {"m": 0.2, "s": 0.4}, COUNTS, {"lam": POSITIVE}, lambda lam: stats.poisson(lam),
     lambda lam: stats.lognorm.logpdf(lam, 0.4, 0, np.exp(0.2))),
    ("poisson(x|lam); lam ~ exponential(2)", {}, COUNTS, {"lam": POSITIVE},
     lambda lam: stats.poisson(lam), lambda lam: stats.expon.logpdf(lam, 0, 0.5)),
    ("poisson(x|lam); lam ~ uniform(1,3)", {}, COUNTS, {"lam": (1, 3)},
     lambda lam: stats.poisson(lam), lambda lam: stats.uniform.logpdf(lam, 1, 2)),
    ("normal(x|mu,1); mu ~ student_t(5,0,s)", {"s": 0.5}, REALS, {"mu": REAL},
     lambda mu: stats.norm(mu), lambda mu: stats.t.logpdf(mu, 5, 0, 0.5)),
    ("bernoulli(x|q); p(q) = pi/2*sin(pi*q)", {}, BITS, {"q": UNIT},
     lambda q: stats.bernoulli(q), lambda q: np.log(np.pi / 2 * np.sin(np.pi * q))),
    ("exponential(x|r); p(r) propto exp(-r^2/2)", {}, TIMES, {"r": POSITIVE},
     lambda r: stats.expon(0, 1 / r), lambda r: stats.halfnorm.logpdf(r)),
    ("poisson(x|lam); p(lam) = 0.6*gamma(lam|9,3) + 0.4*lognormal(lam|0,1)", {}, COUNTS,
     {"lam": POSITIVE}, lambda lam: stats.poisson(lam),
     lambda lam: np.log(0.6 * stats.gamma.pdf(lam, 9, 0, 1 / 3) + 0.4 * stats.lognorm.pdf(lam, 1))),
    ("normal(x|mu,s); mu ~ normal(0,1); s ~ half_normal(2)", {}, REALS, {"mu": REAL, "s": POSITIVE},
     lambda mu, s: stats.norm(mu, s),
     lambda mu, s: stats.norm.logpdf(mu) + stats.halfnorm.logpdf(s, 0, 2)),
]
# fmt: on


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0])
def test_bayes_rule(case):
    spec, fields, x, axes, law, log_prior = case

    def log_rows(rows, **point):
        row = law(**point)
        return sum(map(row.logpdf if hasattr(row, "logpdf") else row.logpmf, rows))

    grid = Posterior(lambda **point: log_rows(x, **point), axes, log_prior)
    prior = module(spec).Prior(**fields)
    posterior = prior.update(x[:5]).update(x[5:])
    centre = {name: grid.mean(name) for name in axes}
    assert prior.logpdf(**centre) == approx(log_prior(**centre), abs=1e-6)
    assert posterior.logpdf(**centre) == approx(grid.logpdf(**centre), abs=1e-6)
    assert prior.log_evidence(x) == approx(grid.log_normalizer, abs=1e-6)
    next_row = grid.expect(lambda **point: np.exp(log_rows(x[:1], **point)))
    assert np.exp(posterior.predictive_logpdf(x[0])) == approx(next_row, rel=1e-6)
    draws = posterior.sample(4000, rng=0)
    for name in axes:
        assert getattr(posterior.mean(), name) == approx(centre[name], rel=1e-6)
        assert getattr(posterior.variance(), name) == approx(grid.variance(name), rel=1e-5)
        low, high = getattr(posterior.interval(0.8), name)
        assert [grid.cdf(name, low), grid.cdf(name, high)] == approx([0.1, 0.9], abs=1e-5)
        assert np.mean(getattr(draws, name) < low) == approx(0.1, abs=0.02)


def test_the_posterior_is_indexed_by_the_statistics_alone():
    prior, x = module(LOGNORMAL).Prior(m=0, s=1), np.random.default_rng(0).poisson(3, 100_000)
    posterior = prior.update(x)
    assert (posterior.count, posterior.sum_x, posterior.m, posterior.s) == (len(x), x.sum(), 0, 1)
    assert len(pickle.dumps(posterior)) == len(pickle.dumps(prior.update(x[:10])))
    total = x.sum()
    grid = Posterior(
        lambda lam: total * np.log(lam) - len(x) * lam, {"lam": (2.9, 3.1)}, log_base=_lognormal
    )
    assert posterior.mean().lam == approx(grid.mean("lam"), rel=1e-8)


def _lognormal(lam):
    return stats.lognorm.logpdf(lam, 1)


@pytest.mark.parametrize(
    ("prior", "closed", "family", "closed_form"),
    [
        ("lam ~ gamma(3,2)", True, "Gamma", True),
        ("lam ~ exponential(2)", False, "Gamma", True),
        ("lam ~ lognormal(m,s)", False, None, False),
        ("p(lam) propto lam^a*exp(-b*lam); a > 0; b > 0", True, "Gamma", True),
        ("p(lam) propto exp(-b*lam); b > 0", False, "Gamma", True),
        ("p(lam) = 0.5*gamma(lam|2,1) + 0.5*gamma(lam|9,1)", True, None, True),
    ],
)
def test_the_kind_of_conjugacy(prior, closed, family, closed_form):
    derivation = derive(f"poisson(x|lam); {prior}")
    facts = derivation.to_dict()
    assert facts["closed_under_sampling"] is closed
    assert (facts["prior"]["family"], facts["prior"]["closed_form"]) == (family, closed_form)
    words = " ".join(str(derivation).split())
    assert "T = (n, y)" in words
    assert ("algebraic" if closed else "only functional") in words


@pytest.mark.parametrize(
    ("spec", "x", "before", "after"),
    [
        ("poisson(x|r); r ~ gamma(a,b)", [3, 5], {"a": 2, "b": 1}, {"a": 10, "b": 3}),
        ("poisson(x|r); r ~ gamma(k,scale=t)", [3, 5], {"k": 2, "t": 2}, {"k": 10, "t": 0.4}),
        ("bernoulli(x|q); q ~ beta(u,v)", [1, 0, 0], {"u": 2, "v": 3}, {"u": 3, "v": 5}),
        ("normal(x|mu,1); mu ~ normal(m,s)", [1, 2, 6], {"m": 3, "s": 1}, {"m": 3, "s": 0.5}),
        ("uniform(x|0,t); t ~ pareto(m,a)", [1, 4], {"m": 2, "a": 3}, {"m": 4, "a": 5}),
    ],
)
def test_a_closed_family_moves_its_own_fields(spec, x, before, after):
    posterior = module(spec).Prior(**before).update(x)
    assert {name: getattr(posterior, name) for name in after} == approx(after)


def test_a_batch_of_own_priors():
    prior = module(LOGNORMAL).Prior(m=[0, 1], s=1)
    found = prior.update([3, 5, 2], groups=[0, 1, 0]).mean().lam
    for m, rows in enumerate(([3, 2], [5])):
        grid = Posterior(
            lambda lam, rows=rows: sum(stats.poisson.logpmf(x, lam) for x in rows),
            {"lam": POSITIVE},
            lambda lam, m=m: _lognormal(lam / np.exp(m)),
        )
        assert found[m] == approx(grid.mean("lam"), rel=1e-7)


def test_an_own_prior_on_a_vector():
    prior = module("categorical(x|p); p ~ dirichlet(a)").Prior(a=[1, 2, 3])
    assert prior.update([0, 0, 2]).mean().p == approx(np.array([3, 2, 4]) / 9)


# Mixtures


@pytest.mark.parametrize(("k", "n"), [(0, 0), (13, 20), (2, 20), (1000, 100_000)])
def test_a_mixture_is_reweighed_by_evidence(k, n):
    a, b, before = np.array([20, 1]), np.array([12, 1]), np.array([0.8, 0.2])
    weights = softmax(np.log(before) + betaln(a + k, b + n - k) - betaln(a, b))
    parts = stats.beta(a + k, b + n - k)
    posterior = module(ROBUST).Prior(w=0.8).update(k=k, n=n)
    assert posterior.weights() == approx(weights, rel=1e-8, abs=0)
    assert posterior.mean().q == approx(weights @ parts.mean())
    ends = posterior.interval(0.9).q
    assert [weights @ parts.cdf(end) for end in ends] == approx([0.05, 0.95])
    next_trial = weights @ stats.betabinom.pmf(3, 10, a + k, b + n - k)
    assert np.exp(posterior.predictive_logpdf(k=3, n=10)) == approx(next_trial)


def test_weights_survive_evidences_that_underflow():
    spec = "normal(x|mu,1); p(mu) = 0.5*normal(mu|-1,1) + 0.5*normal(mu|1,1)"
    posterior = module(spec).Prior().update([-300, 301])
    log_odds = np.diff(stats.norm.logpdf(0.5, [-1, 1], np.sqrt(1.5)))[0]
    assert posterior.weights() == approx(expit([-log_odds, log_odds]))


@pytest.mark.parametrize("shares", [(0.2, 0.3, 0.5), (0.5, 0.3, 0.2), (0.25, 0.5, 0.25)])
@pytest.mark.parametrize("spike_at", [0, 1, 2])
def test_weights_are_in_the_order_written(shares, spike_at):
    parts = [("normal(mu|3,1)", stats.norm(3, 2**0.5)), ("normal(mu|0,2)", stats.norm(0, 5**0.5))]
    parts.insert(spike_at, ("[mu == 0]", stats.norm))
    mixture = " + ".join(f"{share}*{text}" for share, (text, _) in zip(shares, parts, strict=True))
    posterior = module(f"normal(x|mu,1); p(mu) = {mixture}").Prior().update(1)
    joint = np.multiply(shares, [law.pdf(1) for _, law in parts])
    assert posterior.weights() == approx(joint / joint.sum())


def test_spike_and_slab():
    x = np.array(REALS[:6])
    spike = 0.3 * stats.norm.pdf(x).prod()
    slab = 0.7 * stats.multivariate_normal(np.zeros(6), np.eye(6) + 4).pdf(x)
    null, moved = spike / (spike + slab), stats.norm(x.sum() / 6.25, 6.25**-0.5)
    prior = module(SPIKE).Prior()
    posterior = prior.update(x)
    assert prior.log_evidence(x) == approx(np.log(spike + slab))
    assert posterior.weights() == approx([null, 1 - null])
    assert posterior.mean().mu == approx((1 - null) * moved.mean())
    law = posterior.marginal("mu")
    assert law.cdf(0) == approx(null + (1 - null) * moved.cdf(0))
    assert law.cdf(-1e-9) == approx((1 - null) * moved.cdf(0))
    assert law.ppf((1 - null) * moved.cdf(0) + null / 2) == 0
    assert np.mean(posterior.sample(10_000, rng=0).mu == 0) == approx(null, abs=0.02)


# Base measures


@pytest.mark.parametrize(
    ("row", "mean", "x"),
    [
        ("poisson(x|t)", "t", COUNTS),
        ("bernoulli(x|t)", "t", BITS),
        ("geometric(x|t)", "(1-t)/t", COUNTS),
        ("exponential(x|t)", "1/t", TIMES),
        ("normal(x|t,2)", "t", REALS),
        ("gamma(x|3,scale=t)", "3*t", TIMES),
        ("logarithmic(x|t)", "-t/((1-t)*log(1-t))", [1, 1, 2, 5, 3, 1, 4, 1, 2, 1, 1, 2]),
    ],
)
def test_diaconis_and_ylvisaker(row, mean, x):
    """Under the natural base, E(x) is estimated by the average of imagined and real rows."""
    spec = f"{row}; t ~ natural; let expected = {mean}"
    prior = fit(spec, x[:4], weights=1.5)
    for n in (5, 8, 12):
        average = (1.5 * sum(x[:4]) + sum(x[4:n])) / (6 + n - 4)
        assert prior.update(x[4:n]).mean().expected == approx(average, rel=1e-6)
    assert "Diaconis" in str(derive(spec))


def test_the_mean_is_not_linear_under_a_lognormal_prior():
    def exact(x):
        grid = Posterior(lambda lam: stats.poisson.logpmf(x, lam), {"lam": POSITIVE}, _lognormal)
        return grid.mean("lam")

    means = [module(LOGNORMAL).Prior(m=0, s=1).update(x).mean().lam for x in (0, 4, 8)]
    assert means == approx([exact(0), exact(4), exact(8)], rel=1e-7)
    assert means[0] - 2 * means[1] + means[2] > 0.5


@pytest.mark.parametrize(
    ("spec", "x", "law"),
    [
        ("poisson(x|t); t ~ jeffreys", COUNTS, stats.gamma(sum(COUNTS) + 0.5, 0, 1 / 12)),
        ("bernoulli(x|t); t ~ jeffreys", BITS, stats.beta(4.5, 8.5)),
        ("geometric(x|t); t ~ jeffreys", COUNTS, stats.beta(12, sum(COUNTS) + 0.5)),
        ("exponential(x|t); t ~ jeffreys", TIMES, stats.gamma(12, 0, 1 / sum(TIMES))),
        ("poisson(x|t); t ~ natural", COUNTS, stats.gamma(sum(COUNTS), 0, 1 / 12)),
        ("bernoulli(x|t); t ~ natural", BITS, stats.beta(4, 8)),
        (
            "normal(x|t,s); t, s ~ jeffreys",
            REALS,
            stats.t(12, np.mean(REALS), np.std(REALS) / 12**0.5),
        ),
        (
            "normal(x|t,s); p(t,s) propto 1/s",
            REALS,
            stats.t(11, np.mean(REALS), stats.sem(REALS)),
        ),
    ],
)
def test_textbook_posteriors_over_a_base(spec, x, law):
    assert fit(spec, x).interval(0.9).t == approx(law.interval(0.9), rel=1e-9)


@pytest.mark.parametrize("base", ["jeffreys", "natural"])
def test_a_base_does_not_depend_on_the_parameterization(base):
    direct = fit(f"bernoulli(x|q); q ~ {base}", BITS).interval().q
    assert expit(fit(f"bernoulli(x|logit=e); e ~ {base}", BITS).interval().e) == approx(direct)


def test_the_report_gives_the_jacobian():
    derivation = derive("poisson(x|lam); lam ~ natural")
    assert derivation.to_dict()["prior"]["base"] == "1/lam"
    assert all(words in str(derivation) for words in ("Jacobian", "(8)", "(9)"))


# Bad input


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("poisson(x|lam); mu ~ normal(0,1)", r"mu.*not a parameter"),
        ("normal(x|mu,s); known s; s ~ gamma(2,1)", r"\bs\b.*(not a parameter|known)"),
        ("poisson(x|lam*t); covariate t; t ~ gamma(2,1)", r"\bt\b.*(not a parameter|covariate)"),
        ("poisson(x|lam); lam ~ gamma(2,1); lam ~ lognormal(0,1)", r"lam.*(two|already)"),
        ("poisson(x|lam); lam ~ gamma(2,1); lam ~ jeffreys", r"lam.*(two|already)"),
        ("poisson(x|lam); lam ~ uniform(-2,-1)", r"domain|support"),
        ("bernoulli(x|q); q ~ pareto(2,1)", r"domain|support"),
        ("bernoulli(x|q); p(q) = 0.5*beta(q|2,2) + 0.5*[q == 3]", r"domain|support"),
        ("bernoulli(x|q); p(q) = 0.5*beta(q|2,8) + 0.6*beta(q|1,1)", r"weights add up to"),
        ("bernoulli(x|q); p(q) = 1.5*beta(q|2,8) - 0.5*beta(q|1,1)", r"weight must be positive"),
        ("bernoulli(x|q); p(q) = q", r"mass is 1/2"),
        ("poisson(x|lam); lam ~ jefreys", r"jeffreys"),
    ],
)
def test_a_faulty_prior_is_refused_with_its_cause(spec, cause):
    with pytest.raises(conjsym.SpecError, match=cause):
        derive(spec)


@pytest.mark.parametrize(
    ("spec", "x"),
    [
        ("poisson(x|lam); lam ~ natural", [0, 0, 0]),
        ("poisson(x|lam); p(lam) propto exp(5*lam)", [1, 2, 3]),
        ("poisson(x|lam); p(lam) propto exp(lam^2)", [1, 2, 3]),
        ("normal(x|t,s); p(t,s) propto 1/s", [1.5]),
    ],
)
def test_an_improper_posterior_is_refused(spec, x):
    with pytest.raises(ValueError, match=r"improper|proper"):
        fit(spec, x)


def test_the_values_of_a_priors_symbols_are_checked():
    with pytest.raises(ValueError, match="s > 0"):
        module(LOGNORMAL).Prior(m=0, s=-1)
    with pytest.raises(ValueError, match=r"w < 1|1 - w"):
        module(ROBUST).Prior(w=1.2)


def test_a_prior_does_not_rescue_a_refuted_likelihood():
    assert derive("cauchy(x|mu,1); mu ~ normal(0,1)").verdict == "no_statistic"


@pytest.mark.parametrize(
    ("spec", "given", "base", "likelihood"),
    [
        ("normal(x|0,t); t ~ half_normal(2)", {}, stats.halfnorm(0, 2), lambda t: stats.norm(0, t)),
        ("normal(x|t,1); t ~ uniform(a,b)", {"a": 0, "b": 1}, stats.uniform(), stats.norm),
        ("normal(x|t,1); t ~ exponential(r)", {"r": 2}, stats.expon(0, 0.5), stats.norm),
        ("uniform(x|0,t); t ~ lognormal(0,1)", {}, stats.lognorm(1), partial(stats.uniform, 0)),
        ("uniform(x|0,t); t ~ gamma(3,1)", {}, stats.gamma(3), partial(stats.uniform, 0)),
        ("uniform(x|0,t); t ~ uniform(0,9)", {}, stats.uniform(0, 9), partial(stats.uniform, 0)),
    ],
)
def test_a_proper_prior_stands_before_any_rows(spec, given, base, likelihood):
    prior = module(spec).Prior(**given)
    assert prior.mean().t == approx(base.mean())
    low, high = base.ppf([1e-12, 1 - 1e-12])
    evidence, _ = integrate.quad(
        lambda t: base.pdf(t) * likelihood(t).pdf([1, 2]).prod(), low, high, points=[2, 5, 20]
    )
    assert prior.log_evidence([1, 2]) == approx(np.log(evidence), abs=1e-6)


def test_an_update_moves_a_bound_of_the_users_own():
    posterior = module("uniform(x|0,t); t ~ pareto(a,b)").Prior(a=2, b=3).update([1, 4])
    assert (posterior.a, posterior.b) == (4, 5)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("poisson(x|lam); lam ~ dirichlet(a)", "both as a number and as a simplex"),
        ("categorical(x|p); p ~ beta(1,1)", "beta does not describe"),
        ("normal(y|dot(x,b),1); covariate x; b ~ normal(0,10)", "normal does not describe"),
        ("normal(x|m,s); m ~ normal(s,1); s ~ lognormal(m,1)", "in a circle"),
    ],
)
def test_a_prior_that_does_not_fit_its_parameter(spec, cause):
    with pytest.raises(conjsym.SpecError, match=cause):
        derive(spec)


def test_a_stream_of_rows_under_a_prior_that_is_not_closed():
    posterior = module("normal(x|mu,sigma); mu ~ cauchy(0,1); sigma ~ half_normal(2)").Prior()
    rows = 1e6 + np.asarray(REALS)
    for row in rows.tolist():
        posterior = posterior.update(row)
    expected = len(rows), rows.mean(), len(rows) * rows.var()
    assert (posterior.count, posterior.mean_x, posterior.ss_x) == approx(expected)


def test_a_closed_form_that_needs_rows_is_still_reported():
    prior = derive("normal(x|t,1); t ~ uniform(0,1)").to_dict()["prior"]
    assert prior["closed_form"]
    assert "Normal" in prior["family"]


MOSTLY_ZERO = "p(mu) = 0.99*[mu == 0] + 0.01*normal(mu|0,2)"


@pytest.mark.parametrize(
    "spec",
    [
        f"normal(x|mu,s); {MOSTLY_ZERO}; s ~ exponential(1)",
        "normal(x|mu,s); p(mu) = 0.5*[mu == 0] + 0.5*normal(mu|0,2*s); p(s) propto 1/s",
    ],
)
def test_a_point_mass_is_never_left_to_a_joint_quadrature(spec):
    derivation = derive(spec)
    assert (derivation.verdict, derivation.hierarchy) == ("undecided", None)
    assert "point mass in mu" in derivation.reason


def test_a_point_mass_counts_once_the_variance_is_integrated_out():
    x = np.array([1, 2, 4.0])

    def likelihood(mu):
        return (2 + ((x - mu) ** 2).sum() / 2) ** -3.5

    def slab(power):
        return 0.01 * stats.norm(0, 2).expect(lambda mu: mu**power * likelihood(mu))

    prior = derive(f"normal(x|mu,var=v); {MOSTLY_ZERO}; v ~ inverse_gamma(2,2)").load().Prior()
    expected = slab(1) / (0.99 * likelihood(0) + slab(0))
    assert prior.update(x).mean().mu == pytest.approx(expected, rel=1e-6)


def test_a_numerical_marginal_takes_an_empty_array():
    prior = derive("normal(x|mu,s); mu ~ laplace(0,1); s ~ lognormal(0,1)").load().Prior()
    assert prior.update([1, 2, 4.0]).marginal("mu").pdf([]).shape == (0,)
