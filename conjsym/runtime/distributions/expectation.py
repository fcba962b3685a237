"""Expectations over a chain of distributions, by quadrature or else by draws."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from conjsym.runtime.values import Real, quietly, where

# Picks a value from a distribution: a random one, a central one, or a quadrature's nodes.
Pick: TypeAlias = Callable[..., Real]


class Nodes(NamedTuple):
    """A quadrature rule along the first axis.

    Nodes on the rim (1 far out, 2 farther) only probe the tails, to see whether a moment exists.
    """

    points: Real
    log_weights: Real
    rim: Real


def central(distribution: Any) -> Real:
    return np.asarray(distribution._centre())[()]  # a Python float would raise at a pole


def drawing(size: Any, batch: tuple[int, ...], rng: Any) -> Pick:
    shape = batch if size is None else (size, *batch) if np.ndim(size) == 0 else (*size, *batch)
    return lambda distribution: distribution._draw(shape or None, rng)


class TooManyNodes(Exception):
    """A grid would be too large, so draws must take its place."""


def run_on_nodes(
    chain: Callable[[Pick], Any], level: int, ndim: int, inner: bool = False
) -> tuple[Any, Real, Real, int]:
    """Run a chain with every pick on its own axis: its result, log weights, rim and axis count.

    A level below 0 asks for draws.
    """
    if level < 0:
        return _drawn_out(chain, ndim)
    picked: list[Nodes] = []

    def pick(distribution: Any) -> Real:
        if len(picked) > 2 and math.prod(len(n.log_weights) >> level for n in picked) > 2e4:
            raise TooManyNodes
        rule = distribution._inner_nodes if inner else distribution._nodes
        picked.append(rule(level, ndim + len(picked)))
        return picked[-1].points

    try:
        result = chain(pick)
    except TooManyNodes:
        return _drawn_out(chain, ndim)
    rim: Real = 0
    for nodes in picked:
        rim = np.maximum(rim, nodes.rim)
    return result, sum(nodes.log_weights for nodes in picked), rim, len(picked)


def _drawn_out(chain: Callable[[Pick], Any], ndim: int) -> tuple[Any, Real, Real, int]:
    """The same from 400,000 draws with a fixed seed, where a grid would have too many axes."""
    rng, axis = np.random.default_rng(0), (400_000,) + (1,) * ndim

    def pick(law: Any) -> Real:
        return law._draw(np.broadcast_shapes(axis, law.batch), rng)

    return chain(pick), np.full(axis, -np.log(axis[0])), None, 1


def expect(chain: Callable[[Pick], Real], ndim: int) -> Real:
    """The expectation of a chain's result, which has ndim axes of its own."""
    return converge_inside_bounds(lambda level, inner: run_on_nodes(chain, level, ndim, inner))


def converge_inside_bounds(at_level: Callable[[int, bool], tuple[Real, Real, Real, int]]) -> Real:
    """A far quantile of p rounds to 1, where p/(1 - p) is infinite though its mean need not be."""
    found = converge(lambda level: at_level(level, False))
    if np.all(np.isfinite(found)):
        return found
    return where(np.isfinite(found), found, converge(lambda level: at_level(level, True)))


def with_values(draws: Real) -> Real:
    """The same draws, unless some are NaN, which must not be compared or averaged."""
    if np.isnan(draws).any():
        raise ValueError(
            "this quantity has no real value for some values of the parameters, as at the log or "
            "root of a negative number: bound the parameters, or change the `let`"
        )
    return draws


def _mean_of_draws(values: Real) -> Real:
    """Where a few draws make up much of the sum, the mean may not exist, and none is given."""
    spread = np.abs(with_values(values) - np.median(values, axis=0))
    if np.any(
        spread.max(axis=0) > 0.002 * (spread.sum(axis=0) + 1e-3 * np.abs(values).sum(axis=0))
    ):
        raise ValueError("this expectation has too heavy a tail to be found from draws")
    return values.mean(axis=0)


@quietly
def converge(at_level: Callable[[int], tuple[Real, Real, Real, int]]) -> Real:
    """Refine a rule until its sum settles. A sum whose tails do not shrink is inf or nan."""
    previous: Real = np.nan
    previous_size = 0
    for level in range(14):
        values, log_weights, rim, depth = at_level(level)
        if rim is None:
            return _mean_of_draws(values + 0 * log_weights)
        axes = tuple(range(depth))
        faint = ~(log_weights > -740) | (np.isnan(values) & (log_weights < -25))
        parts = np.where(faint, 0.0, np.exp(log_weights) * values)
        (bulk, inner, outer), (bulk_below, inner_below, outer_below) = (
            [np.where(rim == ring, np.maximum(side * parts, 0), 0).sum(axes) for ring in range(3)]
            for side in (1, -1)
        )
        weights = np.where(faint, 0.0, np.exp(log_weights))
        mass, near, far = (np.where(rim == ring, weights, 0.0).sum(axes) for ring in range(3))
        # A rim that crosses a funnel's neck holds mass, and says nothing of the values' growth.
        bar = np.fmax(0.99, np.where(near > 0, 1.002 * far / near, 0))
        total, scale = (bulk - bulk_below) / mass, bulk + bulk_below
        total = np.where(outer > bar * inner + 1e-12 * scale, total + np.inf, total)
        total = np.where(outer_below > bar * inner_below + 1e-12 * scale, total - np.inf, total)
        total = np.where(np.isinf(outer) & ~np.isnan(total), np.inf, total)
        # What lies beyond the outer rim can be a few hundred times the rim's own share.
        error = (np.abs(total - previous) + 200 * (outer + outer_below)) / (scale + 1e-300)
        size = int(np.prod(parts.shape[:depth]))
        last = level == 13 or (level > 0 and size * size > 4e6 * previous_size)
        if np.all((error <= (1e-3 if last else 1e-5)) | ~np.isfinite(total)) and level > 0:
            return total[()]
        if last:
            break
        previous, previous_size = total, size
    # A step or a kink in the values stops any rule, but not draws. A heavy tail stops those too.
    if np.all(200 * (outer + outer_below) <= 1e-3 * scale) and total.size <= 50:
        values, log_weights, *_ = at_level(-1)
        return _mean_of_draws(values + 0 * log_weights)
    raise ValueError("this expectation converges too slowly to compute: it barely exists")
