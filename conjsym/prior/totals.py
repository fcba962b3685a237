"""Statistics from totals as people have them: a mean and an sd, of all the rows or of some."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.region import solve_region
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import spelled

Values = Mapping[str, Any]


@dataclass(frozen=True)
class _Way:
    """To one number, from those of these names."""

    names: tuple[str, ...]
    value: Callable[[Values], Any]


def _named(name: str) -> _Way:
    return _Way((name,), lambda values: values[name])


def _of(function: Callable[..., Any], *ways: _Way) -> _Way:
    names = tuple(dict.fromkeys(name for way in ways for name in way.names))
    return _Way(names, lambda values: function(*(way.value(values) for way in ways)))


def _times(count: Any, figure: Any) -> Any:
    """No rows have no mean, and one row has no sd."""
    return np.where(count > 0, count * np.asarray(figure, float), 0.0)


def _over(total: Any, count: Any) -> Any:
    if np.any((count == 0) & (np.abs(total) > 0)):
        raise ValueError("a sum over no rows must be 0")
    return _times(count > 0, total) / (count + (count == 0))


class Totals:
    """`used` are the names, among those at hand, from which the fields are worked out."""

    def __init__(self, prior: ConjugatePrior, has: Callable[[str], bool]) -> None:
        self._model, self._summary, self._has = (
            prior.model,
            prior.summary.in_numbers if not prior.model.written.has_arrays else prior.summary,
            has,
        )
        self.fields = self._summary.fields
        options = {field: [_named(field.name), *self._other_ways(field)] for field in self.fields}
        self.names = list(
            dict.fromkeys(n for ways in options.values() for way in ways for n in way.names)
        )
        self._ways = {field: self._first(ways) for field, ways in options.items()}
        self.used = list(dict.fromkeys(n for way in self._ways.values() for n in way.names))
        self.lacking = [name for name in self.used if not has(name)]

    def require_all(self, given: Collection[str] = ()) -> None:
        unused = [name for name in given if name not in self.used]
        if self.lacking or unused:
            fault = f"lack {self.lacking[0]}" if self.lacking else f"have no use for {unused[0]}"
            others = [name for name in self.names if name not in map(str, self.fields)]
            raise ValueError(
                f"the totals {fault}. They are {', '.join(map(str, self.fields))}"
                + f", or what gives those among {', '.join(others)}" * bool(others)
            )

    def __call__(self, values: Values) -> dict[str, Any]:
        for name in self.used:
            if name.startswith(("sd_", "var_")) and np.any(np.less(values[name], 0)):
                raise ValueError(f"{name} cannot be negative")
        return {field.name: way.value(values) for field, way in self._ways.items()}

    def _first(self, ways: list[_Way]) -> _Way:
        return next((way for way in ways if all(map(self._has, way.names))), ways[0])

    def _other_ways(self, field: Symbol) -> Iterator[_Way]:
        summary = self._summary
        if field in summary.sums and _is_indicator(function := summary.sums[field]):
            yield from self._counts(function)
        elif field in summary.sums:
            for count, u, suffix in self._parts(summary.sums[field], S.One):
                yield from self._sums(count, u, suffix)
        for block in (b for b in summary.moments if _is_indicator(b.weight)):
            whole = self._first([*self._counts(block.weight)])
            for variable, mean in block.means.items():
                for count, u, suffix in self._parts(variable, block.weight):
                    sums = self._sums(count, u, suffix)
                    if field == mean:
                        yield from (_of(_over, way, whole) for way in sums)
                    elif field == block.scatter[variable, variable]:
                        total = self._first(sums)
                        spreads = self._spreads(count, total, u, suffix)
                        yield from (_of(_with_zeros, way, total, count, whole) for way in spreads)

    def _counts(self, indicator: Expr) -> Iterator[_Way]:
        everything = _named(self._summary.count.name)
        if indicator == 1:
            yield everything
            return
        yield from (_named(s.name) for s, f in self._summary.sums.items() if f == indicator)
        yield _named(f"count_{self._name(indicator)}")
        if isinstance(indicator, fn.Bracket):
            yield _of(
                lambda n, k: n - k, everything, _named(f"count_{spelled(indicator.opposite)}")
            )

    def _name(self, indicator: Expr) -> str:
        """Less the conditions that follow from the others."""
        kept, space = list(sp.Mul.make_args(indicator)), self._model.row_space
        for bracket in reversed(kept):
            others = [each for each in kept if each != bracket]
            if others and solve_region(space, [*space.conditions, *others]).decide(bracket):
                kept = others
        return spelled(sp.Mul(*kept))

    def _parts(self, function: Expr, weight: Expr) -> Iterator[tuple[_Way, Expr, str]]:
        """Rows outside which the function is 0: their count, the function there, and a suffix."""
        brackets, others = sp.sift(sp.Mul.make_args(function), _is_indicator, binary=True)
        u, indicators = sp.Mul(*others), [weight * sp.Mul(*brackets)]
        seen = sp.Tuple(*self._summary.sums.values()).atoms(fn.Equal, fn.Unequal)
        if indicators == [1] and {fn.Equal(u, 0), fn.Unequal(u, 0)} & seen:
            indicators.append(fn.Unequal(u, 0))
        for indicator in indicators if spelled(u) else ():
            suffix = "" if indicator == 1 else f"_if_{self._name(indicator)}"
            yield self._first([*self._counts(indicator)]), u, suffix

    def _sums(self, count: _Way, u: Expr, suffix: str) -> list[_Way]:
        name = spelled(u) + suffix
        return [_of(_times, count, _named(f"mean_{name}")), _named(f"sum_{name}")]

    def _spreads(self, count: _Way, total: _Way, u: Expr, suffix: str) -> list[_Way]:
        """A variance or an sd is the sample's, with n - 1 below."""
        name = spelled(u) + suffix
        return [
            _of(lambda n, sd: _times(n - 1, sd**2), count, _named(f"sd_{name}")),
            _of(lambda n, variance: _times(n - 1, variance), count, _named(f"var_{name}")),
            _named(f"ss_{name}"),
            _of(_centred, _named(f"sum_{spelled(u)}_squared{suffix}"), total, count),
        ]


def _is_indicator(function: Expr) -> bool:
    return all(isinstance(f, fn.Bracket) or f == 1 for f in sp.Mul.make_args(function))


def _with_zeros(spread: Any, total: Any, count: Any, whole: Any) -> Any:
    """The sum of squares about the mean, once the other rows are there as zeros."""
    return spread + _over(total**2, count) * _over(whole - count, whole)


def _centred(squares: Any, total: Any, count: Any) -> Any:
    spread = squares - _over(total**2, count)
    if np.any((count < 2) & (np.abs(spread) > 1e-3 * squares)):
        raise ValueError("the sum of squares of fewer than two rows must be the square of the sum")
    # Squares of whole numbers are exact, so long as a double holds them.
    is_exact = (squares % 1 == 0) & (total % 1 == 0) & (squares * count < 2**53) & (spread == 0)
    if np.any((count > 1) & ~is_exact & (spread < 1e-9 * squares)):
        raise ValueError("the sum of squares leaves the spread no digits: give the sd")
    return _times(count > 1, spread)
