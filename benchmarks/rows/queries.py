"""One small call on a closed-form posterior."""

import numpy as np
from conjugate import distributions, models

import conjsym
from benchmarks.harness import Pair, faster, row, within


def _gammas():
    ours = conjsym.derive("poisson(x|lam)").load().Prior(shape=12, rate=4)
    return ours, distributions.Gamma(alpha=12, beta=4)


def _agreeing(ours, peer):
    np.testing.assert_allclose(ours(), peer(), rtol=1e-9)
    return Pair(ours, peer)


@row("One-row update, validated", faster(2))
def one_row():
    ours, peer = _gammas()
    return Pair(lambda: ours.update(3), lambda: models.poisson_gamma(x_total=3, n=1, prior=peer))


@row("Update on 30 rows, validated", within(3))
def few_rows():
    (ours, peer), x = _gammas(), np.random.default_rng(0).poisson(3, 30)
    return Pair(
        lambda: ours.update(x), lambda: models.poisson_gamma(x_total=x.sum(), n=len(x), prior=peer)
    )


@row("Predictive density", faster(25))
def predictive_density():
    ours, peer = _gammas()
    return _agreeing(
        lambda: ours.predictive_logpdf(4),
        lambda: models.poisson_gamma_predictive(distribution=peer).dist.logpmf(4),
    )


@row("Interval", faster(25))
def interval():
    ours, peer = _gammas()
    return _agreeing(lambda: ours.interval(0.95).lam, lambda: peer.dist.interval(0.95))


@row("One sample", faster(25))
def sample():
    (ours, peer), rng = _gammas(), np.random.default_rng(0)
    return Pair(lambda: ours.sample(rng=rng), lambda: peer.dist.rvs(random_state=rng))


@row("Log density", faster(25))
def log_density():
    ours, peer = _gammas()
    return _agreeing(lambda: ours.logpdf(2.5), lambda: peer.dist.logpdf(2.5))
