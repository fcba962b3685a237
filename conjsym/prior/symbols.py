"""Symbols of our own making, which never equal a user's symbol of the same name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import count

from sympy import Expr, Symbol

from conjsym.algebra.text import text

_WORDS = [
    (r"^1/", "inverse_"),
    (r"\b(onehot|stack)\(", ""),
    (r"^outer\((.*), \1\)$", r"outer_\1"),
    (r"\^2\b", "_squared"),
    (r"\^3\b", "_cubed"),
    (r"\^", "_to_"),
    (r"==", "_is_"),
    (r"!=", "_not_"),
    (r"<=", "_at_most_"),
    (r">=", "_at_least_"),
    (r"<", "_below_"),
    (r">", "_above_"),
    (r"-", "_minus_"),
    (r"\+", "_plus_"),
    (r"/", "_over_"),
    (r"[\W_]+", "_"),
]
_LONGEST_NAME = 28


class Total(Symbol):
    """A field of Statistics."""

    reading_rank = 2


class Hyperparameter(Symbol):
    """A field of Prior."""

    reading_rank = 0  # leads a sum: shape + sum_x


class Updated(Symbol):
    """A field of Prior after an update."""


class Intermediate(Symbol):
    """A name for a value that would otherwise be written out many times."""


def spelled(function: Expr) -> str:
    """A function in words that make an identifier: log_1_minus_x. Empty if that is too long."""
    words = text(function)
    for pattern, replacement in _WORDS:
        words = re.sub(pattern, replacement, words)
    return words.strip("_") if len(words) <= _LONGEST_NAME else ""


class Names:
    """Hands out names that no symbol of the model, and no earlier name, has."""

    def __init__(self, taken: Iterable[Symbol]) -> None:
        self._taken = {symbol.name for symbol in taken}
        self._numbers: dict[str, Iterator[int]] = defaultdict(lambda: count(1))

    def numbered(self, prefix: str) -> str:
        """prefix1, prefix2 and so on."""
        candidates = (f"{prefix}{number}" for number in self._numbers[prefix])
        return self.fresh(next(name for name in candidates if name not in self._taken))

    def fresh(self, name: str, *fallbacks: str) -> str:
        chosen = next((n for n in (name, *fallbacks) if n not in self._taken), name)
        while chosen in self._taken:
            chosen += "_"
        self._taken.add(chosen)
        return chosen
