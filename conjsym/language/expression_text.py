"""A SymPy density or random variable as a model's text, so that one reader serves both."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.text import ConstantPrinter
from conjsym.errors import SpecError
from conjsym.language.expressions import find_function

_SIGNS = {"positive": "> 0", "negative": "< 0", "nonnegative": ">= 0", "nonpositive": "<= 0"}


class _Printer(ConstantPrinter):
    def _print_Symbol(self, symbol: Symbol) -> str:
        if not re.fullmatch(r"\\?[^\W\d]\w*", symbol.name):
            raise SpecError(f"the symbol {symbol.name!r} needs a name of letters and digits")
        return symbol.name.lstrip("\\")

    _print_Dummy = _print_Symbol

    def _print_Float(self, number: sp.Float) -> str:
        return repr(float(number))

    def _print_Function(self, call: Expr) -> str:
        name = type(call).__name__
        if name == "loggamma":
            return f"log(gamma({self._print(*call.args)}))"
        if isinstance(call, sp.core.function.AppliedUndef) or not find_function(name):
            raise SpecError(f"the function {name} is not one that conjsym reads")
        return f"{name}({self.stringify(call.args, ', ')})"

    def _print_Heaviside(self, step: Expr) -> str:
        return f"[{self._print(step.args[0])} {'>=' if step.args[1] == 1 else '>'} 0]"

    def _print_hyper(self, call: Any) -> str:
        arguments = self.stringify([*call.ap, *call.bq, call.argument], ", ")
        return f"hyp{len(call.ap)}f{len(call.bq)}({arguments})"

    def _print_Piecewise(self, cases: Any) -> str:
        terms, left = [], sp.true
        for value, condition in cases.args:
            if value != 0:
                terms.append(f"({self._print(value)})*{self.indicator(left & condition)}")
            left &= ~condition
        return f"({' + '.join(terms)})"

    def indicator(self, condition: Any) -> str:
        condition = sp.to_nnf(condition)
        if isinstance(condition, sp.Or):  # as events that exclude each other
            first, *others = condition.args
            return f"({self.indicator(first)} + {self.indicator(~first & sp.Or(*others))})"
        if isinstance(condition, sp.And):
            return "*".join(map(self.indicator, condition.args))
        if isinstance(condition, sp.core.relational.Relational):
            return f"[{self._print(condition.lhs)} {condition.rel_op} {self._print(condition.rhs)}]"
        if condition not in (sp.true, sp.false):
            raise SpecError(f"the condition {condition} is not made of comparisons")
        return str(int(bool(condition)))


_written = _Printer().doprint


def model_text(density: Expr, data: Symbol | Iterable[Symbol] | None) -> str:
    """A symbol's assumptions are its domain. A random variable brings its own."""
    if isinstance(data, str):
        data = [symbol for symbol in density.free_symbols if symbol.name == data] or [Symbol(data)]
    observed = [] if data is None else [data] if isinstance(data, sp.Basic) else list(data)
    domains: dict[Symbol, str] = {}
    if not hasattr(density, "pspace") and any(
        hasattr(part, "pspace") for part in sp.preorder_traversal(density)
    ):
        raise SpecError("only a single variable of sympy.stats can be read, not a function of one")
    if hasattr(density, "pspace"):
        density, observed, domains = _of_random_variable(density, observed)
    if not observed or not all(isinstance(each, Symbol) for each in observed):
        raise TypeError("say which symbol is observed: derive(density, data=x)")
    symbols = [*observed, *sp.ordered(density.free_symbols - set(observed))]
    if len(set(map(_written, symbols))) < len(symbols):
        raise SpecError("two symbols have one name, and differ in their assumptions")
    head = f"p({_listed(observed)}|{_listed(symbols[len(observed) :])})"
    clauses = [domains.get(symbol) or _assumed(symbol) for symbol in symbols]
    whole = (s for s in domains if s.is_integer and " in " not in domains[s])
    clauses += [f"{_written(symbol)} in .." for symbol in whole]
    return "; ".join([f"{head} = {_written(density)}", *filter(None, clauses)])


def _listed(items: Iterable[Expr]) -> str:
    return ", ".join(map(_written, items))


def _assumed(symbol: Symbol) -> str:
    name = _written(symbol)
    sign = next((words for fact, words in _SIGNS.items() if getattr(symbol, f"is_{fact}")), "")
    return "; ".join([f"{name} in .."] * bool(symbol.is_integer) + [f"{name} {sign}"] * bool(sign))


def _of_random_variable(
    variable: Any, observed: Sequence[Symbol]
) -> tuple[Expr, list[Symbol], dict[Symbol, str]]:
    law: Any = getattr(variable.pspace, "distribution", None)
    is_finite = hasattr(law, "pmf")
    if (
        not (is_finite or hasattr(law, "pdf"))
        or not hasattr(variable.pspace, "symbol")
        or type(variable.pspace).__name__.startswith(("Joint", "Matrix"))
    ):
        raise SpecError("only a single variable of sympy.stats, with a density, can be read")
    x = Symbol((observed or [variable.symbol])[0].name, integer=is_finite or None, real=True)
    domains = dict(_required_by(law))
    if not is_finite:
        return law.pdf(x), [x], domains | {x: _within(x, law.set)}
    if law.is_symbolic:  # the first case is the whole support
        density = law.pmf(x)
        density = density.args[0].expr if isinstance(density, sp.Piecewise) else density
        return density, [x], domains | {x: f"{x} in {_written(law.low)}..{_written(law.high)}"}
    density = sp.Piecewise(*((p, sp.Eq(x, value)) for value, p in law.dict.items()), (0, True))
    return density, [x], domains | {x: f"{x} in {{{_listed(law.dict)}}}"}


def _within(x: Symbol, values: Any) -> str:
    if values.is_Interval:
        low, high = ("<" if is_open else "<=" for is_open in (values.left_open, values.right_open))
        return f"{_written(values.inf)} {low} {x} {high} {_written(values.sup)}"
    if not values.is_subset(sp.S.Integers):
        raise SpecError(f"the support {values} is neither an interval nor a run of whole numbers")
    return f"{x} in {_written(values.inf)}..{_written(values.sup)}"


def _required_by(law: Any) -> Iterator[tuple[Symbol, str]]:
    """SymPy says what a distribution's arguments must be only by refusing other values."""

    def refuses(symbol: Symbol, value: Expr) -> bool:
        try:
            law.check(*(argument.xreplace({symbol: value}) for argument in law.args))
        except ValueError:
            return True
        return False

    for symbol in (each for each in law.args if isinstance(each, Symbol)):
        name, below, half, above = (
            _written(symbol),
            *(refuses(symbol, sp.S(k) / 2) for k in (-2, 1, 4)),
        )
        if below and not (half and above):
            yield symbol, f"{name} in 1.." if half else f"0 < {name}{' < 1' * above}"
