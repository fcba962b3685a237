"""The one-screen report: what was read, what was found, the prior and its update."""

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import inner, rank_of, symbol_like
from conjsym.algebra.text import text
from conjsym.priors.conjugate import ConjugatePrior
from conjsym.report.document import (
    Block,
    Call,
    Condition,
    Inline,
    InOrder,
    Relation,
    Section,
    define,
    equal,
    joined,
    says,
    shows,
)
from conjsym.report.notation import Notation, PriorNotation, family_name, law
from conjsym.report.steps_own_prior import base_call, conjugacy_blocks, prior_blocks


def likelihood_section(notation: Notation) -> Section:
    model = notation.model
    density = model.density.replace(
        lambda e: isinstance(e, fn.Less | fn.AtMost) and bool(model.space.decide(e)),
        lambda e: sp.S.One,
    )
    blocks: list[Block] = [shows(define(notation.density, density))]
    roles: list[Inline] = []
    # A prior's own symbols are introduced with that prior.
    later = {s for own in model.priors for s in own.symbols if not density.has(s)}
    knowns = [s for s in model.knowns if s not in later]
    for role, symbols in (("known", knowns), ("a covariate", model.covariates)):
        for domain in notation.domains(symbols):
            roles += ["; ", domain, f" is {role}" if role != "known" else ", known"]
    domains = notation.domains((*model.observed, *model.parameters))
    blocks.append(says("for ", joined(domains), roles, "."))
    if meanings := [[e, f" {words}"] for e, words in model.conventions if not e.has(*later)]:
        blocks.append(says("Here ", joined(meanings), "."))
    if model.lets:
        blocks.append(shows(*(define(name, value) for name, value in model.lets.items())))
    if not model.mass_verified:
        blocks.append(says("The formula's total mass could not be verified to be 1."))
    return Section("Likelihood", tuple(blocks))


def kind_of_family(prior: ConjugatePrior) -> str:
    dimension = text(prior.factorization.dimension)
    if prior.factorization.extremes:
        return f"A moving support, with a statistic of dimension {dimension}"
    return (
        f"A{' curved' if prior.identifiability.curved else 'n'} exponential family of dimension "
        f"{dimension}"
    )


def factor_lines(notation: PriorNotation) -> list[Relation]:
    """S, eta, phi and h."""
    factorization = notation.prior.factorization
    count, data_terms = len(notation.statistics), len(factorization.terms)
    lines = [
        define(s, f) for s, f in zip(notation.indexed("S", count), notation.statistics, strict=True)
    ]
    etas = notation.indexed("eta", count)[:data_terms]
    lines += [define(eta, t.natural) for eta, t in zip(etas, factorization.terms, strict=True)]
    lines.append(define(notation["phi"], factorization.log_partition))
    return [*lines, define(notation["h"], notation.product(factorization.log_base))]


def canonical_form(notation: PriorNotation) -> Expr:
    count, data_terms = len(notation.statistics), len(notation.prior.factorization.terms)
    pairs = zip(
        notation.indexed("S", count), notation.indexed("eta", count)[:data_terms], strict=False
    )
    return notation["h"] * sp.exp(
        InOrder(
            *(
                inner(symbol_like(f, s.name), symbol_like(f, eta.name)) if rank_of(f) else s * eta
                for (s, eta), f in zip(pairs, notation.statistics, strict=False)
            ),
            -notation["phi"],
        )
    )


def propriety(notation: PriorNotation) -> list[Inline]:
    """When DeGroot's prior is proper, as the words after "proper"."""
    chain = notation.prior.degroot
    if chain.divergent:
        parameter, reason = chain.divergent
        return [
            f"for no rows at all: in {parameter}, {reason}. Give {parameter} a bounded domain, or "
            "write the model in other parameters"
        ]
    conditions: list[Inline] = [Condition(c.xreplace(notation.imagined)) for c in chain.conditions]
    if chain.blocks and not chain.closed_form:
        conditions.append(
            "the kernel falls off at every boundary, which a Prior probes when it is made"
        )
    return ["when ", *joined(conditions)] if conditions else ["for any rows"]


def updated_index(notation: PriorNotation) -> list[Expr]:
    after = [notation["n"] + notation["m"]]
    for y, kind, statistic in zip(notation.ys, notation.kinds, notation.statistics, strict=True):
        new = notation.over_rows(kind, statistic)
        after.append(
            y + new if kind == "sum" else (fn.Greatest if kind == "max" else fn.Least)(y, new)
        )
    return after


def index_update(notation: PriorNotation) -> Relation:
    return Relation("->", (sp.Tuple(*notation.index), sp.Tuple(*updated_index(notation))))


def support_of(notation: PriorNotation) -> list[Inline]:
    bounds = [Condition(c.xreplace(notation.imagined)) for c in notation.prior.summary.bounds]
    return joined(bounds)


def prior_sections(notation: PriorNotation) -> list[Section]:
    prior, model = notation.prior, notation.model
    where = " on its support" * bool(prior.factorization.extremes)
    factors: list[Block] = [
        says(equal(notation.likelihood, canonical_form(notation)), f"{where}, with"),
        shows(*factor_lines(notation)),
    ]
    if prior.identifiability.blind_directions:
        factors.append(
            says(
                "The data identify only ",
                joined(prior.identifiability.visible),
                "; the domains make the prior proper.",
            )
        )

    density = Call.of("p", model.parameters, notation.index)
    base = sp.Mul(*(base_call(notation, own) for own in model.priors))
    formulas = [
        define(density, base * notation.kernel / notation.normalizer),
        equal(notation.normalizer, notation.normalizer_value),
    ]
    if model.has_arrays and prior.textbook:
        formulas = []  # the laws say it in fewer lines, and --steps has it all
    blocks: list[Block] = [
        *(prior_blocks(notation) if model.priors else ()),
        says(
            "For ",
            notation["n"],
            " imagined" * (not model.priors),
            " rows whose statistics come to ",
            joined(notation.ys),
            ":",
        ),
        shows(
            *formulas,
            *(law(link, notation.imagined, model.parameters) for link in prior.degroot.named_links),
            *notation.centred_by_sums(),
        ),
    ]
    inside = ["It lives on ", *support_of(notation), ". "] if prior.summary.bounds else []
    caveat = " The formula for K needs some rows; with none, K is 1." * bool(
        notation.prior.from_no_rows and notation.prior.model.has_proper_prior
    )
    blocks.append(says(inside, "It is proper ", propriety(notation), "." + caveat))

    blocks += conjugacy_blocks(notation) if model.priors else ()

    update: list[Block] = [shows(index_update(notation))]
    if prior.textbook:
        # With arrays, the index's update would only repeat the textbook's, at length.
        update = [] if model.has_arrays else update
        laws = [law(link, notation.fields, model.parameters) for link in prior.chain.links]
        update += [says("In textbook hyperparameters:"), shows(*laws, *notation.updates())]
        if centred := notation.centred_by_rows():
            # Matrix formulas are too long to be broken across the lines of a sentence.
            update += (
                [says("where"), shows(*centred)]
                if model.has_arrays
                else [says("where ", joined(centred), ".")]
            )
    name = family_name(prior)
    return [
        Section(kind_of_family(prior), tuple(factors)),
        Section(
            ("Prior and posterior" if model.priors else "DeGroot's prior")
            + f": {name}" * bool(name),
            tuple(blocks),
        ),
        Section(f"Update after {notation['m']} more rows", tuple(update)),
    ]
