"""The density of the unknowns that remain, and the way back to those that were integrated out."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from conjsym.runtime.likelihood import Formula
from conjsym.runtime.quadrature.charts import Inaccurate
from conjsym.runtime.quadrature.surface import Surface
from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.sampling.normal_block import NormalBlock
from conjsym.runtime.sampling.variables import GIVEN_THE_REST, Coordinates
from conjsym.runtime.values import Named, Real

_AT_ONCE = 60_000  # numbers in an array, so that a formula's temporaries stay in the cache


def drawn(law: Any, unknown: Coordinates, count: int, rng: Any) -> Real:
    return np.asarray(law._draw((*unknown.members, count), rng))


class Marginal:
    """A state has a batch of values for some unknowns. `steps` are the integrals, in order."""

    def __init__(self, data: Dataset, steps: Sequence[str | tuple[str, ...]]) -> None:
        self.data, self.steps, self.formulas = data, steps, data.formulas
        gone = {name for step in steps for name in ([step] if isinstance(step, str) else step)}
        self.remaining = {name: each for name, each in data.unknowns.items() if name not in gone}
        self.block: NormalBlock | None = None
        rng = np.random.default_rng(0)
        self.trial = {name: each.scattered(2, rng) for name, each in self.remaining.items()}
        for names in (step for step in steps if isinstance(step, tuple)):
            self.block = NormalBlock(
                {name: data.unknowns[name] for name in names},
                lambda state: self.formulas["normal_block"](data.batched | state),
                self.trial,
            )
        self.allowance = np.inf  # of work, for a quadrature that chains could stand in for
        self.size = sum(each.count for each in self.remaining.values())

    @cached_property
    def work(self) -> int:
        """About how many numbers one value of the density takes."""
        names = (n for f in ("log_prior", "log_likelihood") for n in self._formula(f).names)
        plates = [self.data.batched[n].size for n in names if n in self.data.plates]
        return max([1, self.size, *plates]) + (self.block.work if self.block else 0)

    def _formula(self, name: str) -> Formula:
        return self.formulas.get(name, _NO_TERMS)

    def part(self, state: Named, chosen: Any) -> Named:
        """Some of the batch."""
        unknowns = self.data.unknowns
        return {n: v[:, chosen] if unknowns[n].members else v[chosen] for n, v in state.items()}

    def where(self, chosen: Real, new: Named, old: Named) -> Named:
        """The new state for some of the batch."""
        ranks = {name: len(self.remaining[name].event) for name in new}
        return {n: np.where(chosen.reshape(-1, *[1] * r), new[n], old[n]) for n, r in ranks.items()}

    def in_parts(self, state: Named, count: int, work: int) -> Iterator[tuple[slice, Named]]:
        step = max(_AT_ONCE // work, 4)
        for start in range(0, count, step):
            chosen = slice(start, min(start + step, count))
            yield chosen, self.part(state, chosen) if count > step else state

    def terms(self, state: Named, count: int) -> Real:
        """The log prior and then the terms of the log likelihood, along the first axis."""
        parts = self.in_parts(state, count, self.work)
        found = [self._terms(part, chosen.stop - chosen.start) for chosen, part in parts]
        terms = found[0] if len(found) == 1 else np.concatenate(found, axis=1)
        if not np.isfinite(terms.sum()):  # outside the support, the other terms mean nothing
            terms[:, (terms == -np.inf).any(axis=0)] = -np.inf
        return terms

    def _terms(self, state: Named, count: int) -> Real:
        symbols, terms = self.data.batched | state, np.zeros((self._term_count, count))
        try:
            terms[0] = sum(self._formula("log_prior")(symbols))
            block = self.block.log_total(state) if self.block else []
            for i, term in enumerate([*self._formula("log_likelihood")(symbols), *block], 1):
                terms[i] = term
        except np.linalg.LinAlgError:  # one matrix is singular in floats, and stops its whole batch
            if count == 1:
                return terms + np.nan
            halves = np.array_split(np.arange(count), 2)
            return np.hstack([self._terms(self.part(state, half), len(half)) for half in halves])
        return terms

    @cached_property
    def _term_count(self) -> int:
        own = list(self._formula("log_likelihood")(self.data.batched | self.trial))
        return 1 + len(own) + 3 * bool(self.block)

    def height(self, state: Named, count: int) -> Real:
        terms = self.terms(state, count)
        total = terms.sum(axis=0)
        is_sound = (total < np.inf) & (np.abs(terms).sum(axis=0) < 1e14)
        return np.where(is_sound, total, -np.inf)

    def state_at(self, entries: Real) -> tuple[Named, Real]:
        """From (entry, batch), with the log of the Jacobian."""
        state, log_jacobian, start = {}, 0.0, 0
        for name, each in self.remaining.items():
            own = entries[start : (start := start + each.count)]
            value, slope = each.value(own.reshape(*each.members, each.width, -1).mT)
            state[name] = value.astype(np.intp) if each.variable.picks else value
            if each.event:
                log_jacobian += slope.sum(axis=0) if each.members else slope
        return state, log_jacobian

    def entries_of(self, state: Named) -> Real:
        parts = (each.entries(state[name]).mT for name, each in self.remaining.items())
        return np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])

    @cached_property
    def entry_names(self) -> list[str]:
        return [name for name, each in self.remaining.items() for _ in range(each.count)]

    def log_kernel(self, *entries: Real) -> list[Real]:
        """As the quadrature takes it."""
        spread = np.array(np.broadcast_arrays(*entries), float)
        if not spread.size:
            return [spread.sum(axis=0)] * self._term_count
        self.allowance -= self.work * spread[0].size
        if self.allowance < 0:
            raise Inaccurate
        state, log_jacobian = self.state_at(spread.reshape(len(entries), -1))
        terms = self.terms(state, spread[0].size)
        terms[0] += log_jacobian
        return list(terms.reshape(len(terms), *spread.shape[1:]))

    @property
    def surface(self) -> Surface:
        bounds = [self.remaining[name].bounds for name in self.entry_names]
        return Surface(self.log_kernel, bounds, (), False, {0: range(self.size)}, depth=10.0)

    def law_of(self, name: str) -> Formula:
        """Of one that was integrated out, given those that were left at the time."""
        return self.formulas.get(f"{name}_recovered") or self.formulas[name + GIVEN_THE_REST]

    def recovered(self, state: Named, count: int, rng: Any, wanted: Any = None) -> Named:
        """With a draw of each unknown that was integrated out, as far as the last one wanted."""
        state, unknowns = dict(state), self.data.unknowns
        for step in reversed(self.steps):
            if wanted is not None and state.keys() >= wanted:
                break
            if isinstance(step, str):
                law = self.law_of(step)(self.data.batched | state)
                state[step] = unknowns[step].tidied(drawn(law, unknowns[step], count, rng))
            elif self.block:
                state |= self.block.draw(state, rng, count)
        return state


_NO_TERMS = Formula(lambda: ())
