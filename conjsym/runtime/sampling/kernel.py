"""A full conditional that has no name, and the Metropolis step that samples it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from conjsym.runtime.quadrature.lattice import Lattice
from conjsym.runtime.quadrature.panels import Numerical
from conjsym.runtime.sampling.variables import Coordinates
from conjsym.runtime.values import Real, generator_of, quietly


@dataclass(frozen=True)
class Kernel:
    """A log density up to a constant, for each member. Bounds are those that other symbols set."""

    log_kernel: Callable[[Real], Real]
    low: Real = None
    high: Real = None

    def narrowed(self, unknown: Coordinates) -> Coordinates:
        low = unknown.low if self.low is None else self.low
        return replace(unknown, low=low, high=unknown.high if self.high is None else self.high)


class Metropolis:
    """Random-walk steps for every member and chain at once, one entry after another."""

    def __init__(self, unknown: Coordinates, chains: int) -> None:
        self.unknown = unknown
        self.log_steps = np.zeros((*unknown.members, chains, unknown.width))

    def settle(self) -> None:
        """Give every chain the same steps."""
        self.log_steps[:] = np.median(self.log_steps, axis=-2, keepdims=True)

    def step(self, law: Kernel, value: Real, rng: Any, learning: float) -> Real:
        unknown = law.narrowed(self.unknown)
        if values := unknown.variable.values:
            line = np.array(np.searchsorted(values, value), float)[..., None]
        else:
            line = np.nan_to_num(np.array(unknown.line(value), float), posinf=0, neginf=0)
        height = _height(law, unknown, line)
        for entry in [*range(unknown.width)] * (2 if unknown.width == 1 else 1):
            log_step, trial = self.log_steps[..., entry], line.copy()
            is_lost = height == -np.inf
            # A mix of lengths serves a conditional whose width changes with the other unknowns.
            spread = (0.5 + 4 * is_lost) * rng.standard_normal(height.shape)
            move = np.exp(log_step + spread) * rng.standard_normal(height.shape)
            is_whole = unknown.variable.is_discrete
            trial[..., entry] += np.sign(move) * np.ceil(np.abs(move)) if is_whole else move
            proposed = _height(law, unknown, trial)
            gain = proposed - height
            is_taken = gain > -rng.standard_exponential(height.shape)
            line[is_taken], height = trial[is_taken], np.where(is_taken, proposed, height)
            if learning:  # a steep climb lengthens the step, so that a far peak is reached
                log_step += np.where(is_lost, 0, learning * (is_taken - 0.42 + 2 * (gain > 5)))
        return _value(unknown, line)[0]


def _value(unknown: Coordinates, line: Real) -> tuple[Real, Real]:
    if not unknown.variable.is_discrete:
        return unknown.placed(line)
    whole, values = line[..., 0], unknown.variable.values
    if values:
        kept = np.clip(whole, 0, len(values) - 1)
        return np.take(values, kept.astype(int)), np.log(kept == whole)
    kept = np.clip(whole, np.ceil(unknown.low), np.floor(unknown.high))
    return kept, np.log(kept == whole)


def _height(law: Kernel, unknown: Coordinates, line: Real) -> Real:
    value, log_jacobian = _value(unknown, line)
    height = law.log_kernel(value) + log_jacobian
    return np.where(height < np.inf, height, -np.inf)


class _OfMembers(Numerical):
    def _draw(self, shape: Any, rng: Any) -> Real:
        return self.ppf(rng.random(shape))  # its kernel takes all the members or none


class _Unnormalized:
    """Its logpdf lacks the constant, and each draw is the end of a Metropolis chain."""

    def __init__(self, law: Kernel, unknown: Coordinates) -> None:
        self._law, self._unknown = law, unknown

    @quietly
    def logpdf(self, x: Real) -> Real:
        return _by_member(self._law, self._unknown)(x)[0]

    @quietly
    def rvs(self, size: int | None = None, random_state: Any = None) -> Real:
        rng, unknown = generator_of(random_state), self._unknown
        walker, value = Metropolis(unknown, size or 1), unknown.scattered(size or 1, rng)
        for sweep in range(1000):
            value = walker.step(self._law, value, rng, 0.5 * (sweep < 300))
        draws = np.moveaxis(value, len(unknown.members), 0)
        return draws if size else draws[0]


def _by_member(law: Kernel, unknown: Coordinates) -> Callable[[Real], list[Real]]:
    """The kernel with the plate after the batch, as distributions have it."""

    def log_kernel(x: Real) -> list[Real]:
        one, plates = unknown.members + unknown.event, len(unknown.members)
        x = np.broadcast_to(np.asarray(x, float), np.broadcast_shapes(np.shape(x), one))
        heights = law.log_kernel(np.moveaxis(x.reshape(-1, *one), 0, plates))
        heights = heights + np.zeros((*unknown.members, x.size // int(np.prod(one))))
        return [heights.T.reshape(x.shape[: x.ndim - len(unknown.event)])[()]]

    return log_kernel


def distribution_of(law: Kernel, unknown: Coordinates) -> Any:
    """For users. `law` was made with a batch axis of length 1."""
    if unknown.event or unknown.variable.values:
        return _Unnormalized(law, unknown)
    tight, shape = law.narrowed(unknown), (*unknown.members, 1)
    low, high = (np.broadcast_to(end, shape)[..., 0][()] for end in (tight.low, tight.high))
    kind = Lattice if unknown.variable.is_discrete else _OfMembers
    return kind(_by_member(law, unknown), low, high)
