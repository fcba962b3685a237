"""The choice of a method for a joint integral, and its check by another."""

from contextlib import suppress
from typing import Any

import numpy as np

from conjsym.runtime.quadrature.charts import Inaccurate
from conjsym.runtime.quadrature.cubature import Grid
from conjsym.runtime.quadrature.importance import ImportanceSample
from conjsym.runtime.quadrature.iterated import Independent, Nested
from conjsym.runtime.quadrature.starts import charted
from conjsym.runtime.quadrature.surface import Surface


def integrated(surface: Surface) -> Any:
    """A grid is quickest. Where a prior may conflict with the rows, it needs a second opinion."""
    size, has_prior = len(surface.bounds), surface.prior_terms is not None
    if has_prior and _is_a_product(surface):
        return Independent(surface)
    if not has_prior:
        with suppress(Inaccurate):
            return Grid(surface) if size <= 3 else ImportanceSample(surface)
    if size == 2:
        return _of_two(surface)
    surface = charted(surface)
    with suppress(ValueError):
        if size == 3 and has_prior:
            grid, sample = Grid(surface), ImportanceSample(surface, 40_000, 0.1)
            if abs(grid.log_total - sample.log_total) < 5 * sample.error + 1e-3:
                grid.second_opinion = sample
                return grid
    return ImportanceSample(surface)


def _of_two(surface: Surface) -> Any:
    nested = Nested(surface)

    def agrees(log_total: float) -> bool:
        # Rounding far from 0 must not excuse the loss of a funnel's neck.
        rounding = min(2 * nested.outer.precision, 8e-4 + 1e-13 * abs(log_total))
        return bool(abs(log_total - nested.log_total) < 1e-5 + rounding)

    with suppress(ValueError):
        surface = charted(surface)
        nested.peaks = [surface.place(place) for place, _ in surface.peaks]
        if agrees((grid := Grid(surface)).log_total):
            grid.second_opinion = nested
            return grid
    if not agrees(nested.marginal(1 - nested.axis).log_total):
        raise Inaccurate("the normalizer differs with the order of integration")
    return nested


def _is_a_product(surface: Surface) -> bool:
    """Whether each of the prior's terms has one variable, and there are no rows to tie them."""
    own = surface.prior_terms or {}
    points = np.linspace(0.3, 0.9, len(surface.bounds)) * np.array([[-3], [1], [2]])
    of_rows = (term for i, term in enumerate(surface.terms(points)[0]) if i not in own)
    return (
        bool(own) and all(len(axes) == 1 for axes in own.values()) and not any(map(np.any, of_rows))
    )
