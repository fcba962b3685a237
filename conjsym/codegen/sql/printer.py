"""A function of one row as SQL."""

import math
from collections.abc import Mapping, Sequence

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.algebra.series import series_near_zero
from conjsym.algebra.text import text
from conjsym.codegen.names import python_names
from conjsym.prior.conjugate import ConjugatePrior

_SPELT_ALIKE = "exp sin cos tan asin acos atan sinh cosh tanh sign floor"
_FUNCTIONS = {
    **{getattr(sp, name): name.upper() for name in _SPELT_ALIKE.split()},
    sp.log: "LN",  # LOG is to base 10 in DuckDB and PostgreSQL
    sp.Abs: "ABS",
    sp.ceiling: "CEIL",
    fn.Greatest: "GREATEST",
    fn.Least: "LEAST",
}


class NoSqlError(ValueError):
    """The statistics need something that SQL does not have."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


class SqlPrinter:
    """For rows of doubles v0.., and a weight w if they are weighted."""

    def __init__(
        self, prior: ConjugatePrior, knowns: Mapping[str, float], weighted: bool, dialect: str
    ) -> None:
        if prior.model.written.has_arrays:
            raise NoSqlError("SQL is written only for models without vectors or matrices")
        if unknown := knowns.keys() - set(map(str, prior.model.knowns)):
            raise ValueError(f"{min(unknown)} is not a known constant of the model")
        for name, value in knowns.items():
            if not math.isfinite(value):
                raise ValueError(f"the known constant {name} must be finite, not {value}")
        self.prior, self._knowns, self.weighted, self.dialect = prior, knowns, weighted, dialect
        # Inside the query, columns have names of our own, so that no case or keyword can clash.
        self.names = {column: f"v{i}" for i, column in enumerate(prior.model.columns)}
        self.numbers = [*self.names.values(), *["w"] * weighted]
        self.in_module = python_names(prior.model.symbols)
        self.summary = prior.summary.in_numbers
        self.used: dict[str, float] = {}  # the known constants, as the module names them

    def __call__(self, e: Expr) -> str:
        if e in self.names:
            return self.names[e]
        if e.is_Symbol:
            if e.name not in self._knowns:
                raise ValueError(
                    f"the statistics need the known constant {e}: give --known {e}=VALUE"
                )
            self.used[self.in_module[e]] = self._knowns[e.name]
            return double(self._knowns[e.name])
        if e.is_number:
            return double(e)
        guards, factors = self.guarded(e)
        if guards:
            tests = " AND ".join(map(self.condition, guards))
            return f"CASE WHEN {tests} THEN {self._product(factors)} ELSE {double(0)} END"
        if e.is_Mul or is_divisor(e):
            return self._product(factors)
        if series := self._near_zero(e):
            return series
        parts = [self(part) for part in e.args]
        if e.is_Add:
            total = f"({' + '.join(parts)})"
            if small := series_near_zero(e):
                test = f"ABS({self(small.variable)}) < {self(small.reach)}"
                return f"CASE WHEN {test} THEN {self(small.polynomial)} ELSE {total} END"
            return total
        if e.is_Pow:
            return f"POWER({parts[0]}, {parts[1]})"
        if isinstance(e, sp.exp) and self.dialect == "postgres":  # where underflow is an error
            return f"CASE WHEN {parts[0]} < -690 THEN {double(0)} ELSE EXP({parts[0]}) END"
        if self.dialect == "duckdb" and isinstance(e, fn.LogGamma):
            return f"LGAMMA({parts[0]})"
        if e.func not in _FUNCTIONS:
            raise NoSqlError(f"{self.dialect} has no function for {text(e)}")
        if isinstance(e, sp.floor | sp.ceiling):
            return self.rounded(_FUNCTIONS[e.func], parts[0])
        return f"{_FUNCTIONS[e.func]}({', '.join(parts)})"

    def _near_zero(self, e: Expr) -> str:
        """log(1 + z) and exp(z) - 1, which most engines lack, by their series where z is small."""
        inside = e.args[0] if isinstance(e, sp.log) else e
        unit, rest = inside.as_coeff_Add()
        if isinstance(e, sp.log) and unit == 1:
            z = self(rest)
            series, direct = f"{z} * (1 - {z} * (3 - 2 * {z}) / 6)", f"LN({self(inside)})"
        elif e.is_Add and abs(unit) == 1 and not (power := -unit * rest).as_base_exp()[1].is_number:
            base, exponent = power.as_base_exp()
            if not self.prior.model.row_space.positive(base):
                return ""
            z, sign = self(exponent * sp.log(base)), double(-unit)
            series = f"{sign} * {z} * (1 + {z} * (3 + {z}) / 6)"
            direct = f"{sign} * ({self(power)} - 1)"
        else:
            return ""
        return f"CASE WHEN ABS({z}) < 1e-4 THEN {series} ELSE {direct} END"

    def _product(self, factors: Sequence[Expr]) -> str:
        """With a division, since 49 * (1/49) is not 1, and that moves a row across a bound."""
        above, below = [], []
        for factor in factors:
            if factor.is_Rational and max(abs(factor.p), factor.q) < 2**53:
                above += [double(factor.p)] * (factor.p != 1)
                below += [double(factor.q)] * (factor.q != 1)
            elif is_divisor(factor):
                below.append(self(factor.base**-factor.exp))
            else:
                above.append(self(factor))
        return f"({' / '.join([' * '.join(above) or double(1), *below])})"

    def guarded(self, e: Expr) -> tuple[list[Expr], list[Expr]]:
        """The brackets outside which a product is 0, and its other factors. 0 log 0 is 0."""
        guards, factors = sp.sift(
            sp.Mul.make_args(e), lambda f: isinstance(f, fn.Bracket), binary=True
        )
        logs, others = sp.sift(factors, self.may_be_log_of_zero, binary=True)
        rest = sp.Mul(*others)
        if len(logs) == 1 and 0 in self.prior.model.row_space.signs(rest):
            if not any(map(self.may_be_log_of_zero, rest.atoms(sp.log))):
                guards.append(fn.Unequal(rest, 0))
        return guards, factors

    def may_be_log_of_zero(self, e: Expr) -> bool:
        return isinstance(e, sp.log) and not self.prior.model.row_space.positive(e.args[0])

    def condition(self, bracket: Expr) -> str:
        operator = {"==": "=", "!=": "<>"}.get(bracket.operator, bracket.operator)
        return f"{self(bracket.args[0])} {operator} {self(bracket.args[1])}"

    def rounded(self, function: str, value: str) -> str:
        """By FLOOR or CEIL. Spark's give 64-bit integers, and from 2^53 every double is whole."""
        whole = f"CAST({function}({value}) AS DOUBLE)"
        return f"CASE WHEN ABS({value}) < 1e18 THEN {whole} ELSE {value} END"


def is_divisor(e: Expr) -> bool:
    return bool(e.is_Pow and e.exp.is_number and e.exp.is_negative)


def double(number: float) -> str:
    value = float(number)
    spelt = repr(value) if math.isfinite(value) else f"'{'-' * (value < 0)}Infinity'"
    return f"CAST({spelt} AS DOUBLE)"
