"""The derivation carried on with an exercise's numbers, by the generated module itself."""

import inspect
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from sympy import Expr, Symbol

from conjsym.report.document import Block, Figure, Inline, Relation, Section, joined, says, shows
from conjsym.report.notation import PriorNotation, law
from conjsym.report.steps import UPDATE

_LISTED_ROWS = 12


def _figure(number: float) -> Figure:
    return Figure(f"{number:.6g}", real=True)


def _listed(column: Sequence[float]) -> str:
    return ", ".join(
        [f"{x:g}" for x in column[:_LISTED_ROWS]] + ["..."] * (len(column) > _LISTED_ROWS)
    )


def _number(name: str, given: Any) -> float:
    try:
        above, _, below = str(given).partition("/")
        return float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{name} takes numbers, and {given!r} is not one") from None


def _by_keyword(
    given: Mapping[str, Any], spellings: Mapping[str, Sequence[str]], what: str
) -> dict[str, Any]:
    """The given values under the module's keywords, whichever spelling each came with."""
    keyword_of = {
        spelling: keyword
        for keyword, others in spellings.items()
        for spelling in (*others, keyword)
    }
    found = {keyword_of.get(name, name): value for name, value in given.items()}
    if found.keys() != spellings.keys():
        raise ValueError(
            f"an exercise's {what} needs exactly {', '.join(spellings)}; it was given "
            f"{', '.join(given) or 'none'}"
        )
    return found


def exercise(
    notation: PriorNotation, module: ModuleType, prior: Mapping[str, Any], data: Mapping[str, Any]
) -> Section:
    derived, model = notation.prior, notation.model
    held = dict(
        zip(
            inspect.signature(module.Prior).parameters,
            (*derived.fields, *model.knowns),
            strict=True,
        )
    )
    letters = notation.fields or notation.imagined
    spellings = {keyword: [s.name, letters.get(s, s).name] for keyword, s in held.items()}
    values = {
        name: _number(name, value) for name, value in _by_keyword(prior, spellings, "prior").items()
    }
    columns = dict(
        zip(inspect.signature(module.statistics).parameters, model.columns, strict=False)
    )
    rows = {
        name: [_number(name, value) for value in column]
        for name, column in _by_keyword(
            data, {k: [s.name] for k, s in columns.items()}, "data"
        ).items()
    }
    # One value of a covariate serves every row.
    arguments = {
        k: v[0] if len(v) == 1 and columns[k] not in model.data else v for k, v in rows.items()
    }
    start = module.Prior(**values)
    posterior = start.update(**arguments)
    knowns = {
        keyword: values[keyword] for keyword, symbol in held.items() if symbol in model.knowns
    }
    totals = dict(
        zip(derived.summary.fields, module.statistics(**arguments, **knowns)._values, strict=False)
    )
    before = {symbol: _figure(values[keyword]) for keyword, symbol in held.items()}
    after = dict(zip(held.values(), map(_figure, posterior._values), strict=True))

    given: list[Inline] = [
        Relation("=0", (letters.get(s, s), figure)) for s, figure in before.items()
    ]
    listed = "; ".join(f"{name} = {_listed(column)}" for name, column in rows.items())
    blocks: list[Block] = [
        says("Take ", joined(given), f", and the rows {listed}. Their statistics are"),
        shows(
            *(Relation("≈", (notation.observed.get(s, s), _figure(x))) for s, x in totals.items())
        ),
        says("The update gives"),
        shows(*_updates(notation, before, after, totals)),
    ]
    if derived.textbook:
        blocks += [
            says("so the posterior is"),
            shows(*(law(link, after, model.parameters) for link in derived.chain.links)),
        ]
    summaries = zip(
        (*model.parameters, *model.lets),
        posterior.mean(),
        posterior.variance(),
        posterior.interval(0.95),
        strict=True,
    )
    for symbol, mean, variance, (low, high) in summaries:
        moments = f"has mean {mean:.4g} and standard deviation {variance**0.5:.4g}"
        moments = moments if variance < float("inf") else "has no finite variance"
        blocks.append(
            says(
                "Under it ",
                symbol,
                f" {moments}, and its central 95% interval runs from {low:.4g} to {high:.4g}.",
            )
        )
    blocks.append(
        says(f"The log of the evidence for these rows is {start.log_evidence(**arguments):.5g}.")
    )
    return Section("The exercise", tuple(blocks), (UPDATE,))


def _updates(
    notation: PriorNotation,
    before: Mapping[Symbol, Expr],
    after: Mapping[Symbol, Expr],
    totals: Mapping[Symbol, float],
) -> list[Relation]:
    prior = notation.prior
    letters = notation.fields or notation.imagined
    figures = {**before, **{symbol: _figure(number) for symbol, number in totals.items()}}
    for symbol, figure in figures.items():
        figure.reading_rank = getattr(symbol, "reading_rank", 1)
    lines = []
    for field in prior.fields:
        primed = Symbol(f"{letters[field]}'", real=True)
        formula = (
            prior.textbook.update[field].xreplace(prior.definitions) if prior.textbook else None
        )
        working = (
            [formula.xreplace(figures)]
            if formula is not None and formula.free_symbols <= figures.keys()
            else []
        )
        lines.append(Relation("≈", (primed, *working, after[field])))
    return lines
