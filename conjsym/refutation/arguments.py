"""Proofs that a log-density has infinite rank, so that no statistic of fixed size exists.

An argument is a function from a Slice to a Witness, under the words that a report gives for it.
They are tried in the order in which they are written.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache, partial
from itertools import combinations

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.change import change_to
from conjsym.algebra.evaluate import PRECISE, Number, is_finite, real_value, value
from conjsym.algebra.expand import factor, log_of, monomials, split, terms_in
from conjsym.algebra.space import Space
from conjsym.language.model import Model
from conjsym.refutation.growth import ENTIRE, is_no_exponential_polynomial
from conjsym.refutation.slices import PERIODIC, Slice, Z, slices_of

_DISTINCT = (
    "That place moves with {index} through infinitely many values, and each needs a function that "
    "the others cannot supply."
)
_STARTS = 0.3 + 1j, -1 + 2.5j, 0.2 + 6j, 2 + 0.4j, 1.8 + 1.5j, -0.1 + 14j  # of a search for zeros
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
    choices = piece.residual.atoms(fn.Less, fn.AtMost, fn.Greatest, fn.Least)
    corners += [second - first for e in choices for first, second in combinations(e.args, 2)]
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
    "It depends on {x} and {index} only through {witness}. By Levi-Civita's theorem a function of "
    "a sum splits into finitely many products only if it is an exponential polynomial, and a "
    "function of a product only if it is one in the logarithm. This is neither."
)
def _levi_civita(piece: Slice) -> Witness | None:
    found = piece.through_one_combination()
    if found is None or any(piece.space[s].integer for s in (piece.variable, piece.index)):
        return None
    combination, function = found
    is_shown = is_no_exponential_polynomial(function, piece.point, combination.is_Add)
    return Witness(combination) if is_shown and piece.looks_endless(piece.smooth) else None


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
        return (
            piece.space.nonnegative(variable)
            if cut_at_zero
            else isinstance(part, (*ENTIRE, fn.BesselI))
        )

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
    combination = piece.combination_in(locus)
    function = combination and piece.in_terms_of(combination, locus)
    change = change_to(combination, variable, None) if function else None
    if function and change:  # the zeros of a function of one number are far easier to find
        for each in (function, function.diff(Z)):  # a double one shows in the slope
            held = frozenset((s, v) for s, v in point.items() if each.has(s))
            for zero in (z for start in _STARTS if (z := _zero_of(each, held, start)) is not None):
                if is_finite(root := value(change.invert(Z), {**point, Z: zero})):
                    yield None, root
    else:
        roots = (_zero(lambda z: piece.at(locus, z, index), start) for start in _STARTS)
        yield from ((None, root) for root in roots if root is not None)


@lru_cache(256)  # every slice of a regression meets the same function of Z
def _zero_of(e: Expr, held: frozenset[tuple[Symbol, Number]], start: complex) -> Number | None:
    return _zero(lambda z: value(e, {**dict(held), Z: z}), start)


def _zero(function: Callable[..., Number], start: complex) -> Number | None:
    try:
        root = PRECISE.findroot(
            lambda z: function(z) if abs(z) < 100 else PRECISE.nan,
            (start, start + 0.1),
            tol=1e-100,
            maxsteps=40,
        )
    except (ValueError, ArithmeticError):
        return None
    return root if abs(root) < 100 else None


def _is_singular(piece: Slice, e: Expr, root: Number, index: Number) -> bool:
    def difference(step: Number) -> Number:
        return _fourth_difference(piece, e, [root + k * step for k in range(1, 6)], index)

    coarse, fine = (difference(PRECISE.mpc(3, 4) * PRECISE.mpf(10) ** -k) for k in (7, 10))
    return bool(fine > 1e-32 and fine > 3e-11 * coarse)


@argument(_SINGULAR)
def _normal_tail_of_product(piece: Slice) -> Witness | None:
    """The normal tail has complex zeros, so its log is singular wherever its argument meets one."""
    erfc = piece.residual.replace(
        lambda e: type(e) is fn.NormalProbability,  # Student's is a subclass
        lambda e: (sp.erfc(e.args[0] / sp.sqrt(2)) - sp.erfc(e.args[1] / sp.sqrt(2))) / 2,
    )
    if erfc == piece.residual:
        return None
    found = _moving_singularity(replace(piece, residual=erfc))
    return found and Witness(found.expression)
