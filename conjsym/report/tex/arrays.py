"""Array functions in matrix notation."""

from collections.abc import Callable

import sympy as sp
from sympy import Expr

from conjsym.algebra import arrays
from conjsym.algebra.arrays import rank_of

Tex = Callable[[Expr], str]

DOMAINS = {
    "vector": r"\in \mathbb{R}^{SIZE}",
    "positive_vector": r"\in (0, \infty)^{SIZE}",
    "count_vector": r"\in \lbrace 0, 1, \ldots\rbrace^{SIZE}",
    "simplex": r"\text{ on the simplex in } \mathbb{R}^{SIZE}",
    "unit_vector": r"\text{ on the unit sphere in } \mathbb{R}^{SIZE}",
    "matrix": r"\succ 0",
    "rectangular_matrix": r"\text{ a matrix}",
    "label": r"\text{ a label from } 0",
}


def array_tex(e: Expr, tex: Tex, by_entry: Tex, bracket: Callable[[str], str]) -> str | None:
    """`by_entry` writes an expression with the index j on each vector."""

    def operand(part: Expr) -> str:
        tight = part.is_Symbol or isinstance(
            part, arrays.Inverse | arrays.Identity | arrays.OneHot | arrays.Stacked | arrays.Diag
        )
        return tex(part) if tight else bracket(tex(part))

    def turned(vector: Expr) -> str:
        return rf"{{{operand(vector)}}}^{{\top}}"

    def indexed(head: str) -> str:
        return f"{head}_{{{tex(e.args[1])}}}{bracket(tex(e.args[0]))}"

    first = e.args[0]
    name, parts = arrays.spelling(e)
    match e:
        case arrays.Summed() if name == "trace":
            return rf"\mathrm{{tr}}{bracket(' '.join(map(operand, parts)))}"
        case arrays.Summed() | arrays.Bilinear() if name == "dot" and not e.has(sp.log):
            return f"{turned(parts[0])} {operand(parts[1])}"
        case arrays.Summed() | arrays.Product():
            inside = by_entry(first)
            sign = r"\sum" if isinstance(e, arrays.Summed) else r"\prod"
            return f"{sign}_{{j}} {bracket(inside) if first.is_Add else inside}"
        case arrays.Bilinear() | arrays.Weighted():
            return f"{turned(first)} {operand(e.args[1])} {operand(e.args[2])}"
        case arrays.Outer():
            return f"{operand(first)} {turned(e.args[1])}"
        case arrays.Apply():
            return f"{operand(first)} {operand(e.args[1])}"
        case arrays.Inverse():
            return f"{{{operand(first)}}}^{{-1}}"
        case arrays.Det():
            return rf"\left\lvert {tex(first)}\right\rvert "
        case arrays.LogDet():
            return rf"\log\left\lvert {tex(first)}\right\rvert "
        case arrays.MultiGamma():
            return indexed(r"\Gamma")
        case arrays.LogMultiGamma():
            return indexed(r"\log\Gamma")
        case arrays.Sphere():
            return indexed("C")
        case arrays.LogSphere():
            return indexed(r"\log C")
        case arrays.Norm():
            return rf"\left\lVert {tex(first)}\right\rVert "
        case arrays.Direction():
            return rf"\frac{{{tex(first)}}}{{{tex(arrays.Norm(first))}}}"
        case arrays.Diag() | arrays.DiagonalOf():
            return rf"\mathrm{{diag}}{bracket(tex(first))}"
        case arrays.Identity():
            return "I"
        case arrays.OneHot():
            return rf"\mathbf{{e}}_{{{tex(first)}}}"
        case arrays.Stacked():
            return bracket(", ".join(map(tex, e.args)))
        case arrays.Lowest() if rank_of(first) == 1:
            return rf"\min_{{j}} {by_entry(first)}"
    return None
