"""A model as a graph: a node for each variable, and a box around the members of each plate."""

import networkx as nx
import numpy as np
from matplotlib.patches import Circle, FancyArrowPatch, FancyBboxPatch

from conjsym.language.network import Network
from conjsym.pictures.canvas import BLUE, GREY, PALE, Picture
from conjsym.report.tex.typesetter import Typesetter

_RADIUS, _GAP = 0.3, 0.35  # in steps between nodes, each an inch


def places_of(network: Network) -> dict[str, tuple[float, float]]:
    """The data lie lowest. Plates that share a level have columns of their own, so none overlap."""
    graph = network.graph
    level: dict[str, int] = {}
    for name in reversed(list(nx.topological_sort(graph))):
        children = [level[child] for child in graph.successors(name)]
        is_beside = network.variables[name].role == "given" and network.variables[name].plate
        own = [
            level[c]
            for c in graph.successors(name)
            if network.variables[c].plate == network.variables[name].plate
        ]
        level[name] = min(own) if is_beside and own else max(children, default=-1) + 1
    places: dict[str, tuple[float, float]] = {}
    taken: list[tuple[float, float, int, int]] = []  # left, right, bottom, top
    blocks = [[n for n in graph if network.variables[n].plate == plate] for plate in network.plates]
    blocks += [[name] for name in graph if not network.variables[name].plate]
    for block in sorted(filter(None, blocks), key=lambda block: min(level[name] for name in block)):
        floors = sorted({level[name] for name in block})
        rows = [_given_outside([n for n in block if level[n] == f], network) for f in floors]
        half = max(map(len, rows)) / 2 + _GAP / 2 * bool(network.variables[block[0]].plate)
        below = [places[c][0] for name in block for c in graph.successors(name) if c in places]
        beside = [box for box in taken if box[2] <= floors[-1] and floors[0] <= box[3]]
        wanted = float(np.mean(below or [0]))
        options = [wanted, *(x for box in beside for x in (box[0] - half, box[1] + half))]
        free = (
            x
            for x in options
            if all(not a - half + 1e-9 < x < b + half - 1e-9 for a, b, *_ in beside)
        )
        centre = min(free, key=lambda x: abs(x - wanted))
        taken.append((centre - half, centre + half, floors[0], floors[-1]))
        for floor, row in zip(floors, rows, strict=True):
            places |= {n: (centre + i - (len(row) - 1) / 2, 1.2 * floor) for i, n in enumerate(row)}
    for floor in sorted(set(level.values())):  # single nodes change seats, so fewer arrows cross
        singles = [n for n in graph if level[n] == floor and not network.variables[n].plate]
        pulls = {n: np.mean([places[c][0] for c in graph.successors(n)] or [0]) for n in singles}
        seats = sorted(places[name] for name in singles)
        places |= zip(sorted(singles, key=pulls.__getitem__), seats, strict=True)
    return places


def _given_outside(names: list[str], network: Network) -> list[str]:
    given = [name for name in names if network.variables[name].role == "given"]
    return [*given[1::2], *(name for name in names if name not in given), *given[::2]]


def draw(network: Network) -> Picture:
    places = places_of(network)
    corners = np.array(list(places.values()))
    low, high = corners.min(axis=0) - 0.8, corners.max(axis=0) + 0.8
    figure = Picture(figsize=tuple(high - low))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    tex = Typesetter([variable.symbol for variable in network.variables.values()], ())
    for name, place in places.items():
        variable = network.variables[name]
        if variable.role != "given":
            fill = PALE if variable.role == "observed" else "white"
            axes.add_patch(Circle(place, _RADIUS, fc=fill, ec=BLUE, lw=1.3, zorder=3))
        words = tex(variable.member)
        words = f"${words}$" if words.isascii() and r"\text" not in words else variable.member.name
        size = 13 if words.startswith("$") and "mathrm" not in words else 8
        axes.text(*place, words, ha="center", va="center", fontsize=size, zorder=4)
    for parent, child in network.graph.edges:
        start, end = np.array(places[parent]), np.array(places[child])
        is_blocked = any(0 < _along(start, end, np.array(p)) < 1 for p in places.values())
        room = 12 if network.variables[parent].role == "given" else 72 * _RADIUS
        curve = f"arc3,rad={0.35 * is_blocked}"
        arrow = FancyArrowPatch(
            tuple(start),
            tuple(end),
            arrowstyle="-|>",
            mutation_scale=12,
            color=GREY,
            shrinkA=room,
            shrinkB=72 * _RADIUS + 1,
            connectionstyle=curve,
        )
        axes.add_patch(arrow)
    for plate in network.plates:
        if inside := [p for name, p in places.items() if network.variables[name].plate == plate]:
            first, last = np.min(inside, axis=0) - 0.45, np.max(inside, axis=0) + 0.45
            width, height = last - first
            box = FancyBboxPatch(first, width, height, "round,pad=0.04", fill=False, ec=GREY)
            axes.add_patch(box)
            axes.text(
                last[0] - 0.03, first[1] + 0.03, plate, ha="right", color=GREY, style="italic"
            )
    return figure


def _along(start: np.ndarray, end: np.ndarray, node: np.ndarray) -> float:
    """How far along an arrow a node lies in its way, or else 0."""
    share = (node - start) @ (end - start) / ((end - start) @ (end - start))
    is_near = np.hypot(*(start + share * (end - start) - node)) < _RADIUS
    return round(float(share), 6) * bool(is_near)
