"""Which symbols are tied together by appearing in the same expressions."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from sympy import Basic, Symbol
from sympy.utilities.iterables import connected_components


def connected(symbols: Sequence[Symbol], ties: Iterable[Basic]) -> list[tuple[Symbol, ...]]:
    """The groups that no tie crosses, with the symbols in their given order."""
    held = (tie.free_symbols for tie in ties)
    paths = ([i for i, s in enumerate(symbols) if s in each] for each in held)
    edges = [edge for path in paths for edge in pairwise(path)]
    groups = connected_components((range(len(symbols)), edges))
    return [tuple(symbols[i] for i in group) for group in sorted(map(sorted, groups))]
