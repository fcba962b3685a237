"""Recognize a kernel as an entry of the table, under a change of variable."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol, log, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.change import Change, change_to
from conjsym.algebra.expand import (
    Terms,
    expand_logs,
    factor,
    gather,
    is_zero,
    log_of,
    rebuild,
    terms_in,
)
from conjsym.algebra.space import Domain, Space
from conjsym.integrals import families as table
from conjsym.integrals.array_match import match_array
from conjsym.integrals.families import Family
from conjsym.integrals.squares import complete_square


@dataclass(frozen=True)
class Match:
    """exp(log kernel) d variable = exp(constant) * the family's kernel in u du."""

    family: Family
    arguments: tuple[Expr, ...]
    change: Change
    domain: Domain
    constant: Expr = S.Zero
    integrand: Expr = S.Zero  # the log kernel that was matched
    natural_bounds: tuple[Expr, Expr] | None = None  # where they depend on the arguments

    @property
    def variable(self) -> Symbol:
        return self.change.variable

    @property
    def bounds(self) -> tuple[Expr, Expr]:
        """Those of u."""
        low, high = self.change.image(self.domain.low, self.domain.high)
        low, high = (sp.cancel(b) if b.is_Add and b.has(sp.Pow) else b for b in (low, high))
        return low, high

    @property
    def truncated(self) -> bool:
        support = self.natural_bounds or self.family.support
        return support is not None and self.bounds != support

    @property
    def log_total(self) -> Expr:
        """Of the family's kernel, without the constant."""
        return self.family.log_total(*self.bounds, *self.arguments)

    @property
    def log_kernel(self) -> Expr:
        """The family's kernel as a function of the variable, with the Jacobian."""
        return self.family.log_kernel(self.change.expression, *self.arguments) + log(
            self.change.slope
        )

    @property
    def positive(self) -> list[Expr]:
        return self.family.positive(*self.bounds, *self.arguments)

    def _is_cut_off(self, index: int) -> bool:
        ends, support = self.family.guards[index:][:1], self.family.support or self.bounds
        return bool(ends) and all(self.bounds[end] != support[end] for end in ends[0])

    @property
    def convenient(self) -> list[Expr]:
        """Those of `positive` that only the closed form needs, their ends having been cut off."""
        return [e for index, e in enumerate(self.positive) if self._is_cut_off(index)]

    @property
    def necessary(self) -> list[Expr]:
        return [e for index, e in enumerate(self.positive) if not self._is_cut_off(index)]

    @property
    def log_total_by_quadrature(self) -> Expr:
        return fn.LogIntegral(
            sp.Lambda(self.variable, self.log_kernel), self.domain.low, self.domain.high
        )

    def substitute(self, values: Mapping[Symbol, Expr]) -> "Match":
        steps = (
            replace(s, scale=s.scale.xreplace(values), shift=s.shift.xreplace(values))
            for s in self.change.steps
        )
        return replace(
            self,
            arguments=tuple(argument.xreplace(values) for argument in self.arguments),
            change=Change(self.variable, self.change.expression.xreplace(values), tuple(steps)),
            domain=self.domain.substitute(values),
            constant=self.constant.xreplace(values),
        )

    @property
    def free_symbols(self) -> set[Symbol]:
        """What the distribution of the variable depends on."""
        symbols = sp.Tuple(*self.arguments, self.change.expression).free_symbols
        return (symbols | self.domain.free_symbols) - {self.variable}


@dataclass(frozen=True)
class _Kernel:
    log_kernel: Expr
    variable: Symbol
    space: Space
    terms: Terms
    jacobian: bool

    @property
    def domain(self) -> Domain:
        return self.space[self.variable]

    @property
    def logs(self) -> list[Expr]:
        """The g of each term log g."""
        return [function.args[0] for function in self.terms if isinstance(function, log)]

    @property
    def others(self) -> list[Expr]:
        return [f for f in self.terms if f != 1 and not isinstance(f, log)]

    def terms_of(self, e: Expr) -> Terms:
        return terms_in(expand_logs(e, self.space), [self.variable], self.space)

    def changes(self, candidates: list[Expr]) -> Iterator[Change]:
        for candidate in dict.fromkeys(candidates):
            if change := change_to(candidate, self.variable, self.space):
                yield change

    def log_slope(self, change: Change) -> Expr:
        return log_of(change.slope, self.space) if self.jacobian else S.Zero

    def coordinates(self, change: Change, *basis: Expr) -> list[Expr] | None:
        """c such that the kernel in u is exp(c[0] basis[0] + ... + c[-1]), if there are any."""
        rest = _combine(self.terms, self.terms_of(self.log_slope(change)), -S.One)
        rows = [
            self.terms_of(function) | {Symbol(f"<{i}>"): S.One} for i, function in enumerate(basis)
        ]
        for i, row in enumerate(rows):
            pivot = next((f for f in row if f.has(self.variable)), None)
            if pivot is None:
                return None
            rest = _combine(rest, row, -rest.get(pivot, S.Zero) / row[pivot])
            for j in range(i + 1, len(rows)):
                rows[j] = _combine(rows[j], row, -rows[j].get(pivot, S.Zero) / row[pivot])
        if any(function.has(self.variable) for function in rest):
            return None
        found = [-rest.get(Symbol(f"<{i}>"), S.Zero) for i in range(len(basis))]
        return [*found, rest.get(S.One, S.Zero)]

    def match(self, family: Family, change: Change, constant: Expr, *arguments: Expr) -> Match:
        return Match(family, tuple(map(_tidy, arguments)), change, self.domain, constant)


def _combine(terms: Terms, other: Terms, multiple: Expr) -> Terms:
    if multiple == 0:
        return terms
    total = dict(terms)
    for function, coefficient in other.items():
        total[function] = total.get(function, S.Zero) + multiple * coefficient
        if is_zero(total[function]):
            del total[function]
    return total


def _tidy(argument: Expr) -> Expr:
    """Multiply out where that makes an argument shorter. Squares stay whole: they keep digits."""
    if not argument.has(Add) or (argument.is_Add and not any(t.has(Add) for t in argument.args)):
        return argument
    squares = {p: sp.Dummy() for p in argument.atoms(sp.Pow, sp.Function) if p.has(Add)}
    opened = sp.expand_mul(argument.xreplace(squares)).xreplace({v: k for k, v in squares.items()})
    return opened if sp.count_ops(opened) <= sp.count_ops(argument) else argument


def match(
    log_kernel: Expr, variable: Symbol, space: Space, jacobian: bool = True, divergent: bool = False
) -> Match | None:
    """The first entry of the table that fits. Its conditions are the caller's to check.

    Without the Jacobian the match is of the function, not the measure: its peak is the kernel's.
    With `divergent`, an entry fits even if its conditions are sure to fail.
    """
    domain = space[variable]
    if domain.members is not None:
        return None
    if domain.array:
        entry = match_array(log_kernel, variable, space)
        same = Change(variable, variable)
        return entry and Match(entry[0], entry[1], same, domain, entry[2], log_kernel)
    terms = terms_in(log_kernel, [variable], space)
    kernel = _Kernel(log_kernel, variable, space, terms, jacobian and not domain.integer)
    for matcher in _DISCRETE if domain.integer else _CONTINUOUS:
        for found in matcher(kernel):
            if divergent or not jacobian or not any(space.nonnegative(-e) for e in found.positive):
                return replace(found, integrand=log_kernel)
    return None


def _gamma(kernel: _Kernel) -> Iterator[Match]:
    if not 0 < len(kernel.others) <= 2 or len(kernel.logs) > 2:
        return
    for change in kernel.changes(kernel.others + kernel.logs):
        u = change.expression
        if not kernel.space.nonnegative(u) or not (c := kernel.coordinates(change, log(u), u)):
            continue
        if c[0] == 0 and change.image(kernel.domain.low, kernel.domain.high) != (0, oo):
            continue
        if u.is_Pow and kernel.space.sign(u.exp) == -1:
            [inverted] = kernel.changes([1 / u])
            if d := kernel.coordinates(inverted, -log(u), u):
                yield kernel.match(table.INVERSE_GAMMA, inverted, d[2], -d[0] - 1, -d[1])
        else:
            yield kernel.match(table.GAMMA, change, c[2], c[0] + 1, -c[1])


def _beta(kernel: _Kernel) -> Iterator[Match]:
    """u^(a-1) (1-u)^(b-1), and u^(a-1) (1+u)^-(a+b) for odds."""
    if len(kernel.terms) > 5:
        return
    alike = defaultdict(list)
    for argument in kernel.logs:
        alike[kernel.terms[log(argument)]].append(argument)
    # log(1 - t) + log(1 + t) may have been log(1 - t^2).
    products = [sp.expand(Mul(*group)) for group in alike.values() if len(group) == 2]
    candidates = []
    for argument in kernel.logs + products:
        terms = terms_in(argument, [kernel.variable], kernel.space)
        if len(terms) == 2 and S.One in terms:
            ratio = rebuild({f: c / terms[S.One] for f, c in terms.items() if f != 1})
            candidates += [-ratio, ratio, -1 / ratio]
    for first, second in permutations(kernel.logs if len(kernel.logs) == 2 else [], 2):
        slope = sp.cancel(second.diff(kernel.variable) / first.diff(kernel.variable))
        if not slope.has(kernel.variable) and first.is_Add:
            gap = sp.expand(second - slope * first)
            candidates += [-slope * first / gap, slope * first / gap] if gap != 0 else []
    changes = [c for c in kernel.changes(candidates) if kernel.space.nonnegative(c.expression)]
    found = []
    for change in changes:
        u = change.expression
        if kernel.space.nonnegative(1 - u):
            if c := kernel.coordinates(change, log(u), log(1 - u)):
                found.append(kernel.match(table.BETA, change, c[2], c[0] + 1, c[1] + 1))
        if c := kernel.coordinates(change, log(u), log(1 + u)):
            found.append(kernel.match(table.BETA_PRIME, change, c[2], c[0] + 1, -c[0] - c[1] - 1))
        if found and not found[-1].truncated and change.rising:
            break
    yield from sorted(found, key=lambda m: (m.truncated, not m.change.rising))


def _power_law(kernel: _Kernel) -> Iterator[Match]:
    if kernel.others or len(kernel.logs) > 2:
        return
    for change in kernel.changes(kernel.logs):
        if c := kernel.coordinates(change, log(change.expression)):
            low, high = change.image(kernel.domain.low, kernel.domain.high)
            if low == 0 and high == 1:
                yield kernel.match(table.BETA, change, c[1], c[0] + 1, S.One)
            elif low == 0 and high != oo:
                yield kernel.match(table.POWER_FUNCTION, change, c[1], c[0] + 1)
            elif low != 0:
                family = table.PARETO if high == oo else table.BOUNDED_PARETO
                yield kernel.match(family, change, c[1], -c[0] - 1)


def _exponential(kernel: _Kernel) -> Iterator[Match]:
    for change in kernel.changes(kernel.others[:1] or [kernel.variable]):
        if c := kernel.coordinates(change, change.expression):
            low, high = change.image(kernel.domain.low, kernel.domain.high)
            if low != -oo:
                family = table.EXPONENTIAL if high == oo else table.BOUNDED_EXPONENTIAL
                yield kernel.match(family, change, c[1], -c[0])
            elif high != oo:
                yield kernel.match(table.REFLECTED_EXPONENTIAL, change, c[1], c[0])


def _normal(kernel: _Kernel) -> Iterator[Match]:
    functions = [f for f in kernel.terms if f != 1]
    for change in kernel.changes([f for g in functions for f in _square_roots(g)]):
        log_kernel = kernel.log_kernel - kernel.log_slope(change)
        if square := complete_square(-2 * log_kernel, change, kernel.space):
            weight, centre, rest = square
            yield kernel.match(table.NORMAL, change, -rest / 2, centre, weight)


def _square_roots(function: Expr) -> list[Expr]:
    base, exponent = function.as_base_exp()
    return [base ** (exponent / 2)] if exponent.as_coeff_Mul()[0] % 2 == 0 else []


def _student_t(kernel: _Kernel) -> Iterator[Match]:
    """A power of a quadratic, read before anything is multiplied out."""
    logs = {f for f in kernel.log_kernel.atoms(log) if f.has(kernel.variable)}
    for wide in sorted(logs, key=sp.default_sort_key):
        functions = terms_in(wide.args[0], [kernel.variable], kernel.space)
        for change in kernel.changes([f for g in functions if g != 1 for f in _square_roots(g)]):
            rest = kernel.terms_of(kernel.log_kernel.xreplace({wide: 0}) - kernel.log_slope(change))
            square = complete_square(wide.args[0], change, kernel.space)
            if square and wide in kernel.terms and set(rest) <= {S.One}:
                weight, centre, floor = square
                power = kernel.terms[wide]
                df = _tidy(-2 * power - 1)
                constant = rest.get(S.One, S.Zero) + power * log(floor)
                scale = sp.sqrt(floor / (weight * df))
                if not kernel.space.nonnegative(-floor * weight):
                    yield kernel.match(table.STUDENT_T, change, constant, df, centre, scale)


def _von_mises(kernel: _Kernel) -> Iterator[Match]:
    angle = kernel.variable
    if kernel.domain.high - kernel.domain.low != 2 * sp.pi:
        return
    if set(kernel.terms) - {S.One} <= {sp.cos(angle), sp.sin(angle)}:
        x, y, constant = (kernel.terms.get(f, S.Zero) for f in (sp.cos(angle), sp.sin(angle), 1))
        shared = set.intersection(
            *(set(Mul.make_args(t)) for z in (x, y) for t in Add.make_args(z))
        )
        scale = Mul(*filter(kernel.space.positive, shared))
        x, y = sp.expand_mul(x / scale), sp.expand_mul(y / scale)
        arguments = sp.atan2(y, x, evaluate=False), scale * sp.sqrt(x**2 + y**2)
        yield Match(table.VON_MISES, arguments, Change(angle, angle), kernel.domain, constant)


def _generalized_inverse_gaussian(kernel: _Kernel) -> Iterator[Match]:
    if len(kernel.others) not in (2, 3):
        return
    for change in sorted(kernel.changes(kernel.others), key=lambda c: not c.rising):
        u = change.expression
        if change.image(kernel.domain.low, kernel.domain.high) == (0, oo):
            if c := kernel.coordinates(change, log(u), u, 1 / u):
                family = table.GENERALIZED_INVERSE_GAUSSIAN
                yield kernel.match(family, change, c[3], c[0] + 1, -2 * c[1], -2 * c[2])


def _counts(kernel: _Kernel) -> Iterator[Match]:
    """A power series, whose coefficients are ratios of gamma functions."""
    k, terms = kernel.variable, dict(kernel.terms)
    constant, log_base = terms.pop(S.One, S.Zero), terms.pop(k, S.Zero)
    offsets: dict[tuple[Expr, Expr], list[Expr]] = defaultdict(list)
    for function, coefficient in terms.items():
        slope = function.args[0].diff(k) if isinstance(function, fn.LogGamma | log) else S.Zero
        offset = function.args[0] - slope * k if slope else S.Zero
        if isinstance(function, fn.LogGamma) and abs(slope) == abs(coefficient) == 1:
            offsets[coefficient, slope].append(offset)
        elif isinstance(function, log) and slope == coefficient == 1:
            offsets[S.One, S.One].append(offset + 1)
            offsets[-S.One, S.One].append(offset)
        else:
            return
    for sign, slope in [(S.One, S.One), (S.One, -S.One)]:
        for offset in [o for o in offsets[sign, slope] if o in offsets[-sign, slope]]:
            offsets[sign, slope].remove(offset)
            offsets[-sign, slope].remove(offset)
    if (kernel.domain.low, kernel.domain.high) == (0, 1):  # 0! and 1! have been dropped
        offsets[-S.One, S.One] = offsets[-S.One, S.One] or [S.One]
        offsets[-S.One, -S.One] = offsets[-S.One, -S.One] or [S(2)]
    if not any(offsets.values()) and kernel.domain.low != -oo:  # a geometric series
        offsets[S.One, S.One] = offsets[-S.One, S.One] = [1 - kernel.domain.low]
    if len(offsets[-S.One, S.One]) != 1:
        return
    shift = offsets[-S.One, S.One][0] - 1
    [change] = kernel.changes([k + shift])
    base, constant = _exponentiate(log_base), constant - shift * log_base
    rising, falling = offsets[S.One, S.One], offsets[S.One, -S.One]
    ends = [end + shift - 1 for end in offsets[-S.One, -S.One]]
    if not kernel.space.nonnegative(k + shift):
        return
    if not ends and not falling and len(rising) < 2:
        if not rising:
            yield kernel.match(table.POISSON, change, constant, base)
        elif base != 1 and (kernel.domain.high == oo or kernel.space.positive(1 - base)):
            odds = factor(base / (1 - base)) if base.is_Add else sp.cancel(base / (1 - base))
            yield kernel.match(table.NEGATIVE_BINOMIAL, change, constant, rising[0] - shift, odds)
    elif len(ends) == 1 and kernel.space.nonnegative(ends[0] - k - shift):
        [n] = ends
        if not rising and not falling:
            found = kernel.match(table.BINOMIAL, change, constant, n, base)
            yield replace(found, natural_bounds=(S.Zero, n))
        elif len(rising) == len(falling) == 1 and base == 1:
            a, b = rising[0] - shift, falling[0] + shift - n
            found = kernel.match(table.BETA_BINOMIAL, change, constant, n, a, b)
            if found.bounds == (0, n):
                yield found


def _exponentiate(logs: Expr) -> Expr:
    return Mul(*(sp.exp(term) for term in Add.make_args(sp.expand_mul(logs))))


def _zeta(kernel: _Kernel) -> Iterator[Match]:
    if kernel.domain.high != oo or len(kernel.logs) != 1:
        return
    for change in kernel.changes(kernel.logs):
        if change.slope == 1 and change.rising:
            if c := kernel.coordinates(change, log(change.expression)):
                yield kernel.match(table.ZETA, change, c[1], -c[0])


def _discrete_uniform(kernel: _Kernel) -> Iterator[Match]:
    if kernel.terms.keys() <= {S.One} and not (kernel.domain.high - kernel.domain.low).has(oo):
        same = Change(kernel.variable, kernel.variable)
        yield kernel.match(table.DISCRETE_UNIFORM, same, kernel.terms.get(S.One, S.Zero))


def unmatched(log_kernel: Expr, variable: Symbol, space: Space) -> Match:
    """A kernel that the table lacks, as a nameless family whose total is left to numerics."""
    terms = gather(log_kernel, [variable], space)
    constant, own = terms.pop(S.One, S.Zero), rebuild(terms)
    kind = fn.LogSum if space[variable].discrete else fn.LogIntegral
    family = Family(
        name="",
        fields=(),
        integral="no integral of the table",
        log_kernel=lambda u, *others: own.xreplace({variable: u}),
        log_total=lambda low, high, *others: kind(sp.Lambda(variable, own), low, high),
        positive=lambda *arguments: [],
        runtime=None,
    )
    others = tuple(sp.ordered(own.free_symbols - {variable}))
    return Match(family, others, Change(variable, variable), space[variable], constant, log_kernel)


_Matcher = Callable[[_Kernel], Iterator[Match]]
_CONTINUOUS: list[_Matcher] = [
    _power_law,
    _gamma,
    _exponential,
    _normal,
    _beta,
    _student_t,
    _von_mises,
    _generalized_inverse_gaussian,
]
_DISCRETE: list[_Matcher] = [_discrete_uniform, _counts, _zeta]
