"""What a generated module opens with: its prior and its posterior, in its own field names."""

from collections.abc import Mapping

from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.report.answer import stacking, where
from conjsym.report.document import Block, Call, Document, InOrder, Relation, Section, define, shows
from conjsym.report.findings import Findings
from conjsym.report.notation.laws import law
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import joined, say


def header_of(
    findings: Findings, prior: ConjugatePrior | None, short: Mapping[Expr, Symbol]
) -> Document:
    """`short` has the module's names for long expressions."""
    sections = _prior_and_posterior(prior, short) if prior else []
    if findings.hierarchy and not prior:
        from conjsym.report.hierarchy import summary  # it needs NetworkX
        from conjsym.report.hierarchy.notation import PlateNotation

        notation = PlateNotation(findings.hierarchy)
        sections.append(summary.conditionals_section(notation, with_reasons=False))
        sections.append(summary.posterior_section(notation, with_formula=False))
    return Document("", findings.plain, tuple(sections))


def _prior_and_posterior(prior: ConjugatePrior, short: Mapping[Expr, Symbol]) -> list[Section]:
    notation, model = PriorNotation(prior), prior.model
    before: list[Block] = [*stacking(model)]
    if prior.textbook:
        before.append(
            shows(*(law(link, notation.fields, model.parameters) for link in prior.chain.links))
        )
        after = _update(notation, short)
    else:
        density = Call.of("p", model.parameters, ())
        before.append(
            shows(define(density, notation.product(prior.integrand.log_kernel) / notation["K"]))
        )
        before.append(say("where {K} makes the total 1.", K=notation["K"]))
        after = _merging(notation)
    return [
        Section("The prior", tuple(before)),
        Section(f"The posterior, after {notation['m']} more observations", tuple(after)),
    ]


def _update(notation: PriorNotation, short: Mapping[Expr, Symbol]) -> list[Block]:
    centred = [line.xreplace(short) for line in notation.centred_by_rows()]
    centred += [define(name, value) for value, name in short.items()]
    return [shows(*notation.updates()), *where(centred)]


def _merging(notation: PriorNotation) -> list[Block]:
    """The fields are the statistics of imagined rows, which those of real ones join."""
    summary, updates = notation.prior.summary, []
    for field, new in notation.observed.items():
        extreme = summary.extremes.get(field)
        both = (
            (fn.Greatest if extreme.greatest else fn.Least)(field, new)
            if extreme
            else InOrder(field, new)
        )
        updates.append(Relation("->", (field, both)))
    blocks: list[Block] = [shows(*updates)]
    if centred := [field for field in summary.fields if field not in notation.observed]:
        blocks.append(
            say("{fields} are pooled with those of the observations.", fields=joined(centred))
        )
    return blocks
