"""Work on a module's batches, of priors or statistics, that takes no loop over their members."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np


def batch_of(*parts: Any) -> Any:
    return type(parts[0]).concatenate(parts)


def is_batch(record: Any) -> bool:
    try:
        return len(record) > 0
    except TypeError:
        return False


def repeated(record: Any, times: int) -> Any:
    return batch_of(record)[np.zeros(times, int)]


def places_among(items: Iterable[Any], among: Sequence[Any]) -> Any:
    """Or -1, for an item that is not there."""
    known = {item: place for place, item in enumerate(among)}
    return np.array([known.get(item, -1) for item in items], int)


class Slots:
    """A place for each group, of which some are filled."""

    def __init__(self, size: int) -> None:
        self.filled = np.zeros(size, bool)
        self._batch: Any = None

    def __getitem__(self, places: Any) -> Any:
        # The batch itself, where it will do, keeps any quadrature that it has worked out.
        return self._batch if self._are_all(places) else self._batch[places]

    def _are_all(self, places: Any) -> bool:
        size = len(self.filled)
        return np.shape(places) == (size,) and np.array_equal(places, np.arange(size))

    def put(self, places: Any, members: Any) -> None:
        if self._are_all(places):
            self._batch = members
        else:
            size = len(self.filled)
            old = repeated(members[0], size) if self._batch is None else self._batch
            order = np.arange(size)
            order[places] = size + np.arange(len(places))
            self._batch = batch_of(old, members)[order]
        self.filled[places] = True

    def add(self, places: Any, statistics: Any) -> None:
        old = self.filled[places]
        if old.any():
            self.put(places[old], self[places[old]] + statistics[old])
        if not old.all():
            self.put(places[~old], statistics[~old] if old.any() else statistics)


def by_halves(
    attempt: Callable[[Any], Any], places: Any, shortest: int = 1
) -> Iterator[tuple[Any, Any]]:
    """Runs of places in order, each with its result: None for a short run that is refused."""
    if not len(places):
        return
    try:
        result = attempt(places)
    except ValueError:
        result = None
    if result is not None or len(places) <= shortest:
        yield places, result
    else:
        middle = len(places) // 2
        yield from by_halves(attempt, places[:middle], shortest)
        yield from by_halves(attempt, places[middle:], shortest)


def summed(groups: Any, statistics: Any) -> tuple[Any, Any]:
    """The distinct groups in order, and the sum of each one's members. Neighbours add in pairs."""
    while True:
        if (np.diff(groups) < 0).any():
            order = np.argsort(groups, kind="stable")
            groups, statistics = groups[order], statistics[order]
        is_first = (np.arange(len(groups)) - np.searchsorted(groups, groups)) % 2 == 0
        pairs = np.flatnonzero(is_first[:-1] & (groups[1:] == groups[:-1]))
        if not len(pairs):
            return groups, statistics
        is_first[pairs] = False
        alone, added = np.flatnonzero(is_first), statistics[pairs] + statistics[pairs + 1]
        groups = np.r_[groups[pairs], groups[alone]]
        statistics = batch_of(added, statistics[alone]) if len(alone) else added
