"""The worked derivation, written from the same record that produced the result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from conjsym.report.brief import brief_sections
from conjsym.report.document import Document, Section
from conjsym.report.findings import Findings
from conjsym.report.notation.letters import Notation
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import say
from conjsym.report.steps import likelihood, own_prior, posterior, prior, titles
from conjsym.report.steps.refutation import refutation_steps

if TYPE_CHECKING:
    from conjsym.report.steps.exercise import Exercise


def steps_of(
    findings: Findings,
    renamed: Mapping[str, str] | None = None,
    exercise: "Exercise | None" = None,
    brief: bool = False,
) -> Document:
    if findings.prior:
        notation = PriorNotation(findings.prior, renamed, letters=True)
        if exercise:
            from conjsym.report.steps import solution  # it needs NumPy

            if not exercise.with_solution:
                question = solution.question_sections(notation, exercise)
                return replace(findings.document_of(question), title="Exercise")
        sections = brief_sections(notation) if brief else _prior_steps(notation)
        if exercise:
            sections.append(solution.solution_section(notation, exercise))
    elif findings.model and findings.obstruction:
        plain = Notation(findings.model)
        sections = likelihood.opening(plain)
        sections += refutation_steps(plain, findings.obstruction, findings.remedies)
    elif findings.verdict == "hierarchical":
        sections = []
    else:
        sections = likelihood.opening(Notation(findings.model)) if findings.model else []
        words = "Neither a factorization nor a proof that there is none was found. {why}"
        rests_on = (titles.LOGARITHM,) if sections else ()
        sections.append(Section("Undecided", (say(words, why=findings.reason or ""),), rests_on))
    if findings.hierarchy and not (exercise or brief):
        from conjsym.report.hierarchy.notation import PlateNotation  # these need NetworkX
        from conjsym.report.hierarchy.steps import hierarchy_steps

        sections = [section for section in sections if section.title != titles.INSTEAD]
        first, *others = hierarchy_steps(PlateNotation(findings.hierarchy))
        sections += [replace(first, rests_on=(titles.DENSITY,) * bool(findings.model)), *others]
    return replace(findings.document_of(sections, numbered=True), is_brief=brief)


def _prior_steps(notation: PriorNotation) -> list[Section]:
    own = bool(notation.model.priors)
    sections = [
        *likelihood.opening(notation),
        likelihood.split(notation),
        likelihood.neyman(notation),
        own_prior.own_prior(notation) if own else None,
        prior.degroot(notation),
        prior.normalizer(notation),
    ]
    if not notation.prior.degroot.divergent:
        sections += [
            prior.family(notation),
            posterior.update(notation),
            own_prior.conjugacy(notation) if own else posterior.meaning(notation),
            posterior.average(notation),
            posterior.evidence(notation),
        ]
    return [section for section in sections if section]
