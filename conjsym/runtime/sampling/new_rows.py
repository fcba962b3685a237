"""A row that has not been seen: of groups that have been, or of new ones."""

from graphlib import TopologicalSorter
from typing import Any

import numpy as np

from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.sampling.plates import Plate
from conjsym.runtime.sampling.variables import GIVEN_PARENTS, Given, Observed, Unknown
from conjsym.runtime.values import Named, Real

_NEW = -1


def _code(data: Dataset, name: str, value: Any, plate: str) -> int:
    code = data.codes(name, value, plate)
    if np.ndim(code) or code >= data.size(plate):
        raise ValueError(
            f"{name} names one of the {data.size(plate)} known groups. For a new one, leave it out"
        )
    return int(code)


def _members(data: Dataset, given: Named) -> tuple[dict[str, list[int]], Named]:
    """The members of each plate that the row needs, and the given indices among those."""
    indices = {name: v for name, v in data.variables.items() if v.picks}
    sources = {p: [v.plate for v in indices.values() if v.picks == p] for p in data.plates}
    members: dict[str, list[int]] = {}
    places: Named = {}
    for plate in filter(None, TopologicalSorter(sources).static_order()):
        own = _code(data, plate, given[plate], plate) if plate in given else _NEW
        pickers = {name: v for name, v in indices.items() if v.picks == plate}
        is_whole = not all(isinstance(v, Given) for v in pickers.values())
        if plate in given and (is_whole or given.keys() & pickers.keys()):
            raise ValueError(f"leave out {plate}: it is {' or '.join(pickers)} that picks a member")
        chosen = list(range(data.size(plate))) if is_whole else [] if pickers else [own]
        for name, variable in ((n, v) for n, v in pickers.items() if isinstance(v, Given)):
            codes = [
                _code(data, name, given[name], plate)
                if name in given
                else own
                if plate in given or member == _NEW
                else int(data.values[name][member])
                for member in members[variable.plate]
            ]
            places[name] = len(chosen) + np.arange(len(codes))
            chosen += codes
        members[plate] = chosen
    return members, places


def new_row(data: Dataset, state: Named, count: int, given: Named, rng: Any) -> Named:
    """A draw of each observed symbol for each of the state's draws."""
    variables = data.variables
    allowed = [*data.plates, *(n for n, v in variables.items() if v.plate and isinstance(v, Given))]
    for name in given.keys() - allowed:
        raise TypeError(f"a new row takes {', '.join(allowed)}, and not {name}")
    members, places = _members(data, given)
    symbols = data.batched | state
    symbols |= {plate: Plate(len(chosen), 1) for plate, chosen in members.items()}
    missing = set()
    for name, variable in ((n, v) for n, v in variables.items() if v.plate and n not in places):
        chosen = members[variable.plate]
        if name in given:
            value = np.asarray(data.numbers(name, given[name]))
            if value.shape != data.values[name].shape[1:]:
                raise ValueError(
                    f"{name} takes one row's value, not an array of shape {value.shape}"
                )
            symbols[name] = np.broadcast_to(value, (len(chosen), 1, *value.shape))
        else:
            symbols[name] = symbols[name][chosen] if len(symbols[name]) else None
            missing |= {name} if _NEW in chosen or isinstance(variable, Observed) else set()
    symbols |= places
    data.require_of_covariates(symbols, given)
    laws = {
        f.removesuffix(GIVEN_PARENTS): law
        for f, law in data.formulas.items()
        if f.endswith(GIVEN_PARENTS)
    }
    for name, law in ((name, law) for name, law in laws.items() if name in missing):
        for lacking in (n for n in law.names if n in missing):
            if isinstance(variables[lacking], Given):
                raise TypeError(f"a new row needs {lacking}: give it as a keyword")
            raise ValueError(f"there is no sampler for a new {lacking}")
        is_new = np.equal(members[variables[name].plate], _NEW)
        draws: Real = np.asarray(law(symbols)._draw((len(is_new), count), rng))
        if np.isnan(draws).any() or (
            draws.dtype.kind == "f" and variables[name].picks and (draws < 0).any()
        ):
            raise ValueError(f"a new {name} is impossible with these covariates")
        if isinstance(variables[name], Unknown) and not is_new.all():
            draws[~is_new] = symbols[name][~is_new]
        symbols[name] = draws.astype(np.intp) if variables[name].picks else draws
        missing.remove(name)
    observed = [name for name, variable in variables.items() if isinstance(variable, Observed)]
    for name in (name for name in observed if name in missing):
        raise ValueError(f"there is no sampler for a new {name}")
    return {name: symbols[name][0] for name in observed}
