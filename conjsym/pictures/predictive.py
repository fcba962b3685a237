"""The posterior predictive, set against the rows that led to it."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from conjsym.pictures.canvas import BLUE, ORANGE, PALE, label

_MOST_ROWS = 300  # that are drawn one by one


def values_between(low: float, high: float, whole: bool, most: int = 240) -> Any:
    if whole:
        return np.unique(np.linspace(low, high, most).round())
    return np.linspace(low, high, most)


def predictive_panel(posterior: Any, columns: Mapping[str, Any]) -> Callable[[Axes], None] | None:
    """Whichever comparison suits the rows; none unless the model predicts one number a row."""
    if not hasattr(posterior, "predictive"):
        return None
    covariates = {
        name: columns[name] for name in inspect.signature(posterior.predictive).parameters
    }
    name, *others = inspect.signature(posterior.predictive_logpdf).parameters.values()
    rows = np.atleast_1d(columns[name.name]).astype(float)
    if rows.ndim > 1:
        return None
    # A censoring flag is the one argument with a default, which is its value for a row seen whole.
    seen = np.ones(len(rows), bool)
    for flag in others:
        if flag.default is not flag.empty and flag.name in columns:
            seen &= columns[flag.name] == flag.default
    if any(column.ndim > 1 or np.ptp(column) > 0 for column in covariates.values()):
        return partial(_row_by_row, posterior, name.name, rows, seen, covariates)
    constant = {key: column.flat[0] for key, column in covariates.items()}
    law = posterior.predictive(**constant)
    # Draws find the range at once, where an exact quantile may take many quadratures.
    draws = posterior.predictive_sample(2000, rng=0, **constant)
    low, high = np.quantile(draws, [0.005, 0.99], method="nearest")
    span = min(low, rows.min()), max(high, rows.max())
    given = (columns[key] for key in ("weights_", "weights") if key in columns)
    modelled = "weights" in (name.name, *covariates) and "weights_" not in columns
    weights = np.broadcast_to(1.0 if modelled else next(given, 1.0), rows.shape)
    if seen.all():
        return partial(_histogram, law, span, name.name, rows, weights)
    way = -1 if posterior._likelihood.is_left_censored else 1
    return partial(_tail, law, span[::way][0], way, name.name, rows, weights, seen)


def _histogram(
    law: Any, span: tuple[float, float], name: str, rows: Any, weights: Any, axes: Axes
) -> None:
    discrete = law.discrete
    low, high = span
    points = values_between(low, high, discrete, 100)
    heights = law.pdf(points)
    if discrete and high - low < 60:
        shares = [weights[rows == point].sum() / weights.sum() for point in points]
        axes.bar(points, shares, color=PALE, label="observations")
        axes.plot(points, heights, "o", color=ORANGE, markersize=4, label="predictive")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        bins = int(np.clip(np.sqrt(2 * len(rows)), 3, 40))
        axes.hist(rows, bins, weights=weights, density=True, color=PALE, label="observations")
        axes.plot(points, heights, color=ORANGE, label="predictive")
    ylabel = "probability" if discrete else "density"
    axes.set(title="The next observation", xlabel=label(name), ylabel=ylabel)


def _tail(
    law: Any, start: float, way: int, name: str, rows: Any, weights: Any, seen: Any, axes: Axes
) -> None:
    """A histogram would mistake censored rows for short ones; Kaplan and Meier's curve does not.

    Under left-censoring it runs the other way.
    """
    times, at = np.unique(way * rows[weights > 0], return_inverse=True)
    leaving, ending = (np.bincount(at, w[weights > 0]) for w in (weights, weights * seen))
    alive = np.cumprod(1 - ending / np.cumsum(leaving[::-1])[::-1])
    times = np.r_[start, way * times]
    axes.step(times, [1, *alive], where="post", color=BLUE, label="observations (Kaplan-Meier)")
    points = values_between(min(times), max(times), law.discrete, 60)
    chances, event = (law.sf, "exceeding") if way > 0 else (law.cdf, "not exceeding")
    axes.plot(points, chances(points), color=ORANGE, label="predictive")
    axes.set(
        title="The next observation",
        xlabel=label(name),
        ylabel=f"chance of {event}",
        ylim=(0, 1.03),
    )


def _row_by_row(
    posterior: Any, name: str, rows: Any, seen: Any, covariates: Mapping[str, Any], axes: Axes
) -> None:
    """Each row has a predictive of its own."""
    kept = np.unique(np.linspace(0, len(rows) - 1, _MOST_ROWS).astype(int))
    covariates = {key: c[kept] if c.ndim else c for key, c in covariates.items()}
    draws = posterior.predictive_sample(4000, rng=0, **covariates)
    low, middle, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    varying = [key for key, c in covariates.items() if np.ptp(c) > 0]
    single = len(varying) == 1 and covariates[varying[0]].ndim == 1
    across = covariates[varying[0]] if single else middle
    axes.vlines(across, low, high, color=PALE, linewidth=5, label="95% predictive")
    axes.plot(across, middle, "_", color=ORANGE)
    for which, marker, words in (
        (seen[kept], ".", "observations"),
        (~seen[kept], "^", "censored observations"),
    ):
        if which.any():
            axes.plot(across[which], rows[kept][which], marker, color=BLUE, label=words)
    xlabel = label(varying[0]) if single else "predictive median"
    axes.set(title="Observations and their predictives", xlabel=xlabel, ylabel=label(name))
