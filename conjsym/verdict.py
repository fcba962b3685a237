"""The verdict: a prior, a refutation, or an honest "undecided"."""

from contextlib import suppress

from sympy import Expr

from conjsym.algebra.arrays import at_size_one
from conjsym.algebra.evaluate import PRECISE, is_finite, value
from conjsym.algebra.functions import LogTotal
from conjsym.algebra.linear import rank
from conjsym.algebra.space import Space
from conjsym.algebra.text import text
from conjsym.errors import Undecidable
from conjsym.factorization.neyman import Factorization, factorize
from conjsym.factorization.separation import separate
from conjsym.language.model import Model
from conjsym.prior.conjugate import ConjugatePrior, conjugate_prior
from conjsym.prior.regression import stack_coefficients
from conjsym.refutation.arguments import Obstruction, refute

_GRID, _TRIED = 9, 12
_BOUND_ENTRIES = ("simplex", "unit_vector", "label")  # where no entry can move alone


def prior_or_obstruction(model: Model) -> ConjugatePrior | Obstruction:
    """Raises Undecidable where neither can be shown."""
    # A regression's coefficients are one normal vector, which costs the same at any length.
    if not model.has_arrays and (regression := stack_coefficients(model)).stacks:
        with suppress(Undecidable):
            separation = separate(regression)
            if not separation.residuals:
                prior = conjugate_prior(factorize(regression, separation.products))
                if prior.textbook:
                    return prior
    outcome = analyse(model)
    return outcome if isinstance(outcome, Obstruction) else conjugate_prior(outcome)


def analyse(model: Model) -> Factorization | Obstruction:
    for simplify in (False, True):
        separation = separate(model, simplify)
        if not separation.residuals:
            return factorize(model, separation.products)
        for residual, space in _spread_over(separation.residuals):
            # Infinite rank along one entry of each array is infinite rank at every size.
            bound = any(
                space[s].array in _BOUND_ENTRIES for s in residual.free_symbols & space.keys()
            )
            if not bound and (obstruction := refute(model, at_size_one(residual), space)):
                return obstruction
    residual, space = separation.residuals[0]
    reason = (
        f"the term {text(residual)} of log p does not split into functions of the observation "
        "and of the parameters, and no argument showed that it cannot"
    )
    if least := _least_dimension(model, space):
        reason += f". A nonzero determinant shows that any statistic has dimension {least} or more"
    ends = [model.row_space[c].high for c in model.columns if model.row_space[c].integer]
    sizes = [known for known in model.knowns if any(end.has(known) for end in ends)]
    if sizes:
        reason += f". The answer depends on {sizes[0]}: write its value in place of the symbol"
    raise Undecidable(reason)


def _spread_over(residuals: list[tuple[Expr, Space]]) -> list[tuple[Expr, Space]]:
    """A long finite domain leaves a term for each value, and any one of them would refute."""
    if len(residuals) <= _TRIED:
        return residuals
    return [
        *residuals[: _TRIED // 2],
        *residuals[_TRIED // 2 :: len(residuals) // 4],
        residuals[-1],
    ]


def _least_dimension(model: Model, space: Space) -> int:
    """The rank of log p's double differences on a grid, at 60 digits."""
    log_p, points = model.log_likelihood, space.points(_GRID)
    if not points or log_p.has(LogTotal) or model.has_arrays:
        return 0
    held = {known: points[0][known] for known in model.knowns}
    points = space.points(_GRID, fixed=held)
    rows = [{column: point[column] for column in model.columns} for point in points]
    rows = [row for row in rows if all(space.contains(point | row) for point in points)]
    table = [[value(log_p, point | row) for point in points] for row in rows]
    if not table or not all(is_finite(x) for line in table for x in line):
        return 0
    ones = [PRECISE.one] * len(points)
    # The 1 gives each line a scale, so that pure rounding does not count.
    differences = [[1 + a - b for a, b in zip(line, table[0], strict=True)] for line in table]
    return max(0, rank([ones, *differences], 1e-30) - 1)
