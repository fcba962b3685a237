"""Array models with a numerical parameter, and zero centres, against SciPy and algebra."""

import numpy as np
import pytest
from common import fit, module
from pytest import approx
from scipy import integrate, optimize, special, stats

SCALE = np.array([[2.0, 0.6], [0.6, 1.0]])
BASE = np.array([0.3, 0.5, 0.2])
SCATTERS = stats.wishart(6, SCALE).rvs(12, random_state=1)
SHARES = stats.dirichlet(8 * BASE).rvs(15, random_state=2)
DIRECTIONS = stats.vonmises_fisher([0, 0.6, 0.8], 5).rvs(15, random_state=3)
DESIGN = np.random.default_rng(4).normal(size=(20, 2))
Y = DESIGN @ [1.0, -2.0] + np.random.default_rng(5).normal(size=20)
PAIRS = stats.multivariate_normal([1, 2], SCALE).rvs(10, random_state=6)


class Line:
    """A density of one number, by Simpson's rule."""

    def __init__(self, log_kernel, low, high):
        self.points = np.linspace(low, high, 601)
        heights = np.array([log_kernel(t) for t in self.points])
        weights = np.exp(heights - heights.max())
        total = integrate.simpson(weights, x=self.points)
        self.density, self.log_total = weights / total, heights.max() + np.log(total)

    def expect(self, function=lambda t: t):
        return integrate.simpson(self.density * function(self.points), x=self.points)


def peak(log_kernel, low, high):
    return optimize.minimize_scalar(lambda t: -log_kernel(t), bounds=(low, high)).x


def log_wishart(nu, scale):
    return stats.wishart.logpdf(np.moveaxis(SCATTERS, 0, -1), nu, scale).sum()


@pytest.mark.parametrize(
    ("spec", "given", "log_likelihood", "ends"),
    [
        (
            "wishart(X|t,V); known V",
            {"X": SCATTERS, "V": SCALE},
            lambda t: log_wishart(t, SCALE),
            (1.5, 14),
        ),
        (
            "dirichlet(x|t*m); known m; t>0",
            {"x": SHARES, "m": BASE},
            lambda t: stats.dirichlet.logpdf(SHARES.T, t * BASE).sum(),
            (0.1, 45),
        ),
        (
            "von_mises_fisher(x|mu,t); known mu",
            {"x": DIRECTIONS, "mu": [0, 0.6, 0.8]},
            lambda t: stats.vonmises_fisher.logpdf(DIRECTIONS, [0, 0.6, 0.8], t).sum(),
            (0.01, 30),
        ),
    ],
)
def test_one_number_beside_arrays(spec, given, log_likelihood, ends):
    posterior, line = fit(spec, **given), Line(log_likelihood, *ends)
    assert np.shape(posterior.mean().t) == np.shape(posterior.logpdf(5)) == ()
    assert posterior.mean().t == approx(line.expect(), rel=1e-6)
    assert posterior.logpdf(5) == approx(log_likelihood(5) - line.log_total, abs=1e-6)
    assert posterior.mode().t == approx(peak(log_likelihood, *ends), rel=1e-4)
    assert posterior.sample(4000, rng=0).t.mean() == approx(line.expect(), rel=0.03)
    rows = next(iter(given.values()))
    assert posterior.predictive_sample(7, rng=0).shape == (7, *rows.shape[1:])


def test_a_direction_and_its_concentration():
    posterior, total = fit("von_mises_fisher(x|mu,kappa)", DIRECTIONS), DIRECTIONS.sum(axis=0)
    length, count = np.linalg.norm(total), len(DIRECTIONS)

    def log_sphere(k):
        return np.log(4 * np.pi * np.sinh(k) / k)

    line = Line(lambda k: log_sphere(k * length) - count * log_sphere(k), 0.01, 30)
    cosine = line.expect(lambda k: 1 / np.tanh(k * length) - 1 / (k * length))
    assert posterior.mean().kappa == approx(line.expect(), rel=1e-6)
    assert posterior.mean().mu == approx(cosine * total / length, rel=1e-5)
    height = stats.vonmises_fisher.logpdf(DIRECTIONS, [0, 0, 1], 5).sum() - line.log_total
    assert posterior.logpdf([0, 0, 1], 5) == approx(height, abs=1e-6)
    mu, kappa = stats.vonmises_fisher.fit(DIRECTIONS)
    assert [*posterior.mode().mu, posterior.mode().kappa] == approx([*mu, kappa], rel=1e-5)
    draws = posterior.sample(4000, rng=0)
    assert draws.mu.mean(axis=0) == approx(cosine * total / length, abs=0.01)
    assert draws.mu.var(axis=0) == approx(posterior.variance().mu, rel=0.15)


def test_a_scale_matrix_and_its_degrees_of_freedom():
    posterior, total, count = fit("wishart(X|nu,V)", SCATTERS), SCATTERS.sum(axis=0), len(SCATTERS)

    def log_marginal(nu):  # given nu, V is inverse Wishart, so this holds at any V
        return log_wishart(nu, SCALE) - stats.invwishart.logpdf(SCALE, count * nu - 3, total)

    line = Line(log_marginal, 1.05, 30)
    assert posterior.mean().nu == approx(line.expect(), rel=1e-6)
    assert posterior.mean().V == approx(total * line.expect(lambda nu: 1 / (count * nu - 6)), 1e-5)
    assert posterior.logpdf(5, SCALE) == approx(log_wishart(5, SCALE) - line.log_total, abs=1e-6)
    nu = peak(lambda nu: log_wishart(nu, total / count / nu), 1.05, 30)
    assert posterior.mode().nu == approx(nu, rel=1e-4)
    assert posterior.mode().V == approx(total / count / nu, rel=1e-4)
    assert posterior.sample(4000, rng=0).V.mean(axis=0) == approx(posterior.mean().V, rel=0.05)


def test_two_numbers_beside_arrays():
    other = np.array([0.2, 0.2, 0.6])
    posterior = fit("dirichlet(x|a*m+b*w); known m, w; a>0; b>0", SHARES, m=BASE, w=other)
    a, b = np.meshgrid(np.linspace(1e-9, 45, 901), np.linspace(1e-9, 15, 901))
    alpha = a[..., None] * BASE + b[..., None] * other
    heights = alpha @ np.log(SHARES).sum(axis=0) + len(SHARES) * (
        special.gammaln(alpha.sum(-1)) - special.gammaln(alpha).sum(-1)
    )
    total, *sums = (
        integrate.simpson(integrate.simpson(np.exp(heights - heights.max()) * f)) for f in (1, a, b)
    )
    assert posterior.mean() == approx(np.divide(sums, total), rel=1e-3)


def test_a_batch_has_a_value_for_each_member():
    spec = "dirichlet(x|t*m); known m; t>0"
    batch = fit(spec, SHARES, m=BASE, groups=np.arange(15) % 3)
    lines = [
        Line(lambda t, i=i: stats.dirichlet.logpdf(SHARES[i::3].T, t * BASE).sum(), 0.01, 120)
        for i in range(3)
    ]
    assert batch.mean().t == approx([line.expect() for line in lines], rel=1e-4)


def test_fifty_concentrations():
    x = np.random.default_rng(7).dirichlet(np.ones(50), 100)
    posterior, logs = fit("dirichlet(x|alpha)", x), np.log(x).mean(axis=0)
    mode = posterior.mode().alpha
    assert special.digamma(mode) - special.digamma(mode.sum()) == approx(logs, abs=1e-5)
    # By parts, the score averages to 0 under the posterior; here it is expanded about the mean.
    mean, variance = posterior.mean().alpha, posterior.variance().alpha
    expected = special.digamma(mean) + special.polygamma(2, mean) * variance / 2
    assert expected - special.digamma(mean.sum()) == approx(logs, abs=2e-3)


@pytest.mark.parametrize(
    ("prior", "constants", "precision"),
    [
        ("beta ~ multi_normal(0,V)", {"V": SCALE}, np.linalg.inv(SCALE)),
        ("beta ~ multi_normal(0,100)", {}, np.eye(2) / 100),
        ("p(beta) propto exp(-l*dot(beta,beta)/2)", {"l": 3}, 3 * np.eye(2)),
    ],
)
def test_ridge_regression(prior, constants, precision):
    posterior = fit(f"normal(y|dot(x,beta),2); covariate x; {prior}", y=Y, x=DESIGN, **constants)
    covariance = np.linalg.inv(DESIGN.T @ DESIGN / 4 + precision)
    law = stats.multivariate_normal(covariance @ DESIGN.T @ Y / 4, covariance)
    assert posterior.mean().beta == approx(law.mean)
    assert posterior.mode().beta == approx(law.mean)
    assert posterior.logpdf([1, -1]) == approx(law.logpdf([1, -1]))


def test_the_evidence_under_a_ridge_prior():
    prior = module("normal(y|dot(x,beta),2); covariate x; beta ~ multi_normal(0,V)").Prior(V=SCALE)
    law = stats.multivariate_normal(cov=DESIGN @ SCALE @ DESIGN.T + 4 * np.eye(20))
    assert prior.mean().beta == approx([0, 0])
    assert prior.log_evidence(y=Y, x=DESIGN) == approx(law.logpdf(Y))


def test_a_mean_vector_centred_at_zero():
    spread = np.diag([3.0, 0.5])
    prior = module("multi_normal(x|mu,C); known C; mu ~ multi_normal(0,V)").Prior(C=SCALE, V=spread)
    covariance = np.linalg.inv(10 * np.linalg.inv(SCALE) + np.linalg.inv(spread))
    law = stats.multivariate_normal(covariance @ np.linalg.solve(SCALE, PAIRS.sum(0)), covariance)
    assert prior.logpdf([1, 1]) == approx(stats.multivariate_normal(cov=spread).logpdf([1, 1]))
    assert prior.update(PAIRS).logpdf([1, 1]) == approx(law.logpdf([1, 1]))
