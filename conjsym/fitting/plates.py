"""From a file's rows to a hierarchy's data. What belongs to a group is repeated in its rows."""

from typing import Any

import numpy as np

from conjsym.fitting.batches import places_among
from conjsym.fitting.columns import Columns
from conjsym.fitting.options import Options
from conjsym.fitting.reading.keys import in_order
from conjsym.fitting.reading.table import Rows, Table
from conjsym.language.network import Network, Variable


class Plates:
    """Which symbols come from the file, and then their values and each plate's labels."""

    def __init__(self, network: Network, options: Options) -> None:
        self.network, self.options = network, options
        data = [v for v in network.having("observed", "given") if v.name not in options.values]
        observed = [v.plate for v in network.having("observed") if v.plate and v in data]
        groups = {v.picks for v in data}
        self.of_rows = next((plate for plate in observed if plate not in groups), "")
        if not self.of_rows:
            raise ValueError("the model has no rows to read: give its data an index, as in y[i]")
        self.columns: list[Variable] = []
        reached = [self.of_rows]
        for plate in reached:
            own = [variable for variable in data if variable.plate == plate]
            self.columns += own
            reached += [v.picks for v in own if _axis_of(v) and v.picks and v.picks not in reached]
        named = {name: each for name, each in options.columns.items() if name != self.of_rows}
        self.numbers = [v for v in self.columns if not _axis_of(v)]
        covariates = [v.symbol for v in self.numbers if v.role == "given"]
        self.read = Columns(
            [v.symbol for v in self.columns], named, covariates, has_other_terms=True
        )
        self.names_of_rows = ",".join(options.columns.get(self.of_rows, ()))
        self.labels: dict[str, list[str]] = {}  # by plate, or by the size of a vector of shares

    def header(self, variable: Variable) -> str:
        return self.read.headers[variable.symbol][0]

    @property
    def texts(self) -> list[str]:
        """The headers of the columns that hold labels."""
        headers = [*(self.header(v) for v in self.columns if _axis_of(v)), self.names_of_rows]
        return list(dict.fromkeys(filter(None, headers)))

    def values(self, table: Table) -> tuple[dict[str, Any], Rows]:
        self.read.settle(table)
        symbols = [v.symbol for v in self.numbers]
        table.take(self.read.of(symbols), self.texts)
        rows = table.whole()
        numbers, present = self.read.split(rows.numbers, symbols), np.unique(rows.groups)
        texts = dict(zip(self.texts, zip(*rows.keys, strict=True), strict=True))
        found: dict[str, Any] = {}
        members: dict[str, Any] = {}  # of each plate of groups, row by row
        for variable in self.columns:
            column = (
                self._codes(variable, texts, present, rows)
                if _axis_of(variable)
                else numbers[variable.symbol]
            )
            if variable.picks:
                members.setdefault(variable.picks, column)
            if variable.plate != self.of_rows:
                column = self._by_member(variable, column, members[variable.plate], rows)
            found[variable.name] = column
        if self.names_of_rows:
            self.labels[self.of_rows] = [texts[self.names_of_rows][g] for g in rows.groups.tolist()]
        elif table.tally.skipped:
            self.labels[self.of_rows] = [*map(str, rows.positions())]
        return found, rows

    def _codes(self, variable: Variable, texts: dict[str, Any], present: Any, rows: Rows) -> Any:
        axis = _axis_of(variable)
        seen = {
            (texts[self.header(v)][g],)
            for v in self.columns
            if _axis_of(v) == axis
            for g in present.tolist()
        }
        listed = self.options.labels if variable.categories else ()
        labels = self.labels.setdefault(axis, [*listed] or [label for (label,) in in_order(seen)])
        own = texts[self.header(variable)]
        codes = places_among(own, labels)[rows.groups]
        for row in np.flatnonzero(codes < 0)[:1]:
            raise ValueError(f"{rows.place(row)}: {own[rows.groups[row]]!r} is not among --labels")
        return codes

    def _by_member(self, variable: Variable, column: Any, members: Any, rows: Rows) -> Any:
        present, first = np.unique(members, return_index=True)
        labels, header = self.labels[variable.plate], self.header(variable)
        if len(present) < len(labels):
            raise ValueError(f"some groups have no row that gives {variable.name}: use --known")
        differs = (column != column[first][members]).reshape(len(column), -1).any(axis=1)
        for row in np.flatnonzero(differs)[:1]:
            raise ValueError(
                f"{rows.place(row)}: column {header!r} differs from the first row of the group "
                f"{labels[members[row]]!r}, but {variable.member} has one value for each group"
            )
        return column[first]


def _axis_of(variable: Variable) -> str:
    """What its values name, if they are labels."""
    is_number = variable.role == "observed" and not variable.categories
    return "" if is_number else variable.picks or str(variable.categories or "")
