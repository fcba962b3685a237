"""Which of several groups is best, and by how much each differs from a baseline.

Independent groups whose quantiles are quick are compared through those. Any others are drawn.
"""

from typing import Any

import numpy as np
import scipy

from conjsym.fitting.tables import Columns

_SCORES = np.linspace(-7, 7, 113)  # the normal scores at which each group's quantiles are taken
_FINE = np.linspace(-7, 7, 1121)
_GRID, _DRAWS, _ENTRIES = 4000, 400_000, 20_000_000


def compared(arms: Any, baseline: int | None, smaller_is_better: bool, level: float) -> Columns:
    """`arms` is a batch of independent laws, or joint draws with a column for each group."""
    sign, tails = -1 if smaller_is_better else 1, np.array([1 - level, 1, 1 + level]) / 2
    is_drawn = isinstance(arms, np.ndarray)
    means = arms.mean(axis=0) if is_drawn else arms.mean()
    quantiles = None if is_drawn else _quantiles(arms)
    if quantiles is None:
        draws = arms if is_drawn else _draws(arms, len(means))
        chances, losses = _best_of_draws(sign * draws)
        contrasts = None if baseline is None else _contrasts_of_draws(draws, baseline, sign, tails)
    else:
        # A tail with no variance holds some of the mean beyond the last quantile.
        beyond = np.where(np.isfinite(arms.var()), 0, means - _NORMAL @ quantiles)
        chances, losses = _best_of_quantiles(sign * quantiles[::sign], sign * means, sign * beyond)
        contrasts = (
            None if baseline is None else _contrasts_of_quantiles(quantiles, baseline, sign, tails)
        )
    rival_has_no_mean = np.sum(is_wild := ~(sign * means < np.inf)) > is_wild
    losses = np.where(rival_has_no_mean | ~(sign * means > -np.inf), np.inf, losses)
    found = {"mean": means, "probability_best": chances, "expected_loss": losses}
    if contrasts is None:
        return found
    better, differences, ratios = contrasts
    with np.errstate(invalid="ignore"):
        found |= {"probability_better": better, "difference": means - means[baseline]}
    found |= {"difference_low": differences[0], "difference_high": differences[2]}
    found |= dict(zip(("lift_low", "lift", "lift_high"), ratios - 1, strict=True))
    for name in list(found)[3:]:
        found[name][baseline] = np.nan if name == "probability_better" else 0
    order = [*list(found)[:-3], "lift", "lift_low", "lift_high"]
    return {name: found[name] for name in order}


def _draws(law: Any, arms: int) -> Any:
    count = int(np.clip(_ENTRIES // arms, 10_000, _DRAWS))
    draws = np.asarray(law.rvs((count, arms), random_state=0), float)
    if np.isnan(draws).any():
        raise ValueError("this quantity has no value for some values of the parameters")
    return draws


def _best_of_draws(draws: Any) -> tuple[Any, Any]:
    best = draws.max(axis=1, keepdims=True)
    wins = draws == best  # a tie is shared
    with np.errstate(invalid="ignore"):
        return (wins / wins.sum(axis=1, keepdims=True)).mean(axis=0), (best - draws).mean(axis=0)


def _contrasts_of_draws(draws: Any, baseline: int, sign: int, tails: Any) -> tuple[Any, Any, Any]:
    base = draws[:, [baseline]]
    ratios = (
        np.quantile(draws / base, tails, axis=0)
        if base.min() > 0
        else np.full((3, draws.shape[1]), np.nan)
    )
    return (
        (sign * draws > sign * base).mean(axis=0),
        np.quantile(draws - base, tails, axis=0),
        ratios,
    )


_NORMAL = np.exp(-(_FINE**2) / 2) / np.exp(-(_FINE**2) / 2).sum()  # the weight of each fine score


def _quantiles(law: Any) -> Any:
    """At the fine scores, with a column for each group. None unless they are quick and smooth."""
    if law._by_entry() is None or law.has_atoms:
        return None
    tail = scipy.special.ndtr(_SCORES[: len(_SCORES) // 2 + 1, None])
    coarse = np.vstack([law.ppf(tail), law.isf(tail[-2::-1])])
    steps = np.diff(coarse[np.abs(_SCORES) < 5], axis=0)
    if not (
        np.isfinite(coarse).all()
        and steps.min() > 0
        and np.abs(np.diff(np.log(steps), axis=0)).max() < 1.5
    ):
        return None
    # Cubics through each four neighbours, which SciPy's splines would take long to import.
    first = np.clip(np.searchsorted(_SCORES, _FINE) - 2, 0, len(_SCORES) - 4)
    t = ((_FINE - _SCORES[first]) / (_SCORES[1] - _SCORES[0]))[:, None]
    weights = np.vander(t[:, 0], 4) @ np.linalg.inv(np.vander(np.arange(4.0)))
    middle = coarse[len(coarse) // 2]
    fine = middle + sum(weights[:, [k]] * (coarse[first + k] - middle) for k in range(4))
    return np.maximum.accumulate(np.clip(fine, coarse[0], coarse[-1]), axis=0)


def _log_cdf(x: Any, quantiles: Any) -> Any:
    return scipy.special.log_ndtr(np.interp(x, quantiles, _FINE, left=-37, right=37))


def _best_of_quantiles(quantiles: Any, means: Any, beyond: Any) -> tuple[Any, Any]:
    """The best's cdf is the product of all. Each rise in it is shared as that of its log is."""
    leader = int(np.nan_to_num(means, nan=-np.inf).argmax())
    pooled = np.sort(quantiles[quantiles >= quantiles[0].max()])
    grid = np.unique(
        np.r_[pooled[:: 1 + len(pooled) // _GRID], quantiles.max(axis=1), quantiles[:, leader]]
    )
    total = sum(_log_cdf(grid, arm) for arm in quantiles.T)
    rises, masses = np.diff(total), np.diff(np.exp(total))
    rates = np.divide(masses, rises, out=np.zeros_like(rises), where=rises > 0)
    chances = np.array([np.diff(_log_cdf(grid, arm)) @ rates for arm in quantiles.T])
    own = _log_cdf(grid, quantiles[:, leader])
    # The leader loses the integral of P(it <= x < the best of the others).
    loss = np.trapezoid(np.exp(own) * -np.expm1(total - own), grid)
    with np.errstate(invalid="ignore"):
        loss += np.delete(beyond, leader).clip(0).sum() - min(beyond[leader], 0)
        return chances.clip(0, 1), loss + (means[leader] - means)


def _contrasts_of_quantiles(
    quantiles: Any, baseline: int, sign: int, tails: Any
) -> tuple[Any, Any, Any]:
    base, arms = quantiles[:, baseline], quantiles.T
    below = np.array([_chance_below(arm, base, np.zeros(1), np.add)[0] for arm in arms])
    differences = np.transpose([_contrast(arm, base, tails, np.subtract, np.add) for arm in arms])
    if base[0] <= 0:
        return below if sign < 0 else 1 - below, differences, np.nan * differences
    ratios = np.transpose([_contrast(arm, base, tails, np.divide, np.multiply) for arm in arms])
    return below if sign < 0 else 1 - below, differences, ratios


def _chance_below(arm: Any, base: Any, contrasts: Any, undo: Any) -> Any:
    """P(arm <= undo(base, contrast)), for each contrast."""
    narrow = (
        np.ptp(arm[[500, 620]])
        < np.abs(np.ptp(undo(base[[500, 620], None], contrasts), axis=0)).min()
    )
    weights = _NORMAL[::8] / _NORMAL[::8].sum()
    if not narrow:
        return weights @ scipy.special.ndtr(np.interp(undo(base[::8, None], contrasts), arm, _FINE))
    # Over the narrower one's quantiles, the other's cdf is smooth.
    moved = (undo(base, c) for c in contrasts)
    scores = [
        np.interp(arm[::8], m, _FINE) if m[0] < m[-1] else np.interp(arm[::8], m[::-1], _FINE)
        for m in moved
    ]
    return 1 - scipy.special.ndtr(scores) @ weights


def _contrast(arm: Any, base: Any, tails: Any, of: Any, undo: Any) -> Any:
    """Quantiles of the difference or ratio, by the secant rule on their normal scores."""
    scores = scipy.special.ndtri(tails)
    reach = np.r_[-1, 1][:, None] * (np.abs(scores) + 1)
    x = of(np.interp(reach, _FINE, arm), np.interp(-reach, _FINE, base))  # these bracket each

    def miss(values: Any) -> Any:
        return (
            scipy.special.ndtri(_chance_below(arm, base, values, undo).clip(1e-12, 1 - 1e-12))
            - scores
        )

    (low, high), (under, over) = x, (miss(x[0]), miss(x[1]))
    for _ in range(60):
        middle = low - under * (high - low) / np.maximum(over - under, 1e-300)
        if np.abs(found := miss(middle)).max() < 1e-4:
            break
        is_low = found < 0
        # Anderson and Bjorck's factor, so that the end that stays is not left behind.
        factor = 1 - found / np.where(is_low, under, np.maximum(over, 1e-300))
        factor = np.where(factor > 0, factor, 0.5)
        low, under, high, over = np.where(
            is_low, [middle, found, high, over * factor], [low, under * factor, middle, found]
        )
    return middle
