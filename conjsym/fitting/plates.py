"""From a file's rows to a hierarchy's data. What belongs to a group is repeated in its rows."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from conjsym.algebra.arrays import rank_of
from conjsym.fitting.options import Options
from conjsym.fitting.reading.whole import Rows
from conjsym.fitting.request import Wanted, headers_by_symbol
from conjsym.language.network import Network, Variable


class Plates:
    """Which symbols come from the file, and then their values and each plate's labels."""

    def __init__(self, network: Network, options: Options) -> None:
        self.network, self.options = network, options
        data = [
            v for v in network.having("observed", "given") if v.name not in options.prior_values
        ]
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
        self.headers = headers_by_symbol([v.symbol for v in self.columns], named)
        self.names_of_rows = ",".join(options.columns.get(self.of_rows, ()))
        self.labels: dict[str, list[str]] = {}  # by plate, or by the size of a vector of shares

    @property
    def wanted(self) -> Wanted:
        as_text = {v.name for v in self.columns if _axis_of(v)}
        texts = [*(self.headers[name][0] for name in sorted(as_text)), self.names_of_rows]
        numbers = {name: each for name, each in self.headers.items() if name not in as_text}
        options = self.options
        by = list(dict.fromkeys(filter(None, texts)))
        return Wanted(numbers, by, None, options.layout.decimal, options.skip_bad)

    def values(self, rows: Rows) -> dict[str, Any]:
        found: dict[str, Any] = {}
        members: dict[str, Any] = {}  # of each plate of groups, row by row
        for variable in self.columns:
            column = self._column(variable, rows)
            if variable.picks:
                members.setdefault(variable.picks, column)
            if variable.plate != self.of_rows:
                column = self._by_member(variable, column, members[variable.plate], rows)
            found[variable.name] = column
        if self.names_of_rows:
            self.labels[self.of_rows] = rows.texts[self.names_of_rows].tolist()
        return found

    def _column(self, variable: Variable, rows: Rows) -> Any:
        headers = self.headers[variable.name]
        if not (axis := _axis_of(variable)):
            side = round(len(headers) ** 0.5)
            shape = ((), (len(headers),), (side, side))[rank_of(variable.symbol)]
            return np.transpose([rows.numbers[h] for h in headers]).reshape(-1, *shape)
        alike = [rows.texts[self.headers[v.name][0]] for v in self.columns if _axis_of(v) == axis]
        listed = self.options.labels if variable.categories else ()
        labels = self.labels.setdefault(axis, [*listed] or _in_order(np.unique(alike).tolist()))
        distinct, first, back = np.unique(rows.texts[headers[0]], True, True)
        codes = {label: code for code, label in enumerate(labels)}
        for label, row in zip(distinct.tolist(), first, strict=True):
            if label not in codes:
                raise ValueError(f"{rows.place(row)}: {label!r} is not among --labels")
        return np.array([codes[label] for label in distinct])[back]

    def _by_member(self, variable: Variable, column: Any, members: Any, rows: Rows) -> Any:
        present, first = np.unique(members, return_index=True)
        labels, header = self.labels[variable.plate], self.headers[variable.name][0]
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


def _in_order(labels: Sequence[str]) -> list[str]:
    are_whole = all(re.fullmatch(r"-?[0-9]{1,18}", label) for label in labels)
    return sorted(labels, key=int) if are_whole else list(labels)
