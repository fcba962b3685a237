"""Where a rising function first reaches 0, for a whole batch at once."""

from collections.abc import Callable

import numpy as np

from conjsym.runtime.values import Real, everywhere, where


def first_whole(excess: Callable[[Real], Real], start: Real, low: Real, high: Real) -> Real:
    """The least whole number at which the excess is not negative: gallop out, then bisect."""
    below, above = np.floor(low) - 1, high
    trial: Real = np.round(start)
    stride = 1.0
    while stride < 1e300:
        there = excess(trial) >= 0
        below, above = where(there, below, trial), where(there, trial, above)
        middle = np.floor(below / 2 + above / 2)
        if not np.any(~np.isfinite(middle) | ((middle > below) & (middle < above))):
            break
        trial = where(there, np.fmax(middle, above - stride), np.fmin(middle, below + stride))
        stride *= 2
    return above


def _ordinal(bits: Real) -> Real:
    """From a float's bits to an integer that sorts as the float does, and back."""
    return bits ^ ((bits >> 63) & np.int64(2**63 - 1))


def first_float(excess: Callable[[Real], Real], start: Real, low: Real, high: Real) -> Real:
    """The least float at which the excess is not negative, or one where it is 0 to 13 digits.

    It takes secant steps while they pay. Otherwise it bisects the floats' own order, so no scale
    is assumed and a jump is found exactly.
    """
    below, above = (_ordinal(np.asarray(end, float).view(np.int64)) for end in (low, high))
    below, short, over = below - 1, np.array(-np.inf), np.array(np.inf)
    guess, last_x, last_value, least = np.asarray(start, float), np.nan, np.nan, [np.inf] * 3
    for step in range(105):
        trial, middle = (
            _ordinal(guess.view(np.int64)),
            (below >> 1) + (above >> 1) + ((below | above) & 1),
        )
        trial = np.where((trial > below) & (trial < above) & (step < 40), trial, middle)
        x = _ordinal(trial).view(float)
        value = excess(x)
        there = value >= 0
        below, short = np.where(there, below, trial), np.where(there, short, value)
        above, over = np.where(there, trial, above), np.where(there, value, over)
        if everywhere((below >= above - 1) | (over - short < 1e-13)):
            break
        # Aiming a little past the root closes the bracket from both sides.
        way = np.where(there, -1, 1)
        secant = x + (3e-14 * way - value) * (x - last_x) / (value - last_value)
        least.append(np.fmin(least[-1], np.abs(value)))
        guess = np.where(least[-1] < least[-4] / 2, secant, np.nan)
        if step == 0:
            guess = np.asarray(x + way * (np.abs(x) / 8 + (x == 0)))
        last_x, last_value = x, value
    return _ordinal(above).view(float) + 0.0
