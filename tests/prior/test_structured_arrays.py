"""Diagonal covariances, a matrix in the mean, mixtures of Dirichlets, and bases for arrays."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy import special, stats

import conjsym

RNG = np.random.default_rng(0)
X, A, Z = RNG.normal(1, [1, 2, 3], (12, 3)), RNG.normal(size=(3, 2)), RNG.normal(size=(12, 2))
C = np.eye(3) + 0.3


def load(spec):
    return conjsym.derive(spec).load()


def test_two_dots_are_one_regression():
    module, y = load("normal(y|c + dot(x,a) + dot(z,b),s); covariate x, z"), RNG.normal(size=12)
    posterior = module.Prior.from_observations(y=y, x=X, z=Z)
    mean = posterior.mean()
    wanted = np.linalg.lstsq(np.c_[np.ones(12), X, Z], y)[0]
    assert np.r_[mean.c, mean.a, mean.b] == approx(wanted)
    assert module.Prior.from_json(posterior.to_json()) == posterior
    with pytest.raises(ValueError, match="d \\+ d2 is 4"):
        module.Prior(loc=np.zeros(6), precision=np.eye(6), shape=1, scale=1, d=2, d2=2)


@pytest.mark.parametrize(
    ("spread", "name", "power"),
    [("diag(v)", "v", 1), ("diag(s^2)", "s", 0.5), ("precision=diag(t)", "t", -1)],
)
def test_a_diagonal_covariance_is_a_normal_in_each_entry(spread, name, power):
    kind = load(f"multi_normal(x|mu,{spread})").Prior
    prior = kind(
        **{"loc": np.zeros(3), "count": 2, "shape": 3, ("scale", "rate")[power < 0]: [1, 2, 3]}
    )
    posterior = prior.update(X)
    scale = [1, 2, 3] + (12 * X.var(axis=0) + 24 / 14 * X.mean(axis=0) ** 2) / 2
    ends = np.sort(np.array(stats.invgamma(9, scale=scale).interval(0.9)) ** power, axis=0)
    assert np.array(getattr(posterior.interval(0.9), name)) == approx(ends)
    mean = stats.t(18, X.sum(axis=0) / 14, np.sqrt(scale / 9 / 14))
    assert np.array(posterior.interval(0.9).mu) == approx(np.array(mean.interval(0.9)))
    row = stats.t(18, mean.mean(), np.sqrt(scale / 9 * 15 / 14))
    assert posterior.predictive_logpdf([0, 1, 2]) == approx(row.logpdf([0, 1, 2]).sum())


def test_an_isotropic_covariance_pools_the_entries():
    posterior = load("x ~ N(mu, v I); mu, v ~ jeffreys").Prior.from_observations(X)
    assert posterior.mean().v == approx(stats.invgamma(18, scale=6 * X.var(axis=0).sum()).mean())


def test_a_matrix_times_a_vector_is_generalized_least_squares():
    prior = load("multi_normal(x|A*b,C); known A, C").Prior(
        loc=[1, 2], precision=np.eye(2), A=A, C=C
    )
    precision = np.eye(2) + 12 * A.T @ np.linalg.solve(C, A)
    loc = np.linalg.solve(precision, [1, 2] + A.T @ np.linalg.solve(C, X.sum(axis=0)))
    assert prior.update(X).mean().b == approx(loc)
    row = stats.multivariate_normal(A @ [1, 2], C + A @ A.T)
    assert prior.log_evidence(X[0]) == approx(row.logpdf(X[0]))


def test_a_mixture_of_dirichlets_reweighs_its_components():
    module = load("categorical(x|p); p ~ 0.3*dirichlet(a) + 0.7*dirichlet(b)")
    before = np.array([[1, 1, 1], [5, 1, 1]])
    posterior = module.Prior(a=before[0], b=before[1]).update([0, 1, 1, 2])
    after = np.add(before, [1, 2, 1])
    logs = [
        special.gammaln(a).sum(axis=1) - special.gammaln(a.sum(axis=1)) for a in (after, before)
    ]
    weights = special.softmax(np.log([0.3, 0.7]) + logs[0] - logs[1])
    mean = weights @ (after / after.sum(axis=1, keepdims=True))
    assert posterior.mean().p == approx(mean)
    assert posterior.sample(20_000, rng=0).p.mean(axis=0) == approx(mean, abs=0.005)
    below = weights @ stats.beta(after, after.sum(axis=1, keepdims=True) - after).cdf(0.3)
    assert posterior.marginal("p").cdf(0.3) == approx(below)


# Gelman et al., Bayesian Data Analysis, 3.4 and 3.6; the others by the change of variable.
@pytest.mark.parametrize(
    ("spec", "rows", "field", "value"),
    [
        ("multinomial(x|p); p ~ jeffreys", {"x": [[1, 2, 3]]}, "concentration", [1.5, 2.5, 3.5]),
        ("multinomial(x|p); p ~ natural", {"x": [[1, 2, 3]]}, "concentration", [1, 2, 3]),
        ("multi_normal(x|mu,S); S ~ jeffreys", {"x": X}, "df", 11),
        ("multi_normal(x|mu,S); mu, S ~ jeffreys", {"x": X}, "df", 12),
        ("multi_normal(x|mu,precision=P); mu, P ~ jeffreys", {"x": X}, "df", 12),
        ("multi_normal(x|mu,S); mu, S ~ natural", {"x": X}, "df", 17),
        ("multi_normal(x|mu,diag(v)); mu, v ~ jeffreys", {"x": X}, "shape", 6),
        ("normal(y|dot(x,b),s); covariate x; s ~ jeffreys", {"x": X, "y": Z[:, 0]}, "shape", 4.5),
        ("normal(y|dot(x,b),s); covariate x; b, s ~ jeffreys", {"x": X, "y": Z[:, 0]}, "shape", 6),
    ],
)
def test_a_base_for_arrays(spec, rows, field, value):
    assert getattr(load(spec).Prior.from_observations(**rows), field) == approx(value)


def test_a_prior_saved_as_imagined_rows_opens_in_its_named_family():
    module = load("p(x|r) = prod(r^x*exp(-r)/x!); count_vector x; positive_vector r")
    saved = json.loads(module.Prior.from_observations([[0, 0]]).to_json())
    opened = module.Prior.from_json(json.dumps(saved | {"fields": {"count": 2, "sum_x": [4, 6]}}))
    assert opened.mean().r == approx(stats.gamma([5, 7], scale=1 / 2).mean())
