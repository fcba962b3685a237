"""The steps that differ when the model gives its own prior: Orbanz's functional conjugacy."""

from collections.abc import Iterator

import sympy as sp

from conjsym.language.model import OwnPrior
from conjsym.priors.base_measures import log_base
from conjsym.report import titles
from conjsym.report.document import Block, Call, Relation, Section, define, joined, shows
from conjsym.report.notation import PriorNotation, family_name, in_words
from conjsym.report.prose import say


def base_call(notation: PriorNotation, own: OwnPrior | None = None) -> Call:
    covered = {p for prior in notation.model.priors for p in prior.parameters}
    parameters = own.parameters if own else [p for p in notation.model.parameters if p in covered]
    return Call.of(notation["q"], parameters)


def prior_blocks(notation: PriorNotation) -> Iterator[Block]:
    model = notation.model
    for own in model.priors:
        value = notation.product(log_base(own, model)) if own.base else own.density
        if own.base == "natural":
            yield say(
                "The natural base is flat in the natural parameter. In {theta} that is the size "
                "of the Jacobian, up to a constant:",
                theta=joined(own.parameters),
            )
        elif own.base == "jeffreys":
            yield say(
                "Jeffreys' base is the square root of the determinant of Fisher's information, "
                "the expected curvature of the log-likelihood. Up to a constant it is"
            )
        else:
            yield say("The model gives {theta} the prior", theta=joined(own.parameters))
        yield shows(define(base_call(notation, own), value))
    if flat := [
        p for p in model.parameters if not any(p in own.parameters for own in model.priors)
    ]:
        yield say("The prior is flat in {theta}.", theta=joined(flat))


def own_prior(notation: PriorNotation) -> Section:
    return Section(titles.OWN_PRIOR, tuple(prior_blocks(notation)), (titles.DENSITY,))


def conjugacy_blocks(notation: PriorNotation) -> Iterator[Block]:
    prior = notation.prior
    name = in_words(family_name(prior))
    lands = f"The posterior is {name}" if name else "The posterior is in no named family"
    if any(block.parts for block in prior.chain.blocks):
        lands = (
            "The posterior is again a mixture, each weight multiplied by its component's evidence"
        )
    index = Relation("=0", (sp.Symbol("T"), sp.Tuple(*notation.index)))
    if prior.closed_under_sampling is None:
        yield say(lands + ", with the index {T}.", T=index)
    elif prior.closed_under_sampling:
        yield say(
            lands
            + (
                ", so it stays in the prior's family: the conjugacy is algebraic (closed under "
                "sampling) as well as functional, with the index {T}."
            ),
            T=index,
        )
    else:
        yield say(
            lands
            + (
                ". It leaves the prior's family, so the conjugacy is only functional: the index "
                "{T} still gives it exactly, in constant memory."
            ),
            T=index,
        )
    if any(own.base == "natural" for own in prior.model.priors):
        yield from _natural_base(notation)


def _natural_base(notation: PriorNotation) -> Iterator[Block]:
    prior, model = notation.prior, notation.model
    yield say(
        "This is Orbanz's canonical prior (8). DeGroot's prior (9) is flat in {theta} instead, "
        "and the two differ by just the Jacobian {q}.",
        theta=joined(model.parameters),
        q=base_call(notation),
    )
    whole = len(model.priors) == 1 and set(model.priors[0].parameters) == set(model.parameters)
    # The theorem needs the whole natural parameter space, so that no boundary term is left.
    unbounded = prior.chain.is_named and not any(
        link.truncated or link.family.support is None for link in prior.chain.links
    )
    if whole and unbounded and not (model.covariates or model.censoring) and model.distribution:
        yield say(
            "By Diaconis and Ylvisaker's theorem, the mean of the next row's statistic is then "
            "linear in the rows seen:"
        )
        letters = notation.indexed("S", len(notation.statistics))
        lines = zip(letters, notation.ys, strict=True)
        yield shows(
            *(
                Relation("=", (Call.of("E", [s], notation.index), y / notation["n"]))
                for s, y in lines
            )
        )


def conjugacy(notation: PriorNotation) -> Section:
    return Section(
        titles.CONJUGACY, tuple(conjugacy_blocks(notation)), (titles.UPDATE, titles.OWN_PRIOR)
    )
