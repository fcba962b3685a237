"""`conjsym.fit`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

from conjsym.assignments import numbers
from conjsym.derivation import Derivation, derive
from conjsym.errors import NoModuleError
from conjsym.fitting.conjugate import ConjugateFit
from conjsym.fitting.options import Options
from conjsym.fitting.reading.source import Layout
from conjsym.fitting.result import Fit, in_keywords

_derive = lru_cache(32)(derive)


@in_keywords
def fit(
    model: str | Derivation,
    data: Any = None,
    *,
    prior: Any = None,
    by: str | Sequence[str] = (),
    columns: Mapping[str, str | Sequence[str]] | None = None,
    weights: str | None = None,
    known: Mapping[str, Any] | None = None,
    labels: Sequence[str] = (),
    totals: Mapping[str, Any] | None = None,
    from_totals: bool = False,
    skip_bad: bool = False,
    level: float = 0.95,
    evidence: bool = False,
    **layout: Any,
) -> Fit:
    """The posterior of a model, from a pandas, Polars or Arrow frame, a path, or a list of those.

    `prior` is a mapping of hyperparameters; "flat", "natural", "jeffreys" or "empirical"; or a
    saved file, an earlier fit or a module's Prior. `columns` gives each symbol's header, or a list
    for a vector. `layout` takes delimiter, skip, encoding, decimal, sheet, missing and keep_totals.
    """
    derivation = model if isinstance(model, Derivation) else _derive(model)
    if not (derivation.prior or derivation.hierarchy):
        raise NoModuleError(
            f"there is no posterior, since the verdict is {derivation.verdict}\n\n{derivation}"
        )
    if unknown := layout.keys() - {each.name for each in fields(Layout)}:
        raise TypeError(f"fit has no keyword {min(unknown)!r}: see help(conjsym.fit)")
    start, values = _start_and_values(prior, known or {})
    options = Options(
        [] if data is None else list(data) if isinstance(data, list | tuple) else [data],
        start,
        values,
        totals or {},
        from_totals,
        {name: _texts(headers) for name, headers in (columns or {}).items()},
        _texts(by),
        weights,
        _texts(labels),
        Layout(**layout),
        skip_bad,
        level,
        evidence,
    )
    if derivation.prior:
        return ConjugateFit(derivation, options)
    from conjsym.fitting.hierarchical import HierarchicalFit  # it needs NetworkX

    return HierarchicalFit(derivation, options)


def _texts(given: Any) -> list[str]:
    is_several = isinstance(given, Iterable) and not isinstance(given, str)
    return [*map(str, given)] if is_several else [] if given is None else [str(given)]


def _start_and_values(prior: Any, known: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    starts, values = [], dict(known)
    for each in [] if prior is None else prior if isinstance(prior, list | tuple) else [prior]:
        if isinstance(each, str) and "=" in each and not Path(each).is_file():
            each = numbers([each], "--prior")
        if not isinstance(each, Mapping):
            starts.append(os.fspath(each) if isinstance(each, os.PathLike) else each)
        elif twice := each.keys() & values.keys():
            raise ValueError(f"--prior gives {min(twice)} twice")
        else:
            values |= each
    if len(starts) > 1:
        raise ValueError(f"give one prior, not {' and '.join(map(str, starts))}")
    return next(iter(starts), None), values
