"""Where a few numbers remain, quadrature gives independent draws and the evidence."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from conjsym.runtime.distributions.finite import Finite, in_front
from conjsym.runtime.quadrature.charts import Improper, Inaccurate
from conjsym.runtime.quadrature.cubature import Grid
from conjsym.runtime.quadrature.iterated import Nested, Outer, paired
from conjsym.runtime.quadrature.lattice import Lattice
from conjsym.runtime.quadrature.panels import Numerical, in_batches
from conjsym.runtime.quadrature.starts import charted
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.sampling.marginal import Marginal
from conjsym.runtime.sampling.variables import Coordinates
from conjsym.runtime.values import Real

# The most work for one value of the density, at which each method still takes seconds.
_FOR_NESTING, _FOR_THREE = 2000, 400
_MOST_IN_ALL = 1e8  # of work in all, which takes a few seconds


def quadrature_of(marginal: Marginal) -> Any:
    """With `log_total`, `nodes` and `draw`. Raises Inaccurate where chains must take over."""
    unknowns = [marginal.remaining[name] for name in marginal.entry_names]
    if not unknowns:
        return _Point(marginal.terms({}, 1).sum())
    if any(each.variable.kind in ("unit_vector", "count_vector") for each in unknowns):
        raise Inaccurate
    if len(unknowns) == 1:
        return _Line(_law(unknowns[0], marginal.log_kernel))
    if len(unknowns) == 2 and not all(each.is_smooth for each in unknowns):
        return _Stepwise(unknowns, marginal.log_kernel)
    if len(unknowns) == 2:
        return _of_two_reals(marginal)
    if len(unknowns) == 3 and all(e.is_smooth for e in unknowns) and marginal.work < _FOR_THREE:
        return _within_allowance(marginal, lambda: Grid(charted(marginal.surface)))
    raise Inaccurate


def _of_two_reals(marginal: Marginal) -> Any:
    if marginal.work > _FOR_NESTING:
        return Grid(charted(marginal.surface))
    with suppress(Inaccurate, Improper):
        grid = Grid(charted(marginal.surface))
        # Rows that reach the unknowns directly, as Cauchy's do, may each raise a peak of their own.
        is_direct = not any(each.members for each in marginal.data.unknowns.values())
        if not is_direct or _holds_whole_lines(grid, marginal.surface):
            return grid
    return _within_allowance(marginal, lambda: Nested(marginal.surface))


def _within_allowance(marginal: Marginal, method: Callable[[], Any]) -> Any:
    marginal.allowance = _MOST_IN_ALL
    try:
        return method()
    finally:
        marginal.allowance = np.inf


def _holds_whole_lines(grid: Grid, surface: Surface) -> bool:
    """Whether a survey along some lines through its bulk finds no mass that it lacks."""
    for axis, x in enumerate(grid.draw(6, np.random.default_rng(0))):
        surveyed = Outer(surface, axis).given(x).log_total
        if not np.all(np.abs(surveyed - sum(grid.marginal_kernel(axis)(x))) < 1e-3):
            return False
    return True


def _law(unknown: Coordinates, log_kernel: Callable[..., Any], *arguments: Real) -> Any:
    if values := unknown.variable.values:
        points = in_front(np.array(values, float), np.ndim(*arguments or [0]))
        return Finite(values, np.fmax(sum(log_kernel(points, *arguments)), -np.inf))
    return (Numerical if unknown.is_smooth else Lattice)(log_kernel, *unknown.bounds, *arguments)


def _checked_law(law: Any) -> Any:
    if not isinstance(law, Finite):
        return law.checked()
    if not np.isfinite(law.log_total):
        raise Inaccurate
    return law


class _Point:
    def __init__(self, log_total: float) -> None:
        if not np.isfinite(log_total):
            raise Improper("in every direction")
        self.log_total = log_total

    def nodes(self, level: int) -> list[Real]:
        return [np.zeros(1), np.zeros(1)]

    def draw(self, count: int, rng: Any) -> Real:
        return np.empty((0, count))


class _Line:
    def __init__(self, law: Any) -> None:
        self.law = _checked_law(law)
        self.log_total = law.log_total

    def nodes(self, level: int) -> Any:
        return np.broadcast_arrays(*self.law._nodes(level + 3, 0))

    def draw(self, count: int, rng: Any) -> list[Real]:
        return [self.law._draw(count, rng)]


class _Stepwise:
    """Two numbers, of which one is discrete: its own law, and then the other's given it."""

    def __init__(self, unknowns: list[Coordinates], log_kernel: Callable[..., Any]) -> None:
        self.way = -1 if unknowns[0].is_smooth else 1
        outer, inner = unknowns[:: self.way]
        self.given = partial(_law, inner, lambda y, x: log_kernel(*(x, y)[:: self.way]))
        self._left = 20_000  # inner totals
        self.outer = _checked_law(_law(outer, self._totals))
        self.log_total = self.outer.log_total

    def _totals(self, x: Real) -> list[Real]:
        self._left -= np.size(x)
        if self._left < 0 and "outer" not in vars(self):
            raise Inaccurate
        totals = in_batches(lambda part: self.given(part).log_total, x)
        if np.isnan(totals[np.isfinite(x)]).any():
            raise Inaccurate
        return [totals]

    def nodes(self, level: int) -> list[Real]:
        first = np.broadcast_arrays(*(rule := self.outer._nodes(level, 0)))
        kept = type(rule)(*(column[first[1] > -60] for column in first))
        x, y, *rest = paired(kept, self.given(kept.points)._nodes(level + 2, 1))
        return [*(x, y)[:: self.way], *rest]

    def draw(self, count: int, rng: Any) -> list[Real]:
        x, y = self.outer._draw(count, rng), np.empty(count)
        for value in np.unique(x):
            y[x == value] = self.given(value)._draw(np.sum(x == value), rng)
        return [x, y][:: self.way]
