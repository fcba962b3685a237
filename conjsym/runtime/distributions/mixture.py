"""Finite mixtures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.finite import count_below, entry_of
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.special import log_mixture
from conjsym.runtime.values import Real, quietly, where


class Averaged(Distribution):
    """An average of other distributions, with the laws of total expectation and variance."""

    def _average(self, of: Callable[[Any], Real]) -> Real:
        raise NotImplementedError

    def mean(self) -> Real:
        return self._average(lambda part: part.mean())

    def var(self) -> Real:
        mean = self.mean()
        spread = self._average(lambda part: part.var() + (part.mean() - mean) ** 2)
        return where(np.isfinite(mean), spread, np.abs(mean))


class Mixture(Averaged):
    """Parts with their log weights, up to a constant."""

    has_atoms = True

    @quietly
    def __init__(self, parts: Sequence[Any], log_weights: Sequence[Real]) -> None:
        stacked = np.stack(np.broadcast_arrays(*log_weights))
        self.parts, self.log_total = parts, scipy.special.logsumexp(stacked, axis=0)
        self.weights = scipy.special.softmax(stacked, axis=0)

    @quietly
    def _average(self, of: Callable[[Any], Real]) -> Real:
        pairs = zip(self.weights, self.parts, strict=True)
        return sum(where(weight > 0, weight * of(part), 0.0) for weight, part in pairs)

    def _over_components(self, of: Callable[[Any], Real]) -> Real:
        return of(self) if self.discrete else self._average(lambda part: part._over_components(of))

    def support(self) -> tuple[Real, Real]:
        ends = np.stack(
            np.broadcast_arrays(*(end for part in self.parts for end in part.support()))
        )
        return np.nanmin(ends, axis=0), np.nanmax(ends, axis=0)

    @quietly
    def logpdf(self, x: Real) -> Real:
        pairs = zip(np.log(self.weights), self.parts, strict=True)
        return log_mixture(*(log_weight + part.logpdf(x) for log_weight, part in pairs))

    def cdf(self, x: Real) -> Real:
        return self._average(lambda part: part.cdf(x))

    def sf(self, x: Real) -> Real:
        return self._average(lambda part: part.sf(x))

    def _choose(self, index: Real, values: list[Real]) -> Real:
        index, *values = np.broadcast_arrays(index, *values)
        return entry_of(np.stack(values), index)

    def _centre(self) -> Real:
        centres = [part._centre() for part in self.parts]
        heights = np.stack(np.broadcast_arrays(*map(self.logpdf, centres)))
        return self._choose(np.fmax(heights, -np.inf).argmax(axis=0), centres)

    def _draw(self, shape: Any, rng: Any) -> Real:
        chosen = count_below(self.weights.cumsum(axis=0)[:-1], rng.random(shape))
        return self._choose(chosen, [part._draw(shape, rng) for part in self.parts])

    def _nodes(self, level: int, ndim: int) -> Nodes:
        return self._joined([part._nodes(level, ndim) for part in self.parts])

    def _inner_nodes(self, level: int, ndim: int) -> Nodes:
        return self._joined([part._inner_nodes(level, ndim) for part in self.parts])

    @quietly
    def _joined(self, of_parts: list[Nodes]) -> Nodes:
        rules = []
        for weight, (points, log_weights, rim) in zip(self.weights, of_parts, strict=True):
            log_weights = np.where(weight > 0, log_weights + np.log(weight), -np.inf)
            rules.append(np.broadcast_arrays(points, log_weights, rim))
        return Nodes(*map(np.concatenate, zip(*rules, strict=True)))


def mixture_of(*components: tuple[Any, Real]) -> Mixture:
    """From each component's distribution and log mass, or None if it has worked that out itself."""
    masses = [law.log_total if mass is None else mass for law, mass in components]
    if any(np.isnan(mass).any() for mass in masses):
        raise ValueError("a component of the mixture is improper, or could not be normalized")
    return Mixture([law for law, _ in components], masses)
