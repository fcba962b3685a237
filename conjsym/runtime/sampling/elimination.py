"""Cholesky's method on many small matrices at once, whose axes come first to keep loops long."""

import numpy as np

from conjsym.runtime.values import Real


def eliminated(rows: Real, singular: float = np.nan) -> Real:
    """[A | B] as [R | R'^-1 B], where R'R = A. A row whose pivot is only rounding is `singular`."""
    found = np.zeros(rows.shape)
    for k in range(len(rows)):
        row = rows[k, k:]
        if k:
            row = row - np.einsum("i...,ij...->j...", found[:k, k], found[:k, k:])
        is_sound = row[0] > 1e-13 * rows[k, k]
        found[k, k:] = row * np.where(is_sound, 1 / np.sqrt(row[0]), singular)
    return found


def back_substituted(root: Real, right: Real) -> Real:
    """R^-1 right, for the leading square R of `root`. An empty row of it gives 0."""
    size = len(root)
    if not size:
        return right
    found = np.empty((size, *np.broadcast_shapes(right.shape[1:], root.shape[2:])))
    for k in reversed(range(size)):
        row = right[k]
        if k + 1 < size:
            row = row - np.einsum("i...,i...->...", root[k, k + 1 : size], found[k + 1 :])
        found[k] = row / np.where(root[k, k] == 0, np.inf, root[k, k])
    return found


def log_pivots(root: Real) -> Real:
    return np.log(np.einsum("ii...->i...", root[:, : len(root)])).sum(axis=0)
