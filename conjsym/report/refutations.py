"""A refutation in words: its argument, its witness, and what to do instead."""

from collections.abc import Mapping

import sympy as sp
from sympy import Symbol

from conjsym.analysis.refutation import Obstruction
from conjsym.priors.conjugate import ConjugatePrior
from conjsym.report.document import Block, Code, Inline, Paragraph, Relation, joined, says
from conjsym.report.notation import PriorNotation, family_name, law


def argument(obstruction: Obstruction) -> Paragraph:
    variable, index, witness = obstruction.variable, obstruction.index, obstruction.witness
    where: list[Inline] = ["where ", Relation("=0", (witness, sp.S.Zero))]
    if obstruction.place is not None:
        where += [", at ", Relation("=0", (variable, obstruction.place))]
    opening: list[Inline] = ["The log-density has the term ", obstruction.residual, ". "]
    distinct: list[Inline] = [
        ". That place moves with ",
        index,
        " through infinitely many values, and each needs a function that the others cannot supply",
    ]
    match obstruction.argument:
        case "singularity":
            middle = [
                "As a function of ",
                variable,
                ", continued to complex values, it is singular ",
                *where,
                *distinct,
            ]
        case "kink":
            middle = [
                "As a function of ",
                variable,
                ", it has a corner or a jump ",
                *where,
                *distinct,
            ]
        case "exponent":
            middle = [
                "In it ", variable, " and ", index, " meet in the exponent ", witness,
                ". Each of the infinitely many values of ", index,
                " gives an exponential with its own rate, and such exponentials are linearly "
                "independent",
            ]  # fmt: skip
        case "levi_civita":
            middle = [
                "It depends on ", variable, " and ", index, " only through ", witness,
                ". By Levi-Civita's theorem such a function splits into finitely many products "
                "only if "
                "it is an exponential polynomial, and the log of this tail is not one",
            ]  # fmt: skip
    return says(opening, middle, ". So no finite set of statistics spans the log-density.")


def ways_forward(remedies: Mapping[tuple[Symbol, ...], ConjugatePrior]) -> list[Block]:
    blocks: list[Block] = []
    for known, prior in remedies.items():
        clause = Code(f"known {', '.join(map(str, known))}")
        if prior.textbook:
            notation = PriorNotation(prior)
            laws = [
                law(link, notation.fields, prior.model.parameters) for link in prior.chain.links
            ]
            blocks.append(
                says("With ", clause, f" the prior is {family_name(prior)}: ", joined(laws), ".")
            )
        else:
            blocks.append(
                says(
                    "With ",
                    clause,
                    " there is a conjugate prior",
                    "" if family_name(prior) else ", with a numerical normalizer",
                    ".",
                )
            )
    if single := next((known[0] for known in remedies if len(known) == 1), None):
        blocks.append(
            says(
                "To learn ",
                single,
                " as well, give that module's Prior a grid of values of it, and weigh them by "
                "their evidence: ",
                Code(f'prior.grid_posterior("{single}", ...)'),
                ".",
            )
        )
    else:
        blocks.append(says("Keep the rows, and compute the posterior on a grid or by MCMC."))
    return blocks
