"""Take the indices off a model's symbols, and keep what they said.

What is left reads as any other model does.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from conjsym import limits
from conjsym.algebra.plates import Place
from conjsym.errors import SpecError
from conjsym.language.syntax import Node


@dataclass(frozen=True)
class Mention:
    """A symbol as it stands in a clause. Its plate is the index's letter."""

    place: Place
    node: Node


@dataclass
class Indices:
    mentions: dict[Node, list[Mention]] = field(default_factory=dict)  # by clause, once erased
    observed: dict[str, Node] = field(default_factory=dict)

    @property
    def all_mentions(self) -> list[Mention]:
        return [mention for mentions in self.mentions.values() for mention in mentions]

    @property
    def indexed(self) -> set[str]:
        """The symbols that have an index somewhere, with those that are used as one."""
        places = (m.place for m in self.all_mentions)
        return {name for p in places if p.plate for name in (p.variable, *p.path)}

    def names_in(self, clause: Node) -> set[str]:
        return {name for m in self.mentions[clause] for name in (m.place.variable, *m.place.path)}


def without_indices(clauses: Sequence[Node]) -> tuple[list[Node], Indices]:
    """Each `let` is put in its uses first, since it may hold indices of its own."""
    indices, erased = Indices(), []
    lets = {
        _head(c).variable: c for c in clauses if c.kind == "define" and c.parts[0].text == "let"
    }
    for clause in clauses:
        mentions: list[Mention] = []
        plain = _erased(_with_lets(clause, lets), mentions)
        if clause.kind == "declare" and clause.parts[0].text.lower() == "observed":
            indices.observed |= {name.text: name for name in plain.parts[1].parts}
        else:
            erased.append(plain)
            indices.mentions[plain] = mentions
    letters = {m.place.plate for m in indices.all_mentions}
    for mention in indices.all_mentions:
        if (name := mention.place.variable) in letters:
            raise mention.node.fail(
                f"{name} is an index, so it cannot be a value too",
                f"Give the rows a column of their own, such as t[{name}], or rename the symbol.",
            )
    return erased, indices


def _head(definition: Node) -> Place:
    name = definition.parts[1]
    return _place(name) if name.kind == "indexed" else Place(name.text)


def _place(node: Node) -> Place:
    names = []
    while node.kind == "indexed":
        name, inside = node.parts
        names.append(name.text)
        if len(inside.parts) > 1:
            raise node.fail(
                "a symbol takes one index, not several",
                "Give each cell a row, with a column for each index: y[i] ~ normal(a[r[i]] + "
                "b[c[i]], s).",
            )
        node = inside.parts[0]
        if node.kind not in ("name", "indexed"):
            raise _bad_index(name, node)
    return Place(names[0], node.text, tuple(reversed(names[1:])))


def _bad_index(name: Node, index: Node) -> SpecError:
    if index.kind == "number":
        return index.fail(
            f"one member of {name.text} cannot be picked by its number",
            "A statement holds for every value of its index. Give such a member a name of its own, "
            "or compare members in the posterior's draws.",
        )
    return index.fail(
        "an index with arithmetic in it, such as a lag, is not supported",
        "An index is a letter, or a column of groups such as g[i]. If the earlier value is "
        "observed, give it as a column of its own. Latent time series need another tool.",
    )


def _erased(node: Node, mentions: list[Mention]) -> Node:
    if node.kind == "name":
        mentions.append(Mention(Place(node.text), node))
    if node.kind != "indexed":
        return replace(node, parts=tuple(_erased(part, mentions) for part in node.parts))
    mentions.append(Mention(_place(node), node))
    return Node("name", node.parts[0].span, node.parts[0].text)


def _with_lets(clause: Node, lets: dict[str, Node]) -> Node:
    room = iter(range(10 * limits.CHARACTERS))

    def expanded(node: Node, inside: tuple[str, ...], letters: dict[str, Node]) -> Node:
        if next(room, None) is None:
            raise clause.fail("with each `let` written out, this clause is too long")
        name = node.parts[0].text if node.kind == "indexed" else node.text
        if node.kind == "name" and name in letters:
            return letters[name]
        parts = tuple(expanded(part, inside, letters) for part in node.parts)
        if node.kind not in ("name", "indexed") or name not in lets:
            return replace(node, parts=parts)
        if name in inside:
            raise node.fail(f"`let {name}` is given in terms of itself")
        letter = _head(lets[name]).plate
        if bool(letter) != bool(parts):
            has = "an index" if letter else "no index"
            raise node.fail(f"`let {name}` has {has}, so {name} needs the same here")
        index = {letter: parts[1].parts[0]} if letter else {}
        return expanded(lets[name].parts[2], (*inside, name), index)

    def parts() -> Iterator[Node]:
        if clause.kind == "define":
            yield from clause.parts[:2]
            yield expanded(clause.parts[2], (_head(clause).variable,), {})
        else:
            yield from (expanded(part, (), {}) for part in clause.parts)

    if not lets or clause.kind == "declare":
        return clause
    if clause.kind == "follows":
        for subject in clause.parts[0].parts:
            if (subject.parts[0] if subject.parts else subject).text in lets:
                raise subject.fail("this is declared by `let`, so it cannot have a density too")
    return replace(clause, parts=tuple(parts()))
