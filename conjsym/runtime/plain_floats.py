"""The route for a few rows of numbers: a module's own formulas, traced into plain floats.

Each function is given a module's `Statistics` or `Prior` class as its `kind`.
"""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from conjsym.runtime.accumulators import Totals
from conjsym.runtime.tracing import defined, indented, insist, traced
from conjsym.runtime.values import NUMBER_TYPES, Real

# Up to so many rows, a loop in Python's own floats beats NumPy's calls.
_FEW_ROWS = 64


def as_few_rows(columns: Iterable[Any]) -> list[list[float]] | None:
    """A list of floats for each column, if all are equally short columns of numbers."""
    lists: list[list[float]] = []
    for column in columns:
        if type(column) in NUMBER_TYPES:
            column = [column]
        elif not (type(column) is list or (type(column) is np.ndarray and column.ndim == 1)):
            return None
        if len(column) > _FEW_ROWS or (array := np.asarray(column)).dtype.kind not in "biuf":
            return None
        if array.ndim != 1 or (lists and len(array) != len(lists[0])):
            return None
        lists.append(array.astype(float).tolist())
    return lists


def _traced_row(kind: Any, row: Sequence[Real], constants: Sequence[Real]) -> list[Real]:
    symbols = dict(zip(kind._likelihood.columns, row, strict=True)) | kind._by_name(constants)
    insist(kind._likelihood.conditions("support", symbols))
    return list(kind._of_row(symbols))


def _traced_step(kind: Any, values: tuple[Real, ...], totals: Totals, row: Totals = ()) -> Totals:
    constants = values[kind._start_of_constants :]
    moved = kind._view(values).update_rule(kind._statistics._view((*totals, *constants))).values()
    insist(kind._view((*moved, *constants)).propriety(), [*row, *moved])
    return *moved, *constants


def _held(kind: Any) -> list[str]:
    return [f"_held{i}" for i in range(len(kind._names))]


def loop_over_rows(kind: Any) -> Any:
    """A function of the constants and of a list for each column: the totals, or else None."""
    if kind._likelihood.shapes or not all(each.is_sequential for each in kind._accumulators):
        return None

    def step(totals: Totals, row: Sequence[Real], constants: Sequence[Real]) -> list[Real]:
        # A row that is not finite must show, even if no total holds it as it is.
        insist((), [x for x, name in zip(row, columns, strict=True) if name not in kind._summed])
        return list(kind._merged(totals, _traced_row(kind, row, constants)))

    columns, knowns = kind._likelihood.columns, kind._likelihood.knowns
    totals = [f"_total{i}" for i in range(kind._start_of_constants)]
    if (trace := traced(step, totals, columns, knowns)) is None:
        return None
    lists = [f"_column{i}" for i in range(len(columns))]
    rows = lists[0] if len(lists) == 1 else f"_zip({', '.join(lists)})"
    body = [
        f"[{', '.join(totals)}], [{', '.join(knowns)}] = _empty, _constants",
        "try:",
        f"    for {', '.join(columns)} in {rows}:",
        *indented([*trace.lines, f"{', '.join(totals)}, = {trace.results}"], 2),
        "except (ArithmeticError, ValueError):",
        "    return None",
        f"return ({', '.join(totals)},) if _math.isfinite({' + '.join(totals)}) else None",
    ]
    return defined("totals", ["_constants", *lists], body, _empty=kind._empty({}), _zip=zip)


def absorbing_in_floats(kind: Any) -> Any:
    """A function of a prior's values and of statistics': the posterior's, or else None."""
    totals = [f"_total{i}" for i in range(kind._statistics._start_of_constants)]
    trace = (
        None
        if any(kind._statistics._ranks)
        else traced(partial(_traced_step, kind), _held(kind), totals)
    )
    if trace is None:
        return None
    body = [
        f"[{', '.join(_held(kind))}], [{', '.join(totals)}] = _values, _totals[:{len(totals)}]",
        "try:",
        *indented([*trace.lines, f"return ({trace.results}) if _total0 > 0.0 else None"]),
        "except (ArithmeticError, ValueError):",
        "    return None",
    ]
    return defined("moved", ["_values", "_totals"], body)


def one_row_in_floats(kind: Any, options: Mapping[str, str]) -> list[str]:
    """The opening of `update`, for one row of plain numbers, as a stream has them."""

    def step(values: tuple[Real, ...], row: Totals) -> Totals:
        totals = _traced_row(kind._statistics, row, values[kind._start_of_constants :])
        return _traced_step(kind, values, totals, row)

    columns = kind._likelihood.columns
    floats = [f"_value{i}" for i in range(len(columns))]
    if kind._likelihood.shapes or not kind._moved_in_floats:
        return []
    if (trace := traced(step, _held(kind), floats)) is None:
        return []
    tests = [f"_type({name}) in _numbers" for name in columns]
    tests += [f"{name} is None" for name in options.values()]
    lines = [f"{new} = _float({name})" for new, name in zip(floats, columns, strict=True)]
    lines += [*trace.lines, "_after = _new(_owner)", f"_after._values = {trace.results}"]
    return [
        f"[{', '.join(_held(kind))}] = _self._values",
        f"if {' and '.join(tests)} and _type(_held0) is _float:",
        "    try:",
        *indented([*lines, "return _after"], 2),
        "    except (ArithmeticError, ValueError):",
        "        pass",
    ]
