"""What the user asks of a fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from conjsym.fitting.reading.source import Layout


@dataclass(frozen=True)
class Options:
    data: Sequence[Any]  # paths and frames
    prior: Any  # a base's name, a saved file or prior, or None
    values: Mapping[str, Any]  # of hyperparameters and known constants
    totals: Mapping[str, Any]
    from_totals: bool
    columns: Mapping[str, Sequence[str]]
    by: Sequence[str]
    weights: str | None
    labels: Sequence[str]
    layout: Layout
    skip_bad: bool
    level: float
    evidence: bool

    def __post_init__(self) -> None:
        if bool(self.data) == bool(self.totals) or (self.totals and self.by):
            raise ValueError(
                "give data (files, or - for standard input), or else --totals without --by"
            )
        if not 0 < self.level < 1:
            raise ValueError(f"--level lies between 0 and 1, as 0.95 does, not {self.level}")
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("--labels names a category twice")
        if self.weights and (self.totals or self.from_totals):
            raise ValueError("--weights goes with rows: totals have their count")
