"""Expressions and domains as text, in the model language's own notation."""

from decimal import Decimal

import sympy as sp
from sympy import Expr, Symbol, oo
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from conjsym.algebra import arrays
from conjsym.algebra import functions as fn
from conjsym.algebra.fraction import as_fraction, is_decimal
from conjsym.algebra.least_squares import FullRank
from conjsym.algebra.space import Domain

_NAMES = {
    fn.Gamma: "gamma",
    fn.LogGamma: "loggamma",
    fn.Choose: "binomial",
    fn.Beta: "beta",
    fn.BesselI: "besseli",
    fn.BesselK: "besselk",
    fn.Zeta: "zeta",
    fn.Hyp1F1: "hyp1f1",
    fn.Hyp2F1: "hyp2f1",
    fn.Harmonic: "harmonic",
    fn.Exprel: "exprel",
    fn.Greatest: "max",
    fn.Least: "min",
    sp.Abs: "abs",
}
ARRAY_WORDS = {
    "vector": "a real vector",
    "positive_vector": "a vector of positive numbers",
    "count_vector": "a vector of counts",
    "simplex": "a vector of positive shares that add up to 1",
    "unit_vector": "a unit vector",
    "matrix": "a symmetric positive definite matrix",
    "rectangular_matrix": "a matrix",
    "label": "a label, counted from 0",
}
_MIRRORED = {"<": ">", "<=": ">=", "==": "==", "!=": "!="}


def as_decimal(number: Expr) -> str | None:
    """A fraction such as 3989/10000 as the decimal that the user will have typed."""
    if is_decimal(number):
        return f"{Decimal(number.p) / number.q:g}"
    return None


def reading_order(total: Expr) -> list[Expr]:
    """The terms of a sum as people write them: 1 - p, not -p + 1."""
    terms = sorted(sp.Add.make_args(total), key=_rank)
    first = next((term for term in terms if not term.could_extract_minus_sign()), terms[0])
    return [first, *(term for term in terms if term is not first)]


def _rank(term: Expr) -> tuple[object, ...]:
    """Constants last; otherwise by the symbols' own `reading_rank`, and then simplest first."""
    lead = min((getattr(symbol, "reading_rank", 1) for symbol in term.free_symbols), default=9)
    return lead, len(term.free_symbols), sp.default_sort_key(term.as_coeff_Mul()[1])


def merge_constant_logs(total: Expr) -> Expr:
    """log(2)/2 + log(pi)/2 as log(2*pi)/2."""
    alike: dict[Expr, list[Expr]] = {}
    for term in sp.Add.make_args(total):
        coefficient, function = term.as_coeff_Mul()
        if term.is_number and isinstance(function, sp.log):
            alike.setdefault(coefficient, []).append(function.args[0])
    for coefficient, numbers in alike.items():
        if len(numbers) > 1:
            total += coefficient * sp.log(sp.Mul(*numbers)) - sp.Add(
                *(coefficient * sp.log(n) for n in numbers)
            )
    return total


def factorial_of(e: Expr) -> Expr | None:
    """n, if e is n! or gamma(n + 1) of a whole number."""
    if isinstance(e, fn.Gamma) and e.args[0].is_integer and e.args[0].as_coeff_Add()[0] >= 1:
        return e.args[0] - 1
    return e.args[0] if isinstance(e, fn.Factorial) else None


def sides(bracket: Expr) -> tuple[Expr, str, Expr]:
    """A comparison with its subject first: x > 0, not 0 < x."""
    left, right = bracket.args
    if left.is_number and not right.is_number:
        return right, _MIRRORED[bracket.operator], left
    return left, bracket.operator, right


class ConstantPrinter(StrPrinter):
    """With the language's names for e and infinity."""

    def _print_Exp1(self, expr: Expr) -> str:
        return "exp(1)"

    def _print_Infinity(self, expr: Expr) -> str:
        return "inf"

    def _print_NegativeInfinity(self, expr: Expr) -> str:
        return "-inf"


class TextPrinter(ConstantPrinter):
    def _as_ordered_terms(self, expr: Expr, order: str | None = None) -> list[Expr]:
        return reading_order(expr)

    def _print_Add(self, expr: Expr, order: str | None = None) -> str:
        merged = merge_constant_logs(expr)
        return super()._print_Add(merged) if merged.is_Add else self._print(merged)

    def _print_Pow(self, expr: Expr, rational: bool = False) -> str:
        return self._print_Mul(expr)

    def _print_Mul(self, expr: Expr) -> str:
        sign, above, below = as_fraction(expr)
        alone = len(above) == 1 and not below and sign > 0
        top, bottom = ("*".join(self._factor(f, alone) for f in side) for side in (above, below))
        bottom = f"({bottom})" if len(below) > 1 else bottom
        return "-" * (sign < 0) + (top or "1") + f"/{bottom}" * bool(below)

    def _factor(self, factor: Expr, alone: bool) -> str:
        if not factor.is_Pow:
            plain = alone or factor.is_Rational
            return self._print(factor) if plain else self.parenthesize(factor, PRECEDENCE["Mul"])
        if factor.exp == sp.S.Half:
            return f"sqrt({self._print(factor.base)})"
        base, power = (
            self._print(part)
            if is_decimal(part) and part > 0
            else self.parenthesize(part, PRECEDENCE["Pow"])
            for part in factor.args
        )
        return f"{base}^{power}"

    def _print_Rational(self, expr: Expr) -> str:
        return as_decimal(expr) or super()._print_Rational(expr)

    def _print_Dummy(self, expr: Symbol) -> str:
        return expr.name

    def _print_ImaginaryUnit(self, expr: Expr) -> str:
        return "i"

    def _print_Function(self, expr: Expr) -> str:
        arguments = expr.args
        if isinstance(expr, fn.Bracket):
            return f"[{condition_text(expr, type(self))}]"
        if (whole := factorial_of(expr)) is not None:
            return self.parenthesize(whole, PRECEDENCE["Func"], strict=True) + "!"
        if isinstance(expr, fn.LogGamma) and factorial_of(fn.Gamma(*arguments)) is not None:
            return f"log({self._print(fn.Gamma(*arguments))})"
        if isinstance(expr, fn.VastPower):
            return "^".join(self.parenthesize(part, PRECEDENCE["Pow"]) for part in arguments)
        if isinstance(expr, fn.Ratio):
            return f"({self._print(arguments[0] / arguments[1])})"
        if isinstance(expr, fn.Excess):
            return f"({self._print(arguments[0] - arguments[1])})"
        if type(expr) is fn.NormalProbability and arguments[0] == -oo:
            return f"Phi({self._print(arguments[1])})"
        if isinstance(expr, fn.Probability):
            *shapes, low, high = arguments
            variate = f"{expr.family}({self.stringify(shapes, ', ') or '0, 1'})"
            above = f"{self._print(low)} < " if low != expr.support[0] else ""
            below = f" < {self._print(high)}" if high != expr.support[1] else ""
            return f"Pr({above}{variate}{below})"
        if isinstance(expr, fn.LogTotal):
            function, low, high = arguments
            word = "sum" if isinstance(expr, fn.LogSum) else "integral"
            span = f"{function.variables[0]} = {self._print(low)}..{self._print(high)}"
            return f"log({word}({self._print(sp.exp(function.expr))}, {span}))"
        if isinstance(expr, fn.Zeta) and arguments[1] == 1:
            arguments = arguments[:1]
        return f"{_NAMES.get(expr.func, type(expr).__name__)}({self.stringify(arguments, ', ')})"


def text(expression: Expr) -> str:
    return TextPrinter().doprint(expression)


def condition_text(bracket: Expr, printer: type[TextPrinter] = TextPrinter) -> str:
    if bracket.is_number:
        return "nothing" if bracket else "the impossible"
    left, operator, right = sides(bracket)
    if isinstance(left, arrays.Lowest | FullRank):
        inside = left.args[0]
        if isinstance(left, FullRank):
            return "a precision of full rank (enough rows, and no collinear columns)"
        return (
            f"{text(inside)} positive definite"
            + " (enough rows, and no collinear columns)" * text(inside).startswith("scatter_")
            if arrays.rank_of(inside) == 2
            else f"{text(inside)} {operator} {right} in every entry"
        )
    return f"{printer().doprint(left)} {operator} {printer().doprint(right)}"


def domain_text(symbol: Expr, domain: Domain) -> str:
    name, low, high = text(symbol), text(domain.low), text(domain.high)
    if domain.array:
        return f"{name} {ARRAY_WORDS[domain.array]}"
    if domain.members is not None:
        return f"{name} in {{{', '.join(map(text, domain.members))}}}"
    if domain.integer:
        return f"{name} in {low * (domain.low != -oo)}..{high * (domain.high != oo)}"
    above, below = ("<=" if closed else "<" for closed in (domain.low_closed, domain.high_closed))
    if domain.high == oo:
        return f"{name} real" if domain.low == -oo else f"{name} {_MIRRORED[above]} {low}"
    return f"{name} {below} {high}" if domain.low == -oo else f"{low} {above} {name} {below} {high}"


def listing(items: list[str]) -> str:
    """a, b and c."""
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)
