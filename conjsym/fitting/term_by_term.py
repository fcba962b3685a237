"""A regression's statistics, from a saved file that has a total for each product of two terms."""

from collections.abc import Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from conjsym.algebra.evaluate import real_value
from conjsym.algebra.linear import relations
from conjsym.prior.conjugate import ConjugatePrior, coefficient_by_coefficient
from conjsym.runtime.least_squares import pooled, rows_with_scatter


def as_triangular(
    prior: ConjugatePrior, totals: dict[str, Any], knowns: Mapping[str, Any]
) -> dict[str, Any]:
    """Keywords for `Statistics`."""
    model, old = prior.model, coefficient_by_coefficient(prior).summary
    centred = [[set(block.means) for block in s.moments] for s in (old, prior.summary.in_numbers)]
    if old.scatters or (centred[0] == centred[1] and old.sums == prior.summary.sums):
        return totals  # it takes centred moments as they are
    point = {field: float(totals[field.name]) for field in old.fields}
    point |= {known: float(knowns[known.name]) for known in model.knowns}
    sums = {f: s for s, f in old.sums.items()} | {f: e for m in old.moments for f, e in m.sums()}

    def total(function: sp.Expr) -> float:
        """NaN where the model had no need of it."""
        terms = {function: sp.S.One}
        if not function.is_number and function not in sums:
            terms = relations([*sums, function], model.row_space, model.knowns).get(function, terms)
        parts = (
            c * (f * old.count if f.is_number else sums.get(f, sp.nan)) for f, c in terms.items()
        )
        return float(real_value(sp.Add(*parts), point))

    found = {field.name: totals.get(field.name) for field in prior.summary.fields}
    found |= {symbol.name: total(f) for symbol, f in prior.summary.sums.items()}
    for each in prior.summary.scatters:
        entries = list(each.entries)
        gram = np.zeros((len(entries), len(entries)))
        for (i, u), (j, v) in combinations_with_replacement(enumerate(entries), 2):
            gram[i, j] = gram[j, i] = total(each.square.weight * u * v)
        if np.isnan(gram[-1, -1]):  # with the noise known, any residual will do
            gram[-1, -1] = gram[-1, :-1] @ np.linalg.pinv(gram[:-1, :-1]) @ gram[-1, :-1]
        # About a mean of 0, the scatter is just these sums.
        found[each.mean.name] = np.zeros(len(entries))
        found[each.scatter.name] = pooled(rows_with_scatter(gram, 1e-14 * gram.diagonal()))
    return found
