"""A mean that is linear in several coefficients, rewritten as one dot product."""

from collections.abc import Iterator
from dataclasses import replace

import sympy as sp
from sympy import Expr, Symbol

from conjsym.algebra.arrays import Stacked, Summed, array_symbol, size_of
from conjsym.algebra.expand import is_centred_square
from conjsym.algebra.linear import relations
from conjsym.algebra.space import Domain
from conjsym.errors import Undecidable
from conjsym.language.model import Model, Piece, Unknown
from conjsym.prior.squares import linear_terms
from conjsym.prior.symbols import Names


def stack_coefficients(model: Model) -> Model:
    """a + b*t, or a + dot(x, beta), with one vector of coefficients that has one normal law."""
    for form, constant, design in _linear_means(model):
        parts = tuple(p for p in model.parameters if p in design)
        name = Names([*model.space, *model.lets]).fresh("beta", "theta", "coefficients")
        whole = array_symbol(name, 1, size_of(Stacked(*parts)), Unknown, real=True)
        sign = -1 if design[parts[0]].could_extract_minus_sign() else 1
        row = Stacked(*(sign * design[p] for p in parts))
        rewritten = {form: constant + sign * Summed(row * whole)}
        pieces = tuple(_rewritten(piece, rewritten, whole) for piece in model.pieces)
        if any(piece.log_density.has(*parts) for piece in pieces):
            continue
        if not model.has_arrays and not _is_plain_regression(model, parts, row):
            continue
        if any(prior.log_density.has(*parts) for prior in model.priors):
            raise Undecidable(
                f"a prior on only part of the coefficients {', '.join(map(str, parts))} is not "
                "handled: put a column of ones among the covariates, and one prior on the vector"
            )
        return replace(
            model,
            parameters=tuple(dict.fromkeys(whole if p in parts else p for p in model.parameters)),
            space=model.space.with_domains({whole: Domain(array="vector")}),
            pieces=pieces,
            distribution=tuple(_rewritten(p, rewritten, whole) for p in model.distribution),
            stacks={whole: parts},
            unstacked=model,
        )
    return model


def _linear_means(model: Model) -> Iterator[tuple[Expr, Expr, dict[Symbol, Expr]]]:
    """The base of each square that is linear in several coefficients, with its terms."""
    for power in sp.ordered(model.log_likelihood.atoms(sp.Pow)):
        terms = linear_terms(power.base, model) if is_centred_square(power) else None
        if terms and len(terms[1]) > 1:
            yield power.base, *terms


def _rewritten(piece: Piece, forms: dict[Expr, Expr], whole: Symbol) -> Piece:
    space = piece.space.with_domains({whole: Domain(array="vector")})
    return replace(piece, log_density=piece.log_density.xreplace(forms), space=space)


def _is_plain_regression(model: Model, parts: tuple[Symbol, ...], row: Stacked) -> bool:
    """Whether the data identify the coefficients, and nothing else singles any of them out."""
    conditions = sp.Tuple(
        *model.space.all_conditions(), *(c for p in model.pieces for c in p.moving)
    )
    if conditions.has(*parts) or any(p.symbols or p.log_density.has(*parts) for p in model.priors):
        return False
    varying = [entry.as_independent(*model.columns, as_Add=False)[1] for entry in row.args]
    if len(set(varying)) < len(varying):
        return False
    found = relations([entry for entry in varying if entry != 1], model.row_space, model.knowns)
    # Indicators may add up to 1, so long as no intercept is there too.
    return not found or (len(found) == 1 and 1 not in varying and 1 in next(iter(found.values())))
