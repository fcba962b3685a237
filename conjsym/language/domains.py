"""The domain of every symbol: what was declared, and what the named densities imply."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol, pi

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import array_symbol
from conjsym.algebra.region import EmptyRegion, solve_region
from conjsym.algebra.space import Domain, Space
from conjsym.algebra.text import condition_text, text
from conjsym.errors import SpecError
from conjsym.language.graph import FactorGraph
from conjsym.language.model import Unknown
from conjsym.language.named import Binding, Use
from conjsym.language.shapes import KINDS, Shape

CIRCLE = Domain(-pi, pi, True, True, circular=True)


def kinds_of(graph: FactorGraph, shapes: Mapping[Symbol, Shape]) -> dict[Symbol, Domain]:
    """Reals, integers, angles or a finite set for each symbol, in the order of a model's space."""
    arguments = set().union(*(b.value.free_symbols for use in graph.uses for b in use.bindings))
    data = sorted(graph.data, key=lambda datum: datum not in arguments)
    order = [*graph.having("known"), *graph.parameters, *graph.having("covariate"), *data]
    kinds = {symbol: graph.kinds.get(symbol, Domain()) for symbol in order}
    kinds |= {symbol: KINDS[shape.kind] for symbol, shape in shapes.items() if symbol in kinds}
    for use in (use for use in graph.all_uses if use.density.kind not in KINDS):
        subject, discrete = use.subject, use.density.kind == "integer"
        if any(
            (o.density.kind == "integer") != discrete
            for o in graph.all_uses
            if o.subject == subject
        ):
            raise use.node.fail(
                f"{subject} has both a discrete and a continuous density",
                f"For a point mass beside a density, use a bracket: [{subject}==0].",
            )
        if kinds[subject].discrete and not discrete:
            raise graph.fail(
                subject,
                f"{use.density.name} is continuous, but {subject} is declared discrete",
                "For a discrete version, write p(x|theta) propto ...",
            )
        if discrete and kinds[subject].members is None:
            kinds[subject] = Domain(integer=True)
        angles = [b.value for b in use.bindings if b.argument.kind == "angle"]
        if use.density.kind == "angle":
            angles.append(subject)
        for angle in angles:
            if angle in (*graph.parameters, *graph.data) and not kinds[angle].discrete:
                two_sided = sum(angle in c.free_symbols for c in graph.conditions) > 1
                kinds[angle] = kinds[angle] if two_sided else CIRCLE
        for binding in use.bindings:
            if binding.argument.kind in ("size", "count"):
                if binding.value.is_integer is False:
                    raise binding.node.fail(f"{binding.argument.meaning} must be a whole number")
                if binding.value.is_Symbol and not kinds[binding.value].discrete:
                    kinds[binding.value] = Domain(integer=True)
    return kinds


def argument_conditions(graph: FactorGraph, kinds: Mapping[Symbol, Domain]) -> list[Expr]:
    """What the named densities require of their arguments, where it is not already so."""
    declared = {*graph.kinds, *graph.data}
    declared |= {s for c in graph.conditions if _sets_lower_end(c) for s in c.free_symbols}
    bindings = [binding for use in graph.all_uses for binding in use.bindings]
    exposures = graph.having("covariate")
    conditions = [
        # An exposure of 0 is a row like any other, in which nothing can happen.
        (fn.AtMost if binding.argument.may_vanish and factor in exposures else fn.Less)(0, factor)
        for binding in bindings
        if binding.argument.kind in ("positive", "probability", "matrix")
        for factor in _factors(binding.value)
        if factor not in declared and not kinds[factor].array
    ]
    # A logarithm or a fractional power in an argument is real only of a positive number.
    whole = {s: sp.Dummy(integer=True) for s, kind in kinds.items() if kind.integer}
    powers = [p for b in bindings for p in b.value.atoms(sp.Pow)]
    roots = [p.base for p in powers if not p.exp.xreplace(whole).is_integer]
    roots += [e.args[0] for b in bindings for e in b.value.atoms(sp.log)]
    space = solve(graph, kinds, [*graph.conditions, *conditions])
    conditions += [fn.Less(0, base) for base in sp.ordered(roots) if not space.nonnegative(base)]
    space = solve(graph, kinds, [*graph.conditions, *conditions])
    for binding in bindings:
        for condition in _required(binding):
            if space.decide(condition) is False:
                message = f"{binding.argument.meaning} cannot be {text(binding.value)}"
                if condition != 0:
                    message += f": it needs {condition_text(condition.func(*condition.args))}"
                raise binding.node.fail(message, f"It must be {_RANGES[binding.argument.kind]}.")
            is_alone = binding.value.is_Symbol and not (
                binding.argument.may_vanish and binding.value in exposures
            )
            if condition != 1 and (is_alone or not _holds(condition, space)):
                conditions.append(condition)
    return conditions


def _holds(condition: Expr, space: Space) -> bool:
    return space.nonnegative(condition.gap) or space.nonnegative(sp.together(condition.gap))


def without_narrowing(
    graph: FactorGraph, kinds: Mapping[Symbol, Domain], required: list[Expr], support: list[Expr]
) -> list[Expr]:
    """Of what the arguments require, all that takes no mass from another density's data.

    The rest must be guarded by a bracket, or be declared, which truncates and so renormalizes.
    """
    on_data = [c for c in dict.fromkeys(required) if c.has(*graph.data)]
    kept = [c for c in required if c not in on_data]
    on_others = [c for c in graph.conditions if not c.has(*graph.data)]
    for condition in on_data:
        data = condition.free_symbols & set(graph.data)
        given = [c for c in support if c.free_symbols & set(graph.data) <= data]
        outside = _region(kinds, [*kept, *given, *on_others, condition.opposite])
        if outside is None:
            kept.append(condition)
            continue
        uses = [u for u in graph.uses if any(b.value.has(*data) for b in u.bindings)]
        verdicts = {b: outside.decide(b) for b in graph.formula.atoms(fn.Bracket)}
        left = graph.formula.xreplace(
            {b: sp.S(int(v)) for b, v in verdicts.items() if v is not None}
        )
        factors = (f for use in uses for f in sp.Mul.make_args(use.formula) if f.has(use.subject))
        is_used = left.has(*(f for f in factors if not isinstance(f, fn.Bracket)))
        if graph.form not in ("named", "density"):
            kept += [condition] * is_used
        elif is_used and _region(outside, [*outside.conditions, *graph.conditions]) is not None:
            raise _narrowing(graph, uses[0], condition)
    return kept


def _region(kinds: Mapping[Symbol, Domain], conditions: Iterable[Expr]) -> Space | None:
    try:
        return solve_region(kinds, conditions)
    except EmptyRegion:
        return None


def _narrowing(graph: FactorGraph, use: Use, condition: Expr) -> SpecError:
    needed, head = condition_text(condition), ",".join(map(str, graph.data))
    start, end = use.node.span
    guarded = (
        f"([{condition_text(condition.opposite)}]*[{use.subject} == 0] + "
        f"[{needed}]*{graph.text[start:end]})"
    )
    product = graph.text[graph.span[0] : start] + guarded + graph.text[end : graph.span[1]]
    if graph.form == "named":
        product = f"p({head}|{','.join(map(str, graph.parameters))}) = {product}"
    return use.node.fail(
        f"{use.density.name} needs {needed}, which other values of the data do not meet",
        f"If {use.subject} is 0 in those rows, write {product}\n"
        f"If such rows are never recorded, add the clause `{needed}`, which renormalizes.",
    )


_RANGES = {
    "positive": "positive",
    "probability": "between 0 and 1",
    "size": "0 or more",
    "count": "0 or more",
}


def _sets_lower_end(condition: Expr) -> bool:
    """`lam < 5` leaves a factor positive; `t > -2` and `t >= 0` say where it starts."""
    return len(condition.free_symbols) == 1 and condition.args[0].is_number


def _factors(value: Expr) -> list[Symbol]:
    bases = (factor.base if factor.is_Pow else factor for factor in sp.Mul.make_args(value))
    symbols = [s for base in bases for s in ([base] if not base.is_Mul else _factors(base))]
    return [] if value.as_coeff_Mul()[0] < 0 else [s for s in symbols if s.is_Symbol]


def _required(binding: Binding) -> list[Expr]:
    match binding.argument.kind:
        case "positive":
            return [fn.Less(0, binding.value)]
        case "probability":
            return [fn.Less(0, binding.value), fn.Less(binding.value, 1)]
        case "size" | "count":
            return [fn.AtMost(0, binding.value)]
    return []


def solve(graph: FactorGraph, kinds: Mapping[Symbol, Domain], conditions: Iterable[Expr]) -> Space:
    try:
        return solve_region(kinds, conditions)
    except EmptyRegion as empty:
        name = empty.symbol.name if empty.symbol is not None else ""
        blamed = [n for c, n in graph.conditions.items() if name in map(str, c.free_symbols)]
        for prior in (prior for prior in graph.priors if name in map(str, prior.subjects)):
            raise prior.node.fail(
                f"the prior's support misses the domain of {name}",
                "Give it a prior on the values that the likelihood allows.",
            ) from None
        nodes = blamed or list(graph.conditions.values())
        domain = f"the domain of {name}" if name else "the domain"
        raise SpecError(
            f"{domain} is empty: no value meets every condition",
            nodes[-1].span if nodes else graph.span,
            "Check this against the other conditions, and against the density's own support.",
        ) from None


def with_assumptions(
    space: Space, shapes: Mapping[Symbol, Shape], parameters: Iterable[Symbol]
) -> dict[Symbol, Symbol]:
    """For each symbol, a twin that tells SymPy its sign and whether it is whole."""
    twins = {}
    for symbol, domain in space.items():
        facts = {"real": True, "integer": domain.integer}
        facts |= {"positive": space.positive(symbol), "nonnegative": space.nonnegative(symbol)}
        rank, size = (shapes[symbol].rank, shapes[symbol].size) if symbol in shapes else (0, None)
        kind = Unknown if symbol in parameters else Symbol
        held = {fact: True for fact, holds in facts.items() if holds}
        twins[symbol] = array_symbol(symbol.name, rank, size, kind, **held)
    return twins


def mark_angles(space: Space, formula: Expr) -> Space:
    """A symbol that runs once round the circle, in a formula of period 2 pi, is an angle."""
    angles = {
        symbol: replace(domain, circular=True)
        for symbol, domain in space.items()
        if domain.high - domain.low == 2 * pi
        if _opened_waves(formula.xreplace({symbol: symbol + 2 * pi})) == _opened_waves(formula)
    }
    plain = {s: replace(d, circular=False) for s, d in space.items() if d.circular}
    return space.with_domains(plain | angles)


def _opened_waves(formula: Expr) -> Expr:
    """With each angle multiplied out, so that SymPy drops its whole turns."""
    formula = formula.replace(sp.cos, lambda angle: sp.cos(sp.expand(angle)))
    return formula.replace(sp.sin, lambda angle: sp.sin(sp.expand(angle)))
