"""The Gibbs sampler: each unknown in turn from its full conditional, in many chains at once."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.sampling.kernel import Kernel, Metropolis
from conjsym.runtime.sampling.marginal import drawn
from conjsym.runtime.sampling.variables import GIVEN_THE_REST, Observed
from conjsym.runtime.values import Named, Real


class Sweeps:
    """`state` has each unknown's present values. While `learning`, steps adapt."""

    def __init__(self, data: Dataset, chains: int, rng: Any) -> None:
        self.data, self.chains, self.rng, self.learning = data, chains, rng, 1.0
        self.order = [
            name.removesuffix(GIVEN_THE_REST)
            for name in data.formulas
            if name.endswith(GIVEN_THE_REST)
        ]
        self.walkers: dict[str, Metropolis] = {}
        self.state: Named = {n: each.scattered(chains, rng) for n, each in data.unknowns.items()}
        labels = [name for name, each in data.unknowns.items() if each.variable.picks]
        for name in labels:
            self.state[name] = self._bands(name)
        for _ in range(3):  # this also brings each start inside the bounds that the others set
            self.update(name for name in self.order if name not in labels)

    def _bands(self, name: str) -> Real:
        """Labels by random bands of the data. With labels at random, all components start alike."""
        data, unknown = self.data, self.data.unknowns[name]
        columns = (
            data.values[n]
            for n, v in data.variables.items()
            if isinstance(v, Observed) and v.plate == unknown.variable.plate and v.plate
        )
        if (column := next(columns, None)) is None:
            return self.state[name]
        rows = np.reshape(column, (len(column), -1))
        keys = rows @ self.rng.standard_normal((rows.shape[1], self.chains))
        count = int(unknown.high - unknown.low) + 1
        cuts = self.rng.dirichlet(np.full(count, 4.0), self.chains).cumsum(axis=1)[:, :-1]
        bands = (keys.argsort(axis=0).argsort(axis=0)[..., None] > len(rows) * cuts).sum(axis=-1)
        return int(unknown.low) + (bands + self.rng.integers(count, size=self.chains)) % count

    def update(self, names: Iterable[str]) -> None:
        for name in names:
            unknown, old = self.data.unknowns[name], self.state[name]
            law = self.data.formulas[name + GIVEN_THE_REST](self.data.batched | self.state)
            if isinstance(law, Kernel):
                if name not in self.walkers:
                    self.walkers[name] = Metropolis(unknown, self.chains)
                new = self.walkers[name].step(law, old, self.rng, self.learning)
            else:
                try:
                    new = drawn(law, unknown, self.chains, self.rng)
                except ValueError:  # as NumPy refuses a negative shape
                    new = old + np.nan
            if not np.isfinite(new).all():
                if not self.learning:
                    raise ValueError(
                        f"the full conditional of {name} has no finite total: the posterior may be "
                        f"improper, so give {name} a proper prior"
                    )
                new = np.where(np.isfinite(new), new, old)  # a start may be impossible
            self.state[name] = unknown.tidied(new)

    def stop_learning(self) -> None:
        self.learning = 0.0
        for walker in self.walkers.values():
            walker.settle()


def by_chain(data: Dataset, states: list[Named]) -> Named:
    """Each unknown as (chain, draw, ...)."""
    return {
        name: np.moveaxis(
            np.array([s[name] for s in states]), 1 + len(data.unknowns[name].members), 0
        )
        for name in states[0]
    }
