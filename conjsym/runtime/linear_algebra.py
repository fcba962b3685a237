"""Vectors and matrices on the last axes, by triangular factors rather than inverses."""

import numpy as np
import scipy

from conjsym.runtime.special import log_besseli
from conjsym.runtime.values import Real, quietly, where


def lift(number: Real, rank: int = 1) -> Real:
    """Line a batch of numbers up with the vectors, or at rank 2 the matrices, that they scale."""
    return number[(..., *[None] * rank)] if type(number) is np.ndarray else number


def stack(*numbers: Real) -> Real:
    """The vector with these entries. Each entry is contiguous, which long columns need."""
    return np.moveaxis(np.array(np.broadcast_arrays(*numbers), float), 0, -1)


def lowest(vector: Real) -> Real:
    """The least entry. For one vector, argmin starts several times sooner than min."""
    return vector[vector.argmin()] if vector.ndim == 1 else vector.min(axis=-1)


def concatenate(*parts: Real) -> Real:
    """Vectors, end to end."""
    if len({part.shape[:-1] for part in parts}) > 1:
        leading = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
        parts = tuple(np.broadcast_to(part, (*leading, part.shape[-1])) for part in parts)
    return np.concatenate(parts, axis=-1)


def diagonal(matrix: Real) -> Real:
    return matrix.diagonal(0, -2, -1)


def gram(root: Real) -> Real:
    return root.mT @ root


def outer(a: Real, b: Real) -> Real:
    return a[..., None] * (b if b.ndim == 1 else b[..., None, :])


def matvec(matrix: Real, vector: Real) -> Real:
    return vector @ matrix.T if matrix.ndim == 2 else (matrix @ vector[..., None])[..., 0]


def solve(matrix: Real, vector: Real) -> Real:
    if matrix.ndim > 2:
        return np.linalg.solve(matrix, vector[..., None])[..., 0]
    return np.linalg.solve(matrix, vector.reshape(-1, len(matrix)).T).T.reshape(vector.shape)


def solve_triangular(triangular: Real, vector: Real, lower: bool) -> Real:
    """The same for a triangular matrix, in O(size^2) a vector."""
    if triangular.ndim > 2:
        return solve(triangular, vector)
    # As X A' = B: BLAS is quicker with many vectors on that side.
    rows = vector.reshape(-1, len(triangular))
    solved = scipy.linalg.blas.dtrsm(1.0, triangular, rows, side=1, lower=lower, trans_a=1)
    return solved.reshape(vector.shape)


def whitened(covariance: Real, vector: Real) -> Real:
    return solve_triangular(np.linalg.cholesky(covariance), vector, lower=True)


def squared_length(vector: Real) -> Real:
    return np.einsum("...i,...i->...", vector, vector)


def trace_of_solution(matrix: Real, other: Real) -> Real:
    """The trace of matrix^-1 other."""
    return np.trace(np.linalg.solve(matrix, other), axis1=-2, axis2=-1)


def log_diagonal(triangular: Real) -> Real:
    return np.log(np.abs(diagonal(triangular))).sum(axis=-1)


def log_det(matrix: Real) -> Real:
    """NaN for a matrix that rounding has left indefinite, which must not stop its batch."""
    sign, size = np.linalg.slogdet(matrix)
    return where(sign > 0, size, np.nan)


def upper_root(matrix: Real) -> Real:
    return np.linalg.cholesky(matrix).mT


def root_of_inverse(matrix: Real) -> Real:
    """The upper triangular R with R'R = matrix^-1."""
    upper = np.linalg.cholesky(matrix[..., ::-1, ::-1])[..., ::-1, ::-1]
    return np.triu(np.linalg.inv(upper))


def leverage(root: Real, vector: Real) -> Real:
    """v' (R'R)^-1 v, for an upper triangular R."""
    return squared_length(solve_triangular(root.mT, vector, lower=True))


def definiteness(matrix: Real) -> Real:
    """Positive just if the matrix is positive definite by more than rounding."""
    own = diagonal(matrix)
    scale = np.sqrt(own if own.ndim == 1 and lowest(own) > 0 else np.where(own > 0, own, np.inf))
    return np.linalg.eigvalsh(matrix / outer(scale, scale))[..., 0] - 1e-14 * matrix.shape[-1]


def is_repeated(array: Real) -> bool:
    """Whether it is one number, broadcast."""
    return type(array) is np.ndarray and array.size > 1 and not any(array.strides)


def entry_at(vector: Real, label: Real) -> Real:
    if is_repeated(label) and vector.ndim <= label.ndim:
        return vector[..., int(label.flat[0])] + np.zeros((1,) * label.ndim)
    leading = np.broadcast_shapes(vector.shape[:-1], np.shape(label))
    index = np.broadcast_to(label, leading).astype(np.intp)[..., None]
    return np.take_along_axis(np.broadcast_to(vector, (*leading, vector.shape[-1])), index, -1)[
        ..., 0
    ]


def one_hot(label: Real, size: int) -> Real:
    return 1.0 * (np.asarray(label)[..., None] == np.arange(size))


def direction_of(vector: Real) -> Real:
    """Any direction will do for a vector of length 0."""
    length = np.linalg.norm(vector, axis=-1, keepdims=True)
    return np.where(length > 0, vector / (length + (length == 0)), np.arange(vector.shape[-1]) == 0)


@quietly
def log_sphere(concentration: Real, size: Real) -> Real:
    """log of the integral of exp(concentration * x[0]) over the unit sphere."""
    order = size / 2 - 1
    flat = -order * np.log(2) - scipy.special.gammaln(order + 1)
    bent = log_besseli(order, concentration) - order * np.log(concentration)
    return size / 2 * np.log(2 * np.pi) + where(concentration > 1e-8, bent, flat)


def log_multigamma(a: Real, size: Real) -> Real:
    terms = scipy.special.gammaln(lift(a, 1) - np.arange(size) / 2)
    return size * (size - 1) / 4 * np.log(np.pi) + terms.sum(axis=-1)


def diagonal_matrix(entries: Real) -> Real:
    return lift(entries) * np.eye(np.shape(entries)[-1])
