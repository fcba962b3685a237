"""The methods that summarize a prior: its marginals, its mode and its predictive."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from sympy import Expr, S, Symbol, Tuple

from conjsym.algebra.arrays import Stacked, rank_of, size_of
from conjsym.algebra.functions import Bracket
from conjsym.codegen import laws
from conjsym.codegen.chain import ChainSource
from conjsym.codegen.outline import Function, dict_of
from conjsym.codegen.scope import Scope
from conjsym.integrals import families
from conjsym.integrals.match import Match
from conjsym.posterior.array_predictive import array_predictive
from conjsym.posterior.marginals import (
    Averaged,
    Exceeding,
    Law,
    Mapped,
    Projected,
    Sampled,
    law_of,
    marginal_of,
    missing_moments,
    radicands_of,
    student_t,
)
from conjsym.posterior.mode import mode_of
from conjsym.posterior.predictive import long_predictive, predictive_of
from conjsym.prior.chain import Numerical


def returning(scope: Scope, lines: list[str], values: Mapping[Symbol, str]) -> list[str]:
    """The statements, and then the values by name. An assignment just before goes in its place."""
    entries, lines = {scope.name(symbol): value for symbol, value in values.items()}, list(lines)
    if len(entries) == 1 and lines:
        [name], (target, _, value) = entries, lines[-1].partition(" = ")
        if target == name == entries[name]:
            entries[name], lines = value, lines[:-1]
    return [*lines, f"return {dict_of(entries)}"]


class Marginals:
    def __init__(self, chain: ChainSource) -> None:
        self.chain, self.scope, self.model = chain, chain.scope, chain.scope.model
        self.helpers: list[str] = []
        self.calls: dict[Symbol, Any] = {}

    def method(self) -> Iterator[Function]:
        """None is needed where `draw` shows each one already."""
        scope, model, prior = self.scope, self.model, self.scope.prior
        names, found = scope.unused_names, {}
        for parameter in model.parameters:
            found[parameter], definitions = marginal_of(
                parameter, prior.integrand, prior.chain, names
            )
            scope.definitions |= definitions
        found |= {name: law_of(value, prior.chain, model) for name, value in model.lets.items()}
        for symbol, law in found.items():
            call = self._call(symbol, law)
            if symbol in model.lets and (missing := missing_moments(model.lets[symbol], prior)):
                call = "HeavyTailed", call, *reversed(missing)
            domain, link = model.space.get(symbol), prior.chain.link(symbol)
            if domain and domain.circular and not (link and link.family is families.VON_MISES):
                call = "Circular", call, domain.low
            self.calls[symbol] = call
        is_independent = not any(link.free_symbols & set(found) for link in prior.chain.links)
        if is_independent and all(len(block.domains) == 1 for block in prior.chain.blocks):
            if self.calls == {p: self.chain.conditional(p) for p in model.parameters}:
                return
        setup = scope.setup(e for call in self.calls.values() for e in laws.expressions(call))
        direct = (law.gap if isinstance(law, Exceeding) else law for law in found.values())
        for vector in dict.fromkeys(
            law.vector for law in direct if isinstance(law, Projected) and not law.given
        ):
            self.helpers.append(f"{scope.name(vector)} = {self.chain.source(self.calls[vector])}")
            self.calls[vector] = scope.name(vector)
        helpers = [*[""] * bool(setup and self.helpers), *self.helpers]
        values = {symbol: self.chain.source(call) for symbol, call in self.calls.items()}
        yield scope.method("marginals", [], "rt.Named", returning(scope, setup + helpers, values))

    def _call(self, symbol: Symbol, law: Law) -> Any:
        chain, scope, model = self.chain, self.scope, self.model
        if isinstance(law, Match):
            return chain.law(law)
        if isinstance(law, Numerical):
            return chain.conditional(symbol)
        if isinstance(law, Exceeding):
            return ".exceeds", self._call(symbol, law.gap), "0", *["or_equals=True"] * law.or_equals
        if isinstance(law, Mapped) and law.is_delicate:
            variable, value = law.change.variable, law.change.expression
            function = laws.Source(f"lambda {scope.name(variable)}: {chain.show(value)}", [value])
            return "Monotone", self.calls[variable], function, str(bool(law.change.rising))
        if isinstance(law, Mapped):
            return laws.mapped(self.calls[law.change.variable], law.change.steps)
        if isinstance(law, Projected):
            vector = chain.conditional(law.vector) if law.given else scope.name(law.vector)
            call = laws.mapped((".dot", vector, Stacked(*law.weights)), law.steps)
            return self._compound(symbol, call, law.given, law.vector) if law.given else call
        if isinstance(law, Sampled):
            stacks = {whole for whole, parts in model.stacks.items() if law.value.has(*parts)}
            lines = chain.draws(law.value.free_symbols | stacks)
            lines += [line for whole in stacks for line in _unstacking(chain, whole, law.value)]
            value = chain.show(law.value)
            # A bracket would compare a NaN, and hide it.
            for inside in radicands_of(Tuple(*law.value.atoms(Bracket))):
                if not model.written.space.nonnegative(inside):
                    value = f"rt.where({chain.show(inside)} >= 0, {value}, np.nan)"
            name = self._helper(f"drawn_{scope.name(symbol)}", "Floats", lines, value)
            if rank_of(law.value):
                return "Drawn", name
            return "Sampled", name, *["jumps=True"] * law.jumps, *["peaks=True"] * law.peaks
        assert isinstance(law, Averaged)
        variable, link = law.change.variable, chain.chain.link(law.change.variable)
        if (
            link
            and link.domain.array == "vector"
            and (found := student_t(link, chain.chain, model))
        ):
            return found
        call = laws.mapped(chain.conditional(variable), law.change.steps)
        return self._compound(symbol, call, law.change.expression.free_symbols, variable)

    def _compound(self, symbol: Symbol, call: Any, given: set[Symbol], variable: Symbol) -> Any:
        """A law that is made from one variable's, averaged over all that it is given."""
        chain, link = self.chain, self.chain.chain.link(variable)
        given = (given | (link.free_symbols if link else set())) - {variable}
        lines = list(dict.fromkeys(self.scope.setup(given) + chain.draws(given)))
        kind, name = "Array" * bool(rank_of(symbol)), f"given_{self.scope.name(symbol)}"
        return f"{kind}Compound", self._helper(
            name, f"rt.{kind}Distribution", lines, chain.source(call)
        )

    def _helper(self, name: str, returns: str, lines: list[str], value: str) -> str:
        name = self.scope.ours(name)
        self.helpers.append(f"def {name}({self.chain.pick}: rt.Pick) -> {returns}:")
        self.helpers += [*(f"    {line}" for line in [*lines, f"return {value}"]), ""]
        return name


def _unstacking(chain: ChainSource, whole: Symbol, value: Expr) -> Iterator[str]:
    """The parts of a stacked vector that a value holds."""
    scope, start = chain.scope, S.Zero
    for part in scope.model.stacks[whole]:
        end = start + (size_of(part) if rank_of(part) else 1)
        index = ":".join(map(chain.show, [start, end][: 1 + rank_of(part)]))
        if value.has(part):
            yield f"{scope.name(part)} = {scope.name(whole)}[..., {index}]"
        start = end


def mode_methods(chain: ChainSource) -> Iterator[Function]:
    """With neither of `peak` and `profile`, the runtime searches over every parameter."""
    scope, show, prior = chain.scope, chain.show, chain.scope.prior
    model, integrand = scope.model, prior.integrand
    names = {p: scope.name(p) for p in model.parameters}

    def assignments(modes: dict[Symbol, Expr]) -> list[str]:
        return scope.setup(modes.values()) + [f"{show(p)} = {show(e)}" for p, e in modes.items()]

    if prior.chain.divergent:
        return
    if modes := mode_of(integrand, prior.chain):
        is_given = any(e.has(*modes) for e in modes.values())
        lines = assignments(modes) if is_given else scope.setup(modes.values())
        values = names if is_given else {p: show(modes[p]) for p in names}
        yield scope.method("peak", [], "rt.Named", returning(scope, lines, values))
    elif len(names) == 1 and model.space[first := model.parameters[0]].array and chain.blocks:
        if not prior.chain.blocks[0].parts:
            body = returning(scope, [], {first: f"{chain.conditional(first)}.peak()"})
            yield scope.method("peak", [], "rt.Named", body)
    elif any(link.domain.array for link in prior.chain.links):
        searched = [p for p in model.parameters if not model.space[p].array]
        rest = tuple(p for p in integrand.parameters if p not in searched)
        links = tuple(link for link in prior.chain.links if link.variable in rest)
        given = replace(integrand, parameters=rest, fixed=integrand.space(searched))
        if modes := mode_of(given, replace(prior.chain, blocks=(), links=links)):
            lines = list(dict.fromkeys([*chain.draws(set(searched)), *assignments(modes)]))
            doc = "Given the numbers, over which the runtime searches, the arrays' peak."
            yield scope.method(
                "profile",
                [f"{chain.pick}: rt.Pick"],
                "rt.Named",
                returning(scope, lines, names),
                doc,
            )


def named_predictive(chain: ChainSource) -> Function | None:
    scope, prior, model = chain.scope, chain.scope.prior, chain.scope.model
    if not model.distribution:
        return None
    if link := predictive_of(prior):
        call = chain.law(link)
    elif long := long_predictive(prior.integrand, prior.chain, model, scope.unused_names):
        scope.definitions |= long[1]
        call = chain.law(long[0])
    elif found := array_predictive(prior):
        call = found.runtime
    else:
        return None
    uses = list(laws.expressions(call))
    given = [*model.covariates, *scope.designs.values()]
    arguments = scope.arguments([*uses, *scope.definitions.values()], given)
    returns = "rt.ArrayDistribution" if rank_of(model.data[0]) else "rt.Distribution"
    body = [*scope.setup(uses), f"return {chain.source(call)}"]
    return scope.method("predictive_law", arguments, returns, body)


def predictive_bounds(scope: Scope) -> Iterator[Function]:
    """For a predictive that is tabulated from its density.

    Where the support moves, averaging over the parameters would meet a corner at every value.
    """
    model, prior = scope.model, scope.prior
    domain = model.row_space[model.data[0]]
    is_smooth = not any(model.space[s].discrete for s in (model.data[0], *model.parameters))
    moves = (
        prior.summary.extremes
        and prior.chain.is_named
        and is_smooth
        and len(model.distribution) == 1
    )
    if len(model.data) == 1 and model.distribution and (moves or domain.circular):
        ends = [domain.low, domain.high]
        body = [f"return {scope.show_prior.each(ends)}"]
        yield scope.method(
            "predictive_bounds", scope.arguments(ends, model.covariates), "rt.Interval", body
        )


def predicts_from_nodes(scope: Scope) -> bool:
    """One numerical integral, of a likelihood that is smooth in its variables."""
    model, chain, factorization = scope.model, scope.prior.chain, scope.prior.factorization
    if len(chain.blocks) != 1 or model.censoring or model.stacks or factorization.extremes:
        return False
    domains = chain.blocks[0].domains.values()
    if not model.distribution or any(domain.discrete for domain in domains):
        return False
    if chain.links:  # a lone variable's nodes reach far enough to see a second peak
        is_lone = [domain.array for domain in domains] == [""]
        return is_lone and not (model.priors or model.covariates or chain.loose_links)
    is_full = len(factorization.terms) == len(domains) and not model.covariates
    return (len(domains) in (2, 3) or any(domain.array for domain in domains)) and (
        not model.has_arrays if model.priors else is_full
    )
