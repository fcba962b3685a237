"""From a graph of factors to a Model: domains, then pieces, then the total mass."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import ArrayFunction, has_arrays
from conjsym.algebra.expand import log_of
from conjsym.algebra.region import solve_region
from conjsym.algebra.space import Space
from conjsym.errors import SpecError
from conjsym.integrals.total import exponentiate
from conjsym.language import domains, mass, own_prior, pieces, shapes
from conjsym.language.censoring import censor
from conjsym.language.expressions import symbol
from conjsym.language.graph import FactorGraph
from conjsym.language.model import Censoring, Model, Piece
from conjsym.language.roles import assign_roles


def with_known(graph: FactorGraph, names: Iterable[str]) -> FactorGraph:
    """The graph in which these parameters are known constants."""
    changed = replace(graph, roles=graph.roles | dict.fromkeys(map(symbol, names), "known"))
    assign_roles(changed)
    return changed


def model_of(graph: FactorGraph) -> Model:
    """The view of a graph in which its rows are independent given its parameters."""
    found = shapes.infer_shapes(graph)
    kinds = domains.kinds_of(graph, found)
    support, formula = pieces.split_brackets(graph.formula)
    required = domains.argument_conditions(graph, kinds)
    required = domains.without_narrowing(graph, kinds, required, support)
    required += [
        condition for prior in graph.priors for condition in own_prior.conditions_of(prior)
    ]
    required += own_prior.at_point_masses(graph.priors, [*required, *graph.conditions])
    if formula == 0:
        raise SpecError("the density is zero everywhere", graph.span)
    declared = list(graph.conditions)
    plain = [c for c in required + support + declared if not c.has(ArrayFunction)]
    twins = domains.with_assumptions(domains.solve(graph, kinds, plain), found, graph.parameters)
    model = Assembly(graph, twins, Space({twins[s]: kind for s, kind in kinds.items()}))
    implied = [model.final(c) for c in required + support]
    for each in (formula, *(prior.formula for prior in graph.priors)):
        shapes.require_number(model.final(each), graph)
    return model.finish(model.final(formula), implied, [model.final(c) for c in declared])


class Assembly:
    """`twins` are the symbols again, with their signs and shapes."""

    def __init__(self, graph: FactorGraph, twins: dict[Symbol, Symbol], kinds: Space) -> None:
        self.graph, self.twins, self.kinds = graph, twins, kinds
        self.data = tuple(twins[s] for s in graph.data)
        self.parameters = tuple(twins[s] for s in graph.parameters)
        self.covariates = tuple(twins[s] for s in graph.having("covariate"))
        self.knowns = tuple(twins[s] for s in graph.having("known"))
        self.columns = {*self.data, *self.covariates}

    def final(self, e: Expr) -> Expr:
        """In the symbols that know their signs and shapes."""
        return shapes.settle(e.xreplace(self.twins), self.graph)

    def finish(self, formula: Expr, implied: list[Expr], declared: list[Expr]) -> Model:
        graph = self.graph
        formula = formula.replace(
            _has_powers_of_waves, lambda e: min(e, sp.trigsimp(e), key=sp.count_ops)
        )
        conditions = implied + declared
        space, cut, gaps, conditions = self._cut(formula, conditions)
        verified, density = True, formula
        # A support that holds another datum, as in uniform(y|0,x), may leave that one less room.
        is_sure = self._is_plain_product() and all(sum(map(c.has, self.data)) < 2 for c in implied)
        if graph.form == "propto" or (
            graph.form == "named" and self._truncated(formula, implied, declared)
        ):
            cut, total = mass.normalize(cut, self.data, space, graph.span)
            density = formula * exponentiate(-total)
        elif graph.form == "density" or (graph.form == "named" and not is_sure):
            verified = mass.check_mass(cut, self.data, space, graph.span)
        if has_arrays(density) and len(cut) == 1:
            density = exponentiate(cut[0].log_density)
        row_order = [*self.knowns, *(s for s in self.kinds if s in self.columns)]
        row_first = solve_region(
            {s: self.kinds[s] for s in [*row_order, *self.parameters]}, conditions
        )
        conventions = [(self.final(e), words) for use in graph.uses for e, words in use.conventions]
        model = Model(
            text=graph.text,
            data=self.data,
            covariates=self.covariates,
            parameters=self.parameters,
            knowns=self.knowns,
            lets={name: self.final(value) for name, value in graph.lets.items()},
            space=domains.mark_angles(space, formula),
            row_space=domains.mark_angles(row_first.only(row_order), formula),
            gaps=tuple(gaps),
            density=density,
            conventions=tuple(dict.fromkeys(conventions)),
            distribution=() if graph.form == "likelihood" else tuple(cut),
            pieces=tuple(cut),
            mass_verified=verified,
            priors=tuple(
                own_prior.read_prior(
                    prior, graph, self.final, space.only(self.knowns + self.parameters)
                )
                for prior in graph.priors
            ),
        )
        return self._censored(model)

    def _cut(
        self, formula: Expr, conditions: list[Expr]
    ) -> tuple[Space, list[Piece], list[Expr], list[Expr]]:
        """The space, the pieces with mass, the indicators of those without, and all conditions."""
        parameters = set(self.parameters)
        space = domains.solve(self.graph, self.kinds, conditions)
        formula = formula.replace(lambda e: e.is_Add, partial(_as_one_probability, space))
        cases = pieces.cases_of(formula, space, set(self.data), self.columns, parameters)
        alive = [case for case in cases if case.density != 0]
        if not alive:
            raise SpecError("the density is zero on all of its domain", self.graph.span)
        if shared := pieces.shared_conditions(alive):
            conditions = conditions + shared
            space = domains.solve(self.graph, self.kinds, conditions)
        moving = [
            c for c in conditions if c.free_symbols & parameters and c.free_symbols & self.columns
        ]
        cut = []
        for case in alive:
            own, density = pieces.moving_brackets(case.density, parameters)
            narrowed = (
                solve_region(case.space, [*case.space.conditions, *own]) if own else case.space
            )
            if not self._is_plain_product():
                mass.check_nonnegative(density, narrowed, self.graph.span)
            kept = tuple(c for c in case.conditions if not space.decide(c))
            cut.append(Piece(kept, log_of(density, narrowed), narrowed, (*moving, *own)))
        gaps = [
            sp.Mul(*case.conditions)
            for case in cases
            if case.density == 0 and all(space.decide(c) is not False for c in case.conditions)
        ]
        return space, cut, gaps, conditions

    def _is_plain_product(self) -> bool:
        """A product of named densities, one for each observed symbol, needs no checks."""
        uses = self.graph.uses
        return len(uses) == len(self.data) and self.graph.formula == sp.Mul(
            *(u.formula for u in uses)
        )

    def _truncated(self, formula: Expr, implied: list[Expr], declared: list[Expr]) -> bool:
        on_data = [c for c in declared if c.has(*self.data)]
        listed = any(self.kinds[datum].members for datum in self.data)
        if not on_data and not listed:
            return False
        natural, cut, _, _ = self._cut(formula, implied + [c for c in declared if c not in on_data])
        if not listed and not self._is_plain_product():
            mass.check_mass(cut, self.data, natural, self.graph.span)
        return listed or not all(natural.decide(c) or _only_ends(c, natural) for c in on_data)

    def _censored(self, model: Model) -> Model:
        flags = self.graph.flags
        if not flags:
            return model
        if len(flags) > 1 or len(model.data) > 1 or not model.distribution:
            raise self.graph.fail(
                flags[-1],
                "censoring needs one flag, and a density of one observed symbol",
                "For anything else, write the row's likelihood as L(...) = ...",
            )
        flag = Symbol(flags[0].name, integer=True, nonnegative=True)
        role = self.graph.roles[flags[0]]
        return censor(model, Censoring(flag, int(role != "event"), role == "left_censored"))


def _as_one_probability(space: Space, total: Expr) -> Expr:
    """Phi(b) - Phi(a) and 1 - Phi(a), which as differences would lose their digits in a tail."""

    def end(e: Expr) -> Expr | None:
        is_tail = type(e) is fn.NormalProbability and e.args[0] == -sp.oo
        return e.args[1] if is_tail else sp.oo if e == 1 else None

    for first, second in (total.args, total.args[::-1]) if len(total.args) == 2 else ():
        low, high = end(-second), end(first)
        if (
            low is not None
            and high is not None
            and low != sp.oo
            and (high == sp.oo or space.nonnegative(high - low))
        ):
            return fn.NormalProbability(low, high)
    return total


def _has_powers_of_waves(e: Expr) -> bool:
    """Such a sum may hide an identity, and then loses all its digits where it is evaluated."""
    waves = (sp.sin, sp.cos, sp.tan, sp.sinh, sp.cosh, sp.tanh)
    return bool(e.is_Add and any(isinstance(power.base, waves) for power in e.atoms(sp.Pow)))


def _only_ends(condition: Expr, space: Space) -> bool:
    """Whether a condition takes no more than an end point from a continuous domain."""
    continuous = not any(space[symbol].discrete for symbol in condition.free_symbols)
    return continuous and (isinstance(condition, fn.Unequal) or space.nonnegative(condition.gap))
