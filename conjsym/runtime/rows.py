"""Reading columns of data in cache-sized blocks, with weights and groups."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.runtime.formulas import _ratio
from conjsym.runtime.values import Real, _Conditions, _numeric, _quietly

_BLOCK = 1 << 15


@dataclass(frozen=True)
class _Rows:
    """A block of rows, which lie along the last axis. Reductions are weighted and by group."""

    length: int
    weights: Real | None
    groups: Real | None
    group_count: int

    def count(self) -> Real:
        if self.groups is not None:
            return np.bincount(self.groups, self.weights, self.group_count).astype(float)
        return float(self.length) if self.weights is None else self.weights.sum()

    def sum(self, values: Real) -> Real:
        if np.shape(values)[-1:] != (self.length,):
            values = values + np.zeros(self.length)
        if self.weights is not None:
            values = np.where(self.weights > 0, self.weights * values, 0.0)
        if self.groups is None:
            return values.sum(axis=-1, dtype=float)
        return np.bincount(self.groups, values, self.group_count)

    def extreme(self, pick: np.ufunc, values: Real, neutral: float) -> Real:
        if self.weights is not None:
            values = np.where(self.weights > 0, values, neutral)
        if self.groups is None:
            return pick.reduce(values, axis=-1, initial=neutral)
        result = np.full(self.group_count, neutral)
        pick.at(result, self.groups, values)
        return result

    def centre(self, values: Real, total: Real, weight: Real | None = None) -> tuple[Real, Real]:
        """The mean and the deviations from it. A second pass takes the rounding out of the mean."""
        mean: Real = 0.0
        deviations = values
        for _ in range(2):
            mean = mean + _ratio(
                self.sum(deviations if weight is None else weight * deviations), total
            )
            deviations = values - (mean[..., None] if self.groups is None else mean[self.groups])
        return mean, deviations


def _columns(observed: Mapping[str, Any], others: Mapping[str, Any]) -> tuple[dict[str, Real], int]:
    """Columns of one length. A scalar among the others applies to every row."""
    columns = {name: np.atleast_1d(_numeric(name, given)) for name, given in observed.items()}
    columns |= {name: _numeric(name, given) for name, given in others.items()}
    for name, column in columns.items():
        if column.ndim > 1:
            raise ValueError(f"{name} must have one number a row, not the shape {column.shape}")
    lengths = {name: len(column) for name, column in columns.items() if column.ndim}
    length, *other_lengths = set(lengths.values())
    if other_lengths:
        raise ValueError(f"the columns differ in length: {lengths}")
    return {n: c if c.ndim else np.broadcast_to(c, length) for n, c in columns.items()}, length


def _group_count(codes: Real, batch: tuple[int, ...]) -> int:
    if codes.dtype.kind == "f" and not np.all(np.isfinite(codes) & (np.floor(codes) == codes)):
        raise ValueError("groups must be whole numbers: codes from 0")
    low, high = (int(codes.min()), int(codes.max())) if len(codes) else (0, -1)
    if low < 0 or (batch and high >= batch[0]):
        allowed = f"from 0 to {batch[0] - 1}" if batch else "from 0"
        raise ValueError(f"groups must be codes {allowed}, but one is {low if low < 0 else high}")
    if not batch and high >= 10**8:
        raise ValueError(f"groups must be codes from 0, not identifiers such as {high}")
    return batch[0] if batch else high + 1


def _blocks(
    observed: Mapping[str, Any],
    others: Mapping[str, Any],
    constants: tuple[Real, ...],
    weights: Any,
    groups: Any,
    batch: tuple[int, ...],
    support: Callable[..., _Conditions],
) -> Iterator[tuple[_Rows, list[Real]]]:
    """Each block, checked, with its columns and then the constants lined up with its rows."""
    shared = isinstance(groups, str)
    if shared and groups != "all":
        raise ValueError(f'groups must be codes or "all", not {groups!r}')
    extras = {"row weights": weights, "group codes": None if shared else groups}
    columns, length = _columns(
        observed, {**others, **{n: c for n, c in extras.items() if c is not None}}
    )
    codes = columns.pop("group codes", None)
    if batch and groups is None and length > 1:
        raise ValueError(
            f"{length} rows were given to a batch of {batch[0]}: pass groups= with each row's "
            'member, or groups="all" to share them'
        )
    constants = tuple(c[0] if np.ndim(c) and np.all(c == c[0]) else c for c in constants)
    count = 0 if codes is None else _group_count(codes, batch)
    size = (
        max(_BLOCK, 4 * count)
        if codes is not None
        else 1 + _BLOCK // max(map(np.size, (1, *constants)))
    )
    for start in range(0, max(length, 1), size):
        block = {n: c[start : start + size].astype(float, copy=False) for n, c in columns.items()}
        finite = [
            (np.isfinite(block[name]), f"{name} to be a finite number")
            for name, column in columns.items()
            if column.dtype.kind == "f"
        ]
        _require_rows(finite, block, start)
        if weights is not None:
            _require_rows([(block["row weights"] >= 0, "weights >= 0")], block, start)
        members = None if codes is None else codes[start : start + size].astype(np.intp, copy=False)
        rows = _Rows(min(size, length - start), block.pop("row weights", None), members, count)
        lined_up = [
            c if not np.ndim(c) else c[:, None] if codes is None else c[members] for c in constants
        ]
        arguments = [*block.values(), *lined_up]
        _require_rows(support(*arguments), block, start)
        yield rows, arguments


@_quietly
def _require_rows(conditions: _Conditions, block: Mapping[str, Real], start: int) -> None:
    for condition, needed in conditions:
        if not np.all(condition):
            at = int(np.argmin(condition)) % np.shape(condition)[-1]
            found = ", ".join(f"{name} = {column[at]:.15g}" for name, column in block.items())
            raise ValueError(f"row {start + at} is impossible: needs {needed}, but {found}")


def _at_most(left: Real, right: Real) -> Real:
    """left <= right, give or take the rounding of a long sum."""
    return left - right <= 1e-9 * (np.abs(left) + np.abs(right))
