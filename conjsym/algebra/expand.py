"""Logarithms of products as sums, and sums as like terms, by rules that hold on a space."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import permutations, product

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol

from conjsym import limits
from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Bilinear, has_arrays, rank_of
from conjsym.algebra.calculus import holds_any
from conjsym.algebra.evaluate import PRECISE, value
from conjsym.algebra.space import Space
from conjsym.errors import Undecidable

Terms = dict[Expr, Expr]  # function of the chosen symbols -> coefficient; the constant is under 1

_HIGHEST_DEGREE = 24
_MOST_FACTORED = 6
_COUNTING = (fn.Choose, fn.Factorial)


def log_of(e: Expr, space: Space) -> Expr:
    """log(e) as a sum. A factor is split off only where its sign is known."""
    if e.is_Add:
        e = factor(e)
    logs, sign, unsigned = [], 1, []
    for part in Mul.make_args(e):
        # binomial(n, x) is 0 past n, as its gamma functions say, and a density has no negative
        # ones.
        counting = part.as_base_exp()[0].func in _COUNTING
        if part_sign := 1 if counting else space.sign(part):
            sign *= part_sign
            logs.append(_log_of_factor(part, part_sign, space))
        else:
            unsigned.append(part)
    if len(unsigned) == 1 and sign == 1 and not unsigned[0].is_Add:
        return Add(*logs, _log_of_factor(unsigned[0], 1, space))
    return Add(*logs, sp.log(sign * Mul(*unsigned)))


def _log_of_factor(e: Expr, sign: int, space: Space) -> Expr:
    """log|e|, for an e of the given sign."""
    if isinstance(e, sp.exp):
        return expand_logs(e.args[0], space)
    if e.is_Pow:
        exponent = expand_logs(e.exp, space)
        if base_sign := 1 if e.base.func in _COUNTING else space.sign(e.base):
            return exponent * log_of(base_sign * e.base, space)
        # A density has a real power only of a positive base.
        return exponent * log_of(sp.Abs(e.base) if e.exp.is_Integer else e.base, space)
    if sign < 0:
        return log_of(-e, space) if e.is_Add else sp.log(-e)
    if isinstance(e, sp.Abs) and (inner_sign := space.sign(e.args[0])):
        return log_of(inner_sign * e.args[0], space)
    if isinstance(e, fn.VastPower):
        return e.args[1] * sp.log(e.args[0])
    if isinstance(e, fn.Gamma):
        return fn.LogGamma(e.args[0])
    if isinstance(e, fn.Factorial):
        return fn.LogGamma(e.args[0] + 1)
    if isinstance(e, fn.Choose):
        n, k = e.args
        if space.positive(-n):  # of the same size, and its gamma functions have no poles
            n = k - n - 1
        return fn.LogGamma(n + 1) - fn.LogGamma(k + 1) - fn.LogGamma(n - k + 1)
    if isinstance(e, fn.Beta):
        a, b = e.args
        return fn.LogGamma(a) + fn.LogGamma(b) - fn.LogGamma(a + b)
    if e.is_Add and not factor(e).is_Add and Mul.make_args(factor(e))[0] != -1:
        return log_of(e, space)
    return sp.log(e)


def expand_logs(e: Expr, space: Space) -> Expr:
    """Expand every logarithm inside e, and drop each absolute value whose sign is known."""
    if e.is_Atom or isinstance(e, fn.LogTotal | fn.LogMixture) or not e.has(sp.log, sp.Abs):
        return e
    arguments = [expand_logs(argument, space) for argument in e.args]
    if isinstance(e, sp.log):
        return log_of(arguments[0], space)
    if isinstance(e, sp.Abs) and (sign := space.sign(arguments[0])):
        return sign * arguments[0]
    return e.func(*arguments)


@lru_cache(maxsize=512)
def factor(e: Expr) -> Expr:
    """Factor a sum as a rational function of whatever in it is not rational.

    sympy.factor alone reads exp(x/1000) + exp(5*x) as a polynomial of degree 5000.
    """
    if all(term.as_coeff_Mul()[1].is_Atom for term in Add.make_args(e)):
        content, primitive = e.as_content_primitive()
        return e if content == 1 else Mul(content, primitive, evaluate=False)
    if has_arrays(e) or any(
        is_centred_square(part) for term in e.args for part in Mul.make_args(term)
    ):
        return e
    generators = _Generators(e)
    rational = generators.encode(e)
    if sp.count_ops(rational) > 150:
        return e
    gathered = sp.factor_terms(sp.together(rational))
    # In many symbols the search for factors is random, and now and then takes minutes.
    searched = len(rational.free_symbols) <= _MOST_FACTORED and not _is_linear(gathered)
    factored = sp.factor(rational) if searched else gathered
    # Multiplying out loses digits, so do it only to find more factors.
    best = gathered if _sum_powers(gathered) == _sum_powers(factored) else factored
    coefficient, rest = best.as_coeff_Mul()
    rest = rest.xreplace(generators.meanings)
    if rest.is_Add and coefficient != 1:
        return Mul(coefficient, rest, evaluate=False)
    return coefficient * rest


def _is_linear(product: Expr) -> bool:
    """Whether its only sum is of the first degree, so that it has no further factors."""
    sums = product.atoms(Add)
    return len(sums) == 1 and all(term.as_coeff_Mul()[1].is_Atom for term in sums.pop().args)


def is_centred_square(e: Expr) -> bool:
    """A square such as (x - mu)^2, which would lose digits if it were multiplied out."""
    return bool(e.is_Pow and e.exp == 2 and e.base.is_Add)


def _sum_powers(product: Expr) -> list[Expr]:
    powers = (part.as_base_exp() for part in Mul.make_args(product))
    return sorted(exponent for base, exponent in powers if base.is_Add)


class _Generators:
    """Stand-ins for the non-rational parts of an expression: b^(c*m) is a power of b^(g*m)."""

    def __init__(self, e: Expr) -> None:
        self.meanings: dict[Symbol, Expr] = {}
        self._stand_ins: dict[Expr, Symbol] = {}
        self._multiples: dict[tuple[Expr, Expr], list[Expr]] = defaultdict(list)
        for node in sp.preorder_traversal(e):
            if node.is_Pow or isinstance(node, sp.exp):
                for multiple, key in self._pieces(node):
                    self._multiples[key].append(multiple)

    @staticmethod
    def _pieces(power: Expr) -> list[tuple[Expr, tuple[Expr, Expr]]]:
        base, exponent = power.as_base_exp()
        parts = (term.as_coeff_Mul(rational=True) for term in Add.make_args(exponent))
        return [(multiple, (base, rest)) for multiple, rest in parts]

    def encode(self, e: Expr) -> Expr:
        if e.is_Rational or e.is_Symbol:
            return e
        if e.is_Add or e.is_Mul:
            return e.func(*map(self.encode, e.args))
        if e.is_Pow or isinstance(e, sp.exp):
            return Mul(*(self._encode_power(*piece) for piece in self._pieces(e)))
        return self._stand_in(e)

    def _encode_power(self, multiple: Expr, key: tuple[Expr, Expr]) -> Expr:
        base, rest = key
        if rest == 1 and multiple.is_Integer and abs(multiple) <= _HIGHEST_DEGREE and base != sp.E:
            return self.encode(base) ** multiple
        multiples = self._multiples[key] or [multiple]
        unit = sp.Rational(math.gcd(*(m.p for m in multiples)), math.lcm(*(m.q for m in multiples)))
        if rest == 1 or max(map(abs, multiples)) > 4 * unit:
            unit = abs(multiple)
        return self._stand_in(base ** (unit * rest)) ** (multiple / unit)

    def _stand_in(self, e: Expr) -> Symbol:
        if e not in self._stand_ins:
            self._stand_ins[e] = Symbol(f"<{len(self._stand_ins)}>")
            self.meanings[self._stand_ins[e]] = e
        return self._stand_ins[e]


def monomials(
    e: Expr, symbols: set[Symbol], space: Space, opens: Callable[[Expr], bool] | None = None
) -> list[Expr]:
    """The terms of e, with products distributed over every sum that holds the symbols.

    Powers, exponentials and waves of a sum are opened as well, where `opens` allows.
    """
    if e.is_Atom or not holds_any(e, symbols):
        return [e]

    def recur(part: Expr) -> list[Expr]:
        return monomials(part, symbols, space, opens)

    if e.is_Add:
        return [term for argument in e.args for term in recur(argument)]
    if e.is_Mul:
        return _multiply_out([recur(argument) for argument in e.args])
    if opens is not None and not opens(e):
        return [e]
    if e.is_Pow and e.base.is_Add and e.exp.is_Integer and 1 < e.exp <= _HIGHEST_DEGREE:
        base, terms = recur(e.base), [S.One]
        for _ in range(e.exp):
            terms = _multiply_out([terms, base], like_terms=True)
        return terms
    if isinstance(e, Bilinear):
        # Only a number inside the vectors can be taken out of them.
        if any(not rank_of(s) for s in symbols & (e.args[0].free_symbols | e.args[2].free_symbols)):
            pairs = product(Add.make_args(e.args[0]), Add.make_args(e.args[2]))
            return [Bilinear(min(p, key=str), e.args[1], max(p, key=str)) for p in pairs]
        return [e]
    opened = _open(e, space, recur)
    if opened == e:
        return [e]
    return recur(opened) if opened.has(Add) and opened.count(e) == 0 else [opened]


def _multiply_out(factors: list[list[Expr]], like_terms: bool = False) -> list[Expr]:
    if math.prod(map(len, factors)) > limits.TERMS:
        raise Undecidable(f"the log-density expands to more than {limits.TERMS} terms")
    terms = [Mul(*choice) for choice in product(*factors)]
    return list(Add.make_args(Add(*terms))) if like_terms else terms


def _open(e: Expr, space: Space, terms_of: Callable[[Expr], list[Expr]]) -> Expr:
    if isinstance(e, sp.exp):
        return Mul(*map(sp.exp, terms_of(e.args[0])))
    if isinstance(e, sp.sin | sp.cos | sp.sinh | sp.cosh):
        first, *others = terms_of(e.args[0])
        a, b = sp.Dummy(), sp.Dummy()
        return sp.expand_trig(e.func(a + b)).xreplace({a: first, b: Add(*others)}) if others else e
    if e.is_Pow:
        parts = Mul.make_args(factor(e.base) if e.base.is_Add else e.base)
        if all(signs := [space.sign(part) for part in parts]) and math.prod(signs) == 1:  # type: ignore[arg-type]
            bases = [sign * part for sign, part in zip(signs, parts, strict=True)]
            return Mul(*(b**exponent for b in bases for exponent in terms_of(e.exp)))
    if isinstance(e, sp.Abs):
        if sign := space.sign(e.args[0]):
            return sign * e.args[0]
        if e.args[0].is_Add and not (factored := factor(e.args[0])).is_Add:
            return Mul(*map(sp.Abs, Mul.make_args(factored)))
    return e


def split(term: Expr, symbols: set[Symbol]) -> tuple[Expr, Expr]:
    """A product as (the factors that hold the symbols, the others)."""
    holding, others = sp.sift(Mul.make_args(term), lambda f: holds_any(f, symbols), binary=True)
    if not (holding and others):
        return (term, S.One) if holding else (S.One, term)
    return Mul(*holding), Mul(*others)


def collect(terms: Iterable[Expr], symbols: set[Symbol]) -> Terms:
    """Gather like terms. Gamma functions that differ by a few whole steps count as like."""
    gathered: dict[Expr, list[Expr]] = defaultdict(list)
    for term in terms:
        function, coefficient = split(term, symbols)
        gathered[function].append(coefficient)
    total = {function: Add(*coefficients) for function, coefficients in gathered.items()}
    _cancel_gammas(total)
    return {function: c for function, c in total.items() if not is_zero(c)}


def _cancel_gammas(terms: Terms) -> None:
    ladders: dict[Expr, list[tuple[Expr, Expr]]] = defaultdict(list)  # by their moving part
    for function in (f for f in terms if isinstance(f, fn.LogGamma)):
        shift, moving = function.args[0].as_coeff_Add()
        ladders[moving].append((shift, function))
    pairs = (pair for ladder in ladders.values() for pair in permutations(ladder, 2))
    for (start, low), (end, high) in pairs:
        if (
            terms[high] != 0
            and (steps := end - start).is_Integer
            and 0 < steps.p <= _HIGHEST_DEGREE
        ):
            if is_zero(terms[low] + terms[high]):
                for step in range(steps):
                    rung = sp.log(low.args[0] + step)
                    terms[rung] = terms.get(rung, S.Zero) + terms[high]
                terms[low] = terms[high] = S.Zero


def terms_in(e: Expr, symbols: Iterable[Symbol], space: Space) -> Terms:
    """e as a sum of coefficients times functions of the symbols."""
    chosen = set(symbols)
    return collect(monomials(e, chosen, space), chosen)


def gather(e: Expr, symbols: Iterable[Symbol], space: Space) -> Terms:
    """The same, but with powers of sums left whole: a centred square keeps its digits."""
    chosen = set(symbols)
    return collect(monomials(e, chosen, space, opens=lambda part: False), chosen)


def rebuild(terms: Terms) -> Expr:
    return Add(*(coefficient * function for function, coefficient in terms.items()))


def is_zero(e: Expr) -> bool:
    """Whether e is shown to be zero by multiplying out. False means "not shown"."""
    if e.is_Atom or not any(term.has(Add) for term in Add.make_args(e)):
        return e is S.Zero  # like terms of a flat sum have already been gathered
    if totals := e.atoms(fn.LogTotal):  # as unknowns, they need no quadrature
        e = e.xreplace({total: sp.Dummy() for total in totals})
    symbols = sorted(e.free_symbols, key=lambda symbol: symbol.name)
    scatter = {symbol: PRECISE.mpf(37 + 10 * i) / 29 for i, symbol in enumerate(symbols)}
    if 1e-30 < abs(value(e, scatter)) < math.inf:
        return False
    generators = _Generators(e)
    return bool(sp.expand(sp.together(generators.encode(e)).as_numer_denom()[0]) == 0)
