"""What a report opens with: the prior, the posterior and the predictive."""

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Stacked, Summed
from conjsym.language.model import Model
from conjsym.posterior.array_predictive import array_predictive
from conjsym.posterior.predictive import predictive_of
from conjsym.report.document import Block, Call, Named, Relation, Section, define, equal, shows
from conjsym.report.notation.laws import family_name, law, textbook_law
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import base_call, prior_blocks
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
    lines = (line.sides for line in notation.updates())
    blocks: list[Block] = [shows(*(equal(primed[a], b) for a, b in lines if primed[a] != 0))]
    centred = notation.centred_by_rows()
    return blocks + [say("where"), shows(*centred)] * bool(centred)


def predictive_law(notation: PriorNotation, values: dict[Symbol, Expr]) -> Relation | None:
    """That of the next observation, where it has a name."""
    prior = notation.prior
    if not prior.textbook:
        return None
    found = array_predictive(prior)
    if found and found.arguments:
        [x] = prior.model.columns
        subject = Call.of("", [x], [Summed(x)]) if found.given_total else x
        shown = tuple((name, e.xreplace(values)) for name, e in found.arguments.items())
        return Relation("~", (subject, Named(found.family, shown)))
    link = predictive_of(prior)
    return textbook_law(link, prior, values) if link else None


def has_free_prior(notation: PriorNotation) -> bool:
    """Whether the prior is a named family, with the hyperparameters that an update moves."""
    model = notation.model
    return bool(notation.fields) and (not model.priors or set(notation.fields) <= set(model.knowns))


def by_statistics(notation: PriorNotation) -> list[Block]:
    """The posterior under the model's own prior, in the statistics of all that was seen."""
    prior, model = notation.prior, notation.model
    base = sp.Mul(*(base_call(notation, own) for own in model.priors))
    lines = [law(link, notation.imagined, model.parameters) for link in prior.degroot.named_links]
    if not prior.degroot.is_named:
        kernel = base * notation.kernel * notation.bounds
        lines.insert(0, Relation("propto", (Call.of("p", model.parameters, [DATA]), kernel)))
    return [shows(*lines), say("where"), shows(*notation.totals(), *notation.centred_by_sums())]


def answer_sections(notation: PriorNotation) -> list[Section]:
    prior, model, name = notation.prior, notation.model, family_name(notation.prior)
    if prior.degroot.divergent:
        words = "The kernel below has no finite integral, whatever is observed."
        return [Section("No proper prior or posterior", (say(words),))]
    count, predictive = notation["m"], predictive_law(notation, notation.primed)
    if has_free_prior(notation):
        before: list[Block] = [shows(*laws(notation, notation.unprimed))]
        after = [shows(*laws(notation, notation.primed)), *new_values(notation)]
    elif model.priors:
        before, after, count = list(prior_blocks(notation)), by_statistics(notation), notation["n"]
        start = prior.textbook.start if prior.textbook else {}
        predictive = predictive_law(
            notation, {f: e.xreplace(notation.imagined) for f, e in start.items()}
        )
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
        Section(f"Posterior, after {count} observations", tuple(after)),
    ]
    if model.distribution:
        words = "No name was found for the law of the next {x}. The module computes it."
        blocks = shows(predictive) if predictive else say(words, x=joined(model.data))
        sections.append(Section("Predictive", (blocks,)))
    return sections
