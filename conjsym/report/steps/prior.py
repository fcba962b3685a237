"""The middle steps: DeGroot's prior, its normalizer, and the family that it belongs to."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.space import Domain
from conjsym.integrals import families
from conjsym.integrals.match import Match
from conjsym.report import summary
from conjsym.report.document import (
    Block,
    Call,
    Code,
    Condition,
    Integral,
    Section,
    define,
    equal,
    shows,
)
from conjsym.report.notation.laws import family_name, in_words, law, textbook_law
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import base_call
from conjsym.report.prose import Phrase, joined, phrase, say
from conjsym.report.steps import titles
from conjsym.report.steps.likelihood import g_of


def degroot(notation: PriorNotation) -> Section:
    prior, parameters = notation.prior, notation.model.parameters
    kernel = g_of(notation) * sp.Mul(*(base_call(notation, own) for own in notation.model.priors))
    space, total = prior.degroot_integrand.space(parameters), kernel
    inside_out = list(reversed(parameters))
    if not any(space[p].free_symbols & set(parameters) for p in parameters):
        # Any order will do, so it is the one in which the next step works.
        worked = [link.variable for link in reversed(prior.degroot.links)]
        inside_out = worked + [p for p in inside_out if p not in worked]
    for parameter in inside_out:
        total = Integral.of(total, parameter, space[parameter].substitute(notation.imagined))
    density = Call.of("p", parameters, notation.index)
    lines = shows(define(density, kernel / notation.normalizer), define(notation.normalizer, total))
    if notation.model.priors:
        words = (
            "By Bayes' theorem the posterior is this prior times {g}, over its total. Whatever the "
            "prior, the observations enter only through {index}, so that is a posterior index in "
            "Orbanz's sense (Definition 4), and {n} at 0 gives the prior back:"
        )
        blocks = say(words, index=sp.Tuple(*notation.index), **notation.letters), lines
        return Section(titles.INDEX, blocks, (titles.NEYMAN, titles.OWN_PRIOR))
    words = (
        "DeGroot's construction reads {g} as a function of the parameters and divides it by "
        "its total. The result is the posterior that a flat prior would have after {n} "
        "imagined observations:"
    )
    return Section(titles.DEGROOT, (say(words, **notation.letters), lines), (titles.NEYMAN,))


def kernel_title(notation: PriorNotation) -> str:
    return titles.INDEX if notation.model.priors else titles.DEGROOT


def normalizer(notation: PriorNotation) -> Section:
    chain = notation.prior.degroot
    blocks = list(_centring(notation))
    if len(notation.model.parameters) > 1 and chain.links:
        blocks.append(
            say(
                "The integrand is not negative, so by Tonelli's theorem the parameters can be "
                "integrated out one at a time, each time setting aside the factors that hold none."
            )
        )
    # A lone integral that sets nothing aside is the normalizer, and need not be said twice.
    lone = len(chain.links) == 1 and not chain.blocks
    whole = lone and _value(chain.links[0], notation) == notation.normalizer_value
    for link in reversed(chain.links):
        sides = _working(link, notation)
        if whole:
            sides.insert(0, notation.normalizer)
        blocks += [_method(link, notation), shows(equal(*sides))]
    for block in chain.blocks:
        words = (
            "No closed form was found for the total over {variables}, so the generated module "
            "computes it numerically. The update below is exact all the same."
        )
        if block.parts:
            words = "A mixture's total is the sum of its components' totals, each with its weight."
        blocks.append(say(words, variables=joined(block.domains)))
    if not whole:
        if chain.links:
            blocks.append(say("Putting the factors together,"))
        blocks.append(shows(equal(notation.normalizer, notation.normalizer_value)))
    which = "posterior" if notation.model.priors else "prior"
    blocks.append(say("The {which} is proper {when}.", which=which, when=_propriety(notation)))
    return Section(titles.INTEGRAL, tuple(blocks), (kernel_title(notation),))


def _centring(notation: PriorNotation) -> Iterator[Block]:
    prior = notation.prior
    if not (centred := notation.centred_by_sums()):
        return
    yield say("Centre the totals. Write" if prior.summary.moments else "For short, write")
    yield shows(*centred)
    for block in prior.summary.moments:
        if block.weight != 1:
            means = joined(notation.imagined[mean] for mean in block.means.values())
            yield say(
                "In {means}, each observation has the weight {w}.", means=means, w=block.weight
            )
    if prior.summary.moments and not prior.summary.bounds:
        squared = all(_has_square(prior.summary.log_kernel, p) for p in _normal_variables(notation))
        yield say("Completing the square then gives" if squared else "Then")
        yield shows(equal(g_of(notation), notation.imagine(prior.summary.log_kernel)))


def _normal_variables(notation: PriorNotation) -> list[Symbol]:
    links = notation.prior.degroot.links
    return [link.variable for link in links if link.family is families.NORMAL]


def _has_square(e: Expr, variable: Symbol) -> bool:
    return any(p.exp == 2 and p.base.is_Add and p.has(variable) for p in e.atoms(sp.Pow))


def _propriety(notation: PriorNotation) -> Phrase:
    chain = notation.prior.degroot
    if chain.divergent or not chain.blocks or chain.closed_form:
        return summary.propriety(notation)
    conditions = [Condition(c.xreplace(notation.imagined)) for c in chain.conditions]
    return phrase(
        "when {conditions}, which the module checks numerically",
        conditions=joined([*conditions, "this total is finite"]),
    )


def _inner(link: Match, notation: PriorNotation) -> Symbol:
    return Symbol(notation["u"].name, positive=link.bounds[0].is_nonnegative or None)


def _needs_square(link: Match) -> bool:
    return link.family is families.NORMAL and not _has_square(link.integrand, link.variable)


def _method(link: Match, notation: PriorNotation) -> Block:
    change = link.change
    kind = "sum" if link.domain.discrete else "integral"
    known = link.family.integral
    if link.truncated:
        known += ", over part of its range"
    if not change.steps and _needs_square(link):
        return say(
            "Complete the square in {x}. What remains is {known}:", x=link.variable, known=known
        )
    if not change.steps:
        return say("Over {x}, this is {known}:", x=link.variable, known=known)
    jacobian: Phrase = []
    if not link.domain.integer and change.slope != 1:
        jacobian = phrase(
            ", whose Jacobian is {slope}", slope=change.slope.xreplace(notation.imagined)
        )
    return say(
        "In the {kind} over {x}, substitute {u}{jacobian}. It becomes {known}:",
        kind=kind,
        x=link.variable,
        u=define(_inner(link, notation), change.expression.xreplace(notation.imagined)),
        jacobian=jacobian,
        known=known,
    )


def _value(link: Match, notation: PriorNotation) -> Expr:
    return notation.imagine(link.constant + link.log_total)


def _working(link: Match, notation: PriorNotation) -> list[Expr]:
    """The integral as it stands, in its standard form if that is news, and its value."""
    variable, domain = link.variable, link.domain.substitute(notation.imagined)
    sides = [Integral.of(notation.imagine(link.integrand), variable, domain)]
    if link.change.steps:
        variable = _inner(link, notation)
        domain = Domain(*link.bounds, integer=link.domain.integer).substitute(notation.imagined)
    if link.change.steps or _needs_square(link) or link.family is families.VON_MISES:
        kernel = notation.imagine(link.family.log_kernel(variable, *link.arguments))
        sides.append(notation.imagine(link.constant) * Integral.of(kernel, variable, domain))
    return [*sides, _value(link, notation)]


def family(notation: PriorNotation) -> Section | None:
    prior, parameters = notation.prior, notation.model.parameters
    links = prior.degroot.named_links
    if not links:
        return None
    if prior.degroot.blocks:
        lead = "The prior as a whole has no name, but part of it is a known distribution:"
    else:
        which = "Each of those integrands" if len(links) > 1 else "That integrand"
        under = "given the observations" if notation.model.priors else "under the prior"
        lead = f"{which} is the kernel of a known distribution, so {under}"
    laws = shows(*(law(link, notation.imagined, parameters) for link in links))
    textbook = _textbook(notation) if prior.textbook else ()
    return Section(titles.FAMILY, (say(lead), laws, *textbook), (titles.INTEGRAL,))


def _textbook(notation: PriorNotation) -> Iterator[Block]:
    prior, parameters, fields = notation.prior, notation.model.parameters, notation.fields
    log_density = prior.integrand.log_kernel - prior.chain.log_constant
    density = notation.product(
        log_density.xreplace(fields) if notation.model.has_arrays else log_density
    )
    # Bounds that hyperparameters set are part of the density; the model's own go without saying.
    space = prior.integrand.space(parameters)
    bounds = [c for p in parameters for c in space[p].conditions(p) if c.has(*fields)]
    yield say(
        "The prior itself is in this {name} family, so its own symbols serve as hyperparameters:"
        if set(fields) <= set(notation.model.knowns)
        else "Textbooks free the arguments of this {name} family, which allows more priors:",
        name=in_words(family_name(prior)),
    )
    yield shows(
        *(textbook_law(link, prior, notation.unprimed) for link in prior.chain.links),
        define(
            Call.of("p", parameters, fields.values()),
            (density * sp.Mul(*bounds)).xreplace(fields),
        ),
    )
    if notation.model.priors and prior.textbook:
        start = {
            fields[field]: value.xreplace(notation.imagined)
            for field, value in prior.textbook.start.items()
            if field not in notation.model.knowns
        }
        if start:
            yield say("Here")
            yield shows(*map(define, start, start.values()))
    sentences = []
    if needs := [Condition(c.xreplace(fields)) for c in prior.chain.conditions]:
        sentences.append(phrase("It needs {needs}.", needs=joined(needs)))
    if renamed := {
        f.name.replace("_root", ""): letter for f, letter in fields.items() if f.name != letter.name
    }:
        sentences.append(
            phrase(
                "In the generated module, {letters} {are} called {names}.",
                letters=joined(renamed.values()),
                are="are" if len(renamed) > 1 else "is",
                names=joined(map(Code, renamed)),
            )
        )
    if sentences:
        yield say("{all}", all=[part for words in sentences for part in (" ", *words)][1:])
