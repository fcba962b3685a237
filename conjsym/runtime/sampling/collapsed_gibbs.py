"""Gibbs sweeps over the unknowns that remain, with joint steps where sweeps alone would crawl."""

import copy
from contextlib import suppress
from itertools import combinations
from typing import Any

import numpy as np

from conjsym.runtime.quadrature.charts import Improper
from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.sampling.diagnostics import with_progress
from conjsym.runtime.sampling.gibbs import Sweeps, by_chain
from conjsym.runtime.sampling.leaps import MOST_LEAPING, Leaps
from conjsym.runtime.sampling.marginal import Marginal
from conjsym.runtime.sampling.ordering import Ordering
from conjsym.runtime.values import Named, Real

_LONGEST = 40_000  # sweeps
_FEW_MEMBERS = 4  # each is then a coordinate of its own


class Outline:
    """The single unknowns, and the centre and log spread of each plate's members, on the line.

    A step in these carries the members along, which lets a scale travel down its funnel, and an
    intercept trade with the groups' effects.
    """

    def __init__(self, marginal: Marginal) -> None:
        self.marginal = marginal
        self.unknowns = {name: each for name, each in marginal.remaining.items() if each.is_smooth}
        self.pooled = {n for n, each in self.unknowns.items() if each.members > (_FEW_MEMBERS,)}
        self.names = [
            name
            for name, each in self.unknowns.items()
            for _ in range(2 * each.width if name in self.pooled else each.count)
        ]

    def split(self, state: Named) -> tuple[Real, Named]:
        """The outline as (chain, coordinate), and the members' standard scores."""
        parts, scores = [], {}
        for name, each in self.unknowns.items():
            line = each.line(state[name])
            if name in self.pooled:
                centre, spread = line.mean(axis=0), line.std(axis=0)
                parts += [centre, np.log(spread)]
                scores[name] = (line - centre) / spread
            else:
                parts += list(line) if each.members else [line]
        return np.hstack(parts), scores

    def joined(self, outline: Real, scores: Named, state: Named) -> tuple[Named, Real]:
        """The state there, and its log density in these coordinates."""
        state, log_jacobian = {name: state[name] for name in self.marginal.remaining}, 0.0
        for name, each in self.unknowns.items():
            own = outline[:, np.equal(self.names, name)].reshape(len(outline), -1, each.width)
            line = own.swapaxes(0, 1) if each.members else own[:, 0]
            if name in self.pooled:
                log_jacobian += (len(scores[name]) - 1) * line[1].sum(axis=-1)
                line = line[0] + np.exp(line[1]) * scores[name]
            state[name], slope = each.placed(line)
            log_jacobian += slope.sum(axis=0) if each.members else slope
        return state, np.fmax(self.marginal.height(state, len(outline)) + log_jacobian, -np.inf)

    def require_decay(self, state: Named) -> None:
        """Along each coordinate, and each two together, the density must fall off."""
        unit = np.eye(len(self.names))
        slopes = (0.5, 1, 2, -0.5, -1, -2) if len(unit) <= 20 else ()
        ways = np.array([*unit, *(a + k * b for a, b in combinations(unit, 2) for k in slopes)])
        ways = np.vstack([ways, -ways]) / np.abs(np.vstack([ways, ways])).max(axis=1, keepdims=True)
        one = self.marginal.part(state, np.zeros(len(ways), int))
        start, scores = self.split(one)
        here, near, far = (self.joined(start + k * ways, scores, one)[1] for k in (0, 16, 20))
        for way in ways[(far - near > -1e-3) & (far > -1e10) & (here > -np.inf)]:
            names = dict.fromkeys(self.names[i] for i in np.flatnonzero(way))
            single = [name for name in names if name not in self.pooled] or list(names)
            raise Improper(f"in {' and '.join(single)}")


class CollapsedGibbs:
    """With no marginal, as where a normal block is too large, it is the plain Gibbs sampler."""

    def __init__(
        self,
        data: Dataset,
        marginal: Marginal | None,
        ordering: Ordering,
        rng: Any,
        is_proper: bool,
    ) -> None:
        self.data, self.marginal, self.ordering = data, marginal, ordering
        work = max(data.size(plate) for plate in data.plates) + (marginal.work if marginal else 0)
        self.chains, self.longest = (
            int(np.clip(8000 // work, 4, 16)),
            min(_LONGEST, int(1e9 // work)),
        )
        self.sweeps = Sweeps(data, self.chains, rng)
        self.names = [n for n in self.sweeps.order if not marginal or n in marginal.remaining]
        self.outline = Outline(marginal) if marginal else None
        self.frame: Real = None
        self.log_length = 0.0
        self.leaps: Leaps | None = None
        self._warm_up(100, 1.0)
        if self.outline and self.outline.names and not is_proper:
            self.outline.require_decay(self.sweeps.state)
        self._fit_leaps(self._warm_up(120, 0.3))
        self._fit_leaps(self._warm_up(80, 0.1))
        self.sweeps.stop_learning()

    def _warm_up(self, length: int, learning: float) -> Named:
        self.sweeps.learning = learning
        states = [self._sweep(self.sweeps) for _ in with_progress(length, "warming up")]
        self._fit_frame(by_chain(self.data, states[length // 2 :]))
        return by_chain(self.data, states)

    def _fit_leaps(self, draws: Named) -> None:
        marginal = self.marginal
        is_smooth = marginal and all(each.is_smooth for each in marginal.remaining.values())
        if marginal and is_smooth and marginal.size <= MOST_LEAPING:
            with suppress(ValueError):  # as where some entry has not moved at all
                self.leaps = Leaps(
                    marginal, self.ordering, as_batch(self.data, draws), self.sweeps.rng
                )

    def _fit_frame(self, draws: Named) -> None:
        if self.outline and self.outline.names:
            chains, length = next(iter(draws.values())).shape[:2]
            line = self.outline.split(as_batch(self.data, draws))[0].reshape(chains, length, -1)
            gaps = np.nan_to_num(line - line.mean(axis=1, keepdims=True), posinf=0, neginf=0)
            gaps = gaps.reshape(chains * length, -1)
            self.frame = np.linalg.qr(gaps * 2.4 / np.sqrt(gaps.size), "r")

    def tune(self, draws: Named) -> None:
        """From a run that was too short, for the next."""
        self._fit_frame(draws)
        self._fit_leaps(draws)
        self.sweeps.learning = 0.1
        for _ in range(30):
            self._sweep(self.sweeps)
        self.sweeps.stop_learning()

    def _sweep(self, sweeps: Sweeps) -> Named:
        if self.marginal:
            if self.leaps:
                sweeps.state |= self.leaps.step(sweeps.state, sweeps.rng)
            if self.outline and self.frame is not None:
                self._joint_steps(self.outline, sweeps)
            sweeps.state = self.marginal.recovered(sweeps.state, self.chains, sweeps.rng)
        sweeps.update(self.names)
        return self.ordering.sorted({name: sweeps.state[name] for name in self.names})

    def _joint_steps(self, outline: Outline, sweeps: Sweeps) -> None:
        (place, scores), rng = outline.split(sweeps.state), sweeps.rng
        height, start = outline.joined(place, scores, sweeps.state)[1], place
        for _ in range(2 if self.leaps else min(1 + place.shape[1] // 2, 8)):
            move = rng.standard_normal((len(place), len(self.frame))) @ self.frame
            trial = place + np.exp(self.log_length) * move
            proposed = outline.joined(trial, scores, sweeps.state)[1]
            is_taken = proposed - height > -rng.standard_exponential(len(place))
            place, height = (
                np.where(is_taken[:, None], trial, place),
                np.where(is_taken, proposed, height),
            )
            self.log_length += sweeps.learning * (is_taken.mean() - 0.28)
        moved, has_moved = (
            outline.joined(place, scores, sweeps.state)[0],
            (place != start).any(axis=1),
        )
        sweeps.state |= outline.marginal.where(has_moved & (height > -np.inf), moved, sweeps.state)

    def run(self, length: int, rng: Any, kept: int) -> Named:
        """Each unknown that remains as (chain, draw, ...), thinned to about so many draws."""
        sweeps = self.sweeps
        if rng is not sweeps.rng:  # further draws leave the chains where they were
            sweeps = copy.copy(sweeps)
            sweeps.rng, sweeps.state = rng, dict(sweeps.state)
        states = ((i, self._sweep(sweeps)) for i in with_progress(length, "sampling"))
        return by_chain(self.data, [s for i, s in states if i % max(length // kept, 1) == 0])


def as_batch(data: Dataset, draws: Named) -> Named:
    """From (chain, draw, ...) to a state."""
    return {
        name: np.moveaxis(v.reshape(-1, *v.shape[2:]), 0, len(data.unknowns[name].members))
        for name, v in draws.items()
    }
