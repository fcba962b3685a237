"""Proofs that a log-density has infinite rank, so that no statistic of fixed size exists.

Each argument looks along one coordinate of the row and one of the parameters, with the rest held.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Literal

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.change import change_to
from conjsym.algebra.evaluate import PRECISE, Number, Point, is_finite, real_value, value
from conjsym.algebra.expand import expand_logs, factor, log_of, monomials, split, terms_in
from conjsym.algebra.linear import rank
from conjsym.algebra.space import Space
from conjsym.language.model import Model

Argument = Literal["singularity", "kink", "exponent", "levi_civita"]
_ROUGH = (sp.Abs, sp.sign, fn.Bracket, fn.Greatest, fn.Least)
_PERIODIC = (sp.sin, sp.cos, sp.tan, sp.cot, sp.sec, sp.csc)
_ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, sp.erfc, fn.BesselI)


@dataclass(frozen=True)
class Obstruction:
    argument: Argument
    residual: Expr  # the part of log p that does not split
    variable: Symbol  # log p is read as a function of this one,
    index: Symbol  # and this one runs through a family of such functions
    # The expression whose zero is the singularity or kink; the exponent; or the combination.
    witness: Expr
    place: Expr | None = None  # that zero, where it can be solved for


@dataclass(frozen=True)
class _Slice:
    """The residual near one point, as a function of two of its symbols."""

    residual: Expr
    space: Space
    point: Point
    variable: Symbol
    index: Symbol

    def couples(self, e: Expr) -> bool:
        return {self.variable, self.index} <= e.free_symbols

    def moved(self, symbol: Symbol, steps: int) -> Number:
        domain = self.space[symbol]
        step = Fraction(1, 97) if not domain.integer else -1 if domain.low == -oo else 1
        return self.point[symbol] + steps * step

    def at(self, e: Expr, variable: Number, index: Number) -> Number:
        return value(e, {**self.point, self.variable: variable, self.index: index})

    @property
    def smooth(self) -> Expr | None:
        """The analytic function that it is near the point, if that speaks for endless values.

        Over the integers a wave or a bracket can take only a few values, whatever it does between.
        """
        if self.residual.has(sp.floor, sp.ceiling):
            return None
        for whole in (s for s in (self.variable, self.index) if self.space[s].integer):
            waves = self.residual.atoms(*_ROUGH, *_PERIODIC)
            waves |= {
                p
                for p in self.residual.atoms(sp.Pow)
                if not self.space.nonnegative(p.base) and p.exp.has(whole)
            }
            if any(wave.has(whole) for wave in waves):
                return None
        return self.residual.replace(lambda e: isinstance(e, _ROUGH), self._branch)

    def _branch(self, e: Expr) -> Expr:
        here = real_value(e, self.point)
        if isinstance(e, fn.Bracket | sp.sign):
            return sp.Integer(int(here))
        options = (e.args[0], -e.args[0]) if isinstance(e, sp.Abs) else e.args
        return min(options, key=lambda option: abs(real_value(option, self.point) - here))

    def obstruction(
        self, argument: Argument, witness: Expr, place: Expr | None = None
    ) -> Obstruction:
        return Obstruction(argument, self.residual, self.variable, self.index, witness, place)


def refute(model: Model, residual: Expr, space: Space) -> Obstruction | None:
    slices = list(_slices(model, residual, space))
    for argue in _ARGUMENTS:
        for each in slices:
            if obstruction := argue(each):
                return obstruction
    return None


def _slices(model: Model, residual: Expr, space: Space) -> Iterator[_Slice]:
    points = space.points(3)
    log_terms = monomials(model.log_likelihood, set(model.columns), space, opens=lambda part: False)

    def endless(symbol: Symbol) -> bool:
        widest = (model.row_space if symbol in model.columns else model.parameter_space)[symbol]
        if space[symbol].members is not None or symbol not in residual.free_symbols:
            return False
        unsolved = [c for c in space.conditions if c.has(symbol) and not isinstance(c, fn.Unequal)]
        if any(widest.integer or isinstance(c, fn.Equal) for c in unsolved):
            return False
        if widest.integer and symbol in model.data:
            # A factor such as binomial(2, x) ends the support, whatever the domain says.
            far = {symbol: 1000 if widest.high == oo else -1000}
            free = [term for term in log_terms if not term.has(*model.parameters)]
            if not all(is_finite(value(sp.Add(*free), point | far)) for point in points):
                return False
        bounded_here = space[symbol].high.is_finite and space[symbol].low.is_finite
        own_bounds = not space[symbol].free_symbols & set(model.parameters)
        return not widest.integer or (
            oo in (widest.high, -widest.low) and not (bounded_here and own_bounds)
        )

    pairs = list(product(filter(endless, model.columns), filter(endless, model.parameters)))
    pairs = sorted([*pairs, *(pair[::-1] for pair in pairs)], key=lambda p: space[p[0]].integer)
    for point in points:
        for variable, index in pairs:
            yield _Slice(residual, space, point, variable, index)


def _looks_endless(piece: _Slice, smooth: Expr, size: int = 5) -> bool:
    """A guard against an identity in disguise: a few rows of values must be independent.

    The 1 gives them a scale, so that pure rounding does not pass.
    """
    variables, indices = (
        [piece.moved(s, i) for i in range(size)] for s in (piece.variable, piece.index)
    )
    table = [[1 + piece.at(smooth, v, w) for v in variables] for w in indices]
    return all(is_finite(x) for row in table for x in row) and rank(table, 1e-52) == size


def _moving_singularity(piece: _Slice) -> Obstruction | None:
    smooth = piece.smooth
    if smooth is None:
        return None
    first, second = piece.moved(piece.index, 1), piece.moved(piece.index, 0)
    for locus in _loci(smooth):
        if not piece.couples(locus) or not _continues(locus, piece):
            continue
        for here, there in ((first, second), (second, first)):
            for place, root in _roots(locus, piece, here):
                if _is_singular(piece, smooth, root, here) and not _is_singular(
                    piece, smooth, root, there
                ):
                    return (
                        piece.obstruction("singularity", locus, place)
                        if _looks_endless(piece, smooth)
                        else None
                    )
    return None


def _loci(e: Expr) -> list[Expr]:
    """The expressions at whose zeros e may be singular."""
    found = [part.args[0] for part in e.atoms(sp.log, fn.LogGamma, fn.Gamma)]
    found += [p.base for p in e.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    found += [part.args[1] for part in e.atoms(fn.BesselK)]
    found += [1 + part.args[0] ** 2 for part in e.atoms(sp.atan, sp.asinh)]
    return list(sp.ordered(set(found)))


def _continues(locus: Expr, piece: _Slice) -> bool:
    """Whether principal values give the locus's true continuation off the real line."""
    variable = piece.variable

    def safe(part: Expr) -> bool:
        if not part.has(variable) or part.is_Atom or part.is_Add or part.is_Mul:
            return True
        if part.is_Pow and (part.exp.is_Integer or not part.base.has(variable)):
            return True
        cut_at_zero = (part.is_Pow or isinstance(part, sp.log)) and part.args[0] == variable
        return piece.space.nonnegative(variable) if cut_at_zero else isinstance(part, _ENTIRE)

    return all(map(safe, sp.preorder_traversal(locus)))


def _roots(locus: Expr, piece: _Slice, index: Number) -> Iterator[tuple[Expr | None, Number]]:
    variable, point = piece.variable, {**piece.point, piece.index: index}
    places = []
    if change := change_to(locus, variable, None):
        places.append(change.invert(sp.S.Zero))
    elif set(terms := terms_in(locus, [variable], piece.space)) <= {1, variable, variable**2}:
        c, b, a = (terms.get(variable**power, sp.S.Zero) for power in range(3))
        places.append(sp.expand((-b + sp.sqrt(factor(sp.expand(b**2 - 4 * a * c)))) / (2 * a)))
    for place in places:
        if is_finite(root := value(place, point)):
            yield place, root
    for start in (0.3 + 1j, -1 + 2.5j, 0.2 + 6j, 2 + 0.4j, -0.1 + 14j):
        try:
            root = PRECISE.findroot(
                lambda z: piece.at(locus, z, index), (start, start + 0.1), tol=1e-100, maxsteps=40
            )
        except (ValueError, ArithmeticError):
            continue
        if abs(root) < 1e3:
            yield None, root


def _is_singular(piece: _Slice, e: Expr, root: Number, index: Number) -> bool:
    """A fourth difference shrinks as the fourth power of its step only where e is analytic."""

    def difference(step: Number) -> Number:
        values = (piece.at(e, root + k * step, index) for k in range(1, 6))
        return abs(sum(w * x for w, x in zip((1, -4, 6, -4, 1), values, strict=True)))

    coarse, fine = (difference(PRECISE.mpc(3, 4) * PRECISE.mpf(10) ** -k) for k in (7, 10))
    return bool(fine > 1e-32 and fine > 3e-11 * coarse)


def _moving_kink(piece: _Slice) -> Obstruction | None:
    variable, index = piece.variable, piece.index
    if piece.space[variable].integer:
        return None
    corners = [e.args[0] for e in piece.residual.atoms(sp.Abs, sp.sign)]
    corners += [
        e.args[1] - e.args[0]
        for e in piece.residual.atoms(fn.Less, fn.AtMost, fn.Greatest, fn.Least)
    ]
    for corner in sp.ordered(c for c in corners if piece.couples(c)):
        change = change_to(corner, variable, None)
        place = change.invert(sp.S.Zero) if change else sp.nan
        if piece.space[index].integer:
            # The corner must stay inside the domain for endless whole values, not just a few.
            direction = piece.moved(index, 1) - piece.point[index]
            line = not place.diff(index).has(index) and not piece.residual.has(*_PERIODIC)
            trials = [[piece.point[index] + direction * 10**k for k in (3, 6, 9)]] if line else []
        else:
            starts = [
                p[index] for p in piece.space.points(12, seed=3) + piece.space.points(30, wide=True)
            ]
            trials = [[start, start + Fraction(1, 10**7)] for start in starts]
        for values in trials:
            roots = [real_value(place, {**piece.point, index: w}) for w in values]
            if roots[0] != roots[1] and all(
                map(lambda r, w: _has_corner(piece, r, w), roots, values)
            ):
                return piece.obstruction("kink", corner, place)
    return None


def _has_corner(piece: _Slice, root: Number, index: Number) -> bool:
    if not is_finite(root):
        return False

    def difference(step: Number) -> Number:
        places = [root + (k - PRECISE.mpf(1.7)) * step for k in range(5)]
        inside = all(
            piece.space.contains({**piece.point, piece.variable: x, piece.index: index})
            for x in places[::4]
        )
        values = (piece.at(piece.residual, x, index) for x in places)
        return (
            abs(sum(w * x for w, x in zip((1, -4, 6, -4, 1), values, strict=True))) if inside else 0
        )

    coarse, fine = (difference(PRECISE.mpf(10) ** -k) for k in (9, 11))
    return bool(coarse > 0 and fine > 1e-40 and fine > 3e-7 * coarse)


def _coupled_exponent(piece: _Slice) -> Obstruction | None:
    """Each term is c(v) d(w) exp(a(v) b(w)); exponentials of distinct rates are independent."""
    smooth, pair = piece.smooth, {piece.variable, piece.index}
    if smooth is None:
        return None
    exponents = []
    for term in terms_in(smooth.rewrite([sp.cosh, sp.sinh], sp.exp), pair, piece.space):
        powers = [f for f in sp.Mul.make_args(term) if piece.couples(f)]
        if not all(isinstance(f, sp.exp) or f.is_Pow for f in powers):
            return None
        logs = sp.Add(*(log_of(power, piece.space) for power in powers))
        products = [t for t in monomials(logs, pair, piece.space) if piece.couples(t)]
        if any(piece.couples(f) for t in products for f in sp.Mul.make_args(t)):
            return None
        if products:
            if all(len({split(t, {side})[0] for t in products}) > 1 for side in pair):
                return None
            exponents.append(sp.Add(*products))
    if exponents and _looks_endless(piece, smooth):
        return piece.obstruction("exponent", exponents[0])
    return None


def _levi_civita(piece: _Slice) -> Obstruction | None:
    """log F(z), for a tail F of the normal or a gamma, is no exponential polynomial in z or log z.

    The normal's falls off faster than any exponential at one end. The gamma's has a term
    (shape - 1) log z at infinity and none at 0, and a shape of 1 never gets here.
    """
    pair = {piece.variable, piece.index}
    smooth = piece.smooth
    if smooth is None or any(piece.space[symbol].integer for symbol in pair):
        return None
    terms = [term for term in terms_in(smooth, pair, piece.space) if piece.couples(term)]
    if len(terms) != 1 or not isinstance(terms[0], sp.log):
        return None
    tail = terms[0].args[0]
    moving = [argument for argument in tail.args if argument.has(*pair)]
    if type(tail) not in (fn.NormalProbability, fn.GammaProbability) or len(moving) != 1:
        return None
    [combination] = moving
    if combination not in tail.args[-2:] or not set(tail.args[-2:]) & set(tail.support):
        return None
    additive = combination if isinstance(tail, fn.NormalProbability) else sp.log(combination)
    parts = monomials(expand_logs(additive, piece.space), pair, piece.space)
    if any(map(piece.couples, parts)) or not _looks_endless(piece, smooth):
        return None
    return piece.obstruction("levi_civita", combination)


def _normal_tail_of_product(piece: _Slice) -> Obstruction | None:
    """The normal tail has complex zeros, so its log is singular wherever its argument meets one."""
    erfc = piece.residual.replace(
        fn.NormalProbability,
        lambda low, high: (sp.erfc(low / sp.sqrt(2)) - sp.erfc(high / sp.sqrt(2))) / 2,
    )
    if erfc == piece.residual:
        return None
    found = _moving_singularity(_Slice(erfc, piece.space, piece.point, piece.variable, piece.index))
    return found and piece.obstruction("singularity", found.witness)


_ARGUMENTS: list[Callable[[_Slice], Obstruction | None]] = [
    _coupled_exponent,
    _moving_kink,
    _levi_civita,
    _moving_singularity,
    _normal_tail_of_product,
]
