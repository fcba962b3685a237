"""Mend a model that was refused, and offer the result only if it can be read."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product

from sympy import Symbol

from conjsym import limits
from conjsym.algebra.functions import Bracket
from conjsym.errors import MassError, SpecError, edited
from conjsym.language.clauses import read_graph
from conjsym.language.graph import FactorGraph, with_clauses
from conjsym.language.parser import model_of

_SECONDS, _MOST_MENDS, _MOST_DOMAINS = 3.0, 3, 200
_OF_PARAMETERS = ("{0} > 0", "0 < {0} < 1", "", "{0} > 1")
_OF_DATA = ("{0} > 0", "0 < {0} < 1", "{0} in 0..", "{0} in {{0, 1}}", "", "{0} in 1..", "{0} > 1")


def corrections_of(error: SpecError, text: str) -> list[str]:
    """A question keeps every reading, each mended further if that is needed and can be done."""
    deadline = time.monotonic() + _SECONDS
    with suppress(limits.OutOfTime), limits.time_limit():
        if not error.is_question:
            return list(islice(_mended(error, text, _MOST_MENDS, deadline), 1))
        readings = (edited(text, edits) for edits in error.mends)
        return [next(_readable(each, _MOST_MENDS, deadline), each) for each in readings]
    return [edited(text, edits) for edits in error.mends] * error.is_question


def _readable(text: str, mends: int, deadline: float) -> Iterator[str]:
    """The text itself, or else what so many mends make of it."""
    try:
        graph = read_graph(text)
        if graph.has_levels:
            from conjsym.language.statements import network_of  # it needs NetworkX

            network_of(graph)
        else:
            model_of(graph)
    except SpecError as error:
        yield from _mended(error, text, mends, deadline) if mends and not error.is_question else ()
    except Exception:
        pass  # a guess of ours is just not offered
    else:
        yield text


def _mended(error: SpecError, text: str, mends: int, deadline: float) -> Iterator[str]:
    tries = [edited(text, edits) for edits in error.mends]
    if error.span and (meant := re.match(r"Did you mean (\S+)\?", error.hint)):
        tries.insert(0, edited(text, [(error.span, meant[1])]))
    for each in tries:
        yield from _readable(each, mends - 1, deadline)
    for each in _with_domains(error, text) if isinstance(error, MassError) else ():
        if time.monotonic() < deadline:
            yield from _readable(each, 0, deadline)


def _with_domains(error: MassError, text: str) -> Iterator[str]:
    """The usual domains for the symbols that have none. Last, leave the constant to conjsym."""
    graph = read_graph(text)
    needed = re.findall(r"converges only if (.*)\.", error.hint)
    yield from (with_clauses(text, condition) for condition in needed if "/" not in condition)
    options = [
        _domains_of(symbol, graph) for symbol in (*graph.data, *graph.parameters, *graph.roles)
    ]
    ways = sorted(
        islice(product(*map(enumerate, options)), 5000), key=lambda way: sum(i for i, _ in way)
    )
    yield from (
        with_clauses(text, *(c for _, c in way))
        for way in ways[:_MOST_DOMAINS]
        if any(c for _, c in way)
    )
    if graph.form == "density" and not any(len(each) > 2 for each in options[: len(graph.data)]):
        head, formula = graph.likelihoods[0].node.parts
        sign = text.find("=", head.span[1], formula.span[0])
        yield edited(
            text, [((sign, sign + 1), "propto" if text[sign - 1].isspace() else " propto ")]
        )


def _domains_of(symbol: Symbol, graph: FactorGraph) -> list[str]:
    said = [*graph.conditions, *graph.formula.atoms(Bracket)]
    if symbol in graph.kinds or symbol in graph.arrays:
        return [""]
    if symbol not in graph.data:
        is_said = any(c.free_symbols == {symbol} for c in said)
        return [""] if is_said else [each.format(symbol) for each in _OF_PARAMETERS]
    if bounds := [c for c in said if c.has(symbol)]:  # perhaps it is a count
        starts = (c.args[0] for c in bounds if c.args[1] == symbol and c.args[0].is_Integer)
        return ["", *(f"{symbol} in {start}.." for start in starts)][: 2 if len(bounds) == 1 else 1]
    moving = (each for p in graph.parameters for each in (f"0 < {symbol} < {p}", f"{symbol} > {p}"))
    return [*(each.format(symbol) for each in _OF_DATA), *moving]
