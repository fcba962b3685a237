"""Immutable records of numbers, vectors and matrices, which may be batches."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from types import MappingProxyType
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from conjsym.runtime.conditions import Conditions, is_whole, require
from conjsym.runtime.fields import Field, Size, agreed_sizes, batch_of, stated_sizes
from conjsym.runtime.likelihood import BaseLikelihood
from conjsym.runtime.values import INTEGER_TYPES, Named, Real, as_real, is_finite, quietly


class Record:
    """Its values are its fields' and then its sizes. In a batch, each field has one more axis."""

    _fields: ClassVar[dict[str, Field]]  # by keyword
    _sizes: ClassVar[tuple[str, ...]]
    _names: ClassVar[tuple[str, ...]]  # of all the values
    _ranks: ClassVar[tuple[int, ...]]  # of the fields
    _likelihood: ClassVar[BaseLikelihood]
    _start_of_constants: ClassVar[int]  # the known constants and sizes, which no rows move
    _constant_names: ClassVar[tuple[str, ...]]
    _finite_count: ClassVar[int]

    _values: tuple[Real, ...]
    _batch: tuple[int, ...] = ()
    _headers: Mapping[str, list[str]] = MappingProxyType({})  # of the frames that gave each vector

    @classmethod
    def _declare(cls, likelihood: BaseLikelihood) -> None:
        """Take up the fields of the class's body."""
        declared = {name: each for name, each in vars(cls).items() if isinstance(each, Field)}
        for index, each in enumerate(declared.values()):
            each.index = index
        cls._likelihood = likelihood
        cls._names = tuple(each.name for each in declared.values())
        cls._fields = {f.name: f for f in declared.values() if not isinstance(f, Size)}
        cls._sizes = cls._names[len(cls._fields) :]
        cls._ranks = tuple(each.rank for each in cls._fields.values())
        cls._start_of_constants = len(cls._fields) - len(likelihood.knowns)
        cls._constant_names = cls._names[cls._start_of_constants :]
        cls._finite_count = cls._start_of_constants - sum(not f.finite for f in declared.values())

    @classmethod
    def _unseen_sizes(cls, optional: Container[str] = ()) -> list[str]:
        """Those that no array shows, which are then keywords of their own."""
        seen = {s for f in cls._fields.values() if f.name not in optional for s in f.shown}
        return [size for size in cls._sizes if size not in seen]

    @classmethod
    def _view(cls, values: tuple[Real, ...]) -> Self:
        """With the values just as they are: Python's floats, or any within one calculation."""
        record = object.__new__(cls)
        record._values = values
        return record

    @classmethod
    def _of(cls, values: Sequence[Real], batch: tuple[int, ...] = ()) -> Self:
        """With numbers as floats and arrays read-only, each spread over the whole batch."""
        kept = [*values]
        for i, rank in enumerate(cls._ranks):
            value = kept[i]
            if value is None:
                continue
            if not (rank or batch):
                kept[i] = float(value)
                continue
            if batch and getattr(value, "shape", ())[: -rank or None] != batch:
                kept[i] = np.empty(batch + np.shape(value)[np.ndim(value) - rank :])
                kept[i][...] = value
            kept[i].setflags(False)  # not writeable
        record = object.__new__(cls)
        record._values = tuple(kept)
        if batch:
            record._batch = batch
        return record

    @quietly
    def _load(self, given: Named, optional: Container[str] = ()) -> None:
        """Take a constructor's keywords, and check their shapes and kinds."""
        values: Named = {}
        for name, each in self._fields.items():
            value = each.chosen(given)
            values[name] = None if value is None and name in optional else as_real(name, value)
        stated = {name: _one_size(name, given[name]) for name in self._sizes if name in given}
        sizes = agreed_sizes(values, self._fields, stated_sizes(stated))
        batch = batch_of(values, self._fields)
        for name, each in self._fields.items():
            if values[name] is not None:
                if each.finite and not is_finite(values[name]):
                    raise ValueError(f"{name} must be finite")
                each.check(values[name])
                values[name] = values[name].copy()
        made = self._of([*values.values(), *(sizes[name][0] for name in self._sizes)], batch)
        self._values, self._batch = made._values, batch

    @property
    def _constants(self) -> tuple[Real, ...]:
        return self._values[self._start_of_constants :]

    @classmethod
    def _by_name(cls, constants: Sequence[Real]) -> Named:
        return dict(zip_longest(cls._constant_names, constants)) if constants else {}

    @classmethod
    def _are_finite(cls, values: Sequence[Real]) -> bool:
        """Of the fields that rows move. Only an extreme may be infinite, and those come last."""
        return all(map(is_finite, values[: cls._finite_count]))

    def _require(self, conditions: Conditions, fault: str, places: Real = None) -> None:
        pairs = zip(self._fields.values(), self._values, strict=False)
        numbers = {each.name: value for each, value in pairs if not each.rank and value is not None}
        require(conditions, fault, numbers, places)

    def _in_numpy(self) -> Self:
        """With NumPy's floats, whose arithmetic gives inf and nan rather than exceptions."""
        if self._batch:
            return self
        return self._view(tuple(np.float64(v) if type(v) is float else v for v in self._values))

    @classmethod
    def _required(cls, given: Any) -> Self:
        if not isinstance(given, cls):
            raise TypeError(f"expected this module's {cls.__name__}, not {type(given)}")
        return given

    def __len__(self) -> int:
        if not self._batch:
            raise TypeError(f"this {type(self).__name__} is not a batch")
        return self._batch[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, index: Any) -> Self:
        is_one = type(index) in INTEGER_TYPES and self._batch
        members: Real = index if is_one else np.arange(len(self))[index]
        if not is_one and members.ndim > 1:
            raise IndexError("a batch has one axis")
        values = [v[members] if type(v) is np.ndarray else v for v in self._values]
        chosen = self._of(values, () if is_one else members.shape)
        if self._headers:
            chosen._headers = self._headers
        return chosen

    def __iter__(self) -> Iterator[Self]:
        return map(self.__getitem__, range(len(self)))

    def _replacing(self, index: Real, members: Self) -> Self:
        values = [v.copy() if type(v) is np.ndarray else v for v in self._values]
        for i, new in enumerate(members._values[: len(self._fields)]):
            if values[i] is not None:
                values[i][index] = new
            elif new is not None:  # a known constant that only the newcomers were given
                values[i] = new[0] if members._batch else new
        return self._of(values, self._batch)

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        """One batch of the members of these batches and single ones, in order."""
        records = list(map(cls._required, parts))
        if not records:
            raise ValueError("there is nothing to concatenate")
        count = len(cls._fields)
        if cls._sizes and len({record._values[count:] for record in records}) > 1:
            raise ValueError("the members of a batch must all have the same sizes")
        batched = [record._batch for record in records]
        values: list[Real] = []
        for i, name in enumerate(cls._fields):
            column = [record._values[i] for record in records]
            if i >= cls._start_of_constants and any(value is None for value in column):
                if any(value is not None for value in column):
                    raise ValueError(f"only some of these statistics were given {name}")
                values.append(None)
            elif any(batched):
                pairs = zip(column, batched, strict=True)
                values.append(np.concatenate([v if batch else [v] for v, batch in pairs]))
            else:
                values.append(np.array(column))
        whole = cls._of([*values, *records[0]._values[count:]], (len(values[0]),))
        return carrying_headers(whole, *records)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(map(np.array_equal, self._values, other._values))

    def __hash__(self) -> int:
        return hash(tuple(tuple(np.ravel(value).tolist()) for value in self._values))

    def __repr__(self) -> str:
        pairs = zip(self._fields, self._values, strict=False)
        listed = (f"{name}={value!r}" for name, value in pairs if value is not None)
        return f"{type(self).__name__}({', '.join(listed)})"


_Made = TypeVar("_Made", bound=Record)


def carrying_headers(result: _Made, *sources: Record) -> _Made:
    """Statistics cannot be put in another order, so theirs must agree."""
    headers: dict[str, list[str]] = {}
    for name, own in (pair for source in sources for pair in source._headers.items()):
        if headers.setdefault(name, own) != own:
            raise ValueError(f"{name} has had the columns {headers[name]}, not {own}")
    if headers:
        result = result._of(result._values, result._batch) if result is sources[0] else result
        result._headers = headers
    return result


def _one_size(name: str, given: Any) -> int:
    sizes = np.unique(as_real(name, given))
    if len(sizes) != 1 or not 1 <= sizes[0] < np.inf or not is_whole(sizes[0]):
        raise ValueError(f"the size {name} must be one positive whole number, not {given}")
    return int(sizes[0])
