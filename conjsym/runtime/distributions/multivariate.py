"""What every distribution of a vector or matrix offers. Leading axes are a batch, or draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from conjsym.runtime.distributions.compound import Compound, Sampled
from conjsym.runtime.distributions.expectation import (
    Nodes,
    Pick,
    TooManyNodes,
    central,
    converge,
    run_on_nodes,
    with_values,
)
from conjsym.runtime.distributions.finite import count_below, entry_of
from conjsym.runtime.distributions.members import Members
from conjsym.runtime.distributions.mixture import Mixture
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.linear_algebra import lift
from conjsym.runtime.values import Floats, Real, generator_of, quietly


def leading_shape(shape: Any) -> tuple[int, ...]:
    return () if shape is None else tuple(np.atleast_1d(shape))


class ArrayDistribution:
    """A distribution of a vector or matrix. Variances and intervals are those of each entry.

    What a family has no formula for comes from draws with a fixed seed.
    """

    discrete = False
    error: Real = 0.0
    is_vectorized = True  # if not, a batch must be made of its members' own distributions

    @property
    def rank(self) -> int:
        return 1

    @property
    def batch(self) -> tuple[int, ...]:
        return np.shape(self._centre())[: -self.rank]

    def _draw(self, shape: Any, rng: Any) -> Real:
        raise NotImplementedError

    def _nodes(self, level: int, ndim: int) -> Nodes:
        raise TooManyNodes

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        return self._nodes(level, ndim)

    def _by_entry(self) -> Distribution | None:
        """The entries as a batch of numbers, where their laws have formulas."""
        return None

    @cached_property
    def _members(self) -> Members:
        arguments = (getattr(self, name) for name in cast(Any, self).__dataclass_fields__)
        return Members(list(map(type(self), *arguments)))

    def _centre(self) -> Real:
        return self.mean()

    def support(self) -> tuple[Floats, Floats]:
        raise ValueError("this vector or matrix has no bounds entry by entry to search between")

    def logpdf(self, x: Real) -> Floats:
        raise ValueError("this quantity has no density in closed form: use its draws")

    def pdf(self, x: Real) -> Floats:
        return np.exp(self.logpdf(x))

    def rvs(self, size: Any = None, random_state: Any = None) -> Floats:
        return self._draw(self.batch or None if size is None else size, generator_of(random_state))

    @cached_property
    def _draws(self) -> Real:
        """Those of each entry, in order along the last axis."""
        count = np.clip(4_000_000 // np.size(self._centre()), 10_000, 200_000)
        with np.errstate(all="ignore"):
            draws = with_values(self._draw(count, np.random.default_rng(0)))
        draws = np.moveaxis(draws, 0, -1).astype(float, "C")
        draws.sort()
        return draws

    def _in_order(self, rank: Real) -> Real:
        """For each entry, the draw that has so many below it."""
        return entry_of(
            np.moveaxis(self._draws, -1, 0), rank + np.zeros(self._draws.shape[:-1], int)
        )

    def mean(self) -> Floats:
        entries = self._by_entry()
        return entries.mean() if entries else self._draws.mean(axis=-1)

    def var(self) -> Floats:
        entries = self._by_entry()
        return entries.var() if entries else self._draws.var(axis=-1)

    def std(self) -> Floats:
        return np.sqrt(self.var())

    def cdf(self, x: Real) -> Floats:
        if entries := self._by_entry() or (self._members if self.batch else None):
            return entries.cdf(x)
        below, count = np.zeros(np.shape(x), int), self._draws.shape[-1]
        for bit in reversed(range(count.bit_length())):
            trial = np.minimum(below + (1 << bit), count)
            below = np.where(self._in_order(trial - 1) <= x, trial, below)
        return below / count

    def sf(self, x: Real) -> Floats:
        entries = self._by_entry()
        return entries.sf(x) if entries else 1 - self.cdf(x)

    def ppf(self, q: Real) -> Floats:
        if not np.all(np.abs(np.subtract(q, 0.5)) <= 0.5):
            raise ValueError(f"a quantile's level lies between 0 and 1, not {q}")
        if entries := self._by_entry() or (self._members if self.batch else None):
            return entries.ppf(q)
        rank = np.rint(np.multiply(q, self._draws.shape[-1] - 1)).astype(np.intp)
        return self._in_order(rank)

    def interval(self, confidence: float) -> tuple[Floats, Floats]:
        if not 0 <= confidence <= 1:
            raise ValueError(f"an interval's level lies between 0 and 1, not {confidence}")
        return self.ppf((1 - confidence) / 2), self.ppf((1 + confidence) / 2)

    def part(self, index: Any) -> Any:
        """That of one entry, or of a slice."""
        return (Sampled if isinstance(index, int) else Drawn)(lambda pick: pick(self)[..., index])


@dataclass
class Entries(ArrayDistribution):
    """Independent entries, whose laws are a batch along the last axis."""

    each: Distribution

    def _by_entry(self) -> Distribution:
        return self.each

    def _centre(self) -> Real:
        return self.each._centre()

    def logpdf(self, x: Real) -> Real:
        return np.sum(self.each.logpdf(np.asarray(x)), axis=-1)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.each._draw((*leading_shape(shape), np.shape(self._centre())[-1]), rng)

    def power(self, exponent: float) -> "Entries":
        return Entries(self.each.power(exponent))

    def sqrt(self) -> "Entries":
        return self.power(0.5)


class ArrayMixture(ArrayDistribution):
    """From each component's distribution and log mass."""

    def __init__(self, *components: tuple[ArrayDistribution, Real]) -> None:
        self.parts = [law for law, _ in components]
        self._whole = Mixture(self.parts, [mass for _, mass in components])
        self.weights, self.log_total = self._whole.weights, self._whole.log_total
        self._lifted = [lift(weight, self.rank) for weight in self.weights]

    @property
    def rank(self) -> int:
        return self.parts[0].rank

    @quietly
    def _by_entry(self) -> Distribution | None:
        entries = [part._by_entry() for part in self.parts]
        return Mixture(entries, [*map(np.log, self._lifted)]) if all(entries) else None

    def logpdf(self, x: Real) -> Real:
        return self._whole.logpdf(x)

    def mean(self) -> Real:
        return sum(w * part.mean() for w, part in zip(self._lifted, self.parts, strict=True))

    def _draw(self, shape: Any, rng: Any) -> Real:
        chosen = count_below(self.weights.cumsum(axis=0)[:-1], rng.random(shape))
        return np.choose(lift(chosen, self.rank), [part._draw(shape, rng) for part in self.parts])


class _OfOneMember(ArrayDistribution):
    is_vectorized = False

    @property
    def rank(self) -> int:
        return np.ndim(self._centre())


@dataclass
class Drawn(_OfOneMember):
    """Any array that is a function of the parameters."""

    value: Callable[[Pick], Real]

    def _centre(self) -> Real:
        return self.value(central)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.value(lambda distribution: distribution._draw(shape, rng))


@dataclass
class ArrayCompound(_OfOneMember):
    """An array whose distribution depends on some numbers: `given` picks them and returns it."""

    given: Callable[[Pick], Any]

    def _average(self, of: Callable[[Any], Real], rank: int = 1) -> Real:
        def at_level(level: int) -> tuple[Real, Real, Real, int]:
            part, log_weights, rim, depth = run_on_nodes(self.given, level, 0)
            return of(part), lift(log_weights, rank), lift(rim, rank), depth

        return converge(at_level)

    def logpdf(self, x: Real) -> Real:
        return np.log(self._average(lambda part: part.pdf(x), rank=0))

    def mean(self) -> Real:
        return self._average(lambda part: part.mean(), np.ndim(self._centre()))

    def var(self) -> Real:
        mean = self.mean()
        return self._average(lambda part: part.var() + (part.mean() - mean) ** 2, mean.ndim)

    def _centre(self) -> Real:
        return self.given(central)._centre()

    def dot(self, weights: Real) -> Distribution:
        return Compound(lambda pick: self.given(pick).dot(weights))

    def part(self, index: Any) -> Any:
        return (Compound if isinstance(index, int) else ArrayCompound)(
            lambda pick: self.given(pick).part(index)
        )

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.given(lambda distribution: distribution._draw(shape, rng))._draw(shape, rng)
