"""Which of a model's names are symbols, and which are several symbols written side by side."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from conjsym.language.expressions import CONSTANTS, find_function
from conjsym.language.notation.cutting import Clause, is_declaration
from conjsym.language.notation.spellings import LINKS, RELATIONS
from conjsym.language.syntax import Node

_LONGEST = 24  # letters in a product with no signs


def has_head(clause: Clause) -> bool:
    kinds = [token.kind for token in clause[:3]]
    return kinds in (["NAME", "()", "="], ["NAME", "()", "propto"]) and clause[0].text not in LINKS


def _is_bare_density(clause: Clause) -> bool:
    return [token.kind for token in clause] == ["NAME", "()"]


def _names(tokens: Sequence[Node]) -> Iterator[str]:
    """Those that stand as values: neither a function nor a keyword."""
    kinds = [*(token.kind for token in tokens), "", "", ""]
    for at, (token, after) in enumerate(zip(tokens, [*tokens[1:], None], strict=False)):
        power = {"^": 2, "superscript": 1}.get(kinds[at + 1], 0)  # as in sin^2 x
        operands = ("NAME", "NUMBER", "{}", "[]", "frac", "|<", *["()"] * bool(power))
        is_applied = find_function(token.text) and kinds[at + 1 + power] in operands
        if token.kind == "NAME" and not is_applied and not (after and after.kind in ("()", "=")):
            yield token.text
        yield from _names(token.parts)


def is_greek(name: str) -> bool:
    return len(name) == 1 and unicodedata.name(name, "").startswith("GREEK")


class Symbols:
    """`listed` are those of heads and declarations. `used` has every other name of a value too."""

    def __init__(self, clauses: Sequence[Clause]) -> None:
        self.listed: set[str] = set()
        self._alone: set[str] = set()  # as one side of a relation
        heads = [clause for clause in clauses if has_head(clause)]
        for clause in clauses:
            if clause in heads:
                self.listed.update(_names(clause[1].parts))
            elif is_declaration(clause):
                self.listed.update(token.text for token in clause[1:] if token.kind == "NAME")
            else:
                kinds = [",", *(token.kind for token in clause), ","]
                sides = zip(kinds, clause, kinds[2:], strict=False)
                self._alone.update(
                    t.text for a, t, b in sides if t.kind == "NAME" and {a, b} <= {",", *RELATIONS}
                )
        named = [c for c in clauses if any(t.kind == "~" for t in c) or _is_bare_density(c)]
        self._stated = {name for clause in named for name in _names(clause)}
        self._declared = {
            t.text for c in clauses if is_declaration(c) for t in c[1:]
        } - self._stated
        is_first = bool(heads) and not (named and clauses.index(named[0]) < clauses.index(heads[0]))
        self._first, self._named = heads[0] if is_first else None, named
        self.clauses = [self._with_names_apart(clause) for clause in clauses]
        self.used = {*self.listed, *CONSTANTS, *(name for c in self.clauses for name in _names(c))}

    def _with_names_apart(self, clause: Clause) -> Clause:
        if clause in self._named:
            return self._off_declared(clause)
        if is_declaration(clause) or not (self._first or has_head(clause)):
            return clause
        start = 2 * has_head(clause)
        return clause[:start] + self._apart(clause[start:], not start or clause is self._first)

    def _off_declared(self, tokens: Sequence[Node]) -> Clause:
        """λt is a product where t is declared, and appears in no other way."""
        found: list[Node] = []
        for token in tokens:
            name, start = token.text, token.span[0]
            is_product = (
                token.kind == "NAME"
                and len(name) == 2
                and name not in self.listed
                and any(map(is_greek, name))
                and self._declared & set(name)
            )
            letters = (Node("NAME", (start + i, start + i + 1), c) for i, c in enumerate(name))
            found += (
                letters
                if is_product
                else [Node(token.kind, token.span, name, (*self._off_declared(token.parts),))]
            )
        return found

    def _apart(self, tokens: Sequence[Node], is_closed: bool) -> Clause:
        """In a formula that `is_closed`, every symbol was listed. A prior's need not be."""
        found = []
        for token, after in zip(tokens, [*tokens[1:], None], strict=False):
            name, following = token.text, after.kind if after else ""
            is_whole = (
                name in self.listed | self._stated or name in CONSTANTS or find_function(name)
            )
            ways = []
            if token.kind == "NAME" and not is_whole and len(name) <= _LONGEST and following != "=":
                ways = list(islice(self._ways(name, following), 2))
            if len(ways) == 1 and (is_closed or ways[0][-1] == "e" or find_function(ways[0][-1])):
                start = token.span[0]
                for part in ways[0]:
                    found.append(
                        Node("NAME", (start, start := min(start + len(part), token.span[1])), part)
                    )
            else:
                found.append(
                    Node(token.kind, token.span, name, (*self._apart(token.parts, is_closed),))
                )
        return found

    def _ways(self, name: str, following: str) -> Iterator[tuple[str, ...]]:
        """Each way to read it as a product. Only its last factor can be a function, or e."""
        is_function = find_function(name) and following in ("()", "{}", "[]")
        is_base = name == "e" and following in ("^", "superscript")
        if is_function or is_base or self._is_factor(name):
            yield (name,)
            return
        for cut in range(1, len(name)):
            if self._is_factor(name[:cut]):
                yield from ((name[:cut], *rest) for rest in self._ways(name[cut:], following))

    def _is_factor(self, name: str) -> bool:
        return name in self.listed or name in self._alone or name == "pi" or is_greek(name)
