"""Split a product of array functions into inner products of a row array and a parameter array."""

from collections.abc import Iterator
from itertools import product

import sympy as sp
from sympy import Expr, Mul, S, Symbol

from conjsym.algebra.arrays import Apply, Bilinear, Diag, Outer, Summed, rank_of, scalar_and_array
from conjsym.algebra.expand import split

Pair = tuple[Expr, Expr]  # the row's side and the parameters'; an array is paired with an array


def inner_products(
    function: Expr, columns: set[Symbol], parameters: set[Symbol]
) -> list[Pair] | None:
    """None if some factor does not split."""
    options: list[list[Pair]] = []
    for factor in Mul.make_args(function):
        if not (factor.free_symbols & columns and factor.free_symbols & parameters):
            options.append([split(factor, columns)])
            continue
        base, power = factor.as_base_exp()
        pairs = list(_pairs(base, columns, parameters)) if power in (1, 2) else []
        if not pairs or any(row.has(*parameters) or side.has(*columns) for row, side in pairs):
            return None
        options += [pairs] * int(power)
    found = []
    for choice in product(*options):
        sides = [_join([pair[i] for pair in choice]) for i in (0, 1)]
        if None in sides:
            return None
        found.append((sides[0], sides[1]))
    return found


def _join(factors: list[Expr]) -> Expr | None:
    """The product of two inner products of vectors is the inner product of two outer ones."""
    scalars, arrays = zip(*map(scalar_and_array, factors), strict=True)
    vectors = [array for array in arrays if array != 1]
    if len(vectors) > 2 or (len(vectors) == 2 and max(map(rank_of, vectors)) > 1):
        return None
    return Mul(*scalars) * (Outer(*vectors) if len(vectors) == 2 else Mul(*vectors))


def _pairs(node: Expr, columns: set[Symbol], parameters: set[Symbol]) -> Iterator[Pair]:
    if isinstance(node, Summed):
        row, side = split(node.args[0], columns)
        yield (row, side) if rank_of(row) == rank_of(side) else (node, node)
    elif isinstance(node, Bilinear):
        first, matrix, second = node.args
        for (scale_a, a), (scale_b, b) in product(
            *(_parts(v, columns, parameters) for v in (first, second))
        ):
            scale_row, scale_side = split(scale_a * scale_b, columns)
            row, side = _bilinear(a, matrix, b, columns, parameters)
            yield scale_row * row, scale_side * side


def _parts(vector: Expr, columns: set[Symbol], parameters: set[Symbol]) -> list[Pair]:
    whole = not (vector.free_symbols & columns and vector.free_symbols & parameters)
    return [scalar_and_array(term) for term in ([vector] if whole else sp.Add.make_args(vector))]


def _bilinear(
    a: Expr, matrix: Expr, b: Expr, columns: set[Symbol], parameters: set[Symbol]
) -> Pair:
    """a' M b, with whichever of the three belong to the row on its side."""
    a, b = sorted((a, b), key=lambda vector: not vector.has(*columns))
    if not Bilinear(a, matrix, b).has(*parameters):
        return split(Bilinear(a, matrix, b), columns)
    match [part.has(*columns) for part in (a, b, matrix)]:
        case [True, True, False]:
            return (a * b, matrix.args[0]) if isinstance(matrix, Diag) else (Outer(a, b), matrix)
        case [True, False, False]:
            return a, Apply(matrix, b)
        case [True, False, True]:
            return Apply(matrix, a), b
        case [False, False, True]:
            return matrix, Outer(a, b)
    return S.One, Bilinear(a, matrix, b)
