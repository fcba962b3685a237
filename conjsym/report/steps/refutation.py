"""The steps from a term that cannot split to the want of any finite update."""

from conjsym.refutation.arguments import Obstruction
from conjsym.report.document import Paragraph, Section
from conjsym.report.notation.letters import Notation
from conjsym.report.prose import say
from conjsym.report.refutations import Remedies, full_argument, ways_forward
from conjsym.report.steps import titles


def refutation_steps(
    notation: Notation, obstruction: Obstruction, remedies: Remedies
) -> list[Section]:
    aim = say(
        "In an exponential family the log-density is a finite sum of products, each a function of "
        "the observation times a function of the parameters. Failing to find such a sum would "
        "prove nothing, so we show that there is none."
    )
    orbanz = say(
        "Could some family of priors be updated through finitely many numbers all the same? "
        "Orbanz (Functional Conjugacy in Parametric Bayesian Models, Theorem 4) shows that such "
        "numbers would themselves be a sufficient statistic, provided that the likelihood has a "
        "density and the priors have densities that are positive everywhere. With the theorem "
        "above, his Corollary 1 rules this out. Only priors that exclude most parameter values, "
        "such as those on a fixed, finite grid, escape."
    )
    if _is_discrete(notation):
        orbanz = say(
            "Could a family of priors be updated by adding to finitely many numbers all the same? "
            "If its densities are positive everywhere, the log of posterior over prior is the "
            "log-likelihood, so if that log is linear in them they would be such sums. A prior on "
            "a fixed, finite grid escapes. Other updates are not ruled out."
        )
    return [
        Section(
            titles.WITNESS, (aim, *full_argument(obstruction, notation.model)), (titles.LOGARITHM,)
        ),
        Section(titles.THEOREM, (_pitman_koopman_darmois(notation),), (titles.WITNESS,)),
        Section(titles.NO_UPDATE, (orbanz,), (titles.THEOREM,)),
        Section(titles.INSTEAD, tuple(ways_forward(notation.model, remedies)), (titles.NO_UPDATE,)),
    ]


def _is_discrete(notation: Notation) -> bool:
    return all(notation.model.space[datum].discrete for datum in notation.model.data)


def _pitman_koopman_darmois(notation: Notation) -> Paragraph:
    model = notation.model
    if _is_discrete(notation):
        return say(
            "These data are discrete, so one number could code a whole sample in its digits, and "
            "the theorem of Pitman, Koopman and Darmois does not apply. What we have shown is "
            "narrower: no finitely many sums over the observations give the log-likelihood "
            "linearly."
        )
    support = "The support here does not depend on the parameters."
    if any(piece.moving for piece in model.pieces):
        support = (
            "The support moves here, so apply it to the observations in any fixed stretch inside "
            "the support, where the term above is the same."
        )
    return say(
        "The theorem of Pitman, Koopman and Darmois concerns independent observations from a "
        "piecewise smooth density with a fixed support. It says that only an exponential family "
        "has a sufficient statistic whose dimension does not grow with the sample. {support} "
        "A statistic here is a smooth function of the observations, not a coding of many numbers "
        "into the digits of one.",
        support=support,
    )
