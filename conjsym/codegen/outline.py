"""A module as the template prints it. All decisions have been taken by then."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Function:
    name: str
    parameters: Sequence[str]
    returns: str
    body: Sequence[str] = ()
    doc: str = ""
    decorator: str = ""


@dataclass(frozen=True)
class Class:
    name: str
    bases: str
    doc: str
    attributes: Sequence[str]
    methods: Sequence[Function] = ()
    stubs: Sequence[Function] = ()  # the signatures of methods that the runtime makes


@dataclass(frozen=True)
class Module:
    opening: Sequence[str]
    functions: Sequence[Function]
    classes: Sequence[Class]
    closing: Sequence[str]


def tuple_of(items: Sequence[str]) -> str:
    return f"({', '.join(items)}{',' * (len(items) == 1)})"


def tuple_of_names(names: Sequence[str]) -> str:
    return tuple_of([f'"{name}"' for name in names])


def dict_of(entries: dict[str, str]) -> str:
    return "{" + ", ".join(f'"{name}": {value}' for name, value in entries.items()) + "}"
