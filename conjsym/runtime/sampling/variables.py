"""What a module declares of each variable, and the coordinates in which an unknown moves."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.linear_algebra import diagonal
from conjsym.runtime.quadrature.charts import from_line, log_chart_slope, to_line
from conjsym.runtime.values import Real

# What follows a variable's name in the names of its laws.
GIVEN_THE_REST, GIVEN_PARENTS = "_given_the_rest", "_given_its_parents"


@dataclass(frozen=True)
class Variable:
    plate: str = ""
    low: float = -np.inf
    high: float = np.inf
    kind: str = "real"  # or angle, integer, label, or the kind of vector or matrix
    size: str | int = 0  # the length of an array, or the number of a label's values
    picks: str = ""  # the plate whose members it names
    values: tuple[float, ...] = ()  # where it has only these

    @property
    def rank(self) -> int:
        return {"real": 0, "angle": 0, "integer": 0, "label": 0, "matrix": 2}.get(self.kind, 1)

    @property
    def is_discrete(self) -> bool:
        return self.kind in ("integer", "label", "count_vector") or bool(self.values)


class Observed(Variable):
    """Data that have a density."""


class Given(Variable):
    """Covariates, groups and constants."""


class Unknown(Variable):
    """A parameter or a latent variable."""


@dataclass(frozen=True)
class Coordinates:
    """One unknown, with its sizes known. Each member is `width` free entries between the bounds."""

    variable: Variable
    members: tuple[int, ...]  # the plate's size, if it has one
    length: int
    low: Real
    high: Real

    @property
    def event(self) -> tuple[int, ...]:
        return (self.length,) * self.variable.rank

    @property
    def width(self) -> int:
        n = self.length
        return {"simplex": n - 1, "matrix": n * (n + 1) // 2}.get(
            self.variable.kind, n**self.variable.rank
        )

    @property
    def count(self) -> int:
        return self.width * int(np.prod(self.members))

    @property
    def is_smooth(self) -> bool:
        return not self.variable.is_discrete and self.variable.kind != "unit_vector"

    @property
    def bounds(self) -> tuple[Real, Real]:
        is_tied = self.variable.kind in ("simplex", "matrix")
        return (-np.inf, np.inf) if is_tied else (self.low, self.high)

    def entries(self, value: Real) -> Real:
        if self.variable.kind == "simplex":
            return np.log(value[..., :-1] / value[..., -1:])
        if self.variable.kind == "matrix":
            root = np.linalg.cholesky(value)
            below = (root / diagonal(root)[..., None])[..., *np.tril_indices(self.length, -1)]
            return np.concatenate([np.log(diagonal(root)), below], axis=-1)
        return value if self.variable.rank else np.asarray(value)[..., None]

    def value(self, entries: Real) -> tuple[Real, Real]:
        """With the log of the Jacobian."""
        if self.variable.kind == "simplex":
            padded = np.concatenate([entries, np.zeros((*entries.shape[:-1], 1))], axis=-1)
            logs = scipy.special.log_softmax(padded, axis=-1)
            return np.exp(logs), logs.sum(axis=-1)
        if self.variable.kind == "matrix":
            n = self.length
            # One matrix that is singular in floats would stop its whole batch.
            is_sound = (np.abs(entries) < np.where(np.arange(self.width) < n, 60, 1e4)).all(axis=-1)
            entries = np.where(is_sound[..., None], entries, 0)
            root = np.eye(n) + np.zeros((*entries.shape[:-1], 1, 1))
            root[..., *np.tril_indices(n, -1)] = entries[..., n:]
            root *= np.exp(entries[..., :n, None])
            log_jacobian = n * np.log(2) + (n + 1) * entries[..., :n].sum(axis=-1)
            return root @ root.mT, np.where(is_sound, log_jacobian, np.nan)
        return entries if self.variable.rank else entries[..., 0], np.zeros(entries.shape[:-1])

    def _line_bounds(self) -> list[Real] | None:
        """None where the entries are free already."""
        if self.variable.is_discrete or np.all(np.isinf(self.bounds[0]) & np.isinf(self.bounds[1])):
            return None
        return [np.asarray(end)[..., None] if np.ndim(end) else end for end in self.bounds]

    def line(self, value: Real) -> Real:
        """The entries, each moved to the whole line."""
        bounds = self._line_bounds()
        return to_line(self.entries(value), *bounds) if bounds else self.entries(value)

    def placed(self, line: Real) -> tuple[Real, Real]:
        """The value there, with the log of the Jacobian."""
        if not (bounds := self._line_bounds()):
            return self.value(line)
        entries = from_line(line, *bounds)
        return self.value(entries)[0], log_chart_slope(entries, *bounds).sum(axis=-1)

    def tidied(self, draws: Real) -> Real:
        """Whole numbers as integers, and none that rounding has put on a bound."""
        if self.variable.kind in ("integer", "label"):
            return draws.astype(np.intp)
        if not self.is_smooth or self.variable.kind == "matrix":
            return draws
        if self.variable.low == -np.inf and self.variable.high == np.inf:
            return draws
        low, high = self.variable.low, self.variable.high
        return np.clip(draws, np.nextafter(low, high) if low else 1e-300, np.nextafter(high, low))

    def on_the_bounds(self, draws: Real) -> Real:
        """Undo `tidied`, so that the log of a draw that underflowed is not a finite number."""
        if not self.is_smooth or self.variable.kind == "matrix":
            return draws
        low, high = self.variable.low, self.variable.high
        first, last = self.tidied(np.array([low, high], float))
        return np.where(draws <= first, low, np.where(draws >= last, high, draws))

    def scattered(self, chains: int, rng: Any) -> Real:
        """Starting values that differ from chain to chain."""
        shape, variable = (*self.members, chains), self.variable
        if variable.values:
            return self.tidied(rng.choice(variable.values, shape))
        if variable.is_discrete:
            low = self.low if np.isfinite(self.low) else min(self.high - 10, 0)
            high = self.high if np.isfinite(self.high) else low + 10
            return rng.integers(np.ceil(low), np.floor(high) + 1, shape)
        value = self.placed(rng.uniform(-1.5, 1.5, (*shape, self.width)))[0]
        if variable.kind == "unit_vector":
            return value / np.linalg.norm(value, axis=-1, keepdims=True)
        return value
