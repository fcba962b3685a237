"""The worked derivation, written from the same record that produced the result."""

import re
from collections.abc import Iterator, Mapping

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra.space import Domain
from conjsym.algebra.text import merge_constant_logs, reading_order
from conjsym.analysis.refutation import Obstruction
from conjsym.integrals import families
from conjsym.integrals.match import Match
from conjsym.integrals.total import exponentiate
from conjsym.priors.conjugate import ConjugatePrior
from conjsym.report import refutations, summary
from conjsym.report.document import (
    Block,
    Call,
    Code,
    Condition,
    Inline,
    InOrder,
    Integral,
    OverRows,
    Relation,
    Section,
    Times,
    define,
    equal,
    joined,
    says,
    shows,
)
from conjsym.report.notation import Notation, PriorNotation, family_name, law, named

DENSITY, LOGARITHM, SPLIT = "The density", "Its logarithm", "Data and parameters apart"
NEYMAN, DEGROOT, INTEGRAL = "Neyman's factorization", "DeGroot's prior", "The normalizer"
FAMILY, UPDATE, MEANING = "The family", "The update", "What the hyperparameters mean"
AVERAGE, EVIDENCE = "The posterior mean", "Evidence and prediction"


def opening(notation: Notation) -> list[Section]:
    model = notation.model
    density = summary.likelihood_section(notation)
    rows = "Rows are independent given " + (
        "the parameters" if len(model.parameters) > 1 else "the parameter"
    )
    lead = says(
        f"{rows}, and each has the {'density' if model.distribution else 'likelihood'}".replace(
            "density",
            "mass function" if all(model.space[d].discrete for d in model.data) else "density",
        )
    )
    why: list[Inline] = [
        "The logarithm turns the product into a sum. A factor is split off only where its sign is "
        "known on these domains."
    ]
    if model.censoring:
        why.append(
            " A censored row contributes the chance of exceeding its value, in place of the "
            "density."
        )
    return [
        Section(DENSITY, (lead, *density.blocks)),
        Section(
            LOGARITHM,
            (
                says(why),
                shows(equal(sp.log(notation.likelihood, evaluate=False), model.log_likelihood)),
            ),
            (DENSITY,),
        ),
    ]


def prior_steps(notation: PriorNotation) -> list[Section]:
    sections = [_split(notation), _neyman(notation), _degroot(notation), _normalizer(notation)]
    if notation.prior.degroot.divergent:
        return sections
    later = [
        _family(notation),
        _update(notation),
        _meaning(notation),
        _average(notation),
        _evidence(notation),
    ]
    return sections + [section for section in later if section]


def _split(notation: PriorNotation) -> Section:
    prior = notation.prior
    factorization, dimension = prior.factorization, prior.factorization.dimension
    products = [Times(term.statistic, term.natural) for term in factorization.terms]
    phi = factorization.log_partition
    terms = [
        *products,
        sp.Mul(-1, phi, evaluate=False) if phi.is_Add else -phi,
        *reading_order(merge_constant_logs(factorization.log_base)),
    ]
    blocks: list[Block] = [
        says(
            "Multiply out and gather like terms, until each is a function of the row times a "
            "function of the parameters, or of one of them alone."
        ),
        shows(
            equal(
                sp.log(notation.likelihood, evaluate=False),
                InOrder(*(term for term in terms if term != 0)),
            )
        ),
        says(
            "That is the form ",
            equal(notation.likelihood, summary.canonical_form(notation)),
            ", with the statistic ",
            notation["S"],
            *([", the natural parameter ", notation["eta"]] if factorization.terms else []),
            ", the log-partition ",
            notation["phi"],
            " and the base ",
            notation["h"],
            ":",
        ),
        shows(*summary.factor_lines(notation)),
    ]
    if factorization.extremes:
        blocks.append(
            says(
                "The support moves with the parameters, so this is no exponential family. But "
                "every row lies inside it if the most extreme one does, so a minimum or maximum "
                f"stands for them all. The statistic has dimension {dimension}."
            )
        )
    elif dimension > 1:
        blocks.append(
            says(
                "These functions of the row are linearly independent, and so are their "
                f"multipliers, so no fewer than {dimension} statistics will do."
            )
        )
    if factorization.covariate_terms:
        blocks.append(
            says(
                "The log-partition depends on the row's covariates, so their totals are "
                "statistics too."
            )
        )
    if prior.identifiability.curved:
        blocks.append(
            says("There are more natural parameters than parameters, so the family is curved.")
        )
    return Section(SPLIT, tuple(blocks), (LOGARITHM,))


def _g(notation: PriorNotation, *index: Expr) -> Call:
    return Call.of(notation["g"], [*(index or notation.index), *notation.model.parameters])


def _bases(notation: PriorNotation, count: Expr) -> Expr:
    """The product of h over so many rows."""
    log_base = notation.prior.factorization.log_base
    if log_base.has(*notation.model.columns):
        return OverRows.of("prod", notation.product(log_base), count)
    return exponentiate(sp.expand_mul(count * merge_constant_logs(log_base)))


def _neyman(notation: PriorNotation) -> Section:
    n, f = notation["n"], notation["f"]
    totals = zip(notation.ys, notation.kinds, notation.statistics, strict=True)
    inside: list[Inline] = (
        [" The product is 0 unless ", *summary.support_of(notation), "."]
        if notation.prior.summary.bounds
        else []
    )
    return Section(
        NEYMAN,
        (
            says(
                "For ",
                n,
                " rows the likelihoods multiply, so the exponents add, and the rows meet the "
                "parameters only through",
            ),
            shows(*(define(y, OverRows.of(kind, s, n)) for y, kind, s in totals)),
            says(
                "The joint likelihood is a factor ",
                f,
                " free of the parameters, times a factor ",
                notation["g"],
                " that sees the rows only through these totals:",
            ),
            shows(
                equal(OverRows.of("prod", notation.likelihood, n), f * _g(notation)),
                define(
                    f,
                    _bases(notation, n),
                ),
                define(_g(notation), notation.kernel),
            ),
            says(
                "By Neyman's factorization theorem, ",
                sp.Tuple(*notation.index),
                " is sufficient.",
                inside,
            ),
        ),
        (SPLIT,),
    )


def _degroot(notation: PriorNotation) -> Section:
    model, integrand = notation.model, notation.prior.degroot_integrand
    space, total = integrand.space(model.parameters), _g(notation)
    for parameter in reversed(model.parameters):
        domain = space[parameter]
        total = Integral.of(total, parameter, domain.substitute(notation.imagined))
    return Section(
        DEGROOT,
        (
            says(
                "DeGroot's construction reads ",
                notation["g"],
                " as a function of the parameters and divides it by its total. It is the "
                "posterior that a flat prior would have after ",
                notation["n"],
                " imagined rows.",
            ),
            shows(
                define(
                    Call.of("p", model.parameters, notation.index),
                    _g(notation) / notation.normalizer,
                ),
                define(notation.normalizer, total),
            ),
        ),
        (NEYMAN,),
    )


def _normalizer(notation: PriorNotation) -> Section:
    chain = notation.prior.degroot
    blocks: list[Block] = []
    if centred := notation.centred_by_sums():
        blocks += [says("Completing the square is easier in centred totals:"), shows(*centred)]
    if len(notation.model.parameters) > 1 and chain.links:
        blocks.append(
            says(
                "The integrand is positive, so by Tonelli's theorem the parameters can be "
                "integrated out one at a time."
            )
        )
    for link in reversed(chain.links):
        blocks += _integration(link, notation)
    for block in chain.blocks:
        blocks.append(
            says(
                "What is left, in ",
                joined(block.domains),
                ", is no integral of our table under any change of variable that was tried. The "
                "generated module computes it numerically; the update below is exact all the same.",
            )
        )
    blocks += [says("So"), shows(equal(notation.normalizer, notation.normalizer_value))]
    blocks.append(says("The prior is proper ", summary.propriety(notation), "."))
    return Section(INTEGRAL, tuple(blocks), (DEGROOT,))


def _integration(link: Match, notation: PriorNotation) -> Iterator[Block]:
    def shown(log_value: Expr) -> Expr:
        return notation.product(log_value).xreplace(notation.imagined)

    variable, change, u = (
        link.variable,
        link.change,
        Symbol(notation["u"].name, positive=link.bounds[0].is_nonnegative or None),
    )
    words: list[Inline] = ["In ", variable, ", "]
    domain = link.domain.substitute(notation.imagined)
    sides = [Integral.of(shown(link.integrand), variable, domain)]
    front = shown(link.constant)
    if change.steps:
        words += ["substitute ", define(u, change.expression.xreplace(notation.imagined))]
        words += (
            [] if link.domain.integer or change.slope == 1 else [", with Jacobian ", change.slope]
        )
        words.append(". Then ")
    bounds = Domain(*link.bounds, integer=link.domain.integer).substitute(notation.imagined)
    inner = u if change.steps else variable
    standard = Integral.of(
        shown(link.family.log_kernel(inner, *link.arguments)),
        inner,
        bounds if change.steps else domain,
    )
    if link.family is families.NORMAL:
        words.append("complete the square, and " if not change.steps else "")
    yield says(
        words, f"this is {link.family.integral}{', over part of its range' * link.truncated}:"
    )
    sides += [front * standard] * bool(
        change.steps or link.family in (families.NORMAL, families.VON_MISES)
    )
    yield shows(equal(*sides, shown(link.constant + link.log_total)))


def _family(notation: PriorNotation) -> Section | None:
    prior, parameters = notation.prior, notation.model.parameters
    if not prior.degroot.named_links:
        return None
    lead = "Each integral above is the one that normalizes a known distribution, so under the prior"
    lead = (
        lead
        if len(prior.degroot.named_links) > 1
        else "That integral is the one that normalizes a known distribution, so under the prior"
    )
    blocks: list[Block] = [
        says(lead),
        shows(*(law(link, notation.imagined, parameters) for link in prior.degroot.named_links)),
    ]
    if prior.textbook:
        letters = list(notation.fields.values())
        kernel = notation.product(prior.integrand.log_kernel - prior.chain.log_constant).xreplace(
            notation.fields
        )
        blocks += [
            says(
                f"Textbooks let the arguments of this {in_words(family_name(prior))} family vary "
                "freely:"
            ),
            shows(
                *(law(link, notation.fields, parameters) for link in prior.chain.links),
                define(Call.of("p", parameters, letters), kernel),
            ),
        ]
        needs = [Condition(c.xreplace(notation.fields)) for c in prior.chain.conditions]
        differing = [
            (field, letter)
            for field, letter in notation.fields.items()
            if field.name != letter.name
        ]
        fields: list[Inline] = [
            " In the generated module, ",
            *joined(letter for _, letter in differing),
            f" {'are' if len(differing) > 1 else 'is'} called ",
            *joined(Code(f.name) for f, _ in differing),
            ".",
        ]
        blocks.append(
            says(["It needs ", *joined(needs), "."] if needs else [], fields if differing else [])
        )
    return Section(FAMILY, tuple(blocks), (INTEGRAL,))


def in_words(family: str | None) -> str:
    """NormalInverseGamma as normal-inverse-gamma."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", family or "").lower().replace(" x ", " by ")
    return re.sub(r"pareto|gaussian|dirichlet|mises|student", lambda name: name[0].title(), words)


def _update(notation: PriorNotation) -> Section:
    rule = summary.index_update(notation)
    new = [notation["m"], *map(notation.over_rows, notation.kinds, notation.statistics)]
    blocks: list[Block] = [
        says(
            "By Bayes' theorem the posterior after ",
            notation["m"],
            " rows is proportional to the prior times their likelihood. The factor ",
            notation["f"],
            " cancels, and the exponents of the two factors ",
            notation["g"],
            " add:",
        ),
        shows(
            equal(
                sp.Mul(_g(notation), _g(notation, *new), evaluate=False),
                _g(notation, *summary.updated_index(notation)),
            )
        ),
        says("So the posterior is in the same family, which is what conjugate means:"),
        shows(rule),
    ]
    if notation.prior.textbook:
        blocks += [
            says("The same product, with the free arguments, gives"),
            shows(*notation.updates()),
        ]
        if centred := notation.centred_by_rows():
            blocks += [says("where"), shows(*centred)]
    return Section(
        UPDATE, tuple(blocks), (DEGROOT, FAMILY) if notation.prior.textbook else (DEGROOT,)
    )


def _meaning(notation: PriorNotation) -> Section:
    prior, n = notation.prior, notation["n"]
    blocks: list[Block] = [
        says(
            "The update treats ",
            n,
            " and ",
            joined(notation.ys),
            " just as it treats real rows, so the prior is worth ",
            n,
            " imagined rows with those totals.",
        )
    ]
    if prior.textbook:
        start = {
            notation.fields[f]: value.xreplace(notation.imagined)
            for f, value in prior.textbook.start.items()
        }
        blocks += [
            says("In the textbook's letters, those rows give"),
            shows(*map(define, start, start.values())),
        ]
        for letter, value in start.items():
            slope = (
                value.diff(n)
                if not value.has(*notation.ys) and not value.atoms(sp.Function)
                else S.Zero
            )
            if slope != 0 and slope.is_number and n not in start.values():
                blocks.append(
                    says(
                        "So a prior with a given ",
                        letter,
                        " weighs as much as ",
                        sp.expand((letter - value.xreplace({n: 0})) / slope),
                        " rows.",
                    )
                )
                break
    return Section(MEANING, tuple(blocks), (UPDATE,))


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
    if any(gain == 0 or gain.has(*prior.fields) for gain in gains):
        return None
    return top, bottom, *gains


def _average(notation: PriorNotation) -> Section | None:
    prior = notation.prior
    blocks: list[Block] = []
    links = list(prior.chain.links) if prior.textbook else []
    links = [link for link in links if link.family is families.NORMAL] or links
    weight = Symbol(notation.names.fresh("w", "omega"), real=True)
    for link in links:
        if found := weighted_average(link, prior):
            top, bottom, more_top, more_bottom = (
                e.xreplace(notation.fields | notation.observed) for e in found
            )
            variable, share = (
                named(link)[0],
                weight if not blocks else Symbol(f"{weight}_{link.variable}", real=True),
            )
            before, estimate = sp.cancel(top / bottom), more_top / more_bottom
            exists: list[Inline] = (
                [", where the prior has a mean,"] * bottom.is_Add * bottom.has(S.NegativeOne)
            )
            blocks += [
                says(
                    "The posterior mean of ",
                    variable,
                    exists,
                    " is a weighted average of the prior mean and what the rows alone would "
                    "suggest. The prior's weight ",
                    share,
                    " falls as rows arrive:",
                ),
                shows(
                    equal(
                        Call.of("E", [variable], [Symbol("rows")]),
                        (top + more_top) / (bottom + more_bottom),
                        InOrder(
                            Times(share, before),
                            Times(1 - share, estimate),
                        ),
                    ),
                    define(share, bottom / (bottom + more_bottom)),
                ),
            ]
    return Section(AVERAGE, tuple(blocks), (UPDATE,)) if blocks else None


def _evidence(notation: PriorNotation) -> Section:
    prior, model, m = notation.prior, notation.model, notation["m"]
    after = Call.of(notation["K"], summary.updated_index(notation))
    blocks: list[Block] = [
        says(
            "The evidence is the likelihood averaged over the prior. The integrand is again a ",
            notation["g"],
            ", so the integral is a ratio of normalizers:",
        ),
        shows(
            equal(
                Call.of("p", [Symbol("rows")], notation.index),
                Times(_bases(notation, m), after / notation.normalizer)
                if prior.factorization.log_base != 0
                else after / notation.normalizer,
            )
        ),
    ]
    if model.distribution:
        blocks.append(
            says(
                "The predictive density of a new row is the same formula with ",
                Relation("=0", (m, S.One)),
                ", taken at the posterior's hyperparameters.",
            )
        )
    if prior.predictive and prior.textbook:
        blocks += [
            says("As a function of the new row it is a known distribution:"),
            shows(law(prior.predictive, notation.fields)),
        ]
    return Section(EVIDENCE, tuple(blocks), (INTEGRAL, UPDATE))


def refutation_steps(
    notation: Notation,
    obstruction: Obstruction,
    remedies: Mapping[tuple[Symbol, ...], ConjugatePrior],
) -> list[Section]:
    witness, theorem, update = (
        "A term that cannot split",
        "No sufficient statistic",
        "No finite update",
    )
    moving = any(piece.moving for piece in notation.model.pieces)
    support = (
        "The support moves here, so apply it to the rows in any fixed stretch inside the support, "
        "where the term above is the same."
        if moving
        else "The support here does not depend on the parameters."
    )
    return [
        Section(
            witness,
            (
                says(
                    "In an exponential family the log-density is a finite sum of products, each a "
                    "function of the row times a function of the parameters. Failing to find such "
                    "a sum would prove nothing, so we show that there is none."
                ),
                refutations.argument(obstruction),
            ),
            (LOGARITHM,),
        ),
        Section(
            theorem,
            (
                says(
                    "The theorem of Pitman, Koopman and Darmois says that for independent rows "
                    "from a smooth density with a fixed support, a sufficient statistic whose "
                    "dimension does not grow with the sample exists only in an exponential "
                    f"family. {support} A statistic is meant as they mean it: a smooth function "
                    "of the rows, not a coding of many numbers into the digits of one."
                ),
            ),
            (witness,),
        ),
        Section(
            update,
            (
                says(
                    "Could some family of priors be updated through finitely many numbers all the "
                    "same? Orbanz (Functional Conjugacy in Parametric Bayesian Models, Theorem 4) "
                    "shows that such numbers would themselves be a sufficient statistic, if the "
                    "likelihood and the priors have densities and the priors' are positive "
                    "everywhere. With the theorem above, his Corollary 1 rules this out. Only "
                    "priors that exclude most parameter values, such as those on a fixed grid, "
                    "escape."
                ),
            ),
            (theorem,),
        ),
        Section("What to do instead", tuple(refutations.ways_forward(remedies)), (update,)),
    ]
