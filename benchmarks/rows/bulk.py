"""Updates on ten million rows."""

import tracemalloc

import numpy as np
import pandas as pd
from conjugate import distributions, models

import conjsym
from benchmarks.harness import Pair, faster, row, within

SIZE, GROUPS = 10**7, 10**4


def _peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@row("Update on 10^7 normal rows", faster(2))
def normal_rows():
    x = np.random.default_rng(0).normal(3, 2, SIZE)
    prior = conjsym.derive("normal(x|mu,sigma)").load().Prior(loc=0, count=1, shape=2, scale=3)
    theirs = distributions.NormalInverseGamma(mu=0, nu=1, alpha=2, beta=3)

    def ours():
        return prior.update(x)

    def peer():
        return models.normal(x_total=x.sum(), x2_total=(x**2).sum(), n=len(x), prior=theirs)

    np.testing.assert_allclose(ours().scale, peer().beta)
    note = f"{_peak_memory(ours) / 1e6:.1f} MB of temporaries for {x.nbytes / 1e6:.0f} MB of rows"
    return Pair(ours, peer, note)


@row("Update on 10^7 Poisson rows, validated", within(2), "`x.sum()`")
def poisson_rows():
    x = np.random.default_rng(0).poisson(3, SIZE)
    prior = conjsym.derive("poisson(x|lam)").load().Prior(shape=2, rate=1)
    assert prior.update(x).shape == 2 + x.sum()
    return Pair(lambda: prior.update(x), x.sum)


@row("10^7 rows into 10^4 groups", faster(3), "pandas `groupby` and conjugate-models")
def grouped_rows():
    rng = np.random.default_rng(0)
    x, codes = rng.poisson(3, SIZE), rng.integers(GROUPS, size=SIZE)
    frame = pd.DataFrame({"x": x, "code": codes})
    prior = conjsym.derive("poisson(x|lam)").load().Prior(shape=np.full(GROUPS, 2.0), rate=1)
    theirs = distributions.Gamma(alpha=2, beta=1)

    def ours():
        return prior.update(x, groups=codes)

    def peer():
        totals = frame.groupby("code")["x"].agg(["sum", "size"])
        return models.poisson_gamma(x_total=totals["sum"], n=totals["size"], prior=theirs)

    np.testing.assert_allclose(ours().shape, peer().alpha)
    return Pair(ours, peer)
