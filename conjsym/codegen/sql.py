"""The aggregate query for a model's statistics, from the same expressions as the Python.

It is written for DuckDB, and sqlglot turns it into the other dialects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.text import text
from conjsym.codegen.rows import row_domains, vanishing_terms
from conjsym.priors.conjugate import ConjugatePrior
from conjsym.priors.summary import Moments

DIALECTS = ("duckdb", "postgres", "spark")
OUTSIDE = "rows_outside_support"

_FUNCTIONS = {
    **{
        getattr(sp, name): name.upper()
        for name in (
            "exp",
            "sin",
            "cos",
            "tan",
            "asin",
            "acos",
            "atan",
            "sinh",
            "cosh",
            "tanh",
            "sign",
            "floor",
        )
    },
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


@dataclass(frozen=True)
class Query:
    """Where the rows are. Columns are named as the table names them."""

    table: str = "data"
    columns: Mapping[str, str] = field(default_factory=dict)  # by the model's symbol
    by: Sequence[str] = ()
    weights: str | None = None
    knowns: Mapping[str, float] = field(default_factory=dict)


def sql(prior: ConjugatePrior, query: Query, dialect: str = "duckdb") -> str:
    if dialect not in DIALECTS:
        raise ValueError(f"there is no dialect {dialect!r}: choose from {', '.join(DIALECTS)}")
    model = prior.model
    if unknown := query.columns.keys() - set(map(str, model.columns)):
        raise ValueError(
            f"{min(unknown)} is not one of the model's columns, "
            f"{', '.join(map(str, model.columns))}"
        )
    sources = [query.columns.get(column.name, column.name) for column in model.columns]
    # Doubles neither overflow in a sum nor divide as integers.
    cast = [
        f"CAST({quoted(name)} AS DOUBLE)" for name in [*sources, *filter(None, [query.weights])]
    ]
    listed = [f"{quoted(key)} AS k{i}" for i, key in enumerate(query.by)]
    listed += [
        f"{value} AS {name}" for value, name in zip(cast, [*value_names(prior), "w"], strict=False)
    ]
    rows = f"SELECT {', '.join(listed)} FROM {'.'.join(map(quoted, query.table.split('.')))}"
    whole = Aggregation(prior, query.knowns, query.weights is not None, dialect).over(
        rows, query.by
    )
    try:
        import sqlglot
    except ImportError:
        raise ValueError("SQL needs sqlglot: install conjsym with its `all` extra") from None
    return sqlglot.transpile(whole, read="duckdb", write=dialect, pretty=True)[0] + "\n"


def value_names(prior: ConjugatePrior) -> list[str]:
    """Inside the query, columns have names of our own, so that no case or keyword can clash."""
    return [f"v{i}" for i in range(len(prior.model.columns))]


class Aggregation:
    """From rows of keys k0.., doubles v0.. and a weight w, to the fields of Statistics."""

    def __init__(
        self,
        prior: ConjugatePrior,
        knowns: Mapping[str, float],
        weighted: bool,
        dialect: str = "duckdb",
    ) -> None:
        if prior.model.has_arrays:
            raise NoSqlError("SQL is written only for models without vectors or matrices")
        if unknown := knowns.keys() - set(map(str, prior.model.knowns)):
            raise ValueError(f"{min(unknown)} is not a known constant of the model")
        self._prior, self._knowns, self._weighted, self._dialect = prior, knowns, weighted, dialect
        self._names = dict(zip(prior.model.columns, value_names(prior), strict=True))
        self._used: dict[str, float] = {}

    def _print(self, e: Expr) -> str:
        if e in self._names:
            return self._names[e]
        if e.is_Symbol:
            if e.name not in self._knowns:
                raise ValueError(
                    f"the statistics need the known constant {e}: give --known {e}=VALUE"
                )
            self._used[e.name] = self._knowns[e.name]
            return _double(self._knowns[e.name])
        if e.is_number:
            return _double(float(e))
        brackets, factors = sp.sift(
            sp.Mul.make_args(e), lambda f: isinstance(f, fn.Bracket), binary=True
        )
        if brackets:
            tests = " AND ".join(map(self._condition, brackets))
            return f"CASE WHEN {tests} THEN {self._print(sp.Mul(*factors))} ELSE {_double(0)} END"
        parts = [self._print(part) for part in e.args]
        if e.is_Add or e.is_Mul:
            return f"({(' + ' if e.is_Add else ' * ').join(parts)})"
        if e.is_Pow:
            return f"POWER({parts[0]}, {parts[1]})"
        name = (
            "LGAMMA"
            if isinstance(e, fn.LogGamma) and self._dialect == "duckdb"
            else _FUNCTIONS.get(e.func)
        )
        if name is None:
            raise NoSqlError(f"{self._dialect} has no function for {text(e)}")
        return f"{name}({', '.join(parts)})"

    def _condition(self, bracket: Expr) -> str:
        operator = {"==": "=", "!=": "<>"}.get(bracket.operator, bracket.operator)
        return f"{self._print(bracket.args[0])} {operator} {self._print(bracket.args[1])}"

    def support(self) -> str:
        """True for a possible row, and false or NULL for any other. NaN is above every number."""
        model = self._prior.model
        if vanishing_terms(self._prior):
            raise NoSqlError(
                "the rows at which this density is 0 cannot be told in SQL: narrow its domain"
            )
        tests = [
            f"ABS({name}) < 1e308" for name in [*self._names.values(), *["w"] * self._weighted]
        ]
        tests += ["w >= 0"] * self._weighted
        for column, domain in row_domains(model).items():
            name = self._names[column]
            if domain.members is not None:
                tests.append(f"{name} IN ({', '.join(map(self._print, domain.members))})")
            else:
                tests += [
                    *map(self._condition, domain.conditions(column)),
                    *[f"{name} = FLOOR({name})"] * domain.integer,
                ]
        tests += [self._condition(c) for c in model.row_space.conditions if c.has(*model.columns)]
        tests += [
            f"NOT ({' AND '.join(map(self._condition, sp.Mul.make_args(gap)))})"
            for gap in model.gaps
        ]
        return " AND ".join(tests)

    def over(self, rows: str, keys: Sequence[str], extra: Sequence[str] = ()) -> str:
        summary = self._prior.summary
        inner = [f"k{i}" for i in range(len(keys))]
        totals = {summary.count: self._sum(S.One)} | {
            s: self._sum(f) for s, f in summary.sums.items()
        }
        windows: list[str] = []
        for block in summary.moments:
            totals |= self._moments(block, inner, windows)
        for symbol, extreme in summary.extremes.items():
            totals[symbol] = (
                f"{'MAX' if extreme.greatest else 'MIN'}({self._where(extreme.function, extreme.indicator)})"
            )
        # 0 is a bad row, 1 a row that counts, and 2 a row of no weight.
        good = "CASE WHEN w > 0 THEN 1 ELSE 2 END" if self._weighted else "1"
        verdict = f"CASE WHEN {self.support()} THEN {good} ELSE 0 END"
        checked = f"SELECT *, {verdict} AS ok FROM ({rows}) AS source"
        if windows:
            checked = f"SELECT *, {', '.join(windows)} FROM ({checked}) AS checked"
        listed = [f"{k} AS {quoted(key)}" for k, key in zip(inner, keys, strict=True)]
        listed += [f"{totals[symbol]} AS {quoted(symbol.name)}" for symbol in summary.fields]
        listed += [f"{_double(value)} AS {quoted(name)}" for name, value in self._used.items()]
        listed += [f"COUNT(CASE WHEN ok = 0 THEN 1 END) AS {quoted(OUTSIDE)}", *extra]
        grouping = f" GROUP BY {', '.join(inner)}" if keys else ""
        return f"SELECT {', '.join(listed)} FROM ({checked}) AS observed{grouping}"

    def _where(self, value: Expr | str, indicator: Expr = S.One) -> str:
        """NULL, which aggregates skip, where a row does not count. CASE keeps LN off it."""
        test = "ok = 1" if indicator == 1 else f"ok = 1 AND {self._print(indicator)} > 0"
        return (
            f"CASE WHEN {test} THEN {value if isinstance(value, str) else self._print(value)} END"
        )

    def _term(self, function: Expr) -> str:
        value = self._print(function)
        return value if not self._weighted else "w" if function == 1 else f"w * {value}"

    def _sum(self, function: Expr) -> str:
        return f"COALESCE(SUM({self._where(self._term(function))}), 0)"

    def _moments(self, block: Moments, keys: list[str], windows: list[str]) -> dict[Symbol, str]:
        """Never a difference of large sums: the engines' own running moments, or two passes."""
        if not self._weighted and all(
            isinstance(f, fn.Bracket) or f == 1 for f in sp.Mul.make_args(block.weight)
        ):
            values = {u: self._where(u, block.weight) for u in block.means}
            totals = {mean: f"AVG({values[u]})" for u, mean in block.means.items()}
            for (u, v), symbol in block.scatter.items():
                spread = (
                    f"VAR_POP({values[u]})" if u == v else f"COVAR_POP({values[u]}, {values[v]})"
                )
                totals[symbol] = f"COUNT({values[u]}) * {spread}"
            return {symbol: f"COALESCE({total}, 0)" for symbol, total in totals.items()}
        over = f"OVER (PARTITION BY {', '.join(keys)})" if keys else "OVER ()"
        weight, gaps, totals = self._where(self._term(block.weight)), {}, {}
        for u, mean in block.means.items():
            name = f"mean{len(windows)}"
            windows.append(
                f"SUM({self._where(self._term(block.weight * u))}) {over} / NULLIF(SUM({weight}) "
                f"{over}, 0) AS {name}"
            )
            gaps[u], totals[mean] = f"({self._print(u)} - {name})", f"COALESCE(MAX({name}), 0)"
        for (u, v), symbol in block.scatter.items():
            product = f"{self._term(block.weight)} * {gaps[u]} * {gaps[v]}"
            totals[symbol] = f"COALESCE(SUM({self._where(product, block.weight)}), 0)"
        return totals


def _double(number: float) -> str:
    return f"CAST({number!r} AS DOUBLE)"
