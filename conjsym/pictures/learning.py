"""From prior to posterior, through nothing but a generated Prior's public methods."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from conjsym.pictures.canvas import BLUE, GREY, ORANGE, PALE, Picture, label
from conjsym.pictures.predictive import predictive_panel, values_between

_CURVES, _INTERVALS = 4, 12  # each costs a quadrature where the normalizer is numerical
_DRAWS, _TICKS = 4000, 12
_MASSES = (0.95, 0.8, 0.5)

# The Prior after so many rows, from 0 up.
Stages = Mapping[int, Any]


def draw(prior: Any, given: Mapping[str, Any]) -> Picture:
    if isinstance(prior, type) or not hasattr(prior, "marginal"):
        raise TypeError(f"plot takes a generated Prior, not {type(prior).__name__}")
    if _is_batch(prior):
        raise ValueError("plot takes one Prior, not a batch: pick a member, as in prior[0]")
    posterior = prior.update(**given) if given else prior  # which also checks the rows
    columns = {name: np.asarray(column) for name, column in given.items()}
    count = max((len(c) if c.ndim else 1 for c in columns.values()), default=0)
    counts = sorted({round(k) for k in np.geomspace(1, max(count, 1), _INTERVALS)})
    stages = {0: prior} | {
        k: prior.update(**{name: c[:k] if c.ndim else c for name, c in columns.items()})
        for k in counts[:-1]
    }
    stages[count] = posterior

    ranks = {name: np.ndim(x) for name, x in posterior.sample(rng=0)._asdict().items()}
    names = [name for name, rank in ranks.items() if rank == 0]
    kinds = (_densities, _course) if count else (_densities,)
    grid: list[list[Callable[[Axes], None]]] = [
        [partial(kind, stages, name) for kind in kinds] for name in names
    ]
    grid += [[partial(_entries, stages, name)] for name, rank in ranks.items() if rank]
    parameters = list(inspect.signature(prior.logpdf).parameters)
    extras: list[Callable[[Axes], None]] = []
    if len(parameters) == 2 and set(parameters) <= set(names):
        extras.append(partial(_contours, stages, parameters))
    if count and (panel := predictive_panel(posterior, columns)):
        extras.append(panel)
    for row, extra in zip(grid, extras, strict=False):
        row.append(extra)

    across = max(map(len, grid))
    figure = Picture(figsize=(3.7 * across, 3 * len(grid)), layout="constrained")
    for i, row in enumerate(grid):
        for j, fill in enumerate(row):
            axes = figure.add_subplot(len(grid), across, i * across + j + 1)
            fill(axes)
            axes.spines[["top", "right"]].set_visible(False)
            axes.title.set_fontsize(10)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(edgecolor="none", fontsize=8)
    return figure


def _is_batch(prior: Any) -> bool:
    try:
        len(prior)
    except TypeError:
        return False
    return True


def _after(count: int) -> str:
    return f"{count} observation{'s' * (count > 1)}" if count else "prior"


def _window(stages: Stages, name: str) -> tuple[float, float]:
    """All of the posterior, and as much of the prior as leaves the posterior easy to see."""
    last = stages[max(stages)].marginal(name)
    inner, outer = last.interval(0.8), last.interval(0.998)
    reach = 3 * max(inner[1] - inner[0], last.discrete)
    before = stages[0].marginal(name).interval(0.9)
    low = max(min(outer[0], before[0]), inner[0] - reach)
    return low, min(max(outer[1], before[1]), inner[1] + reach)


def _point_masses(stages: Stages, name: str) -> dict[float, float]:
    """The values at which the prior's cdf jumps, with their chances under the posterior."""
    first, last = (stages[count].marginal(name) for count in (0, max(stages)))
    quantiles = first.ppf(np.linspace(0.02, 0.98, 25))
    repeated = quantiles[1:][np.diff(quantiles) == 0]
    return {at: last.cdf(at) - last.cdf(at - 1e-9 * max(abs(at), 1)) for at in set(repeated)}


def _densities(stages: Stages, name: str, axes: Axes) -> None:
    counts = list(stages)
    shown = sorted({counts[round(i)] for i in np.linspace(0, len(counts) - 1, _CURVES)})
    last = stages[counts[-1]].marginal(name)
    discrete = last.discrete
    points = values_between(*_window(stages, name), discrete)
    steps = "steps-mid" if discrete else "default"
    masses = {} if discrete else _point_masses(stages, name)
    points = points[~np.isin(points, list(masses))]
    peaks = []
    for place, count in enumerate(shown):
        heights = stages[count].marginal(name).pdf(points)
        style: dict[str, Any] = (
            {"color": BLUE, "alpha": (place / (len(shown) - 1)) ** 1.3}
            if count
            else {"color": GREY, "linestyle": "--"}
        )
        axes.plot(points, heights, label=_after(count), drawstyle=steps, **style)
        peaks.append(np.max(heights[np.isfinite(heights)], initial=0))
    if counts[-1] and not masses:
        with np.errstate(all="ignore"):  # of this parameter alone, it is posterior over prior
            likelihood = np.nan_to_num(
                last.pdf(points) / stages[0].marginal(name).pdf(points), posinf=0
            )
            scaled = likelihood * peaks[-1] / likelihood.max()
        axes.plot(points, scaled, ":", color=ORANGE, label="likelihood, scaled", drawstyle=steps)
    low, high = last.interval(0.95)
    inside = values_between(low, high, discrete)
    inside = inside[(points[0] <= inside) & (inside <= points[-1])]
    inside = inside[~np.isin(inside, list(masses))]
    axes.fill_between(inside, last.pdf(inside), color=PALE, step="mid" if discrete else None)
    for at, mass in masses.items():
        axes.axvline(at, color=ORANGE, label=f"chance {mass:.2g} at {at:g}")
    axes.set(
        title=f"95% interval: {low:.4g} to {high:.4g}",
        xlabel=label(name),
        ylabel="probability" if discrete else "density",
        # A prior with a pole must not flatten the posterior.
        ylim=(0, 1.05 * min(max(peaks), 2 * peaks[-1])),
    )


def _entries(stages: Stages, name: str, axes: Axes) -> None:
    """Each entry of a vector, or of a symmetric matrix's upper triangle, with its interval."""
    for count in sorted({0, max(stages)}):
        # Draws serve every law alike, and a law on the sphere has no quantiles.
        draws = getattr(stages[count].sample(_DRAWS, rng=0), name)
        entries = [at for at in np.ndindex(draws.shape[1:]) if at[0] <= at[-1]]
        low, middle, high = np.transpose(
            [np.quantile(draws[(slice(None), *at)], [0.025, 0.5, 0.975]) for at in entries]
        )
        last = count == max(stages)
        places = np.arange(len(entries)) - (0 if last else 0.2)
        colour = BLUE if last else GREY
        axes.hlines(places, low, high, color=colour, label=_after(count))
        axes.plot(middle, places, "o", color=colour, markersize=4)
    every = -(-len(entries) // _TICKS)
    axes.set_yticks(range(0, len(entries), every), [str(list(at)) for at in entries[::every]])
    axes.set(title="Medians and 95% intervals", xlabel=label(name), ylabel="entry")
    axes.set_ylim(len(entries) - 0.5, -0.7)


def _course(stages: Stages, name: str, axes: Axes) -> None:
    laws = [stage.marginal(name) for stage in stages.values()]
    lows, highs = np.transpose([law.interval(0.95) for law in laws])
    axes.fill_between(list(stages), lows, highs, color=PALE, label="95% interval")
    medians = [law.median() for law in laws]
    axes.plot(list(stages), medians, ".-", color=BLUE, label="median")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    axes.set(
        title="As observations arrive",
        xlabel="observations",
        ylabel=label(name),
        xlim=(0, max(stages)),
    )
    ends = [*_window(stages, name), *medians[1:]]
    axes.set_ylim(*_padded(min(ends), max(ends)))


def _padded(low: float, high: float) -> tuple[float, float]:
    margin = 0.04 * (high - low) or 0.5
    return low - margin, high + margin


def _contours(stages: Stages, names: list[str], axes: Axes) -> None:
    last = max(stages)
    across, up = (
        values_between(
            *_padded(*_window(stages, name)), hasattr(stages[last].marginal(name), "pmf"), 120
        )
        for name in names
    )
    for count in sorted({0, last}):
        stage = stages[count]
        # The region above a level holds the share of draws whose density is above it.
        draws = stage.sample(2000, rng=0)
        at_draws = stage.logpdf(*(getattr(draws, name) for name in names))
        levels = np.unique(np.quantile(at_draws, 1 - np.array(_MASSES)))
        heights = np.maximum(stage.logpdf(*np.meshgrid(across, up)), levels[0] - 50)
        colour, dashes = (BLUE, "solid") if count else (GREY, "dashed")
        axes.contour(across, up, heights, levels, colors=colour, linestyles=dashes, linewidths=1)
        axes.plot([], [], color=colour, linestyle=dashes, label=_after(count))
    axes.set(title="50%, 80% and 95% regions", xlabel=label(names[0]), ylabel=label(names[1]))
