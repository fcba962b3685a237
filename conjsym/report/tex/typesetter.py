"""One formula as TeX, on one line."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import sympy as sp
from sympy import Expr, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import ArrayFunction, Det, Lowest, OneHot, rank_of, size_of
from conjsym.algebra.fraction import as_fraction
from conjsym.algebra.plates import Over, Place, place_of
from conjsym.algebra.space import Domain
from conjsym.algebra.text import as_decimal, factorial_of, merge_constant_logs, reading_order, sides
from conjsym.integrals.total import exponentiate
from conjsym.report.document import (
    Call,
    Condition,
    Figure,
    Inline,
    InOrder,
    Integral,
    Named,
    OverRows,
    Relation,
    SumOverSet,
    Times,
    Within,
)
from conjsym.report.tex.arrays import DOMAINS, array_tex
from conjsym.report.tex.measure import width
from conjsym.report.tex.symbols import symbol_tex, word_tex

SIGNS = {
    **dict.fromkeys([":=", "=0", "=", "==", "≈"], "="),
    "~": r"\sim",
    "->": r"\mapsto",
    "propto": r"\propto",
    "!=": r"\neq",
    "<": "<",
    ">": ">",
    "<=": r"\leq",
    ">=": r"\geq",
}
_OPERATORS = {"log", "sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "tanh", "coth"}
_HEADS = {
    fn.Gamma: r"\Gamma",
    fn.Beta: r"\mathrm{B}",
    fn.Zeta: r"\zeta",
    fn.Greatest: r"\max",
    fn.Least: r"\min",
}
_CONSTANTS = {sp.pi: r"\pi ", sp.E: "e", sp.I: r"\mathrm{i}", oo: r"\infty ", -oo: r"-\infty "}


class Entry(sp.Function):
    """The j-th entry of a vector."""

    is_positive = True


def parenthesized(tex: str) -> str:
    tall = re.search(r"\\(frac|sum|prod|int|binom|left)", tex)
    return rf"\left({tex}\right)" if tall else f"({tex})"


def _figure_tex(digits: str) -> str:
    if digits.startswith("(("):
        rows = digits[2:-2].replace("), (", r" \\ ").replace(",", " &")
        digits = rf"\begin{{pmatrix}} {rows} \end{{pmatrix}}"
    return re.sub(r"(?<=\d)e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", digits)


def _gap(before: str, after: str, is_call: bool) -> str:
    """What stands between two factors: a dot before a digit, and a thin space beside a name."""
    if after[0].isdigit():
        return r" \cdot "
    wordy = re.search(r"\\(mathrm|text|Gamma|sqrt)|!", after + before[-12:])
    return r"\, " if wordy or is_call else " "


class Typesetter:
    """`symbols` are the user's, of which two may not look alike; `columns` get a row's index."""

    def __init__(self, symbols: Iterable[Symbol], columns: Iterable[Symbol]) -> None:
        looks = {symbol.name: symbol_tex(symbol.name) for symbol in symbols}
        uses = Counter(looks.values())
        self._looks = {
            name: tex if uses[tex] == 1 else rf"\text{{{name.replace('_', '-')}}}"
            for name, tex in looks.items()
        }
        self._columns = set(columns)
        self._index = next(
            letter for letter in ("i", "j", r"\ell ", r"\iota ") if letter not in uses
        )
        # Whether we are inside a sum over the rows, a script, or a fraction.
        self._indexed = self._small = self._stacked = False

    def inline(self, part: Inline) -> str:
        match part:
            case Relation():
                return f" {SIGNS[part.sign]} ".join(map(self.inline, part.sides))
            case Condition():
                left, operator, right = sides(part.bracket)
                if isinstance(left, Lowest) and rank_of(left.args[0]) == 2:
                    return rf"{self(left.args[0])} \succ 0"
                return f"{self(left)} {SIGNS[operator]} {self(right)}"
            case Within():
                return self._within(part)
            case Named():
                return rf"\mathrm{{{part.family}}}" + parenthesized(
                    r",\ ".join(self.arguments(part))
                )
        return self(part)

    def arguments(self, named: Named) -> list[str]:
        # A normal's second argument is read as a variance unless it says otherwise.
        words = {"loc": "mean", "scale": "sd"} if named.family.endswith("Normal") else {}
        return [
            self(value)
            if name in ("a", "b", "")
            else f"{word_tex(words.get(name, name))} = {self(value)}"
            for name, value in (named.arguments if words else named.labelled)
        ]

    def _within(self, within: Within) -> str:
        name, domain = self(within.symbol), within.domain
        low, high = self(domain.low), self(domain.high)
        if domain.array:
            size = size_of(within.symbol)
            return f"{name} {DOMAINS[domain.array]}".replace("SIZE", self(size) if size else "")
        if values := domain.values(at_most=4):
            return rf"{name} \in \lbrace {self._list(values)}\rbrace"
        if domain.integer:
            first = [low, self(domain.low + 1)] if domain.low != -oo else []
            last = [high] if domain.high != oo else []
            listed = ", ".join([*first, r"\ldots", *last])
            return (
                rf"{name} \in \lbrace {listed}\rbrace"
                if first or last
                else rf"{name} \in \mathbb{{Z}}"
            )
        above, below = (
            r"\leq" if closed else "<" for closed in (domain.low_closed, domain.high_closed)
        )
        if domain.high == oo:
            greater = r"\geq" if domain.low_closed else ">"
            return rf"{name} \in \mathbb{{R}}" if domain.low == -oo else f"{name} {greater} {low}"
        at_most = f"{name} {below} {high}"
        return at_most if domain.low == -oo else f"{low} {above} {at_most}"

    def __call__(self, e: Expr) -> str:
        if isinstance(e, Figure):
            return _figure_tex(e.name)
        if e.is_Symbol:
            return self._symbol(e)
        if isinstance(e, sp.Tuple):
            return parenthesized(self._list(e))
        if e in _CONSTANTS:
            return _CONSTANTS[e]
        if e.is_Integer or (e.is_Rational and as_decimal(e)):
            return as_decimal(e) or str(e)
        if e.is_Add or isinstance(e, InOrder):
            return " ".join(
                f"{sign} {self._grouped(term, term.is_Add)}" for sign, term in self.terms(e)
            ).strip()
        if e.is_Mul or e.is_Pow or e.is_Rational:
            return self._fraction(e)
        return self._function(e)

    def _by_entry(self, e: Expr) -> str:
        """With the index j on each vector."""
        vectors = {s: Entry(s) for s in e.free_symbols if rank_of(s) == 1}
        vectors |= {node: Entry(node) for node in e.atoms(OverRows, Over) if rank_of(node)}
        vectors |= {hot: fn.Equal(hot.args[0], Symbol("j")) for hot in e.atoms(OneHot)}
        return self(e.xreplace(vectors))

    def _symbol(self, symbol: Symbol) -> str:
        name, plate, path = place_of(symbol)
        tex = self._looks.get(name) or symbol_tex(name, ours=True)
        if path:
            index = self._symbol(Symbol(str(Place(path[-1], plate, path[:-1]))))
        else:
            index = symbol_tex(plate) if plate else self._index
        if not plate and not (self._indexed and symbol in self._columns):
            return tex
        return (
            f"{tex[:-1]},{index}}}" if "_{" in tex and "^" not in tex else f"{{{tex}}}_{{{index}}}"
        )

    def terms(self, e: Expr) -> list[tuple[str, Expr]]:
        terms = e.args if isinstance(e, InOrder) else reading_order(merge_constant_logs(e))
        signed: list[tuple[str, Expr]] = []
        for term in terms:
            coefficient, rest = term.as_coeff_Mul()
            size = (
                rest
                if abs(coefficient) == 1
                else sp.Mul(abs(coefficient), *sp.Mul.make_args(rest), evaluate=not rest.is_Add)
            )
            signed.append(("-" if coefficient < 0 else "+" if signed else "", size))
        return signed

    def _grouped(self, e: Expr, needed: bool) -> str:
        return parenthesized(self(e)) if needed else self(e)

    def _list(self, items: Iterable[Expr]) -> str:
        return ", ".join(map(self, items))

    def script(self, e: Expr) -> str:
        small, self._small = self._small, True
        tex, self._small = self(e), small
        return tex

    def _fraction(self, e: Expr) -> str:
        sign, above, below = as_fraction(e)
        minus = "-" if sign < 0 else ""
        if not below:
            return minus + self.product(above, alone=sign > 0)
        if self._small or self._stacked:
            # An exponent, or a side of a fraction, has no room for a second storey.
            top = self.product(above, alone=False)
            top = parenthesized(top) if above and isinstance(above[-1], sp.log) else top
            bottom = self.product(below, alone=len(below) > 1)
            bottom = parenthesized(bottom) if len(below) > 1 else bottom
            return f"{minus}{top}/{bottom}"
        # A tall factor stands beside the fraction, not on it.
        beside, above = sp.sift(above, self._is_tall, binary=True)
        tail = r"\, " + self.product(beside, alone=False) if beside else ""
        self._stacked = True
        top, bottom = self.product(above), self.product(below)
        self._stacked = False
        return rf"{minus}\frac{{{top}}}{{{bottom}}}{tail}"

    def _is_tall(self, factor: Expr) -> bool:
        if isinstance(factor, OverRows | Over) and factor.args[0].name == "prod":
            return True
        return isinstance(factor, Integral | fn.Bracket) or r"\exp" in self(factor)

    def product(self, factors: Sequence[Expr], alone: bool = True) -> str:
        tex = ""
        for i, factor in enumerate(factors):
            last, only = i == len(factors) - 1, alone and len(factors) == 1
            open_ended = isinstance(factor, Over | OverRows | Integral | sp.log | fn.LogGamma)
            negative = isinstance(factor, Figure) and factor.name.startswith("-")
            loose = factor.is_Add or isinstance(factor, InOrder) or negative
            if factor.is_Pow:
                part = self._power(factor)
            else:
                part = self._grouped(factor, (open_ended and not last) or (loose and not only))
            tex += _gap(tex, part, isinstance(factor, Call)) + part if tex else part
        return tex or "1"

    def _power(self, power: Expr) -> str:
        base, exponent = power.args
        if exponent == S.Half and not self._small:
            return rf"\sqrt{{{self(base)}}}"
        simple = (
            base.is_Symbol or base == sp.pi or (base.is_Integer and base > 0)
        ) and not re.search(r"\^|^-", self(base))
        closed = simple or isinstance(base, fn.Gamma | fn.Beta | fn.BesselI | sp.Abs | Det | Entry)
        return f"{self._grouped(base, not closed)}^{{{self.script(exponent)}}}"

    def integral_signs(self, e: Expr) -> tuple[str, str]:
        if isinstance(e, SumOverSet):
            _, variable, values = e.args
            # The first step lists them all, and a subscript has no room for many.
            shown = [self.script(value) for value in values]
            listed = ", ".join(shown if len(shown) <= 4 else [*shown[:2], r"\ldots", shown[-1]])
            return rf"\sum_{{{self(variable)} \in \lbrace {listed}\rbrace}}", ""
        _, variable, low, high, whole = e.args
        if rank_of(variable):
            return r"\int", rf"\, d{self(variable)}"
        if whole:
            return rf"\sum_{{{self(variable)} = {self.script(low)}}}^{{{self.script(high)}}}", ""
        return rf"\int_{{{self.script(low)}}}^{{{self.script(high)}}}", rf"\, d{self(variable)}"

    def _function(self, e: Expr) -> str:
        if isinstance(e, ArrayFunction):
            if tex := array_tex(e, self, self._by_entry, parenthesized):
                return tex
        arguments = e.args
        match e:
            case Entry():
                return f"{{{self._grouped(arguments[0], not arguments[0].is_Symbol)}}}_{{j}}"
            case sp.exp():
                return self._exponential(arguments[0])
            case Times():
                return r" \cdot ".join(map(self._grouped, arguments, e.bracketed))
            case Call():
                return self._call(*arguments)
            case OverRows():
                return self._over_rows(*arguments)
            case Over():
                return self._over_plate(e)
            case Integral():
                head, tail = self.integral_signs(e)
                return f"{head} {self._grouped(arguments[0], arguments[0].is_Add)} {tail}"
            case fn.LogTotal():
                function, low, high = arguments
                domain = Domain(low, high, integer=isinstance(e, fn.LogSum))
                total = Integral.of(exponentiate(function.expr), function.variables[0], domain)
                return rf"\log {self(total)}"
            case fn.Bracket():
                return rf"\mathbf{{1}}[{self.inline(Condition(e))}]"
            case fn.Gamma() | fn.Factorial() if (whole := factorial_of(e)) is not None:
                return f"{self._grouped(whole, not whole.is_Atom)}!"
            case fn.LogGamma():
                return rf"\log {self(fn.Gamma(*arguments, evaluate=False))}"
            case fn.Choose():
                return rf"\binom{{{self(arguments[0])}}}{{{self(arguments[1])}}}"
            case fn.BesselI() | fn.BesselK():
                letter, order = type(e).__name__[-1], self.script(arguments[0])
                return f"{letter}_{{{order}}}{parenthesized(self(arguments[1]))}"
            case fn.Hyp1F1() | fn.Hyp2F1():
                inside = (
                    f"{self._list(arguments[:-2])}; {self(arguments[-2])}; {self(arguments[-1])}"
                )
                return f"{{}}_{{{len(arguments) - 2}}}F_{{1}}{parenthesized(inside)}"
            case fn.Ratio():
                return self(arguments[0] / arguments[1])
            case fn.Excess():
                return self(arguments[0] - arguments[1])
            case fn.VastPower():
                return self._power(e)
            case fn.Exprel():
                return self((sp.exp(arguments[0]) - 1) / arguments[0])
            case fn.Probability():
                return self._probability(e)
            case sp.floor():
                return rf"\left\lfloor {self(arguments[0])}\right\rfloor "
            case sp.ceiling():
                return rf"\left\lceil {self(arguments[0])}\right\rceil "
            case sp.Abs():
                return rf"\left\lvert {self(arguments[0])}\right\rvert "
            case fn.Zeta() if arguments[1] == 1:
                arguments = arguments[:1]
        return self._applied(e.func, arguments)

    def _applied(self, function: sp.FunctionClass, arguments: Sequence[Expr]) -> str:
        name = function.__name__
        if name not in _OPERATORS:
            return (_HEADS.get(function) or word_tex(name)) + parenthesized(self._list(arguments))
        z = arguments[0]
        bare = (z.is_Atom and not z.is_Rational) or z.is_Integer or isinstance(z, Call | fn.BesselI)
        return rf"\{name} {self(z)}" if bare else rf"\{name}{parenthesized(self._list(arguments))}"

    def _exponential(self, exponent: Expr) -> str:
        small = self.script(exponent)
        if self._small or (width(small) <= 12 and "^" not in small):
            return f"e^{{{small}}}"
        return rf"\exp{parenthesized(self(exponent))}"

    def _call(self, head: Symbol, arguments: sp.Tuple, given: sp.Tuple) -> str:
        inside = self._list(arguments)
        if given:
            inside += rf" \mid {self._list(given)}"
        if not head.name:
            return inside
        return (r"\mathrm{E}" if head.name == "E" else symbol_tex(head.name)) + parenthesized(
            inside
        )

    def _over_rows(self, kind: Expr, function: Expr, count: Expr) -> str:
        self._indexed = True
        inside = self._grouped(function, function.is_Add or function.could_extract_minus_sign())
        self._indexed = False
        if kind.name in ("max", "min") or self._small:
            return rf"\{kind.name}_{{{self._index}}} {inside}"
        return rf"\{kind.name}_{{{self._index}=1}}^{{{self(count)}}} {inside}"

    def _over_plate(self, over: Over) -> str:
        route, function = over.route, over.function
        members = symbol_tex(route.plate)
        if route.path:
            members += rf":\, {self(route.group)} = {symbol_tex(route.target)}"
        if over.kind in ("mean", "ss"):
            weight = rf";\ \mathrm{{weight}} = {self(over.weight)}" if over.weight != 1 else ""
            head = "mean" if over.kind == "mean" else "SS"
            return rf"\mathrm{{{head}}}_{{{members}}}{parenthesized(self(function) + weight)}"
        inside = self._grouped(function, function.is_Add or function.could_extract_minus_sign())
        return rf"\{over.kind}_{{{members}}} {inside}"

    def _probability(self, e: fn.Probability) -> str:
        *shapes, low, high = e.args
        if type(e) is fn.NormalProbability and low == -oo:
            return rf"\Phi {parenthesized(self(high))}"
        event = rf"\mathrm{{{e.family}}}{parenthesized(self._list(shapes) or '0, 1')}"
        if low != e.support[0]:
            event = f"{self(low)} < {event}"
        if high != e.support[1]:
            event = f"{event} < {self(high)}"
        return rf"\Pr{parenthesized(event)}"
