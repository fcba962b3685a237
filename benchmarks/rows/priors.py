"""A Poisson rate under a log-normal prior, which is only functionally conjugate."""

import numpy as np

import conjsym
from benchmarks.harness import Pair, faster, row, within

DRAWS, WARM_UP = 1000, 200


def _prior():
    return conjsym.derive("poisson(x|lam); lam ~ lognormal(m,s)").load().Prior(m=0, s=1)


def _nuts(x):
    """A compiled chain of draws, which starts after the warm-up."""
    # Imported here so that the other rows do not load JAX.
    import jax
    import numpyro
    from numpyro import distributions, infer

    numpyro.enable_x64()

    def model(rows):
        lam = numpyro.sample("lam", distributions.LogNormal(0, 1))
        numpyro.sample("x", distributions.Poisson(lam), obs=rows)

    rows, kernel = jax.numpy.asarray(x), infer.NUTS(model)
    start = kernel.init(jax.random.PRNGKey(0), WARM_UP, model_args=(rows,))

    def step(state, _):
        state = kernel.sample(state, (rows,), {})
        return state, state.z["lam"]  # the log of the rate

    warm, _ = jax.lax.scan(step, start, length=WARM_UP)
    chain = jax.jit(lambda state: jax.lax.scan(step, state, length=DRAWS)[1])
    return lambda: np.exp(np.asarray(chain(warm)))


@row("Mean and interval under a log-normal prior, 10^5 rows", faster(100), "NumPyro's NUTS")
def beside_nuts():
    x = np.random.default_rng(0).poisson(3, 10**5)
    prior, draw = _prior(), _nuts(x)

    def ours():
        posterior = prior.update(x)
        return posterior.mean().lam, *posterior.interval(0.95).lam

    def peer():
        draws = draw()
        return draws.mean(), *np.quantile(draws, [0.025, 0.975])

    # With 1,000 correlated draws, a tail quantile is good to about 0.15 standard deviations.
    gap = np.abs(np.subtract(ours(), peer())).max() / prior.update(x).variance().lam ** 0.5
    assert gap < 0.5
    return Pair(ours, peer, f"they agree within {gap:.2f} sd")


def _beside_gamma(x):
    own, gamma = _prior(), conjsym.derive("poisson(x|lam)").load().Prior(shape=2, rate=1)
    assert own.update(x).sum_x == gamma.update(x).shape - 2
    return Pair(lambda: own.update(x), lambda: gamma.update(x))


@row("Update on 10^5 rows under a log-normal prior", within(1.2), "The gamma prior")
def many_rows():
    return _beside_gamma(np.random.default_rng(0).poisson(3, 10**5))


@row("Update on one row under a log-normal prior", within(1.2), "The gamma prior")
def one_row():
    return _beside_gamma(3)
