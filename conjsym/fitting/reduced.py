"""Each group's statistics, as they add up."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conjsym.fitting.batches import batch_of, summed
from conjsym.fitting.reading.keys import Key


@dataclass
class Reduced:
    """Its groups are places among a table's keys."""

    groups: Any = field(default_factory=lambda: np.zeros(0, int))
    statistics: Any = None
    rows: Any = field(default_factory=lambda: np.zeros(0))  # by the place of the key
    censored: int = 0
    # From the groups' places and their priors and posteriors, their log evidence.
    evidence: Callable[[Any, Any, Any], Any] | None = None

    def add(self, groups: Any, statistics: Any, rows: Any) -> None:
        counts = np.bincount(groups, rows, len(self.rows))
        counts[: len(self.rows)] += self.rows
        if self.statistics:
            groups, statistics = np.r_[self.groups, groups], batch_of(self.statistics, statistics)
        self.rows, (self.groups, self.statistics) = counts, summed(groups, statistics)

    def rows_by_key(self, keys: Sequence[Key]) -> dict[Key, int]:
        if not self.statistics:
            raise ValueError("there are no rows to fit")
        counts = self.rows[self.groups].round().astype(int).tolist()
        return dict(zip((keys[group] for group in self.groups.tolist()), counts, strict=True))
