"""The one-screen report: the answer, then what was read and how it was found."""

from collections.abc import Mapping

import sympy as sp
from sympy import Expr

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import inner, rank_of, size_of, symbol_like
from conjsym.algebra.text import text
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.report.answer import answer_sections
from conjsym.report.document import (
    Block,
    Call,
    Condition,
    Document,
    Inline,
    InOrder,
    Relation,
    Section,
    define,
    equal,
    shows,
)
from conjsym.report.findings import Findings
from conjsym.report.notation.laws import family_name, law
from conjsym.report.notation.letters import Notation
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import base_call, conjugacy_blocks
from conjsym.report.prose import Phrase, joined, phrase, say
from conjsym.report.refutations import full_argument, ways_forward
from conjsym.report.suggested_priors import keeping_the_rows


def summary_of(findings: Findings, renamed: Mapping[str, str] | None = None) -> Document:
    sections = [likelihood_section(Notation(findings.model))] if findings.model else []
    if findings.prior:
        notation = PriorNotation(findings.prior, renamed)
        sections = [
            *answer_sections(notation),
            *sections,
            _factors_section(notation),
            _prior_section(notation),
        ]
    elif findings.obstruction:
        verdict = "No conjugate prior: there is no sufficient statistic of fixed dimension"
        sections.append(
            Section(verdict, tuple(full_argument(findings.obstruction, findings.model)))
        )
        if not findings.hierarchy:
            ways = ways_forward(findings.model, findings.remedies)
            if findings.doubt:
                ways.insert(0, say("The priors gave no module: {why}.", why=findings.doubt))
            sections.append(Section("What to do instead", tuple(ways)))
    elif findings.verdict == "undecided":
        blocks = say("{why}", why=findings.reason or ""), *keeping_the_rows(findings.model)
        title = "Undecided" + " whether a statistic of fixed dimension exists" * bool(
            findings.model
        )
        sections.append(Section(title, blocks))
    if findings.hierarchy:
        from conjsym.report.hierarchy.summary import sections_of  # it needs NetworkX

        sections += sections_of(findings.hierarchy, bool(findings.model), bool(findings.prior))
    return findings.document_of(sections)


def likelihood_section(notation: Notation) -> Section:
    model = notation.model
    density = model.density.replace(
        lambda e: isinstance(e, fn.Less | fn.AtMost) and bool(model.space.decide(e)),
        lambda e: sp.S.One,
    )
    blocks: list[Block] = [shows(define(notation.density, density))]
    # A prior's own symbols are introduced with that prior.
    later = {s for s in model.prior_symbols if not density.has(s)}
    knowns = [s for s in model.knowns if s not in later]
    roles: Phrase = []
    for domain in notation.domains(knowns):
        roles += phrase("; {x}, known", x=domain)
    for domain in notation.domains(model.covariates):
        roles += phrase("; {x} is a covariate", x=domain)
    domains = notation.domains((*model.observed, *model.parameters))
    blocks.append(say("for {domains}{roles}.", domains=joined(domains), roles=roles))
    if meanings := [[e, f" {words}"] for e, words in model.conventions]:
        blocks.append(say("Here {meanings}.", meanings=joined(meanings)))
    sized = {
        size_of(s): s
        for s in reversed([*model.written.columns, *model.written.parameters])
        if rank_of(s)
    }
    if sizes := [phrase("{d} is the size of {x}", d=d, x=x) for d, x in sized.items()]:
        blocks.append(say("Throughout, {sizes}.", sizes=joined(reversed(sizes))))
    if model.lets:
        blocks.append(shows(*(define(name, value) for name, value in model.lets.items())))
    if not model.mass_verified:
        blocks.append(say("The formula's total mass was not proved to be 1."))
    return Section("Likelihood", tuple(blocks))


def kind_of_family(prior: ConjugatePrior) -> str:
    dimension = text(prior.factorization.dimension)
    if prior.factorization.extremes:
        return f"A moving support, with a statistic of dimension {dimension}"
    article = "A curved" if prior.identifiability.curved else "An"
    return f"{article} exponential family of dimension {dimension}"


def factor_lines(notation: PriorNotation) -> list[Relation]:
    """S, eta, phi and h."""
    factorization = notation.prior.factorization
    count, data_terms = len(notation.statistics), len(factorization.terms)
    kept = zip(notation.indexed("S", count), notation.kinds, notation.statistics, strict=True)
    lines = [define(s, f if kind == "sum" else notation.over_rows(kind, f)) for s, kind, f in kept]
    etas = notation.indexed("eta", count)[:data_terms]
    lines += [define(eta, t.natural) for eta, t in zip(etas, factorization.terms, strict=True)]
    lines.append(define(notation["phi"], factorization.log_partition))
    return [*lines, define(notation["h"], notation.product(factorization.log_base))]


def canonical_form(notation: PriorNotation) -> Expr:
    count, data_terms = len(notation.statistics), len(notation.prior.factorization.terms)
    letters = notation.indexed("S", count), notation.indexed("eta", count)
    products = []
    for f, s, eta in zip(notation.statistics[:data_terms], *letters, strict=False):
        products.append(
            inner(symbol_like(f, s.name), symbol_like(f, eta.name)) if rank_of(f) else s * eta
        )
    return notation["h"] * sp.exp(InOrder(*products, -notation["phi"]))


def propriety(notation: PriorNotation) -> list[Inline]:
    """When DeGroot's prior is proper, as the words after "proper"."""
    chain = notation.prior.degroot
    if chain.divergent:
        parameter, reason = chain.divergent
        return [
            f"for no observations at all: in {parameter}, {reason}. Give {parameter} a bounded "
            f"domain, or "
            "write the model in other parameters"
        ]
    conditions: list[Inline] = [Condition(c.xreplace(notation.imagined)) for c in chain.conditions]
    if chain.blocks and not chain.closed_form:
        conditions.append("its total is finite, which the module checks numerically")
    return ["when ", *joined(conditions)] if conditions else ["for any observations"]


def _factors_section(notation: PriorNotation) -> Section:
    prior = notation.prior
    blocks: list[Block] = [
        say(
            "{form}{where}, with",
            form=equal(notation.likelihood, canonical_form(notation)),
            where=" on its support" if prior.factorization.extremes else "",
        ),
        shows(*factor_lines(notation)),
    ]
    if prior.identifiability.blind_directions:
        words = "The data identify only {visible}; the domains make the prior proper."
        blocks.append(say(words, visible=joined(prior.identifiability.visible)))
    return Section(kind_of_family(prior), tuple(blocks))


def _prior_section(notation: PriorNotation) -> Section:
    prior, model = notation.prior, notation.model
    density = Call.of("p", model.parameters, notation.index)
    base = sp.Mul(*(base_call(notation, own) for own in model.priors))
    formulas = []
    if not (model.has_arrays and prior.textbook):  # there the laws say it in fewer lines
        formulas = [
            define(density, base * notation.kernel / notation.normalizer),
            equal(notation.normalizer, notation.normalizer_value),
        ]
    laws = [law(link, notation.imagined, model.parameters) for link in prior.degroot.named_links]
    blocks: list[Block] = [
        say(
            "For {n} {rows} whose statistics come to {ys}:",
            n=notation["n"],
            rows="observations" if model.priors else "imagined observations",
            ys=joined(notation.ys),
        ),
        shows(*formulas, *laws, *notation.centred_by_sums()),
        _where_proper(notation),
    ]
    title = "DeGroot's prior"
    if model.priors:
        title = "The posterior's normalizer"
        blocks += conjugacy_blocks(notation)
    elif prior.textbook and not model.has_arrays:
        blocks += [say("An update is"), shows(notation.index_update())]
    name = family_name(prior)
    return Section(f"{title}: {name}" if name else title, tuple(blocks))


def _where_proper(notation: PriorNotation) -> Block:
    prior, words = notation.prior, "It is proper {when}."
    bounds = [Condition(c.xreplace(notation.imagined)) for c in prior.summary.bounds]
    if bounds:
        words = "It lives on {bounds}. " + words
    if prior.from_no_rows and prior.model.has_proper_prior:
        words += " The formula for K needs some observations; with none, K is 1."
    return say(words, bounds=joined(bounds), when=propriety(notation))
