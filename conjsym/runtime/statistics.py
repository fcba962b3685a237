"""Sufficient statistics: taking them from rows, merging them, and taking rows back out."""

import operator
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any, ClassVar, Generic, Self, TypeVar, cast, get_args

import numpy as np

from conjsym.runtime.accumulators import Accumulator, Sum, Total, Totals
from conjsym.runtime.conditions import Conditions, all_hold
from conjsym.runtime.constants import agreed, shared_and_varying
from conjsym.runtime.fields import Label, Sizes, agreed_sizes, batch_of
from conjsym.runtime.likelihood import BaseLikelihood
from conjsym.runtime.moments import LeastSquares
from conjsym.runtime.plain_floats import as_few_rows, loop_over_rows
from conjsym.runtime.record import Record, carrying_headers
from conjsym.runtime.rows import Rows
from conjsym.runtime.signatures import offer_statistics
from conjsym.runtime.storage import pickled
from conjsym.runtime.table import Groups, Table, Weights
from conjsym.runtime.values import (
    INTEGER_TYPES,
    NUMBER_TYPES,
    Named,
    Real,
    as_numeric,
    as_real,
    everywhere,
    is_finite,
    quietly,
)

_Likelihood = TypeVar("_Likelihood", bound=BaseLikelihood)

_FEW_GROUPS = 10**6  # a greater code goes by way of a table, which asks if it is meant


class BaseStatistics(Record, Generic[_Likelihood]):
    """The base of a module's `Statistics`, whose fields are accumulators and known constants."""

    of: ClassVar[Callable[..., Any]]
    attainable: Callable[..., Conditions]  # what this model's rows give, beyond any rows'

    _largest: Sequence[Real] = ()  # after a subtraction: the totals whose rounding these still bear
    _accumulators: ClassVar[list[Accumulator]]
    _optional: ClassVar[list[str]]  # the known constants that no statistic needs
    _open_sizes: ClassVar[list[str]]  # those that no row shows: a number of categories
    _summed: ClassVar[set[str]]
    _counted: ClassVar[set[str]]  # the columns that may stay as unsigned integers
    _of_few_rows: ClassVar[Callable[..., Any] | None]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__orig_bases__" not in vars(cls):
            return
        likelihood: BaseLikelihood = get_args(vars(cls)["__orig_bases__"][0])[0]()
        cls._declare(likelihood)
        totals = [each for each in cls._fields.values() if isinstance(each, Total)]
        cls._accumulators = list(dict.fromkeys(each.accumulator for each in totals))
        formulas = [formula for each in cls._accumulators for formula in each.formulas]
        formulas += [term for design in likelihood.designs for term in design.terms.values()]
        formulas += [f for name, f in likelihood.formulas.items() if name == "support"]
        cls._optional = [k for k in likelihood.knowns if all(k not in f.names for f in formulas)]
        shapes = {
            n: s
            for n, s in likelihood.shapes.items()
            if n in (*likelihood.columns, *likelihood.knowns)
        }
        seen = {size for shape in shapes.values() for size in shape.shown}
        cls._open_sizes = [size for size in cls._sizes if size not in seen]
        cls._summed = {name for each in cls._accumulators for name in each.summed}
        cls._counted = {
            name for each in cls._accumulators if isinstance(each, Sum) for name in each.summed
        }
        cls._counted |= {name for name, shape in shapes.items() if isinstance(shape, Label)}
        cls._counted -= {n for d in likelihood.designs for f in d.terms.values() for n in f.names}
        for each, design in zip(cls._regressions(), likelihood.designs, strict=False):
            each.name_entries(design, likelihood.shapes)
        cls._of_few_rows = loop_over_rows(cls)

        offer_statistics(cls)

    @classmethod
    def _regressions(cls) -> list[LeastSquares]:
        found = (each for each in cls._accumulators if isinstance(each, LeastSquares))
        names = [design.name for design in cls._likelihood.designs]
        return [each for each in found if each.formulas[0].column in names]

    def _construct(self, given: Named) -> None:
        for each in (each for each in self._regressions() if each.entries):
            each.take_moments(given)
        expected = {*self._names, *(each.alternative for each in self._fields.values())}
        if unknown := given.keys() - expected:
            raise TypeError(f"these statistics have no {min(unknown)}")
        self._load(given, self._optional)
        self._require_attainable("no rows have these statistics")

    @quietly
    def _require_attainable(self, fault: str, places: Real = None) -> None:
        exact = self._in_numpy()
        for each in self._accumulators:
            self._require(each.conditions(exact._values, self._names[0]), fault, places)
        if hasattr(self, "attainable"):
            some = exact._values[0] > 0
            self._require(
                ((~some | holds, words) for holds, words in exact.attainable()), fault, places
            )

    # Taking rows

    @classmethod
    def _from_keywords(cls, given: Named, *options: Any) -> Self:
        """The sufficient statistics of one row, or of rows along the first axis.

        `weights` count repeats of a row. `groups` are codes from 0, and make a batch.
        """
        *categories, weights, groups = options
        knowns = {name: given.pop(name) for name in cls._likelihood.knowns}
        constants, batch = cls._checked_constants(knowns, *categories)
        return cls._of_rows(given, constants, weights, groups, batch)

    @classmethod
    def _checked_constants(
        cls, knowns: Named, categories: int | None = None
    ) -> tuple[tuple[Real, ...], tuple[int, ...]]:
        """The known constants and any sizes that they show, and the batch that they make."""
        if not (knowns or cls._sizes):
            return (), ()
        for name, value in knowns.items():
            if value is not None or name not in cls._optional:
                knowns[name] = value = as_real(name, value).copy()
                if not is_finite(value):
                    raise ValueError(f"{name} must be finite")
        stated: Sizes = {}
        if categories is not None:
            size = operator.index(categories), f"there are {categories} categories"
            stated = dict.fromkeys(cls._open_sizes, size)
        found = agreed_sizes(knowns, cls._fields, stated)
        batch = batch_of(knowns, cls._fields)
        constants = knowns | {name: found.get(name, [None])[0] for name in cls._sizes}
        with np.errstate(all="ignore"):
            cls._likelihood.require_knowns(constants)
        made = cls._of([*[None] * cls._start_of_constants, *constants.values()], batch)
        return made._constants, batch

    @classmethod
    def _of_rows(
        cls,
        columns: Named,
        constants: tuple[Real, ...],
        weights: Weights,
        groups: Groups,
        batch: tuple[int, ...],
    ) -> Self:
        if cls._of_few_rows and weights is groups is None and not batch:
            lists = as_few_rows(columns.values())
            if lists and (totals := cls._of_few_rows(constants, *lists)):
                return cls._view(totals + constants)
        return cls._of_table(columns, constants, weights, groups, batch)

    @classmethod
    @quietly
    def _of_table(
        cls,
        columns: Named,
        constants: tuple[Real, ...],
        weights: Weights,
        groups: Groups,
        batch: tuple[int, ...],
    ) -> Self:
        shared, varying = shared_and_varying(cls._by_name(constants), cls._fields, batch)
        is_coded = (
            type(groups) in INTEGER_TYPES and not batch and 0 <= cast(int, groups) < _FEW_GROUPS
        )
        is_plain = weights is None and (groups is None or is_coded) and not varying
        one = cls._of_one_row(columns, shared.copy()) if is_plain else None
        if one and cls._are_finite(one):
            row = cls._of([*one, *shared.values()])
            return row._as_member(cast(int, groups)) if is_coded else row
        table = Table(cls._likelihood, columns, shared, weights, groups, batch)
        totals = reduce(
            cls._merged, map(cls._of_block, table.blocks(varying, cls._counted, cls._summed))
        )
        if not cls._are_finite(totals):
            table.require_finite()
            raise ValueError("the statistics of these rows overflow: rescale the data")
        is_batch = np.ndim(totals[0])
        return cls._of([*totals, *(table.constants | varying).values()], table.batch * is_batch)

    @classmethod
    def _of_block(cls, rows: Rows) -> list[Real]:
        totals: list[Real] = []
        for each in cls._accumulators:
            totals += each.of_rows(rows, totals)
        return totals

    @classmethod
    def _of_row(cls, symbols: Named) -> list[Real]:
        totals: list[Real] = []
        if cls._likelihood.designs:
            cls._likelihood.completed(symbols)
        for each in cls._accumulators:
            totals += each.of_row(symbols)
        return totals

    @classmethod
    def _of_one_row(cls, columns: Named, symbols: Named) -> list[Real] | None:
        """None unless it is just one row, and a possible one. A table then says what is wrong.

        `symbols` start as the constants.
        """
        likelihood = cls._likelihood
        for name, given in columns.items():
            shape: Any = likelihood.shapes.get(name)
            if shape and (size := symbols[shape.size]) is None:
                return None
            if not (shape and shape.rank):
                if type(given) not in NUMBER_TYPES or not abs(given) < 1e300:
                    return None
                symbols[name] = np.float64(given)
                continue
            value = as_numeric(name, given)
            if value.ndim > shape.rank and len(value) == 1:
                value = value[0]
            is_float = value.dtype.kind == "f"
            if value.shape != (size,) * shape.rank or (is_float and not is_finite(value)):
                return None
            stays_whole = not is_float and name in cls._counted
            symbols[name] = value if stays_whole else value.astype(float, copy=False)
        return cls._of_row(symbols) if all_hold(likelihood.conditions("support", symbols)) else None

    def _as_member(self, code: int) -> Self:
        """The last of a batch whose other members have no rows."""
        values = [*self._empty(self._by_name(self._constants)), *self._constants]
        return self._of(values, (code + 1,))._replacing(code, self)

    # Combining

    @classmethod
    def _empty(cls, constants: Named) -> list[Real]:
        return [value for each in cls._accumulators for value in each.empty(constants)]

    @classmethod
    def _merged(cls, first: Totals, second: Totals) -> list[Real]:
        return [value for each in cls._accumulators for value in each.merged(first, second)]

    @classmethod
    def _scaled(cls, totals: Totals, factor: Real) -> list[Real]:
        return [value for each in cls._accumulators for value in each.scaled(totals, factor)]

    def _fitted_to(self, other: Record) -> Self:
        """With no rows for the last groups and the last categories, which only the other has."""
        values = list(self._values)
        constants, theirs = self._by_name(self._constants), other._by_name(other._constants)
        for size in self._open_sizes:
            if (gain := theirs[size] - constants[size]) > 0:
                values[self._names.index(size)] = constants[size] = theirs[size]
                for each in (each for each in self._fields.values() if each.size == size):
                    widths = [(0, 0)] * len(self._batch) + [(0, gain)] * each.rank
                    values[each.index] = np.pad(values[each.index], widths)
        if not (self._batch and self._batch < other._batch):
            return self._of(values, self._batch) if self._open_sizes else self
        # The known constants of the missing groups are whatever the other has.
        fills = [*self._empty(constants), *(theirs[name] for name in self._likelihood.knowns)]
        for i, fill in enumerate(fills):
            if values[i] is not None:
                wide = np.empty(other._batch + values[i].shape[1:])
                wide[...] = values[i][:1] if fill is None else fill
                wide[: len(self)], values[i] = values[i], wide
        return self._of(values, other._batch)

    def _shared_constants(self, other: Record) -> tuple[Real, ...]:
        """The known constants and sizes, on which both must agree."""
        if self._batch and other._batch and self._batch != other._batch:
            raise ValueError(f"statistics of {len(self)} groups do not fit a batch of {len(other)}")
        mine, theirs = self._by_name(self._constants), other._by_name(other._constants)
        for size in self._sizes:
            if mine[size] != theirs[size]:
                raise ValueError(
                    f"the shapes disagree: the size {size} is {theirs[size]}, but these "
                    f"statistics have {mine[size]}"
                )
        return tuple(map(agreed, mine, theirs.values(), mine.values()))

    @quietly
    def __add__(self, other: Self) -> Self:
        if not isinstance(other, type(self)):
            return NotImplemented
        first, second = self._fitted_to(other), other._fitted_to(self)
        constants = second._shared_constants(first)
        totals = self._merged(first._values, second._values)
        if not self._are_finite(totals):
            raise ValueError("the statistics of these rows overflow: rescale the data")
        both = self._of([*totals, *constants], first._batch or second._batch)
        if self._largest or other._largest:
            both._largest = both._largest_of(self, other)
        return carrying_headers(both, self, other) if self._headers or other._headers else both

    def __radd__(self, other: int) -> Self:
        """So that `sum` works."""
        return self if other == 0 else NotImplemented

    def __sub__(self, other: Self) -> Self:
        """Take rows back out."""
        whole, part = self._fitted_to(self._required(other)), other._fitted_to(self)
        constants = part._shared_constants(whole)
        rest: Self = on_members_with_rows(whole, part, constants, type(self)._without)
        rest._largest = largest = whole._largest_of(self, other)
        with np.errstate(all="ignore"):
            for each in self._accumulators:
                if not everywhere(each.has_digits(rest._in_numpy()._values, largest)):
                    raise ValueError(
                        f"the rows taken out dwarf the others, so {each.fields[-1].name} has lost "
                        "its digits: summarize the remaining rows again"
                    )
        return carrying_headers(rest, self, other)

    def _largest_of(self, *sources: Self) -> list[Real]:
        """Each total's greatest size, here or before any subtraction that made the sources."""
        now = map(np.abs, self._values[: self._start_of_constants])
        earlier = (source._largest for source in sources if source._largest)
        return [reduce(np.maximum, sizes) for sizes in zip(now, *earlier, strict=True)]

    def _without(self, part: Self, constants: tuple[Real, ...], places: Real) -> Self:
        whole, taken = self._in_numpy()._values, part._in_numpy()._values
        emptied = abs(whole[0] - taken[0]) <= 1e-12 * whole[0]
        totals = [v for each in self._accumulators for v in each.without(whole, taken, emptied)]
        rest = self._of([*totals, *constants], self._batch or part._batch)
        rest._require_attainable("these rows were not among those", places)
        return rest

    @classmethod
    def _from_query(cls, row: Any) -> Self:
        """From a row of the aggregate query, where NULL is the total of no rows."""
        given = row.asDict() if hasattr(row, "asDict") else row
        if not isinstance(given, Mapping):
            raise TypeError(f"expected this module's Statistics, not {type(row)}")
        fills: Named = {}
        for each in cls._accumulators:
            fills |= each.in_query()
        if missing := [name for name in (*fills, "rows_outside_support") if name not in given]:
            raise ValueError(f"this is no row of this model's query: it lacks {', '.join(missing)}")
        if outside := np.sum(given["rows_outside_support"]):
            raise ValueError(
                f"{outside} rows were missing or outside the support: mend or filter them"
            )
        totals = {
            name: fill if given[name] is None else given[name] for name, fill in fills.items()
        }
        return cls(**totals, **{k: given[k] for k in cls._likelihood.knowns if k in given})

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled(self)


@quietly
def on_members_with_rows(
    record: Any, data: Record, constants: tuple[Real, ...], step: Callable[..., Any]
) -> Any:
    """step(record, data, constants, places). No rows change nothing, not even by rounding."""
    has_rows = data._values[0] > 0
    if everywhere(has_rows):
        return step(record, data, constants, None)
    batch = record._batch or data._batch
    record = record._of([*record._values[: record._start_of_constants], *constants], batch)
    if not np.any(has_rows):
        return record
    places = np.flatnonzero(has_rows)
    index = places[0] if len(places) == 1 else places  # one member is quicker in floats
    some = record[index]
    return record._replacing(index, step(some, data[index], some._constants, places))
