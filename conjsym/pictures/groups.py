"""The members of a plate side by side, and how far each is pulled toward the others."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from conjsym.pictures.canvas import BLUE, GREY, ORANGE, PALE, Picture, label

_MOST_NAMED, _MOST_PANELS = 40, 4


def draw(posterior: Any, raw: Mapping[str, Any], labels: Mapping[str, Sequence[str]]) -> Picture:
    model = posterior.hierarchy
    numbers = {n: v for n, v in model.variables.items() if n in model.unknowns and not v.rank}
    plated = [name for name, variable in numbers.items() if variable.plate and not variable.picks]
    for name in raw.keys() - plated:
        raise ValueError(f"{name} is not a number of each group: choose from {', '.join(plated)}")
    names = (list(raw) or plated or list(numbers))[:_MOST_PANELS]
    if not names:
        raise ValueError("there is no picture, since every unknown is an array")
    means, intervals = posterior.mean(), posterior.interval()
    figure, panels = _panels(names, max(np.size(getattr(means, name)) for name in names))
    for axes, name in zip(panels, names, strict=True):
        if plate := numbers[name].plate:
            found = getattr(means, name), *getattr(intervals, name)
            _members(axes, found, raw.get(name), labels.get(plate))
        else:
            draws = posterior.chains(name)[name].ravel()
            axes.hist(draws, 50, np.quantile(draws, [0.002, 0.998]), density=True, color=BLUE)
    return figure


def draw_intervals(quantities: Mapping[str, tuple[Any, ...]], level: float) -> Picture:
    names = list(quantities)[:_MOST_PANELS]
    figure, panels = _panels(names, max(len(quantities[name][0]) for name in names))
    for axes, name in zip(panels, names, strict=True):
        _members(axes, quantities[name][1:], None, quantities[name][0], level)
    return figure


def _panels(names: Sequence[str], lines: int) -> tuple[Picture, Any]:
    size = max(6, 3.5 * len(names)), max(3, 1.2 + 0.22 * min(lines, _MOST_NAMED))
    figure = Picture(figsize=size, layout="constrained")
    panels = figure.subplots(1, len(names), squeeze=False)[0]
    for axes, name in zip(panels, names, strict=True):
        axes.set_xlabel(label(name))
        axes.spines[["top", "right", "left"]].set_visible(False)
        axes.set_yticks([])
    return figure, panels


def _members(
    axes: Any, found: tuple[Any, ...], raw: Any, labels: Sequence[str] | None, level: float = 0.95
) -> None:
    mean, low, high = found
    if raw is not None and np.shape(raw) != mean.shape:
        raise ValueError(f"there are {len(mean)} groups, but {np.size(raw)} estimates")
    order = np.argsort(mean if raw is None else np.asarray(raw))
    rows = np.arange(len(order))
    axes.hlines(rows, low[order], high[order], color=PALE, lw=5, label=f"{100 * level:g}% interval")
    axes.axvline(np.nanmean(mean), color=GREY, lw=0.8, ls=":")
    if raw is not None:
        alone = np.asarray(raw, float)[order]
        axes.hlines(rows, alone, mean[order], color=ORANGE, lw=0.8)
        axes.plot(alone, rows, "o", mfc="white", mec=ORANGE, ms=5, label="from its own rows")
    axes.plot(mean[order], rows, "o", color=BLUE, ms=4, label="posterior mean")
    axes.legend(frameon=False, fontsize=8, loc="lower right")
    if len(order) <= _MOST_NAMED:
        names = [labels[i] if labels else str(i) for i in order]
        axes.set_yticks(rows, names, fontsize=8, parse_math=False)
        axes.tick_params(axis="y", length=0)
