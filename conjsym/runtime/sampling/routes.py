"""The choice of a route to the posterior, and the rule for when chains may stop."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from conjsym.runtime.quadrature.charts import Improper, Inaccurate
from conjsym.runtime.sampling.at_the_mode import MOST_ENTRIES, FittedChains
from conjsym.runtime.sampling.collapsed_gibbs import CollapsedGibbs
from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.sampling.diagnostics import NotConverged, mixing_of
from conjsym.runtime.sampling.independent import quadrature_of
from conjsym.runtime.sampling.marginal import Marginal
from conjsym.runtime.sampling.normal_block import TooLarge
from conjsym.runtime.sampling.ordering import Ordering
from conjsym.runtime.sampling.propriety import end_without_decay
from conjsym.runtime.sampling.variables import GIVEN_PARENTS
from conjsym.runtime.values import Named


@dataclass(frozen=True)
class Route:
    """A quadrature; or a sampler, with its draws of the unknowns that remain."""

    marginal: Marginal
    quadrature: Any = None
    sampler: Any = None
    draws: Named | None = None
    thinning: int = 1


def route_to_posterior(data: Dataset, steps: Any, ordering: Ordering, rng: Any) -> Route:
    is_proper = "log_constant" in data.formulas
    data.require_proper()
    if where := end_without_decay(data):
        raise _improper(where)
    try:
        marginal = Marginal(data, steps)
    except TooLarge:
        if not is_proper:
            raise ValueError(
                "with so many effects, the posterior cannot be checked for propriety: give each "
                "unknown a proper prior"
            ) from None
        sampler = CollapsedGibbs(data, None, ordering, rng, is_proper)
        return _until_mixed(Marginal(data, ()), sampler, rng)
    try:
        return _best_route(marginal, ordering, rng, is_proper)
    except Improper as error:
        where = error.where
        if error.axis is not None:
            name = marginal.entry_names[error.axis]
            where = f"in {name}" if error.end is None else f"as {name} goes to {error.end:g}"
        if is_proper:
            raise ValueError("the data are impossible, or too extreme for floats") from None
        raise _improper(where) from None


def _improper(where: str) -> ValueError:
    return ValueError(
        f"the posterior is improper: its density does not fall off {where}. Use a proper prior, "
        "such as half_normal for a scale"
    )


def _best_route(marginal: Marginal, ordering: Ordering, rng: Any, is_proper: bool) -> Route:
    # Under proper priors, a density that seems not to fall off has only defeated the method.
    defeats = (Inaccurate, np.linalg.LinAlgError, *[Improper] * (is_proper and marginal.size > 0))
    data, is_smooth = marginal.data, all(each.is_smooth for each in marginal.remaining.values())
    if not ordering.keys:
        with suppress(*defeats):
            return Route(marginal, quadrature_of(marginal))
    if is_smooth and marginal.size <= MOST_ENTRIES and not _has_funnel(marginal):
        with suppress(*defeats, NotConverged):
            return _until_mixed(marginal, FittedChains(marginal, ordering, rng), rng)
    return _until_mixed(marginal, CollapsedGibbs(data, marginal, ordering, rng, is_proper), rng)


def _has_funnel(marginal: Marginal) -> bool:
    """Members that remain with an unknown of their own prior, whose neck no peak reveals."""
    remaining = marginal.remaining
    priors = (marginal.formulas.get(n + GIVEN_PARENTS) for n in remaining if remaining[n].members)
    return any(name in marginal.data.unknowns for prior in priors if prior for name in prior.names)


def _until_mixed(marginal: Marginal, sampler: Any, rng: Any) -> Route:
    """Each run that is too short tunes a longer one, and is dropped."""
    length = kept = max(3600 // sampler.chains, 250)
    while True:
        draws: Named = sampler.run(length, rng, kept)
        mixing = {n: mixing_of(v, marginal.remaining[n].is_smooth) for n, v in draws.items()}
        name = max(mixing, key=lambda name: mixing[name].shortfall.max())
        if (shortfall := mixing[name].shortfall.max()) < 1:
            return Route(marginal, None, sampler, draws, length // kept)
        if length >= sampler.longest or (
            length > 4000 and length * shortfall > 10 * sampler.longest
        ):
            r_hat, effective = mixing[name]
            raise NotConverged(
                f"the chains did not converge: after {length} steps of {sampler.chains} chains, "
                f"{name} has an R-hat of {r_hat.max():.3f} and {effective.min():.0f} effective "
                "draws. The posterior may have several peaks, or a ridge along which the data say "
                f"nothing: try a firmer prior on {name}, or centre the covariates"
            )
        sampler.tune(draws)
        length = min(int(length * np.clip(1.4 * shortfall, 2, 6)), max(sampler.longest, 2 * length))
