"""Vectors and matrices on the last axes, by triangular factors rather than inverses."""

import numpy as np
import scipy

from conjsym.runtime.formulas import _log_besseli
from conjsym.runtime.values import Real, _where


def _lift(number: Real, rank: int) -> Real:
    """Line numbers up with the vectors or matrices that they scale."""
    return np.reshape(number, np.shape(number) + (1,) * rank)


def _stacked(*parts: Real) -> Real:
    leading = np.broadcast_shapes(*(np.shape(part)[:-1] for part in parts))
    return np.concatenate([np.broadcast_to(p, (*leading, np.shape(p)[-1])) for p in parts], axis=-1)


def _outer(a: Real, b: Real) -> Real:
    return a[..., :, None] * b[..., None, :]


def _apply(matrix: Real, vector: Real) -> Real:
    return vector @ matrix.T if matrix.ndim == 2 else (matrix @ vector[..., None])[..., 0]


def _solve(matrix: Real, vector: Real) -> Real:
    if matrix.ndim > 2:
        return np.linalg.solve(matrix, vector[..., None])[..., 0]
    return np.linalg.solve(matrix, vector.reshape(-1, len(matrix)).T).T.reshape(vector.shape)


def _whitened(covariance: Real, vector: Real) -> Real:
    return _solve(np.linalg.cholesky(covariance), vector)


def _squared_length(vector: Real) -> Real:
    return np.vecdot(vector, vector)


def _trace_of_solution(matrix: Real, other: Real) -> Real:
    """The trace of matrix^-1 other."""
    return np.trace(np.linalg.solve(matrix, other), axis1=-2, axis2=-1)


def _log_diagonal(triangular: Real) -> Real:
    return np.log(np.abs(np.diagonal(triangular, axis1=-2, axis2=-1))).sum(axis=-1)


def _log_det(matrix: Real) -> Real:
    return 2 * _log_diagonal(np.linalg.cholesky(matrix))


def _root(matrix: Real) -> Real:
    return np.linalg.cholesky(matrix).mT


def _root_of_inverse(matrix: Real) -> Real:
    """The upper triangular R with R'R = matrix^-1."""
    upper = np.linalg.cholesky(matrix[::-1, ::-1])[::-1, ::-1]
    return scipy.linalg.solve_triangular(upper, np.eye(len(upper)))


def _definiteness(matrix: Real) -> Real:
    """Positive just if the matrix is positive definite by more than rounding."""
    diagonal = np.diagonal(matrix, axis1=-2, axis2=-1)
    scale = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    return np.linalg.eigvalsh(matrix / _outer(scale, scale))[..., 0] - 1e-14 * matrix.shape[-1]


def _full_rank(triangular: Real) -> Real:
    """Positive just if no column is, to rounding, a combination of those before it."""
    lengths = np.linalg.norm(triangular, axis=0)
    return np.min(np.abs(np.diagonal(triangular)) - 1e-11 * lengths)


def _entry_at(vector: Real, label: Real) -> Real:
    leading = np.broadcast_shapes(vector.shape[:-1], np.shape(label))
    index = np.broadcast_to(label, leading).astype(np.intp)[..., None]
    return np.take_along_axis(np.broadcast_to(vector, (*leading, vector.shape[-1])), index, -1)[
        ..., 0
    ]


def _direction(vector: Real) -> Real:
    """Any direction will do for a vector of length 0."""
    length = np.linalg.norm(vector, axis=-1, keepdims=True)
    return np.where(length > 0, vector / (length + (length == 0)), np.arange(vector.shape[-1]) == 0)


def _log_sphere(concentration: Real, size: int) -> Real:
    """log of the integral of exp(concentration * x[0]) over the unit sphere."""
    order = size / 2 - 1
    flat = -order * np.log(2) - scipy.special.gammaln(order + 1)
    bent = _log_besseli(order, concentration) - order * np.log(concentration)
    return size / 2 * np.log(2 * np.pi) + _where(concentration > 1e-8, bent, flat)


def _log_multigamma(a: Real, size: int) -> Real:
    terms = scipy.special.gammaln(_lift(a, 1) - np.arange(size) / 2)
    return size * (size - 1) / 4 * np.log(np.pi) + terms.sum(axis=-1)


def _anchored(root: Real, centre: Real) -> Real:
    """The system [A b] of |root (v - centre)|^2."""
    return np.column_stack([root, root @ np.broadcast_to(centre, len(root))])


def _system_of_rows(total: float, mean: Real, root: Real) -> Real:
    """A system with the same sum of squares as the rows: their mean, and a root of their scatter.

    The mean stays a row of its own. Adding it to the scatter would square the condition number.
    """
    return np.vstack([np.sqrt(total) * mean, root[root.any(axis=1)]])


def _root_of_rows(deviations: Real) -> Real:
    """The triangular R with R'R = D'D: by Cholesky where that keeps 10 digits, else by QR."""
    scatter = deviations.T @ deviations
    root, varying = np.zeros_like(scatter), np.ix_(*[np.diagonal(scatter) > 0] * 2)
    if not scatter.any():
        return root
    if _definiteness(scatter[varying]) < 1e-5:
        return _pooled(1.0, deviations)
    root[varying] = _root(scatter[varying])
    return root


def _merged_roots(first: Real, second: Real, weight: float, gap: Real, adding: bool) -> Real:
    """Chan's rule for the roots of two scatters."""
    if adding:
        return _pooled(1.0, first, 1.0, second, weight, gap[None])
    scale = np.linalg.norm(first, axis=0)
    scale += scale == 0
    rest = first.T @ first - second.T @ second + weight * _outer(gap, gap)
    spreads, axes = np.linalg.eigh(rest / _outer(scale, scale))
    if spreads[0] < -1e-7:
        raise ValueError("these rows were not among those")
    return _pooled(1.0, np.sqrt(np.where(spreads > 1e-14, spreads, 0))[:, None] * axes.T * scale)


def _pooled(*weights_and_systems: Real) -> Real:
    """The triangular system with the same sum of squares, by Householder's QR.

    LAPACK's tpqrt adds rows to a triangle in O(rows * size^2).
    """
    width = weights_and_systems[1].shape[1]
    pooled = np.zeros((width, width), order="F")
    for weight, system in zip(weights_and_systems[::2], weights_and_systems[1::2], strict=True):
        if not pooled.any() and not np.tril(system, -1).any():
            pooled[: min(len(system), width)] = np.sqrt(weight) * system[:width]
        else:
            pooled = scipy.linalg.lapack.dtpqrt(
                0, min(width, 16), pooled, np.sqrt(weight) * system
            )[0]
    # What is left of a column that the earlier ones explain exactly is only rounding.
    left = np.diagonal(pooled)
    np.fill_diagonal(
        pooled, np.where(np.abs(left) > 2e-15 * np.linalg.norm(pooled, axis=0), left, 0)
    )
    return np.triu(pooled) * np.where(np.diagonal(pooled) < 0, -1.0, 1.0)[:, None]


def _centre_of(pooled: Real) -> Real:
    return scipy.linalg.solve_triangular(pooled[:-1, :-1], pooled[:-1, -1], check_finite=False)


def _residuals(system: Real, vector: Real) -> Real:
    return _squared_length(_apply(system[:, :-1], vector) - system[:, -1])
