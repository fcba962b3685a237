"""The plates of a model: which variables are repeated together, and which pick among others."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import networkx as nx

from conjsym.algebra.plates import Place
from conjsym.language.graph import Factor, FactorGraph
from conjsym.language.indices import Mention
from conjsym.language.syntax import Node

_ROWS = ("rows",)  # of the statements of data that have no index


@dataclass(frozen=True)
class Plating:
    plates: dict[str, str]  # of each variable that has one
    picks: dict[str, str]  # the plate whose members each index variable names
    places: dict[Node, dict[str, Place]]  # by statement or `let`: how it reaches each variable


def plating_of(graph: FactorGraph) -> Plating:
    """A letter is local to its statement, as a loop's is. Plates meet through their variables."""
    lets = [
        c for c in graph.indices.mentions if c.kind == "define" and c.parts[1].text in graph.names
    ]
    heads = {f.node: [s.name for s in f.subjects] for f in graph.factors}
    heads |= {clause: [clause.parts[1].text] for clause in lets}
    mentions = {clause: _mentions(graph, clause, subjects) for clause, subjects in heads.items()}
    same = nx.utils.UnionFind()
    letters: dict[object, str] = {}
    for factor in (f for f in graph.likelihoods if not mentions[f.node][heads[f.node][0]].plate):
        letters[_ROWS] = ""
        for name in _columns(graph, factor):
            mentions[factor.node][name] = Place(name, "?")
        same.union(factor.node, _ROWS)
    for flag in graph.flags:
        mentions[graph.likelihoods[0].node][flag.name] = Place(flag.name, "?")
    for clause, places in mentions.items():
        for variable, letter, path in (place for place in places.values() if place.plate):
            letters.setdefault(clause, letter.strip("?"))
            ends = [clause, *(("picked by", index) for index in path)]
            for end, name in zip(ends, (*path, variable), strict=True):
                same.union(end, name)
    taken = {symbol.name for symbol in graph.variables} | graph.indices.indexed
    names: dict[object, str] = {}
    for key in sorted([*letters, *same], key=lambda key: not letters.get(key)):
        if same[key] not in names:
            names[same[key]] = next(n for n in _letters(letters.get(key, "")) if n not in taken)
            taken.add(names[same[key]])
    plates = {key: names[same[key]] for key in list(same) if isinstance(key, str)}
    picks = {k[1]: names[same[k]] for k in list(same) if isinstance(k, tuple) and k != _ROWS}
    _require_nested(graph, plates, picks)
    return Plating(
        plates,
        picks,
        {
            clause: {n: p._replace(plate=p.plate and names[same[clause]]) for n, p in each.items()}
            for clause, each in mentions.items()
        },
    )


def _letters(wanted: str) -> Iterator[str]:
    yield from [wanted] if wanted else "ijk"
    yield from (f"{wanted or 'i'}{number}" for number in count(2))


def _columns(graph: FactorGraph, factor: Factor) -> list[str]:
    """In a statement of data with no index, all that may differ from row to row."""
    fixed = {s for prior in graph.priors for s in (*prior.subjects, *prior.formula.free_symbols)}
    fixed |= {*graph.having("known"), *graph.parameters}
    return [s.name for s in {*factor.subjects, *factor.formula.free_symbols} - fixed]


def _mentions(graph: FactorGraph, clause: Node, subjects: list[str]) -> dict[str, Place]:
    """With those of the conditions on its subjects, where an index may be left out."""
    indices = graph.indices
    own = [m for m in indices.mentions[clause] if m.place.variable in graph.names]
    if clause.kind == "define" and clause.parts[1].kind != "name":
        own.insert(0, Mention(Place(subjects[0]), clause.parts[1]))
    first = next(m for m in own if m.place.variable == subjects[0])
    if first.place.path:
        raise first.node.fail(
            "a statement is for each member of a plate, so its index is a plain letter",
            f"Write {first.place.variable}[j], with a letter of your choice.",
        )
    places: dict[str, Place] = {}
    for mention in own:
        _check(mention, first, places.setdefault(mention.place.variable, mention.place), graph)
    for condition, node in graph.conditions.items():
        own_mentions = (m.place for m in indices.mentions[node] if m.place.variable == subjects[0])
        if len(condition.free_symbols) > 1 and any(not place.path for place in own_mentions):
            for place in (m.place for m in indices.mentions[node]):
                is_repeated = first.place.plate and place.variable in indices.indexed
                if place.variable in graph.names:
                    plate = first.place.plate if is_repeated else ""
                    places.setdefault(place.variable, place._replace(plate=plate))
    return places


def _check(mention: Mention, subject: Mention, earlier: Place, graph: FactorGraph) -> None:
    (name, letter, _), node = mention.place, mention.node
    if letter and letter != subject.place.plate:
        raise node.fail(
            f"the index {letter} is never bound: the statement is for {subject.place}",
            f"Say which {letter} goes with each {subject.place.plate} by a column of groups, as in "
            f"{name}[g[{subject.place.plate}]]."
            if subject.place.plate
            else f"Write {subject.place}[{letter}] on the left.",
        )
    if not letter and name in graph.indices.indexed:
        raise node.fail(
            f"{name} has an index elsewhere, but none here",
            f"Give {name} an index everywhere. A vector, as in dot(x[i], beta), has none: its "
            "prior is one such as multi_normal(0, 100), and entry(w, z[i]) picks from it.",
        )
    mentions = (m.place for m in graph.indices.all_mentions)
    is_given = all(name not in map(str, factor.subjects) for factor in graph.factors)
    if is_given and any(name in place.path for place in mentions):
        raise node.fail(
            f"{name} names groups, so it cannot be a number too",
            "Give the number a symbol of its own. The two may come from one column.",
        )
    if earlier != mention.place:
        raise node.fail(
            f"a statement that holds two members of {name}, here {earlier} and {mention.place}, "
            "is not supported",
            "Each member's full conditional would then depend on the others.",
        )


def _require_nested(graph: FactorGraph, plates: dict[str, str], picks: dict[str, str]) -> None:
    nesting = nx.DiGraph()
    for index, target in picks.items():
        nesting.add_edge(plates[index], target)
        if not nx.is_directed_acyclic_graph(nesting):
            mentions = graph.indices.all_mentions
            raise next(m.node for m in mentions if index in m.place.path).fail(
                f"{index} leads from a plate back to itself, which is not supported"
            )
