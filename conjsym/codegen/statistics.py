"""A module's `Statistics`: an accumulator for each total, and what real rows can give."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import OneHot, Outer, rank_of, scalar_and_array
from conjsym.algebra.text import condition_text
from conjsym.codegen.conditions import Check
from conjsym.codegen.keywords import statistics_stubs
from conjsym.codegen.outline import Class, Function, tuple_of_names
from conjsym.codegen.scope import Scope
from conjsym.prior.attainable import inequalities
from conjsym.prior.summary import Scatter


def statistics_class(scope: Scope) -> Class:
    return Class(
        "Statistics",
        "rt.BaseStatistics[Likelihood]",
        "All that the posterior needs of some rows. Those of separate rows add up with `+`.",
        [*_accumulators(scope), *scope.constants()],
        list(_attainable(scope)),
        statistics_stubs(scope),
    )


def _accumulators(scope: Scope) -> Iterator[str]:
    summary, of_row = scope.prior.summary, scope.function_of_row

    def weight(total: Symbol) -> list[str]:
        return [f"weight={total}"] * (total != summary.count)

    yield f"{summary.count} = rt.Count()"
    for symbol, function in summary.summands.items():
        yield f"{symbol} = {_sum(symbol, function, scope)}"
    for block in summary.moments:
        fields = ", ".join(map(str, block.fields))
        arguments = [*map(of_row, block.means), *weight(block.total)]
        yield f"{fields} = rt.{'Line' if block.residual else 'Moments'}({', '.join(arguments)})"
    for each in summary.scatters:
        vector = each.square.vector
        arguments = [*map(of_row, vector.args if each.is_root else [vector])]
        arguments += [
            f"shape={scope.field(each.mean)}",
            *weight(each.total),
            *_names(each),
        ]
        kind = "LeastSquares" if each.is_root else "Moments"
        yield f"{each.mean}, {each.scatter} = rt.{kind}({', '.join(arguments)})"
    for symbol, extreme in summary.extremes.items():
        arguments = [of_row(extreme.function)]
        if extreme.indicator != 1:
            arguments.append(
                f"where={of_row(extreme.indicator, scope.show.test(extreme.indicator))}"
            )
        kind = "Maximum" if extreme.greatest else "Minimum"
        yield f"{symbol} = rt.{kind}({', '.join(arguments)})"


def _sum(symbol: Symbol, function: Expr, scope: Scope) -> str:
    of_row, (number, array) = scope.function_of_row, scalar_and_array(function)
    if not rank_of(function):
        return f"rt.Sum({of_row(function)})"
    shape = f"shape={scope.field(symbol)}"
    if not isinstance(array, OneHot | Outer):
        return f"rt.Sum({of_row(function)}, {shape})"
    kind, parts = (
        ("Tally", array.args[:1]) if isinstance(array, OneHot) else ("OuterSum", array.args)
    )
    times = [f"times={of_row(number)}"] if number != 1 else []
    return f"rt.{kind}({', '.join([*map(of_row, dict.fromkeys(parts)), shape, *times])})"


def _names(each: Scatter) -> list[str]:
    names = [name for u, name in each.entries.items() if name and not u.is_Symbol]
    return [f"names={tuple_of_names(names)}"] * bool(names)


def _attainable(scope: Scope) -> Iterator[Function]:
    summary = scope.prior.summary
    show = scope.printer({scope.me: [*summary.fields, *scope.prior.knowns, *scope.sizes]})
    checks = []
    for smaller, larger in inequalities(summary, scope.model):
        # A logarithm's rounding does not shrink with its size.
        slack = f" + 1e-12 * {show(summary.count)}" if sp.Tuple(smaller, larger).has(sp.log) else ""
        condition = fn.AtMost(smaller, larger)
        is_exact = 0 in (smaller, larger) and not slack
        test = (
            show.condition(condition)
            if is_exact
            else f"rt.at_most({show(smaller)}, {show(larger)}{slack})"
        )
        checks.append(Check(test, condition_text(condition), condition))
    if checks:
        yield scope.method("attainable", [], "rt.Conditions", checks)
