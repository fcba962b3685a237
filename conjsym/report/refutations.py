"""A refutation in words: its argument, its witness, and what to do instead."""

from collections.abc import Iterator, Mapping

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import rank_of
from conjsym.algebra.expand import gather, terms_in
from conjsym.factorization.inner_products import inner_products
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


def full_argument(obstruction: Obstruction, model: Model | None) -> Iterator[Paragraph]:
    """With what it assumes."""
    yield argument(obstruction)
    pair = obstruction.variable, obstruction.index
    words = "Each other term is a finite sum of products, and so cannot cancel this one."
    if held := sorted(obstruction.residual.free_symbols - set(pair), key=str):
        words += (
            " The argument holds {held} fixed: a finite sum for all values would serve there too."
        )
    if any(map(rank_of, pair)):
        words += " Of each vector it moves just one entry."
    yield say(words, held=joined(held))
    if model and (statistics := _under_a_fixed_design(model)):
        yield say(
            "This assumes that new observations may bring new values of {x}. For a fixed design, "
            "the sum of {S} is sufficient, but the posterior also needs every value of {x} in that "
            "design.",
            x=joined(model.covariates),
            S=joined(statistics),
        )


def _under_a_fixed_design(model: Model) -> list[Expr]:
    """The statistics, if all that does not split is free of the data."""
    columns, parameters, found = set(model.columns), set(model.parameters), []
    if not model.covariates:
        return []

    def of_a_ratio(argument: Expr) -> Expr:  # as log(1 - p) is, for a logistic p
        above, below = sp.fraction(sp.together(argument))
        return -sp.log(below) if above == 1 else sp.log(argument)

    joined_up = model.log_likelihood.replace(sp.log, of_a_ratio)
    terms = gather(joined_up, [*columns, *parameters], model.space)
    for term in (t for t in terms if t.has(*model.observed) and t.has(*parameters)):
        for part in terms_in(term, [*columns, *parameters], model.space):
            if (pairs := inner_products(part, columns, parameters)) is None:
                return []
            found += [row for row, _ in pairs if row.has(*model.observed)]
    return [] if any(piece.moving for piece in model.pieces) else list(dict.fromkeys(found))


def ways_forward(model: Model | None, remedies: Remedies) -> list[Block]:
    blocks: list[Block] = [_remedy(known, prior) for known, prior in remedies.items()]
    return [*blocks, *keeping_the_rows(model)] or [say("Keep the observations, and use MCMC.")]


def _remedy(known: tuple[Symbol, ...], prior: ConjugatePrior) -> Paragraph:
    clause, name = Code(f"known {', '.join(map(str, known))}"), family_name(prior)
    if not prior.textbook:
        numerical = ", with a numerical normalizer" if name is None else ""
        return say("With {clause} there is a conjugate prior{how}.", clause=clause, how=numerical)
    fields = PriorNotation(prior).fields
    laws = joined(law(link, fields, prior.model.parameters) for link in prior.chain.links)
    return say("With {clause} there is a conjugate prior: {laws}.", clause=clause, laws=laws)
