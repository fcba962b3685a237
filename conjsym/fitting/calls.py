"""Rows of numbers, a column for each term, as a generated module takes them."""

import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from sympy import Symbol

from conjsym.algebra.arrays import rank_of
from conjsym.fitting.batches import by_halves
from conjsym.fitting.columns import Columns
from conjsym.fitting.start import Start
from conjsym.prior.attainable import row_domains


class ModuleCalls:
    def __init__(self, columns: Columns, start: Start, is_weighted: bool, categories: int) -> None:
        self._columns, self.model, self._is_weighted = columns, start.conjugate.model, is_weighted
        self._statistics = start.module.statistics
        # The columns come first, in the model's order.
        parameters = inspect.signature(self._statistics).parameters
        *self._keywords, self._weights, self._groups = parameters
        # A model's own Dirichlet prior has already fixed the number of categories.
        is_open = categories and "categories" in self._keywords
        self._constants = start.knowns | ({"categories": categories} if is_open else {})

    def columns(self, numbers: Any) -> dict[Symbol, Any]:
        return self._columns.split(numbers, self.model.columns)

    def _arguments(self, numbers: Any) -> dict[str, Any]:
        arguments = dict(zip(self._keywords, self.columns(numbers).values(), strict=False))
        if self._is_weighted:
            arguments[self._weights] = np.ascontiguousarray(numbers[:, -1])
        return arguments

    def grouped(self, groups: Any, numbers: Any) -> tuple[Any, dict[str, Any]]:
        """The groups that have rows here, and the arguments for those: a batch, if several."""
        is_present = np.bincount(groups) > 0
        present, arguments = np.flatnonzero(is_present), self._arguments(numbers)
        if len(present) > 1:
            arguments[self._groups] = (np.cumsum(is_present) - 1)[groups]
        return present, arguments

    def statistics(self, arguments: dict[str, Any]) -> Any:
        return self._statistics(**arguments, **self._constants)

    def plausible(self, numbers: Any) -> Any:
        """Which rows have none of the commonest faults. This spares `impossible` most searches."""
        passed = numbers[:, -1] >= 0 if self._is_weighted else np.ones(len(numbers), bool)
        domains = row_domains(self.model)
        for column, values in self.columns(numbers).items():
            domain, entries = domains[column], values.reshape(len(values), -1)
            if domain.low == 0 and rank_of(column) < 2:
                passed &= (entries >= 0 if domain.low_closed else entries > 0).all(axis=1)
            if domain.integer:
                passed &= (entries == np.floor(entries)).all(axis=1)
        return passed

    def impossible(self, numbers: Any, rows: Any) -> Iterator[int]:
        """Those of these rows that the module refuses."""

        def attempt(some: Any) -> Any:
            return self.statistics(self._arguments(numbers[some]))

        attempt(rows[:0])  # a fault of the constants is raised, and blamed on no row
        return (int(run[0]) for run, result in by_halves(attempt, rows) if result is None)

    def refusal(self, row: Any) -> str:
        """What the module says is wrong with one row."""
        try:
            self.statistics(self._arguments(row[None]))
        except ValueError as error:
            return str(error)
        return "row 0 is impossible"
