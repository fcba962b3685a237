"""The emitted SQL, run on real engines, against NumPy and against `update`.

DuckDB always runs. PostgreSQL and Spark run where they are installed, each started here for these
tests alone. With CONJSYM_ALL_ENGINES set, as in CI, a missing engine is a failure.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import duckdb
import numpy as np
import pytest
from common import EFFORT, derive, module
from models import BITS, CASES, COUNTS, DOSES, FLAGS, REALS, SHARES, TIMES, TRIALS
from scipy.special import gammaln

from conjsym.codegen.sql.printer import NoSqlError
from conjsym.codegen.sql.query import DIALECTS
from conjsym.codegen.sql.totals import OUTSIDE

NORMAL, POISSON = "normal(x|mu,sigma)", "poisson(x|lam)"
TYPES = {bool: "BOOLEAN", int: "INT", float: "DOUBLE PRECISION", str: "VARCHAR(40)"}


class Engine:
    """Runs a model's query on a table of the given columns, whose types follow their values."""

    def __init__(self, dialect, execute):
        self.dialect, self.execute = dialect, execute

    def quoted(self, name):
        mark = "`" if self.dialect == "spark" else '"'
        return mark + name.replace(mark, 2 * mark) + mark

    def cell(self, value, kind):
        kind = kind.removesuffix(" PRECISION") if self.dialect == "spark" else kind
        spelt = str(value).replace("nan", "NaN").replace("inf", "Infinity")
        return f"CAST(NULL AS {kind})" if value is None else f"CAST('{spelt}' AS {kind})"

    def run(self, spec, data, types=(), empty=False, table="data", **options):
        columns = []
        for name, values in data.items():
            values = values.tolist() if isinstance(values, np.ndarray) else values
            kinds = {type(value) for value in values if value is not None}
            kind = dict(types).get(name) or TYPES[float if float in kinds else kinds.pop()]
            columns.append([self.cell(value, kind) for value in values])
        rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))
        names, view = ", ".join(map(self.quoted, data)), self.quoted(table)
        self.execute(
            f"CREATE TEMPORARY VIEW {view} AS SELECT * FROM (VALUES {rows}) AS t({names})"
            + " WHERE 1 = 0" * empty
        )
        try:
            return self.execute(derive(spec).sql(self.dialect, table, **options))
        finally:
            self.execute(f"DROP VIEW {view}")


def require(found, what):
    if not found:
        (pytest.fail if os.environ.get("CONJSYM_ALL_ENGINES") else pytest.skip)(f"needs {what}")


def as_dicts(cursor):
    names = [column[0] for column in cursor.description or ()]
    return [dict(zip(names, row, strict=True)) for row in cursor.fetchall()] if names else []


@contextmanager
def start_duckdb():
    with duckdb.connect() as connection:
        yield lambda query: as_dicts(connection.execute(query))


@contextmanager
def start_postgres():
    """A server that listens only on a socket in its own temporary folder."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    initdb = shutil.which("initdb") or (debian and debian[-1])
    require(initdb and os.name == "posix", "PostgreSQL")
    require(importlib.util.find_spec("psycopg"), "psycopg")
    import psycopg

    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "cluster", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, timeout=120)

        call("initdb", "-U", "tester", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        settings = f"-k {folder} -p 5432 -c listen_addresses= -c fsync=off -c jit=off"
        call("pg_ctl", "-l", "log", "-o", settings, "start")
        try:
            with psycopg.connect(
                host=folder, port=5432, user="tester", dbname="postgres", autocommit=True
            ) as connection:
                yield lambda query: as_dicts(connection.execute(query))
        finally:
            call("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def start_spark():
    require(importlib.util.find_spec("pyspark"), "pyspark")
    require(shutil.which("java") or os.environ.get("JAVA_HOME"), "Java")
    from pyspark.sql import SparkSession

    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        settings = {
            "spark.driver.host": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",  # starts sooner
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": folder,
        }
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        try:
            yield lambda query: session.sql(query).collect()
        finally:
            session.stop()


@pytest.fixture(scope="module", params=DIALECTS)
def engine(request):
    start = {"duckdb": start_duckdb, "postgres": start_postgres, "spark": start_spark}
    with start[request.param]() as execute:
        yield Engine(request.param, execute)


def assert_same(row, statistics, spec):
    assert row[OUTSIDE] == 0
    if derive(spec).prior.summary.scatters:  # the row has a regression's moments, not their root
        read = type(statistics)._from_query(row)
        assert read.mean_row == pytest.approx(statistics.mean_row, rel=1e-11)
        scatters = [each.root_row.T @ each.root_row for each in (read, statistics)]
        assert scatters[0] == pytest.approx(scatters[1], rel=1e-11, abs=1e-12), spec
        return
    if any(block.residual for block in derive(spec).prior.summary.moments):
        assert type(statistics)._from_query(row)._values == pytest.approx(
            statistics._values, rel=1e-11
        )
        return
    for field in derive(spec).prior.summary.fields:
        wanted = getattr(statistics, field.name)
        assert row[field.name] == pytest.approx(wanted, rel=1e-11, abs=1e-12), (spec, field)


def fields(row):
    return row.asDict() if hasattr(row, "asDict") else row


def test_every_kind_of_model_agrees_with_its_module(engine):
    # Spark is slow to plan a query.
    for case in CASES[::7] if engine.dialect == "spark" and EFFORT == 1 else CASES:
        rows, weights = case.rows(), [2.5, 0, 1, 0.5, 3, 1, 2, 1, 1, 4, 1, 0][: len(case.x)]
        statistics = module(case.spec).statistics
        (row,) = engine.run(case.spec, rows, knowns=case.known)
        assert_same(row, statistics(**rows, **case.known), case.spec)
        (row,) = engine.run(case.spec, rows | {"w": weights}, knowns=case.known, weights="w")
        assert_same(row, statistics(**rows, **case.known, weights=weights), case.spec)


x, t, n, c = map(np.array, (TIMES, SHARES, TRIALS, FLAGS))
BY_NUMPY = [
    ("gamma(x|a,b)", {"x": x}, [x.sum(), np.log(x).sum()]),
    ("uniform(x|a,b)", {"x": x}, [x.min(), x.max()]),
    ("pareto(x|m,a)", {"x": x}, [x.min(), np.log(x).sum()]),
    ("von_mises(x|mu,k)", {"x": x}, [np.cos(x).sum(), np.sin(x).sum()]),
    ("laplace(x|1,b)", {"x": x}, [abs(x - 1).sum()]),
    ("rayleigh(x|s)", {"x": n * 10**8}, [(n**2).sum() * 1e16]),  # overflows 32 and 64 bits
    ("exponential(x|lam/t); covariate t", {"x": n + 1, "t": n}, [((n + 1) / n).sum()]),
    ("gumbel(x|mu,2)", {"x": [1, 3, 5000]}, [np.exp(-0.5) + np.exp(-1.5)]),  # underflows
    ("exponential(x|lam); censored c", {"x": x, "c": c == 1}, [x.sum(), (1 - c).sum()]),
    ("bernoulli(x|p)", {"x": np.array(BITS) == 1}, [sum(BITS)]),
    ("poisson(x|lam*t); covariate t; t >= 0", {"x": [0, 3], "t": [0, 5]}, [3, 5]),
    (
        "normal(x|mu,sigma/sqrt(t)); covariate t",
        {"x": x, "t": t},
        [t.sum(), t @ x / t.sum(), t @ (x - t @ x / t.sum()) ** 2],
    ),
    (
        "normal(x|a+b*t,s); covariate t",
        {"x": x, "t": t},
        [x.mean(), t.mean(), *12 * np.cov(x, t, ddof=0)[np.triu_indices(2)]],
    ),
]


@pytest.mark.parametrize(("spec", "data", "totals"), BY_NUMPY, ids=[row[0] for row in BY_NUMPY])
def test_totals_agree_with_numpy(engine, spec, data, totals):
    (row,) = map(fields, engine.run(spec, data))
    assert (row.pop("count"), row.pop(OUTSIDE)) == (len(data["x"]), 0)
    assert sorted(row.values()) == pytest.approx(sorted(totals), rel=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("spec", [POISSON, NORMAL, "uniform(x|a,b)"])
def test_each_group_gives_the_posterior_of_update(engine, spec, weighted):
    keys, weights = np.array(["007", "7", None] * 4), np.arange(12) / 2
    data = {"x": COUNTS, "region": keys, "w": weights}
    rows = engine.run(spec, data, by=["region"], weights="w" if weighted else None)
    prior = module(spec).Prior.from_observations(x=[1, 2, 2, 3, 3, 4])
    assert {row["region"] for row in rows} == {"007", "7", None}
    for row in rows:
        own = keys == row["region"]
        wanted = prior.update(x=np.array(COUNTS)[own], weights=weights[own] if weighted else None)
        assert prior.absorb(row).mean() == pytest.approx(wanted.mean(), rel=1e-10)
        assert prior.absorb(row).log_normalizer() == pytest.approx(wanted.log_normalizer())


@pytest.mark.parametrize("stride", [7919, 1], ids=["mixed", "rising"])
@pytest.mark.parametrize("weights", [None, "w"])
def test_a_small_spread_far_from_zero(engine, weights, stride):
    """A plain sum of so many rows misplaces their mean by a good part of their spread.

    A running mean of rising rows does not move at all.
    """
    size = 200_000
    numbers = "generate_series(0, {} - 1)" if engine.dialect == "postgres" else "range({})"
    start, unit = (engine.cell(number, TYPES[float]) for number in (1e9, 1.5e-8))
    step = f"{start} + i * {stride} % {size} * {unit}"
    rows = f"SELECT CAST(j AS BIGINT) AS i FROM {numbers.format(size)} AS t(j)"
    engine.execute(
        f"CREATE OR REPLACE TEMPORARY VIEW far AS SELECT {step} AS x, 1 AS w FROM ({rows}) AS t"
    )
    offsets = (1e9 + np.arange(size) * stride % size * 1.5e-8) - 1e9
    (row,) = engine.execute(derive(NORMAL).sql(engine.dialect, "far", weights=weights))
    assert row["mean_x"] - 1e9 == pytest.approx(offsets.mean(), abs=3e-7, rel=0)
    assert row["ss_x"] == pytest.approx(size * offsets.var(), rel=1e-4)


@pytest.mark.parametrize("weights", [None, "w"])
def test_equal_values_have_no_spread(engine, weights):
    data = {"x": REALS, "t": [0.1] * 12, "w": TIMES}
    (row,) = map(fields, engine.run("normal(x|a+b*t,s); covariate t", data, weights=weights))
    assert [row[name] for name in row if name == "ss_t" or name.startswith("sp_")] == [0, 0]


NAN, INF = float("nan"), float("inf")
ONE_GOOD_ROW = [
    (POISSON, {"x": [1e19, None, -1, 2.5, NAN, INF, -INF]}),
    ("lognormal(x|mu,sigma)", {"x": [2, 0, -1, None, NAN]}),
    ("binomial(x|n,p)", {"x": [2, 4, 1, 1], "n": [3, 3, None, 2.5]}),
    ("exponential(x|lam); censored c", {"x": [1, 1, 1], "c": [0, 2, None]}),
    ("poisson(x|lam*t); covariate t; t >= 0", {"x": [0, 1], "t": [0, 0]}),
    ("p(x|t) = t^2*x*exp(-t*x); x >= 0; t > 0", {"x": [1, 0]}),
    ("p(x|t) = t*x^(t-1); 0 <= x <= 1; t > 0", {"x": [1, 0]}),
    (
        "L(x|a) = a*exp(-a*x); covariate t; t > 0; a > 0; 0 < x <= t/49",
        {"x": [1, 2], "t": [49, 49]},
    ),
    (NORMAL, {"x": [1, 2, 3, 4, None], "w": [1, -1, None, NAN, 0]}),
]


@pytest.mark.parametrize(("spec", "data"), ONE_GOOD_ROW, ids=[row[0] for row in ONE_GOOD_ROW])
def test_bad_rows_are_counted_and_refused(engine, spec, data):
    (row,) = engine.run(spec, data, weights="w" if "w" in data else None)
    assert (row["count"], row[OUTSIDE]) == (1, len(data["x"]) - 1)


def test_absorb_refuses_a_row_that_counts_bad_ones(engine):
    (row,) = engine.run(POISSON, {"x": [1, None, -2]})
    with pytest.raises(ValueError, match="2 rows were missing or outside the support"):
        module(POISSON).Prior(shape=2, rate=1).absorb(row)


@pytest.mark.parametrize("spec", [NORMAL, "uniform(x|a,b)"])
def test_no_rows_change_nothing(engine, spec):
    prior = module(spec).Prior.from_observations(x=REALS)
    for weights in (None, "w"):
        (row,) = engine.run(spec, {"x": [1.0], "w": [1]}, empty=True, weights=weights)
        assert prior.absorb(row) == prior


def test_decimal_columns_come_back_as_floats(engine):
    (row,) = engine.run(NORMAL, {"x": DOSES}, types={"x": "DECIMAL(9, 2)"})
    assert {type(row[name]) for name in ("count", "mean_x", "ss_x")} == {float}
    assert_same(row, module(NORMAL).statistics(x=DOSES), NORMAL)


@pytest.mark.parametrize(
    "names",
    [
        ('it\'s "x"; --', "Größe `%s` \\", "select", "a.b {c}"),
        ("k0", "v0", "ok", "w"),
        ("w", "pivot0", "k0", "v0"),
    ],
)
def test_awkward_names(engine, names):
    value, weight, first, second = names
    data = {value: REALS, weight: TIMES, first: ["a"] * 12, second: [7] * 12}
    table = "My \"odd\" 'table'; --"
    options = {"columns": {"x": value}, "weights": weight, "by": [first, second]}
    (row,) = engine.run(NORMAL, data, table=table, **options)
    assert (row[first], row[second]) == ("a", 7)
    assert_same(row, module(NORMAL).statistics(x=REALS, weights=TIMES), NORMAL)


@pytest.mark.parametrize(("symbol", "field"), [("lambda", "lambda_"), ("w", "w")])
def test_known_constants_travel_with_the_row(engine, symbol, field):
    spec = f"weibull(x|{symbol},s); known {symbol}"
    data = {"x": TIMES, "n": TRIALS}
    (row,) = engine.run(spec, data, weights="n", knowns={symbol: np.float64(1.7)})
    start = module(spec).Prior.from_observations
    prior = start(x=TIMES, **{field: 1.7})
    assert prior.absorb(row).mean() == pytest.approx(prior.update(TIMES, weights=TRIALS).mean())
    with pytest.raises(ValueError, match=symbol):
        start(x=TIMES, **{field: 2}).absorb(row)


def test_spark_substitutes_variables_even_in_quoted_names(engine):
    """Which is why its dialect refuses such names."""
    name = "a${spark.sql.shuffle.partitions}"
    (row,) = map(fields, engine.execute(f"SELECT 1 AS {engine.quoted(name)}"))
    assert list(row) == ["a2" if engine.dialect == "spark" else name]


def test_log_gamma_is_duckdb_alone(engine):
    spec = "L(x|t) = (x!)^(-t); x in 0..; t > 0"
    if engine.dialect == "duckdb":
        (row,) = engine.run(spec, {"x": n})
        assert list(row.values()) == pytest.approx([12, gammaln(n + 1).sum(), 0])
    else:
        with pytest.raises(NoSqlError, match="has no function"):
            derive(spec).sql(engine.dialect)


@pytest.mark.parametrize(
    ("spec", "options", "words"),
    [
        (POISSON, {"dialect": "oracle"}, "no dialect"),
        (POISSON, {"columns": {"y": "a"}}, "not one of the model's columns"),
        (POISSON, {"knowns": {"k": 1}}, "not a known constant"),
        (POISSON, {"by": ["count"]}, "two columns"),
        (POISSON, {"by": ["a", "a"]}, "two columns"),
        (POISSON, {"table": "sales."}, "cannot be empty"),
        (POISSON, {"dialect": "spark", "by": ["cost ${spark.app.name}"]}, "for a variable"),
        (POISSON, {"weights": ""}, "cannot be empty"),
        (f"normal(x|mu,{'s' * 64}); known {'s' * 64}", {"dialect": "postgres"}, "shorter symbols"),
        ("weibull(x|k,s); known k", {}, "--known k=VALUE"),
        ("weibull(x|k,s); known k", {"knowns": {"k": NAN}}, "must be finite"),
        ("dirichlet(x|alpha)", {}, "without vectors"),
    ],
)
def test_refusals(spec, options, words):
    with pytest.raises(ValueError, match=words):
        derive(spec).sql(**options)


def test_the_command_writes_the_same_query():
    options = "--dialect postgres --table shop.sales --column x=claims --by region --weights n"
    command = [sys.executable, "-m", "conjsym", "derive", POISSON, "--format", "sql"]
    printed = subprocess.check_output([*command, *options.split()], text=True)
    assert printed == derive(POISSON).sql("postgres", "shop.sales", {"x": "claims"}, "region", "n")
    assert 'FROM "shop"."sales"' in printed
