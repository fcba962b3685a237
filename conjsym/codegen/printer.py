"""Expressions as NumPy source, in forms that neither overflow nor cancel."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import sympy as sp
from sympy import Add, Expr, Mul, S, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import ArrayFunction, Dimension, rank_of
from conjsym.algebra.expand import log_of
from conjsym.algebra.series import series_near_zero
from conjsym.algebra.space import Space
from conjsym.algebra.text import as_decimal, merge_constant_logs, reading_order, sides
from conjsym.codegen.array_printer import array_source, lifted
from conjsym.codegen.outline import tuple_of
from conjsym.prior.symbols import Total

SUM, PRODUCT, POWER, ATOM = range(4)
Printed = tuple[str, int]  # with the precedence of its outermost operator

_FUNCTIONS = {
    **{
        getattr(sp, name): f"np.{name}"
        for name in ("exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign")
    },
    **{
        getattr(sp, f"a{name}"): f"np.arc{name}"
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    sp.Abs: "abs",
    sp.floor: "np.floor",
    sp.ceiling: "np.ceil",
    sp.erf: "scipy.special.erf",
    sp.erfc: "scipy.special.erfc",
    fn.Gamma: "scipy.special.gamma",
    fn.LogGamma: "scipy.special.gammaln",
    fn.Choose: "scipy.special.binom",
    fn.Beta: "scipy.special.beta",
    fn.BesselI: "scipy.special.iv",
    fn.BesselK: "scipy.special.kv",
    fn.Zeta: "scipy.special.zeta",
    fn.Hyp1F1: "scipy.special.hyp1f1",
    fn.Hyp2F1: "scipy.special.hyp2f1",
    fn.Harmonic: "rt.harmonic",
    fn.Exprel: "scipy.special.exprel",
    fn.LogMixture: "rt.log_mixture",
    sp.polygamma: "scipy.special.polygamma",
    fn.LogRising: "rt.log_rising",
    fn.Ratio: "rt.ratio",
    fn.Excess: "rt.excess",
}
_RECIPROCALS = {
    sp.cot: sp.tan,
    sp.sec: sp.cos,
    sp.csc: sp.sin,
    sp.coth: sp.tanh,
    sp.sech: sp.cosh,
    sp.csch: sp.sinh,
}
_LOGS = {
    fn.Beta: "scipy.special.betaln",
    fn.BesselI: "rt.log_besseli",
    fn.BesselK: "rt.log_besselk",
    fn.Zeta: "rt.log_zeta",
    fn.Exprel: "rt.log_exprel",
    sp.erfc: "rt.log_erfc",
    sp.sech: "rt.log_sech",
}
_STANDARD = {
    "Normal": "rt.Normal(0, 1)",
    "StudentT": "rt.StudentT({}, 0, 1)",
    "Gamma": "rt.Gamma({}, 1)",
    "Beta": "rt.Beta({})",
}
_UNITS = {S.One, S.NegativeOne}
_CONSTANTS = {sp.pi: "np.pi", sp.E: "np.e", oo: "np.inf", sp.nan: "np.nan"}


@dataclass(frozen=True)
class KernelFunction:
    """A log kernel as a quadrature takes it: a function of the variables and of further numbers."""

    parameters: list[str]
    terms: str
    arguments: list[Expr]  # those further numbers

    @property
    def as_lambda(self) -> str:
        return f"lambda {', '.join(self.parameters)}: {self.terms}"


@dataclass(frozen=True)
class Printer:
    """`name` spells a symbol, and `bare` does so for an argument of a function.

    The space says which logs can meet a zero. Each abbreviation is printed as its symbol.
    """

    name: Callable[[Symbol], str]
    space: Space
    bare: Callable[[Symbol], str]
    abbreviations: Mapping[Expr, Symbol]

    def __call__(self, e: Expr) -> str:
        return self._print(sp.sympify(e, strict=True))[0]

    def with_names(self, names: Mapping[Symbol, str]) -> "Printer":
        return replace(self, name=lambda symbol: names.get(symbol) or self.name(symbol))

    def each(self, expressions: Iterable[Expr]) -> str:
        return ", ".join(map(self, expressions))

    def tuple(self, expressions: Iterable[Expr]) -> str:
        return tuple_of([self(e) for e in expressions])

    def moved(self, field: Symbol, value: Expr) -> str:
        """A field's new value. The step is totalled first, or b - k + n would lose a tiny b."""
        if field in Add.make_args(value) and (step := value - field).is_Add:
            divisor = min(term.as_coeff_Mul(rational=True)[0].q for term in step.args)
            shared = f" / {divisor}" * (divisor > 1)
            return f"{self(field)} + ({self(divisor * step)}){shared}"
        return self(value)

    def terms(self, log_kernel: Expr) -> str:
        """A log kernel as the tuple of its terms, which is how the quadrature takes it."""
        return self.tuple(terms_of(log_kernel))

    def kernel_function(self, log_kernel: Expr, variables: list[Symbol]) -> KernelFunction:
        """The quadrature takes the axes of its arguments for a batch, so it is given no array.

        It is given the numbers that are made from arrays, and closes over any that are left.
        """
        arrays = {s for s in log_kernel.free_symbols - set(variables) if rank_of(s)}
        numbers = dict.fromkeys(_numbers_from(log_kernel, arrays, set(variables)))
        stand_ins = {e: sp.Dummy(f"_number_{i}", real=True) for i, e in enumerate(numbers)}
        in_order, log_kernel = terms_of(log_kernel), log_kernel.xreplace(stand_ins)
        others = log_kernel.free_symbols - {*variables, *stand_ins.values()} - arrays
        given = sorted((s for s in others if not isinstance(s, Dimension)), key=self.bare)
        names = {s: self.bare(s) for s in (*variables, *given, *stand_ins.values())}
        terms = self.with_names(names).tuple(term.xreplace(stand_ins) for term in in_order)
        return KernelFunction(list(names.values()), terms, [*given, *numbers])

    def test(self, indicator: Expr) -> str:
        """Whether a product of brackets is 1."""
        tests = [self.condition(bracket) for bracket in Mul.make_args(indicator)]
        return tests[0] if len(tests) == 1 else " & ".join(f"({test})" for test in tests)

    def condition(self, bracket: Expr) -> str:
        if bracket.is_number:
            return str(bool(bracket))
        left, operator, right = sides(bracket)
        return f"{self(left)} {operator} {self(right)}"

    def _operand(self, e: Expr, at_least: int) -> str:
        text, precedence = self._print(e)
        return text if precedence >= at_least else f"({text})"

    def _print(self, e: Expr) -> Printed:
        if e.is_Symbol:
            return self.name(e), ATOM
        if isinstance(e, ArrayFunction):
            short = self.abbreviations.get(e)
            return self.name(short) if short else array_source(e, self), ATOM
        e = lifted(e)
        if e in _CONSTANTS:
            return _CONSTANTS[e], ATOM
        if e.is_Add:
            shift, (slope, rest) = (parts := e.as_coeff_Add())[0], parts[1].as_coeff_Mul()
            # SymPy multiplies (x - 1000)/0.3 out, and then its two terms cancel.
            if abs(shift) > 16 and slope.is_Rational and abs(slope) != 1 and not rest.is_number:
                return self._print(Mul(slope, rest + shift / slope, evaluate=False))
            return self._sum(e), SUM
        if e.could_extract_minus_sign() and e.as_coeff_Mul()[0] < 0:
            return f"-{self._operand(_negated(e), PRODUCT)}", SUM
        if e.is_Integer:
            return str(e) if e.p < 2**53 else repr(float(e)), ATOM
        if e.is_Rational and _is_long(e):
            return repr(float(e)), ATOM
        if e.is_Rational:
            return (decimal, ATOM) if (decimal := as_decimal(e)) else (f"{e.p} / {e.q}", PRODUCT)
        if e.is_Mul or isinstance(e, fn.Bracket) or (e.is_Pow and _is_negative(e.exp)):
            return self._product(e)
        if e.is_Pow:
            if e.exp == S.Half:
                return f"np.sqrt({self(e.base)})", ATOM
            base, exponent = self._operand(e.base, ATOM), self._operand(e.exp, ATOM)
            return (
                f"{base} ** {exponent}" if "(" in base + exponent else f"{base}**{exponent}"
            ), POWER
        return self._log(e.args[0]) if isinstance(e, sp.log) else self._function(e)

    def _sum(self, e: Expr) -> str:
        e = _merge_betas(merge_constant_logs(_take_in_exponents(e)))
        if not e.is_Add:
            return self(e)
        if len(e.args) == 2 and e.args[0] in _UNITS and isinstance(-e.args[0] * e.args[1], sp.exp):
            return f"{'-' * (e.args[0] == 1)}np.expm1({self((-e.args[0] * e.args[1]).args[0])})"
        if len(e.args) == 2 and e.args[0] in _UNITS and (power := -e.args[0] * e.args[1]).is_Pow:
            if not power.exp.is_number and self.space.positive(power.base):
                exponent = self(power.exp * sp.log(power.base))
                return f"{'-' * (e.args[0] == 1)}np.expm1({exponent})"
        if series := series_near_zero(e):
            test = f"abs({self(series.variable)}) < {self(series.reach)}"
            return f"rt.where({test}, {self(series.polynomial)}, {self._term_by_term(e)})"
        return self._term_by_term(e)

    def _term_by_term(self, e: Expr) -> str:
        first, *rest = reading_order(e)
        text = self(first)
        for term in rest:
            negative = term.as_coeff_Mul()[0] < 0
            size = self._operand(_negated(term) if negative else term, PRODUCT)
            text += f" {'-' if negative else '+'} {size}"
        return text

    def _product(self, e: Expr) -> Printed:
        brackets, factors = sp.sift(
            Mul.make_args(e), lambda f: isinstance(f, fn.Bracket), binary=True
        )
        if brackets:
            test = self.test(Mul(*brackets))
            if rank := rank_of(Mul(*factors)):
                test = f"rt.lift({test}, {rank})"
            return f"rt.where({test}, {self(Mul(*factors)) if factors else '1.0'}, 0.0)", ATOM
        for factor in factors:
            rest = Mul(*(f for f in factors if f is not factor))
            # Where no row took a value, its term must vanish even if the parameter forbids it.
            unseen = rest.has(Total) and not rest.atoms(Symbol) - rest.atoms(Total)
            risky = (
                unseen
                and isinstance(factor, sp.log | fn.LogGamma)
                and not self.space.positive(factor.args[0])
            )
            if risky and isinstance(factor, fn.LogGamma) and not factor.has(Total):
                return (
                    f"rt.where({self(rest)} != 0, {self._operand(rest, POWER)} * {self(factor)}, "
                    "0.0)",
                    ATOM,
                )
            if (risky and not factor.has(Total)) or (
                not rest.is_number and self._may_be_log_of_zero(factor)
            ):
                return f"scipy.special.xlogy({self(rest)}, {self(factor.args[0])})", ATOM
            if (
                not rest.is_number
                and factor.is_Add
                and any(map(self._may_be_log_of_zero, factor.args))
            ):
                return self._print(Add(*(rest * term for term in factor.args)))
        coefficient = e.as_coeff_Mul()[0]
        plain = coefficient.is_Rational and not (as_decimal(coefficient) or _is_long(coefficient))
        above, below = ([S(coefficient.p)], [S(coefficient.q)]) if plain else ([coefficient], [])
        for factor in e.as_coeff_Mul()[1].as_ordered_factors():
            lowered = (
                factor.is_Pow and factor.exp.could_extract_minus_sign() and not factor.exp.is_Add
            )
            (below if lowered else above).append(1 / factor if lowered else factor)
        above, below = [f for f in above if f != 1] or [S.One], [f for f in below if f != 1]
        above.sort(key=lambda f: isinstance(f, sp.Function))
        text = " * ".join(self._operand(f, POWER) for f in above)
        if below:
            divisor = " * ".join(self._operand(f, POWER) for f in below)
            text += f" / {divisor}" if len(below) == 1 else f" / ({divisor})"
        return text, PRODUCT

    def _may_be_log_of_zero(self, e: Expr) -> bool:
        return (
            isinstance(e, sp.log)
            and self.space.signs(e.args[0]) == {0, 1}
            and not e.has(fn.Bracket)
        )

    def _log(self, z: Expr) -> Printed:
        if z.func in _LOGS:
            return f"{_LOGS[z.func]}({self.each(z.args)})", ATOM
        if isinstance(z, fn.Probability):
            standard = _STANDARD[z.family].format(self.each(z.args[:-2]))
            return f"{standard}.log_mass({self.each(z.args[-2:])})", ATOM
        if isinstance(z, sp.cosh | sp.sinh) or (z.is_Add and z.has(sp.cosh, sp.sinh)):
            z = sp.expand_mul(z.rewrite([sp.cosh, sp.sinh], sp.exp))
        if z.is_Add and (text := self._log_of_sum(z)):
            return text, ATOM
        if z.is_Add and S.One in z.args:
            return f"np.log1p({self(z - 1)})", ATOM
        return f"np.log({self(z)})", ATOM

    def _log_of_sum(self, z: Expr) -> str | None:
        """A sum of exponentials, added in logs."""
        steep = (sp.exp, fn.Gamma, fn.Factorial, fn.Probability)
        parts: dict[Expr, Expr] = {}
        for term in z.args:
            rising = Mul(*(f for f in Mul.make_args(term) if _is_steep(f, steep)))
            parts[rising] = parts.get(rising, S.Zero) + term / rising
        signs = {f: self.space.sign(c) for f, c in parts.items()}
        if len(parts) < 2 or not all(signs.values()) or z.has(fn.Bracket):
            return None
        totals = []
        for side in (1, -1):
            logs = [
                self(log_of(side * c * f, self.space)) for f, c in parts.items() if signs[f] == side
            ]
            while len(logs) > 1:
                logs[-2:] = [f"np.logaddexp({logs[-2]}, {logs[-1]})"]
            totals += logs
        return totals[0] if len(totals) == 1 else f"rt.log_difference({', '.join(totals)})"

    def _function(self, e: Expr) -> Printed:
        if e.func in _RECIPROCALS:
            return f"1 / {self(_RECIPROCALS[e.func](*e.args))}", PRODUCT
        if isinstance(e, fn.Factorial):  # SciPy's factorial is 0 below 0
            return f"scipy.special.gamma({self(e.args[0] + 1)})", ATOM
        if isinstance(e, fn.Zeta) and e.args[1] == 1:  # only this form is defined below 1
            return f"scipy.special.zeta({self(e.args[0])})", ATOM
        if isinstance(e, fn.Probability):
            return f"np.exp({self._log(e)[0]})", ATOM
        if isinstance(e, fn.LogTotal):
            function, low, high = e.args
            kernel = self.kernel_function(function.expr, list(function.variables))
            name = "log_sum" if isinstance(e, fn.LogSum) else "log_integral"
            return (
                f"rt.{name}({kernel.as_lambda}, {self.each([low, high, *kernel.arguments])})",
                ATOM,
            )
        if isinstance(e, fn.Greatest | fn.Least):
            rest = e.args[1] if len(e.args) == 2 else e.func(*e.args[1:])
            pick = "maximum" if isinstance(e, fn.Greatest) else "minimum"
            return f"np.{pick}({self.each([e.args[0], rest])})", ATOM
        return f"{_FUNCTIONS[e.func]}({self.each(e.args)})", ATOM


def terms_of(log_kernel: Expr) -> list[Expr]:
    return reading_order(_take_in_exponents(log_kernel))


def _numbers_from(e: Expr, arrays: set[Symbol], variables: set[Symbol]) -> Iterator[Expr]:
    """The largest parts that are numbers made from these arrays, without the variables."""
    if not e.free_symbols & arrays:
        return
    if isinstance(e, ArrayFunction) and not rank_of(e) and not e.free_symbols & variables:
        yield e
        return
    for part in e.args:
        yield from _numbers_from(part, arrays, variables)


def _is_long(fraction: Expr) -> bool:
    return bool(fraction.q > 10**6 and fraction.p > 1)


def _is_negative(e: Expr) -> bool:
    """Whether it is a negative number. SymPy cannot compare one such as Gamma(1/3) with 0."""
    return bool(e.is_number and e.is_negative)


def _negated(term: Expr) -> Expr:
    """-term, without distributing over a sum inside it."""
    coefficient, rest = term.as_coeff_Mul()
    return (
        rest
        if coefficient == -1
        else Mul(-coefficient, *Mul.make_args(rest), evaluate=not rest.is_Add)
    )


def _is_steep(factor: Expr, steep: tuple[type, ...]) -> bool:
    base, exponent = (factor.base, factor.exp) if factor.is_Pow else (factor, S.One)
    return not factor.is_number and (isinstance(base, steep) or not exponent.is_number)


def _take_in_exponents(e: Expr) -> Expr:
    """log(e^u + 1) - u as log(1 + e^-u), whose two terms do not cancel."""
    terms = set(Add.make_args(e))
    for term in Add.make_args(e):
        logs = [f for f in Mul.make_args(term) if isinstance(f, sp.log) and f.args[0].is_Add]
        for growth in (g for log in logs[:1] for g in log.args[0].args if isinstance(g, sp.exp)):
            partner = -term / logs[0] * growth.args[0]
            if partner in terms:
                inside = Add(*(part / growth for part in logs[0].args[0].args))
                return _take_in_exponents(e - term - partner + term / logs[0] * sp.log(inside))
    return e


def _merge_betas(e: Expr) -> Expr:
    """gammaln(a) + gammaln(b) - gammaln(a + b) cancels for large a; betaln does not."""
    gammas = [f for f in Add.make_args(e) if isinstance(f.as_coeff_Mul()[1], fn.LogGamma)]
    signed = {f.as_coeff_Mul()[1].args[0]: f.as_coeff_Mul()[0] for f in gammas}
    for a, b in combinations(sp.ordered(signed), 2):
        if signed[a] == signed[b] == -signed.get(a + b, 0):
            three = fn.LogGamma(a) + fn.LogGamma(b) - fn.LogGamma(a + b)
            return _merge_betas(e - signed[a] * three + signed[a] * sp.log(fn.Beta(a, b)))
    return e
