"""Components that are exchangeable are put in order, or their summaries would all be alike."""

from collections.abc import Mapping

import numpy as np

from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.values import Named, Real


class Ordering:
    """`candidates` has the plates that the formulas treat alike, each with its key.

    `keys` keeps those whose given values are alike too.
    """

    def __init__(self, data: Dataset, candidates: Mapping[str, str]) -> None:
        self.data = data
        self.keys = {plate: key for plate, key in candidates.items() if self._is_alike(plate)}

    def _axes(self, name: str, plate: str) -> list[int]:
        """Those of one variable that run over the components."""
        variable = self.data.variables[name]
        of_entries = variable.rank and self.data.axis(variable.size) == plate
        return [0] * (variable.plate == plate) + [-1, -2][: variable.rank if of_entries else 0]

    def _is_alike(self, plate: str) -> bool:
        return self.data.size(plate) > 1 and not any(
            np.diff(value, axis=axis).any()
            for name, value in self.data.values.items()
            for axis in self._axes(name, plate)
        )

    def _key(self, state: Named, plate: str) -> Real:
        key = state[self.keys[plate]]
        return key.reshape(*key.shape[:2], -1)[..., 0]

    def holds(self, state: Named) -> Real:
        rising = [(np.diff(self._key(state, plate), axis=0) > 0).all(axis=0) for plate in self.keys]
        return np.all(rising, axis=0)

    def sorted(self, state: Named) -> Named:
        state = dict(state)
        for plate in self.keys:
            order = self._key(state, plate).argsort(axis=0)
            for name, value in state.items():
                for axis in self._axes(name, plate):
                    value = _reordered(value, order, axis, len(self.data.unknowns[name].members))
                if self.data.variables[name].picks == plate:
                    value = order.argsort(axis=0)[value, np.arange(order.shape[1])]
                state[name] = value
        return state


def _reordered(value: Real, order: Real, axis: int, batch_axis: int) -> Real:
    moved = np.moveaxis(value, (axis, batch_axis), (0, 1))[order, np.arange(order.shape[1])]
    return np.moveaxis(moved, (0, 1), (axis, batch_axis))
