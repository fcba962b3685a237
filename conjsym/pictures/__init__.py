"""Pictures. They need matplotlib, which is imported only when one is drawn."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from conjsym.derivation import Derivation

__all__ = ["diagram", "graph", "intervals", "plot", "shrinkage"]


def plot(prior: Any, /, **columns: Any) -> "Figure":
    """A generated Prior as it learns from these rows, which are given as to its `update`.

    Each scalar parameter gets its density after more and more of the rows, and the course of its
    interval. Two parameters get contours too, and the predictive is set against the rows. A vector
    or matrix gets each entry's interval, before and after.
    """
    _require_matplotlib()
    from conjsym.pictures.learning import draw

    return draw(prior, columns)


def diagram(derivation: "Derivation") -> "Figure":
    """The steps of a worked derivation, with an arrow to each from those that it rests on."""
    _require_matplotlib()
    from conjsym.pictures.outline import draw

    return draw(derivation.document(steps=True))


def graph(derivation: "Derivation") -> "Figure":
    """A hierarchy, with an arrow from each parent and a box for each plate."""
    _require_matplotlib()
    from conjsym.pictures.plates import draw

    if derivation.hierarchy is None:
        raise ValueError("a graph needs a hierarchy, or several unknowns that all have priors")
    return draw(derivation.hierarchy.network)


def shrinkage(posterior: Any, /, labels: Any = None, **raw: Any) -> "Figure":
    """A generated Posterior: each group's mean and 95% interval, or else each unknown's draws.

    A keyword names an unknown, and gives each group's estimate from its own rows alone. An arrow
    then shows how far the others pull it. `labels` has the groups' names, by plate.
    """
    _require_matplotlib()
    from conjsym.pictures.groups import draw

    return draw(posterior, raw, labels or posterior.labels)


def intervals(panels: Any, level: float) -> "Figure":
    """For each quantity: the labels of some lines, with their means, lows and highs."""
    _require_matplotlib()
    from conjsym.pictures.groups import draw_intervals

    return draw_intervals(panels, level)


def _require_matplotlib() -> None:
    try:
        import matplotlib  # noqa: F401
    except ImportError:
        raise ImportError(
            "pictures need matplotlib: install conjsym with its `all` extra"
        ) from None
