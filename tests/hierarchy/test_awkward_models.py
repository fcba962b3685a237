"""Models in which a bound, a symmetry or a shape is easily lost."""

import numpy as np
import pytest
from common import derive, module
from scipy import integrate, special, stats

import conjsym

MIXTURE = "y[i] ~ normal(mu[z[i]], 1); z[i] ~ categorical(w); w ~ dirichlet(1); "
BY_GROUP = "y[i] ~ normal(a[g[i]], t[i]); a[j] ~ normal(u[j], 1)"


def test_an_unknown_bound_on_the_data_renormalizes():
    spec = "y[i] ~ exponential(lam[g[i]]); y[i] > c; lam[j] ~ gamma(1, 1); c ~ uniform(0, 20)"
    mass = [integrate.quad(lambda c, k=k: c**k / (24 - 2 * c) ** 3, 0, 11)[0] for k in (0, 1)]
    assert module(spec).Posterior(y=[11, 12], g=[0, 0]).mean().c == pytest.approx(
        mass[1] / mass[0], 1e-4
    )


def test_a_variable_may_reach_the_data_only_as_a_bound():
    model = module("y[i] ~ exponential(1); y[i] > low[g[i]]; low[j] ~ exponential(2)")
    assert model.Posterior(y=[3, 4], g=[0, 0]).mean().low == pytest.approx([3 / 2])


@pytest.mark.parametrize(
    ("spec", "x"),
    [
        ("normal(x|mu, s); p(mu) propto exp(-mu^2/(2*s^2)); s ~ half_normal(1)", [1, 2, 3, 5, 4]),
        ("normal(x|mu, s); mu ~ normal(0, s); mu > 1; s ~ gamma(2, 1)", [1, 2, 3, 5, 4]),
        ("normal(x|mu, s); mu ~ normal(0, 1); s ~ gamma(2, 1); mu < s", [1, 2, 3, 5, 4]),
        ("exponential(x|r); x > c; r ~ gamma(1, 1); c ~ uniform(0, 20)", [11, 12]),
    ],
)
def test_a_modules_two_posteriors_are_of_one_model(spec, x):
    posterior, conjugate = (
        module(spec).Posterior(x=x, rng=0),
        module(spec).Prior.from_observations(x),
    )
    gaps = np.abs(np.subtract(posterior.mean(), conjugate.mean()))
    assert np.all(gaps < 1e-3 + 4 * np.array(posterior.monte_carlo_error()))


@pytest.mark.parametrize(
    ("others", "is_ordered"),
    [
        ("mu[k] ~ normal(0, 10)", True),
        ("phi[k] ~ normal(0, 10); mu[k] ~ normal(phi[k], 1)", True),
        ("mu[k] ~ normal(0, 10); x[m] ~ categorical(w)", False),
        (
            "mu[k] ~ normal(0, 10); x[m] ~ normal(nu[u[m]], 1); "
            "u[m] ~ categorical(w); nu[l] ~ normal(0, 9)",
            False,
        ),
    ],
)
def test_components_are_sorted_only_if_nothing_tells_them_apart(others, is_ordered):
    assert list(derive(MIXTURE + others).hierarchy.ordered_by.values()) == ["mu"] * is_ordered


def test_a_flag_is_not_shared_out_among_statements():
    with pytest.raises(conjsym.SpecError, match="one statement of data"):
        derive("t[i] ~ exponential(r[g[i]]); u[j] ~ exponential(r[j]); event d; r[j] ~ gamma(1, 1)")


def test_an_angle_has_a_mean_direction_and_a_prior_cut_to_the_circle():
    y, prior = np.array([3.1, -3.0]), stats.truncnorm(-np.pi / 3, np.pi / 3, scale=3)
    posterior = module("y[i] ~ von_mises(mu[g[i]], 5); mu[j] ~ normal(0, 3)").Posterior(
        y=y, g=[0, 0], rng=0
    )
    total = prior.expect(lambda mu: stats.vonmises.pdf(y, 5, mu).prod())
    assert posterior.log_evidence() == pytest.approx(np.log(total), abs=1e-5)
    assert np.cos(posterior.mean().mu) < -0.99
    assert np.diff(posterior.interval().mu, axis=0) < 1.5


def test_an_empty_group_keeps_its_own_bound():
    model = module("y[i] ~ uniform(0, top[g[i]]); top[j] ~ inverse_gamma(3, 2)")
    posterior = model.Posterior(y=[1, 2], g=[0, 0], sizes={"j": 2}, rng=0)
    total = stats.invgamma(3, scale=2).expect(lambda top: top**-2.0, lb=2)
    assert posterior.log_evidence() == pytest.approx(np.log(total))
    assert posterior.mean().top[1] == pytest.approx(1, rel=0.05)


def test_a_new_row_is_refused_where_it_would_be_wrong():
    posterior = module(BY_GROUP).Posterior(y=[1, 2], g=[0, 1], t=1, u=0)
    with pytest.raises(ValueError, match=r"needs t\[i\] > 0"):
        posterior.predictive_sample(g=0, t=-1)
    with pytest.raises(ValueError, match="leave out j"):
        posterior.predictive_sample(g=0, j=1, t=1)
    tied = module(
        "y[i] ~ normal(b[g[i]] - a[g[i]], 1); a[j] ~ normal(0, 1); b[j] ~ normal(0, 1); a[j] < b[j]"
    )
    with pytest.raises(ValueError, match="no sampler for a new"):
        tied.Posterior(y=[1], g=[0], rng=0).predictive_sample()


def test_one_column_is_not_taken_for_one_long_vector():
    model = module(
        "y[i] ~ normal(a[i] + dot(x[i], b), 1); a[i] ~ normal(0, 1); b ~ multi_normal(0, 1)"
    )
    with pytest.raises(ValueError, match="x is a vector for each i"):
        model.Posterior(y=[1, 2], x=[1, 2])


def test_a_groups_values_go_by_their_keys():
    pandas = pytest.importorskip("pandas")
    for g, u in (([0, 1], {1: 10, 0: -10}), (["a", "b"], {"b": 10, "a": -10})):
        for given in (u, pandas.Series(u)):
            assert module(BY_GROUP).Posterior(
                y=[0, 0], g=g, t=1, u=given
            ).mean().a == pytest.approx([-5, 5])
    extra = module(BY_GROUP).Posterior(y=[0], g=["b"], t=1, u={"a": 4, "b": 2})
    assert extra.mean().a == pytest.approx([4, 1])
    nested = module("y[i] ~ normal(a[h[g[i]]], 1); a[k] ~ normal(0, 1)")
    assert nested.Posterior(
        y=[2, 4], g=["p", "q"], h={"q": "N", "p": "S"}
    ).mean().a == pytest.approx([2, 1])


def test_a_plate_may_have_a_librarys_name():
    assert module("y[np] ~ poisson(a[np]); a[np] ~ gamma(1, 1)").Posterior(
        y=[3]
    ).mean().a == pytest.approx([2])


def test_a_moment_on_a_far_ridge_is_not_a_finite_number():
    model = module("y[j] ~ binomial(20, q[j]); q[j] ~ beta(a, b); p(a, b) propto (a + b)^(-5/2)")
    assert not np.isfinite(model.Posterior(y=[2, 3, 4, 2, 5, 3]).mean().a)


def test_the_log_of_a_draw_that_underflows_is_not_a_finite_number():
    model = module("y[j] ~ poisson(a[j]); a[j] ~ gamma(0.001, 0.001); let l[j] = log(a[j])")
    posterior = model.Posterior(y=[0, 7], rng=0)
    expected = [np.nan, special.digamma(7.001) - np.log(1.001)]
    assert posterior.mean().l == pytest.approx(expected, abs=0.01, nan_ok=True)
    assert np.isnan(posterior.interval().l[0][0])


def test_codes_are_not_mistaken_for_labels_or_rows_for_groups():
    with pytest.raises(ValueError, match="one value for each group"):
        module(BY_GROUP).Posterior(y=[0, 0, 5, 5], g=[0, 0, 1, 1], t=1, u=[0, 0, 5, 5])
    with pytest.raises(ValueError, match="takes labels, such as '1'"):
        module(BY_GROUP).Posterior(y=[0, 5], g=["1", "2"], t=1, u=0).predictive_sample(g=1, t=1)
    assert "308 have no rows" in module(BY_GROUP).Posterior(y=[0], g=[308], t=1, u=0).method


def test_an_unknown_concentration_may_be_the_same_for_all_categories():
    model = module("y[i] ~ categorical(p[g[i]]); p[j] ~ dirichlet(a); a ~ gamma(2, 1)")
    counts = [[2, 0, 1], [0, 2, 0]]
    total = stats.gamma(2).expect(
        lambda a: stats.dirichlet_multinomial.pmf(counts, [a] * 3, [3, 2]).prod() / 3
    )
    assert model.Posterior(y=[0, 0, 2, 1, 1], g=[0, 0, 0, 1, 1]).log_evidence() == pytest.approx(
        np.log(total)
    )


def test_ordered_cut_points():
    model = module(
        "p(y|c, d) = [y == 0]*expit(c - t) + [y == 1]*(expit(d - t) - expit(c - t))"
        " + [y == 2]*expit(t - d); y in {0, 1, 2}; covariate t; "
        "c ~ normal(0, 1); d ~ normal(0, 1); c < d"
    )
    c, d = np.sort(np.random.default_rng(0).normal(size=(2, 400_000)), axis=0)
    weights = special.expit(c + 1) * (special.expit(d) - special.expit(c)) * special.expit(2 - d)
    expected = np.average([c, d], axis=1, weights=weights)
    assert tuple(model.Posterior(y=[0, 1, 2], t=[-1, 0, 2], rng=0).mean()) == pytest.approx(
        expected, abs=0.06
    )
