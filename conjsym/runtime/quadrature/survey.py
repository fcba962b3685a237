"""Finding every peak on a line."""

from collections.abc import Callable, Sequence

import numpy as np

from conjsym.runtime.distributions.finite import in_front
from conjsym.runtime.values import Real


def take_rows(table: Real, index: Real) -> Real:
    return table[index] if table.ndim == 1 else np.take_along_axis(table, index, 0)


def _is_sharp_peak(h: Real, drop: float) -> Real:
    left, middle, right = h[:-2], h[1:-1], h[2:]
    is_peak = (middle >= left) & (middle > right)
    return is_peak & (middle - np.minimum(left, right) > drop + 1e-12 * np.abs(middle))


def survey(
    heights: Callable[[Real], Sequence[Real]], shape: tuple[int, ...], known: Sequence[Real] = ()
) -> tuple[Real, Real, Real]:
    """Scan the line, then zoom in on each local peak until it is resolved.

    `heights` gives the height, its rounding error, and its terms, and the first two are returned
    after the places. A narrow peak of the prior or of the likelihood can hide in the sum, on the
    other's slope, but not in its own term.
    """
    # The offset keeps the scan off round numbers, where a formula may be 0/0.
    line = 3 * np.sinh(np.linspace(-5, 5, 71 if np.prod(shape) > 20 else 301)) + 0.0137
    v = in_front(line, len(shape)) + np.zeros(shape)
    if known:
        v = np.sort(np.concatenate([v, [place + np.zeros(shape) for place in known]]), axis=0)
    # With uneven steps, two zooms that overlap share no point, which would hide one side of a peak.
    first, between = heights(v), in_front(np.linspace(0, 1, 14)[1:-1] ** 1.07, len(shape) + 1)
    peaked = (i for i, h in enumerate(first) if i > 1 and np.shape(h) == v.shape)
    watched = [0, 1, *(i for i in peaked if _is_sharp_peak(first[i], 0.5).any())]
    tracks = [first[i] for i in watched]
    for _ in range(24):
        sharp = _is_sharp_peak(tracks[0], 2)
        for term in tracks[2:]:
            sharp |= _is_sharp_peak(term, 0.5)
        sharp &= v[2:] - v[:-2] > 1e-14 * np.abs(v[1:-1])
        if not sharp.any():
            break
        count = min(6, sharp.sum(axis=0).max())
        # A member with fewer peaks spends the rest on its widest gaps, so that no points merge.
        urgency = np.where(sharp, -tracks[0][1:-1], v[:-2] - v[2:])
        highest = np.lexsort((urgency, ~sharp), axis=0)[:count]
        start, end = take_rows(v, highest), take_rows(v, highest + 2)
        fresh = (start + (end - start) * between).reshape(-1, *shape)
        v, found = np.concatenate([v, fresh]), heights(fresh)
        order = np.argsort(v, axis=0)
        v = take_rows(v, order)
        tracks = [
            take_rows(np.concatenate([track, found[i]]), order)
            for i, track in zip(watched, tracks, strict=True)
        ]
    return v, tracks[0], tracks[1]
