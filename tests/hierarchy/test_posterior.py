"""What a Posterior offers, and what it refuses."""

import io
import pickle
import sys

import numpy as np
import pytest
from common import derive, module
from programs import PROGRAMS, example
from scipy import integrate, special, stats

from conjsym.runtime import NotConverged
from conjsym.runtime.sampling.diagnostics import mixing_of

GROUPS = "y[i] ~ normal(theta[g[i]], 1); theta[j] ~ normal(mu, 2); mu ~ normal(0, 3)"
SCHOOLS = "y[j] ~ normal(theta[j], s[j]); theta[j] ~ normal(mu, tau); p(mu) propto 1; tau > 0; "
EFFECTS = {"y": [28, 8, -3, 7, -1, 1, 18, 12], "s": [15, 10, 16, 11, 9, 11, 10, 18]}
MIXTURE = (
    "y[i] ~ normal(mu[z[i]], 1); z[i] ~ categorical(w); w ~ dirichlet(1); mu[k] ~ normal(0, 10)"
)


def test_a_normal_hierarchy_is_one_multivariate_normal_and_an_empty_group_gets_its_prior():
    y, g = np.array([1.0, 2.5, -0.5, 4.0]), np.array([0, 0, 2, 2])
    posterior = module(GROUPS).Posterior(y=y, g=g, sizes={"j": 4})
    prior = 4 * np.eye(4) + 9
    of_rows = prior[g][:, g] + np.eye(4)
    gain = np.linalg.solve(of_rows, prior[g]).T
    assert posterior.mean().theta == pytest.approx(gain @ y)
    assert posterior.variance().theta == pytest.approx(np.diag(prior - gain @ prior[g]))
    assert posterior.log_evidence() == pytest.approx(
        stats.multivariate_normal(cov=of_rows).logpdf(y)
    )
    new, known = (posterior.predictive_sample(40_000, 1, **which) for which in ({}, {"g": 2}))
    for draws, group in ((new, 3), (known, 2)):
        law = stats.norm((gain @ y)[group], (1 + (prior - gain @ prior[g])[group, group]) ** 0.5)
        assert stats.kstest(draws, law.cdf).pvalue > 0.001


def test_text_labels_are_sorted():
    by_text = module(GROUPS).Posterior(y=[1, 2, 3], g=["b", "a", "b"])
    assert by_text.labels == {"j": ["a", "b"]}
    assert by_text.mean().theta == pytest.approx(
        module(GROUPS).Posterior(y=[1, 2, 3], g=[1, 0, 1]).mean().theta
    )


def test_rows_far_from_zero_keep_their_digits():
    spec = "y[i] ~ normal(theta[g[i]], s); theta[j] ~ normal(mu, t); p(mu) propto 1"
    spec += "; s ~ half_normal(1); t ~ half_normal(1)"
    y, g = np.random.default_rng(0).normal(size=40), np.arange(40) % 5
    near, far = (module(spec).Posterior(y=y + shift, g=g).mean() for shift in (0, 1e9))
    assert (far.s, far.t, far.mu - 1e9) == pytest.approx((near.s, near.t, near.mu), abs=1e-5)


@pytest.mark.parametrize("unit", [1, 1e-3, 1e40])
def test_a_weibull_shape_does_not_depend_on_the_units(unit):
    """Motors at 220 degrees: Schmee and Hahn (1979), Technometrics 21, 417-432."""
    t, d = np.array([408, 408, 504, 504, 504, 528, 528, 528, 528, 528]), np.repeat([1, 0], 5)

    def density(k):
        return (
            stats.lognorm.pdf(k, 1, scale=np.e)
            * k**4
            * np.prod((t[:5] / 528) ** k)
            / np.sum((t / 528) ** k) ** 5
        )

    mean = integrate.quad(lambda k: k * density(k), 0, 200)[0] / integrate.quad(density, 0, 200)[0]
    model = module("weibull(t|k, s); event d; k ~ lognormal(1, 1); p(s) propto 1/s")
    posterior = model.Posterior(t=t * unit, d=d)
    assert posterior.mean().k == pytest.approx(mean, rel=1e-5)
    assert 450 < np.median(posterior.sample(2000, 0).s) / unit < 650
    with pytest.raises(ValueError, match=r"improper: needs sum\(\[d\[i\] == 1\], i\) > 0"):
        model.Posterior(t=t, d=0 * d)


def test_a_flat_prior_on_a_scale_is_fine_and_one_on_its_log_is_not():
    posterior = module(SCHOOLS + "p(tau) propto 1").Posterior(**EFFECTS, rng=0)
    # Gelman and others, Bayesian Data Analysis, table 5.3, from 200 draws.
    assert np.median(posterior.sample(20_000, 0).theta, axis=0) == pytest.approx(
        [10, 8, 7, 8, 5, 6, 10, 8], abs=1
    )
    with pytest.raises(ValueError, match="no evidence, since a prior has no known total"):
        posterior.log_evidence()
    with pytest.raises(ValueError, match=r"improper.*as tau goes to 0"):
        module(SCHOOLS + "p(tau) propto 1/tau").Posterior(**EFFECTS)


@pytest.mark.parametrize(("spread", "end"), [("tau", 0), ("var=tau", 0), ("precision=tau", np.inf)])
def test_so_it_is_where_chains_are_needed(spread, end):
    spec = f"y[j] ~ binomial(9, logit=b[j]); b[j] ~ normal(0, {spread}); p(tau) propto 1/tau"
    with pytest.raises(ValueError, match=f"improper.*as tau goes to {end}"):
        module(spec).Posterior(y=[1, 8, 3, 5, 9, 2], rng=0)


def test_a_moment_that_does_not_exist_is_not_a_number_made_up():
    spec = "k[i] ~ binomial(45, p[i]); p[i] ~ beta(m*c, (1-m)*c); m ~ uniform(0, 1)"
    spec += "; c ~ pareto(1, 0.5)"
    assert module(spec).Posterior(k=[18, 17, 12, 10, 9, 11]).mean().c == np.inf


def test_exchangeable_components_are_put_in_order():
    y = np.random.default_rng(0).normal(np.repeat([5, -5, 0], [60, 30, 10]))
    posterior = module(MIXTURE).Posterior(y=y, sizes={"k": 3}, rng=0)
    assert posterior.mean().mu == pytest.approx(
        [y[60:90].mean(), y[90:].mean(), y[:60].mean()], abs=0.25
    )
    assert posterior.mean().w == pytest.approx(np.array([31, 11, 61]) / 103, abs=0.02)
    assert posterior.probabilities("z")[[0, 60]].argmax(axis=1).tolist() == [2, 0]
    assert "put in order of mu" in posterior.method
    assert "put in order of mu" in " ".join(str(derive(MIXTURE)).split())


def test_chains_that_cannot_agree_raise_and_name_the_variable(monkeypatch):
    monkeypatch.setattr("conjsym.runtime.sampling.diagnostics.EFFECTIVE_DRAWS", 1e9)
    monkeypatch.setattr("conjsym.runtime.sampling.collapsed_gibbs._LONGEST", 400)
    with pytest.raises(NotConverged, match=r"(theta|a|b) has an R-hat of"):
        module(PROGRAMS["rasch"].spec).Posterior(**example("rasch")[0], rng=0)


def test_the_monte_carlo_error_is_the_spread_from_run_to_run():
    runs = [module(PROGRAMS["eyes"].spec).Posterior(**example("eyes")[0], rng=s) for s in range(12)]
    ratio = np.std([p.mean().s for p in runs], ddof=1) / np.mean(
        [p.monte_carlo_error().s for p in runs]
    )
    assert 0.4 < ratio < 1.6


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_draws_go_into_arviz_whose_diagnostics_agree():
    arviz = pytest.importorskip("arviz")
    chains = module(PROGRAMS["pumps"].spec).gibbs(1000, rng=0, **example("pumps")[0])._asdict()
    is_modern = int(arviz.__version__.split(".")[0]) >= 1
    draws = arviz.from_dict({"posterior": chains} if is_modern else chains)
    assert draws.posterior["lam"].shape == (4, 1000, 6)
    ours = mixing_of(chains["a"])
    assert ours.effective_draws == pytest.approx(float(arviz.ess(draws)["a"]), rel=0.1)
    assert ours.r_hat == pytest.approx(float(arviz.rhat(draws, method="z_scale")["a"]), abs=1e-3)
    kept = module(PROGRAMS["pumps"].spec).Posterior(**example("pumps")[0]).chains()
    assert arviz.from_dict({"posterior": kept} if is_modern else kept).posterior["lam"].ndim == 3


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    for stream in (Terminal(), io.StringIO()):
        monkeypatch.setattr(sys, "stderr", stream)
        module(GROUPS).gibbs(10, y=[1], g=[0])
        assert ("sampling [#" in stream.getvalue()) == stream.isatty()


def test_a_seed_gives_the_same_answers_and_a_posterior_can_be_pickled():
    first, second = (
        module(PROGRAMS["eyes"].spec).Posterior(**example("eyes")[0], rng=5) for _ in range(2)
    )
    assert first.mean().s == second.mean().s == pickle.loads(pickle.dumps(first)).mean().s


def test_a_let_is_reported():
    posterior = module(
        GROUPS + "; let gap[j] = theta[j] - mu; let chance = 1/(1 + exp(-mu))"
    ).Posterior(y=[1, 2, 6], g=[0, 0, 1], rng=0)
    mean, variance = posterior.mean(), posterior.variance()
    assert mean.gap == pytest.approx(mean.theta - mean.mu, abs=0.04)
    assert mean.chance == pytest.approx(
        stats.norm(mean.mu, variance.mu**0.5).expect(special.expit), abs=0.005
    )


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"y": [1, 2], "g": [0]}, "lengths disagree: y has 2 for i, but g has 1"),
        ({"y": [1, 2]}, "g is missing"),
        ({"y": [1, np.nan], "g": [0, 1]}, "y has"),
        ({"y": [1, 2], "g": [0, 0.5]}, "text or whole numbers from 0"),
        ({"y": [1, 2], "g": [0, -1]}, "text or whole numbers from 0"),
        ({"y": [1, 2], "g": ["a", None]}, "label that is missing"),
        ({"y": [1, 2], "g": [0, 10**9]}, "most groups would be empty"),
        ({"y": [1, 2], "g": [0, 3], "sizes": {"j": 2}}, "g has the code 3"),
        ({"y": [[1, 2]], "g": [0]}, "y is a number for each i"),
        ({"y": [1], "g": [0], "mu": 1}, "mu is unknown here"),
        ({"y": [1], "gg": [0]}, "Did you mean g?"),
    ],
)
def test_bad_data_are_named(values, words):
    with pytest.raises((TypeError, ValueError), match=words):
        module(GROUPS).Posterior(**values)


def test_a_missing_constant_is_offered_a_prior():
    with pytest.raises(TypeError, match=r"s is missing.*such as s ~ half_normal"):
        module("y[i] ~ normal(b[i], s); b[i] ~ normal(0, 1)").Posterior(y=[1, 2])


def test_impossible_data_are_named():
    with pytest.raises(ValueError, match=r"impossible: needs y\[i\] in 0\.\., but y\[1\] = -1"):
        module(PROGRAMS["pumps"].spec).Posterior(y=[1, -1], t=[1, 1])
