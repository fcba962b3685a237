"""The base of a module's `Posterior`."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np

from conjsym.runtime.sampling.collapsed_gibbs import as_batch
from conjsym.runtime.sampling.diagnostics import Mixing, mixing_of
from conjsym.runtime.sampling.expectations import (
    Expected,
    averaged,
    conditional_moments,
    where_they_exist,
)
from conjsym.runtime.sampling.hierarchy import BaseHierarchy
from conjsym.runtime.sampling.new_rows import new_row
from conjsym.runtime.sampling.ordering import Ordering
from conjsym.runtime.sampling.routes import route_to_posterior
from conjsym.runtime.values import Floats, Named, Real, generator_of, quietly

_OfEach = TypeVar("_OfEach")
_IntervalOfEach = TypeVar("_IntervalOfEach")


class BasePosterior(Generic[_OfEach, _IntervalOfEach]):
    """Every answer has an entry for each unknown and each `let`."""

    hierarchy: ClassVar[BaseHierarchy]

    def __init__(self, /, **values: Any) -> None:
        rng, sizes = self.hierarchy.options((), values, rng=None, sizes=None)
        self.__setstate__((values, sizes, int(generator_of(rng).integers(2**63))))

    def __getstate__(self) -> tuple[Named, Any, int]:
        """A pickle holds the data and a seed, from which the same posterior is worked out again."""
        return *self._given, self._seed

    @quietly
    def __setstate__(self, state: tuple[Named, Any, int]) -> None:
        model, (values, sizes, self._seed) = self.hierarchy, state
        self._given, self._data = (values, sizes), model.dataset(values, sizes)
        ordering = Ordering(self._data, model.exchangeable)
        self._route = route_to_posterior(
            self._data, model.integrated_out, ordering, self._generator(2)
        )
        self._marginal = self._route.marginal
        self._names = [*model.unknowns, *model.lets]
        self.independent: bool = self._route.sampler is None
        self.labels: dict[str, list[str]] = self._data.labels  # by plate, where they were text
        self.ordered_by: dict[str, str] = ordering.keys  # by plate of exchangeable components

    def _each(self, of: Callable[[str], Any]) -> Any:
        return type(self.hierarchy).parameters(**{name: of(name) for name in self._names})

    def _remaining(self, count: int, rng: Any) -> Named:
        route = self._route
        if route.draws is None:
            return self._marginal.state_at(np.array(route.quadrature.draw(count, rng)))[0]
        draws, (chains, length) = route.draws, self._shape
        if count > chains * length:
            wanted = -(-count // chains)
            draws = route.sampler.run(wanted * route.thinning, rng, kept=wanted)
            length = next(iter(draws.values())).shape[1]
        chosen = rng.choice(chains * length, count, replace=False)
        return self._marginal.part(as_batch(self._data, draws), chosen)

    def _completed(self, state: Named, count: int, rng: Any, names: Collection[str]) -> Named:
        """Draws of these, as (draw, ...), from draws of the unknowns that remain."""
        marginal, unknowns = self._marginal, self._data.unknowns
        state = {name: unknowns[name].tidied(value) for name, value in state.items()}
        wanted = set(names) if unknowns.keys() >= set(names) else None
        work = sum(each.count for name, each in unknowns.items() if not wanted or name in wanted)
        found: Named = {}
        for chosen, part in marginal.in_parts(state, count, work):
            size = chosen.stop - chosen.start
            draws = self.hierarchy.draws_first(
                self._data, marginal.recovered(part, size, rng, wanted), size
            )
            for name in names:
                if name not in found:
                    found[name] = np.empty((count, *draws[name].shape[1:]), draws[name].dtype)
                found[name][chosen] = draws[name]
        return found

    @quietly
    def sample(self, size: int | None = None, rng: Any = None) -> _OfEach:
        """Draws, along the first axis. Those of chains come in no order."""
        rng, count = generator_of(rng), _count_of(size)
        draws = self._completed(self._remaining(count, rng), count, rng, self._names)
        return cast(
            _OfEach, self._each(lambda name: draws[name][0 if size is None else slice(size)])
        )

    @cached_property
    def _shape(self) -> tuple[int, int]:
        """The chains and their length. Independent draws are as many as are quickly made."""
        if self._route.draws:
            return cast(tuple[int, int], next(iter(self._route.draws.values())).shape[:2])
        entries = sum(each.count for each in self._data.unknowns.values())
        return 4, int(np.clip(1_000_000 // entries, 1000, 10_000))

    def _generator(self, stream: int) -> Any:
        return np.random.default_rng([self._seed, stream])

    @cached_property
    def _kept(self) -> Named:
        if self._route.draws:
            return as_batch(self._data, self._route.draws)
        return self._remaining(int(np.prod(self._shape)), self._generator(0))

    @quietly
    def chains(self, *names: str) -> dict[str, Floats]:
        """The draws behind the summaries, as (chain, draw, ...): of all, or of those named."""
        for name in set(names) - set(self._names):
            raise ValueError(f"{name!r} is not among {', '.join(self._names)}")
        count = int(np.prod(self._shape))
        draws = self._completed(self._kept, count, self._generator(1), names or self._names)
        return {name: v.reshape(*self._shape, *v.shape[1:]) for name, v in draws.items()}

    @cached_property
    def _chains(self) -> Named:
        return self.chains()

    def _draws(self, name: str) -> Real:
        """Those of an angle lie within half a turn of their mean direction."""
        draws = self._chains[name].reshape(-1, *self._chains[name].shape[2:])
        if not self._is_angle(name):
            return draws
        direction = np.angle(np.exp(1j * draws).mean(axis=0))
        return direction + np.angle(np.exp(1j * (draws - direction)))

    def _is_angle(self, name: str) -> bool:
        return name in self._data.unknowns and self._data.variables[name].kind == "angle"

    @cached_property
    @quietly
    def _averaged(self) -> dict[str, Expected]:
        marginal = self._marginal
        if self._route.draws:
            state, logs = self._kept, np.zeros(int(np.prod(self._shape)))
            return averaged(marginal, state, logs, logs, conditional_moments(marginal)[0])
        found = self._by_rule(0, conditional_moments(marginal)[0])
        # A rule that has the mass right may still lose a far ridge, on which a moment depends.
        for name, finer in self._by_rule(1, list(marginal.remaining)).items():
            found[name] = found[name].confirmed_by(finer)
        return found

    def _by_rule(self, level: int, names: list[str]) -> dict[str, Expected]:
        *entries, logs, rim = self._route.quadrature.nodes(level)
        is_cheap = len(logs) * sum(self._data.unknowns[name].count for name in names) < 3e6
        kept = (logs > (-740 if is_cheap else -40)) | ((rim > 0) & (logs > -740))
        state = self._marginal.state_at(np.reshape(entries, (-1, len(logs)))[:, kept])[0]
        return averaged(self._marginal, state, logs[kept], rim[kept], names)

    def _is_exact(self, name: str) -> bool:
        return self.independent and name in self._averaged and not self._is_angle(name)

    @cached_property
    @quietly
    def _moments(self) -> dict[str, Expected]:
        found = {}
        for name in self._names:
            if self._is_exact(name):
                found[name] = self._averaged[name]
                continue
            draws = self._draws(name)
            if self._is_angle(name):
                resultant = np.exp(1j * draws).mean(axis=0)
                found[name] = Expected(np.angle(resultant), 1 - np.abs(resultant))
                continue
            each = self.hierarchy.variables.get(name)
            is_bounded = bool(each and (each.kind == "label" or each.high - each.low < np.inf))
            found[name] = where_they_exist(draws, self._averaged.get(name), is_bounded)
        return found

    def mean(self) -> _OfEach:
        return cast(_OfEach, self._each(lambda name: self._moments[name].mean))

    def variance(self) -> _OfEach:
        return cast(_OfEach, self._each(lambda name: self._moments[name].variance))

    def interval(self, level: float = 0.95) -> _IntervalOfEach:
        """The equal-tailed intervals, as quantiles of the draws."""
        if not 0 < level < 1:
            raise ValueError(f"an interval's level lies between 0 and 1, not {level}")
        ends = (1 - level) / 2, (1 + level) / 2
        if ends[0] * np.prod(self._shape) < 5:
            raise ValueError(f"there are too few draws for a level of {level}: use `sample`")

        def quantiles(name: str) -> tuple[Real, ...]:
            found = np.quantile(self._draws(name), ends, axis=0, method="inverted_cdf")
            return tuple(
                np.where(np.isinf(found), np.nan, found) if name in self.hierarchy.lets else found
            )

        return cast(_IntervalOfEach, self._each(quantiles))

    def probabilities(self, name: str) -> Floats:
        """Of each value of a label, or of a whole number from 0, along the last axis."""
        unknown = self._data.unknowns.get(name)
        if not unknown or unknown.is_smooth or not 0 <= unknown.low <= unknown.high < 10_000:
            raise ValueError(f"{name!r} is not an unknown with a few whole values from 0")
        draws = self._draws(name)
        return np.stack([(draws == k).mean(axis=0) for k in range(int(unknown.high) + 1)], axis=-1)

    @cached_property
    def _mixing(self) -> dict[str, Mixing]:
        def of(name: str) -> Mixing:
            draws = self._chains[name]
            if self.independent:
                return Mixing(
                    *(np.full(draws.shape[2:], v)[()] for v in (1.0, np.prod(self._shape)))
                )
            return mixing_of(
                draws, by_rank=name in self._marginal.entry_names and draws.dtype.kind == "f"
            )

        return {name: of(name) for name in self._names}

    def r_hat(self) -> _OfEach:
        return cast(_OfEach, self._each(lambda name: self._mixing[name].r_hat))

    def effective_draws(self) -> _OfEach:
        return cast(_OfEach, self._each(lambda name: self._mixing[name].effective_draws))

    def monte_carlo_error(self) -> _OfEach:
        """The standard error of each mean. It is 0 where the mean came from quadrature."""

        def of(name: str) -> Real:
            if self._is_exact(name):
                return np.zeros(np.shape(self._moments[name].mean))[()]
            return np.sqrt(self._moments[name].variance / self._mixing[name].effective_draws)

        return cast(_OfEach, self._each(of))

    @quietly
    def log_evidence(self) -> float:
        """The log of the data's density, with every unknown integrated out."""
        if "log_constant" not in self._data.formulas:
            raise ValueError("there is no evidence, since a prior has no known total")
        if not self.independent:
            raise ValueError("there is no evidence, since this posterior needed Markov chains")
        constant = self._data.formulas["log_constant"](self._data.batched)
        return float(np.sum(self._route.quadrature.log_total + constant))

    @quietly
    def predictive_sample(self, /, *arguments: Any, **given: Any) -> Any:
        """predictive_sample(size=None, rng=None, **covariates): draws of one new row.

        It is of a new group, unless a known one is named by its plate or its column.
        """
        size, rng = self.hierarchy.options(arguments, given, size=None, rng=None)
        [row] = self._new_rows([given], _count_of(size), generator_of(rng))
        row = {name: draws[0 if size is None else slice(size)] for name, draws in row.items()}
        kind = type(self.hierarchy).row
        return kind(**row) if kind else next(iter(row.values()))

    @quietly
    def _new_rows(self, rows: Sequence[Named], count: int, rng: Any) -> list[Named]:
        """In one draw, they share every unknown that the data have met."""
        marginal, unknowns = self._marginal, self._data.unknowns
        state = {n: unknowns[n].tidied(v) for n, v in self._remaining(count, rng).items()}
        parts = []
        for chosen, part in marginal.in_parts(
            state, count, sum(e.count for e in unknowns.values())
        ):
            part = marginal.recovered(part, size := chosen.stop - chosen.start, rng)
            parts.append([new_row(self._data, part, size, given, rng) for given in rows])
        return [
            {name: np.concatenate([part[name] for part in of_row]) for name in of_row[0]}
            for of_row in zip(*parts, strict=True)
        ]

    @property
    def method(self) -> str:
        """How it was computed, in words."""
        remaining = list(self._marginal.remaining)
        gone = [name for name in self.hierarchy.unknowns if name not in remaining]
        words = [f"Integrated out: {', '.join(gone)}."] * bool(gone)
        if self._route.draws:
            chains, length = self._shape
            words.append(f"By {chains} Markov chains of {length} draws: {', '.join(remaining)}.")
        elif remaining:
            words.append(f"By quadrature, with independent draws: {', '.join(remaining)}.")
        for name, count in self._data.empty_groups.items():
            verb = "has" if count == 1 else "have"
            words.append(f"Of the groups that {name} can name, {count} {verb} no rows.")
        for plate, key in self.ordered_by.items():
            words.append(f"The components {plate} are exchangeable, and are put in order of {key}.")
        return " ".join(words)

    def __repr__(self) -> str:
        return f"<Posterior. {self.method}>"


def _count_of(size: int | None) -> int:
    if size is not None and (not isinstance(size, int | np.integer) or size < 0):
        raise ValueError(f"size is a whole number of draws, not {size!r}")
    return size or 1
