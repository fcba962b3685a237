"""Split R-hat and effective draws, after Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021)."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy

from conjsym.runtime.values import Real, quietly

HIGHEST_R_HAT = 1.01
# A fifth above the 1,000 that are promised, since the count is itself an estimate.
EFFECTIVE_DRAWS = 1200


class NotConverged(ValueError):
    """The chains do not agree, or move too slowly."""


class Mixing(NamedTuple):
    r_hat: Real
    effective_draws: Real

    @property
    def shortfall(self) -> Real:
        """How many times longer the chains must be, about."""
        by_r_hat = (self.r_hat**2 - 1) / (HIGHEST_R_HAT**2 - 1)
        return np.nan_to_num(np.maximum(EFFECTIVE_DRAWS / self.effective_draws, by_r_hat), nan=1e9)


@quietly
def mixing_of(draws: Real, by_rank: bool = True) -> Mixing:
    """Of each entry of (chain, draw, ...)."""
    chains, length, *shape = draws.shape
    rows = draws[:, length % 2 :].reshape(chains * (length - length % 2), -1).T
    blocks = np.array_split(rows, 1 + rows.size // 500_000)
    found = np.hstack([_mixing(np.array(b, float), 2 * chains, by_rank) for b in blocks if len(b)])
    return Mixing(*found.reshape(2, *shape))


def _mixing(rows: Real, halves: int, by_rank: bool) -> Real:
    total = rows.shape[1]
    is_constant = rows.min(axis=1) == rows.max(axis=1)
    if by_rank:
        scores = scipy.special.ndtri((np.arange(total) + 0.625) / (total + 0.25))
        np.put_along_axis(rows, rows.argsort(axis=1), scores, axis=1)
    split = rows.reshape(len(rows), halves, -1)
    length, means = split.shape[2], split.mean(axis=2, keepdims=True)
    power = np.abs(np.fft.rfft(split - means, 2 * length)) ** 2
    covariance = np.fft.irfft(power.mean(axis=1))[:, : length - length % 2] / length
    within = covariance[:, :1] * length / (length - 1)
    pooled = covariance[:, :1] + means.var(axis=1, ddof=1)
    # Geyer's rule: the sums of neighbouring correlations, while they are positive and falling.
    correlation = 1 - (within - covariance) / pooled
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    time = np.maximum(2 * np.maximum(pairs, 0).sum(axis=1) - 1, 1)
    return np.where(is_constant, [[1], [total]], [np.sqrt(pooled / within)[:, 0], total / time])


@quietly
def tail_index(draws: Real) -> Real:
    """Hill's estimate along the first axis. Moments of an order from 1/index up do not exist."""
    gaps = np.abs(draws - np.median(draws, axis=0))
    # A rare 1 among zeros is no tail, and nor is the step from one small count to the next.
    gaps = gaps + 3 * (draws == np.round(draws)).all(axis=0)
    count = int(1.5 * len(gaps) ** 0.5)
    top = np.partition(gaps, -count - 1, axis=0)[-count - 1 :]
    return np.nan_to_num(np.log(top[1:] / top[0]).mean(axis=0), posinf=0)


def with_progress(count: int, words: str) -> Iterator[int]:
    """range(count), with a bar if there is a terminal to show it."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield from range(count)
        return
    try:
        for done in range(count):
            if done % (count // 50 + 1) == 0:
                bar = "#" * (30 * done // count)
                print(f"\r{words} [{bar:<30}] {done}/{count}", end="", file=sys.stderr, flush=True)
            yield done
    finally:
        print("\r\033[K", end="", file=sys.stderr, flush=True)
