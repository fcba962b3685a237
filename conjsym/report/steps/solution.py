"""An exercise as a page: its question, and then its working and its answer."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sympy import Expr, S, Symbol

from conjsym.algebra.evaluate import real_value
from conjsym.algebra.text import reading_order
from conjsym.integrals.match import Match
from conjsym.report import answer
from conjsym.report.document import Block, Figure, InOrder, Named, Relation, Section, shows
from conjsym.report.notation.laws import law, simplest
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import prior_blocks
from conjsym.report.prose import Phrase, joined, phrase, say
from conjsym.report.steps.exercise import Exercise, Solution, printed_totals
from conjsym.report.steps.titles import EXERCISE, UPDATE
from conjsym.report.summary import likelihood_section

_LISTED_ROWS, _AS_GIVEN = 12, 15
_BASES = {
    "jeffreys": "Use Jeffreys' prior for {x}.",
    "natural": "For {x}, use the prior that is flat in the natural parameter.",
}


def _spelt(value: Any, digits: int) -> str:
    if not np.ndim(value):
        return f"{value:.{digits}g}"
    return f"({', '.join(_spelt(entry, digits) for entry in value)})"


def _figure(value: Any, digits: int = 6) -> Figure:
    return Figure(_spelt(value, digits), real=True)


def _listed(symbol: Symbol, column: Any) -> Phrase:
    rows = np.reshape(
        column, (-1, *np.shape(column)[np.ndim(column) - getattr(symbol, "array_rank", 0) :])
    )
    if not len(rows):
        return phrase("no {x}", x=symbol)
    first, *others = (_figure(row, _AS_GIVEN) for row in rows[:_LISTED_ROWS])
    listed = [part for figure in others for part in (", ", figure)]
    return [Relation("=0", (symbol, first)), *listed, *[", ..."] * (len(rows) > _LISTED_ROWS)]


def _setting(notation: PriorNotation, solution: Solution) -> Block:
    letters = notation.fields or notation.imagined
    given = [
        [Relation("=0", (letters.get(s, s), _figure(v, _AS_GIVEN)))]
        for s, v in solution.given.items()
        if notation.primed.get(s) != 0
    ]
    data = [_listed(symbol, column) for symbol, column in solution.columns.items()]
    printed = printed_totals(notation)
    data += [
        [Relation("=0", (printed.get(name, Symbol(name)), _figure(value, _AS_GIVEN)))]
        for name, value in solution.stated.items()
    ]
    taken: list[Any] = given
    if solution.moments:
        figures = {name: _figure(value) for name, value in solution.moments.items()}
        taken = [phrase("the prior with mean {mean} and standard deviation {sd}", **figures)] + [
            pair
            for pair, s in zip(given, solution.given, strict=False)
            if s in notation.model.knowns
        ]
    words = ("Take {given}. " if taken else "") + (
        "The totals are {data}." if solution.stated else "The observations are {data}."
    )
    if any(notation.model.space[x].array == "label" for x in notation.model.data):
        count = np.size(solution.posterior.mean()[0])
        words += f" There are {count} categories, numbered from 0 to {count - 1}."
    return say(words, given=joined(taken), data=joined(data))


def question_sections(notation: PriorNotation, exercise: Exercise) -> list[Section]:
    solution, model = Solution(notation, exercise), notation.model
    if solution.has_own_prior:
        # To find a base measure is part of the task.
        bases = [
            say(_BASES[own.base], x=joined(own.parameters)) for own in model.priors if own.base
        ]
        is_one_base = [own.parameters for own in model.priors if own.base] == [model.parameters]
        prior: list[Block] = [*(bases if is_one_base else prior_blocks(notation))]
    else:
        prior = list(answer.answer_sections(notation)[0].blocks)
    tasks = ["(a) Find the posterior of {theta}.", "(b) Give its mean, and a central 95% interval."]
    tasks += ["(c) Predict the next observation."] * solution.can_predict
    blocks = (
        *likelihood_section(notation).blocks,
        *[say("The prior is")] * (not solution.has_own_prior),
        *prior,
        _setting(notation, solution),
        *(say(task, theta=joined(model.written.parameters)) for task in tasks),
    )
    return [Section(EXERCISE, blocks)]


def solution_section(notation: PriorNotation, exercise: Exercise) -> Section:
    solution, prior = Solution(notation, exercise), notation.prior
    blocks = [_setting(notation, solution)]
    if solution.moments:
        pairs = ((notation.fields.get(s, s), _figure(v)) for s, v in solution.given.items())
        blocks.append(say("That is {it}.", it=joined([[Relation("=0", pair)] for pair in pairs])))
    if solution.stated.keys() != set(map(str, solution.totals)):
        blocks += [say("The statistics are"), shows(*_statistics(notation, solution.totals))]
    if not solution.has_own_prior:
        blocks += [say("The update gives"), shows(*_updates(notation, solution))]
    if solution.log_evidence is not None:
        blocks.append(say("The log of the evidence is {it}.", it=_figure(solution.log_evidence, 5)))
    if prior.textbook:
        laws = answer.laws(notation, {})
        blocks += [
            say("The posterior is"),
            shows(*(_in_figures(law, notation, solution) for law in laws)),
        ]
    blocks += [*_components(notation, solution), *_summaries(notation, solution)]
    return Section(EXERCISE, (*blocks, *_prediction(notation, solution)), (UPDATE,))


def _statistics(notation: PriorNotation, totals: Mapping[Symbol, Any]) -> Iterator[Relation]:
    # Without a textbook form, no earlier step has said what the means and scatters are.
    lines = [] if notation.prior.textbook else notation.centred_by_rows()
    meanings: dict[Any, Any] = {line.sides[0]: line.sides for line in lines}
    roots = [
        s
        for each in notation.prior.summary.scatters
        if each.is_root
        for s in (each.mean, each.scatter)
    ]
    for symbol, total in ((s, total) for s, total in totals.items() if s not in roots):
        sides = meanings.get(symbol, (notation.observed.get(symbol, symbol),))
        yield Relation("≈", (*sides, _figure(total)))


def _shown(field: Symbol, value: Any) -> Any:
    """A page has the precision where a module has its root."""
    return value.T @ value if field.name.endswith("_root") else value


def _updates(notation: PriorNotation, solution: Solution) -> Iterator[Relation]:
    prior, letters = notation.prior, notation.fields or notation.imagined
    figures = {
        s: _figure(v) for s, v in (solution.given | solution.totals).items() if not np.ndim(v)
    }
    for symbol, figure in figures.items():
        figure.reading_rank = getattr(symbol, "reading_rank", 1)
    for field in (field for field in prior.fields if notation.primed.get(field) != 0):
        formula = (
            prior.textbook.update[field].xreplace(prior.definitions) if prior.textbook else None
        )
        working = []
        if formula is not None and formula.free_symbols <= figures.keys():
            # What is taken away comes last, as it would by hand.
            terms = sorted(
                reading_order(formula.xreplace(figures)), key=lambda t: t.could_extract_minus_sign()
            )
            working = [InOrder(*terms) if terms[1:] else terms[0]]
        primed = Symbol(f"{letters[field]}'", real=True)
        yield Relation("≈", (primed, *working, _figure(_shown(field, solution.after[field]))))


def _in_figures(relation: Relation, notation: PriorNotation, solution: Solution) -> Relation:
    """A law with each argument worked out, as far as it is free of the parameters."""
    prior, (subject, family) = notation.prior, relation.sides
    assert isinstance(family, Named) and not isinstance(subject, Named)
    values = (
        solution.given
        | solution.after
        | {
            s: v
            for s, v in solution.columns.items()
            if s in prior.model.covariates and not np.ndim(v)
        }
    )
    point = {symbol: float(value) for symbol, value in values.items() if not np.ndim(value)}
    for symbol, meaning in prior.definitions.items() if not prior.textbook else ():
        point[symbol] = real_value(meaning, point)

    def worked(e: Expr) -> Expr:
        if e.free_symbols and e.free_symbols <= point.keys():
            return _figure(float(real_value(e, point)))
        if e in values:
            return _figure(_shown(e, values[e]))
        return e.func(*map(worked, e.args)) if e.free_symbols & values.keys() else e

    zeros = {symbol: S.Zero for symbol, value in point.items() if value == 0}
    special = simplest(family.family, family.xreplace(zeros).arguments)
    family = family if special.family == family.family else special
    named = Named(family.family, tuple((name, worked(e)) for name, e in family.arguments))
    return Relation("~", (subject.xreplace({s: _figure(x) for s, x in point.items()}), named))


def _components(notation: PriorNotation, solution: Solution) -> Iterator[Block]:
    """Of a mixture, each with its chance."""
    for block in (block for block in notation.prior.chain.blocks if block.parts):
        [(parameter, _)], weights = (
            block.domains.items(),
            solution.posterior.marginal(next(iter(block.domains)).name).weights,
        )
        yield say("The posterior is a mixture.")
        for weight, (_, part) in zip(weights, block.parts, strict=True):
            chance = _figure(weight, 4)
            if isinstance(part, Match):
                yield say(
                    "With probability {w}, {law}.",
                    w=chance,
                    law=_in_figures(law(part, {}), notation, solution),
                )
            elif (domain := part.domains[parameter]).low == domain.high:
                yield say(
                    "With probability {w}, {at}.",
                    w=chance,
                    at=Relation("=0", (parameter, domain.low)),
                )
            else:
                yield say("A component with no name has the probability {w}.", w=chance)


def _moments(law: Any) -> Phrase:
    mean, sd, (low, high) = law.mean(), law.std(), law.interval(0.95)
    words = "mean {mean} and standard deviation {sd}"
    if not np.isfinite(sd).all():
        words = "mean {mean} but no variance" if np.isfinite(mean).all() else "no mean"
    figures = {"mean": mean, "sd": sd, "low": low, "high": high}
    words += ". Its central 95% interval is {low} to {high}."
    if np.ndim(mean):
        words = words.replace(
            "Its central 95% interval is",
            "Entry by entry, its central 95% interval is" + " about" * (np.ndim(mean) > 1),
        )
    # A matrix's intervals come from draws.
    digits = dict.fromkeys(["low", "high"], 2) if np.ndim(mean) > 1 else {}
    if not np.ndim(mean) and 0 < high - low < np.inf:  # enough to tell the ends apart
        ratio = max(abs(low), abs(high)) / (high - low)
        digits = dict.fromkeys(["mean", "low", "high"], int(np.clip(np.log10(ratio) + 3, 4, 15)))
    return phrase(words, **{n: _figure(value, digits.get(n, 4)) for n, value in figures.items()})


def _summaries(notation: PriorNotation, solution: Solution) -> Iterator[Block]:
    model = notation.model.written
    for symbol, marginal in zip(
        (*model.parameters, *model.lets), solution.posterior._laws, strict=True
    ):
        if type(marginal).__name__ == "StudentT":
            arguments = tuple(
                (name, _figure(getattr(marginal, name))) for name in ("df", "loc", "scale")
            )
            yield say(
                "With the rest integrated out, {law}.",
                law=Relation("~", (symbol, Named("StudentT", arguments))),
            )
        yield say("Under the posterior, {x} has {moments}", x=symbol, moments=_moments(marginal))


def _prediction(notation: PriorNotation, solution: Solution) -> Iterator[Block]:
    model = notation.model
    if not solution.can_predict:
        return
    if named := not model.has_arrays and answer.predictive_law(notation, {}):
        yield say("For the next observation, {law}.", law=_in_figures(named, notation, solution))
    try:
        predictive, [x] = solution.predictive(), model.data
    except ValueError as error:  # which does not undo the posterior
        yield say("The predictive has no figures here: {why}.", why=str(error))
        return
    if model.space[x].array == "label":
        chances = predictive.pmf(np.arange(np.size(solution.posterior.mean()[0])))
        yield say("The categories' chances for the next {x} are {p}.", x=x, p=_figure(chances, 4))
    elif model.row_space[x].values(2) != (0, 1):
        yield say("The next {x} has {moments}", x=x, moments=_moments(predictive))
    elif not named:
        yield say("The chance that the next {x} is 1 is {p}.", x=x, p=_figure(predictive.pmf(1), 4))
