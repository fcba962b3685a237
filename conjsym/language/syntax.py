"""Tokens and syntax trees. Each node knows its place in the user's text."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from conjsym.errors import Edit, Span, SpecError


@dataclass(frozen=True)
class Node:
    """A rule of the grammar with its parts, or a token with its text."""

    kind: str
    span: Span
    text: str = ""
    parts: tuple["Node", ...] = ()

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def mapped(self, change: Callable[["Node"], "Node"]) -> "Node":
        """With each node changed, the innermost first."""
        return change(replace(self, parts=tuple(part.mapped(change) for part in self.parts)))

    def made(self, kind: str, *parts: "Node", text: str = "") -> "Node":
        """Another node in this one's place."""
        return Node(kind, self.span, text, parts)

    def call(self, function: str, *arguments: "Node") -> "Node":
        name, absent = self.made("NAME", text=function), self.made("absent")
        return self.made("call", name, self.made("arguments", *arguments), absent, absent)

    def fail(self, message: str, hint: str = "", *mends: list[Edit]) -> SpecError:
        return SpecError(message, self.span, hint, mends)

    def ask(self, message: str, *readings: list[Edit]) -> SpecError:
        return SpecError(message, self.span, "", readings, is_question=True)

    def wrapped(self, before: str, after: str = "") -> list[Edit]:
        start, end = self.span
        return [((start, start), before), ((end, end), after)]
