"""Records as JSON and as pickles, which load under any spelling of their model.

A fingerprint has two halves. The first is of the model's meaning with its symbols' names, and the
second with only their places.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any, TypeVar, cast

import numpy as np

from conjsym.runtime.coefficients import in_this_layout
from conjsym.runtime.record import Record
from conjsym.runtime.values import Named, Real

_FORMAT, _VERSION = "conjsym-prior", 1
_Record = TypeVar("_Record", bound=Record)


def heading(kind: Any) -> Named:
    """What a saved file says of itself, and of the model of this class of record."""
    model = kind._likelihood.model
    coefficients = [name for design in kind._likelihood.designs for name in design.terms]
    symbols = [*kind._likelihood.columns, *getattr(kind, "_written", coefficients), *kind._names]
    return {
        "format": _FORMAT,
        "version": _VERSION,
        "model": model.text,
        "fingerprint": model.fingerprint,
        "symbols": symbols,
    }


def as_json(record: Record) -> str:
    kept = {*record._fields, *record._unseen_sizes()}
    pairs = zip(record._names, record._values, strict=True)
    values = {name: _json_numbers(value) for name, value in pairs if name in kept}
    headers = {"headers": record._headers} if record._headers else {}
    return json.dumps(heading(type(record)) | {"fields": values} | headers)


def _json_numbers(value: Real) -> Any:
    """JSON has no infinity, which is the extreme of no rows, so that is written as text."""
    entries = np.array(value, object)
    entries[np.isposinf(value)], entries[np.isneginf(value)] = "inf", "-inf"
    return entries.tolist()


def from_json(kind: type[_Record], text: str | bytes) -> _Record:
    try:
        stored = json.loads(text.removeprefix("\ufeff") if isinstance(text, str) else text)
    except ValueError as error:
        raise ValueError(f"this is not a saved prior, nor even JSON: {error}") from None
    names, values = renaming(kind, readable(stored)), stored.get("fields")
    wanted = [*kind._fields, *kind._unseen_sizes()]
    if isinstance(values, dict):
        values = {names.get(n, n): _stored_numbers(n, value) for n, value in values.items()}
        values = in_this_layout(
            kind, values, [names[name] for name in stored.get("symbols", ()) if name in names]
        )
        if from_sums := getattr(kind, "fields_from_sums", None):
            with suppress(TypeError):  # unless the file has the fields themselves
                values = from_sums(**values)
        if values.keys() != set(wanted) and (prior := _of_statistics(kind, values)):
            return cast(_Record, prior)
    if not isinstance(values, dict) or values.keys() != set(wanted):
        raise ValueError(
            f"this file does not hold a proper prior with the fields {', '.join(wanted)}"
        )
    record = kind(**values)
    if isinstance(headers := stored.get("headers"), dict):
        record._headers = {str(names.get(name, name)): each for name, each in headers.items()}
    return record


def _of_statistics(kind: Any, values: Named) -> Any:
    """A prior that was saved before its family had a name holds its imagined rows."""
    statistics = getattr(kind, "_statistics", None)
    if statistics and values.keys() - statistics._sizes == statistics._fields.keys():
        return kind.from_statistics(
            statistics(**{name: values[name] for name in statistics._fields})
        )
    return None


def readable(stored: Any) -> Named:
    """The same, if it is of this format and of no later version."""
    if not isinstance(stored, dict) or stored.get("format") != _FORMAT:
        raise ValueError("this JSON is not a prior that conjsym saved")
    version = stored.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"this file is damaged: its format version is {version!r}")
    if version > _VERSION:
        raise ValueError(
            f"this file has the format version {version}, and this module reads version "
            f"{_VERSION}: use a newer conjsym"
        )
    return stored


def _stored_numbers(name: str, value: Any) -> Real:
    entries = np.array(value, object)
    for entry in entries.flat:
        if entry not in ("inf", "-inf") and not (
            type(entry) in (int, float) and abs(entry) < 2**1024
        ):
            raise ValueError(f"this file is damaged: {name} has {entry!r} in place of a number")
    return entries.astype(float)


def renaming(kind: Any, stored: Mapping[str, Any]) -> dict[str, str]:
    """This model's name for each symbol of a stored one. Refuses a model that means another."""
    own = heading(kind)
    mine, theirs = own["symbols"], stored.get("symbols", [])
    if not isinstance(theirs, list) or not all(isinstance(name, str) for name in theirs):
        raise ValueError(f"this file is damaged: its symbols are {theirs!r}")
    halves = zip(
        own["fingerprint"].split("-"), str(stored.get("fingerprint")).split("-"), strict=False
    )
    by_name, by_place = [*(a == b for a, b in halves), False][:2]
    if stored.get("model") == own["model"] or by_name:
        return {name: name for name in theirs}
    # A name that both have, in different places, may mean either of two things.
    places = dict(zip(theirs, mine, strict=True)) if by_place and len(mine) == len(theirs) else {}
    if places and all(a == b or a not in mine for a, b in places.items()):
        return places
    raise ValueError(
        f"this file belongs to the model {stored.get('model')!r}, not {own['model']!r}"
    )


def pickled(record: Record) -> tuple[Any, ...]:
    kind = type(record)
    values = dict(zip(kind._names, record._values, strict=True))
    arguments = kind.__module__, kind.__qualname__, heading(kind), values, record._batch
    return unpickled, arguments, {"_headers": record._headers} if record._headers else None


def unpickled(module: str, name: str, stored: Named, values: Named, batch: tuple[int, ...]) -> Any:
    """As a record of the module that made it, or else of any loaded one for the same model."""
    kinds = [kind for base in Record.__subclasses__() for kind in reversed(base.__subclasses__())]
    with suppress(ImportError, AttributeError):
        kinds.insert(0, getattr(import_module(module), name))
    for kind in (kind for kind in kinds if kind.__qualname__ == name):
        with suppress(ValueError, KeyError):
            names = renaming(kind, stored)
            renamed = {names[n]: value for n, value in values.items()}
            if hasattr(kind, "_written"):
                renamed = in_this_layout(kind, renamed, list(names.values()))
            elif heading(kind)["symbols"] != stored["symbols"]:
                continue
            return kind._of([renamed[n] for n in kind._names], batch)
    raise ValueError(f"to unpickle this {name}, first import or load the model {stored['model']!r}")
