"""The steps from a term that cannot split to the want of any finite update."""

from conjsym.refutation.arguments import Obstruction
from conjsym.report.document import Paragraph, Section
from conjsym.report.notation.letters import Notation
from conjsym.report.prose import say
from conjsym.report.refutations import Remedies, argument, ways_forward
from conjsym.report.steps import titles


def refutation_steps(
    notation: Notation, obstruction: Obstruction, remedies: Remedies
) -> list[Section]:
    aim = say(
        "In an exponential family the log-density is a finite sum of products, each a function of "
        "the row times a function of the parameters. Failing to find such a sum would prove "
        "nothing, so we show that there is none."
    )
    orbanz = say(
        "Could some family of priors be updated through finitely many numbers all the same? "
        "Orbanz (Functional Conjugacy in Parametric Bayesian Models, Theorem 4) shows that such "
        "numbers would themselves be a sufficient statistic, provided that the likelihood has a "
        "density and the priors have densities that are positive everywhere. With the theorem "
        "above, his Corollary 1 rules this out. Only priors that exclude most parameter values, "
        "such as those on a fixed grid, escape."
    )
    return [
        Section(titles.WITNESS, (aim, argument(obstruction)), (titles.LOGARITHM,)),
        Section(titles.THEOREM, (_pitman_koopman_darmois(notation),), (titles.WITNESS,)),
        Section(titles.NO_UPDATE, (orbanz,), (titles.THEOREM,)),
        Section(titles.INSTEAD, tuple(ways_forward(notation.model, remedies)), (titles.NO_UPDATE,)),
    ]


def _pitman_koopman_darmois(notation: Notation) -> Paragraph:
    model = notation.model
    support = "The support here does not depend on the parameters."
    if any(piece.moving for piece in model.pieces):
        support = (
            "The support moves here, so apply it to the rows in any fixed stretch inside the "
            "support, where the term above is the same."
        )
    statistic = "A statistic here is a smooth function of the rows"
    if all(model.space[d].discrete for d in model.data):
        statistic = (
            "These data are discrete, where smoothness says nothing, so here the claim is about "
            "sums over the rows that give the log-likelihood linearly"
        )
    return say(
        "The theorem of Pitman, Koopman and Darmois concerns independent rows from a piecewise "
        "smooth density with a fixed support. It says that only an exponential family has a "
        "sufficient statistic whose dimension does not grow with the sample. {support} "
        "{statistic}, not a coding of many numbers into the digits of one.",
        support=support,
        statistic=statistic,
    )
