"""A refutation in words: its argument, its witness, and what to do instead."""

from collections.abc import Mapping

import sympy as sp
from sympy import Symbol

from conjsym.language.model import Model
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.refutation.arguments import Obstruction
from conjsym.report.document import Block, Code, Paragraph, Relation
from conjsym.report.notation.laws import family_name, law
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import joined, phrase, say
from conjsym.report.suggested_priors import keeping_the_rows

Remedies = Mapping[tuple[Symbol, ...], ConjugatePrior]


def argument(obstruction: Obstruction) -> Paragraph:
    x, witness, place = (
        obstruction.variable,
        obstruction.witness.expression,
        obstruction.witness.place,
    )
    where = phrase("where {zero}", zero=Relation("=0", (witness, sp.S.Zero)))
    if place is not None:
        where += phrase(", at {place}", place=Relation("=0", (x, place)))
    return say(
        "The log-density has the term {term}. {why} So no finite set of statistics spans the "
        "log-density.",
        term=obstruction.residual,
        why=phrase(
            obstruction.words,
            x=x,
            index=obstruction.index,
            witness=witness,
            where=where,
        ),
    )


def ways_forward(model: Model | None, remedies: Remedies) -> list[Block]:
    blocks: list[Block] = [_remedy(known, prior) for known, prior in remedies.items()]
    return [*blocks, *keeping_the_rows(model)] or [say("Keep the rows, and use MCMC.")]


def _remedy(known: tuple[Symbol, ...], prior: ConjugatePrior) -> Paragraph:
    clause, name = Code(f"known {', '.join(map(str, known))}"), family_name(prior)
    if not prior.textbook:
        numerical = ", with a numerical normalizer" if name is None else ""
        return say("With {clause} there is a conjugate prior{how}.", clause=clause, how=numerical)
    fields = PriorNotation(prior).fields
    laws = joined(law(link, fields, prior.model.parameters) for link in prior.chain.links)
    return say("With {clause} there is a conjugate prior: {laws}.", clause=clause, laws=laws)
