"""Distributions of a function of the parameters, or given them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from conjsym.runtime.distributions.expectation import (
    Nodes,
    Pick,
    central,
    converge_inside_bounds,
    expect,
    run_on_nodes,
    with_values,
)
from conjsym.runtime.distributions.finite import count_below, entry_of
from conjsym.runtime.distributions.mixture import Averaged
from conjsym.runtime.distributions.univariate import Discrete, Distribution
from conjsym.runtime.values import Real, quietly, where


@dataclass
class Compound(Averaged):
    """A distribution whose arguments are random: `given` picks them and returns it."""

    given: Callable[[Pick], Any]
    exact_logpdf: Callable[[Real], Real] | None = None
    _rules: dict[tuple[int, int, bool], tuple[Any, Real, Real, int]] = field(
        default_factory=dict, repr=False
    )

    @quietly
    def _rule(self, level: int, ndim: int, inner: bool = False) -> tuple[Any, Real, Real, int]:
        if (level, ndim, inner) not in self._rules:
            self._rules[level, ndim, inner] = run_on_nodes(self.given, level, ndim, inner)
        return self._rules[level, ndim, inner]

    def _average(self, of: Callable[[Any], Real], x: Real = 0.0, floor: float = 0.0) -> Real:
        ndim = max(np.ndim(x), self._ndim)

        def at_level(level: int, inner: bool) -> tuple[Real, Real, Real, int]:
            part, log_weights, rim, depth = self._rule(level, ndim, inner)
            if floor and rim is not None:  # a probability has no tail to probe
                log_weights, rim = np.where(rim > 0, -np.inf, log_weights), 0
            return of(part) + floor, log_weights, rim, depth

        return converge_inside_bounds(at_level) - floor

    @cached_property
    def _ndim(self) -> int:
        return np.ndim(self._centre())

    def support(self) -> tuple[Real, Real]:
        part, log_weights, _, depth = self._rule(0, self._ndim)
        low, high, _ = np.broadcast_arrays(*part.support(), log_weights)
        return np.nanmin(low, tuple(range(depth))), np.nanmax(high, tuple(range(depth)))

    @quietly
    def logpdf(self, x: Real) -> Real:
        if self.exact_logpdf:
            return self.exact_logpdf(x)
        return np.log(self._average(lambda part: part.pdf(x), x))

    def cdf(self, x: Real) -> Real:
        # The floor asks for absolute accuracy: a tail of 1e-200 need not settle to eight digits.
        return np.clip(self._average(lambda part: part.cdf(x), x, floor=1e-2), 0, 1)

    def sf(self, x: Real) -> Real:
        return np.clip(self._average(lambda part: part.sf(x), x, floor=1e-2), 0, 1)

    def _by_entry(self) -> None:
        return None

    def _centre(self) -> Real:
        return self.given(central)._centre()

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.given(lambda distribution: distribution._draw(shape, rng))._draw(shape, rng)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        *rule, depth = run_on_nodes(lambda pick: pick(self.given(pick)), level, ndim)
        return Nodes(*(a.reshape(-1, *a.shape[depth:]) for a in np.broadcast_arrays(*rule)))


class CompoundCounts(Compound, Discrete):
    """The same, of a whole number."""


def _confirmed(found: Real, draws: Real) -> Real:
    """A quadrature's mean, or that of the draws where they have met what it missed."""
    mean, error = draws.mean(axis=0), draws.std(axis=0) / len(draws) ** 0.5
    is_dwarfed = (draws.min(axis=0) >= 0) & (mean > 1e3 * found)  # by Markov's inequality
    missed = is_dwarfed | (np.abs(found - mean) > 4 * error)
    return where(missed & np.isfinite(found), mean, found)


@dataclass
class Sampled(Distribution):
    """Any function of the parameters.

    Its moments are by quadrature. Its probabilities come from 400,000 draws with a fixed seed,
    so their standard error is at most 0.0008.
    """

    value: Callable[[Pick], Real]
    jumps: bool = False  # then no quadrature converges, and the moments come from the draws too
    peaks: bool = False  # then a quadrature may step over one, so the draws check it
    has_atoms = True

    @cached_property
    @quietly
    def _draws(self) -> Real:
        shape = (400_000, *np.shape(self._centre()))
        return np.sort(with_values(self._draw(shape, np.random.default_rng(0))), axis=0)

    def support(self) -> tuple[Real, Real]:
        return self._draws[0], self._draws[-1]

    def logpdf(self, x: Real) -> Real:
        raise ValueError("this quantity has no density in closed form: use cdf, ppf or rvs")

    def cdf(self, x: Real) -> Real:
        return count_below(self._draws, x) / len(self._draws)

    def ppf(self, q: Real) -> Real:
        index = np.clip(np.multiply(q, len(self._draws)), 0, len(self._draws) - 1)
        found = entry_of(self._draws, np.intp(index + np.zeros(self._draws.shape[1:])))
        return where(np.abs(np.subtract(q, 0.5)) <= 0.5, found, np.nan)

    def isf(self, q: Real) -> Real:
        return self.ppf(np.subtract(1, q))

    def mean(self) -> Real:
        if self.jumps:
            return self._draws.mean(axis=0)
        found = expect(self.value, np.ndim(self._centre()))
        if np.isnan(found).any():
            with_values(self._draws)
        return _confirmed(found, self._draws) if self.peaks else found

    def var(self) -> Real:
        mean = self.mean()
        if self.jumps:
            return self._draws.var(axis=0)
        spread = expect(lambda pick: (self.value(pick) - mean) ** 2, np.ndim(mean))
        if self.peaks:
            spread = _confirmed(spread, (self._draws - mean) ** 2)
        return where(np.isfinite(mean), spread, np.abs(mean))

    def _by_entry(self) -> None:
        return None

    @quietly
    def _centre(self) -> Real:
        return self.value(central)

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.value(lambda distribution: distribution._draw(shape, rng))
