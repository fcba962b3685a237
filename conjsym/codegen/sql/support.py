"""SQL that tells whether a row is possible."""

import sympy as sp
from sympy import Expr

from conjsym.codegen.sql.printer import NoSqlError, SqlPrinter, is_divisor
from conjsym.prior.attainable import row_domains, vanishing_terms


def verdict(show: SqlPrinter) -> str:
    """0 for a bad row, 1 for a row that counts, and 2 for a row of no weight.

    CASE tries its tests in order, which AND does not promise.
    """
    missing = " OR ".join(f"{name} IS NULL" for name in show.numbers)
    bad = [missing, *(f"NOT ({test})" for test in _support(show))]
    cases = [f"WHEN {test} THEN 0" for test in bad] + ["WHEN w = 0 THEN 2"] * show.weighted
    return f"CASE {' '.join(cases)} ELSE 1 END"


def _finite(show: SqlPrinter, e: Expr) -> list[str]:
    """Tests that e takes no log of 0 and divides by no 0.

    Some engines make a NULL of those, which a sum would skip without a word.
    """
    model = show.prior.model
    if e.is_Atom or not e.has(*model.columns):
        return []
    guards, factors = show.guarded(e)
    if guards:
        off = f"NOT ({' AND '.join(map(show.condition, guards))})"
        return [f"({off} OR {test})" for factor in factors for test in _finite(show, factor)]
    tests = [test for part in e.args for test in _finite(show, part)]
    if show.may_be_log_of_zero(e):
        tests.append(f"{show(e.args[0])} > 0")
    elif is_divisor(e) and 0 in model.row_space.signs(e.base):
        tests.append(f"{show(e.base)} <> 0")
    return tests


def _support(show: SqlPrinter) -> list[str]:
    """What a row without NULLs must pass. Each test is safe once those before it hold."""
    model, summary = show.prior.model, show.summary
    # In all three engines NaN is above every number.
    tests = [f"ABS({name}) < 1e308" for name in show.numbers] + ["w >= 0"] * show.weighted
    for column, domain in row_domains(model).items():
        name = show.names[column]
        if domain.members is not None:
            tests.append(f"{name} IN ({', '.join(map(show, domain.members))})")
        else:
            tests += map(show.condition, domain.conditions(column))
            tests += [f"{name} = {show.rounded('FLOOR', name)}"] * domain.integer
    tests += [show.condition(c) for c in model.row_space.conditions if c.has(*model.columns)]
    tests += [
        f"NOT ({' AND '.join(map(show.condition, sp.Mul.make_args(gap)))})" for gap in model.gaps
    ]
    tests += [
        test
        for term in vanishing_terms(show.prior.factorization)
        for test in _above_zero(show, term)
    ]
    functions = [
        *summary.sums.values(),
        *(f for block in summary.moments for f, _ in block.sums()),
        *(extreme.indicator * extreme.function for extreme in summary.extremes.values()),
    ]
    return list(dict.fromkeys([*tests, *(t for f in functions for t in _finite(show, f))]))


def _above_zero(show: SqlPrinter, term: Expr) -> list[str]:
    """Tests that a term of the log density, a multiple of a log, is not minus infinity."""
    logs, others = sp.sift(sp.Mul.make_args(term), show.may_be_log_of_zero, binary=True)
    power = sp.Mul(*others)
    if len(logs) != 1 or _finite(show, power) or _finite(show, logs[0].args[0]):
        raise NoSqlError(
            "the rows at which this density is 0 cannot be told in SQL: narrow its domain"
        )
    if power.is_negative:
        return []
    positive = f"{show(logs[0].args[0])} > 0"
    return [positive if power.is_number else f"({show(power)} <= 0 OR {positive})"]
