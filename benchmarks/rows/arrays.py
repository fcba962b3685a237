"""Updates with vector rows, labels and regressors."""

import numpy as np
from conjugate import distributions, models

import conjsym
from benchmarks.harness import Pair, faster, row, within

REGRESSION = "normal(y|dot(x,beta),sigma); covariate x"


@row("Multivariate normal on 10^6 x 10", faster(2))
def normal_vectors():
    x = np.random.default_rng(0).normal(3, 2, (10**6, 10))
    prior, theirs = _normal_inverse_wisharts(10)

    def peer():
        return models.multivariate_normal(X=x, prior=theirs)

    np.testing.assert_allclose(prior.update(x).scale, peer().psi, atol=1e-6)
    return Pair(lambda: prior.update(x), peer)


@row("10^7 categorical labels, validated", within(1.2), "`numpy.bincount`")
def labels():
    x = np.random.default_rng(0).integers(10, size=10**7)
    prior = conjsym.derive("categorical(x|p)").load().Prior(concentration=np.ones(10))
    np.testing.assert_array_equal(prior.update(x).concentration, 1 + np.bincount(x))
    return Pair(lambda: prior.update(x), lambda: np.bincount(x))


@row("Regression on 10^6 x 20", faster(6), "`numpy.linalg.lstsq`")
def regression():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10**6, 20))
    y = x @ rng.normal(size=20) + rng.normal(size=len(x))
    module = conjsym.derive(REGRESSION).load()

    def ours():
        return module.Prior.from_observations(y=y, x=x).loc

    def peer():
        return np.linalg.lstsq(x, y)[0]

    np.testing.assert_allclose(ours(), peer(), rtol=1e-10)
    return Pair(ours, peer)


@row("One regression row with 800 columns", within(16), "The same with 200 columns")
def one_regression_row():
    """Four times the columns cost 16 times as much if the update is quadratic, and 64 if cubic."""
    module, rng = conjsym.derive(REGRESSION).load(), np.random.default_rng(0)

    def update(d):
        root = np.triu(rng.normal(size=(d, d))) / d + np.eye(d)
        prior = module.Prior(loc=np.zeros(d), precision_root=root, shape=2, scale=3)
        x = rng.normal(size=d)
        return lambda: prior.update(y=1.0, x=x)

    return Pair(update(800), update(200))


def _normal_inverse_wisharts(size):
    module = conjsym.derive("multi_normal(x|mu,Sigma)").load()
    zeros, df, unit = np.zeros(size), size + 4, np.eye(size)
    ours = module.Prior(loc=zeros, count=1, df=df, scale=unit)
    return ours, distributions.NormalInverseWishart(mu=zeros, kappa=1, nu=df, psi=unit)


@row("One multivariate normal row of size 5", within(2))
def one_vector():
    (ours, theirs), x = _normal_inverse_wisharts(5), np.arange(5.0)[None]
    return Pair(lambda: ours.update(x), lambda: models.multivariate_normal(X=x, prior=theirs))


@row("A multivariate normal's predictive density, at 1,000 rows", None)
def predictive_vectors():
    (ours, theirs), x = _normal_inverse_wisharts(5), np.random.default_rng(0).normal(size=(1000, 5))

    def peer():
        return models.multivariate_normal_predictive(distribution=theirs).dist.logpdf(x)

    np.testing.assert_allclose(ours.predictive_logpdf(x), peer())
    return Pair(lambda: ours.predictive_logpdf(x), peer)


@row("One row of counts in 10 categories", within(6))
def one_tally():
    ours, x = conjsym.derive("multinomial(x|p)").load().Prior(np.ones(10)), np.arange(10)
    theirs = distributions.Dirichlet(alpha=np.ones(10))
    return Pair(lambda: ours.update(x), lambda: models.multinomial_dirichlet(x=x, prior=theirs))


@row("Update and draw for 10^4 groups of two labels", within(3), "The Bernoulli module")
def grouped_labels():
    rng, count = np.random.default_rng(0), 10**4
    x, groups = rng.integers(2, size=10**5), rng.integers(count, size=10**5)
    labels = conjsym.derive("categorical(x|p)").load().Prior(np.ones((count, 2)))
    flips = conjsym.derive("bernoulli(x|p)").load().Prior(a=np.ones(count), b=1)
    np.testing.assert_array_equal(
        labels.update(x, groups=groups).concentration[:, 1], flips.update(x, groups=groups).a
    )
    return Pair(
        *(
            lambda prior=prior: prior.update(x, groups=groups).sample(rng=rng)
            for prior in (labels, flips)
        )
    )
