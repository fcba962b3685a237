"""Metropolis chains whose proposals are fitted at the peaks, and do not depend on the last draw."""

from contextlib import suppress
from typing import Any

import numpy as np

from conjsym.runtime.quadrature.charts import Improper, Inaccurate
from conjsym.runtime.quadrature.importance import StudentMixture
from conjsym.runtime.quadrature.starts import mixed_starts, straightened
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.sampling.diagnostics import with_progress
from conjsym.runtime.sampling.gibbs import Sweeps
from conjsym.runtime.sampling.marginal import Marginal
from conjsym.runtime.sampling.ordering import Ordering
from conjsym.runtime.values import Named, Real

MOST_ENTRIES = 16
_PILOT = 600  # proposals


class FittedChains:
    """Raises Inaccurate if no proposal fits."""

    chains, longest = 4, 5000

    def __init__(self, marginal: Marginal, ordering: Ordering, rng: Any) -> None:
        self.marginal, self.ordering = marginal, ordering
        self.surface = surface = self._surface(rng)
        peaks = surface.peaks
        masses = [surface.height(p) + np.linalg.slogdet(spread)[1] / 2 for p, spread in peaks]
        kept = [peak for peak, mass in zip(peaks, masses, strict=True) if mass > max(masses) - 12]
        self.proposal = StudentMixture.at_peaks(kept)
        pilot = _PILOT
        for _ in range(4):
            line, logs = self._proposed(pilot, rng)
            weights = np.exp(logs - logs.max())
            efficiency = weights.mean() ** 2 / (weights**2).mean()
            if efficiency > 0.45:
                break
            self.proposal = self.proposal.refitted(surface, line, weights / weights.sum())
            pilot = int(np.clip(2e7 // marginal.work, _PILOT, 4000))
        if not efficiency > 0.08:
            raise Inaccurate
        starts = rng.choice(len(line), self.chains, p=weights / weights.sum())
        self.line = line[starts]

    def _surface(self, rng: Any) -> Surface:
        """Peaks are sought from the ends of short Gibbs chains, and by a search if cheap."""
        marginal, surface = self.marginal, self.marginal.surface
        cost = marginal.work * marginal.size**2
        sweeps = Sweeps(marginal.data, count := int(np.clip(1e6 // cost, 4, 16)), rng)
        for _ in range(12):
            sweeps.state = marginal.recovered(sweeps.state, count, rng)
            sweeps.update(name for name in sweeps.order if name in marginal.remaining)
        ends = surface.line(marginal.entries_of(self.ordering.sorted(sweeps.state)))
        starts = [(ends, np.full(ends.shape, 0.03))]
        if cost < 5000:
            with suppress(Inaccurate, Improper):
                starts.append(mixed_starts(surface))
        surface = straightened(surface, *map(np.concatenate, zip(*starts, strict=True)))
        if not self.ordering.keys:
            return surface
        state = self._state(surface, np.array([place for place, _ in surface.peaks]))
        places = marginal.surface.line(marginal.entries_of(self.ordering.sorted(state)))
        return straightened(marginal.surface, places, np.full(places.shape, 0.03))

    def _state(self, surface: Surface, line: Real) -> Named:
        return self.marginal.state_at(np.array(surface.place(line)))[0]

    def _log_weights(self, line: Real) -> Real:
        logs = self.surface.height(line) - self.proposal.logpdf(line)
        if self.ordering.keys:
            logs[~self.ordering.holds(self._state(self.surface, line))] = -np.inf
        return logs

    def _proposed(self, count: int, rng: Any) -> tuple[Real, Real]:
        line = self.proposal.draw(count, rng)
        blocks = np.array_split(line, min(1 + count * self.marginal.work // 2_000_000, count))
        logs = [self._log_weights(blocks[i]) for i in with_progress(len(blocks), "sampling")]
        return line, np.concatenate(logs)

    def tune(self, draws: Named) -> None:
        """The proposal was fitted beforehand."""

    def run(self, length: int, rng: Any, kept: int) -> Named:
        """Each unknown that remains as (chain, draw, ...), thinned to about so many draws."""
        line, logs = self._proposed(self.chains * length, rng)
        line, logs = np.vstack([line, self.line]), np.append(logs, self._log_weights(self.line))
        heights, bars = logs.tolist(), (logs + rng.standard_exponential(len(logs))).tolist()
        visited = []
        for chain in range(self.chains):
            here = self.chains * length + chain
            for offered in range(chain * length, (chain + 1) * length):
                here = offered if bars[offered] > heights[here] else here
                visited.append(here)
        path = np.reshape(visited, (self.chains, length))[:, :: max(length // kept, 1)]
        state = self._state(self.surface, line[path.ravel()])
        unknowns = self.marginal.remaining
        return {
            name: np.moveaxis(value, len(unknowns[name].members), 0).reshape(
                *path.shape, *unknowns[name].members, *unknowns[name].event
            )
            for name, value in state.items()
        }
