"""A model as variables on plates, each unknown or observed one with a density given its parents."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import networkx as nx
import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Dimension, size_of
from conjsym.algebra.plates import Place, element, place_of
from conjsym.algebra.space import Domain
from conjsym.language.model import Model

Role = Literal["observed", "unknown", "given", "let"]


@dataclass(frozen=True)
class Variable:
    symbol: Symbol  # with no index
    role: Role
    domain: Domain  # its bounds are numbers
    plate: str = ""
    picks: str = ""  # the plate whose members it names, if it is an index
    categories: Expr | None = None  # of a label

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def member(self) -> Symbol:
        """As its own statement has it: theta[j]."""
        return element(self.symbol, Place(self.name, self.plate))


@dataclass(frozen=True, eq=False)
class Statement:
    """A density, for one member of a plate. A condition among unknowns is one with no subject."""

    subjects: tuple[str, ...]
    plate: str
    log_density: Expr
    conditions: tuple[Expr, ...]  # outside which it is 0
    is_of_data: bool = False
    # The log of a total that is left to numerics and holds no unknown. None if there is no total.
    log_total: Expr | None = sp.S.Zero
    model: Model | None = None  # as one of its own, without the indices
    elements: tuple[tuple[Symbol, Symbol], ...] = ()  # for each of that model's symbols
    density: str = ""  # its name, where it is one named density
    arguments: tuple[tuple[str, Expr], ...] = ()  # of that
    is_cut: bool = False  # to its variable's domain, and renormalized

    def indexed(self, e: Expr) -> Expr:
        by_name = {plain.name: member for plain, member in self.elements}
        return e.xreplace({s: by_name[s.name] for s in e.free_symbols if s.name in by_name})

    @property
    def names(self) -> set[str]:
        """Of the variables that it holds, indices included."""
        places = map(place_of, sp.Tuple(self.log_density, *self.conditions).free_symbols)
        return {*self.subjects, *(name for p in places for name in (p.variable, *p.path))}


@dataclass(frozen=True)
class Network:
    text: str
    variables: dict[str, Variable]
    statements: tuple[Statement, ...]
    lets: dict[str, Expr]
    has_levels: bool

    def having(self, *roles: Role) -> list[Variable]:
        return [variable for variable in self.variables.values() if variable.role in roles]

    @cached_property
    def unknowns(self) -> dict[str, Variable]:
        return {variable.name: variable for variable in self.having("unknown")}

    @cached_property
    def plates(self) -> list[str]:
        return list(dict.fromkeys(v.plate for v in self.variables.values() if v.plate))

    @cached_property
    def sizes(self) -> list[Symbol]:
        """Of the vectors, and of the sets of labels."""
        sizes = (size_of(v.symbol) or v.categories or 0 for v in self.variables.values())
        return sorted(sp.Tuple(*sizes).atoms(Dimension), key=str)

    @cached_property
    def graph(self) -> nx.DiGraph:
        """An arrow from each variable to those whose statements hold it."""
        graph = nx.DiGraph()
        graph.add_nodes_from(v.name for v in self.having("observed", "unknown", "given"))
        for each in self.statements:
            parents = [name for name in graph if name in each.names and name not in each.subjects]
            graph.add_edges_from((parent, child) for parent in parents for child in each.subjects)
        return graph

    def is_of_rows(self, plate: str) -> bool:
        return any(variable.plate == plate for variable in self.having("observed"))

    def statement_of(self, name: str) -> Statement:
        return next(each for each in self.statements if name in each.subjects)
