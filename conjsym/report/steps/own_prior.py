"""The steps that differ when the model gives its own prior."""

from conjsym.report.document import (
    Section,
    shows,
)
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import conjugacy_blocks, mixture_lines, prior_blocks
from conjsym.report.prose import say
from conjsym.report.steps import titles


def own_prior(notation: PriorNotation) -> Section:
    return Section(titles.OWN_PRIOR, tuple(prior_blocks(notation)), (titles.DENSITY,))


def conjugacy(notation: PriorNotation) -> Section:
    blocks = [*conjugacy_blocks(notation)]
    for lines in mixture_lines(notation):
        blocks += [say("Each component's new weight is proportional to its total:"), shows(*lines)]
    return Section(titles.CONJUGACY, tuple(blocks), (titles.UPDATE, titles.OWN_PRIOR))
