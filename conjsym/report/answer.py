"""What a report opens with: the prior, the posterior and the predictive."""

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Stacked, Summed, has_arrays
from conjsym.language.model import Model
from conjsym.posterior.array_predictive import array_predictive
from conjsym.posterior.predictive import predictive_of
from conjsym.report.document import (
    Block,
    Call,
    Named,
    Relation,
    Section,
    Times,
    define,
    equal,
    formulas_of,
    shows,
)
from conjsym.report.notation.laws import family_name, law, textbook_law
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import base_call, mixture_lines, prior_blocks
from conjsym.report.prose import joined, say

DATA = Symbol("data")


def stacking(model: Model) -> list[Block]:
    """The vector that stands for several coefficients."""
    stacks = (define(whole, Stacked(*parts)) for whole, parts in model.stacks.items())
    return [say("Write {stack}.", stack=stack) for stack in stacks]


def laws(notation: PriorNotation, values: dict[Symbol, Expr]) -> list[Relation]:
    return [textbook_law(link, notation.prior, values) for link in notation.prior.chain.links]


def new_values(notation: PriorNotation) -> list[Block]:
    """Each hyperparameter of the posterior, and what its formula needs."""
    primed = dict(zip(notation.fields.values(), notation.primed.values(), strict=True))
    new = {primed[a]: b for a, b in (line.sides for line in notation.updates()) if primed[a] != 0}
    centred = notation.centred_by_rows()
    # A hyperparameter that is just one of those quantities takes its place.
    same = {b: a for a, b in new.items() if any(line.sides[0] == b for line in centred)}
    lines = [equal(*line.sides) for line in centred if line.sides[0] in same]
    lines += [equal(a, b) for a, b in new.items() if b not in same]
    centred = [line.xreplace(same) for line in centred if line.sides[0] not in same]
    return [shows(*(line.xreplace(same) for line in lines)), *where(centred)]


def where(lines: list[Relation]) -> list[Block]:
    """In a sentence, if they are short enough to be broken across its lines."""
    if len(lines) > 2 or any(map(has_arrays, formulas_of([shows(*lines)]))):
        return [say("where"), shows(*lines)]
    return [say("where {lines}.", lines=joined(lines))] if lines else []


def predictive_law(notation: PriorNotation, values: dict[Symbol, Expr]) -> Relation | None:
    """That of the next observation, where it has a name."""
    prior = notation.prior
    if not prior.textbook:
        return None
    found = array_predictive(prior)
    if found:
        [x] = prior.model.columns
        subject = Call.of("", [x], [Summed(x)]) if found.given_total else x
        family = Named(found.family, tuple(found.arguments.items()))
        return Relation("~", (subject, family.xreplace(values)))
    link = predictive_of(prior)
    return textbook_law(link, prior, values) if link else None


def has_free_prior(notation: PriorNotation) -> bool:
    """Whether the prior is a named family, with the hyperparameters that an update moves."""
    model = notation.model
    return bool(notation.fields) and (not model.priors or set(notation.fields) <= set(model.knowns))


def by_statistics(notation: PriorNotation) -> list[Block]:
    """The posterior under the model's own prior, in the statistics of the observations."""
    prior, model, seen = notation.prior, notation.model, notation.seen
    base = sp.Mul(*(base_call(notation, own) for own in model.priors))
    lines = [law(link, notation.imagined, model.parameters) for link in prior.degroot.named_links]
    if not prior.degroot.is_named:
        kernel = Times(base, notation.kernel * notation.bounds)
        lines.insert(0, Relation("propto", (Call.of("p", model.parameters, [DATA]), kernel)))
    blocks: list[Block] = [shows(*(line.xreplace(seen) for line in lines))]
    for components in mixture_lines(notation):
        words = "Each component is updated alone, and its weight is multiplied by its evidence:"
        blocks += [say(words), shows(*(line.xreplace(seen) for line in components))]
        blocks.append(say("The weights are then scaled to add up to 1."))
    by_rows = {line.sides[0]: line for line in notation.centred_by_rows()}
    meanings = [line.xreplace(seen) for line in notation.centred_by_sums()]
    used = list(formulas_of(blocks))
    kept: list[Relation] = []
    for line in reversed([by_rows.get(line.sides[0], line) for line in meanings]):
        if any(e.has(line.sides[0]) for e in used):
            used += line.sides[1:]
            kept.insert(0, line)
    return blocks + where(kept)


def predictive_after(notation: PriorNotation) -> Relation | None:
    if has_free_prior(notation):
        return predictive_law(notation, notation.primed)
    start = notation.prior.textbook.start if notation.prior.textbook else {}
    values = {f: e.xreplace(notation.imagined).xreplace(notation.seen) for f, e in start.items()}
    return predictive_law(notation, values)


def answer_sections(notation: PriorNotation) -> list[Section]:
    prior, model, name = notation.prior, notation.model, family_name(notation.prior)
    if prior.degroot.divergent:
        words = "The kernel below has no finite integral, whatever is observed."
        return [Section("No proper prior or posterior", (say(words),))]
    if has_free_prior(notation):
        before: list[Block] = [shows(*laws(notation, notation.unprimed))]
        after = [shows(*laws(notation, notation.primed)), *new_values(notation)]
    elif model.priors:
        before, after = list(prior_blocks(notation)), by_statistics(notation)
    else:
        density = Call.of("p", model.parameters, notation.index)
        before = [
            shows(Relation("propto", (density, notation.kernel * notation.bounds))),
            say("Its hyperparameters are {index}.", index=joined(notation.index)),
        ]
        after = [say("The same, with"), shows(notation.index_update())]
    sections = [
        Section(
            f"Prior: {name}" if name and not model.priors else "Prior", (*stacking(model), *before)
        ),
        Section(f"Posterior, after {notation['m']} observations", tuple(after)),
    ]
    if model.distribution:
        predictive = predictive_after(notation)
        words = "No name was found for the law of the next {x}. The module computes it."
        blocks = shows(predictive) if predictive else say(words, x=joined(model.data))
        sections.append(Section("Predictive", (blocks,)))
    return sections
