"""Which columns each symbol is read from."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from sympy import Symbol

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.fitting.reading.table import Table, Term

_INTERCEPT, _FACTOR = "1", re.compile(r"factor\((.+)\)")
_MOST_LEVELS = 1000


class Columns:
    """Only a covariate may have an intercept, or text that stands for indicators."""

    def __init__(
        self,
        symbols: Sequence[Symbol],
        named: Mapping[str, Sequence[str]],
        covariates: Collection[Symbol] = (),
        has_other_terms: bool = False,
    ) -> None:
        self._has_other_terms = has_other_terms  # of the model, which may hold an intercept
        self._covariates, names = covariates, [symbol.name for symbol in symbols]
        if unknown := named.keys() - set(names):
            raise ValueError(
                f"--column {min(unknown)}=... names no column of the model, which has "
                f"{', '.join(names)}"
            )
        self.headers: dict[Symbol, Sequence[str]] = {}
        for symbol in symbols:
            given = named.get(symbol.name)
            if rank_of(symbol) and not given:
                raise ValueError(
                    f"{symbol} is an array: name its columns, as --column {symbol}=A,B,C"
                )
            if rank_of(symbol) == 2 and not (len(given or ()) ** 0.5).is_integer():
                raise ValueError(
                    f"{symbol} is a square matrix: name a column for each entry, row by row"
                )
            self.headers[symbol] = (
                given if given and rank_of(symbol) else [",".join(given or [symbol.name])]
            )
        self.terms: dict[Symbol, list[Term]] = {}
        self.levels: dict[str, list[str]] = {}  # of each factor, by its header
        self.baselines: dict[str, str] = {}

    def wanted(self, symbols: Collection[Symbol] | None = None) -> list[str]:
        """The headers that a table must have."""
        return [
            factor[1] if (factor := _FACTOR.fullmatch(header)) else header
            for symbol in (self.headers if symbols is None else symbols)
            for header in self.headers[symbol]
            if header != _INTERCEPT or symbol not in self._covariates
        ]

    def settle(self, table: Table, saved: Mapping[str, Sequence[str]] | None = None) -> None:
        """Find the terms. A saved fit has fixed its factors' levels."""
        self.levels, self.baselines = {}, {}
        for symbol, headers in self.headers.items():
            self.terms[symbol] = [
                t for h in headers for t in self._terms(symbol, h, table, saved or {})
            ]
            if not self.terms[symbol]:
                raise ValueError(f"{symbol} has no entry, since its factor has only one level")

    def _terms(
        self, symbol: Symbol, header: str, table: Table, saved: Mapping[str, Sequence[str]]
    ) -> list[Term]:
        is_covariate = symbol in self._covariates
        if is_covariate and header == _INTERCEPT and not table.has(header):
            return [Term("intercept")]
        factor = not table.has(header) and _FACTOR.fullmatch(header)
        header = factor[1] if factor else header
        if not (
            is_covariate
            and rank_of(symbol) == 1
            and (factor or header in saved or table.holds_labels(header))
        ):
            return [Term(header, header, may_be_factor=is_covariate and rank_of(symbol) == 1)]
        # With no intercept the first factor keeps every level, as in R.
        is_whole = not (self._has_other_terms or self.levels or _INTERCEPT in self.headers[symbol])
        levels = self.levels[header] = list(saved.get(header) or table.labels(header))
        if len(levels) > _MOST_LEVELS:
            raise ValueError(
                f"column {header!r} is text with {len(levels)} values, and a factor's limit "
                f"is {_MOST_LEVELS}"
            )
        if not is_whole and levels:
            self.baselines[header] = levels[0]
        return [
            Term(f"{header}={one}", header, {level: int(level == one) for level in levels})
            for one in levels[0 if is_whole else 1 :]
        ]

    def of(self, symbols: Collection[Symbol]) -> list[Term]:
        return [term for symbol in symbols for term in self.terms[symbol]]

    def split(self, numbers: Any, symbols: Collection[Symbol]) -> dict[Symbol, Any]:
        """From rows that have a column for each of these symbols' terms."""
        at, found = 0, {}
        for symbol in symbols:
            width = len(self.terms[symbol])
            shape = [(), (width,), (round(width**0.5),) * 2][rank_of(symbol)]
            # Picking a group's rows out of a strided array would copy all of it each time.
            found[symbol] = np.ascontiguousarray(numbers[:, at : at + width]).reshape(-1, *shape)
            at += width
        return found

    @property
    def entries(self) -> dict[Any, list[str]]:
        """For each size, the names of the entries of the first vector that has it."""
        vectors = [symbol for symbol in reversed(self.terms) if rank_of(symbol) == 1]
        return {size_of(symbol): [term.label for term in self.terms[symbol]] for symbol in vectors}
