"""Methods whose keywords are the model's own symbols."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from types import MethodType
from typing import Any, cast

import numpy as np

from conjsym.runtime.accumulators import Total
from conjsym.runtime.headers import by_header
from conjsym.runtime.plain_floats import one_row_in_floats
from conjsym.runtime.predictive import (
    log_evidence,
    predictive,
    predictive_logpdf,
    predictive_sample,
)
from conjsym.runtime.tracing import defined
from conjsym.runtime.values import NUMBER_TYPES


class Option(str):
    """A keyword of our own, such as `weights`. It gains an underscore if a symbol has its name."""

    __slots__ = ()


_WEIGHTS_AND_GROUPS = Option("weights=None"), Option("groups=None")


def _offer(
    owner: type,
    name: str,
    implementation: Callable[..., Any],
    parameters: Sequence[str],
    opening: Callable[[Mapping[str, str]], Iterable[str]] = lambda options: (),
) -> None:
    """Give a class a method with these parameters, each written as in a `def`.

    The implementation gets the instance, the symbols' values by name, and the options in their
    order. `opening` gives lines to run first, from the options' own spellings.
    """
    symbols = [p.partition("=")[0] for p in parameters if p[0] != "*" and not isinstance(p, Option)]
    options, written = {}, []
    for parameter in parameters:
        keyword, sign, default = parameter.partition("=")
        if isinstance(parameter, Option):
            options[keyword] = keyword
            while options[keyword] in symbols:
                options[keyword] += "_"
            keyword = options[keyword]
        written.append(keyword + sign + default)
    entries = [f"{symbol!r}: {symbol}" for symbol in symbols]
    entries += [p for p in parameters if p.startswith("**")]
    call = f"return _call(_self, {{{', '.join(entries)}}}, {', '.join(options.values())})"
    is_of_class = isinstance(implementation, MethodType)
    function = cast(Any, implementation).__func__ if is_of_class else implementation
    likelihood = cast(Any, owner)._likelihood
    vectors = [n for n in symbols if n in likelihood.columns and likelihood.rank(n) == 1]
    method = defined(
        name,
        ["_self", *(written[:-1] if written[-1:] == ["*"] else written)],
        [*opening(options), call],
        _call=by_header(function, vectors) if vectors else function,
        _owner=owner,
        _new=object.__new__,
        _numbers=NUMBER_TYPES,
        _inf=np.inf,
    )
    method.__doc__, method.__module__ = function.__doc__, owner.__module__
    method.__qualname__ = f"{owner.__qualname__}.{name}"
    setattr(owner, name, classmethod(method) if is_of_class else method)


def _with_default(name: str, default: float | None) -> str:
    return f"{name}={'None' if default is None else repr(default).replace('inf', '_inf')}"


def offer_statistics(kind: Any) -> None:
    likelihood = kind._likelihood
    totals = [each for each in kind._fields.values() if isinstance(each, Total)]
    knowns = [f"{k}=None" if k in kind._optional else k for k in likelihood.knowns]
    categories = [Option("categories=None")] * bool(kind._open_sizes)
    rows = [*likelihood.columns, "*", *knowns, *categories, *_WEIGHTS_AND_GROUPS]
    _offer(kind, "of", kind._from_keywords, rows)
    keywords: list[str] = []
    for each in totals:
        is_optional = each.alternative or getattr(each.accumulator, "entries", None)
        names = filter(None, [each.name, each.alternative])
        keywords += [f"{name}=None" for name in names] if is_optional else [each.name]
    moments = ["**_moments"] * any(each.entries for each in kind._regressions())
    unseen = kind._unseen_sizes(likelihood.knowns)
    _offer(kind, "__init__", kind._construct, ["*", *keywords, *knowns, *unseen, *moments])


def offer_prior_constructors(kind: Any) -> None:
    likelihood, keywords = kind._likelihood, []
    empty = dict(
        zip(kind._names, kind._statistics._empty(dict.fromkeys(kind._sizes, 0)), strict=False)
    )
    for name, each in kind._fields.items():
        if each.alternative and not isinstance(each, Total):
            keywords += [f"{each.alternative}=None", f"{name}=None"]
        elif kind.starts_without_rows and name not in likelihood.knowns:
            keywords.append(_with_default(name, None if likelihood.shapes else empty[name]))
        else:
            keywords.append(name if each.default is None else _with_default(name, each.default))
    star = ["*"] * any("=" in keyword for keyword in keywords)
    _offer(kind, "__init__", kind._construct, [*star, *keywords, *kind._unseen_sizes()])
    categories = [Option("categories=None")] * bool(kind._statistics._open_sizes)
    rows = [*likelihood.columns, "*", *kind._own, *likelihood.knowns, *categories]
    _offer(kind, "from_observations", kind._from_observations, [*rows, *_WEIGHTS_AND_GROUPS])
    knowns = [f"{name}=None" for name in likelihood.knowns]
    _offer(
        kind, "from_statistics", kind._from_statistics, [Option("data"), "*", *kind._own, *knowns]
    )


def offer_prior_methods(kind: Any) -> None:
    likelihood = kind._likelihood
    rows = [*likelihood.columns, *_WEIGHTS_AND_GROUPS]
    _offer(kind, "update", kind._update, rows, partial(one_row_in_floats, kind))
    _offer(kind, "log_evidence", log_evidence, rows)
    _offer(kind, "logpdf", kind._logpdf, kind._written)
    if not likelihood.is_density:
        return
    flag = [_with_default(*likelihood.flag)] if likelihood.flag else []
    row = [*likelihood.data, *likelihood.covariates, *flag]
    _offer(kind, "predictive_logpdf", predictive_logpdf, row)
    sampler = likelihood.formulas.get("distribution") or likelihood.formulas.get("draw")
    if sampler:
        symbols = {
            *likelihood.columns,
            *(design.name for design in likelihood.designs),
            *kind._chain,
            *kind._names,
        }
        extras = [n for n in sampler.names[len(likelihood.data) > 1 :] if n not in symbols]
        drawn = [Option("size=None"), Option("rng=None"), "*", *likelihood.covariates]
        _offer(kind, "predictive_sample", predictive_sample, [*drawn, *map(Option, extras)])
    if len(likelihood.data) == 1 and not likelihood.rank(likelihood.data[0]):
        _offer(kind, "predictive", predictive, likelihood.covariates)
