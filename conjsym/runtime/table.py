"""Reading the columns that a user gives, in blocks that fit the cache, and checking each row."""

import math
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from conjsym.runtime.conditions import Conditions, is_whole
from conjsym.runtime.fields import Label, agreed_sizes, stated_sizes
from conjsym.runtime.likelihood import BaseLikelihood
from conjsym.runtime.rows import Rows
from conjsym.runtime.values import Named, Real, as_numeric, everywhere, shown

Weights: TypeAlias = ArrayLike | None
Groups: TypeAlias = ArrayLike | Literal["all"] | None


class RowOptions(TypedDict, total=False):
    weights: Weights
    groups: Groups


_BLOCK = 1 << 17  # entries
# A greater code is taken for an identifier, given by mistake.
_MOST_GROUPS = 10**8
_WEIGHTS, _CODES = "row weights", "group codes"  # names that no symbol can have


class Table:
    """Columns of one length, with the rows on their first axis.

    A covariate that is one number applies to every row. `constants` are the known ones and
    the sizes, of which any that is None is filled in from the columns.
    """

    def __init__(
        self,
        likelihood: BaseLikelihood,
        given: Named,
        constants: Named,
        weights: Weights,
        groups: Groups,
        batch: tuple[int, ...],
    ) -> None:
        self._likelihood, self.constants = likelihood, constants
        if weights is not None:
            given = given | {_WEIGHTS: weights}
        if groups is not None and not isinstance(groups, str):
            given = given | {_CODES: groups}
        self._columns = {name: self._column(name, values) for name, values in given.items()}
        self._largest_size = 0
        if likelihood.shapes:
            self._find_sizes()
        lengths = {n: len(c) for n, c in self._columns.items() if c.ndim > likelihood.rank(n)}
        self._length, *others = set(lengths.values())
        if others:
            raise ValueError(f"the columns differ in length (their number of rows): {lengths}")
        for name in self._columns.keys() - lengths.keys():
            column = self._columns[name]
            self._columns[name] = np.broadcast_to(column, (self._length, *column.shape))
        self._codes = self._columns.pop(_CODES, None)
        self.batch = batch if self._codes is None else (_group_count(self._codes, batch),)
        if self._codes is None:
            _require_shared(groups, batch, self._length)

    def _column(self, name: str, values: Any) -> Real:
        column, rank = as_numeric(name, values), self._likelihood.rank(name)
        if rank and column.shape == (0,):
            with suppress(TypeError):  # unless its size is not known either
                return column.reshape(0, *self._likelihood.shapes[name].shape(self.constants))
        if not rank <= column.ndim <= rank + 1:
            row = ("one number", "a vector", "a matrix")[rank]
            raise ValueError(f"{name} must have {row} a row, but its shape is {column.shape}")
        is_one_row = column.ndim == rank and (rank or name in self._likelihood.observed)
        return column[None] if is_one_row else column

    def _find_sizes(self) -> None:
        shapes, knowns = self._likelihood.shapes, self._likelihood.knowns
        stated = {name: size for name, size in self.constants.items() if name not in knowns}
        sizes = agreed_sizes(self._columns, shapes, stated_sizes(stated))
        for name, column in self._columns.items():
            if isinstance(shapes.get(name), Label) and shapes[name].size not in sizes:
                most = np.nan_to_num(column).max(initial=0)
                sizes[shapes[name].size] = int(min(most, 1e7)) + 1, "the labels"
        self.constants = self.constants | {name: sizes[name][0] for name in stated}
        self._largest_size = max((size for size, _ in sizes.values()), default=0)

    def blocks(
        self, varying: Named, counted: Container[str] = (), summed: Container[str] = ()
    ) -> Iterator[Rows]:
        """Each block, checked. `varying` has a value for each member, which goes to its rows.

        Integers that are `counted` stay so, unsigned, where their sum cannot overflow. In a column
        that is `summed`, a value that is not finite is left to show in the total.
        """
        shared = self.batch[0] if self._codes is None and varying else 0
        group_count = self.batch[0] if self._codes is not None else shared
        step = 1 + self._rows_in_a_block(group_count) // max(shared, 1)
        for start in range(0, max(self._length, 1), step):
            span: Real = slice(start, start + step)
            codes = None if self._codes is None else self._codes[span].astype(np.intp, copy=False)
            if shared:  # every row once for each member
                rows = np.arange(self._length)[span]
                span, codes = rows.repeat(shared), np.tile(np.arange(shared), len(rows))
            symbols = self._block(span, counted, () if _WEIGHTS in self._columns else summed)
            weights, length = symbols.get(_WEIGHTS), len(symbols[self._likelihood.data[0]])
            symbols |= self.constants
            symbols |= {name: values[codes] for name, values in varying.items()}
            if weights is not None:
                self._require_rows([(weights >= 0, "weights >= 0")], span)
            self._require_rows(self._likelihood.conditions("support", symbols), span)
            yield Rows(length, self._likelihood.completed(symbols), weights, codes, group_count)

    def _rows_in_a_block(self, group_count: int) -> int:
        """Enough that merging two blocks' totals is the smaller cost."""
        width = sum(math.prod(column.shape[1:]) for column in self._columns.values())
        size = max(width, self._largest_size)
        # Groups take more temporaries, and vectors have more totals to merge.
        entries = _BLOCK // 4 if group_count else 4 * _BLOCK if self._largest_size else _BLOCK
        return max(
            entries // width, min(100 * size, 32 * _BLOCK // width), 4 * size, 4 * group_count
        )

    def _block(self, span: Real, counted: Container[str], summed: Container[str]) -> Named:
        block = {}
        for name, column in self._columns.items():
            values = column[span]
            if column.dtype.kind == "f":
                values = values.astype(float, copy=False)
                if name not in summed and not everywhere(np.isfinite(values)):
                    self.require_finite()
            else:
                values = as_counts(values) if name in counted else values.astype(float)
            block[name] = values
        return block

    def _require_rows(self, conditions: Conditions, span: Real) -> None:
        for condition, needed in conditions:
            if not everywhere(condition):
                row = np.arange(self._length)[span][np.argmin(condition)]
                self.require_finite(row + 1)
                raise self._impossible(row, needed)

    def require_finite(self, end: int | None = None) -> None:
        for name, column in self._columns.items():
            finite = np.isfinite(column[:end]).all(axis=tuple(range(1, column.ndim)))
            if not everywhere(finite):
                kind = "a finite number" if column.ndim == 1 else "finite, with nothing missing"
                raise self._impossible(np.argmin(finite), f"{name} to be {kind}")

    def _impossible(self, row: Any, needed: str) -> ValueError:
        found = (f"{name} = {shown(column[row], 15)}" for name, column in self._columns.items())
        return ValueError(f"row {row} is impossible: needs {needed}, but {', '.join(found)}")


def as_counts(integers: Real) -> Real:
    """As unsigned integers, if none is negative and their sum cannot overflow. Else as floats."""
    if 0 <= int(np.bitwise_or.reduce(integers, None)) < (1 << 62) // (integers.size + 1):
        return integers.astype(np.int64, copy=False).view(np.uint64)
    return integers.astype(float)


def _group_count(codes: Real, batch: tuple[int, ...]) -> int:
    if codes.dtype.kind == "f" and not np.all(np.isfinite(codes) & is_whole(codes)):
        raise ValueError("groups must be whole numbers: codes from 0")
    low, high = (int(codes.min()), int(codes.max())) if len(codes) else (0, -1)
    if low < 0 or (batch and high >= batch[0]):
        allowed = f"from 0 to {batch[0] - 1}" if batch else "from 0"
        raise ValueError(f"groups must be codes {allowed}, but one is {low if low < 0 else high}")
    if not batch and high >= _MOST_GROUPS:
        raise ValueError(f"groups must be codes from 0, not identifiers such as {high}")
    return batch[0] if batch else high + 1


def _require_shared(groups: Any, batch: tuple[int, ...], length: int) -> None:
    """Without codes every row goes to every member, which must be meant."""
    if groups not in (None, "all"):
        raise ValueError(f'groups must be codes or "all", not {groups!r}')
    if groups is None and batch and length > 1:
        raise ValueError(
            f"{length} rows were given to a batch of {batch[0]}: pass groups= with each row's "
            'member, or groups="all" to share them'
        )
