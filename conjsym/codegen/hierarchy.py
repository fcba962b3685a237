"""A module's `Hierarchy` and `Posterior`, for a model whose unknowns all have priors."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import networkx as nx
import sympy as sp
from sympy import Symbol, oo

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.algebra.expand import split
from conjsym.algebra.plates import place_of
from conjsym.algebra.text import condition_text, reading_order
from conjsym.codegen import laws
from conjsym.codegen.conditions import checks_of, membership
from conjsym.codegen.outline import Class, Function, dict_of, tuple_of, tuple_of_names
from conjsym.codegen.plates import PlatedScope
from conjsym.errors import Undecidable
from conjsym.hierarchy.collapse import Integral
from conjsym.hierarchy.conditionals import Conditional, with_named_precision, without_constants
from conjsym.hierarchy.squares import Square
from conjsym.language.network import Variable
from conjsym.posterior.sampling import row_laws

_DOCS = {
    "statistics": "The sums of the data, which are worked out once.",
    "normal_block": "The squares that hold the unknowns which are jointly normal.",
    "log_likelihood": "The terms that the integrals leave.",
}


def hierarchy_classes(scope: PlatedScope) -> list[Class]:
    methods = [*_support(scope)]
    later = [*_conditionals(scope), *_marginal(scope), *_new_rows(scope), *_quantities(scope)]
    methods += [*_statistics(scope), *later]
    doc = "Each unknown's full conditional, and the density that is left after the integrals."
    base = "rt.BasePosterior[Parameters[Floats], Parameters[rt.Interval]]"
    data = scope.network.having("observed", "given")
    keywords = [f"{scope.python(v.name)}: {_accepted(v)}" for v in data]
    keywords += [
        f"{scope.ours('rng')}: rt.Seed = None",
        f"{scope.ours('sizes')}: rt.PlateSizes = None",
    ]
    start = Function("__init__", [scope.ours("self"), "*", *keywords], "None")
    return [
        Class("Hierarchy", "rt.BaseHierarchy", doc, list(_attributes(scope)), methods),
        Class(
            "Posterior",
            base,
            "Of every unknown, given the data.",
            ["hierarchy = Hierarchy()"],
            (),
            [start],
        ),
    ]


def _accepted(variable: Variable) -> str:
    if variable.picks or variable.categories:
        return "rt.Labels"
    return "rt.ByMember" if variable.plate else "ArrayLike"


def _attributes(scope: PlatedScope) -> Iterator[str]:
    hierarchy, network, spelt = scope.hierarchy, scope.network, scope.python
    yield "model = MODEL"
    yield "parameters = Parameters"
    yield from ["row = Row"] * (len(network.having("observed")) > 1)
    stated = network.having("observed", "given", "unknown")
    declarations = {spelt(v.name): _declaration(v, scope) for v in stated}
    yield f"variables: ClassVar = {dict_of(declarations)}"
    if steps := hierarchy.collapse.steps:
        names = (
            f'"{spelt(step.names[0])}"'
            if isinstance(step, Integral)
            else tuple_of_names([*map(spelt, step.names)])
            for step in steps
        )
        yield f"integrated_out = {tuple_of([*names])}"
    lets = {name: network.variables[name].plate for name in network.lets}
    for attribute, pairs in (("exchangeable", hierarchy.ordered_by), ("lets", lets)):
        if entries := {spelt(key): f'"{spelt(value)}"' for key, value in pairs.items()}:
            yield f"{attribute}: ClassVar = {dict_of(entries)}"


def _declaration(variable: Variable, scope: PlatedScope) -> str:
    domain, parts = variable.domain, [f'"{scope.python(variable.plate)}"'] * bool(variable.plate)
    if kind := domain.array or "integer" * domain.integer or "angle" * domain.circular:
        parts += [f'kind="{kind}"'] * (variable.role != "given" or not variable.picks)
    if size := variable.categories or size_of(variable.symbol):
        parts.append(f"size={size}" if size.is_Integer else f'size="{scope.python(size.name)}"')
    if kind != "label" and not (variable.role == "given" and variable.picks):
        low, high = domain.low, domain.high
        if kind in ("positive_vector", "simplex"):
            low, high = sp.S.Zero, oo if kind == "positive_vector" else sp.S.One
        is_needed = variable.role == "unknown" or variable.picks
        parts += [f"low={scope.show(low)}"] * bool(
            low != -oo and (is_needed or (low == 0 and not variable.plate))
        )
        parts += [f"high={scope.show(high)}"] * bool(high != oo and is_needed)
        if (
            is_needed
            and domain.members
            and len(domain.members) != (high - low + 1) * domain.integer
        ):
            parts.append(f"values={scope.printer([]).tuple(domain.members)}")
    parts += [f'picks="{scope.python(variable.picks)}"'] * bool(variable.picks)
    return f"rt.{variable.role.title()}({', '.join(parts)})"


def _support(scope: PlatedScope) -> Iterator[Function]:
    network, sums = scope.network, scope.sums
    data = [v for v in network.having("observed", "given") if not v.categories]
    domains = {v.member: v.domain for v in data if not (v.picks and v.role == "given")}
    ties = [c for each in network.statements for c in each.conditions if not sums.unknowns(c)]
    scope.assignments([])
    show = scope.printer([*domains, *ties])
    checks = [*membership(domains, show, {}), *checks_of(dict.fromkeys(ties), show)]
    if checks:
        scope.used = {}
        for symbol in sp.Tuple(*(check.uses for check in checks)).free_symbols:
            show(symbol)
        yield scope.method("support", "rt.Conditions", checks)


def _statistics(scope: PlatedScope) -> Iterator[Function]:
    wanted, sums = set(scope.statistics), scope.sums
    needed = {place_of(s).variable: e for s, e in sums.statistics(map(Symbol, wanted)).items()}
    inner = {place_of(s).variable for value in needed.values() for s in value.free_symbols}
    scope.assignments([])
    scope.known(*needed)
    lines = [f"{name} = {scope.definition(e)}" for name, e in needed.items() if name in inner]
    entries = {
        n: n if n in inner else scope.definition(e) for n, e in needed.items() if n in wanted
    }
    if entries:
        lines.append(f"return {dict_of(entries)}")
        yield scope.method("statistics", "rt.Named", lines, _DOCS["statistics"])


def _conditionals(scope: PlatedScope) -> Iterator[Function]:
    hierarchy = scope.hierarchy
    for name, law in hierarchy.conditionals.items():
        yield _law(f"{scope.python(name)}_given_the_rest", law, scope)
    for step in hierarchy.collapse.steps:
        if (
            isinstance(step, Integral)
            and step.law.terms != hierarchy.conditionals[step.names[0]].terms
        ):
            law = with_named_precision(step.law, scope.sums)
            doc = "Without the unknowns that were integrated out before it."
            yield _law(f"{scope.python(step.names[0])}_recovered", law, scope, doc)


def _law(method: str, law: Conditional, scope: PlatedScope, doc: str = "") -> Function:
    variable, link = law.variable, law.link
    ends = [law.domain.low, law.domain.high]
    if link and link.family.runtime:
        call = laws.of_link(link, scope.printer([]))
        uses = list(laws.expressions(call))
        lines = scope.assignments(uses)
        source = laws.source(call, scope.printer(uses))
        returns = "rt.ArrayDistribution" if rank_of(variable.symbol) else "rt.Distribution"
        return scope.method(method, returns, [*lines, f"return {source}"], doc)
    kernel = without_constants(law, scope.sums)
    if law.values and not link:
        kernel += sp.Add(
            *(
                sp.log(c)
                for c in law.domain.conditions(variable.member)
                if c.free_symbols - {variable.member}
            )
        )
    lines = scope.assignments([kernel], variable.name)
    parts = [scope.function_of(variable.name, kernel)]
    if law.values and not link:
        parts += [*map(scope.show, law.values), *map(scope.use, filter(None, [variable.plate]))]
        kind, returns = "Listed", "rt.Distribution"
    else:
        own = variable.domain.low, variable.domain.high
        named = zip(("low", "high"), ends, own, strict=True)
        parts += [f"{word}={scope.show(end)}" for word, end, usual in named if end != usual]
        kind, returns = "Kernel", "rt.Kernel"
    return scope.method(method, returns, [*lines, f"return rt.{kind}({', '.join(parts)})"], doc)


def _marginal(scope: PlatedScope) -> Iterator[Function]:
    hierarchy = scope.hierarchy
    collapse, marginal = hierarchy.collapse, hierarchy.marginal
    needs = [c for step in collapse.steps if isinstance(step, Integral) for c in step.needs]
    if needs:
        scope.assignments([])
        checks = (
            replace(check, words=condition_text(scope.sums.written_out(check.uses, wholly=True)))
            for check in checks_of(needs, scope.printer(needs))
        )
        yield scope.method("propriety", "rt.Conditions", checks)
    scope.assignments([])
    if priors := {
        scope.python(n): scope.show(e) for n, e in hierarchy.improper_hyperpriors.items()
    }:
        yield scope.method("improper_priors", "rt.Named", [f"return {dict_of(priors)}"])
    boxes = {v.name: hierarchy.box_of(v) for v in collapse.remaining}
    scope.assignments([])
    if bounds := {
        scope.python(name): scope.printer([]).tuple([box.low, box.high])
        for name, box in boxes.items()
        if box != scope.network.variables[name].domain
    }:
        yield scope.method("bounds", "rt.Named", [f"return {dict_of(bounds)}"])
    if block := collapse.block:
        lines = scope.assignments(
            e for each in block.squares for e in (each.weight, each.ingredients)
        )
        lines += [f"yield {_square(square, scope)}" for square in block.squares]
        yield scope.method("normal_block", "rt.Squares", lines, _DOCS["normal_block"])
    for name, e in (("log_prior", marginal.log_prior), ("log_likelihood", marginal.log_likelihood)):
        if e != 0:
            lines = scope.assignments([e])
            lines.append(f"return {scope.printer([e]).tuple(reading_order(e))}")
            yield scope.method(name, "rt.Terms", lines, _DOCS.get(name, ""))
    if hierarchy.is_proper:
        scope.assignments([])
        yield scope.method(
            "log_constant", "Floats | float", [f"return {scope.show(marginal.log_constant)}"]
        )


def _square(square: Square, scope: PlatedScope) -> str:
    varying = {s for s in square.weight.free_symbols if place_of(s).plate}
    weight, scale = split(square.weight, varying)
    slopes = {}
    for member, slope in square.slopes.items():
        name, _, path = place_of(member)
        source = scope.show(slope)
        slopes[scope.python(name)] = f"({source}, {scope.index(path)})" if path else source
    parts = [scope.use(square.plate) if square.plate else "None", scope.show(scale)]
    parts += [scope.show(square.response), dict_of(slopes)]
    parts += [f"weight={scope.show(weight)}"] if weight != 1 else []
    parts += [] if square.matrix is None else [f"matrix={scope.show(square.matrix)}"]
    return f"rt.Square({', '.join(parts)})"


def _new_rows(scope: PlatedScope) -> Iterator[Function]:
    network = scope.network
    order = nx.lexicographical_topological_sort(network.graph, list(network.variables).index)
    drawn = (n for n in order if (v := network.variables[n]).plate and v.role != "given")
    # Members that a condition ties together cannot be drawn one by one.
    tied = {name for s in network.statements if not s.subjects for name in s.names}
    drawn = (name for name in drawn if name not in tied)
    for statement in dict.fromkeys(s for n in drawn for s in network.statements if n in s.subjects):
        found = {}
        if statement.model and statement.model.distribution:
            with suppress(Undecidable):  # a joint density, or an array's, may have no sampler
                found = row_laws(statement.model)
        members = {plain.name: member for plain, member in statement.elements}
        for subject, law in found.items():
            if statement.model and statement.model.space[subject].array == "count_vector":
                continue
            scope.assignments([])
            show = scope.printer([v.symbol for v in network.variables.values()], members)
            source = laws.source(laws.of_row(law, show), show)
            scope.used.pop(subject.name, None)
            returns = "rt.ArrayDistribution" if rank_of(subject) else "rt.Distribution"
            name = f"{scope.python(subject.name)}_given_its_parents"
            yield scope.method(name, returns, [f"return {source}"])


def _quantities(scope: PlatedScope) -> Iterator[Function]:
    scope.assignments([])
    if values := {scope.python(name): scope.show(e) for name, e in scope.network.lets.items()}:
        yield scope.method("quantities", "rt.Named", [f"return {dict_of(values)}"])
