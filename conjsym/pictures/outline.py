"""The steps of a derivation as a graph."""

import textwrap

import networkx as nx
from matplotlib.patches import FancyArrowPatch as Arrow
from matplotlib.patches import FancyBboxPatch

from conjsym.pictures.canvas import BLUE, GREY, PALE, Picture
from conjsym.report.document import Document

_BOX_WIDTH, _BOX_HEIGHT, _ACROSS, _DOWN = 1.9, 0.42, 2.2, 0.75  # in inches


def graph_of(document: Document) -> nx.DiGraph:
    graph = nx.DiGraph()
    for number, section in enumerate(document.sections, 1):
        graph.add_node(section.title, number=number)
        graph.add_edges_from((earlier, section.title) for earlier in section.rests_on)
    return graph


def draw(document: Document) -> Picture:
    graph = graph_of(document)
    layers = list(nx.topological_generations(graph))
    places = {
        title: ((i - (len(layer) - 1) / 2) * _ACROSS, -depth * _DOWN)
        for depth, layer in enumerate(layers)
        for i, title in enumerate(layer)
    }
    width, height = max(2, *map(len, layers)) * _ACROSS, len(layers) * _DOWN
    figure = Picture(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1))
    axes.set(xlim=(-width / 2, width / 2), ylim=(_DOWN / 2 - height, _DOWN / 2))
    axes.set_axis_off()
    for title, (x, y) in places.items():
        corner = x - _BOX_WIDTH / 2, y - _BOX_HEIGHT / 2
        axes.add_patch(
            FancyBboxPatch(corner, _BOX_WIDTH, _BOX_HEIGHT, "round,pad=0.02", fc=PALE, ec=BLUE)
        )
        words = textwrap.fill(f"{graph.nodes[title]['number']}. {title}", 26)
        axes.text(x, y, words, ha="center", va="center", fontsize=9, parse_math=False)
    for earlier, later in graph.edges:
        (x0, y0), (x1, y1) = places[earlier], places[later]
        if y0 - y1 < 1.5 * _DOWN:
            ends, bend = ((x0, y0 - _BOX_HEIGHT / 2), (x1, y1 + _BOX_HEIGHT / 2)), 0.0
        else:
            # An arrow that skips a layer goes round the boxes in between.
            side = 1 if x1 > x0 else -1
            start, end = (x0 + side * _BOX_WIDTH / 2, y0), (x1 + side * _BOX_WIDTH / 2, y1)
            ends, bend = (start, end if x1 == x0 else (x1, y1 + _BOX_HEIGHT / 2)), -0.35 * side
        curve = f"arc3,rad={bend}"
        axes.add_patch(
            Arrow(*ends, arrowstyle="-|>", mutation_scale=12, color=GREY, connectionstyle=curve)
        )
    return figure
