"""Conditions on rows and on hyperparameters, and what is said when one fails."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

import numpy as np

from conjsym.runtime.linear_algebra import definiteness, diagonal, lowest, outer, squared_length
from conjsym.runtime.values import Real, everywhere

# A condition's truth value, with its text.
Conditions: TypeAlias = Iterable[tuple[Real, str]]


def is_whole(x: Real) -> Real:
    return x.is_integer() if hasattr(x, "is_integer") else np.floor(x) == x


def is_count(x: Real) -> Real:
    if type(x) is np.ndarray and x.dtype.kind == "u":
        return np.True_
    return (x >= 0) & is_whole(x)


def is_counts(vector: Real) -> Real:
    if vector.dtype.kind == "f":
        return is_count(vector).all(axis=-1)
    return vector.dtype.kind == "u" or lowest(vector) >= 0


def is_label(label: Real, size: Real) -> Real:
    if type(label) is np.ndarray and label.dtype.kind == "u" and label.max(initial=0) < size:
        return np.True_
    return is_count(label) & (label < size)


def is_shares(vector: Real) -> Real:
    whole = np.abs(np.einsum("...i->...", vector) - 1) < 1e-6  # sum is slow over short rows
    return whole if everywhere(vector > 0) else whole & (vector > 0).all(axis=-1)


def is_unit(vector: Real) -> Real:
    return np.abs(squared_length(vector) - 1) < 2e-6


def is_symmetric(matrix: Real) -> Real:
    scale = np.sqrt(np.abs(diagonal(matrix)))
    return (np.abs(matrix - matrix.mT) <= 1e-8 * outer(scale, scale)).all(axis=(-2, -1))


def is_definite(matrix: Real) -> Real:
    return is_symmetric(matrix) & (definiteness(matrix) > 0)


def at_most(left: Real, right: Real) -> Real:
    """left <= right, give or take the rounding of a long sum."""
    return left - right <= 1e-9 * (abs(left) + abs(right))


def all_hold(conditions: Conditions) -> bool:
    for condition, _ in conditions:
        if not (condition is True or condition is np.True_ or everywhere(condition)):
            return False
    return True


def where_all_hold(conditions: Conditions) -> Real:
    result: Real = np.True_
    for condition, _ in conditions:
        result = result & condition
    return result


def require(
    conditions: Conditions, fault: str, numbers: Mapping[str, Real], places: Real = None
) -> None:
    """Raise at the first condition that fails, showing the numbers at which it does.

    `places` are the members' own indices, where these were picked from a larger batch.
    """
    for condition, needed in conditions:
        if everywhere(condition):
            continue
        holds, *columns = np.broadcast_arrays(condition, *numbers.values())
        at = np.argmin(holds)
        is_batch = holds.ndim > 0 or places is not None
        member = f" at index {at if places is None else places[at]}" * is_batch
        found = ", ".join(f"{n} = {c.flat[at]:.15g}" for n, c in zip(numbers, columns, strict=True))
        raise ValueError(
            f"{fault}: needs {needed}" + (f", but{member} {found}" if found else member)
        )
