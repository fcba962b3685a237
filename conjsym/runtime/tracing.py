"""Formulas as straight lines of Python's own floats, for calls too small to pay for NumPy.

A formula is run once on stand-ins that write down what is done to them. Where it branches on a
value, the lines take the true branch and raise ArithmeticError for the other. Whoever runs them
catches that, and ValueError, and takes the general route, which also says what was wrong.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from conjsym.runtime.conditions import Conditions, all_hold

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/"}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}
# NumPy's functions, and how each is written for floats. Its scalars call the first ones too.
_UFUNCS = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "multiply": "{} * {}",
    "divide": "{} / {}",
    "maximum": "_max({}, {})",
    "minimum": "_min({}, {})",
    "floor": "{} // 1.0",
    "power": "_math.pow({}, {})",
    "arctan2": "_math.atan2({}, {})",
    **{name: f"_math.{name}({{}})" for name in ("log", "log1p", "exp", "expm1", "sqrt")},
    **{name: f"_math.{name}({{}})" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
# All start with an underscore, as no symbol of a module does.
NAMESPACE = {"_math": math, "_max": max, "_min": min, "_abs": abs, "_float": float, "_type": type}


class _Traced:
    """A float that is not known yet: the source of an expression for it."""

    def __init__(self, lines: list[str], source: str) -> None:
        self.lines, self.source = lines, source

    def _inline(self, template: str, *operands: Any) -> _Traced:
        return _Traced(self.lines, f"({template.format(*map(_source, operands))})")

    def _named(self, template: str, *operands: Any) -> _Traced:
        name = f"_v{len(self.lines)}"
        self.lines.append(f"{name} = {template.format(*map(_source, operands))}")
        return _Traced(self.lines, name)

    def __bool__(self) -> bool:
        self.lines.append(f"if not {self.source}: raise ArithmeticError")
        return True

    def __neg__(self) -> _Traced:
        return self._named("-{}", self)

    def __abs__(self) -> _Traced:
        return self._named("_abs({})", self)

    def __pow__(self, other: Any) -> _Traced:
        is_square = type(other) is int and other == 2
        return self._named("{0} * {0}" if is_square else "_math.pow({}, {})", self, other)

    def __rpow__(self, other: Any) -> _Traced:
        return self._named("_math.pow({}, {})", other, self)

    def __and__(self, other: Any) -> _Traced:
        return self._inline("{} and {}", self, other)

    def __or__(self, other: Any) -> _Traced:
        return self._inline("{} or {}", self, other)

    def __getitem__(self, nothing: tuple[()]) -> _Traced:
        return self

    def is_integer(self) -> _Traced:
        return self._inline("{}.is_integer()", self)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> Any:
        template = _UFUNCS.get(ufunc.__name__)
        return self._named(template, *operands) if template else NotImplemented

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function is np.where:
            return self._named("{1} if {0} else {2}", *arguments)
        if function is np.isin:
            return self._inline(f"{{}} in ({'{}, ' * len(arguments[1])})", self, *arguments[1])
        return NotImplemented


def _add_operators() -> None:
    for name, sign in _OPERATORS.items():
        setattr(_Traced, f"__{name}__", lambda a, b, s=sign: a._named(f"{{}} {s} {{}}", a, b))
        setattr(_Traced, f"__r{name}__", lambda a, b, s=sign: a._named(f"{{}} {s} {{}}", b, a))
    for name, sign in _COMPARISONS.items():
        setattr(_Traced, f"__{name}__", lambda a, b, s=sign: a._inline(f"{{}} {s} {{}}", a, b))


def _source(value: Any) -> str:
    if isinstance(value, _Traced):
        return value.source
    return f"({float(value)!r})".replace("inf", "1e999").replace("nan", "_math.nan")


class Trace(NamedTuple):
    lines: list[str]
    results: str  # the source of a tuple, without its brackets


def traced(function: Callable[..., Sequence[Any]], *groups: Sequence[str]) -> Trace | None:
    """What a function does to sequences of floats with these names. None if it needs NumPy."""
    _add_operators()
    lines: list[str] = []
    try:
        results = function(*(tuple(_Traced(lines, name) for name in group) for group in groups))
        return Trace(lines, "".join(f"{_source(result)}, " for result in results))
    except (TypeError, AttributeError, ValueError, ArithmeticError):
        return None


def insist(conditions: Conditions, finite: Sequence[Any] = ()) -> None:
    """Within a trace: leave it unless the conditions hold and these values are finite."""
    total = reduce(operator.add, finite) if finite else 0.0
    if not (all_hold(conditions) and total - total == 0):
        raise ArithmeticError


def indented(lines: Iterable[str], depth: int = 1) -> list[str]:
    return ["    " * depth + line for line in lines]


def defined(name: str, parameters: Iterable[str], body: Iterable[str], **names: Any) -> Any:
    """A function from its source, as dataclasses make theirs. It holds no text but identifiers."""
    namespace = NAMESPACE | names
    source = "\n".join([f"def {name}({', '.join(parameters)}):", *indented(body)])
    exec(source, namespace)  # noqa: S102
    return namespace[name]
