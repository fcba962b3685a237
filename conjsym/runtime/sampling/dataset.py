"""A user's columns and constants, checked against the model and against each other."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from conjsym.runtime.conditions import is_count
from conjsym.runtime.likelihood import Formula
from conjsym.runtime.sampling.plates import Plate
from conjsym.runtime.sampling.variables import Coordinates, Given, Observed, Unknown, Variable
from conjsym.runtime.values import Named, Real, as_real, everywhere, quietly

PlateSizes = Mapping[str, int] | None
Labels = ArrayLike | Sequence[str]
ByMember = ArrayLike | Mapping[str, ArrayLike]  # in the members' order, or by their labels

_MOST_EMPTY_GROUPS = 1_000_000


class Dataset:
    """`flat` and `batched` hold all that formulas may ask for, without and with a batch axis."""

    def __init__(
        self,
        variables: Mapping[str, Variable],
        formulas: Mapping[str, Formula],
        given: Named,
        sizes: PlateSizes,
    ) -> None:
        self.variables, self.formulas = variables, formulas
        # A label has as many values as the plate that it picks from has members.
        self._same = {v.size: v.picks for v in variables.values() if v.picks and v.size}
        self._sizes: dict[str | int, tuple[int, str]] = {}
        self.plates = list(dict.fromkeys(v.plate for v in variables.values() if v.plate))
        self.labels = self._labels_of(given)
        self.values = {name: self.numbers(name, value) for name, value in given.items()}
        self._measure(sizes or {})
        self.values = {name: self._filled(name, value) for name, value in self.values.items()}
        self._require("support", self._laid_out(0), "the data are impossible")

    def axis(self, name: str | int) -> str | int:
        return self._same.get(name, name)

    def _target(self, variable: Variable) -> str | int:
        """What its values count, if they are codes."""
        return variable.picks or (self.axis(variable.size) if variable.kind == "label" else "")

    def size(self, axis: str | int) -> int:
        return axis if isinstance(axis, int) else self._sizes[self.axis(axis)][0]

    def _labels_of(self, given: Named) -> dict[str, list[str]]:
        """From the columns of groups, and from the keys of any mapping for those groups."""
        found: dict[str, set[str]] = {}
        for name, value in given.items():
            value = list(value.values()) if isinstance(value, Mapping) else value
            if (target := self._target(self.variables[name])) and _is_text(name, value):
                found.setdefault(str(target), set()).update(np.ravel(value).tolist())
        for name, value in given.items():
            keys = (key for key in self._keys(name, value) if isinstance(key, str))
            found.get(self.variables[name].plate, set()).update(keys)
        return {axis: sorted(labels) for axis, labels in found.items()}

    def _keys(self, name: str, value: Any) -> list[Any]:
        """Of a mapping or a Series, where it gives a value for each group."""
        is_of_groups = any(
            v.picks == self.variables[name].plate for v in self.variables.values() if v.picks
        )
        return (
            list(value.keys())
            if is_of_groups and hasattr(value, "keys") and np.ndim(value) < 2
            else []
        )

    def codes(self, name: str, value: Any, axis: str) -> Real:
        labels = self.labels.get(axis)
        if _is_text(name, value):
            places = {label: code for code, label in enumerate(labels or ())}
            try:
                codes = [places[label] for label in np.ravel(value).tolist()]
            except KeyError as error:
                raise ValueError(f"{name} has {error}, which is not among the groups") from None
            return np.reshape(codes, np.shape(value))
        if labels and not isinstance(self.variables.get(name), Unknown):
            raise ValueError(f"{name} takes labels, such as {labels[0]!r}, since the data had them")
        numbers = as_real(name, value)
        if not everywhere(is_count(numbers) & (numbers < 2**53)):
            raise ValueError(f"{name} names groups, so it holds text or whole numbers from 0")
        return np.asarray(numbers, np.intp)

    def numbers(self, name: str, value: Any) -> Real:
        variable = self.variables[name]
        if keys := self._keys(name, value):
            by_text = any(isinstance(key, str) for key in keys)
            groups = (by_text and self.labels.get(variable.plate)) or range(len(keys))
            if missing := [group for group in groups if group not in value]:
                raise ValueError(f"{name} has no value for the group {missing[0]!r}")
            value = [value[group] for group in groups]
        if target := self._target(variable):
            return self.codes(name, value, str(target))
        numbers = as_real(name, value)
        if not everywhere(np.isfinite(numbers)):
            raise ValueError(f"{name} has a value that is infinite")
        return numbers

    def _agree(self, axis: str | int, size: int, source: str) -> None:
        first = (axis, f"the model has {axis}") if isinstance(axis, int) else (size, source)
        known, by = self._sizes.setdefault(self.axis(axis), first)
        if known != size:
            raise ValueError(f"the lengths disagree: {by}, but {source}")

    def _measure(self, sizes: Mapping[str, int]) -> None:
        variables = self.variables
        axis: str | int
        axes = {
            a for v in variables.values() for a in (v.plate, v.size) if a and isinstance(a, str)
        }
        for axis, size in sizes.items():
            if axis not in axes or size != int(size) or size < 1:
                raise ValueError(f"sizes takes whole numbers for {', '.join(sorted(axes))}")
            self._agree(axis, int(size), f"sizes has {axis} = {size}")
        for name, value in self.values.items():
            variable, shape = variables[name], np.shape(value)
            own = [variable.plate] * bool(variable.plate) + [variable.size] * variable.rank
            if len(shape) != len(own) and (shape or variable.rank):
                raise ValueError(f"{name} is {_described(variable)}, not of shape {shape}")
            for axis, size in zip(reversed(own), reversed(shape), strict=False):
                self._agree(axis, size, f"{name} has {size} for {axis}")
        for axis, labels in self.labels.items():
            if axis not in sizes or sizes[axis] < len(labels):
                self._agree(axis, len(labels), f"{axis} has {len(labels)} labels")
        for name, variable in variables.items():
            if variable.picks and variable.kind == "integer" and not isinstance(variable, Given):
                self._agree(variable.picks, int(variable.high) + 1, f"{name} is 0..{variable.high}")
        highest = {
            name: (self._target(variables[name]), int(np.max(value, initial=-1)))
            for name, value in self.values.items()
            if self._target(variables[name])
        }
        for name, (axis, top) in sorted(highest.items(), key=lambda item: -item[1][1]):
            size, by = self._sizes.setdefault(axis, (top + 1, f"{name} runs to {top}"))
            if top >= size:
                raise ValueError(f"{name} has the code {top}, but {by}. Codes count from 0")
            if (
                top + 1 < size == np.size(self.values[name])
                and axis not in sizes
                and variables[name].picks
                and isinstance(variables[name], Given)
            ):
                raise ValueError(
                    f"{by}, as many as {name} has rows, but {name} names only {top + 1} groups. "
                    f'Give one value for each group, or else sizes={{"{axis}": {size}}}'
                )
            if size > np.size(self.values[name]) + _MOST_EMPTY_GROUPS:
                raise ValueError(f"{by}, so most groups would be empty: give {name} as text")
        for axis in sorted(axes, key=lambda axis: axis in self._same):
            if self.axis(axis) not in self._sizes:
                self._size_unseen(axis)

    def _size_unseen(self, axis: str) -> None:
        if not any(isinstance(v, Observed) and v.plate == axis for v in self.variables.values()):
            axis = str(self.axis(axis))
            raise ValueError(
                f'the data do not show how many {axis} there are: give sizes={{"{axis}": 3}}'
            )
        self._sizes[axis] = 1, "there is one row"

    def _filled(self, name: str, value: Real) -> Real:
        """One number may stand for every member."""
        variable = self.variables[name]
        if not variable.plate or np.ndim(value) > variable.rank:
            return value
        return np.repeat(np.asarray(value)[None], self.size(variable.plate), axis=0)

    def in_layout(self, name: str, value: Real, batch_axes: int) -> Real:
        variable = self.variables[name]
        is_plain_index = variable.picks and isinstance(variable, Given)
        if (
            not batch_axes
            or is_plain_index
            or not (variable.plate or isinstance(variable, Unknown))
        ):
            return value
        return np.expand_dims(value, 1 if variable.plate else 0)

    def _laid_out(self, batch_axes: int) -> Named:
        symbols: Named = {}
        for variable in self.variables.values():
            if isinstance(variable.size, str):
                symbols[variable.size] = self.size(variable.size)
            if variable.plate:
                symbols[variable.plate] = Plate(self.size(variable.plate), batch_axes)
        return symbols | {n: self.in_layout(n, v, batch_axes) for n, v in self.values.items()}

    @quietly
    def _with_statistics(self, batch_axes: int) -> Named:
        symbols = self._laid_out(batch_axes)
        if "statistics" in self.formulas:
            symbols |= self.formulas["statistics"](symbols)
        return symbols

    @cached_property
    def flat(self) -> Named:
        return self._with_statistics(0)

    @cached_property
    def batched(self) -> Named:
        return self._with_statistics(1)

    @property
    def empty_groups(self) -> dict[str, int]:
        """How many, by the column of groups."""
        columns = (n for n, v in self.variables.items() if v.picks and isinstance(v, Given))
        counts = {
            n: self.size(self.variables[n].picks) - len(np.unique(self.values[n])) for n in columns
        }
        return {name: count for name, count in counts.items() if count}

    def require_of_covariates(self, symbols: Named, names: Collection[str]) -> None:
        """The conditions that hold one of these, and no observed symbol."""
        observed = {name for name, v in self.variables.items() if isinstance(v, Observed)}
        for holds, needed in (
            self.formulas["support"](symbols) if "support" in self.formulas else ()
        ):
            held = {word for plain in re.findall(r"\w+", needed) for word in (plain, f"{plain}_")}
            if held & {*names} and not held & observed and not everywhere(holds):
                raise ValueError(f"a new row needs {needed}")

    def require_proper(self) -> None:
        self._require("propriety", self.batched, "the posterior is improper")

    @quietly
    def _require(self, kind: str, symbols: Named, fault: str) -> None:
        for holds, needed in self.formulas[kind](symbols) if kind in self.formulas else ():
            if not everywhere(holds):
                found = ", ".join(self._culprits(holds, needed, symbols))
                raise ValueError(f"{fault}: needs {needed}" + f", but {found}" * bool(found))

    def _culprits(self, holds: Real, needed: str, symbols: Named) -> Iterator[str]:
        at = np.argmin(holds)
        for name in dict.fromkeys(re.findall(r"\w+", needed)):
            value = symbols.get(name, symbols.get(f"{name}_"))
            if isinstance(value, np.ndarray | float) and np.shape(value) in ((), np.shape(holds)):
                place = f"[{at}]" * bool(np.ndim(value))
                yield f"{name}{place} = {np.ravel(value)[at * bool(place)]:.15g}"

    @cached_property
    @quietly
    def unknowns(self) -> dict[str, Coordinates]:
        """In the order of the statements, each with the bounds that the data set."""
        bounds = self.formulas["bounds"](self.flat) if "bounds" in self.formulas else {}
        found = {}
        for name, variable in self.variables.items():
            if isinstance(variable, Unknown):
                members = (self.size(variable.plate),) if variable.plate else ()
                length = self.size(variable.size)
                low, high = bounds.get(name, (variable.low, variable.high))
                if variable.kind == "label":
                    low, high = 0, length - 1
                if not (low <= high if variable.is_discrete else low < high):
                    raise ValueError(f"the data are impossible for every value of {name}")
                tight = replace(
                    variable, values=tuple(v for v in variable.values if low <= v <= high)
                )
                found[name] = Coordinates(tight, members, length, low, high)
        return found


def _is_text(name: str, value: Any) -> bool:
    array = np.asarray(value)
    if array.dtype.kind != "O":
        return array.dtype.kind in "UT"
    kinds = {issubclass(kind, str) for kind in set(map(type, array.flat))}
    if len(kinds) > 1:
        raise ValueError(f"{name} has a label that is missing, or is not text as the others are")
    return kinds == {True}


def _described(variable: Variable) -> str:
    one = ("a number", "a vector", "a matrix")[variable.rank]
    return f"{one} for each {variable.plate}" if variable.plate else one


def require_names(variables: Mapping[str, Variable], wanted: list[str], given: Named) -> None:
    for name in (name for name in given if name not in wanted):
        if name in variables:
            raise TypeError(f"{name} is unknown here, so it takes no value")
        close = get_close_matches(name, wanted, 1)
        hint = f"Did you mean {close[0]}?" if close else f"It takes {', '.join(wanted)}."
        raise TypeError(f"the model has no {name}. {hint}")
    for name in (name for name in wanted if name not in given):
        variable, offer = variables[name], ""
        if isinstance(variable, Given) and not variable.picks and variable.kind == "real":
            member = f"{name}[{variable.plate}]" if variable.plate else name
            law = "half_normal(10)" if variable.low == 0 else "normal(0, 10)"
            offer = f", or else give it a prior in the model, such as {member} ~ {law}"
        raise TypeError(f"{name} is missing: give it as {_described(variable)}{offer}")
