"""Steps that leave a chain's neighbourhood: draws from a mixture that was fitted to earlier ones.

They cross between peaks and run the length of a funnel, where sweeps take hundreds of steps.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy

from conjsym.runtime.quadrature.importance import StudentMixture
from conjsym.runtime.sampling.marginal import Marginal
from conjsym.runtime.sampling.ordering import Ordering
from conjsym.runtime.values import Named, Real

MOST_LEAPING = 30  # entries
_PARTS, _POINTS = 10, 5000


def fitted_mixture(line: Real, rng: Any) -> StudentMixture:
    """By EM, from parts around points that lie far apart. Rare ones get more than their share."""
    scores = (line - line.mean(axis=0)) / line.std(axis=0)
    distances = [np.sum((scores - scores[0]) ** 2, axis=1)]
    for _ in range(_PARTS - 1):
        nearest = np.min(distances, axis=0) + 1e-9
        chosen = rng.choice(len(line), p=nearest / nearest.sum())
        distances.append(np.sum((scores - scores[chosen]) ** 2, axis=1))
    claims, size = scipy.special.softmax(-np.array(distances), axis=0), line.shape[1]
    for _ in range(12):
        claims = claims[claims.sum(axis=1) > 3]
        counts, parts = claims.sum(axis=1), []
        for claim, count in zip(claims, counts, strict=True):
            gaps = line - (mean := claim @ line / count)
            scatter = (gaps.T * claim) @ gaps / count
            diagonal = size / count * np.diag(scatter) + 1e-10 * line.var(axis=0)
            parts.append((mean, np.linalg.cholesky(scatter + np.diag(diagonal))))
        logs = np.array(list(StudentMixture(parts, 0, counts / counts.sum()).by_part(line)))
        claims = scipy.special.softmax(logs, axis=0)
    return StudentMixture(parts, 0, counts**0.7 / np.sum(counts**0.7))


class Leaps:
    """Each chain chooses among its own place and some offers, in proportion to their weights."""

    def __init__(self, marginal: Marginal, ordering: Ordering, earlier: Named, rng: Any) -> None:
        self.marginal, self.ordering = marginal, ordering
        entries = marginal.entries_of(earlier)
        entries = entries[:, rng.permutation(entries.shape[1])[:_POINTS]]
        low, middle, high = np.quantile(entries, [0.1, 0.5, 0.9], axis=1)
        self.surface = replace(marginal.surface, centres=middle, scales=2 * (high - low))
        line = self.surface.line(entries)
        self.proposal = fitted_mixture(line[np.isfinite(line).all(axis=1)], rng)
        self.offers = int(np.clip(4000 // (marginal.work + 5 * marginal.size), 2, 30))

    def _state(self, line: Real) -> Named:
        return self.marginal.state_at(np.array(self.surface.place(line)))[0]

    def step(self, state: Named, rng: Any) -> Named:
        state = self.ordering.sorted({name: state[name] for name in self.marginal.remaining})
        here = self.surface.line(self.marginal.entries_of(state))
        line = np.vstack([here, self.proposal.draw(self.offers * len(here), rng)])
        logs = self.surface.height(line) - self.proposal.logpdf(line)
        if self.ordering.keys:
            logs[~self.ordering.holds(self._state(line))] = -np.inf
        logs = np.fmax(logs, -np.inf).reshape(-1, len(here))
        chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0)
        moved = self._state(line[chosen * len(here) + np.arange(len(here))])
        return self.marginal.where(chosen > 0, moved, state)
