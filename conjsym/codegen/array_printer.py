"""Array functions as NumPy source. A vector lies on the last axis, and a matrix on the last two."""

from collections.abc import Callable
from itertools import groupby

import sympy as sp
from sympy import Expr, Mul

from conjsym.algebra import arrays, least_squares
from conjsym.algebra.arrays import ArrayFunction, Dimension, Identity, Inverse, rank_of
from conjsym.codegen.outline import tuple_of

Show = Callable[[Expr], str]

_CALLS = {
    arrays.LogDet: "rt.log_det",
    arrays.Inverse: "np.linalg.inv",
    arrays.Identity: "np.eye",
    arrays.Diag: "rt.diagonal_matrix",
    arrays.DiagonalOf: "rt.diagonal",
    arrays.OneHot: "rt.one_hot",
    arrays.Outer: "rt.outer",
    arrays.Direction: "rt.direction_of",
    arrays.LogMultiGamma: "rt.log_multigamma",
    arrays.LogSphere: "rt.log_sphere",
    least_squares.LogDiagonal: "rt.log_diagonal",
    least_squares.FullRank: "rt.full_rank",
    least_squares.Anchored: "rt.anchored",
    least_squares.OfRows: "rt.system_of_rows",
    least_squares.Residuals: "rt.residuals",
    least_squares.Leverage: "rt.leverage",
    least_squares.RootOf: "rt.root_of",
    least_squares.LeftoverOf: "rt.leftover_of",
    least_squares.CentreOf: "rt.centre_of",
}


class Lifted(ArrayFunction):
    """A number that may be one of many, given axes to line up with an array: number, rank."""

    spelt = "lift"

    @property
    def array_rank(self) -> int:  # type: ignore[override]
        return int(self.args[1])

    @property
    def array_size(self) -> None:
        return None


def lifted(e: Expr) -> Expr:
    """In an array expression, give axes to the numbers that may be a batch, or rows, or draws."""
    if e.is_Atom or not (rank := rank_of(e)):
        return e

    def may_vary(a: Expr) -> bool:
        return not rank_of(a) and any(not isinstance(s, Dimension) for s in a.free_symbols)

    numbers, others = sp.sift(e.args, may_vary, binary=True)
    if e.is_Add or e.is_Mul:
        return e.func(Lifted(e.func(*numbers), rank), *others) if numbers else e
    return e.func(*(Lifted(a, rank) if a in numbers else a for a in e.args))


def array_source(e: Expr, show: Show) -> str:
    """The source of one call, which needs no brackets around it."""
    first = e.args[0]
    match e:
        case arrays.Summed():
            return _summed(first, show)
        case arrays.Bilinear():
            return _bilinear(first, e.args[1], e.args[2], show)
        case arrays.Apply():
            name, matrix = (
                ("rt.solve", first.args[0]) if isinstance(first, Inverse) else ("rt.matvec", first)
            )
            return f"{name}({show(matrix)}, {show(e.args[1])})"
        case arrays.Stacked():
            runs = groupby(e.args, key=lambda part: part if rank_of(part) else None)
            parts = [
                f"rt.stack({', '.join(map(show, run))})" if key is None else show(key)
                for key, run in runs
            ]
            return parts[0] if len(parts) == 1 else f"rt.concatenate({', '.join(parts)})"
        case arrays.Norm():
            return f"np.linalg.norm({show(first)}, axis=-1)"
        case arrays.Lowest():
            return (
                f"rt.definiteness({show(first)})"
                if rank_of(first) == 2
                else f"rt.lowest({show(first)})"
            )
        case least_squares.Root():
            if isinstance(first, Identity):
                return show(first)
            return (
                f"rt.root_of_inverse({show(first.args[0])})"
                if isinstance(first, Inverse)
                else f"rt.upper_root({show(first)})"
            )
        case least_squares.Through():
            return f"rt.through({', '.join(map(show, e.args[:3]))})"
        case least_squares.Distance():
            return f"rt.squared_length(rt.matvec({show(first)}, {show(e.args[1])}))"
        case least_squares.Pooled():
            weights = [f"weights={tuple_of([*map(show, e.args[::2])])}"] * (set(e.args[::2]) != {1})
            return f"rt.pooled({', '.join([*map(show, e.args[1::2]), *weights])})"
        case Lifted() if e.args[1] == 1:
            return f"rt.lift({show(first)})"
    name = "rt.lift" if isinstance(e, Lifted) else _CALLS[e.func]
    return f"{name}({', '.join(map(show, e.args))})"


def _summed(entries: Expr, show: Show) -> str:
    factors = Mul.make_args(entries)
    for factor in factors if len(factors) > 1 else ():
        rest = Mul(*(f for f in factors if f is not factor))
        if isinstance(factor, arrays.OneHot):
            return f"rt.entry_at({show(rest)}, {show(factor.args[0])})"
        if isinstance(factor, Inverse):
            return f"rt.trace_of_solution({show(factor.args[0])}, {show(rest)})"
    if len(factors) == 2 and rank_of(entries) == 1 and not entries.has(sp.log):
        return f"np.vecdot({show(factors[0])}, {show(factors[1])})"
    return f"np.sum({show(entries)}, axis={'-1' if rank_of(entries) == 1 else '(-2, -1)'})"


def _bilinear(a: Expr, matrix: Expr, b: Expr, show: Show) -> str:
    sides = [show(a), show(b)]
    if isinstance(matrix, Inverse):
        sides = [f"rt.whitened({show(matrix.args[0])}, {side})" for side in sides]
    elif isinstance(matrix, arrays.Diag):
        sides[1] = show(matrix.args[0] * b)
    elif not isinstance(matrix, Identity):
        sides[1] = f"rt.matvec({show(matrix)}, {sides[1]})"
    return (
        f"rt.squared_length({sides[0]})"
        if sides[0] == sides[1]
        else f"np.vecdot({', '.join(sides)})"
    )
