"""One step of two algorithms on normal rows, beside NumPy written for that model alone."""

import numpy as np
from scipy.special import gammaln

import conjsym
from benchmarks.harness import Pair, row, within

START = LOC, COUNT, SHAPE, SCALE = 0.0, 1.0, 2.0, 3.0
HAZARD = 0.01


def _module():
    return conjsym.derive("normal(x|mu,sigma)").load()


def _log_student(x, loc, count, shape, scale):
    spread = 2 * scale * (count + 1) / count
    constant = gammaln(shape + 0.5) - gammaln(shape) - 0.5 * np.log(np.pi * spread)
    return constant - (shape + 0.5) * np.log1p((x - loc) ** 2 / spread)


@row("One step of changepoint detection, 1,000 run lengths", within(2), "plain NumPy")
def changepoint():
    prior, x = _module().Prior(*START), 0.7
    runs = [prior]
    for value in np.random.default_rng(0).normal(size=999).tolist():
        runs.append(runs[-1].update(value))
    runs = prior.concatenate(runs)
    fields = loc, count, shape, scale = runs.loc, runs.count, runs.shape, runs.scale
    belief = np.full(len(runs), 1 / len(runs))

    def revised(log_predictive):
        joint = belief * np.exp(log_predictive)
        return np.concatenate([[HAZARD], (1 - HAZARD) * joint / joint.sum()])

    def ours():
        return revised(runs.predictive_logpdf(x)), prior.concatenate([prior, runs.update(x)])

    def peer():
        gap, more = x - loc, count + 1
        grown = loc + gap / more, more, shape + 0.5, scale + count * gap**2 / (2 * more)
        longer = [np.concatenate([[new], old]) for new, old in zip(START, grown, strict=True)]
        return revised(_log_student(x, *fields)), longer

    np.testing.assert_allclose(ours()[0], peer()[0])
    np.testing.assert_allclose(ours()[1].scale, peer()[1][3])
    return Pair(ours, peer)


@row("One step of collapsed Gibbs, 20 clusters", None, "plain NumPy")
def gibbs():
    module, rng = _module(), np.random.default_rng(0)
    labels = np.arange(1000) % 20
    rows = rng.normal(labels / 4)
    x, old = float(rows[0]), int(labels[0])
    prior, clusters = module.Prior(*START), module.statistics(rows, groups=labels)
    sums = np.array([np.bincount(labels, rows**power) for power in range(3)])

    def choose(sizes, log_predictive):
        chances = ((sizes + 1) * np.exp(log_predictive)).cumsum()
        return int(chances.searchsorted(0.6 * chances[-1]))  # the same "draw" for both

    def ours():
        rest = clusters - module.statistics(x, groups=old)
        new = choose(rest.count, prior.absorb(rest).predictive_logpdf(x))
        return rest + module.statistics(x, groups=new)

    def peer():
        rest, powers = sums.copy(), (1, x, x * x)
        rest[:, old] -= powers
        n, total, squares = rest
        count = COUNT + n
        loc = (COUNT * LOC + total) / count
        scale = SCALE + (squares + COUNT * LOC**2 - count * loc**2) / 2
        rest[:, choose(n, _log_student(x, loc, count, SHAPE + n / 2, scale))] += powers
        return rest

    np.testing.assert_allclose(ours().count, peer()[0])
    return Pair(ours, peer)
