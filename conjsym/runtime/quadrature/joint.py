"""A joint distribution of several real variables, from its log kernel alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from conjsym.runtime.distributions.expectation import Nodes
from conjsym.runtime.distributions.finite import in_front
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.quadrature.charts import LogKernel
from conjsym.runtime.quadrature.method import integrated
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.values import Real, quietly


class Joint:
    """The density proportional to exp(sum(log_kernel(*xs, *arguments))) on a box, for a batch.

    If the model has a prior of its own, `prior_terms` has the place of each of its terms, with the
    places of the variables that the term holds.
    """

    rank = 0  # its variables lie on the first axis of a draw
    discrete = False

    @quietly
    def __init__(
        self,
        log_kernel: LogKernel,
        bounds: Sequence[tuple[Real, Real]],
        *arguments: Real,
        concave: bool = False,
        prior_terms: Mapping[int, Sequence[int]] | None = None,
    ) -> None:
        # np.broadcast takes at most 64 arrays, and a long vector has more bounds than that.
        columns = np.broadcast_arrays(*(end for pair in bounds for end in pair), *arguments)
        members = zip(*(column.flat for column in columns), strict=True)
        self.batch, size = columns[0].shape, 2 * len(bounds)
        self.bounds, self._rules = bounds, cache(self._rule)
        self.members: list[Any] = []
        for m in members:
            box = list(zip(m[:size:2], m[1:size:2], strict=True))
            self.members.append(
                integrated(Surface(log_kernel, box, m[size:], concave, prior_terms))
            )
        self.log_total = self._gather([member.log_total for member in self.members])[()]
        self.error = self._gather([member.error for member in self.members])[()]

    def _gather(self, results: Sequence[Any]) -> Real:
        """The members' results, with the batch on the last axes."""
        stacked = np.stack(results, axis=-1) if self.batch else np.asarray(results[0])[..., None]
        return stacked.reshape(stacked.shape[:-1] + self.batch)

    def support(self) -> Real:
        return np.transpose(self.bounds)

    def _centre(self) -> Real:
        return self._gather([member.centre() for member in self.members])

    @quietly
    def _draw(self, shape: Any, rng: Any) -> Real:
        owner = np.broadcast_to(
            np.arange(len(self.members)).reshape(self.batch), () if shape is None else shape
        )
        draws = np.empty((len(self.bounds), *owner.shape))
        for i, member in enumerate(self.members):
            draws[:, owner == i] = member.draw(np.sum(owner == i), rng)
        return draws

    @quietly
    def _rule(self, level: int) -> Real:
        rules = [np.array(member.nodes(level)) for member in self.members]
        longest = max(rule.shape[1] for rule in rules)
        padded = [
            np.pad(r, ((0, 0), (0, longest - r.shape[1])), constant_values=np.nan) for r in rules
        ]
        return self._gather(padded)

    def _nodes(self, level: int, ndim: int) -> Nodes:
        *points, logs, rim = (in_front(row, ndim) for row in self._rules(level))
        return Nodes(points, logs, np.nan_to_num(rim))

    _inner_nodes = _nodes

    def marginal(self, index: int) -> Distribution:
        return _Marginal(self, index)


@dataclass
class _Marginal(Distribution):
    """One variable of a joint distribution."""

    joint: Joint
    index: int

    @cached_property
    @quietly
    def _members(self) -> list[Any]:
        return [member.marginal(self.index) for member in self.joint.members]

    def _each(self, method: str, x: Real) -> Real:
        x, owner = np.broadcast_arrays(x, np.arange(len(self._members)).reshape(self.joint.batch))
        result = np.empty(x.shape)
        for i, member in enumerate(self._members):
            result[owner == i] = getattr(member, method)(x[owner == i].astype(float))
        return result[()]

    def support(self) -> tuple[Real, Real]:
        return self.joint.bounds[self.index]

    def logpdf(self, x: Real) -> Real:
        return self._each("logpdf", x)

    def cdf(self, x: Real) -> Real:
        return self._each("cdf", x)

    def sf(self, x: Real) -> Real:
        return self._each("sf", x)

    def ppf(self, q: Real) -> Real:
        return self._each("ppf", q)

    def isf(self, q: Real) -> Real:
        return self._each("isf", q)

    def mean(self) -> Real:
        return self._moment("mean")

    def var(self) -> Real:
        return self._moment("var")

    def _moment(self, name: str) -> Real:
        if not any(member.has_exact_marginals for member in self.joint.members):
            return getattr(super(), name)()
        return self.joint._gather([getattr(member, name)() for member in self._members])[()]

    def _centre(self) -> Real:
        return self.joint._centre()[self.index]

    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.joint._draw(shape, rng)[self.index]

    def _nodes(self, level: int, ndim: int) -> Nodes:
        nodes = self.joint._nodes(level, ndim)
        return nodes._replace(points=nodes.points[self.index])
