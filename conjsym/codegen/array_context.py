"""What a module with vectors or matrices needs beyond a scalar one: shapes, and stacked parts."""

from typing import Any

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import (
    Dimension,
    OneHot,
    Outer,
    Stacked,
    rank_of,
    scalar_and_array,
    size_of,
)
from conjsym.codegen.scope import Scope
from conjsym.integrals import array_families
from conjsym.language.model import Model


def sizes_of(model: Model) -> list[Symbol]:
    return sorted(
        model.log_likelihood.atoms(Dimension).union(
            *(size_of(s).atoms(Dimension) for s in model.space if rank_of(s))
        ),
        key=str,
    )


def array_context(scope: Scope) -> dict[str, Any]:
    prior, model = scope.prior, scope.model
    kinds = {
        s: "symmetric"
        for s in (*prior.fields, *prior.summary.fields, *model.knowns)
        if rank_of(s) == 2
    }
    kinds |= {each.scatter: "triangular" for each in prior.summary.scatters if each.is_root}
    roots = {}
    for link in prior.chain.links if prior.textbook else ():
        if link.family is array_families.MULTI_NORMAL:
            kinds[link.arguments[1]] = "triangular"
            roots[link.arguments[1].name] = link.arguments[1].name.replace("_root", "")
        if link.family is array_families.VON_MISES_FISHER:
            kinds[link.arguments[0]] = "unit"
    labels = {hot.args[0]: hot.args[1] for hot in model.log_likelihood.atoms(OneHot)}
    shapes = {
        scope.name(label): f'_Shape(0, "{size}", kind="label")' for label, size in labels.items()
    }
    for symbol in (*model.space, *prior.fields, *prior.summary.fields):
        if rank_of(symbol) and symbol not in model.stacks:
            extra, size = size_of(symbol).as_coeff_Add()
            options = f", {extra}" * bool(extra) + f', kind="{kinds.get(symbol)}"' * (
                symbol in kinds
            )
            shapes[scope.name(symbol)] = f'_Shape({rank_of(symbol)}, "{size}"{options})'
    given = {size_of(s) for s in (*model.columns, *model.knowns) if rank_of(s)}
    written = model.written_parameters or model.parameters
    stacked = {whole: Stacked(*parts) for whole, parts in model.stacks.items()}
    return {
        "shapes": shapes,
        "roots": roots,
        # The sizes that no array of a record shows, which are then arguments of their own.
        "prior_sizes": _unseen(model, prior.held),
        "total_sizes": _unseen(model, prior.summary.fields),
        # The sizes that no row shows: only the number of categories can be one.
        "open_sizes": sorted({size.name for size in labels.values() if size not in given}),
        "written": scope.names(written),
        "assembled": [scope.show(stacked.get(p, p)) for p in model.parameters],
        "unstack": unstacking(scope),
        "parameter_checks": scope.membership(
            {p: model.space[p] for p in written if model.space[p].array == "matrix"}
        ),
        "label": len(model.data) == 1 and model.data[0] in labels and labels[model.data[0]].name,
        "scalar_row": len(model.data) == 1 and not rank_of(model.data[0]),
        "row_ranks": [rank_of(covariate) for covariate in model.covariates],
    }


def _unseen(model: Model, held: tuple[Symbol, ...]) -> list[str]:
    shown = sp.Tuple(*(size_of(symbol) for symbol in held if rank_of(symbol)))
    return [size.name for size in sizes_of(model) if not shown.has(size)]


def unstacking(scope: Scope) -> list[str]:
    return [
        f"{scope.name(part)} = {scope.name(whole)}[..., {index}]"
        for whole in scope.model.stacks
        for part, index in places(scope.model, whole, ":").items()
    ]


def places(model: Model, whole: Symbol, style: str = "slice") -> dict[Symbol, str]:
    """Where each part lies in a stacked vector. Those after its one vector count from the end."""
    parts, found = model.stacks[whole], {}
    middle = next(i for i, part in enumerate(parts) if rank_of(part))
    for i, part in enumerate(parts):
        end = middle + 1 - len(parts) or None
        span = f"slice({middle}, {end})" if style == "slice" else f"{middle}:{end or ''}"
        found[part] = span if i == middle else str(i if i < middle else i - len(parts))
    return found


def sum_over_rows(function: Expr, scope: Scope) -> str:
    """The sum of an array over a block, without an array for each row where none is needed."""
    number, array = scalar_and_array(function)
    factor = [number] * (number != 1)
    if isinstance(array, OneHot | Outer):
        method = "tally" if isinstance(array, OneHot) else "sum_outer"
        return f"rows.{method}({scope.show.each([*array.args, *factor])})"
    return f"rows.sum_arrays({scope.show.each([array, *factor])})"
