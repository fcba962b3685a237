"""Numbers that may be scalars or arrays."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:

    class _FloatOrArray(np.ndarray[Any, np.dtype[np.float64]], float):  # type: ignore[misc]
        """Which one is known only at run time, so a type checker allows the uses of both."""

        def __add__(self, other: Any) -> Floats: ...  # type: ignore[override]

        __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __add__  # type: ignore[assignment]
        __truediv__ = __rtruediv__ = __pow__ = __rpow__ = __add__  # type: ignore[assignment]

    # A float, or an array of floats for a batch or a vector.
    Floats: TypeAlias = _FloatOrArray | Any
else:
    Floats = float | np.ndarray

# The same, where the runtime's own arithmetic goes unchecked.
Real: TypeAlias = Any


# Values by the name of a symbol or a field.
Named: TypeAlias = dict[str, Any]

# Limits such as log(0) are meant; NumPy should not warn of them.
quietly = np.errstate(all="ignore")


# The types of a single number that takes no array to handle: a whole one, and any.
INTEGER_TYPES = frozenset({int, np.int64, np.int32})


NUMBER_TYPES = INTEGER_TYPES | {float, np.float64, bool, np.bool_}


def as_numeric(name: str, given: Any) -> Real:
    """An array of a numeric type, without a copy where it has one already."""
    if type(given) is np.ndarray and given.dtype.kind in "biuf":
        return given
    if hasattr(given, "column_names") and given.num_columns:
        return np.transpose([as_numeric(name, column) for column in given.columns])
    array = np.asarray(given)
    # NumPy gets a neighbour's value for a null in one of Arrow's dictionaries.
    if (
        type(nulls := getattr(given, "null_count", 0)) is int
        and nulls
        and array.dtype.kind in "iuf"
    ):
        array = np.where(np.asarray(given.is_null()), np.nan, array)
    if array.dtype.kind == "O" and not any(isinstance(item, str | bytes) for item in array.flat):
        try:
            array = array.astype(float)
        except (TypeError, OverflowError):
            raise ValueError(
                f"{name} has a value that is missing, too large or not a number"
            ) from None
    if array.dtype.kind not in "biuf":
        hint = ": number the labels, as numpy.unique does" if name.startswith("group") else ""
        raise ValueError(f"{name} must hold real numbers, not {array.dtype.name}{hint}")
    if isinstance(given, np.ndarray) and hasattr(given, "mask"):
        array = np.where(given.mask, np.nan, array)
    return array


def as_floats(value: Any) -> Real:
    """As numpy.float64 does it, but older ones would take an array of one entry for a number."""
    return np.asarray(value, float)[()]


def as_real(name: str, given: Any) -> Real:
    """NumPy's float or array, whose arithmetic gives inf and nan rather than exceptions."""
    if type(given) in NUMBER_TYPES and abs(given) < 1e300:
        return np.float64(given)
    array = as_numeric(name, given).astype(float, copy=False)
    if np.isnan(array).any():
        raise ValueError(f"{name} has a value that is missing (NaN)")
    return array[()]


def where(condition: Real, chosen: Real, otherwise: Real) -> Real:
    if condition is True or condition is np.True_:
        return chosen
    either: Real = np.where(condition, chosen, otherwise)
    return either[()]


def everywhere(condition: Real) -> bool:
    """numpy.all, without the microsecond that it spends before it starts."""
    if type(condition) is np.ndarray:
        return bool(np.count_nonzero(condition) == condition.size)
    return bool(condition)


def is_finite(value: Real) -> bool:
    """In every entry. Of a few, too few for BLAS to wake threads, the sum of squares is quicker."""
    if type(value) is not np.ndarray:
        return math.isfinite(value)
    return (value.size < 4096 and math.isfinite(np.vdot(value, value))) or everywhere(
        np.isfinite(value)
    )


def shown(value: Real, digits: int = 6) -> str:
    if np.ndim(value):
        return np.array2string(value, precision=4, threshold=6)
    return value if isinstance(value, str) else f"{float(value):.{digits}g}"


def described(text: str, *values: Real) -> str:
    """The text with each {} filled by a number or an array, to a few digits."""
    return text.format(*map(shown, values))


def generator_of(seed: Any) -> Any:
    return seed if hasattr(seed, "standard_normal") else np.random.default_rng(seed)
