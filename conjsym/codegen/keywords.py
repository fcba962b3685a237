"""The signatures of the methods that the runtime makes, which editors cannot see otherwise."""

from collections.abc import Iterable, Sequence

import sympy as sp
from sympy import Symbol

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.codegen.likelihood import support_checks, takes_trials
from conjsym.codegen.names import yielding
from conjsym.codegen.outline import Class, Function
from conjsym.codegen.scope import Scope

_OPTIONAL = "ArrayLike | None = None"
_OPTIONS = {
    "weights": "rt.Weights = None",
    "groups": "rt.Groups = None",
    "categories": "int | None = None",
    "size": "rt.SampleSize = None",
    "rng": "rt.Seed = None",
    "trials": "int",
    "data": "Statistics",
}


class _Option(str):
    """One of our own keywords, which yields to a symbol of the same name."""

    __slots__ = ()


_WEIGHTS_AND_GROUPS = _Option("weights"), _Option("groups")


def _stub(
    scope: Scope, name: str, returns: str, *parameters: str, of_class: bool = False
) -> Function:
    """A parameter is `*`, a symbol's name with or without an annotation, or an option."""
    symbols = [p.partition(":")[0] for p in parameters if not isinstance(p, _Option)]
    covariates = scope.each_name(scope.model.covariates)
    unlisted = covariates if scope.lists_covariates_once and covariates[0] in symbols else []
    written = [yielding("cls" if of_class else "self", symbols)]
    for p in (p for p in parameters if p not in unlisted or isinstance(p, _Option)):
        if isinstance(p, _Option):
            written.append(f"{yielding(p, symbols)}: {_OPTIONS[p]}")
        else:
            written.append(p if p[0] == "*" or ":" in p else f"{p}: ArrayLike")
    if (
        written[-2:] == [f"{option}: {_OPTIONS[option]}" for option in _WEIGHTS_AND_GROUPS]
        and not unlisted
    ):
        written[-2 - (written[-3] == "*") :] = [
            f"**{yielding('options', symbols)}: Unpack[rt.RowOptions]"
        ]
    written = written[:-1] if written[-1] == "*" else written
    written += [f"**{yielding('covariates', symbols)}: Unpack[Covariates]"] * bool(unlisted)
    return Function(name, written, returns, decorator="classmethod" * of_class)


def covariates_class(scope: Scope) -> list[Class]:
    names = scope.each_name(scope.model.covariates)
    listed = [f"{name}: ArrayLike" for name in names]
    doc = "The columns that every method on rows takes by keyword."
    return [Class("Covariates", "TypedDict", doc, listed)] * scope.lists_covariates_once


def _unseen_sizes(scope: Scope, shown_by: Iterable[Symbol]) -> list[str]:
    shown = {size_of(symbol).as_coeff_Add()[1] for symbol in shown_by if rank_of(symbol)}
    shown |= {scope.columns_of[symbol] for symbol in scope.columns_of.keys() & shown_by}
    return [f"{size}: int" for size in scope.sizes if size not in shown]


def _categories(scope: Scope) -> list[str]:
    is_open = _unseen_sizes(scope, [*scope.model.columns, *scope.prior.knowns])
    return [_Option("categories")] * bool(is_open)


def statistics_stubs(scope: Scope) -> list[Function]:
    prior, summary = scope.prior, scope.prior.summary
    used = sp.Tuple(*summary.row_functions, *(check.uses for check in support_checks(scope)))
    knowns = [scope.name(k) + f": {_OPTIONAL}" * (not used.has(k)) for k in prior.knowns]
    squares = {s for block in summary.moments for (u, v), s in block.scatter.items() if u == v}
    by_moments = {s for each in summary.scatters if each.entries for s in (each.mean, each.scatter)}
    residuals = {block.residual for block in summary.moments}
    totals: list[str] = []
    for field in summary.fields:
        names = [field.name, *[field.name.replace("ss", "sd", 1)] * (field in squares)]
        names += [field.name.removeprefix("residual_")] * (field in residuals)
        is_optional = len(names) > 1 or field in by_moments
        totals += [f"{n}: {_OPTIONAL}" for n in names] if is_optional else names
    totals += [
        *knowns,
        *_unseen_sizes(scope, summary.fields),
        *[f"**{scope.ours('moments')}: ArrayLike"] * bool(by_moments),
    ]
    rows = [*scope.each_name(scope.model.columns), "*", *knowns, *_categories(scope)]
    return [
        _stub(scope, "__init__", "None", "*", *totals),
        _stub(scope, "of", "Statistics", *rows, *_WEIGHTS_AND_GROUPS, of_class=True),
    ]


def prior_stubs(scope: Scope, fields: Sequence[str], methods: Sequence[str]) -> list[Function]:
    """`fields` are the constructor's parameters, and `methods` those of the likelihood."""
    model, prior = scope.model, scope.prior
    columns, covariates = scope.each_name(model.columns), scope.each_name(model.covariates)
    own = scope.each_name(known for known in model.knowns if known in prior.fields)
    knowns = scope.each_name(prior.knowns)
    star = ["*"] * any("=" in field for field in fields)
    given = [*columns, "*", *own, *knowns, *_categories(scope), *_WEIGHTS_AND_GROUPS]
    stubs = [
        _stub(
            scope, "__init__", "None", *star, *fields, *knowns, *_unseen_sizes(scope, prior.held)
        ),
        _stub(scope, "from_observations", "Prior", *given, of_class=True),
    ]
    if own or knowns:
        given = [_Option("data"), "*", *own, *(f"{name}: {_OPTIONAL}" for name in knowns)]
        stubs.append(_stub(scope, "from_statistics", "Prior", *given, of_class=True))
    stubs += [
        _stub(scope, "update", "Prior", *columns, *_WEIGHTS_AND_GROUPS),
        _stub(scope, "log_evidence", "Floats", *columns, *_WEIGHTS_AND_GROUPS),
        _stub(scope, "logpdf", "Floats", *scope.each_name(model.written.parameters)),
    ]
    if not model.distribution:
        return stubs
    flag = [
        f"{scope.name(c.flag)}: ArrayLike = {1 - c.censored_value}" for c in [model.censoring] if c
    ]
    stubs.append(
        _stub(
            scope, "predictive_logpdf", "Floats", *scope.each_name(model.data), *covariates, *flag
        )
    )
    if "distribution" in methods or "draw" in methods:
        given = [
            _Option("size"),
            _Option("rng"),
            "*",
            *covariates,
            *[_Option("trials")] * takes_trials(scope),
        ]
        stubs.append(
            _stub(scope, "predictive_sample", "Row" if "draw" in methods else "Floats", *given)
        )
    if len(model.data) == 1 and not rank_of(model.data[0]):
        stubs.append(_stub(scope, "predictive", "rt.Distribution", *covariates))
    return stubs
