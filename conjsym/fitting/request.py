"""What is to be read from the files, and what was."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sympy import Symbol

from conjsym.algebra.arrays import rank_of
from conjsym.language.model import Model

Key = tuple[str, ...]
SKIP_ADVICE = "--skip-bad leaves such rows out."


@dataclass(frozen=True)
class Wanted:
    """The columns to read: some as numbers, and those of `by` as text."""

    columns: Mapping[str, Sequence[str]]  # the headers of each symbol: several, for an array
    by: Sequence[str]
    weights: str | None
    decimal: str | None
    skip_bad: bool

    @property
    def headers(self) -> list[str]:
        """Of the columns that become numbers: the model's in order, and last the weights."""
        named = [header for headers in self.columns.values() for header in headers]
        return [*named, *filter(None, [self.weights])]

    @property
    def all_headers(self) -> list[str]:
        return [*self.headers, *self.by]

    @property
    def label_header(self) -> str | None:
        """Of the column of categories."""
        return None


@dataclass(frozen=True)
class Request(Wanted):
    model: Model
    labels: Sequence[str]

    @property
    def label_header(self) -> str | None:
        labels = (c for c in self.model.columns if self.model.space[c].array == "label")
        return next((self.columns[column.name][0] for column in labels), None)


@dataclass(kw_only=True)
class Tally:
    """Of the lines that were not used."""

    skipped: int = 0
    blank: int = 0
    lines_above: int = 0  # the headers


@dataclass
class Reading(Tally):
    """Each group's statistics, as one batch in the order of the keys."""

    keys: list[Key]
    statistics: Any
    rows: list[int]
    censored: int = 0
    labels: Sequence[str] = ()


def headers_by_symbol(
    columns: Sequence[Symbol], named: Mapping[str, Sequence[str]]
) -> dict[str, Sequence[str]]:
    names = [column.name for column in columns]
    if unknown := named.keys() - set(names):
        raise ValueError(
            f"--column {min(unknown)}=... names no column of the model, which has "
            f"{', '.join(names)}"
        )
    headers: dict[str, Sequence[str]] = {}
    for column in columns:
        given = named.get(column.name)
        if rank_of(column) and not given:
            raise ValueError(f"{column} is an array: name its columns, as --column {column}=A,B,C")
        if rank_of(column) == 2 and not (len(given or ()) ** 0.5).is_integer():
            raise ValueError(
                f"{column} is a square matrix: name a column for each entry, row by row"
            )
        headers[column.name] = (
            given if given and rank_of(column) else [",".join(given or [column.name])]
        )
    return headers
