"""Proofs that a log-density has infinite rank, so that no statistic of fixed size exists.

An argument is a function from a Slice to a Witness, under the words that a report gives for it.
They are tried in the order in which they are written.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.change import change_to
from conjsym.algebra.evaluate import PRECISE, Number, is_finite, real_value, value
from conjsym.algebra.expand import expand_logs, factor, log_of, monomials, split, terms_in
from conjsym.algebra.space import Space
from conjsym.language.model import Model
from conjsym.refutation.slices import PERIODIC, Slice, slices_of

_ENTIRE = (sp.exp, sp.sin, sp.cos, sp.sinh, sp.cosh, sp.erf, sp.erfc, fn.BesselI)
_DISTINCT = (
    "That place moves with {index} through infinitely many values, and each needs a function that "
    "the others cannot supply."
)
_SINGULAR = (
    "As a function of {x}, continued to complex values, it is singular {where}. " + _DISTINCT
)


@dataclass(frozen=True)
class Witness:
    expression: Expr
    place: Expr | None = None  # its zero, where that is the point and can be solved for


@dataclass(frozen=True)
class Obstruction:
    words: str  # the argument, with blanks for {x}, {index}, {witness} and {where} that is zero
    residual: Expr  # the part of log p that does not split
    variable: Symbol
    index: Symbol
    witness: Witness


Argument = Callable[[Slice], Witness | None]
ARGUMENTS: dict[Argument, str] = {}


def argument(words: str) -> Callable[[Argument], Argument]:
    def add(argue: Argument) -> Argument:
        ARGUMENTS[argue] = words
        return argue

    return add


def refute(model: Model, residual: Expr, space: Space) -> Obstruction | None:
    slices = list(slices_of(model, residual, space))
    for argue, words in ARGUMENTS.items():
        for piece in slices:
            if witness := argue(piece):
                return Obstruction(words, residual, piece.variable, piece.index, witness)
    return None


@argument(
    "In it {x} and {index} meet in the exponent {witness}. Each of the infinitely many values of "
    "{index} gives an exponential with its own rate, and such exponentials are linearly "
    "independent."
)
def _coupled_exponent(piece: Slice) -> Witness | None:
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
    if exponents and piece.looks_endless(smooth):
        return Witness(exponents[0])
    return None


@argument("As a function of {x}, it has a corner or a jump {where}. " + _DISTINCT)
def _moving_kink(piece: Slice) -> Witness | None:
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
        for indices in _trials(piece, place):
            roots = [real_value(place, {**piece.point, index: w}) for w in indices]
            if roots[0] != roots[1] and all(map(partial(_has_corner, piece), roots, indices)):
                return Witness(corner, place)
    return None


def _trials(piece: Slice, place: Expr) -> list[list[Number]]:
    """Sets of values of the index, any one of which shows that a corner at the place moves."""
    index = piece.index
    if not piece.space[index].integer:
        points = piece.space.points(12, seed=3) + piece.space.points(30, wide=True)
        return [[point[index], point[index] + Fraction(1, 10**7)] for point in points]
    # The corner must stay inside the domain for endless whole values, not just a few.
    if place.diff(index).has(index) or piece.residual.has(*PERIODIC):
        return []
    direction = piece.moved(index, 1) - piece.point[index]
    return [[piece.point[index] + direction * 10**k for k in (3, 6, 9)]]


def _has_corner(piece: Slice, root: Number, index: Number) -> bool:
    if not is_finite(root):
        return False

    def difference(step: Number) -> Number:
        places = [root + (k - PRECISE.mpf(1.7)) * step for k in range(5)]
        inside = all(
            piece.space.contains({**piece.point, piece.variable: x, piece.index: index})
            for x in places[::4]
        )
        return _fourth_difference(piece, piece.residual, places, index) if inside else 0

    coarse, fine = (difference(PRECISE.mpf(10) ** -k) for k in (9, 11))
    return bool(coarse > 0 and fine > 1e-40 and fine > 3e-7 * coarse)


def _fourth_difference(piece: Slice, e: Expr, places: list[Number], index: Number) -> Number:
    """Its size, which shrinks as the fourth power of the step only where e is smooth."""
    weights = 1, -4, 6, -4, 1
    return abs(sum(w * piece.at(e, x, index) for w, x in zip(weights, places, strict=True)))


@argument(
    "It depends on {x} and {index} only through {witness}. By Levi-Civita's theorem such a "
    "function splits into finitely many products only if it is an exponential polynomial, and the "
    "log of this tail is not one."
)
def _levi_civita(piece: Slice) -> Witness | None:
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
    if any(map(piece.couples, parts)) or not piece.looks_endless(smooth):
        return None
    return Witness(combination)


@argument(_SINGULAR)
def _moving_singularity(piece: Slice) -> Witness | None:
    smooth = piece.smooth
    if smooth is None:
        return None
    first, second = piece.moved(piece.index, 1), piece.moved(piece.index, 0)
    for locus in _loci(smooth):
        if not piece.couples(locus) or not _continues(locus, piece):
            continue
        for here, there in ((first, second), (second, first)):
            for place, root in _roots(locus, piece, here):
                singular = partial(_is_singular, piece, smooth, root)
                if singular(here) and not singular(there):
                    return Witness(locus, place) if piece.looks_endless(smooth) else None
    return None


def _loci(e: Expr) -> list[Expr]:
    """The expressions at whose zeros e may be singular."""
    found = [part.args[0] for part in e.atoms(sp.log, fn.LogGamma, fn.Gamma)]
    found += [p.base for p in e.atoms(sp.Pow) if not (p.exp.is_Integer and p.exp > 0)]
    found += [part.args[1] for part in e.atoms(fn.BesselK)]
    found += [1 + part.args[0] ** 2 for part in e.atoms(sp.atan, sp.asinh)]
    return list(sp.ordered(set(found)))


def _continues(locus: Expr, piece: Slice) -> bool:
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


def _roots(locus: Expr, piece: Slice, index: Number) -> Iterator[tuple[Expr | None, Number]]:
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


def _is_singular(piece: Slice, e: Expr, root: Number, index: Number) -> bool:
    def difference(step: Number) -> Number:
        return _fourth_difference(piece, e, [root + k * step for k in range(1, 6)], index)

    coarse, fine = (difference(PRECISE.mpc(3, 4) * PRECISE.mpf(10) ** -k) for k in (7, 10))
    return bool(fine > 1e-32 and fine > 3e-11 * coarse)


@argument(_SINGULAR)
def _normal_tail_of_product(piece: Slice) -> Witness | None:
    """The normal tail has complex zeros, so its log is singular wherever its argument meets one."""
    erfc = piece.residual.replace(
        fn.NormalProbability,
        lambda low, high: (sp.erfc(low / sp.sqrt(2)) - sp.erfc(high / sp.sqrt(2))) / 2,
    )
    if erfc == piece.residual:
        return None
    found = _moving_singularity(replace(piece, residual=erfc))
    return found and Witness(found.expression)
