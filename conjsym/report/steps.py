"""The worked derivation, written from the same record that produced the result."""

from conjsym.report import steps_likelihood, steps_own_prior, steps_posterior, steps_prior
from conjsym.report.document import Section
from conjsym.report.notation import PriorNotation
from conjsym.report.refutations import refutation_steps
from conjsym.report.steps_likelihood import opening
from conjsym.report.titles import LOGARITHM, UPDATE

__all__ = ["LOGARITHM", "UPDATE", "opening", "prior_steps", "refutation_steps"]


def prior_steps(notation: PriorNotation) -> list[Section]:
    own = bool(notation.model.priors)
    sections = [
        steps_likelihood.split(notation),
        steps_likelihood.neyman(notation),
        *([steps_own_prior.own_prior(notation)] if own else []),
        steps_prior.degroot(notation),
        steps_prior.normalizer(notation),
    ]
    if notation.prior.degroot.divergent:
        return sections
    later = [
        steps_prior.family(notation),
        steps_posterior.update(notation),
        steps_own_prior.conjugacy(notation) if own else steps_posterior.meaning(notation),
        steps_posterior.average(notation),
        steps_posterior.evidence(notation),
    ]
    return sections + [section for section in later if section]
