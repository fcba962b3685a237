"""What the user asks of a fit, and gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from conjsym.fitting.reading.sources import Layout


@dataclass(frozen=True)
class Options:
    files: Sequence[str]
    prior_words: Sequence[str]
    prior_values: Mapping[str, Any]
    totals: Mapping[str, Any]
    columns: Mapping[str, Sequence[str]]
    by: Sequence[str]
    weights: str | None
    labels: Sequence[str]
    layout: Layout
    skip_bad: bool
    level: float
    forecast: Mapping[str, Any] | None
    format: str
    save: bool
    plot: Path | None

    def __post_init__(self) -> None:
        if bool(self.files) == bool(self.totals) or (self.totals and self.by):
            raise ValueError(
                "give data files (- for standard input), or else --totals without --by"
            )
        if not 0 < self.level < 1:
            raise ValueError(f"--level lies between 0 and 1, as 0.95 does, not {self.level}")
        if self.plot and self.by:
            raise ValueError("--plot draws one posterior, so it cannot go with --by")
        if len(set(self.labels)) < len(self.labels):
            raise ValueError("--labels names a category twice")


@dataclass(frozen=True)
class Outcome:
    report: str
    account: list[str]  # how the data was read
    saved: str | None = None
