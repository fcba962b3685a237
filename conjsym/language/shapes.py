"""Which symbols are vectors or matrices, of what kind, and which of them share a size."""

from collections.abc import Iterator
from dataclasses import dataclass

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import arrays
from conjsym.algebra.connection import connected
from conjsym.algebra.space import Domain
from conjsym.algebra.text import text
from conjsym.errors import SpecError
from conjsym.language.graph import FactorGraph

# Each kind, with the domain of one entry. That of a matrix is what it has at size 1.
KINDS = {
    "vector": Domain(array="vector"),
    "positive_vector": Domain(S.Zero, array="positive_vector"),
    "count_vector": Domain(S.Zero, low_closed=True, integer=True, array="count_vector"),
    "simplex": Domain(S.Zero, S.One, array="simplex"),
    "unit_vector": Domain(-S.One, S.One, True, True, array="unit_vector"),
    "matrix": Domain(S.Zero, array="matrix"),
    "rectangular_matrix": Domain(array="rectangular_matrix"),
    "label": Domain(S.Zero, low_closed=True, integer=True, array="label"),
}
_RANKS = {
    arrays.Dot: [1, 1],
    arrays.Summed: [1],
    arrays.Trace: [2, 2],
    arrays.Bilinear: [1, 2, 1],
    arrays.Apply: [2, 1],
    arrays.Inverse: [2],
    arrays.LogDet: [2],
}
_NOTATION = (
    "Matrices can be added, and scaled by numbers. For the rest use quad(v, M), trace(A, B), "
    "inv(M) and det(M)."
)
_SIZE_NAMES = ("d", "d2", "d3", "d4", "d5", "d6", "d7", "d8")


@dataclass(frozen=True)
class Shape:
    kind: str
    size: Symbol

    @property
    def rank(self) -> int:
        return rank_of_kind(self.kind)


def rank_of_kind(kind: str) -> int:
    return {"": 0, "label": 0, "matrix": 2, "rectangular_matrix": 2}.get(kind, 1)


def infer_shapes(graph: FactorGraph) -> dict[Symbol, Shape]:
    """From declarations, the arguments of named densities, and functions such as dot."""
    kinds = dict(graph.arrays)
    slots = list(_slots(graph))
    for matrix in (value for value, kind in slots if kind == "rectangular_matrix"):
        if graph.roles.get(matrix) != "known":
            raise graph.fail(
                matrix,
                "a matrix that multiplies a vector must be a known constant",
                f"Declare `known {matrix}`. If it differs from one observation to the next, make "
                "each of its rows an observation: normal(y|dot(x,beta),sigma); covariate x",
                graph.adding(f"known {matrix}"),
            )
        if (matrix, "matrix") not in slots:
            kinds[matrix] = "rectangular_matrix"
    if not slots and not kinds:
        return {}
    scalars = {*graph.kinds, *(s for c in graph.conditions for s in c.free_symbols)}
    scalars |= {
        b.value for use in graph.all_uses for b in use.bindings if b.argument.kind not in KINDS
    }
    for use in (use for use in graph.all_uses if use.density.kind in KINDS):
        if kinds.get(use.subject, use.density.kind) != use.density.kind and use in graph.uses:
            raise graph.fail(
                use.subject,
                f"{use.density.name} gives {use.subject} a domain of its own, and an array's "
                "cannot be narrowed",
                "Remove the declaration.",
            )
        for binding in use.bindings:
            if binding.argument.kind in ("simplex", "unit_vector") and not binding.value.is_Symbol:
                raise binding.node.fail(f"{binding.argument.meaning} must be a plain symbol")
    for value, kind in slots:
        for term in sp.Add.make_args(value):
            # A number may stand for that multiple of the identity, or for equal concentrations.
            alone = (
                value.is_Symbol
                and kind != "matrix"
                and not (kind == "positive_vector" and value in scalars)
            )
            symbol = value if alone else _array_in(term, kinds, scalars, graph)
            if symbol is None:
                continue
            before = kinds.setdefault(
                symbol, kind if term == value or kind == "matrix" else "vector"
            )
            if rank_of_kind(before) != rank_of_kind(kind) or symbol in scalars:
                fault = "a number" if symbol in scalars else f"a {before.replace('_', ' ')}"
                raise graph.fail(
                    symbol,
                    f"{symbol} is used both as {fault} and as a {kind.replace('_', ' ')}",
                    "A symbol in an inequality is a number. Declare an array as `vector x`, "
                    "`positive_vector x`, `simplex p` or `matrix S`.",
                )
            if before == "vector" and symbol == value:
                kinds[symbol] = kind
    for use in (use for prior in graph.priors for use in prior.uses):
        rank, wanted = rank_of_kind(kinds.get(use.subject, "")), use.density.kind
        if rank != (rank_of_kind(wanted) if wanted in KINDS else 0):
            raise use.node.fail(
                f"{use.subject} is a {('number', 'vector', 'matrix')[rank]}, which "
                f"{use.density.name} does not describe",
                "For independent normal entries, write multi_normal(0, variance)."
                if rank == 1
                else "",
            )
    return _with_sizes(kinds, graph)


def _slots(graph: FactorGraph) -> Iterator[tuple[Expr, str]]:
    """Expressions that must be arrays, each with its kind."""
    for use in graph.all_uses:
        if use.density.kind in KINDS:
            yield use.subject, use.density.kind
        yield from ((b.value, b.argument.kind) for b in use.bindings if b.argument.kind in KINDS)
    for node in sp.preorder_traversal(
        sp.Tuple(graph.formula, *graph.lets.values(), *(p.formula for p in graph.priors))
    ):
        if isinstance(node, arrays.Dot):
            yield from ((part, "vector") for part in node.args if not part.atoms(sp.Function))
        elif isinstance(node, arrays.Bilinear):
            yield from zip(node.args[:2], ("vector", "matrix"), strict=True)
        elif isinstance(node, arrays.LogDet | arrays.Inverse | arrays.Trace):
            yield from ((part, "matrix") for part in node.args)
        elif isinstance(node, arrays.Diag):
            yield (
                sp.Mul(*(f.as_base_exp()[0] for f in sp.Mul.make_args(node.args[0]))),
                "positive_vector",
            )
        elif isinstance(node, arrays.Apply):
            yield from zip(node.args, ("rectangular_matrix", "vector"), strict=True)
        elif isinstance(node, arrays.OneHot):
            yield node.args[0], "label"


def _array_in(
    term: Expr, kinds: dict[Symbol, str], scalars: set[Symbol], graph: FactorGraph
) -> Symbol | None:
    plain = [factor for factor in sp.Mul.make_args(term) if factor.is_Symbol]
    if any(
        isinstance(factor, arrays.ArrayFunction) and factor.array_rank
        for factor in sp.Mul.make_args(term)
    ):
        return None
    options = [s for s in plain if s in kinds] or [s for s in plain if s not in scalars]
    if len(options) > 1:
        raise graph.fail(
            options[0],
            f"cannot tell which of {options[0]} and {options[1]} is the array",
            f"Give the number a domain, as in {options[0]} > 0, or declare `vector {options[1]}`.",
        )
    return options[0] if options else None


def _with_sizes(kinds: dict[Symbol, str], graph: FactorGraph) -> dict[Symbol, Shape]:
    meetings = [
        sp.Tuple(use.subject, *(b.value for b in use.bindings))
        for use in graph.all_uses
        if use.density.kind in KINDS
    ]
    whole = sp.Tuple(graph.formula, *graph.lets.values(), *(p.formula for p in graph.priors))
    meetings += whole.atoms(arrays.Dot, arrays.Trace, arrays.Summed, arrays.Bilinear)
    # A matrix times a vector has the size of the matrix, whatever the vector's is.
    meetings = [each.replace(arrays.Apply, lambda matrix, _: matrix) for each in meetings]
    taken = {symbol.name for symbol in graph.variables}
    names = (name for name in (*_SIZE_NAMES, *(f"size{i}" for i in range(99))) if name not in taken)
    shapes: dict[Symbol, Shape] = {}
    for group in connected([symbol for symbol in graph.variables if symbol in kinds], meetings):
        size = arrays.dimension(next(names))
        shapes |= {symbol: Shape(kinds[symbol], size) for symbol in group}
    return shapes


def _misuse(node: Expr) -> str:
    """Arithmetic on arrays is entry by entry, which nobody means of a matrix."""
    ranks = [arrays.rank_of(part) for part in node.args if isinstance(part, Expr)]
    wanted = _RANKS.get(node.func)
    if wanted is not None and ranks != wanted:
        return "has an argument of the wrong kind: a number, vector or matrix in another's place"
    if isinstance(node, arrays.Dot | arrays.Bilinear):
        for vector in (node.args[0], node.args[-1]):
            numbers = [term for term in sp.Add.make_args(vector) if not arrays.rank_of(term)]
            if numbers and (len(vector.args) > 2 or not numbers[0].is_number):
                return f"has the number {text(numbers[0])} where a vector belongs"
    if 2 in ranks and not isinstance(node, arrays.ArrayFunction):
        scaled, added = node.is_Mul and sum(ranks) == 2, node.is_Add and set(ranks) == {2}
        return "" if scaled or added else "is no matrix arithmetic that conjsym reads"
    return ""


def require_number(formula: Expr, graph: FactorGraph) -> None:
    if any(not arrays.rank_of(each.args[0]) for each in formula.atoms(arrays.Diag)):
        raise SpecError(
            "in a formula, diag needs a vector", graph.span, "Write dot(x, x) for quad(x, I)."
        )
    if arrays.rank_of(formula):
        raise SpecError(
            "this density is an array, not one number",
            graph.span,
            "Multiply its entries with prod(...), or use a density for vectors.",
        )


def settle(e: Expr, graph: FactorGraph) -> Expr:
    """Once the shapes are known, dot products and traces are sums of entries."""
    e = e.replace(lambda node: isinstance(node, arrays.Entry), arrays.Entry.settled)
    for node in e.atoms(arrays.Size, arrays.Summed, arrays.Dot):
        if not arrays.rank_of(sp.Mul(*node.args)):
            culprit = min(node.free_symbols, key=str, default=graph.data[0])
            raise graph.fail(
                culprit, f"{node.spelt} needs a vector", f"Declare `vector {culprit}`."
            )
    for node in sp.preorder_traversal(e):
        if fault := _misuse(node):
            culprit = min(
                node.free_symbols, key=lambda s: (-arrays.rank_of(s), s.name), default=graph.data[0]
            )
            raise graph.fail(Symbol(culprit.name, real=True), f"{text(node)} {fault}", _NOTATION)
    return e.replace(
        lambda node: isinstance(node, arrays.Dot | arrays.Trace),
        lambda node: arrays.Summed(sp.Mul(*node.args)),
    )
