"""All that is derived of a model whose unknowns have priors."""

from dataclasses import dataclass
from functools import cached_property

import networkx as nx
import sympy as sp
from sympy import Expr

from conjsym.algebra.arrays import OneHot, rank_of
from conjsym.algebra.plates import place_of
from conjsym.algebra.space import Domain
from conjsym.errors import Undecidable
from conjsym.hierarchy.collapse import Collapse, collapse
from conjsym.hierarchy.conditionals import Conditional, conditional_of, with_named_precision
from conjsym.hierarchy.marginal import Marginal, marginal_of
from conjsym.hierarchy.sums import Sums
from conjsym.hierarchy.terms import terms_of
from conjsym.language.network import Network, Variable


@dataclass(frozen=True, eq=False)
class Hierarchy:
    network: Network
    sums: Sums
    conditionals: dict[str, Conditional]  # in the order of a sweep
    collapse: Collapse
    marginal: Marginal

    @property
    def is_proper(self) -> bool:
        """Whether the priors have a total mass, so that there is an evidence."""
        return all(each.log_total is not None for each in self.network.statements)

    @property
    def needs_chains(self) -> bool | None:
        """None where that depends on the sizes of vectors, or on a grid's success."""
        left = self.collapse.remaining
        whole = sum(v.domain.discrete for v in left)
        if any(v.plate for v in left) or len(left) > (2 if whole else 3):
            return True
        return None if len(left) > 2 or any(rank_of(v.symbol) for v in left) else False

    @property
    def improper_hyperpriors(self) -> dict[str, Expr]:
        """The log prior of each real number that has no total, and that no data reach directly."""
        network, found = self.network, {}
        for name, variable in network.unknowns.items():
            own, children = network.statement_of(name), network.graph.successors(name)
            is_real = not (variable.plate or variable.domain.array or variable.domain.discrete)
            if is_real and own.log_total is None and network.unknowns.keys() >= set(children):
                found[name] = own.log_density
        return found

    def box_of(self, variable: Variable) -> Domain:
        """The domain of one that remains, as far as the data alone narrow it."""
        own = [
            t
            for t in self.collapse.terms
            if t.condition and self.sums.unknowns(t.value) == {variable.name}
        ]
        law = None if variable.plate else conditional_of(variable, own, self.sums)
        return law.domain if law else variable.domain

    @cached_property
    def ordered_by(self) -> dict[str, str]:
        """For each plate of components that the formulas treat alike, the unknown that sorts them.

        They are exchangeable if what is given for them is alike too.
        """
        network, found = self.network, {}
        whole = sp.Tuple(*(s.log_density for s in network.statements if s.subjects))
        hots = {
            place_of(s).variable for hot in whole.atoms(OneHot) for s in hot.args[0].free_symbols
        }
        as_values = whole.xreplace(dict.fromkeys(whole.atoms(OneHot), sp.Dummy())).free_symbols
        for plate in {v.picks for v in network.unknowns.values() if v.picks}:
            sizes = {v.categories for v in network.variables.values() if v.picks == plate} - {None}
            labels = [
                v for v in network.variables.values() if v.picks == plate or v.categories in sizes
            ]
            fixed = (
                h for h in whole.atoms(OneHot) if h.args[1] in sizes and not h.args[0].is_Symbol
            )
            keys = [
                v for v in self.collapse.remaining if v.plate == plate and not v.domain.discrete
            ]
            are_labels = all(
                v.role == "unknown" and v.picks == plate and v.name in hots for v in labels
            )
            has_value = {place_of(s).variable for s in as_values} & {v.name for v in labels}
            if keys and are_labels and not has_value and not any(fixed):
                found[plate] = keys[0].name
        return found


def hierarchy_of(network: Network) -> Hierarchy:
    sums = Sums(network)
    terms = [term for statement in network.statements for term in terms_of(statement, sums)]
    order = list(network.variables)
    upward = nx.lexicographical_topological_sort(network.graph.reverse(), order.index)
    conditionals = {}
    for variable in (network.unknowns[name] for name in upward if name in network.unknowns):
        law = conditional_of(variable, terms, sums)
        if law is None:
            raise Undecidable(f"the members of {variable.name} depend on each other")
        if not law.link and variable.domain.array in ("unit_vector", "count_vector"):
            raise Undecidable(f"the full conditional of {variable.name} is not in the table")
        conditionals[variable.name] = with_named_precision(law, sums)
    left = collapse(terms, sums)
    return Hierarchy(network, sums, conditionals, left, marginal_of(left, sums))
