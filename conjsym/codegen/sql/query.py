"""The aggregate query for a model's statistics, from the same expressions as the Python.

It is written for DuckDB, and sqlglot turns it into the other dialects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from conjsym.codegen.sql.printer import NoSqlError, SqlPrinter, quoted
from conjsym.codegen.sql.totals import OUTSIDE, Aggregation
from conjsym.prior.conjugate import ConjugatePrior

DIALECTS = ("duckdb", "postgres", "spark")
_POSTGRES_NAME_BYTES = 63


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
    show = SqlPrinter(prior, query.knowns, query.weights is not None, dialect)
    _check_names(show, query)
    listed = [f"{quoted(key)} AS k{i}" for i, key in enumerate(query.by)]
    for column, name in show.names.items():
        source = quoted(query.columns.get(column.name, column.name))
        may_be_flag = column in model.covariates or model.row_space[column].discrete
        listed.append(f"{_double(source, dialect, may_be_flag)} AS {name}")
    if query.weights is not None:
        listed.append(f"{_double(quoted(query.weights), dialect, may_be_flag=True)} AS w")
    rows = f"SELECT {', '.join(listed)} FROM {'.'.join(map(quoted, query.table.split('.')))}"
    whole = Aggregation(show, query.by).over(rows)
    try:
        import sqlglot
    except ImportError:
        raise ValueError("SQL needs sqlglot: install conjsym with its `all` extra") from None
    return sqlglot.transpile(whole, read="duckdb", write=dialect, pretty=True)[0] + "\n"


def _double(source: str, dialect: str, may_be_flag: bool) -> str:
    """Doubles neither overflow in a sum nor divide as integers."""
    if dialect == "postgres" and may_be_flag:
        # PostgreSQL casts no boolean to a double. By way of text, numbers pass too.
        cell = f"CAST({source} AS TEXT)"
        source = f"CASE {cell} WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE {cell} END"
    return f"CAST({source} AS DOUBLE)"


def _check_names(show: SqlPrinter, query: Query) -> None:
    theirs = [*query.table.split("."), *query.by, *query.columns.values(), query.weights]
    if "" in theirs:
        raise ValueError("the name of a table or a column cannot be empty")
    if show.dialect == "spark" and (odd := [name for name in theirs if "${" in (name or "")]):
        raise NoSqlError(f"Spark would take part of {odd[0]!r} for a variable: rename it in a view")
    # `absorb` finds the result's columns by name.
    ours = [symbol.name for symbol in show.summary.fields]
    ours += [OUTSIDE, *(show.in_module[known] for known in show.prior.model.knowns)]
    for key in query.by:
        if key in ours or query.by.count(key) > 1:
            raise ValueError(f"grouping by {key!r} would give two columns of that name")
    if show.dialect == "postgres":
        if long := [name for name in ours if len(name.encode()) > _POSTGRES_NAME_BYTES]:
            raise NoSqlError(f"PostgreSQL would cut the name {long[0]}: use shorter symbols")
