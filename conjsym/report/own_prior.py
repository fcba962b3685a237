"""A model's own prior in words, and its kind of conjugacy in Orbanz's terms."""

from collections.abc import Iterator

import sympy as sp

from conjsym.algebra import functions as fn
from conjsym.integrals.match import Match
from conjsym.language.model import OwnPrior
from conjsym.prior.base_measures import log_base
from conjsym.report.document import (
    Block,
    Call,
    InOrder,
    Relation,
    define,
    shows,
)
from conjsym.report.notation.laws import family_name, in_words, law
from conjsym.report.notation.mixtures import density_terms
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import joined, say


def base_call(notation: PriorNotation, own: OwnPrior | None = None) -> Call:
    covered = {p for prior in notation.model.priors for p in prior.parameters}
    parameters = (
        own.parameters if own else [p for p in notation.model.written.parameters if p in covered]
    )
    return Call.of(notation["q"], parameters)


def _density(own: OwnPrior) -> sp.Expr:
    terms = sorted(density_terms(own), key=lambda term: term.is_number)
    if set(terms) == set(sp.Add.make_args(own.density)):
        return own.density
    return InOrder(*terms) if len(terms) > 1 else terms[0]


def prior_blocks(notation: PriorNotation) -> Iterator[Block]:
    model = notation.model
    for own in model.priors:
        value = notation.product(log_base(own, model.written)) if own.base else _density(own)
        if own.base == "natural":
            yield say(
                "The natural base is flat in the natural parameter. In {theta} that is the size "
                "of the Jacobian, up to a constant:",
                theta=joined(own.parameters),
            )
        elif own.base == "jeffreys":
            yield from _fishers_information(notation, own)
        elif own.density == 1 and not own.is_normalized:
            yield say("The prior is flat in {theta}:", theta=joined(own.parameters))
        else:
            yield say("The model gives {theta} the prior", theta=joined(own.parameters))
        yield shows(define(base_call(notation, own), value))
        # A mixture's numbers are too many to tell apart in a sentence.
        said = [c for c in own.conventions if c[0].free_symbols or len(own.families) == 1]
        meanings = joined([[e, f" {words}"] for e, words in said])
        words = ", ".join(["for {domains}"] * bool(own.symbols) + ["where {meanings}"] * bool(said))
        if words:
            yield say(words + ".", domains=joined(notation.domains(own.symbols)), meanings=meanings)
        if value.has(fn.Equal) and not any(model.space[p].discrete for p in own.parameters):
            yield say(
                "A term with an indicator of equality is a point mass: in an integral it counts "
                "as its value at that point."
            )
    covered = {p for own in model.priors for p in own.parameters}
    if flat := [p for p in model.written.parameters if p not in covered]:
        yield say("The prior is flat in {theta}.", theta=joined(flat))


def _curvature(term: sp.Expr, theta: sp.Symbol) -> sp.Expr:
    second = term.diff(theta).diff(theta)
    return min(second, sp.factor(second), key=sp.count_ops)


def _fishers_information(notation: PriorNotation, own: OwnPrior) -> Iterator[Block]:
    model, [theta, *others] = notation.model.written, own.parameters
    information = notation.product(2 * log_base(own, model))
    if others or model.has_arrays or len(model.distribution) != 1:
        words = "Fisher's information is the expected curvature of the log-likelihood. "
        yield say(words + "Its determinant is proportional to {I}.", I=information)
    else:
        terms = sp.Add.make_args(model.distribution[0].log_density)
        second = InOrder(*(e for term in terms if (e := _curvature(term, theta)) != 0))
        words = (
            "The second derivative of the log-likelihood in {theta} is {second}. Fisher's "
            "information is minus its mean, which is proportional to {I}."
        )
        yield say(words, theta=theta, second=second, I=information)
    if others:
        yield say(
            "This is the rule for all the parameters together. Many books apply it to each alone, "
            "which gives another prior."
        )
    yield say("Jeffreys' prior is the square root of that:")


def mixture_lines(notation: PriorNotation) -> Iterator[list[Relation]]:
    """For each mixture, its components under the posterior, each with its weight."""
    for block in (block for block in notation.prior.degroot.blocks if block.parts):
        letter, lines = notation["w"], []
        parts = zip(notation.component_totals(block), block.parts, strict=True)
        for i, (total, (_, part)) in enumerate(parts, 1):
            [theta, *_], given = block.domains, [sp.Symbol(f"component_{i}")]
            if isinstance(part, Match):
                subject, family = law(part, notation.imagined).sides
                lines.append(Relation("~", (Call.of("", [subject], given), family)))
            elif (domain := part.domains[theta]).low == domain.high:
                lines.append(Relation("=0", (Call.of("", [theta], given), domain.low)))
            lines.append(Relation("propto", (sp.Symbol(f"{letter}_{i}", positive=True), total)))
        yield lines


def conjugacy_blocks(notation: PriorNotation) -> Iterator[Block]:
    prior = notation.prior
    if prior.degroot.divergent:
        return
    name = in_words(family_name(prior))
    lands = f"The posterior is {name}" if name else "The posterior is in no named family"
    if any(block.parts for block in prior.chain.blocks):
        lands = (
            "The posterior is again a mixture, each weight multiplied by its component's evidence"
        )
    index = Relation("=0", (sp.Symbol("T"), sp.Tuple(*notation.index)))
    if prior.closed_under_sampling is None:
        words = "{lands}, with the index {T}."
    elif prior.closed_under_sampling:
        words = (
            "{lands}, so it stays in the prior's family: the conjugacy is algebraic (closed under "
            "sampling) as well as functional, with the index {T}."
        )
    else:
        words = (
            "{lands}. It leaves the prior's family, so the conjugacy is only functional: the index "
            "{T} still gives it exactly, in constant memory."
        )
    yield say(words, lands=lands, T=index)
    if any(own.base == "natural" for own in prior.model.priors):
        yield from _natural_base(notation)


def _vanishes_at_both_ends(notation: PriorNotation) -> bool:
    """Whether a lone parameter's range ends only where eta or the log-partition is infinite."""
    factorization, model = notation.prior.factorization, notation.model
    if len(model.parameters) != 1 or len(factorization.terms) != 1 or factorization.extremes:
        return False
    [theta], eta = model.parameters, factorization.terms[0].natural
    domain, phi = model.space[theta], factorization.log_partition
    # SymPy's limits can be trusted only with its own elementary functions.
    elementary = all(isinstance(f, sp.log | sp.exp) for f in (eta + phi).atoms(sp.Function))
    if domain.discrete or domain.array or not elementary or (eta + phi).free_symbols != {theta}:
        return False
    try:
        return all(
            sp.limit(eta, theta, end, side).is_infinite or sp.limit(phi, theta, end, side) == sp.oo
            for end, side in ((domain.low, "+"), (domain.high, "-"))
        )
    except (NotImplementedError, sp.PoleError):
        return False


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
    plain = whole and model.distribution and not (model.covariates or model.censoring)
    if plain and (unbounded or _vanishes_at_both_ends(notation)):
        yield say(
            "By Diaconis and Ylvisaker's theorem, the mean of the next observation's statistic is "
            "then linear in the observations seen:"
        )
        letters = notation.indexed("S", len(notation.statistics))
        lines = zip(letters, notation.ys, strict=True)
        yield shows(
            *(
                Relation("=", (Call.of("E", [s], notation.index), y / notation["n"]))
                for s, y in lines
            )
        )
