"""From a graph of factors to a Network. Each statement is read as a model of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product

import networkx as nx
import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import ArrayFunction, OneHot
from conjsym.algebra.expand import log_of
from conjsym.algebra.plates import Place, element
from conjsym.algebra.space import Domain, Space, candidates
from conjsym.algebra.text import listing
from conjsym.errors import SpecError, Undecidable
from conjsym.language import domains, own_prior, shapes
from conjsym.language.graph import Factor, FactorGraph, Form, PriorFactor
from conjsym.language.model import Model, Piece
from conjsym.language.network import Network, Role, Statement, Variable
from conjsym.language.parser import Assembly
from conjsym.language.pieces import split_brackets
from conjsym.language.plating import plating_of
from conjsym.language.syntax import Node


def network_of(graph: FactorGraph) -> Network:
    return _Reading(graph).network


class _Reading:
    def __init__(self, graph: FactorGraph) -> None:
        self.plating, self.written = plating_of(graph), graph
        # What a prior's support says of its variable is as good as declared.
        supports = {
            condition: prior.node
            for prior in graph.priors
            for condition in own_prior.conditions_of(prior)
            if len(condition.free_symbols) == 1 and not condition.has(ArrayFunction)
        }
        self.graph = graph = replace(graph, conditions=graph.conditions | supports)
        found = shapes.infer_shapes(graph)
        self.kinds = domains.kinds_of(graph, found)
        self.required = domains.argument_conditions(graph, self.kinds)
        brackets = [b for f in graph.factors for b in split_brackets(f.formula)[0]]
        conditions = [*graph.conditions, *self.required, *brackets]
        space = domains.solve(
            graph, self.kinds, [c for c in conditions if not c.has(ArrayFunction)]
        )
        self.boxes = {symbol: _box(symbol, space) for symbol in space}
        self.twins = domains.with_assumptions(space, found, graph.parameters)
        statements = [*map(self._statement, graph.factors), *self._constraints()]
        lets = {
            clause.parts[1].text: self._indexed(self._final(graph.lets[name]), places)
            for clause, places in self.plating.places.items()
            for name in graph.lets
            if clause.kind == "define" and clause.parts[1].text == name.name
        }
        self.network = Network(
            graph.text, self._variables(statements, lets), (*statements,), lets, graph.has_levels
        )
        _require_one_whole(self.network, graph)

    def _final(self, e: Expr) -> Expr:
        return shapes.settle(e.xreplace(self.twins), self.graph)

    @staticmethod
    def _indexed(e: Expr, places: Mapping[str, Place]) -> Expr:
        return e.xreplace(
            {s: element(s, places[s.name]) for s in e.free_symbols if s.name in places}
        )

    def _variables(
        self, statements: Sequence[Statement], lets: Mapping[str, Expr]
    ) -> dict[str, Variable]:
        graph, (plates, picks) = self.graph, (self.plating.plates, self.plating.picks)
        hots = sp.Tuple(*(s.model.log_likelihood for s in statements if s.model)).atoms(OneHot)
        categories = {str(hot.args[0]): hot.args[1] for hot in hots}
        variables = {}
        for plain in graph.variables:
            name, role = plain.name, self._role(plain)
            symbol, domain = self.twins.get(plain, plain), self.boxes.get(plain, Domain())
            if role == "let":
                symbol = element(lets[name], Place(name))
            elif plain in graph.flags:
                symbol = Symbol(name, integer=True, nonnegative=True)
                domain = Domain.of(sp.S.Zero, sp.S.One)
            if name in picks and role != "given" and not _can_pick(domain):
                raise graph.fail(
                    plain,
                    f"{name} is used as an index, so it needs a few whole values from 0",
                    "Give it a density such as categorical(w) or bernoulli(p).",
                )
            place = plates.get(name, ""), picks.get(name, "")
            variables[name] = Variable(symbol, role, domain, *place, categories.get(name))
        return variables

    def _role(self, symbol: Symbol) -> Role:
        if symbol in self.graph.lets:
            return "let"
        if symbol in self.graph.data:
            return "observed"
        return "unknown" if symbol in self.graph.parameters else "given"

    def _declared(self, factor: Factor) -> list[Expr]:
        """The conditions that cut this density: on its subjects, given what comes before them."""
        held = {*factor.subjects, *factor.formula.free_symbols, *self.graph.roles}
        held.update(() if isinstance(factor, PriorFactor) else self.graph.parameters)
        return [
            c for c in self.written.conditions if c.has(*factor.subjects) and c.free_symbols <= held
        ]

    def _constraints(self) -> list[Statement]:
        """The other conditions that tie symbols together."""
        taken = {c for factor in self.graph.factors for c in self._declared(factor)}
        found = []
        for condition, node in self.written.conditions.items():
            if len(condition.free_symbols) > 1 and condition not in taken:
                places = {
                    s.name: self.plating.plates.get(s.name, "") for s in condition.free_symbols
                }
                if len(plates := set(places.values()) - {""}) > 1:
                    raise node.fail("a condition between two plates is not supported")
                members = {name: Place(name, plate) for name, plate in places.items()}
                tie = self._indexed(self._final(condition), members)
                total = None if condition.has(*self.graph.parameters) else sp.S.Zero
                found.append(Statement((), "".join(plates), sp.S.Zero, (tie,), log_total=total))
        return found

    def _statement(self, factor: Factor) -> Statement:
        places, subjects = self.plating.places[factor.node], tuple(map(str, factor.subjects))
        is_prior, plate = isinstance(factor, PriorFactor), places[subjects[0]].plate
        support, formula = split_brackets(factor.formula)
        if is_prior and any(
            not self.kinds[s].discrete
            for atom in formula.atoms(fn.Equal)
            for s in atom.free_symbols & {*factor.subjects}
        ):
            raise Undecidable(
                f"the prior of {subjects[0]} has a point mass. Write it as a continuous unknown "
                "times a Bernoulli one"
            )
        declared = self._declared(factor)
        own = {*factor.subjects, *factor.formula.free_symbols}.union(
            *(c.free_symbols for c in declared)
        )
        required = [c for c in self.required if c.free_symbols <= own and len(c.free_symbols) > 1]
        required = [c for c in required if not c.has(*factor.subjects)]
        ties = [self._final(c) for c in (*support, *declared, *required)]
        space = Space({self.twins[s]: self.boxes[s] for s in self.boxes})
        conditions = [c for c in dict.fromkeys(ties) if not _always_holds(c, space)]
        # What ties its arguments together may be what keeps it positive, as c1 < c2 does.
        given = [
            c
            for c in self.written.conditions
            if 1 < len(c.free_symbols) and c.free_symbols <= own - {*factor.subjects}
        ]
        model, total = self._model(factor, own, [*support, *required, *given], declared)
        if model is None:
            log_density = log_of(self._final(formula), space)
        else:
            log_density = sp.Add(*(_with_own_support(p, conditions) for p in model.pieces))
            conditions += [fn.Equal(gap, 0) for gap in model.gaps]
        if total is not None and not total.free_symbols & {
            *map(self.twins.get, self.graph.parameters)
        }:
            log_density += total
        else:
            total = total and sp.S.Zero
        named = factor.uses[0] if [factor.formula] == [u.formula for u in factor.uses] else None
        symbols = sp.Tuple(log_density, *conditions, *(model.space if model else ())).free_symbols
        symbols |= {self.twins[s] for s in own}
        return Statement(
            subjects,
            plate,
            self._indexed(log_density, places),
            tuple(self._indexed(c, places) for c in conditions),
            not is_prior,
            total and self._indexed(total, places),
            model,
            tuple((s, self._indexed(s, places)) for s in sp.ordered(symbols)),
            named.density.name if named else "",
            tuple(
                (
                    b.argument.word,
                    self._indexed(self._final(b.value), places),
                )
                for b in (named.bindings if named else ())
            ),
            bool(
                model and not model.has_arrays and named and model.density != self._final(formula)
            ),
        )

    def _model(
        self, factor: Factor, own: set[Symbol], implied: list[Expr], declared: list[Expr]
    ) -> tuple[Model | None, Expr | None]:
        """With any numerical total of a prior that was given up to a constant."""
        graph, form = self.graph, _form_of(factor, self.graph)
        is_prior = isinstance(factor, PriorFactor)
        flags = [] if is_prior else graph.flags
        if flags and len(graph.likelihoods) > 1:
            raise graph.fail(
                flags[0],
                "censoring needs a model with one statement of data",
                "Write the censored rows' likelihood as one formula, or stack the data as groups.",
            )
        roles = {s: graph.roles.get(s, "covariate") for s in (*graph.roles, *graph.data)}
        alone = replace(
            graph,
            variables={s: span for s, span in graph.variables.items() if s in own or s in flags},
            factors=[Factor(factor.node, factor.subjects, factor.formula, factor.uses)],
            form=form,
            roles={s: role for s, role in roles.items() if s not in factor.subjects},
            conditions={c: graph.conditions[c] for c in declared},
            lets={},
        )
        others = [s for s in self.kinds if s in own and s not in factor.subjects]
        kinds = {s: self.boxes[s] for s in others} | {s: self.kinds[s] for s in factor.subjects}
        if is_prior and all(use.density.kind != "angle" for use in factor.uses):
            kinds |= {s: Domain() for s in factor.subjects if kinds[s].circular}
        assembly = Assembly(alone, self.twins, Space({self.twins[s]: d for s, d in kinds.items()}))
        if is_prior:
            declared = declared + [c for s in factor.subjects for c in self._ends(s)]
        formula = assembly.final(split_brackets(factor.formula)[1])
        shapes.require_number(formula, alone)
        try:
            model = assembly.finish(
                formula, [*map(assembly.final, implied)], [*map(assembly.final, declared)]
            )
        except (SpecError, Undecidable):
            if not (is_prior and form == "propto") or alone.parameters:
                raise
            return None, None
        # At one level the priors multiply, and it is their product that is cut and normalized.
        total = sp.S.One if model.has_arrays else model.density / formula
        parents = (self.twins[s] for s in graph.parameters if s not in factor.subjects)
        if is_prior and not graph.has_levels and total.has(*parents):
            return None, None
        if is_prior and form == "propto":
            totals = model.log_likelihood.atoms(fn.LogTotal)
            return model, sp.Add(*(totals if len(model.pieces) == len(totals) == 1 else ()))
        return model, sp.S.Zero

    def _ends(self, symbol: Symbol) -> list[Expr]:
        box = self.boxes[symbol]
        return [] if box.array or box.members else box.conditions(symbol)


def _form_of(factor: Factor, graph: FactorGraph) -> Form:
    if not isinstance(factor, PriorFactor):
        return graph.form
    return "propto" if not factor.normalized else "named" if factor.uses else "density"


def _box(symbol: Symbol, space: Space) -> Domain:
    """A symbol's domain, whatever values the others have."""
    domain = space[symbol]
    if not domain.free_symbols:
        return domain
    low, high = (
        fn.extreme(kind, *(bound for bound in candidates(end, kind) if bound.is_number))
        for end, kind in ((domain.low, fn.Greatest), (domain.high, fn.Least))
    )
    if low == -oo and space.nonnegative(symbol):
        return replace(domain, low=sp.S.Zero, high=high, low_closed=not space.positive(symbol))
    return replace(domain, low=low, high=high)


def _can_pick(domain: Domain) -> bool:
    return domain.array == "label" or bool(domain.integer and domain.low >= 0 and domain.high < oo)


def _always_holds(condition: Expr, space: Space) -> bool:
    """However the brackets inside it fall."""
    inner = list(sp.ordered(sp.Tuple(*condition.args).atoms(fn.Bracket)))[:4]
    cases = (
        dict(zip(inner, ways, strict=True))
        for ways in product([sp.S.Zero, sp.S.One], repeat=len(inner))
    )
    return all(
        space.decide(condition.xreplace(case))
        for case in cases
        if all(case.get(b.opposite, 1 - way) == 1 - way for b, way in case.items())
    )


def _with_own_support(piece: Piece, shared: Sequence[Expr]) -> Expr:
    own = [c for c in piece.moving if c not in shared and not isinstance(c, fn.Unequal)]
    return piece.indicator * (piece.log_density + sp.Add(*map(sp.log, own)))


def _require_one_whole(network: Network, graph: FactorGraph) -> None:
    def node_of(name: str) -> Node:
        return next(f.node for f in graph.factors if name in map(str, f.subjects))

    stated = network.graph.subgraph(v.name for v in network.having("observed", "unknown")).copy()
    if not nx.is_directed_acyclic_graph(stated):
        names = [parent for parent, _ in nx.find_cycle(stated)]
        raise node_of(names[0]).fail(
            f"{listing(names)} are given in terms of each other, in a circle",
            "Make one of them free of the others.",
        )
    for each in network.statements:
        nx.add_path(stated, [name for name in stated if name in each.names])
    first = network.having("observed")[0].name
    if graph.has_levels and (
        apart := set(stated) - nx.node_connected_component(stated.to_undirected(), first)
    ):
        name = next(name for name in network.variables if name in apart)
        raise node_of(name).fail(
            f"the statement of {name} is not connected to that of {first}",
            "Check its spelling, or remove it.",
        )
