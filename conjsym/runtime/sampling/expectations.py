"""Means and variances: from each unknown's conditional ones, averaged over what remains."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Self

import numpy as np

from conjsym.runtime.distributions.univariate import Affine, Distribution
from conjsym.runtime.sampling.diagnostics import tail_index
from conjsym.runtime.sampling.marginal import Marginal
from conjsym.runtime.values import Named, Real


class Expected(NamedTuple):
    mean: Real
    variance: Real

    def confirmed_by(self, other: Self) -> Self:
        """Each moment, or nan if the other's is not the same."""
        same_spread = np.isclose(self.variance, other.variance, 0.05, 1e-24 * other.mean**2)
        scale = np.where(
            same_spread & (other.variance < np.inf), other.variance**0.5, np.abs(other.mean)
        )
        same_mean = (self.mean == other.mean) | (
            np.abs(self.mean - other.mean) <= 0.01 * scale + 1e-12 * np.abs(other.mean)
        )
        return type(self)(
            np.where(same_mean, other.mean, np.nan)[()],
            np.where(same_spread, other.variance, np.nan)[()],
        )


def conditional_moments(marginal: Marginal) -> tuple[list[str], Callable[..., Named]]:
    """The unknowns whose moments follow from a state, and the function that gives them."""
    data, block = marginal.data, marginal.block
    gone = data.unknowns.keys() - marginal.remaining.keys()
    steps = [step for step in marginal.steps if isinstance(step, str)]
    direct = [
        name
        for name in steps
        if gone.isdisjoint((law := marginal.law_of(name)).names)
        and _has_closed_moments(law(data.batched | marginal.trial))
    ]
    in_block = list(block.layout.unknowns) if block and block.has_quick_variances else []

    def moments(state: Named, names: Collection[str]) -> Named:
        found = {name: Expected(value, 0.0) for name, value in state.items()}
        if found.keys() >= set(names):
            return found
        for name in direct:
            law = marginal.law_of(name)(data.batched | state)
            found[name] = Expected(law.mean(), law.var())
        if block and in_block:
            means, variances = block.draw(state, None), block.variances(state)
            found |= {name: Expected(means[name], variances[name]) for name in in_block}
        return found

    return [*marginal.remaining, *direct, *in_block], moments


def _has_closed_moments(law: Any) -> bool:
    """Others would take a quadrature at each node."""
    is_affine = isinstance(law, Affine)
    return _has_closed_moments(law.base) if is_affine else type(law).var is not Distribution.var


def averaged(
    marginal: Marginal, state: Named, log_weights: Real, rim: Real, names: Collection[str]
) -> dict[str, Expected]:
    """Over the nodes of a rule. Those on its rim show whether a moment exists."""
    unknowns, moments = marginal.data.unknowns, conditional_moments(marginal)[1]
    weights = np.exp(log_weights) * (rim == np.arange(3)[:, None])
    weights /= weights[0].sum()

    def laid_out(name: str, values: Real, count: int) -> Real:
        each = unknowns[name]
        full = np.broadcast_to(values, (*each.members, count, *each.event))
        return np.moveaxis(full, len(each.members), -1)

    at_top = moments(marginal.part(state, [weights[0].argmax()]), names)
    centres = {n: np.nan_to_num(laid_out(n, at_top[n].mean, 1), posinf=0, neginf=0) for n in names}
    totals: Named = dict.fromkeys(names, 0.0)
    work = sum(unknowns[name].count for name in names) + 1
    work += 0 if marginal.remaining.keys() >= set(names) else marginal.work
    for chosen, part in marginal.in_parts(state, len(rim), work):
        found, shares = moments(part, names), weights[:, chosen]
        for name in names:
            mean, variance = (laid_out(name, v, shares.shape[1]) for v in found[name])
            gap = mean - centres[name]
            parts = np.array([np.maximum(gap, 0), np.maximum(-gap, 0), gap**2 + variance])
            # Where the weight is faint, a NaN is a formula that floats could not follow.
            parts[np.isnan(parts) & (shares.sum(axis=0) < 1e-11)] = 0
            is_endless = np.isinf(parts)
            sums = np.where(is_endless, 0, parts) @ shares.T
            totals[name] += np.where(is_endless.any(axis=-1, keepdims=True), np.inf, sums)
    return {name: _settled(centres[name][..., 0], totals[name]) for name in names}


def _settled(centre: Real, totals: Real) -> Expected:
    """A tail that grows gives inf, and one that shrinks too slowly to sum gives nan."""
    bulk, inner, outer = np.moveaxis(totals, -1, 0)
    scale = np.array([bulk[0] + bulk[1], bulk[0] + bulk[1], bulk[2]])
    is_slow = outer > 2e-5 * scale
    grows = (outer > 0.99 * inner + 1e-12 * scale) | np.isinf(bulk)
    above, below, square = np.where(grows, np.inf, np.where(is_slow, np.nan, bulk))
    shift = above - below
    variance = np.where(np.isinf(square), np.inf, np.maximum(square - shift**2, 0))
    return Expected((centre + shift)[()], variance[()])


def where_they_exist(
    draws: Real, better: Expected | None = None, is_bounded: bool = False
) -> Expected:
    """The moments of draws, or better estimates of them. With too heavy a tail they are nan."""
    mean, variance = better or (draws.mean(axis=0), draws.var(axis=0))
    index = np.where(np.isfinite(draws).all(axis=0), 0 if is_bounded else tail_index(draws), 1)
    return Expected(
        np.where(index < 0.8, mean, np.nan)[()], np.where(index < 0.5, variance, np.nan)[()]
    )
