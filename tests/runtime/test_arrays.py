"""Models with vectors and matrices, against textbook formulas, SciPy and certified values."""

import pickle
import tracemalloc

import numpy as np
import pytest
from bayes import POSITIVE, Posterior
from common import derive, fit, module
from numpy.linalg import inv, solve
from scipy import integrate, special, stats

import conjsym

NORMAL = "multi_normal(x|mu,Sigma)"
MEAN = "multi_normal(x|mu,C); known C"
REGRESSION = "normal(y|dot(x,beta),sigma); covariate x"
WISHART = "wishart(S|nu,V); known nu"
SPHERE = "von_mises_fisher(x|mu,kappa); known kappa"
LABELS, TALLIES = "categorical(x|p)", "multinomial(x|p)"

each_size = pytest.mark.parametrize("d", [1, 2, 5, 50])
sizes_above_one = pytest.mark.parametrize("d", [2, 5, 50])

# J. W. Longley (1967), as in NIST's Statistical Reference Datasets: y, then six regressors.
LONGLEY = np.array(
    [
        [60323, 83.0, 234289, 2356, 1590, 107608, 1947],
        [61122, 88.5, 259426, 2325, 1456, 108632, 1948],
        [60171, 88.2, 258054, 3682, 1616, 109773, 1949],
        [61187, 89.5, 284599, 3351, 1650, 110929, 1950],
        [63221, 96.2, 328975, 2099, 3099, 112075, 1951],
        [63639, 98.1, 346999, 1932, 3594, 113270, 1952],
        [64989, 99.0, 365385, 1870, 3547, 115094, 1953],
        [63761, 100.0, 363112, 3578, 3350, 116219, 1954],
        [66019, 101.2, 397469, 2904, 3048, 117388, 1955],
        [67857, 104.6, 419180, 2822, 2857, 118734, 1956],
        [68169, 108.4, 442769, 2936, 2798, 120445, 1957],
        [66513, 110.8, 444546, 4681, 2637, 121950, 1958],
        [68655, 112.6, 482704, 3813, 2552, 123366, 1959],
        [69564, 114.2, 502601, 3931, 2514, 125368, 1960],
        [69331, 115.7, 518173, 4806, 2572, 127852, 1961],
        [70551, 116.9, 554894, 4007, 2827, 130081, 1962],
    ]
)
CERTIFIED, CERTIFIED_ERRORS = np.transpose(
    [
        [-3482258.63459582, 890420.383607373],
        [15.0618722713733, 84.9149257747669],
        [-0.358191792925910e-1, 0.334910077722432e-1],
        [-2.02022980381683, 0.488399681651699],
        [-1.03322686717359, 0.214274163161675],
        [-0.511041056535807e-1, 0.226073200069370],
        [1829.15146461355, 455.478499142212],
    ]
)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


def close(found, expected, rtol=1e-8):
    np.testing.assert_allclose(found, expected, rtol=rtol, atol=1e-11, equal_nan=False)


def definite(rng, d):
    root = rng.normal(size=(d + 3, d))
    return root.T @ root / (d + 3) + np.eye(d) / 2


def directions(rng, *shape):
    x = rng.normal(0.5, size=shape)
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def design(rng, n, d):
    x = rng.normal(size=(n, d))
    return {"y": x @ rng.normal(size=d) + rng.normal(size=n), "x": x}


def normal_prior(d=2):
    return module(NORMAL).Prior(loc=np.zeros(d), count=1, df=d + 4, scale=np.eye(d))


def regression_prior(d=2):
    return module(REGRESSION).Prior(loc=np.zeros(d), precision=np.eye(d), shape=2, scale=3)


def label_prior(d=3, spec=LABELS):
    return module(spec).Prior(concentration=np.ones(d))


# Accuracy


@pytest.mark.parametrize("way", ["one batch", "merged halves", "one row at a time"])
def test_longley_to_nine_digits(way):
    model = module(REGRESSION)
    y, x = LONGLEY[:, 0], np.column_stack([np.ones(16), LONGLEY[:, 1:]])
    if way == "one batch":
        posterior = model.Prior.from_observations(y=y, x=x)
    elif way == "merged halves":
        halves = model.statistics(y=y[:8], x=x[:8]) + model.statistics(y=y[8:], x=x[8:])
        posterior = model.Prior.from_statistics(halves)
    else:
        posterior = model.Prior.from_observations(y=y[:12], x=x[:12])
        for i in range(12, 16):
            posterior = posterior.update(y=y[i], x=x[i])
    np.testing.assert_allclose(posterior.mean().beta, CERTIFIED, rtol=1e-9)
    # NIST divides the residual sum of squares by n - d = 9; a base flat in sigma, by n - d - 3.
    np.testing.assert_allclose(posterior.variance().beta, CERTIFIED_ERRORS**2 * 9 / 6, rtol=1e-8)


def test_a_large_offset_costs_the_scatter_no_digits(rng):
    x = rng.integers(-9, 9, size=(40, 3)).astype(float)
    close(fit(NORMAL, x + 1e9).scale, 39 * np.cov(x.T), 1e-9)


# Textbook formulas, at each size


@each_size
def test_normal_inverse_wishart(d, rng):
    loc, scale, count, df, n = rng.normal(size=d), definite(rng, d), 0.7, d + 2.5, 12
    x, new = rng.normal(1, 2, (n, d)), rng.normal(size=(3, d))
    prior = module(NORMAL).Prior(loc=loc, count=count, df=df, scale=scale)
    posterior = prior.update(x)
    centre = (count * loc + x.sum(0)) / (count + n)
    spread = scale + x.T @ x + count * np.outer(loc, loc) - (count + n) * np.outer(centre, centre)
    close([posterior.count, posterior.df], [count + n, df + n])
    close(posterior.mean().mu, centre)
    close(posterior.mean().Sigma, spread / (df + n - d - 1))
    close(posterior.mode().Sigma, spread / (df + n + d + 2))

    mu, sigma = rng.normal(size=d), definite(rng, d)
    height = stats.invwishart(df + n, spread).logpdf(sigma)
    height += stats.multivariate_normal(centre, sigma / (count + n)).logpdf(mu)
    close(posterior.logpdf(mu=mu, Sigma=sigma), height)

    free = df + n - d + 1
    shape = spread / (count + n) / free
    next_row = stats.multivariate_t(centre, shape * (count + n + 1), free)
    close(posterior.predictive_logpdf(new), next_row.logpdf(new))
    close(posterior.interval(0.9).mu, stats.t(free, centre, np.diag(shape) ** 0.5).interval(0.9))

    def log_total(count, df, scale):
        volume = df / 2 * np.linalg.slogdet(scale)[1] + d / 2 * np.log(count)
        return special.multigammaln(df / 2, d) - volume

    evidence = log_total(count + n, df + n, spread) - log_total(count, df, scale)
    close(prior.log_evidence(x), evidence - n * d / 2 * np.log(np.pi))


@each_size
def test_normal_wishart(d, rng):
    x, n = rng.normal(size=(d + 9, d)), d + 9
    posterior = fit("multi_normal(x|mu,precision=P)", x)
    scatter = (x - x.mean(0)).T @ (x - x.mean(0))
    law = stats.wishart(n + d, inv(scatter))  # |P|^((n - 1)/2) is left when mu is integrated out
    close(posterior.mean().P, law.mean())
    close(posterior.variance().P, law.var())
    mu, precision = rng.normal(size=d), definite(rng, d)
    given = stats.multivariate_normal(x.mean(0), inv(n * precision))
    close(posterior.logpdf(mu=mu, P=precision), law.logpdf(precision) + given.logpdf(mu))


@each_size
def test_a_mean_under_a_known_covariance(d, rng):
    loc, precision, covariance = rng.normal(size=d), definite(rng, d), definite(rng, d)
    x, new = rng.normal(size=(4, d)), rng.normal(size=(3, d))
    prior = module(MEAN).Prior(loc=loc, precision=precision, C=covariance)
    posterior = prior.update(x)
    spread = inv(precision + 4 * inv(covariance))
    centre = spread @ (precision @ loc + solve(covariance, x.sum(0)))
    close(posterior.mean().mu, centre)
    close(posterior.marginal("mu").cov(), spread)
    next_row = stats.multivariate_normal(centre, spread + covariance)
    close(posterior.predictive_logpdf(new), next_row.logpdf(new))
    joint = np.kron(np.eye(4), covariance) + np.kron(np.ones((4, 4)), inv(precision))
    close(
        prior.log_evidence(x), stats.multivariate_normal(np.tile(loc, 4), joint).logpdf(x.ravel())
    )


@each_size
def test_regression(d, rng):
    loc, precision, rows = rng.normal(size=d), definite(rng, d), design(rng, 20, d)
    y, x = rows.values()
    prior = module(REGRESSION).Prior(loc=loc, precision=precision, shape=2, scale=3)
    posterior = prior.update(**rows)
    sharper = precision + x.T @ x
    centre = solve(sharper, precision @ loc + x.T @ y)
    scale = 3 + (y @ y + loc @ precision @ loc - centre @ sharper @ centre) / 2
    close(posterior.loc, centre)
    close(posterior.precision, sharper)
    close(posterior.precision_root, np.linalg.cholesky(sharper).T)
    close([posterior.shape, posterior.scale], [12, scale])
    close(posterior.interval(0.9).sigma, np.sqrt(stats.invgamma(12, 0, scale).interval(0.9)))
    entries = stats.t(24, centre, np.sqrt(scale / 12 * np.diag(inv(sharper))))
    close(posterior.interval(0.9).beta, entries.interval(0.9))

    new = rng.normal(size=d)
    next_row = stats.t(24, new @ centre, np.sqrt(scale / 12 * (1 + new @ solve(sharper, new))))
    close(posterior.predictive_logpdf(y=0.4, x=new), next_row.logpdf(0.4))
    close(posterior.predictive(x=new).interval(0.8), next_row.interval(0.8))
    joint = stats.multivariate_t(x @ loc, 3 / 2 * (np.eye(20) + x @ solve(precision, x.T)), 4)
    close(prior.log_evidence(**rows), joint.logpdf(y))


@each_size
def test_categorical(d, rng):
    start, x = rng.uniform(0.5, 3, d), rng.integers(d, size=30)
    prior = module(LABELS).Prior(concentration=start)
    urn, evidence = start.copy(), 0
    for label in x:  # Pólya's urn
        evidence += np.log(urn[label] / urn.sum())
        urn[label] += 1
    posterior = prior.update(x)
    close(posterior.concentration, urn)
    close(prior.log_evidence(x), evidence)
    close(posterior.mean().p, urn / urn.sum())
    close(posterior.predictive_logpdf(np.arange(d)), np.log(urn / urn.sum()))


@sizes_above_one
def test_multinomial(d, rng):
    start, x, new = rng.uniform(0.5, 3, d), rng.poisson(2, (6, d)), rng.poisson(2, (3, d)) + 1
    posterior, end = module(TALLIES).Prior(concentration=start).update(x), start + x.sum(0)
    p = rng.dirichlet(np.ones(d))
    close(posterior.logpdf(p=p), stats.dirichlet(end).logpdf(p))
    close(posterior.variance().p, stats.dirichlet(end).var())
    close(posterior.interval(0.9).p, stats.beta(end, end.sum() - end).interval(0.9))
    expected = [stats.dirichlet_multinomial(end, row.sum()).logpmf(row) for row in new]
    close(posterior.predictive_logpdf(new), expected)


@each_size
@pytest.mark.parametrize("inverse", [False, True], ids=["wishart", "inverse_wishart"])
def test_the_scale_of_matrix_rows(d, inverse, rng):
    nu, df, start, point = d + 1.5, d + 3, definite(rng, d), definite(rng, d)
    rows = np.array([definite(rng, d) for _ in range(3)])
    if inverse:
        prior = module(f"inverse_{WISHART}").Prior(df=df, inverse_scale=start, nu=nu)
        row = stats.invwishart(nu, point)
        before = stats.wishart(df, inv(start))
        after = stats.wishart(df + 3 * nu, inv(start + inv(rows).sum(0)))
    else:
        prior = module(WISHART).Prior(df=df, scale=start, nu=nu)
        row = stats.wishart(nu, point)
        before = stats.invwishart(df, start)
        after = stats.invwishart(df + 3 * nu, start + rows.sum(0))
    posterior = prior.update(rows)
    close(posterior.logpdf(V=point), after.logpdf(point))
    close(posterior.mean().V, after.mean())
    close(posterior.variance().V, after.var())
    likelihood = sum(row.logpdf(matrix) for matrix in rows)
    close(prior.log_evidence(rows), likelihood + before.logpdf(point) - after.logpdf(point))


@sizes_above_one
def test_von_mises_fisher(d, rng):
    loc, point, x = directions(rng, d), directions(rng, d), directions(rng, 8, d)
    prior = module(SPHERE).Prior(loc=loc, concentration=2, kappa=5)
    pull = 2 * loc + 5 * x.sum(0)
    strength = np.linalg.norm(pull)
    after = stats.vonmises_fisher(pull / strength, strength)
    close(prior.update(x).logpdf(mu=point), after.logpdf(point))
    close(prior.update(x).mode().mu, pull / strength)
    joint = stats.vonmises_fisher(point, 5).logpdf(x).sum()
    joint += stats.vonmises_fisher(loc, 2).logpdf(point)
    close(prior.log_evidence(x), joint - after.logpdf(point))


def test_the_dirichlet_likelihood_has_a_numerical_normalizer(rng):
    assert not derive("dirichlet(x|alpha)").to_dict()["prior"]["closed_form"]
    x = rng.dirichlet([2, 3], 12)
    posterior = fit("dirichlet(x|alpha)", x)
    grid = Posterior(
        lambda a, b: sum(stats.beta.logpdf(share, a, b) for share in x[:, 0]),
        {"a": POSITIVE, "b": POSITIVE},
    )
    close(posterior.logpdf(alpha=[2, 3]), grid.logpdf(a=2, b=3), 1e-5)
    close(posterior.mean().alpha, [grid.mean("a"), grid.mean("b")], 1e-5)


def test_a_dirichlet_shapes_marginal_is_the_integral_of_the_others(rng):
    x = rng.dirichlet([2, 3, 4], 30)
    logs = np.log(x).sum(0)
    nodes, weights = special.roots_legendre(90)

    def total(upper):
        axes = [(end * (nodes + 1) / 2, end * weights / 2) for end in (upper, 14, 18)]
        a, b, c = np.ix_(*(points for points, _ in axes))
        height = special.gammaln(a + b + c) - sum(map(special.gammaln, (a, b, c)))
        kernel = np.exp(30 * height + a * logs[0] + b * logs[1] + c * logs[2])
        return np.einsum("ijk,i,j,k", kernel, *(w for _, w in axes))

    low, high = fit("dirichlet(x|alpha)", x).interval(0.99).alpha
    close([total(low[0]) / total(10), total(high[0]) / total(10)], [0.005, 0.995], 1e-5)


def test_the_predictive_of_a_direction_with_unknown_concentration(rng):
    x = stats.vonmises_fisher([0, 0, 1], 8).rvs(20, rng)
    new = np.r_[directions(rng, 5, 3), [[0, 0, -1]]]

    def total(rows):
        # On this sphere, exp(k * u[0]) integrates to 4 pi sinh(k) / k.
        length = np.linalg.norm(rows.sum(0))

        def height(k):
            logs = [np.log(-2 * np.pi * np.expm1(-2 * z) / z) + z for z in (k * length, k)]
            return np.exp(logs[0] - len(rows) * logs[1])

        return integrate.quad(height, 0, 100, points=[3, 8, 15], epsabs=0)[0]

    expected = [np.log(total(np.r_[x, [row]]) / total(x)) for row in new]
    close(fit("von_mises_fisher(x|mu,kappa)", x).predictive_logpdf(new), expected, 1e-6)


# Size 1


def column(values):
    return np.reshape(values, (-1, 1))


def matrices(values):
    return np.reshape(values, (-1, 1, 1))


@pytest.mark.parametrize(
    ("spec", "twin", "lift", "known"),
    [
        (NORMAL, "normal(x|mu,var=v)", column, {}),
        ("multi_normal(x|mu,precision=P)", "normal(x|mu,precision=t)", column, {}),
        (MEAN, "normal(x|mu,var=2)", column, {"C": [[2]]}),
        ("multi_normal(x|mu,Sigma); known mu", "normal(x|1,var=v)", column, {"mu": [1]}),
        (WISHART, "gamma(x|3,scale=2*v)", matrices, {"nu": 6}),
        (f"inverse_{WISHART}", "inverse_gamma(x|3,v/2)", matrices, {"nu": 6}),
    ],
)
def test_size_one_is_the_scalar_model(spec, twin, lift, known, rng):
    x, new = rng.gamma(3, size=14), rng.gamma(3, size=3)
    array, scalar = fit(spec, lift(x), **known), fit(twin, x)
    for query in ("mean", "variance", "mode"):
        close([np.squeeze(v) for v in getattr(array, query)()], getattr(scalar, query)())
    close(array.log_evidence(lift(new)), scalar.log_evidence(new))
    close(array.predictive_logpdf(lift(new)), scalar.predictive_logpdf(new))


def test_one_regressor_is_the_scalar_regression(rng):
    y, x = design(rng, 12, 1).values()
    array = fit(REGRESSION, y=y, x=x)
    scalar = fit("normal(y|b*x,sigma); covariate x", y=y, x=x[:, 0])
    close(array.logpdf(beta=[0.3], sigma=1.2), scalar.logpdf(b=0.3, sigma=1.2))
    close(np.squeeze(array.interval().beta), scalar.interval().b)
    close(array.predictive_logpdf(y=1, x=[2]), scalar.predictive_logpdf(y=1, x=2))


def test_two_categories_are_bernoulli():
    x = [1, 0, 0, 1, 0, 0, 0]
    array, scalar = fit(LABELS, x, categories=2), fit("bernoulli(x|p)", x)
    close(array.logpdf(p=[0.7, 0.3]), scalar.logpdf(p=0.3))
    close(array.log_evidence([1, 1, 0]), scalar.log_evidence([1, 1, 0]))


def test_the_sphere_of_size_one_is_two_points():
    prior = module(SPHERE).Prior(loc=[1], concentration=0.5, kappa=0.8)
    posterior = prior.update([[1], [-1], [-1], [-1]])
    close(np.exp(posterior.logpdf(mu=[1])), special.expit(2 * (0.5 - 2 * 0.8)))


# Compositions and formulas


def _compositions():
    rng, d, n = np.random.default_rng(3), 3, 15
    x, y, w = rng.normal(size=(n, d)), rng.gamma(3, size=n), rng.uniform(0.5, 2, n)
    z, counts = rng.integers(d, size=n), rng.poisson(2, (n, d))
    v, c, p = rng.normal(size=(2, d)), definite(rng, d), rng.dirichlet(np.ones(d), 2)
    s, m = (0.7, 1.6), (definite(rng, d), definite(rng, d))
    normal = stats.multivariate_normal.logpdf
    # fmt: off
    return [
        ("multi_normal(x|mu,s*C); known C; s > 0", {"x": x}, {"C": c}, {"mu": v, "s": s},
         lambda mu, s: normal(x, mu, s * c)),
        ("normal(y|dot(x,b),precision=w); covariate x; covariate w", {"y": y, "x": x, "w": w}, {},
         {"b": v}, lambda b: stats.norm.logpdf(y, x @ b, w**-0.5)),
        ("normal(y|dot(x,b),precision=t*w); covariate x; covariate w", {"y": y, "x": x, "w": w}, {},
         {"b": v, "t": s}, lambda b, t: stats.norm.logpdf(y, x @ b, (t * w) ** -0.5)),
        ("normal(y|w+dot(x,b),s); covariate x; covariate w", {"y": y, "x": x, "w": w}, {},
         {"b": v, "s": s}, lambda b, s: stats.norm.logpdf(y, w + x @ b, s)),
        ("lognormal(y|dot(x,b),s); covariate x", {"y": y, "x": x}, {}, {"b": v, "s": s},
         lambda b, s: stats.lognorm.logpdf(y, s, 0, np.exp(x @ b))),
        ("categorical(z|p) * exponential(y|r)", {"z": z, "y": y}, {"categories": d},
         {"p": p, "r": s}, lambda p, r: np.log(p[z]) + stats.expon.logpdf(y, 0, 1 / r)),
        ("multi_normal(x|mu,S) * exponential(y|r)", {"x": x, "y": y}, {}, {"mu": v, "S": m, "r": s},
         lambda mu, S, r: normal(x, mu, S) + stats.expon.logpdf(y, 0, 1 / r)),
        ("p(x|P) = sqrt(det(P)/(2*pi)^size(x)) * exp(-quad(x,P)/2); vector x; matrix P",
         {"x": x}, {}, {"P": m}, lambda P: normal(x, np.zeros(d), inv(P))),
        ("p(x|mu) = exp(-dot(x-mu,x-mu)/2) / (2*pi)^(size(x)/2); vector x; vector mu",
         {"x": x}, {}, {"mu": v}, lambda mu: normal(x, mu)),
        ("L(x|p) = prod(p^x); count_vector x; simplex p", {"x": counts}, {}, {"p": p},
         lambda p: counts @ np.log(p)),
        ("p(z|p) = entry(p,z); simplex p", {"z": z}, {"categories": d}, {"p": p},
         lambda p: np.log(p[z])),
    ]
    # fmt: on


@pytest.mark.parametrize("case", _compositions(), ids=lambda case: case[0])
def test_a_composition_obeys_bayes_rule(case):
    spec, rows, known, points, log_rows = case
    first, second = ({name: pair[i] for name, pair in points.items()} for i in (0, 1))
    prior = fit(spec, **rows, **known)
    ratio = log_rows(**first).sum() - log_rows(**second).sum()
    close(prior.logpdf(**first) - prior.logpdf(**second), ratio)
    posterior = prior.update(**rows)
    close(posterior.logpdf(**first) - posterior.logpdf(**second), 2 * ratio)
    if not spec.startswith("L"):
        # The evidence of one row is its likelihood, averaged over the prior.
        draws = prior.sample(1500, rng=0)._asdict()
        each = np.exp([log_rows(**{k: v[i] for k, v in draws.items()})[0] for i in range(1500)])
        evidence = np.exp(prior.log_evidence(**{name: v[:1] for name, v in rows.items()}))
        assert abs(evidence - each.mean()) < 4 * stats.sem(each)


@pytest.mark.parametrize("row", ["bernoulli(y|logit=dot(x,b))", "poisson(y|exp(dot(x,b)))"])
def test_generalized_linear_models_are_refuted(row):
    assert derive(f"{row}; covariate x").verdict == "no_statistic"


# Samplers


def follows(draws, law):
    assert stats.kstest(draws, law.cdf).pvalue > 1e-4


@each_size
def test_draws_of_a_mean_and_covariance(d, rng):
    loc, scale, a, df = rng.normal(size=d), definite(rng, d), rng.normal(size=d), d + 4
    prior = module(NORMAL).Prior(loc=loc, count=2, df=df, scale=scale)
    mu, sigma = prior.sample(1000, rng=1)
    along = sigma @ a @ a
    follows(along, stats.invgamma(2.5, 0, a @ scale @ a / 2))
    follows((mu - loc) @ a / np.sqrt(along / 2), stats.norm)
    rows = prior.predictive_sample(1000, rng=2)
    follows(rows @ a, stats.t(5, loc @ a, np.sqrt(a @ scale @ a * 1.5 / 5)))


def test_draws_of_a_precision(rng):
    matrix, a = definite(rng, 4), rng.normal(size=4)
    prior = module(f"inverse_{WISHART}").Prior(df=5.5, inverse_scale=matrix, nu=6)
    follows(prior.sample(3000, rng=1).V @ a @ a / (a @ solve(matrix, a)), stats.chi2(5.5))


def test_draws_of_a_regression(rng):
    loc, precision, a = rng.normal(size=5), definite(rng, 5), rng.normal(size=5)
    prior = module(REGRESSION).Prior(loc=loc, precision=precision, shape=3, scale=2)
    beta, sigma = prior.sample(3000, rng=1)
    leverage = a @ solve(precision, a)
    follows(sigma**2, stats.invgamma(3, 0, 2))
    follows((beta - loc) @ a / sigma, stats.norm(0, leverage**0.5))
    next_row = stats.t(6, loc @ a, np.sqrt(2 / 3 * (1 + leverage)))
    follows(prior.predictive_sample(3000, rng=2, x=a), next_row)


def test_draws_of_shares_labels_and_tallies():
    weights = np.array([0.3, 2, 4])
    labels = module(LABELS).Prior(concentration=weights)
    follows(labels.sample(3000, rng=1).p[:, 0], stats.beta(0.3, 6))
    seen = np.bincount(labels.predictive_sample(3000, rng=2))
    assert stats.chisquare(seen, 3000 * weights / 6.3).pvalue > 1e-4
    tallies = module(TALLIES).Prior(concentration=weights).predictive_sample(3000, rng=3, trials=5)
    assert (tallies.sum(1) == 5).all()
    expected = 3000 * stats.betabinom(5, 2, 4.3).pmf(range(6))
    assert stats.chisquare(np.bincount(tallies[:, 1]), expected).pvalue > 1e-4


@sizes_above_one
def test_draws_of_a_direction(d, rng):
    loc, a = directions(rng, 2, d)
    draws = module(SPHERE).Prior(loc=loc, concentration=6, kappa=1).sample(2000, rng=1).mu
    theirs = stats.vonmises_fisher(loc, 6).rvs(2000, random_state=2)
    close(np.linalg.norm(draws, axis=1), 1)
    assert min(stats.ks_2samp(draws @ v, theirs @ v).pvalue for v in (loc, a)) > 1e-4


# Statistics, batches and memory

STREAMS = {
    "normal": (NORMAL, normal_prior, lambda rng, n: {"x": rng.normal(size=(n, 2))}),
    "regression": (REGRESSION, regression_prior, lambda rng, n: design(rng, n, 2)),
    "labels": (LABELS, label_prior, lambda rng, n: {"x": rng.integers(3, size=n)}),
}
each_stream = pytest.mark.parametrize(("spec", "start", "draw"), STREAMS.values(), ids=STREAMS)


def take(rows, part):
    return {name: values[part] for name, values in rows.items()}


def same(first, second):
    for a, b in zip(
        first.mean() + first.variance(), second.mean() + second.variance(), strict=True
    ):
        close(a, b)


@each_stream
def test_every_route_gives_one_posterior(spec, start, draw, rng):
    prior, rows, statistics = start(), draw(rng, 20), module(spec).statistics
    head, tail = take(rows, slice(7)), take(rows, slice(7, None))
    whole, stepwise = prior.update(**rows), prior
    for i in range(20):
        stepwise = stepwise.update(**take(rows, i))
    same(stepwise, whole)
    same(prior.absorb(statistics(**head) + statistics(**tail)), whole)
    same(prior.absorb(statistics(**rows) - statistics(**tail)), prior.update(**head))
    weights = rng.integers(4, size=20)
    repeated = take(rows, np.repeat(np.arange(20), weights))
    same(prior.update(**rows, weights=weights), prior.update(**repeated))
    assert prior.update(**take(rows, slice(0))) == prior
    assert pickle.loads(pickle.dumps(whole)) == whole


@each_stream
def test_groups_are_independent_models(spec, start, draw, rng):
    prior, rows, codes = start(), draw(rng, 30), rng.integers(3, size=30)
    batch = module(spec).Prior.concatenate([prior] * 4)
    posterior, evidence = (
        batch.update(**rows, groups=codes),
        batch.log_evidence(**rows, groups=codes),
    )
    assert len(posterior) == 4
    for code in range(4):  # the last has no rows
        same(posterior[code], prior.update(**take(rows, codes == code)))
        close(evidence[code], prior.log_evidence(**take(rows, codes == code)))
    same(batch.update(**rows, groups="all")[3], prior.update(**rows))
    assert posterior.sample(5, rng=0)[0].shape[:2] == (5, 4)
    with pytest.raises(ValueError, match="groups"):
        batch.update(**rows)
    with pytest.raises(ValueError, match="groups"):
        batch.update(**rows, groups=codes - 1)


@each_stream
def test_extra_memory_does_not_grow_with_the_rows(spec, start, draw, rng):
    def peak(rows):
        tracemalloc.start()
        prior.update(**rows)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    prior = start()
    few, many = peak(draw(rng, 400_000)), peak(draw(rng, 2_000_000))
    assert many < 1.2 * few + 100_000


# Bad input


def test_one_row_is_never_taken_for_several():
    assert normal_prior(3).update([1, 2, 3]).count == 2
    assert regression_prior(3).update(y=1, x=[1, 2, 3]).shape == 2.5
    assert module(TALLIES).statistics([1, 2, 3]).count == 1
    with pytest.raises(ValueError, match=r"3.*1|1.*3"):
        normal_prior(1).update([1, 2, 3])
    with pytest.raises(ValueError, match="number of rows"):
        regression_prior(3).update(y=[1, 2, 3], x=[1, 2, 3])


def test_shapes_that_disagree_are_both_named():
    both = r"(?s)(?=.*\b2\b)(?=.*\b3\b)"
    with pytest.raises(ValueError, match=both + r"(?=.*\bloc\b)(?=.*\bscale\b)"):
        module(NORMAL).Prior(loc=[0, 0], count=1, df=5, scale=np.eye(3))
    with pytest.raises(ValueError, match=both + r"(?=.*\bx\b)"):
        normal_prior(2).update(np.ones((5, 3)))
    with pytest.raises(ValueError, match=both):
        normal_prior(2).absorb(module(NORMAL).statistics(np.ones((5, 3))))
    with pytest.raises(ValueError, match=both):
        regression_prior(2).predictive(x=[1, 2, 3])


@pytest.mark.parametrize("matrix", [[[1, 0.5], [0.1, 1]], [[1, 2], [2, 1]], [[1, 1], [1, 1]]])
def test_a_matrix_must_be_symmetric_positive_definite(matrix):
    good = np.eye(2)
    for attempt in (
        lambda: module(NORMAL).Prior(loc=[0, 0], count=1, df=5, scale=matrix),
        lambda: module(MEAN).Prior(loc=[0, 0], precision=matrix, C=good),
        lambda: module(MEAN).Prior(loc=[0, 0], precision=good, C=matrix),
        lambda: module(WISHART).Prior(df=4, scale=good, nu=3).update([good, matrix]),
    ):
        with pytest.raises(ValueError, match=r"symmetric|positive definite"):
            attempt()


@pytest.mark.parametrize("label", [3, -1, 0.5, np.nan])
def test_a_label_out_of_range(label):
    with pytest.raises(ValueError, match="row 1 is impossible"):
        label_prior(3).update([0, label, 2])


def test_labels_do_not_say_how_many_categories_there_are():
    with pytest.raises(ValueError, match="categories="):
        fit(LABELS, [0, 1, 1])
    close(fit(LABELS, [0, 1, 1], categories=4).concentration, [2, 3, 1, 1])


@pytest.mark.parametrize(
    ("spec", "row", "cause"),
    [
        ("dirichlet(x|alpha)", [0.2, 0.3, 0.5], "add up to 1"),
        (SPHERE, [0.6, 0, 0.8], "length|unit"),
    ],
)
def test_a_row_may_miss_its_surface_only_by_rounding(spec, row, cause):
    statistics = module(spec).statistics
    assert statistics(np.multiply(row, 1 + 1e-14)).count == 1
    with pytest.raises(ValueError, match=cause):
        statistics(np.multiply(row, 1.001))


def test_too_few_rows_and_collinear_columns(rng):
    y, x = design(rng, 30, 3).values()
    collinear = np.column_stack([x, 0.1 * x[:, 0] - 0.7 * x[:, 2]])
    with pytest.raises(ValueError, match=r"improper.*(count|rows)"):
        fit(REGRESSION, y=y[:3], x=x[:3])
    with pytest.raises(ValueError, match=r"improper.*(count|rows)"):
        fit(NORMAL, x[:4])
    with pytest.raises(ValueError, match="collinear"):
        fit(REGRESSION, y=y, x=collinear)
    with pytest.raises(ValueError, match="collinear"):
        fit(NORMAL, collinear)
    # A proper prior needs neither.
    ridge = solve(np.eye(4) + collinear.T @ collinear, collinear.T @ y)
    close(regression_prior(4).update(y=y, x=collinear).loc, ridge)


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("multi_normal(x|mu,mu)", "both as a vector and as a matrix"),
        ("multi_normal(x|mu,s*C); known C", "cannot tell which"),
        ("multi_normal(x|mu,Sigma); mu > 0", "both as a number and as a vector"),
    ],
)
def test_a_symbol_has_one_shape(spec, cause):
    with pytest.raises(conjsym.SpecError, match=cause):
        derive(spec)


def test_two_posteriors_are_compared_entry_by_entry():
    prior = module("categorical(x|p)").Prior
    first, second = np.array([3.0, 5, 2]), np.array([4.0, 2, 6])
    expected = [
        stats.beta(a, first.sum() - a).expect(stats.beta(b, second.sum() - b).cdf)
        for a, b in zip(first, second, strict=True)
    ]
    batch = prior(np.stack([first, second]))
    chances = batch.probability_greater("p", prior(second))
    assert chances == pytest.approx(np.array([expected, [0.5] * 3]), abs=3e-3)
    gap = prior(first).expected_loss("p", batch[1]) - batch[1].expected_loss("p", prior(first))
    assert gap == pytest.approx(second / second.sum() - first / first.sum(), abs=2e-3)
