"""A batch of distributions that must be worked out one at a time."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from conjsym.runtime.distributions.expectation import Nodes, TooManyNodes
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.values import Real


class Members(Distribution):
    """The batch's axis comes just before the axes of one draw."""

    def __init__(self, laws: Sequence[Any]) -> None:
        self.laws, self.rank = laws, laws[0].rank

    @property
    def batch(self) -> tuple[int, ...]:
        return (len(self.laws),)

    @property
    def log_total(self) -> Real:
        return np.array([law.log_total for law in self.laws])

    @property
    def error(self) -> Real:
        return np.array([law.error for law in self.laws])

    @property
    def weights(self) -> Real:
        return np.stack([law.weights for law in self.laws], axis=-1)

    def _joined(self, results: Iterable[Real]) -> Real:
        return np.stack(list(results), axis=-1 - self.rank)

    def _with_own(self, x: Real) -> Iterator[tuple[Any, Real]]:
        """Each member with its share of an argument that broadcasts against the batch."""
        spread = x + np.zeros(self.batch + (1,) * self.rank)
        return zip(self.laws, np.moveaxis(spread, -1 - self.rank, 0), strict=True)

    def support(self) -> tuple[Real, Real]:
        low, high = map(self._joined, zip(*(law.support() for law in self.laws), strict=True))
        return low, high

    def logpdf(self, x: Real) -> Real:
        return np.stack([law.logpdf(own) for law, own in self._with_own(x)], axis=-1)

    def cdf(self, x: Real) -> Real:
        return self._joined(law.cdf(own) for law, own in self._with_own(x))

    def sf(self, x: Real) -> Real:
        return self._joined(law.sf(own) for law, own in self._with_own(x))

    def ppf(self, q: Real) -> Real:
        pairs = ((law, q) for law in self.laws) if self.rank else self._with_own(q)
        return self._joined(law.ppf(own) for law, own in pairs)

    def isf(self, q: Real) -> Real:
        return self.ppf(np.subtract(1, q))

    def mean(self) -> Real:
        return self._joined(law.mean() for law in self.laws)

    def var(self) -> Real:
        return self._joined(law.var() for law in self.laws)

    def _centre(self) -> Real:
        return self._joined(law._centre() for law in self.laws)

    def _by_entry(self) -> None:
        return None

    def _draw(self, shape: Any, rng: Any) -> Real:
        each = np.broadcast_shapes(shape or (), self.batch)[:-1]
        return self._joined(law._draw(each or None, rng) for law in self.laws)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        raise TooManyNodes
