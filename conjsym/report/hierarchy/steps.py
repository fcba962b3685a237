"""The lecture: the joint density, each full conditional, each integral, and the sampler."""

import sympy as sp
from sympy import Symbol

from conjsym.algebra.plates import Route
from conjsym.hierarchy.collapse import Block as NormalBlock
from conjsym.hierarchy.collapse import Integral as Step
from conjsym.hierarchy.conditionals import Conditional, route_to
from conjsym.hierarchy.terms import Term
from conjsym.report.document import (
    Block,
    Call,
    Code,
    InOrder,
    Integral,
    Relation,
    Section,
    define,
    equal,
    shows,
)
from conjsym.report.hierarchy.notation import PlateNotation, in_order, over
from conjsym.report.hierarchy.summary import (
    MODEL,
    integral_words,
    model_section,
    route_words,
    what_is_left,
)
from conjsym.report.notation.laws import in_words, named
from conjsym.report.prose import joined, phrase, say

_JOINT = "The joint density"


def hierarchy_steps(notation: PlateNotation) -> list[Section]:
    hierarchy = notation.hierarchy
    return [
        model_section(notation),
        _joint(notation),
        *(_conditional(notation, law) for law in hierarchy.conditionals.values()),
        *(_integral(notation, step) for step in hierarchy.collapse.steps),
        _sampler(notation),
    ]


def _joint(notation: PlateNotation) -> Section:
    network = notation.network
    factors = [over("prod", notation.factor(s), Route(s.plate)) for s in network.statements]
    whole = Call.of("p", [Symbol(v.name) for v in network.having("observed", "unknown")])
    sign = ":=" if notation.hierarchy.is_proper else "propto"
    blocks = (
        say("Each statement gives one factor for each value of its index."),
        shows(Relation(sign, (whole, in_order(factors)))),
        say(
            "As a function of one unknown, with the rest held fixed, this is proportional to that "
            "unknown's full conditional. So only the factors that hold it matter."
        ),
    )
    return Section(_JOINT, blocks, (MODEL,))


def _conditional(notation: PlateNotation, law: Conditional) -> Section:
    variable, factors = law.variable, []
    for each in (s for s in notation.network.statements if variable.name in s.names):
        whole = Term(
            each.plate,
            sp.Tuple(
                each.log_density,
                *each.conditions,
                variable.member if variable.name in each.subjects else 1,
            ),
        )
        route = route_to(variable, whole, notation.sums) or Route(each.plate)
        factors.append(over("prod", notation.factor(each), route))
    blocks: list[Block] = [
        say(
            "Keep the factors that hold {x}, and of those only what depends on it.",
            x=variable.member,
        ),
        shows(notation.proportional(law, in_order(factors))),
        *notation.definitions(),
    ]
    if law.link:
        inner, family = named(law.link)
        words = "This is the kernel of the {family} law"
        words += ":" if inner == variable.member else " in {inner}, with its Jacobian:"
        blocks.append(say(words, family=in_words(family.family), inner=notation.shown(inner)))
        blocks.append(shows(notation.conditional(law)))
    else:
        blocks.append(say("{why}", why=notation.why_unnamed(law)))
    title = f"The full conditional of {variable.name}"
    return Section(title, (*blocks, *notation.definitions()), (_JOINT,))


def _integral(notation: PlateNotation, step: Step | NormalBlock) -> Section:
    blocks: list[Block] = [say("{words}", words=integral_words(notation, step))]
    if isinstance(step, NormalBlock):
        blocks += _gauss(notation, step)
    elif step.law.link:
        law = step.law
        domain = law.domain.substitute({s: notation.shown(s) for s in law.domain.free_symbols})
        integral = Integral.of(notation.product(law.log_kernel), law.variable.member, domain)
        blocks.append(shows(equal(integral, notation.product(step.log_total))))
    else:
        blocks.append(
            say("Its factors give way to {total}.", total=notation.product(step.log_total))
        )
    title = f"Integrating out {', '.join(step.names)}"
    return Section(title, (*blocks, *notation.definitions()), (_JOINT,))


def _gauss(notation: PlateNotation, block: NormalBlock) -> list[Block]:
    taken = {*notation.network.variables, *notation.sums.definitions}
    q, v, precision = (Symbol(next(n for n in names if n not in taken)) for names in _LETTERS)
    squares = (
        over("sum", notation.shown(square.value), Route(square.plate)) for square in block.squares
    )
    size, least = Call.of("dim", [v]), Call.of("min", [q])
    total = (2 * sp.pi) ** (size / 2) * sp.exp(-least / 2) / sp.sqrt(Call.of("det", [precision]))
    return [
        say(
            "Write {v} for all their entries. The joint density holds {v} only through "
            "{kernel}, with",
            v=v,
            kernel=sp.exp(-q / 2),
        ),
        shows(define(q, InOrder(*squares))),
        *notation.definitions(),
        say(
            "This is quadratic in {v}. If {P} is half its matrix of second derivatives, completing "
            "the square gives the integral {total}. The module works that out in numbers, one "
            "group at a time, so it never forms {P} whole.",
            v=v,
            P=precision,
            total=total,
        ),
    ]


_LETTERS = ("Q", "R", "Q0"), ("v", "u", "v0"), ("P", "A", "P0")


def _sampler(notation: PlateNotation) -> Section:
    hierarchy = notation.hierarchy
    laws = hierarchy.conditionals.values()
    unnamed = [law.variable.member for law in laws if not (law.link or law.values)]
    stepped = phrase(" A Metropolis step stands in for a draw of {x}.", x=joined(unnamed))
    blocks: list[Block] = [
        say(
            "Gibbs's sampler goes round the full conditionals, each time with the newest values of "
            "the rest: {order}.{stepped} That is the module's {gibbs}.",
            order=joined(law.variable.member for law in laws),
            stepped=stepped if unnamed else "",
            gibbs=Code("gibbs"),
        )
    ]
    if left := what_is_left(notation):
        blocks += [say("The integrals leave"), *left]
    words = "The module's {name} does better. {route}" if hierarchy.collapse.steps else "{route}"
    blocks.append(say(words, name=Code("Posterior"), route=route_words(hierarchy)))
    if gone := [name for step in reversed(hierarchy.collapse.steps) for name in step.names]:
        words = "One draw from each law that was integrated then brings back {gone}."
        blocks.append(say(words, gone=joined(notation.members(gone))))
    return Section("The sampler", tuple(blocks), (_JOINT,))
