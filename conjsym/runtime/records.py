"""Immutable records of named numbers, which may be batches."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from conjsym.runtime.values import Real, _real

_blank = object.__new__


def _field(index: int) -> Any:
    return property(lambda record: record._values[index])


def _finite(name: str, given: Any) -> Real:
    value = _real(name, given)
    if value.ndim > 1:
        raise ValueError(f"{name} must be a number or one-dimensional, not of shape {value.shape}")
    if np.isinf(value).any() if value.ndim else abs(value) == np.inf:
        raise ValueError(f"{name} must be finite")
    return value


def _frozen(names: Sequence[str], values: Sequence[Real]) -> tuple[Real, ...]:
    """Floats, or else read-only arrays of one length."""
    lengths = {n: len(v) for n, v in zip(names, values, strict=True) if getattr(v, "ndim", 0)}
    if not lengths:
        return tuple(map(float, values))
    length, *others = set(lengths.values())
    if others:
        raise ValueError(f"the arrays of a batch differ in length: {lengths}")
    table = np.empty((len(values), length))
    for row, value in zip(table, values, strict=True):
        row[:] = value
    table.flags.writeable = False
    return tuple(table)


class _Record:
    """Named numbers that never change. In a batch, each is an array with an entry a member."""

    __slots__ = ("_values",)
    _names: ClassVar[tuple[str, ...]]
    _values: tuple[Real, ...]

    @classmethod
    def _of(cls, values: Sequence[Real]) -> Self:
        record = _blank(cls)
        record._values = _frozen(cls._names, values)
        return record

    @classmethod
    def _loose(cls, values: tuple[Real, ...]) -> Self:
        """For use inside one calculation: the values are kept as they are, of any shape."""
        record = _blank(cls)
        record._values = values
        return record

    @property
    def _shape(self) -> tuple[int, ...]:
        return getattr(self._values[0], "shape", ())

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError(f"this {type(self).__name__} is not a batch")
        return self._shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Self:
        members = np.arange(len(self))[index]
        return self._of([value[members] for value in self._values])

    def __iter__(self) -> Iterator[Self]:
        return (self[i] for i in range(len(self)))

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """One batch of the members of these batches and single ones, in order."""
        rows = [_require_type(part, cls)._values for part in parts]
        if not rows:
            raise ValueError("there is nothing to concatenate")
        return cls._of([np.hstack(column) for column in zip(*rows, strict=True)])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return np.array_equal(self._values, other._values, equal_nan=True)

    def __hash__(self) -> int:
        return hash(tuple(np.nan_to_num(self._values).ravel().tolist()))

    def __getstate__(self) -> tuple[Real, ...]:
        return self._values

    def __setstate__(self, values: tuple[Real, ...]) -> None:
        self._values = _frozen(self._names, values)

    def __repr__(self) -> str:
        pairs = zip(self._names, self._values, strict=True)
        fields = (f"{name}={value!r}" for name, value in pairs if not np.isnan(value).any())
        return f"{type(self).__name__}({', '.join(fields)})"


def _require_type(given: Any, kind: type) -> Any:
    if not isinstance(given, kind):
        raise TypeError(f"expected this module's {kind.__name__}, not {type(given)}")
    return given


def _agreed(name: str, mine: Real, theirs: Real) -> Real:
    """A known constant that two sides must share. One that was never given is NaN."""
    if (np.ndim(mine) and np.ndim(theirs) and len(mine) != len(theirs)) or np.any(
        np.abs(mine - theirs) > 0
    ):
        raise ValueError(f"these statistics were taken with {name} = {theirs}, not {mine}")
    return np.fmax(mine, theirs)


def _optional(name: str, given: Any) -> Real:
    return np.nan if given is None else _finite(name, given)


def _padded(
    values: tuple[Real, ...], empty: tuple[float, ...], shape: tuple[int, ...]
) -> Sequence[Real]:
    """Totals by group, extended to the last groups, which had no rows. Constants follow them."""
    if not shape or np.shape(values[0]) in ((), shape):
        return values
    missing = shape[0] - len(values[0])
    if missing < 0:
        raise ValueError(f"statistics of {len(values[0])} groups do not fit a batch of {shape[0]}")
    fills = (*empty, *[np.nan] * len(values))
    return [np.append(value, [fill] * missing) for value, fill in zip(values, fills, strict=False)]


def _without_rounding(
    rest: Sequence[Real], whole: Sequence[Real], signs: Sequence[int]
) -> list[Real]:
    """After a subtraction, rounding may not take a total past 0, nor leave any with no rows."""
    empty, cleaned = np.abs(rest[0]) <= 1e-12 * whole[0], list(rest)
    for i, sign in enumerate(signs):
        small = np.abs(rest[i]) <= 1e-7 * (np.abs(whole[i]) + empty * whole[0])
        noise = empty if sign > 0 else small & (empty | (rest[i] * whole[i] < 0))
        cleaned[i] = np.where(noise, 0.0, rest[i])[()]
    return cleaned


def _scatter_of(count: Real, sd: Real) -> Real:
    if np.any(sd < 0):
        raise ValueError(f"a standard deviation cannot be negative, as {sd} is")
    return np.maximum(count - 1, 0) * sd**2


def _named(name: str, spellings: tuple[str, ...], entries: Any) -> Any:
    """An entry of a named tuple, by its field or as the model spells it."""
    by_name = dict(zip(spellings, entries, strict=True)) | entries._asdict()
    if (plain := unicodedata.normalize("NFKC", name)) not in by_name:
        raise ValueError(f"there is no parameter {name!r}: choose from {spellings}")
    return by_name[plain]


def _filled(text: str, *values: Real) -> str:
    shown = (
        np.array2string(v, precision=4, threshold=6) if np.ndim(v) else f"{v:.6g}" for v in values
    )
    return text.format(*shown)
