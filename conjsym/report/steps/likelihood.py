"""The first steps: from one row's density to Neyman's factorization."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import LogMultiGamma, LogSphere, MultiGamma, OneHot, Sphere, rank_of
from conjsym.algebra.text import merge_constant_logs, reading_order, text
from conjsym.factorization.neyman import Term
from conjsym.integrals.total import exponentiate
from conjsym.report import summary
from conjsym.report.document import (
    Block,
    Call,
    InOrder,
    OverRows,
    Section,
    Times,
    define,
    equal,
    shows,
)
from conjsym.report.notation.letters import Notation
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import joined, phrase, say
from conjsym.report.steps import titles
from conjsym.report.tidy import tidied


def opening(notation: Notation) -> list[Section]:
    model = notation.model
    discrete = all(model.space[d].discrete for d in model.data)
    kind = "mass function" if discrete else "density"
    if not model.distribution:
        kind = "likelihood"
    lead = say(
        "Observations are independent given the parameter{s}, and each has the {kind}",
        s="s" if len(model.parameters) > 1 else "",
        kind=kind,
    )
    why = "On the support, the logarithm turns products into sums and powers into multiples:"
    log_likelihood = model.log_likelihood
    if model.censoring:
        why = (
            f"An observation that was seen whole contributes its {kind} to the likelihood, and a "
            f"censored observation {model.censoring.chance}. Take the logarithm of each:"
        )
        log_likelihood = InOrder(*(Times(p.indicator, p.log_density) for p in model.pieces))
    logarithm = shows(equal(_log_of_likelihood(notation), log_likelihood))
    return [
        Section(
            titles.DENSITY,
            (lead, *summary.likelihood_section(notation).blocks, *_glossary(model.log_likelihood)),
        ),
        Section(
            titles.LOGARITHM,
            (say(why), logarithm, *_on_brackets(log_likelihood)),
            (titles.DENSITY,),
        ),
    ]


def _glossary(formula: Expr) -> Iterator[Block]:
    for hot in formula.atoms(OneHot):
        yield say("The vector {it} has a 1 in place {x}, and 0 elsewhere.", it=hot, x=hot.args[0])
    for total in formula.atoms(LogSphere):
        yield say(
            "The constant {it} is the integral of the exponential over the unit sphere, which is "
            "the same for every mean direction.",
            it=Sphere(*total.args),
        )
    for total in formula.atoms(LogMultiGamma):
        yield say("In {it} the gamma function is the multivariate one.", it=MultiGamma(*total.args))


def _on_brackets(formula: Expr) -> Iterator[Block]:
    if first := next(sp.ordered(formula.atoms(fn.Bracket)), None):
        yield say("The indicator {it} is 1 where its condition holds, and 0 elsewhere.", it=first)


def _log_of_likelihood(notation: Notation) -> Expr:
    return sp.log(notation.likelihood, evaluate=False)


def split(notation: PriorNotation) -> Section:
    blocks = (*_gathered(notation), *_canonical(notation), *_remarks(notation))
    return Section(titles.SPLIT, blocks, (titles.LOGARITHM,))


def _product(term: Term) -> Expr:
    """The sign in front, and a logarithm last, where it cannot seem to take in the other factor."""
    if rank_of(term.statistic):
        return term.product
    negative = term.natural.could_extract_minus_sign() and not term.natural.is_Add
    natural = -term.natural if negative else term.natural
    factors = (term.statistic, natural) if natural.has(sp.log) else (natural, term.statistic)
    return -Times(*factors) if negative else Times(*factors)


def _gathered(notation: PriorNotation) -> Iterator[Block]:
    factorization = notation.prior.factorization
    phi, base = factorization.log_partition, merge_constant_logs(factorization.log_base)
    products = [term.product for term in factorization.terms]
    shape = (
        "a function of the observation times a function of the parameters, or a function of one of "
        "them alone"
    )
    written = set(sp.Add.make_args(merge_constant_logs(notation.model.log_likelihood)))
    if written - {0} == {*products, *sp.Add.make_args(-phi), *sp.Add.make_args(base)} - {0}:
        yield say("Each term is already {shape}.", shape=shape)
        return
    phi = tidied(phi)
    terms = [
        *map(_product, factorization.terms),
        sp.Mul(-1, phi, evaluate=False) if phi.is_Add else -phi,
        *reading_order(base),
    ]
    yield say("Multiply out and gather like terms, until each is {shape}:", shape=shape)
    yield shows(
        equal(_log_of_likelihood(notation), InOrder(*[t for t in terms if t != 0] or [sp.S.Zero]))
    )


def _canonical(notation: PriorNotation) -> Iterator[Block]:
    factorization = notation.prior.factorization
    if not factorization.terms:
        return
    yield say(
        "So {where}one observation's likelihood has the form {form}, with the statistic {S}, the "
        "natural parameter {eta}, the log-partition {phi} and the base {h}:",
        where="on its support " if factorization.extremes else "",
        form=equal(notation.likelihood, summary.canonical_form(notation)),
        **notation.letters,
    )
    # The extremes are statistics too, but have no part in this form.
    extremes = notation.indexed("S", len(notation.statistics))[len(factorization.all_terms) :]
    yield shows(*(line for line in summary.factor_lines(notation) if line.sides[0] not in extremes))


def _remarks(notation: PriorNotation) -> Iterator[Block]:
    factorization = notation.prior.factorization
    dimension = text(factorization.dimension)
    if factorization.extremes:
        extremes = [
            phrase("the {end} {s}", end="greatest" if kind == "max" else "least", s=statistic)
            for kind, statistic in zip(notation.kinds, notation.statistics, strict=True)
            if kind != "sum"
        ]
        yield say(
            "The support moves with the parameters, so this is not an exponential family. But all "
            "the observations lie inside the support if the most extreme do, so for the support it "
            "is enough to know {extremes}. The statistic has dimension {dimension}.",
            extremes=joined(extremes),
            dimension=dimension,
        )
    elif notation.model.has_arrays:
        yield say(
            "Counted entry by entry, the statistic has dimension {size}.",
            size=factorization.dimension,
        )
    elif factorization.dimension > 1:
        words = (
            "These functions of the observation are linearly independent, and so are their "
            "multipliers, so no fewer than {dimension} statistics will do."
        )
        if notation.prior.identifiability.curved:
            words += " That is more than there are parameters: the family is curved."
        yield say(words, dimension=dimension)
    if factorization.covariate_terms:
        yield say(
            "The log-partition depends on the observation's covariates, so their totals are "
            "statistics too."
        )


def g_of(notation: PriorNotation, *index: Expr) -> Call:
    """Neyman's g, at the imagined rows unless another index is given."""
    return Call.of(notation["g"], [*(index or notation.index), *notation.model.parameters])


def bases(notation: PriorNotation, count: Expr) -> Expr:
    """The product of h over so many rows."""
    log_base = notation.prior.factorization.log_base
    if log_base.has(*notation.model.columns):
        return OverRows.of("prod", notation.product(log_base), count)
    return exponentiate(sp.expand_mul(count * merge_constant_logs(log_base)))


def neyman(notation: PriorNotation) -> Section:
    n, letters = notation["n"], notation.letters
    inside = notation.bounds
    blocks = (
        say(
            "The likelihoods of {n} independent observations multiply, so their logarithms add, "
            "and the observations meet the parameters only through",
            **letters,
        ),
        shows(*notation.totals()),
        say(
            "The joint likelihood is a factor {f} free of the parameters, times a factor {g} that "
            "depends on the observations only through {index}:",
            index=joined(notation.index),
            **letters,
        ),
        shows(
            equal(OverRows.of("prod", notation.likelihood, n), notation["f"] * g_of(notation)),
            define(notation["f"], bases(notation, n)),
            define(g_of(notation), notation.kernel * inside),
        ),
        *_on_brackets(inside),
        say(
            "By Neyman's factorization theorem, {index} is sufficient.",
            index=sp.Tuple(*notation.index),
        ),
    )
    return Section(titles.NEYMAN, blocks, (titles.SPLIT,))
