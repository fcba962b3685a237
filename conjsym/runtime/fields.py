"""What a record or a row holds under one name: a number, a vector or a matrix."""

from collections.abc import Mapping
from typing import Any, Never, Self, TypeAlias, overload

import numpy as np

from conjsym.runtime.conditions import is_definite, is_symmetric, is_unit
from conjsym.runtime.linear_algebra import gram, upper_root
from conjsym.runtime.values import Floats, Named, Real, as_real, everywhere, is_finite

# Each size by its name, with what showed it.
Sizes: TypeAlias = dict[str | int, tuple[int, str]]


class Field:
    """It has `extra` more entries on each axis than its size: a number, a name, or a sum of names.

    `name` is its keyword, where that is not the attribute's own name.
    """

    rank: int = 0
    finite = True
    alternative = ""  # another keyword that may be given in its place
    index: int  # among its record's values

    def __init__(
        self, size: str | int = 0, extra: int = 0, *, name: str = "", default: float | None = None
    ) -> None:
        self.size, self.extra, self.name, self.default = size, extra, name, default

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.name = self.name or attribute

    @overload
    def __get__(self, record: None, owner: type) -> Self: ...
    @overload
    def __get__(self, record: object, owner: type) -> Floats: ...
    def __get__(self, record: Any, owner: type) -> Any:
        return self if record is None else record._values[self.index]

    def __set__(self, record: object, value: Never) -> None:
        raise AttributeError(f"{self.name} cannot be changed: an update returns a new posterior")

    @property
    def shown(self) -> list[str | int]:
        """The sizes that its shape gives away."""
        return [self.size] if self.rank else []

    @property
    def addends(self) -> list[str]:
        return str(self.size).split(" + ")

    def shape(self, sizes: Mapping[str, Any]) -> tuple[int, ...]:
        if not self.rank:
            return ()
        size = (
            self.size if isinstance(self.size, int) else sum(map(sizes.__getitem__, self.addends))
        )
        return (size + self.extra,) * self.rank

    def chosen(self, given: Named) -> Any:
        """Its value, from a constructor's keywords."""
        value = given[self.name]
        if not self.alternative:
            return value
        if (value is None) == (given.get(self.alternative) is None):
            raise TypeError(f"give one of {self.alternative} and {self.name}")
        return self._from_alternative(given) if value is None else value

    def _from_alternative(self, given: Named) -> Real:
        raise NotImplementedError

    def check(self, value: Real) -> None:
        """Refuse a value of the right shape that is not of this kind."""


class Number(Field):
    """One number."""


class Label(Field):
    """A whole number from 0 that is below the size."""


class Size(Field):
    """A size of the record's arrays. A batch has one for all its members."""


class Vector(Field):
    rank = 1


class UnitVector(Vector):
    def check(self, value: Real) -> None:
        if not everywhere(is_unit(value)):
            raise ValueError(f"{self.name} must be a unit vector")


class Matrix(Field):
    """A symmetric one."""

    rank = 2

    def check(self, value: Real) -> None:
        if not everywhere(is_symmetric(value)):
            raise ValueError(f"{self.name} must be a symmetric matrix")


class Rectangular(Field):
    """A matrix of any shape."""

    rank = 2

    def __init__(self, size: str, columns: str, *, name: str = "") -> None:
        super().__init__(size, name=name)
        self.columns = columns

    @property
    def shown(self) -> list[str | int]:
        return [self.size, self.columns]


class Root(Field):
    """An upper triangular R, which stands for R'R."""

    rank = 2

    def check(self, value: Real) -> None:
        if np.tril(value, -1).any():
            raise ValueError(f"{self.name} must be upper triangular")

    def _from_alternative(self, given: Named) -> Real:
        matrix = as_real(self.alternative, given[self.alternative])
        is_square = matrix.ndim >= 2 and matrix.shape[-1] == matrix.shape[-2]
        size = f" of size {self.size}" if isinstance(self.size, int) else ""
        if not (is_square and is_finite(matrix) and everywhere(is_definite(matrix))):
            raise ValueError(
                f"{self.alternative} must be a symmetric positive definite matrix{size}"
            )
        return upper_root(matrix)


class Squared:
    """The matrix that a root stands for. A constructor takes it in the root's place."""

    def __init__(self, root: Root) -> None:
        self.root = root

    def __set_name__(self, owner: type, attribute: str) -> None:
        self.root.alternative = attribute

    def __get__(self, record: Any, owner: type) -> Floats:
        return self if record is None else gram(getattr(record, self.root.name))


def stated_sizes(sizes: Mapping[str, Any]) -> Sizes:
    return {n: (size, f"the size {n} is {size}") for n, size in sizes.items() if size is not None}


def agreed_sizes(values: Mapping[str, Real], shapes: Mapping[str, Field], known: Sizes) -> Sizes:
    """The known sizes, and those that these values show on their last axes."""
    sizes = dict(known)
    for name, value in values.items():
        each = shapes.get(name)
        if each is None or not each.rank or value is None:
            continue
        shape = np.shape(value)[-each.rank :]
        if isinstance(each, Rectangular) and len(shape) == 2:
            columns = {name: Vector(each.columns)}
            sizes = agreed_sizes({name: value}, columns, sizes)
            shape = shape[0], shape[0]
        if len(shape) < each.rank or shape[0] != shape[-1] or shape[0] <= each.extra:
            wanted = (
                "a vector"
                if each.rank == 1
                else "a matrix"
                if isinstance(each, Rectangular)
                else "a square matrix"
            )
            raise ValueError(f"{name} must be {wanted}, but its shape is {np.shape(value)}")
        found = shape[0] - each.extra, f"{name} has the shape {np.shape(value)}"
        fixed = isinstance(each.size, int) and (each.size, f"the model needs {each.size} entries")
        if len(each.addends) > 1 and sizes.keys() >= set(each.addends):
            total = sum(sizes[part][0] for part in each.addends)
            fixed = total, f"{each.size} is {total}"
        size, reason = sizes.setdefault(each.size, fixed or found)
        if size != found[0]:
            raise ValueError(f"the shapes disagree: {reason}, but {found[1]}")
    return sizes


def batch_of(values: Mapping[str, Real], shapes: Mapping[str, Field]) -> tuple[int, ...]:
    """The one more axis that some of these values have, in front."""
    lengths = {}
    for name, value in values.items():
        rank = shapes[name].rank if name in shapes else 0
        if np.ndim(value) > rank + 1:
            wanted = ("a number", "a vector", "a matrix")[rank]
            raise ValueError(
                f"{name} must be {wanted}, or one for each member of a batch, "
                f"not of shape {value.shape}"
            )
        if np.ndim(value) > rank:
            lengths[name] = len(value)
    if len(set(lengths.values())) > 1:
        raise ValueError(f"the arrays of a batch differ in length: {lengths}")
    return tuple(lengths.values())[:1]
