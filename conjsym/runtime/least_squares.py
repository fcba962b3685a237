"""Sums of squares as triangular systems, which pool without squaring their condition number.

A system is a matrix [A b] that stands for |A v - b|^2.
"""

from collections.abc import Sequence

import numpy as np
import scipy

from conjsym.runtime.linear_algebra import (
    concatenate,
    definiteness,
    diagonal,
    lift,
    lowest,
    matvec,
    outer,
    solve,
    squared_length,
    upper_root,
)
from conjsym.runtime.special import ratio
from conjsym.runtime.values import Real, everywhere, is_finite


def _column_lengths(matrix: Real) -> Real:
    return np.sqrt(np.einsum("...ij,...ij->...j", matrix, matrix))


def full_rank(triangular: Real) -> Real:
    """Positive just if no column is, to rounding, a combination of those before it."""
    return lowest(np.abs(diagonal(triangular)) - 1e-11 * _column_lengths(triangular))


def anchored(root: Real, centre: Real) -> Real:
    """The system of |root (v - centre)|^2, in LAPACK's order."""
    size = root.shape[-1]
    # Not by NumPy's BLAS, whose threads would then spin while SciPy's pool the system.
    target = np.einsum("...ij,...j->...i", root, centre + np.zeros(size))
    system = np.empty((*target.shape[:-1], size + 1, size)).mT
    system[..., :-1], system[..., -1] = root, target
    return system


def through(root: Real, matrix: Real, centre: Real) -> Real:
    """The system of |root (matrix v - centre)|^2."""
    return root @ concatenate(matrix, lift(centre))


def system_of_rows(total: Real, mean: Real, root: Real) -> Real:
    """A system with the same sum of squares as the rows: their mean, and a root of their scatter.

    The mean stays a row of its own. Adding it to the scatter would square the condition number.
    """
    used = root.any(axis=-1).reshape(-1, root.shape[-2]).any(axis=0)
    first = lift(np.sqrt(total)) * mean
    return np.concatenate([first[..., None, :], root[..., used, :]], axis=-2)


def pooled(*parts: Real, weights: Sequence[Real] = ()) -> Real:
    """The triangular system equal to the sum of these, each times its weight if it has one."""
    systems = list(parts)
    for i, weight in enumerate(weights):
        if not everywhere(weight == 1):
            systems[i] = lift(np.sqrt(weight), 2) * systems[i]
    width = systems[0].shape[-1]
    if batch := np.broadcast_shapes(*(system.shape[:-2] for system in systems)):
        short = max(width - sum(system.shape[-2] for system in systems), 0)
        systems.append(np.zeros((short, width)))
        spread = [np.broadcast_to(system, batch + system.shape[-2:]) for system in systems]
        triangle: Real = np.linalg.qr(np.concatenate(spread, axis=-2), "r")
    else:
        triangle = _add_rows(width, [system for system in systems if system.size])
    # What is left of a column that the earlier ones explain exactly is only rounding.
    lengths, pivots = _column_lengths(triangle), np.einsum("...ii->...i", triangle)
    pivots *= (np.abs(pivots) > 2e-15 * lengths) | np.isinf(lengths)
    triangle *= np.where(pivots < 0, -1.0, 1.0)[..., None]
    return triangle


def _add_rows(width: int, systems: list[Real]) -> Real:
    """LAPACK's tpqrt adds rows to a triangle in O(rows * width^2), where QR would start afresh."""
    triangle = np.zeros((width, width), order="F")
    if systems and len(systems[0]) <= width:
        first = systems.pop(0)
        is_triangular = scipy.linalg.bandwidth(first[:, : len(first)])[0] == 0
        triangle[: len(first)] = first if is_triangular else np.linalg.qr(first, "r")
    for system in systems:
        triangle = scipy.linalg.lapack.dtpqrt(0, min(width, 8), triangle, system, overwrite_a=1)[0]
    return triangle


def root_of(system: Real) -> Real:
    """Of a pooled system, which is |R (v - centre)|^2 + leftover: R."""
    return system[..., :-1, :-1]


def leftover_of(system: Real) -> Real:
    return np.square(system[..., -1, -1])


def centre_of(system: Real) -> Real:
    """NaN where R is singular."""
    if system.ndim == 2:  # LAPACK solves with the triangle where it lies, inside the larger one
        centre, singular = scipy.linalg.lapack.dtrtrs(
            system[:, :-1], system[:, -1], lda=len(system)
        )
        return centre[:-1] * np.nan if singular else centre[:-1]
    root = root_of(system)
    regular = diagonal(root).all(axis=-1)
    centre = solve(np.where(lift(regular, 2), root, np.eye(root.shape[-1])), system[..., :-1, -1])
    return np.where(lift(regular), centre, np.nan)


def residuals(system: Real, vector: Real) -> Real:
    return squared_length(matvec(system[..., :-1], vector) - system[..., -1])


def sound_root(scatter: Real) -> Real:
    """The triangular R with R'R = scatter, or None if that would keep under 10 digits."""
    root, varying = np.zeros_like(scatter), np.flatnonzero(diagonal(scatter))
    part = scatter[varying][:, varying]
    if not len(varying):
        return root
    if not is_finite(part) or definiteness(part) < 1e-5:
        return None
    root[varying[:, None], varying] = upper_root(part)
    return root


def rows_with_scatter(scatter: Real, floor: Real) -> Real:
    """A matrix A with A'A = scatter, less the directions that are below a floor for each entry."""
    scale = np.sqrt(floor) * (diagonal(scatter) > floor)
    spreads, axes = np.linalg.eigh(ratio(scatter, outer(scale, scale)))
    return np.sqrt(np.where(spreads > 1, spreads, 0))[..., None] * axes.mT * scale[..., None, :]
