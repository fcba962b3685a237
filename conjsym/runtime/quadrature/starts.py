"""Where a posterior can peak: at the likelihood's peak, at the prior's, or at a mix of the two."""

from dataclasses import replace
from itertools import product

import numpy as np

from conjsym.runtime.distributions.finite import entry_of
from conjsym.runtime.quadrature.charts import summed_terms
from conjsym.runtime.quadrature.surface import Surface, climb
from conjsym.runtime.quadrature.survey import survey
from conjsym.runtime.values import Real

# With so great a scale, a chart is straight.
_STRAIGHT = 1e30


def charted(surface: Surface) -> Surface:
    """The same kernel, with a start at each peak, on a chart in which its ridges are straight."""
    return straightened(surface, *mixed_starts(surface))


def mixed_starts(surface: Surface) -> tuple[Real, Real]:
    """Places to climb from, with their widths."""
    size = len(surface.bounds)
    straight = replace(surface, scales=np.full(size, _STRAIGHT))
    origin = np.zeros((1, size)), np.ones((1, size))
    of_rows = _swept(_part(surface, False), *origin, np.ones((1, size), bool), weighed=False)
    place, frame, *_ = climb(_part(straight, False).height, *_moved(surface, straight, *of_rows))
    width = _moved(straight, surface, place, np.linalg.norm(frame, axis=1))
    of_rows = width[0], np.minimum(width[1].diagonal(0, 1, 2), of_rows[1])
    of_prior = _swept(_part(surface, True), *origin, np.ones((1, size), bool))

    at_prior = _choices(size)
    mixes = np.where(at_prior, of_prior[0], of_rows[0]), np.where(at_prior, of_prior[1], of_rows[1])
    # Those at the prior's peak are held there while the others make the best of it.
    places, widths = _swept(surface, *mixes, ~at_prior)
    return np.concatenate([mixes[0], places]), np.concatenate([mixes[1], widths])


def straightened(surface: Surface, places: Real, widths: Real) -> Surface:
    straight = replace(surface, scales=np.full(len(surface.bounds), _STRAIGHT))
    straight.starts = _moved(surface, straight, places, widths)
    places = np.array([place for place, _ in straight.peaks])
    widths = np.sqrt([covariance.diagonal() for _, covariance in straight.peaks])
    scales = _STRAIGHT * (8 * widths[0] + 3 * np.ptp(places, axis=0))
    fitted = replace(surface, centres=_STRAIGHT * places[0], scales=scales)
    fitted.starts = _moved(straight, fitted, places, widths)
    return fitted


def _part(surface: Surface, of_prior: bool) -> Surface:
    def log_kernel(*arguments: Real) -> list[Real]:
        terms = enumerate(surface.log_kernel(*arguments))
        return [term for i, term in terms if (i in (surface.prior_terms or ())) == of_prior]

    return replace(surface, log_kernel=log_kernel)


def _choices(size: int) -> Real:
    """Which variables start at the prior's peak: any few, or of many, all or none but one."""
    if size <= 5:
        return np.array(list(product([False, True], repeat=size)))
    few = np.eye(size + 1, size, dtype=bool)
    return np.concatenate([few, ~few])


def _swept(
    surface: Surface, places: Real, widths: Real, is_free: Real, weighed: bool = True
) -> tuple[Real, Real]:
    """With each free variable moved in turn to its highest point, and the width of that peak."""
    places, widths = places.copy(), widths.copy()
    for axis in 2 * list(range(places.shape[1])):

        def heights(line: Real, axis: int = axis) -> list[Real]:
            points = np.where(np.arange(places.shape[1]) == axis, line[..., None], places)
            terms, log_slope = surface.terms(points)
            # Where rows say nothing of a variable, a faint pull keeps it from straying.
            pull = log_slope if weighed else -1e-4 * line**2
            return [*np.broadcast_arrays(*summed_terms(terms, pull)), *terms]

        v, h, _ = survey(heights, places.shape[:1])
        best = np.clip(np.fmax(h, -np.inf).argmax(axis=0), 1, len(v) - 2)
        width = np.minimum(entry_of(v, best + 1) - entry_of(v, best - 1), 1)
        for table, found in ((places, entry_of(v, best)), (widths, width)):
            table[:, axis] = np.where(is_free[:, axis], found, table[:, axis])
    return places, widths


def _moved(old: Surface, new: Surface, places: Real, widths: Real) -> tuple[Real, Real]:
    """Places on another chart, each with a frame of the same widths."""
    middle, low, high = (new.line(old.place(places + k * widths)) for k in (0, -0.5, 0.5))
    widths = np.fmin(np.fmax(high - low, 1e-15 * np.abs(middle) + 1e-100), 1)
    return middle, widths[..., None] * np.eye(places.shape[1])
