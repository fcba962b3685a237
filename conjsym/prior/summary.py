"""What is kept of many rows: a count, sums, centred moments and extremes, and their kernel."""

from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import OneHot, Outer, Stacked, inner, rank_of, symbol_like
from conjsym.algebra.change import change_to
from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.space import Domain, Space
from conjsym.factorization.neyman import Factorization, factorize
from conjsym.factorization.separation import separate
from conjsym.factorization.support import Extreme
from conjsym.language.model import Model
from conjsym.prior.moments import Moments, centred_kernel, quadratic_groups
from conjsym.prior.squares import Square, take_squares
from conjsym.prior.symbols import Names, Total, spelled


@dataclass(frozen=True)
class Scatter:
    """The same for one vector of the row: its mean, and the matrix of its deviations' products.

    A regression keeps that matrix's triangular root, since its coefficients need every digit.
    """

    square: Square
    total: Symbol
    mean: Symbol
    scatter: Symbol

    @property
    def is_root(self) -> bool:
        return self.square.matrix is None

    @property
    def entries(self) -> dict[Expr, str]:
        """Where a regression's row is made of numbers: each with its name, if it is no constant."""
        design, *response = self.square.vector.args or [S.One]
        if not (self.is_root and isinstance(design, Stacked)) or any(map(rank_of, design.args)):
            return {}
        names = Names(self.square.vector.free_symbols)
        return {
            u: u.name
            if u.is_Symbol
            else ""
            if u.is_number
            else names.fresh(spelled(u) or f"column{i}")
            for i, u in enumerate((*design.args, *response))
        }


@dataclass(frozen=True)
class Summary:
    count: Symbol
    sums: dict[Symbol, Expr]
    moments: tuple[Moments, ...]
    extremes: dict[Symbol, Extreme]
    definitions: dict[Symbol, Expr]
    log_kernel: Expr  # log g(n, y, theta)
    scatters: tuple[Scatter, ...] = ()

    @property
    def fields(self) -> tuple[Symbol, ...]:
        centred = (s for m in self.moments for s in (*m.means.values(), *m.scatter.values()))
        arrays = (s for block in self.scatters for s in (block.mean, block.scatter))
        return (self.count, *self.sums, *centred, *arrays, *self.extremes)

    @property
    def bounds(self) -> list[Expr]:
        """What the extremes require of the parameters."""
        return [c for symbol, extreme in self.extremes.items() for c in extreme.conditions(symbol)]

    @property
    def row_functions(self) -> list[Expr]:
        """All that is worked out from a row."""
        return [
            *self.sums.values(),
            *(u for block in self.moments for u in block.means),
            *(each.square.vector for each in self.scatters),
            *(e for each in self.extremes.values() for e in (each.function, each.indicator)),
        ]

    @property
    def in_numbers(self) -> "Summary":
        """With a regression on numbers as the moments of those, which is how SQL has it."""
        blocks = []
        for each in self.scatters:
            names = dict(sorted(((u, n) for u, n in each.entries.items() if n), key=lambda p: p[1]))
            means = {u: Total(f"mean_{name}") for u, name in names.items()}
            scatter = {
                (u, v): Total(f"ss_{names[u]}" if u == v else f"sp_{names[u]}_{names[v]}")
                for u, v in combinations_with_replacement(names, 2)
            }
            blocks.append(Moments(each.square.weight, each.total, means, scatter))
        return replace(self, moments=(*self.moments, *blocks), scatters=())

    def space(self, model: Model, some_rows: bool) -> Space:
        """The known constants and the fields: after some rows, or perhaps after none."""
        rows = model.row_space
        domains = {known: rows[known] for known in model.knowns}
        start = Domain(S.Zero, low_closed=not some_rows)
        domains |= dict.fromkeys([*self.fields, *self.definitions], Domain())
        for symbol, function in ((s, f) for s, f in self.sums.items() if not rank_of(f)):
            ends = [
                end if end in (oo, -oo) else self.count * end for end in range_of(function, model)
            ]
            domains[symbol] = Domain(ends[0], ends[1], not some_rows, not some_rows)
        squares = [s for m in self.moments for (u, v), s in m.scatter.items() if u == v]
        squares += [s for s, value in self.definitions.items() if isinstance(value, fn.Excess)]
        domains |= dict.fromkeys([self.count, *squares], start)
        least: dict[Expr, Symbol] = {}
        for symbol, extreme in self.extremes.items():
            if some_rows and extreme.indicator == 1:
                low, high = range_of(extreme.function, model)
                low = (
                    least.setdefault(extreme.function, symbol) if extreme.function in least else low
                )
                least[extreme.function] = symbol
                domains[symbol] = Domain(low, high, True, True, bool(extreme.function.is_integer))
        return Space(domains)


def range_of(function: Expr, model: Model) -> tuple[Expr, Expr]:
    """Bounds on a function of the row, in terms of the known constants."""
    space, columns = model.row_space, function.free_symbols & set(model.columns)
    if len(columns) == 1 and (change := change_to(function, columns.pop(), space)):
        domain = space[change.variable]
        low = domain.low if not domain.low.has(*model.columns) else -oo
        high = domain.high if not domain.high.has(*model.columns) else oo
        if not domain.circular and change.steps == ():
            return S.Zero if low == -oo and space.nonnegative(function) else low, high
        if (
            not domain.circular
            and domain.members is None
            and (low, high) == (domain.low, domain.high)
        ):
            return change.image(low, high)
    low = next((S(b) for b in (0, -1) if space.nonnegative(function - b)), -oo)
    high = next((S(b) for b in (0, 1) if space.nonnegative(b - function)), oo)
    return low, S.One if isinstance(function, fn.Bracket) else high


def summarize(factorization: Factorization, names: Names) -> Summary:
    squares: list[Square] = []
    if factorization.model.has_arrays:
        squares, rest = take_squares(factorization.model)
        factorization = factorize(rest, separate(rest).products)
    model = factorization.model
    naturals = {term.statistic: term.natural for term in factorization.all_terms}
    naturals[S.One] = factorization.constant
    naturals |= {square.weight: naturals.get(square.weight, S.Zero) for square in squares}

    def total(prefix: str, function: Expr, words: str | None = None) -> Symbol:
        words = (spelled(function) if words is None else words) or f"s{len(symbols)}"
        whole = prefix in ("max", "min") and function.is_integer
        symbols.append(
            symbol_like(
                function,
                names.fresh(f"{prefix}_{words}"),
                Total,
                real=True,
                integer=whole or None,
            )
        )
        return symbols[-1]

    symbols = [count := Total(names.fresh("count"), nonnegative=True)]
    groups = list(quadratic_groups(naturals, model))
    centred = {w * u * v for w, us in groups for u, v in combinations_with_replacement([1, *us], 2)}
    centred -= {w for w, _ in groups}
    totals = {
        f: count if f == 1 else total(_sum_prefix(f), f) for f in naturals if f not in centred
    }
    definitions: dict[Symbol, Expr] = {}
    moments, kernel = [], S.Zero
    for weight, variables in groups:
        pairs = combinations_with_replacement(variables, 2)
        block = Moments(
            weight,
            totals[weight],
            {u: total("mean", u) for u in variables},
            {(u, v): total("ss", u) if u == v else total("sp", u * v) for u, v in pairs},
        )
        moments.append(block)
        kernel += centred_kernel(block, naturals, model, definitions, names)
    kernel += sp.Add(
        *(inner(totals[f], natural) for f, natural in naturals.items() if natural != 0)
    )
    scatters = []
    for square in squares:
        vector = square.vector
        spread = "root" if square.matrix is None else "scatter"
        words = spelled(vector) if model.written.has_arrays else "row"
        fields = total("mean", vector, words), total(spread, Outer(vector, vector), words)
        scatters.append(Scatter(square, totals[square.weight], *fields))
        kernel += square.summed(totals[square.weight], *fields)
    extremes = {
        total("max" if extreme.greatest else "min", extreme.function): extreme
        for extreme in factorization.extremes
    }
    sums = {symbol: f for f, symbol in totals.items() if f != 1}
    kernel = rebuild(gather(kernel, model.parameters, model.space))
    return Summary(count, sums, tuple(moments), extremes, definitions, kernel, tuple(scatters))


def _sum_prefix(function: Expr) -> str:
    return (
        "count"
        if all(isinstance(f, fn.Bracket | OneHot) for f in sp.Mul.make_args(function))
        else "sum"
    )
