"""The direct argument: likelihood times prior, and the name of the result."""

from collections.abc import Iterator

import sympy as sp
from sympy import Expr

from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.space import Space
from conjsym.integrals import families
from conjsym.integrals.table import match
from conjsym.report import answer
from conjsym.report.answer import DATA
from conjsym.report.document import Block, Call, InOrder, Relation, Section, Times, equal, shows
from conjsym.report.notation.laws import family_name, in_words
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import prior_blocks
from conjsym.report.prose import joined, say
from conjsym.report.summary import likelihood_section


def brief_sections(notation: PriorNotation) -> list[Section]:
    model, name = notation.model, in_words(family_name(notation.prior))
    words = "As a function of {theta}, the likelihood of {m} independent observations is"
    likelihood = (
        *likelihood_section(notation).blocks,
        *answer.stacking(model),
        say(words, theta=joined(model.parameters), m=notation["m"]),
        shows(Relation("propto", (Call.of("p", [DATA], model.parameters), _likelihood(notation)))),
    )
    bayes = "The posterior is proportional to the prior times the likelihood."
    if answer.has_free_prior(notation):
        prior: list[Block] = [
            say("Take a prior of the same form:"),
            shows(
                *answer.laws(notation, notation.unprimed),
                _proportional(notation, _prior(notation, notation.unprimed)),
            ),
        ]
        posterior = [
            *product(notation, bayes),
            say("This is again {name}, with", name=name),
            *answer.new_values(notation),
        ]
    elif model.priors:
        prior = list(prior_blocks(notation))
        posterior = [say(bayes), *_own_product(notation, name), *answer.by_statistics(notation)]
    else:
        own = notation.kernel * notation.bounds
        words = "Take a prior of the same form, with the hyperparameters {index}:"
        prior = [say(words, index=joined(notation.index)), shows(_proportional(notation, own))]
        words = bayes + " The exponents add, so it has the same form again, with"
        posterior = [say(words), shows(notation.index_update())]
    sections = {"Likelihood": likelihood, "Prior": prior, "Posterior": posterior}
    if law := answer.predictive_after(notation):
        words = "The next observation's density, averaged over the posterior, gives"
        sections["Predictive"] = [say(words), shows(law)]
    return [Section(title, tuple(blocks)) for title, blocks in sections.items()]


def _own_product(notation: PriorNotation, name: str) -> Iterator[Block]:
    """Where the result has a name: the exponents that give it away."""
    prior, model = notation.prior, notation.model
    if name and not model.has_arrays:
        logs = prior.summary.log_kernel + prior.log_base
        terms = gather(logs, model.parameters, prior.degroot_integrand.space(model.parameters))
        terms.pop(sp.S.One, None)
        whole = notation.product(min(rebuild(terms), logs, key=sp.count_ops))
        whole = whole.as_independent(*model.parameters, as_Add=False)[1] * sp.Mul(
            *prior.summary.bounds
        )
        posterior = Call.of("p", model.parameters, [DATA])
        yield shows(Relation("propto", (posterior, whole.xreplace(notation.observed))))
    if name:
        yield say("The product is the kernel of the {name} law, so", name=name)


def _proportional(notation: PriorNotation, kernel: Expr) -> Relation:
    return Relation("propto", (Call.of("p", notation.model.parameters), kernel))


def _likelihood(notation: PriorNotation) -> Expr:
    summary = notation.prior.summary
    if notation.model.has_arrays or (summary.moments and not notation.fields):
        return (notation.kernel * notation.bounds).xreplace(notation.seen)
    return (notation.product(summary.log_kernel) * sp.Mul(*summary.bounds)).xreplace(
        notation.observed
    )


def _prior(notation: PriorNotation, values: dict[sp.Symbol, Expr]) -> Expr:
    """Bounds that hyperparameters set are part of it. The model's own go without saying."""
    prior, parameters = notation.prior, notation.model.parameters
    space = prior.integrand.space(parameters)
    bounds = [c for p in parameters for c in space[p].conditions(p) if c.has(*values)]
    log_kernel = prior.integrand.log_kernel
    kernel = notation.product(
        log_kernel.xreplace(values) if notation.model.has_arrays else log_kernel
    )
    return (kernel * sp.Mul(*bounds)).xreplace(values)


def product(notation: PriorNotation, lead: str) -> Iterator[Block]:
    """Prior times likelihood, as the prior's kernel with primed letters."""
    factors = [f for f in (_prior(notation, notation.unprimed), _likelihood(notation)) if f != 1]
    posterior = Call.of("p", notation.model.parameters, [DATA])
    yield say(lead)
    yield shows(Relation("propto", (posterior, Times(*factors))))
    yield from [*_squares(notation)] or [say("Collect the exponents:")]
    yield shows(Relation("propto", (posterior, _prior(notation, notation.primed))))


def _squares(notation: PriorNotation) -> Iterator[Block]:
    prior, model = notation.prior, notation.model
    normals = [link for link in prior.chain.links if link.family is families.NORMAL]
    if model.has_arrays or len(normals) != 1 or (link := normals[0]).change.steps:
        return
    x, rows = link.variable, prior.summary.space(model, some_rows=True)
    space = Space({**rows, **prior.integrand.space(model.parameters)})
    held = [
        rebuild({f: c for f, c in gather(kernel, [x], space).items() if f != 1})
        for kernel in (prior.integrand.log_kernel, prior.summary.log_kernel)
    ]
    whole = match(sp.Add(*held), x, space)
    if not whole or whole.family is not families.NORMAL:
        return
    if len(model.parameters) == 1:  # then what the square leaves over is a mere constant
        loc, precision = whole.arguments
        a, b = (notation.after_rows(sp.expand(sp.cancel(e))) for e in (precision, loc * precision))
        exponent = InOrder(Times(-(x**2) / 2, a), Times(x, b))
        yield say("Collect the powers of {x}:", x=x)
        yield shows(Relation("propto", (Call.of("p", [x], [DATA]), sp.exp(exponent))))
        yield say("Complete the square, and drop what is free of {x}:", x=x)
        return
    square = link.family.log_kernel(x, *link.arguments).xreplace(notation.primed)
    rest = [notation.after_rows(sp.factor(whole.constant))] * (whole.constant != 0)
    yield say("In the exponent, complete the square in {x}:", x=x)
    yield shows(equal(InOrder(*map(notation.after_rows, held)), InOrder(square, *rest)))
    yield say("Then collect the exponents:")
