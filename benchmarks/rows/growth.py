"""The same work at ten times the size. A target allows twice what the job itself needs."""

from itertools import count

import numpy as np

import conjsym
from benchmarks.harness import Pair, row, within

LINEAR, QUADRATIC = within(20), within(200)
_FRESH = count()


def _grows(name, usual, target):
    """Register a function from a size to a piece of work."""

    def register(work):
        def prepare():
            return Pair(work(10 * usual), work(usual))

        row(name.format(f"{10 * usual:,}"), target, f"The same with {usual:,}")(prepare)

    return register


def _deriving(model):
    """Each call has symbols of its own, so that SymPy remembers nothing of the last."""
    return lambda: conjsym.derive(model.replace("@", f"v{next(_FRESH)}_")).source()


@_grows("Deriving a formula of {} terms", 4, LINEAR)
def terms(size):
    powers = " + ".join(f"@x^{k + 1}" for k in range(size))
    return _deriving(f"p(@x|@t) propto exp(-@t*({powers})); 0 < @x < 1; @t > 0")


@_grows("Deriving a product of {} Poisson rates", 2, LINEAR)
def parameters(size):
    return _deriving(" * ".join(f"poisson(@x{k}|@r{k})" for k in range(size)))


@_grows("Deriving {} normal means with one sigma", 2, LINEAR)
def tied_parameters(size):
    return _deriving(" * ".join(f"normal(@x{k}|@m{k},@w)" for k in range(size)))


@_grows("Deriving a power series on {} values", 15, LINEAR)
def support(size):
    return _deriving(f"p(@x|@t) propto exp(@t*@x^2); @x in 1..{size}")


@_grows("Deriving a beta-binomial of {} trials, with a statistic for each", 5, QUADRATIC)
def support_by_value(size):
    return _deriving(f"beta_binomial(@x|{size},@a,@b)")


def _normal(members=()):
    module = conjsym.derive("normal(x|mu,sigma)").load()
    return module.Prior(loc=np.zeros(members), count=1, shape=2, scale=3)


@_grows("Update on {} normal rows", 10**6, LINEAR)
def rows(size):
    prior, x = _normal(), np.random.default_rng(0).normal(size=size)
    return lambda: prior.update(x)


@_grows("Update and intervals for {} groups of 10 rows", 10**4, LINEAR)
def groups(size):
    prior, rng = _normal(size), np.random.default_rng(0)
    x, codes = rng.normal(size=10 * size), rng.integers(size, size=10 * size)
    return lambda: prior.update(x, groups=codes).interval()


@_grows("10^6 labels of {} categories", 10**4, LINEAR)
def categories(size):
    prior = conjsym.derive("categorical(x|p)").load().Prior(concentration=np.ones(size))
    x = np.random.default_rng(0).integers(size, size=10**6)
    return lambda: prior.update(x)


@_grows("Regression on 10^5 rows of {} columns", 20, QUADRATIC)
def columns(size):
    module = conjsym.derive("normal(y|dot(x,beta),sigma); covariate x").load()
    x = np.random.default_rng(0).normal(size=(10**5, size + 1))
    y, x = x[:, 0].copy(), x[:, 1:].copy()
    return lambda: module.Prior.from_observations(y, x)


@row("Deriving a regression of ten terms", within(3), "The `dot` form")
def ten_terms():
    terms, columns = " + ".join(f"@b{k}*@x{k}" for k in range(9)), (f"@x{k}" for k in range(9))
    by_terms = f"normal(@y|@a + {terms}, @s); covariate {', '.join(columns)}"
    return Pair(_deriving(by_terms), _deriving("normal(@y|dot(@x,@b),@s); covariate @x"))
