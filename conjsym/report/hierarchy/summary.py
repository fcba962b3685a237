"""On one screen: the statements, each full conditional, and the way to the posterior."""

from typing import Any

from sympy import Symbol

from conjsym.algebra.space import Domain
from conjsym.algebra.text import domain_text
from conjsym.hierarchy.analysis import Hierarchy
from conjsym.hierarchy.collapse import Block as NormalBlock
from conjsym.hierarchy.collapse import Integral
from conjsym.report.document import Block, Call, Inline, Relation, Section, Within, define, shows
from conjsym.report.formats.plain import inline_text
from conjsym.report.hierarchy.notation import PlateNotation, family_of
from conjsym.report.prose import Phrase, joined, phrase, say

MODEL = "The model"


def sections_of(hierarchy: Hierarchy, is_introduced: bool, is_conjugate: bool) -> list[Section]:
    """A model of one level has been introduced already, and may have its posterior too."""
    notation = PlateNotation(hierarchy)
    if is_conjugate:
        return [conditionals_section(notation)]
    opening = _priors_section(notation) if is_introduced else model_section(notation)
    return [opening, conditionals_section(notation), posterior_section(notation)]


def _priors_section(notation: PlateNotation) -> Section:
    priors = (s for s in notation.network.statements if s.subjects and not s.is_of_data)
    return Section("The priors", (shows(*map(notation.statement, priors)),))


def model_section(notation: PlateNotation) -> Section:
    network = notation.network
    lines = [notation.statement(each) for each in network.statements if each.subjects]
    lines += [define(network.variables[name].member, e) for name, e in network.lets.items()]
    blocks: list[Block] = [shows(*lines)]
    for role in ("observed", "given", "unknown"):
        if variables := network.having(role):
            listed: list[Inline | Phrase] = [
                phrase("{g}, which picks a {j}", g=v.member, j=Symbol(v.picks))
                if v.picks and role == "given"
                else v.member
                if v.domain == Domain()
                else Within(v.member, v.domain)
                for v in variables
            ]
            blocks.append(say("{role}: {all}", role=role.title(), all=_separated(listed)))
    if cut := [name for each in network.statements if each.is_cut for name in each.subjects]:
        words = phrase("{x}", x=joined(notation.members(cut)))
        blocks.append(say("A truncated law is cut to the domain of {x}, and rescaled.", x=words))
    return Section(MODEL, tuple(blocks))


def _separated(items: list[Inline | Phrase]) -> Phrase:
    parts = [
        part for item in items for part in ("; ", *(item if isinstance(item, list) else [item]))
    ]
    return parts[1:]


def conditionals_section(notation: PlateNotation, with_reasons: bool = True) -> Section:
    laws = notation.hierarchy.conditionals.values()
    blocks: list[Block] = [shows(*map(notation.conditional, laws)), *notation.definitions()]
    for reason in filter(None, map(notation.why_unnamed, laws) if with_reasons else ()):
        blocks.append(say("{reason}", reason=reason))
    return Section("Full conditionals", (*blocks, *notation.definitions()))


def integral_words(notation: PlateNotation, step: Integral | NormalBlock) -> Phrase:
    members = joined(notation.members(step.names))
    if isinstance(step, Integral):
        if link := step.law.link:
            return phrase("{x} integrates out, by {name}.", x=members, name=link.family.integral)
        return phrase("{x} is summed out, value by value.", x=members)
    if len(step.names) == 1:
        return phrase("{x} is normal, and integrates out by Gauss's integral.", x=members)
    return phrase("{x} are jointly normal, and integrate out together.", x=members)


def what_is_left(notation: PlateNotation) -> list[Block]:
    """The density of the unknowns that remain, where it is a formula."""
    hierarchy = notation.hierarchy
    remaining = [Symbol(v.name) for v in hierarchy.collapse.remaining]
    if hierarchy.collapse.block or not remaining or not hierarchy.collapse.steps:
        return []
    data = [Symbol(v.name) for v in notation.network.having("observed")]
    logs = hierarchy.marginal.log_prior + hierarchy.marginal.log_likelihood
    line = Relation("propto", (Call.of("p", remaining, data), notation.product_over_plates(logs)))
    return [shows(line), *notation.definitions()]


def route_words(hierarchy: Hierarchy) -> Phrase:
    remaining = hierarchy.collapse.remaining
    evidence = " and the evidence" * hierarchy.is_proper
    if not remaining:
        words = "Nothing remains, so the posterior is exact, with independent draws{evidence}."
    elif hierarchy.needs_chains or hierarchy.ordered_by:
        words = "Markov chains run on {left}, until they agree."
    elif hierarchy.needs_chains is None:
        words = (
            "Quadrature is tried on {left}, for independent draws{evidence}. Failing that, "
            "Markov chains run until they agree."
        )
    else:
        words = "Quadrature on {left} gives independent draws{evidence}, with no Markov chain."
    found = phrase(words, left=joined(v.member for v in remaining), evidence=evidence)
    for plate, key in hierarchy.ordered_by.items():
        found += phrase(
            " If all that is given for the components {k} is alike, they are exchangeable, and "
            "are put in order of {key}.",
            k=Symbol(plate),
            key=hierarchy.network.variables[key].member,
        )
    return found


def posterior_section(notation: PlateNotation, with_formula: bool = True) -> Section:
    hierarchy = notation.hierarchy
    blocks: list[Block] = [
        say("{words}", words=integral_words(notation, step)) for step in hierarchy.collapse.steps
    ]
    if with_formula and (left := what_is_left(notation)):
        blocks += [say("That leaves"), *left]
    return Section("The posterior", (*blocks, say("{words}", words=route_words(hierarchy))))


def hierarchy_facts(hierarchy: Hierarchy) -> dict[str, Any]:
    """For JSON."""
    network, conditionals = hierarchy.network, {}
    for name, law in hierarchy.conditionals.items():
        notation = PlateNotation(hierarchy)
        reason = "" if family_of(law) else "".join(map(inline_text, notation.why_unnamed(law)))
        conditionals[name] = {
            "family": family_of(law),
            "distribution": inline_text(notation.conditional(law)),
            "kernel": inline_text(notation.kernel(law)),
            "definitions": [inline_text(define(*pair)) for pair in notation.mentioned.items()],
            "reason": reason or None,
        }
    return {
        "conditionals": conditionals,
        "integrated_out": [name for step in hierarchy.collapse.steps for name in step.names],
        "remaining": [variable.name for variable in hierarchy.collapse.remaining],
        "plates": {
            p: [v.name for v in network.variables.values() if v.plate == p] for p in network.plates
        },
    }


def network_facts(hierarchy: Hierarchy) -> dict[str, Any]:
    """The keys that a model of one level takes from its likelihood."""
    network = hierarchy.network
    given, stated = network.having("given"), network.having("observed", "given", "unknown")
    return {
        "data": [variable.name for variable in network.having("observed")],
        "parameters": list(network.unknowns),
        "covariates": [variable.name for variable in given if variable.plate],
        "known": [variable.name for variable in given if not variable.plate],
        "domains": {v.name: domain_text(v.member, v.domain) for v in stated},
    }
