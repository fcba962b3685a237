"""The last steps: the update, what it means, and the evidence."""

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.integrals import families
from conjsym.integrals.match import Match
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.report import brief
from conjsym.report.answer import DATA, has_free_prior, predictive_law, where
from conjsym.report.document import (
    Block,
    Call,
    InOrder,
    Relation,
    Section,
    Times,
    define,
    equal,
    shows,
)
from conjsym.report.notation.laws import named
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import joined, say
from conjsym.report.steps import titles
from conjsym.report.steps.likelihood import bases, g_of
from conjsym.report.steps.prior import kernel_title


def update(notation: PriorNotation) -> Section:
    prior = notation.prior
    new = map(notation.seen.__getitem__, notation.index)
    product = sp.Mul(g_of(notation), g_of(notation, *new), evaluate=False)
    blocks: list[Block] = [
        say(
            "By Bayes' theorem the posterior after {m} real observations is proportional to the "
            "prior times their likelihood. The factor {f} cancels, and in the product of the two "
            "factors {g} the exponents add{bounds}:",
            bounds=" and the tighter bound holds" if prior.factorization.extremes else "",
            **notation.letters,
        ),
        shows(equal(product, g_of(notation, *notation.updated_index()))),
        say(
            "So the index moves as follows:"
            if prior.model.priors
            else "So the posterior is in the same family, which is what conjugate means:"
        ),
        shows(notation.index_update()),
    ]
    if not prior.textbook:
        return Section(titles.UPDATE, tuple(blocks), (kernel_title(notation),))
    if has_free_prior(notation):
        blocks += brief.product(notation, "In the textbook's letters, the same product is")
    lead = "Each primed letter is the new value:" if has_free_prior(notation) else "That is,"
    blocks += [say(lead), shows(*(line for line in notation.updates() if len(set(line.sides)) > 1))]
    blocks += where([*map(_as_residuals, notation.centred_by_rows())])
    return Section(titles.UPDATE, tuple(blocks), (kernel_title(notation), titles.FAMILY))


def _as_residuals(line: Relation) -> Relation:
    """x^2 (y/x - b)^2 as (y - b x)^2, which has a value at x = 0 too."""

    def is_weighted_square(e: Expr) -> bool:
        squares = e.is_Mul and all(f.is_Pow and f.exp == 2 for f in e.args)
        return bool(squares and sum(f.base.is_Add for f in e.args) == 1)

    def merged(e: Expr) -> Expr:
        return sp.expand_mul(sp.Mul(*(f.base for f in e.args))) ** 2

    name, *values = line.sides
    tidied = sp.Tuple(*values).replace(is_weighted_square, merged)
    return Relation(line.sign, (name, *tidied))


def meaning(notation: PriorNotation) -> Section:
    prior, n = notation.prior, notation["n"]
    words = "The update treats {index} just as it treats the statistics of real observations. "
    words += "So the prior "
    if notation.kernel.has(n):
        words += "is what a flat one in {theta} becomes after {n} imagined observations. "
        words += "In other parameters another prior is flat, and the count differs."
    else:
        words += (
            "is what a flat one in {theta} becomes after imagined observations with those totals, "
        )
        words += "however many there are."
    index = notation.index if notation.kernel.has(n) else notation.ys
    blocks: list[Block] = [
        say(words, index=joined(index), theta=joined(prior.model.parameters), n=n)
    ]
    if prior.textbook:
        start = {
            notation.fields[field]: value.xreplace(notation.imagined)
            for field, value in prior.textbook.start.items()
        }
        blocks += [
            say("In the textbook's letters, those observations give"),
            shows(*map(define, start, start.values())),
        ]
        counting = [
            sp.expand((letter - value.xreplace({n: sp.S.Zero})) / slope)
            for letter, value in start.items()
            if not value.has(*notation.ys) and not value.atoms(sp.Function)
            if (slope := value.diff(n)) != 0 and slope.is_number
        ]
        if counting and n not in start.values():
            words = "By that measure, the prior weighs as much as {k} observations."
            blocks.append(say(words, k=counting[0]))
    return Section(titles.MEANING, tuple(blocks), (titles.UPDATE,))


def weighted_average(link: Match, prior: ConjugatePrior) -> tuple[Expr, Expr, Expr, Expr] | None:
    """The mean as top/bottom, with what the rows add to each, if they add to them."""
    assert prior.textbook is not None
    parameters = prior.model.parameters
    if link.truncated or link.family.mean is None or link.family.support is None:
        return None
    mean = link.family.mean(*link.bounds, *link.arguments)
    if named(link)[0] != link.change.expression:
        mean = families.BETA.mean(*link.bounds, *link.arguments)  # type: ignore[misc]
    top, bottom = sp.fraction(mean)
    if link.family is families.NORMAL:
        bottom = link.arguments[1].as_independent(*parameters)[0]
        top = mean * bottom
    if top.has(*parameters) or bottom.has(*parameters):
        return None
    gains = [sp.cancel(part.xreplace(prior.textbook.update) - part) for part in (top, bottom)]
    of_prior = [s for s, value in prior.textbook.definitions.items() if value.has(*prior.fields)]
    if any(gain == 0 or gain.has(*prior.fields, *of_prior) for gain in gains):
        return None
    return top, bottom, *gains


def average(notation: PriorNotation) -> Section | None:
    prior = notation.prior
    links = list(prior.chain.links) if prior.textbook else []
    links = [link for link in links if link.family is families.NORMAL] or links
    letter = notation["w"]
    blocks: list[Block] = []
    for link in links:
        if not (found := weighted_average(link, prior)):
            continue
        top, bottom, more_top, more_bottom = map(notation.after_rows, found)
        variable = named(link)[0]
        weight = Symbol(f"{letter}_{link.variable}" if blocks else letter.name, real=True)
        parts = (
            Times(weight, sp.factor_terms(sp.cancel(top / bottom))),
            Times(1 - weight, more_top / more_bottom),
        )
        posterior_mean = (top + more_top) / (bottom + more_bottom)
        share = bottom / (bottom + more_bottom)
        blocks += [
            say(
                "The posterior mean of {x}{exists} is a weighted average of the prior mean and "
                "what the observations alone would suggest. The prior's weight {w} falls as "
                "observations arrive:",
                x=variable,
                exists=", where the prior has a mean," if bottom.as_coeff_Add()[0] < 0 else "",
                w=weight,
            ),
            shows(
                equal(Call.of("E", [variable], [DATA]), posterior_mean, InOrder(*parts)),
                define(weight, min(share, sp.factor_terms(sp.cancel(share)), key=sp.count_ops)),
            ),
        ]
    return Section(titles.AVERAGE, tuple(blocks), (titles.UPDATE,)) if blocks else None


def evidence(notation: PriorNotation) -> Section:
    prior, m = notation.prior, notation["m"]
    ratio = Call.of(notation["K"], notation.updated_index()) / notation.normalizer
    if prior.factorization.log_base != 0:
        front = bases(notation, m)
        # A product sign would seem to take in whatever followed it.
        ratio = Times(ratio, front) if hasattr(front, "is_open_ended") else Times(front, ratio)
    blocks: list[Block] = [
        say(
            "The evidence is the likelihood of the observations, averaged over the prior. The "
            "integrand is the product in the update, so the result is a ratio of normalizers:"
        ),
        shows(equal(Call.of("p", [DATA], notation.index), ratio)),
    ]
    if has_free_prior(notation) and not prior.model.priors:
        theta = prior.model.parameters
        rule = Call.of("p", [DATA], theta) * Call.of("p", theta) / Call.of("p", theta, [DATA])
        words = (
            "For textbook hyperparameters that no imagined observations give, use Bayes' rule at "
            "any one value of the parameters: the evidence is {rule}."
        )
        blocks.append(say(words, rule=rule))
    predictive = predictive_law(notation, notation.unprimed)
    if notation.model.distribution:
        blocks.append(
            say(
                "To predict a new observation, put {one} in this formula, and use the posterior's "
                "hyperparameters.{then}",
                one=Relation("=0", (m, S.One)),
                then=" With the letters at their updated values, the result is"
                if predictive
                else "",
            )
        )
    if predictive:
        blocks.append(shows(predictive))
    return Section(titles.EVIDENCE, tuple(blocks), (titles.INTEGRAL, titles.UPDATE))
