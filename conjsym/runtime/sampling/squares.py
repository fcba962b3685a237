"""Sums of squares that are linear in some unknowns, reduced to a small matrix for each group."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, combinations_with_replacement
from typing import NamedTuple

import numpy as np

from conjsym.runtime.sampling.elimination import back_substituted, eliminated
from conjsym.runtime.sampling.plates import Plate, sums_by_group
from conjsym.runtime.sampling.variables import Coordinates
from conjsym.runtime.values import Named, Real


@dataclass(frozen=True)
class Square:
    """-scale/2 times the sum, over a plate, of weight * (response - each slope * its unknown)^2.

    A slope may come with the index that picks the member. With a matrix, the square is of a
    vector's length in it.
    """

    plate: Plate | None
    scale: Real
    response: Real
    slopes: Mapping[str, Real]
    weight: Real = 1.0
    matrix: Real = None

    def index(self, name: str) -> Real:
        slope = self.slopes[name]
        return slope[1].ravel() if isinstance(slope, tuple) else np.arange(self.rows)

    @property
    def rows(self) -> int:
        return self.plate.size if self.plate else 1


Squares = Iterator[Square]


class Reduced(NamedTuple):
    """For group j, own entries a, and t = (shared entries, 1), the sum of squares is

    (a + fit t)' own (a + fit t), summed over the groups, plus t' within t.
    """

    own: Real  # entry, entry, group, batch
    fit: Real  # entry, column of t, group, batch
    within: Real  # column, column, batch


class _Columns(NamedTuple):
    start: int
    members: int
    index: Real  # None, where there is one member
    values: Real  # row, batch, component, entry


def _with_axes(array: Real, rank: int) -> Real:
    """Those of the rows and of the batch."""
    array = np.asarray(array, float)
    return array.reshape((1,) * (2 + rank - array.ndim) + array.shape)


class BlockLayout:
    """The unknowns of the largest plate belong to their groups, and the others are shared."""

    def __init__(self, unknowns: Mapping[str, Coordinates], squares: Sequence[Square]) -> None:
        self.unknowns = unknowns
        by_plate: dict[str, list[str]] = {}
        for name, each in unknowns.items():
            alike = by_plate.setdefault(each.variable.plate, [])
            pairs = ((s, other) for s in squares for other in alike if {name, other} <= {*s.slopes})
            if each.members and all(np.array_equal(s.index(name), s.index(o)) for s, o in pairs):
                alike.append(name)
        local = max(by_plate.values(), key=lambda names: sum(unknowns[n].count for n in names))
        shared = [name for name in unknowns if name not in local]
        self.groups = unknowns[local[0]].members[0] if local else 1
        *starts, self.local_size = accumulate((unknowns[n].width for n in local), initial=0)
        self.local = dict(zip(local, starts, strict=True))
        *starts, self.shared_size = accumulate((unknowns[n].count for n in shared), initial=0)
        self.shared = dict(zip(shared, starts, strict=True))

    def unpacked(self, local: Real, shared: Real) -> Named:
        """Each unknown's values, from (entry, group, batch) and (entry, batch)."""
        found = {}
        for name, each in self.unknowns.items():
            if name in self.local:
                entries = np.moveaxis(local[self.local[name] :][: each.width], 0, -1)
            else:
                own = shared[self.shared[name] :][: each.count]
                entries = np.moveaxis(own.reshape(*each.members, each.width, -1), -2, -1)
            found[name] = entries if each.variable.rank else entries[..., 0]
        return found

    def _parts(self, square: Square, origin: Named) -> Iterator[tuple[str, Real]]:
        """Each unknown's slopes, and last the gaps at the origin, as in `_Columns.values`."""
        root = np.sqrt(_with_axes(square.weight, 0))[..., None, None]
        if square.matrix is None:
            gap = -root * _with_axes(square.response, 0)[..., None, None]
        else:
            root = root * np.linalg.cholesky(_with_axes(square.matrix, 2)).mT
            gap = -(root * _with_axes(square.response, 1)[..., None, :]).sum(-1, keepdims=True)
        for name, slope in square.slopes.items():
            each, slope = self.unknowns[name], slope[0] if isinstance(slope, tuple) else slope
            if each.variable.rank and square.matrix is None:
                values = root * _with_axes(slope, 1)[..., None, :]
            else:
                values = root * _with_axes(slope, 0)[..., None, None]
            if origin:
                start = each.entries(origin[name])
                start = start[square.index(name)] if each.members else start
                gap = gap + np.einsum("...ck,...k->...c", values, start)[..., None]
            yield name, values
        yield "", gap

    def reduced(self, square: Square, origin: Named) -> Reduced:
        """With the unknowns measured from an origin near their values, little cancels."""
        parts = dict(self._parts(square, origin))
        leading = np.broadcast_shapes((square.rows, 1, 1), *(v.shape[:3] for v in parts.values()))
        size, batch, local, index = self.shared_size + 1, leading[1], None, None
        columns = []
        for name, values in parts.items():
            values, each = (
                np.broadcast_to(values, (*leading, values.shape[3])),
                self.unknowns.get(name),
            )
            if name in self.local:
                local = np.zeros((*leading, self.local_size)) if local is None else local
                local[..., self.local[name] :][..., : values.shape[3]] = values
                index = square.index(name)
            elif each and each.members:
                columns.append(
                    _Columns(self.shared[name], each.members[0], square.index(name), values)
                )
            else:
                columns.append(_Columns(self.shared.get(name, size - 1), 1, None, values))
        within = np.zeros((size, size, batch))
        for a, b in combinations_with_replacement(columns, 2):
            block = _summed_products(a, b).transpose(0, 3, 1, 4, 2)
            block = block.reshape(a.members * a.values.shape[3], -1, batch)
            within[a.start :, b.start :][: len(block), : block.shape[1]] = block
            within[b.start :, a.start :][: block.shape[1], : len(block)] = block.swapaxes(0, 1)
        if local is None:
            return Reduced(None, None, within)
        return self._by_group(_Columns(0, self.groups, index, local), columns, within)

    def _by_group(self, local: _Columns, columns: list[_Columns], whole: Real) -> Reduced:
        size = self.local_size
        rows = np.zeros((size, size + len(whole), self.groups, whole.shape[2]))
        itself = _summed_products(local, local._replace(members=1, index=None))
        rows[:, :size] = itself[:, 0].transpose(2, 3, 0, 1)
        for each in columns:
            block = (
                _summed_products(local, each)
                .transpose(3, 1, 4, 0, 2)
                .reshape(size, -1, *rows.shape[2:])
            )
            rows[:, size + each.start :][:, : block.shape[1]] = block
        root = eliminated(rows, singular=0.0)
        explained = root[:, size:].transpose(3, 1, 0, 2).reshape(whole.shape[2], len(whole), -1)
        within = whole - (explained @ explained.mT).transpose(1, 2, 0)
        # What the groups explain wholly must leave nothing, however great the square's scale.
        is_left = np.einsum("iib->ib", within) > 1e-13 * np.einsum("iib->ib", whole)
        fit = back_substituted(root[:, :, None], root[:, size:])
        return Reduced(rows[:, :size], fit, within * is_left * is_left[:, None])


def _summed_products(a: _Columns, b: _Columns) -> Real:
    """Summed over the rows: a's member, b's member, batch, a's entry, b's entry."""
    if a.index is None and b.index is None:
        left, right = (np.moveaxis(c.values, 0, 1) for c in (a, b))
        left, right = (v.reshape(len(v), -1, v.shape[3]) for v in (left, right))
        return (left.mT @ right)[None, None]
    cells = (0 if a.index is None else a.index * b.members) + (0 if b.index is None else b.index)
    products = np.einsum("nbck,nbcl->nbkl", a.values, b.values)
    totals = sums_by_group(products, cells, a.members * b.members)
    return totals.reshape(a.members, b.members, *totals.shape[1:])
