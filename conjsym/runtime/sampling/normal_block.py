"""Jointly normal unknowns, integrated out group by group: a Schur complement, never one matrix."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from conjsym.runtime.sampling.elimination import back_substituted, eliminated, log_pivots
from conjsym.runtime.sampling.squares import BlockLayout, Reduced, Square
from conjsym.runtime.sampling.variables import Coordinates
from conjsym.runtime.values import Named, Real

_MOST_SHARED = 300  # entries, beyond which a dense factor for each node costs more than it saves
_MOST_HELD = 3e7  # numbers in one array


class TooLarge(Exception):
    """The block cannot be integrated out in reasonable time."""


class NormalBlock:
    """`squares` takes the other unknowns' values. `trial` is a batch of two or more of those."""

    def __init__(
        self,
        unknowns: Mapping[str, Coordinates],
        squares: Callable[[Named], Iterable[Square]],
        trial: Named,
    ) -> None:
        self.squares, at_trial = squares, list(squares(trial))
        self.layout = layout = BlockLayout(unknowns, at_trial)
        self.size = layout.groups * layout.local_size + layout.shared_size
        columns = layout.shared_size + 1
        if columns > _MOST_SHARED or layout.groups * layout.local_size * columns > _MOST_HELD:
            raise TooLarge
        self.origin: Named = {}
        self._fixed: list[Reduced | None] = [None] * len(at_trial)
        self._pooled: tuple[Real, list[Real], Real] | None = None
        means = self.draw(trial, None)
        self.origin = {
            name: np.nan_to_num(np.take(mean, [0], len(unknowns[name].members)), posinf=0, neginf=0)
            for name, mean in means.items()
        }
        reduced = [layout.reduced(square, self.origin) for square in at_trial]
        self._fixed = [each if each.within.shape[2] == 1 else None for each in reduced]
        local = [each for each in self._fixed if each is None or each.own is not None]
        if len(local) > 1 and None not in local:
            self._pooled = _pooled_alike([each for each in local if each])
        rows = max((s.rows for s, f in zip(at_trial, self._fixed, strict=True) if not f), default=0)
        groups = len(self._pooled[0]) if self._pooled else layout.groups * columns
        self.work = (rows + groups) * (layout.local_size + 1) ** 2 + columns**2 * (
            1 + columns // 30
        )

    def _at(self, state: Named) -> tuple[list[Real], list[Reduced]]:
        squares = list(self.squares(state))
        pairs = zip(squares, self._fixed, strict=True)
        reduced = [fixed or self.layout.reduced(square, self.origin) for square, fixed in pairs]
        return [np.atleast_1d(square.scale) for square in squares], reduced

    def _shared(self, scales: list[Real], reduced: list[Reduced]) -> tuple[Real, Real]:
        """The quadratic form that the shared entries are left with, and the groups' log pivots."""
        form: Real = sum(c * each.within for c, each in zip(scales, reduced, strict=True))
        local = [(c, each) for c, each in zip(scales, reduced, strict=True) if each.own is not None]
        if not local:
            return form, np.nan if self.layout.local else 0.0
        counts, owns, weights = self._pooled or (None, [each.own for _, each in local], None)
        owns = [*np.broadcast_arrays(*(c * own for (c, _), own in zip(local, owns, strict=True)))]
        size = self.layout.local_size
        root = eliminated(np.concatenate([sum(owns), *owns], axis=1))
        halves = np.split(root[:, size:], len(local), axis=1)
        # A_s (sum of A)^-1 A_t for each two squares. In these nothing cancels, whatever the scales.
        ties = [np.einsum("ka...,kb...->ab...", *pair) for pair in combinations(halves, 2)]
        if self._pooled:
            stacked = np.concatenate([tie.reshape(-1, tie.shape[-1]) for tie in ties])
            between = (weights @ stacked).reshape(len(form), len(form), -1)
            return form + between, counts @ log_pivots(root)
        for tie, ((_, s), (_, t)) in zip(ties, combinations(local, 2), strict=True):
            for left, right in ((s.fit, s.fit - t.fit), (t.fit - s.fit, t.fit)):
                part = np.einsum("aqjn,arjn->qrn", left, np.einsum("abjn,brjn->arjn", tie, right))
                form = form + (part + part.swapaxes(0, 1)) / 2
        return form, log_pivots(root).sum(axis=0)

    def log_total(self, state: Named) -> list[Real]:
        """As terms, so that their size shows the rounding error."""
        form, local = self._shared(*self._at(state))
        root = eliminated(form[:-1])
        constant = self.size * np.log(2 * np.pi) / 2
        whole, explained = form[-1, -1], (root[:, -1] ** 2).sum(axis=0)
        is_sound = explained <= whole * (1 + 1e-9) + 1e-9
        return [
            constant - local - log_pivots(root),
            -whole / 2,
            np.where(is_sound, explained / 2, np.nan),
        ]

    def _factors(self, state: Named) -> tuple[Real, Real, list[tuple[Real, Real]]]:
        """The triangles of the shared entries and of the groups, and each `own` and `fit`."""
        scales, reduced = self._at(state)
        pairs = zip(scales, reduced, strict=True)
        local = [(c * each.own, each.fit) for c, each in pairs if each.own is not None]
        own = eliminated(np.asarray(sum(own for own, _ in local))) if local else None
        return eliminated(self._shared(scales, reduced)[0][:-1]), own, local

    @staticmethod
    def _pulled(own: Real, local: list[tuple[Real, Real]], columns: Real) -> Real:
        """R'^-1 times the pull on each group of some values (column, which, batch) of t."""
        pull: Real = 0
        for precision, fit in local:
            centre = np.einsum("bqjn,qwn->bwjn", fit, columns)
            pull = pull - np.einsum("abjn,bwjn->awjn", precision, centre)
        return back_substituted(own.swapaxes(0, 1)[::-1, ::-1, None], pull[::-1])[::-1]

    def draw(self, state: Named, rng: Any, count: int = 1) -> Named:
        """Given the other unknowns. With no generator, the means."""
        root, own, parts = self._factors(state)

        def noise(*shape: int) -> Real:
            return 0 if rng is None else rng.standard_normal((*shape, count))

        shared, local = back_substituted(root, noise(len(root)) - root[:, -1]), None
        if parts:
            t = np.concatenate([shared, np.ones((1, shared.shape[1]))])
            pulled = self._pulled(own, parts, t[:, None])[:, 0]
            local = back_substituted(own, pulled + noise(*pulled.shape[:2]))
        steps = self.layout.unpacked(local, shared)
        return {name: step + self.origin.get(name, 0) for name, step in steps.items()}

    @property
    def has_quick_variances(self) -> bool:
        return self.layout.groups * self.layout.shared_size**2 < 3e5

    def variances(self, state: Named) -> Named:
        root, own, parts = self._factors(state)
        spread, local = back_substituted(root[:, :, None], np.eye(len(root))[..., None]), None
        if parts:
            t = np.concatenate([spread, np.zeros((1, *spread.shape[1:]))])
            passed_on = back_substituted(own[:, :, None], self._pulled(own, parts, t))
            alone = back_substituted(own[:, :, None], np.eye(len(own))[..., None, None])
            local = (alone**2).sum(axis=1) + (passed_on**2).sum(axis=1)
        return self.layout.unpacked(local, (spread**2).sum(axis=1))


def _pooled_alike(squares: Sequence[Reduced]) -> tuple[Real, list[Real], Real] | None:
    """Groups of one design share their ties, so what multiplies those is summed once.

    Returns the classes' counts, their `own` in each square, and the matrix from ties to form.
    """
    size, columns, groups, _ = squares[0].fit.shape
    designs = np.concatenate([each.own.reshape(-1, groups) for each in squares])
    order = np.lexsort(designs)
    starts = np.flatnonzero(np.append(True, np.diff(designs[:, order]).any(axis=0)))
    pairs = list(combinations([each.fit.reshape(-1, groups)[:, order] for each in squares], 2))
    if len(starts) * len(pairs) * (size * columns) ** 2 > _MOST_HELD:
        return None
    left = np.array([[s, t - s] for s, t in pairs])
    right = np.array([[s - t, t] for s, t in pairs]).mT
    ends = np.append(starts[1:], groups)
    sums = np.array(
        [left[..., a:b] @ right[..., a:b, :] for a, b in zip(starts, ends, strict=True)]
    )
    sums = sums.sum(axis=2).reshape(len(starts), len(pairs), size, columns, size, columns)
    sums = sums.transpose(3, 5, 1, 2, 4, 0)
    weights = ((sums + sums.swapaxes(0, 1)) / 2).reshape(columns**2, -1)
    return ends - starts, [each.own[:, :, order[starts]] for each in squares], weights
