"""What is kept of many rows: a count, sums, centred moments and extremes, and their kernel."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import OneHot, Outer, Stacked, inner, rank_of, symbol_like
from conjsym.algebra.change import change_to
from conjsym.algebra.expand import factor, gather, rebuild
from conjsym.algebra.series import series_near_zero
from conjsym.algebra.space import Domain, Space
from conjsym.factorization.neyman import Factorization, Term, factorize
from conjsym.factorization.separation import separate
from conjsym.factorization.support import Extreme
from conjsym.language.model import Model
from conjsym.prior.moments import Moments, centred_kernel, line_kernel, quadratic_groups
from conjsym.prior.squares import Line, Square, as_line, as_square, take_squares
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
        centred = (s for m in self.moments for s in m.fields)
        arrays = (s for block in self.scatters for s in (block.mean, block.scatter))
        return (self.count, *self.sums, *centred, *arrays, *self.extremes)

    @property
    def summands(self) -> dict[Symbol, Expr]:
        """The sums' functions as they are best worked out: (y - x)^2, not y^2 - 2*x*y + x^2."""
        return {
            symbol: min(f, factor(f), key=sp.count_ops) if f.is_Add else f
            for symbol, f in self.sums.items()
        }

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
        blocks = [replace(block, residual=None) for block in self.moments]
        for each in self.scatters:
            names = dict(sorted(((u, n) for u, n in each.entries.items() if n), key=lambda p: p[1]))
            means = {u: Total(f"mean_{name}") for u, name in names.items()}
            scatter = {
                (u, v): Total(f"ss_{names[u]}" if u == v else f"sp_{names[u]}_{names[v]}")
                for u, v in combinations_with_replacement(names, 2)
            }
            blocks.append(Moments(each.square.weight, each.total, means, scatter))
        return replace(self, moments=tuple(blocks), scatters=())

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
        squares += [m.residual for m in self.moments if m.residual]
        squares += [s for s, value in self.definitions.items() if isinstance(value, fn.Excess)]
        domains |= dict.fromkeys([self.count, *squares], start)
        least: dict[Expr, Symbol] = {}
        for symbol, extreme in self.extremes.items():
            if some_rows and extreme.indicator == 1:
                low, high = range_of(extreme.function, model)
                low = least.get(extreme.function, low)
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


def may_cancel(summary: Summary, factorization: Factorization) -> bool:
    """Whether the kernel takes differences of plain sums, which a steady summary would not."""
    model, sums = factorization.model, summary.sums.values()
    if model.has_arrays:
        return False
    responses = {
        sp.expand(line.weight * u**2)
        for line in take_squares(model, as_line)[0]
        for u in line.slopes
        if u.has(*model.data) and not line.weight.has(*model.data)
    }
    centred = {sp.expand(f) for block in summary.moments for f, _ in block.sums()}
    near_one = any(_origin_of(term, factorization) != 0 for term in factorization.all_terms)
    return bool(sums) and (near_one or not responses <= centred)


def _origin_of(term: Term, factorization: Factorization) -> Expr:
    """The 1 of exp(b*t) or cosh(x), where the log-density holds only the difference from it."""
    model, statistic = factorization.model, term.statistic
    own, beside = (
        gather(e, model.parameters, model.space) for e in (term.natural, factorization.constant)
    )
    origins = {-beside.get(f, S.Zero) / c for f, c in own.items()}
    origin = origins.pop() if len(origins) == 1 else S.Zero
    is_power = origin == 1 and not statistic.as_base_exp()[1].is_number
    cancels = is_power or (origin.is_Rational and series_near_zero(statistic - origin))
    return origin if cancels else S.Zero


def summarize(factorization: Factorization, names: Names, steady: bool = False) -> Summary:
    """A steady one keeps every square's own moments, though that takes more than S has."""
    squares: list[Square] = []
    lines: list[Line] = []
    model = factorization.model
    if model.has_arrays:
        squares, model = take_squares(model, as_square)
    elif steady:
        lines, model = take_squares(model, as_line)
    if squares or lines:
        factorization = factorize(model, separate(model).products)
    naturals, constant = {}, factorization.constant
    for term in factorization.all_terms:
        shift = _origin_of(term, factorization) if steady else 0
        naturals[term.statistic - shift] = term.natural
        constant += shift * term.natural
    naturals[S.One] = constant
    weights = [square.weight for square in squares] + [line.weight for line in lines]
    naturals |= {weight: naturals.get(weight, S.Zero) for weight in weights}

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

    def block_of(weight: Expr, variables: Sequence[Expr]) -> Moments:
        pairs = combinations_with_replacement(variables, 2)
        # Squares that share a variable are told apart by their weights.
        tag = weight if len({line.weight for line in lines}) > 1 else S.One
        means = {u: total("mean", tag * u) for u in variables}
        spreads = {
            (u, v): total("ss", tag * u) if u == v else total("sp", tag * u * v) for u, v in pairs
        }
        last = spreads[variables[-1], variables[-1]]
        residual = Total(f"residual_{last}", real=True) if lines and len(means) == 2 else None
        moments.append(Moments(weight, totals[weight], means, spreads, residual))
        return moments[-1]

    for group in groups:
        kernel += centred_kernel(block_of(*group), naturals, model, definitions, names)
    for line in lines:
        block = block_of(line.weight, sorted(line.slopes, key=lambda u: u.has(*model.data)))
        kernel += line_kernel(block, line, model, definitions, names)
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
