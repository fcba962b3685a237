"""Updates with vector rows, labels and regressors."""

import numpy as np
from conjugate import distributions, models

import conjsym
from benchmarks.harness import Pair, faster, row, within

REGRESSION = "normal(y|dot(x,beta),sigma); covariate x"


@row("Multivariate normal on 10^6 x 10", faster(2))
def normal_vectors():
    x = np.random.default_rng(0).normal(3, 2, (10**6, 10))
    module = conjsym.derive("multi_normal(x|mu,Sigma)").load()
    prior = module.Prior(loc=np.zeros(10), count=1, df=12, scale=np.eye(10))
    theirs = distributions.NormalInverseWishart(mu=np.zeros(10), kappa=1, nu=12, psi=np.eye(10))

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
