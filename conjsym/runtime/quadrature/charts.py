"""Any interval as an image of the real line, on which a power tail falls off exponentially."""

import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np
import scipy

from conjsym.runtime.values import Real, everywhere

# A log kernel gives its terms unsummed, because the largest of them sets the rounding error.
Terms: TypeAlias = Sequence[Real]
LogKernel: TypeAlias = Callable[..., Terms]


class Inaccurate(ValueError):
    """A method could not reach its tolerance, though the integral may exist."""

    def __init__(
        self, fault: str = "the normalizer could not be computed to its promised accuracy"
    ) -> None:
        super().__init__(fault)


class Improper(ValueError):
    """A kernel was not seen to fall off: `where` in words, and along which axis, if known."""

    def __init__(self, where: str, axis: int | None = None, end: Real = None) -> None:
        super().__init__(
            f"the prior is improper, or too nearly so: its density does not fall off {where}"
        )
        self.where, self.axis, self.end = where, axis, end

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Improper, (self.where, self.axis, self.end)


def not_falling_off(log_kernel: LogKernel, axis: int | None = 0, end: Real = None) -> Improper:
    code = log_kernel.__code__
    name = "its parameters" if axis is None or axis >= code.co_argcount else code.co_varnames[axis]
    where = f"in {name}" if end is None else f"as {name} goes to {end:g}"
    return Improper(where, axis, end)


def _by_kind(low: Real, high: Real, *forms: Callable[[], Real]) -> Real:
    """The form for the real line, a lower bound, an upper bound or both, member by member."""
    if not (getattr(low, "ndim", 0) or getattr(high, "ndim", 0)):
        return forms[math.isfinite(low) + 2 * math.isfinite(high)]()
    kinds = np.isfinite(low) + 2 * np.isfinite(high)
    if np.all(kinds == kinds.flat[0]):
        return forms[kinds.flat[0]]()
    return np.choose(kinds, [form() for form in forms])


def from_line(v: Real, low: Real, high: Real) -> Real:
    def between() -> Real:
        gap = (high - low) * scipy.special.expit(-np.abs(v))
        return np.where(v < 0, low + gap, high - gap)

    return _by_kind(
        low, high, lambda: np.sinh(v), lambda: low + np.exp(v), lambda: high - np.exp(-v), between
    )


def to_line(x: Real, low: Real, high: Real) -> Real:
    x = np.clip(x, low, high)
    return _by_kind(
        low,
        high,
        lambda: np.arcsinh(x),
        lambda: np.log(x - low),
        lambda: -np.log(high - x),
        lambda: np.log(x - low) - np.log(high - x),
    )


def log_chart_slope(x: Real, low: Real, high: Real) -> Real:
    """log dx/dv; nan so near a bound that x has lost its distance from it."""

    def log_gap(gap: Real, bound: Real) -> Real:
        return np.log(
            gap if everywhere(bound == 0) else np.where(gap > 2e-15 * abs(bound), gap, np.nan)
        )

    return _by_kind(
        low,
        high,
        lambda: np.log(np.hypot(1, x)),
        lambda: log_gap(x - low, low),
        lambda: log_gap(high - x, high),
        lambda: log_gap(x - low, low) + log_gap(high - x, high) - np.log(high - low),
    )


def summed_terms(terms: Sequence[Real], log_slope: Real) -> tuple[Real, Real]:
    """The height and its rounding error. The height is nan where rounding has swamped it."""
    height, noise = sum(terms, log_slope), 4e-16 * sum(map(abs, terms))
    lost = ((noise > 0.02) & (noise > 1e-4 * np.abs(height))) | (height == np.inf)
    return np.where(lost, np.nan, height), noise
