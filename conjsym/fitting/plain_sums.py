"""A model's statistics, from a saved file that has a plain sum for each product of two terms."""

from collections.abc import Mapping
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy as sp

from conjsym.algebra.evaluate import real_value
from conjsym.prior.conjugate import ConjugatePrior, coefficient_by_coefficient
from conjsym.prior.plain_sums import sum_of
from conjsym.prior.summary import Summary
from conjsym.runtime.least_squares import pooled, rows_with_scatter
from conjsym.runtime.special import excess, ratio


def from_plain_sums(
    prior: ConjugatePrior, totals: dict[str, Any], knowns: Mapping[str, Any]
) -> dict[str, Any]:
    """Keywords for `Statistics`."""
    model, new, old = prior.model, prior.summary, coefficient_by_coefficient(prior).summary
    centred = [[set(block.means) for block in s.moments] for s in (old, new.in_numbers)]
    if old.scatters or (centred[0] == centred[1] and old.sums == new.sums):
        return totals  # it takes centred moments as they are
    point = {field: float(totals[field.name]) for field in old.fields}
    point |= {known: float(knowns[known.name]) for known in model.knowns}

    def total(function: sp.Expr) -> float:
        return float(real_value(sum_of(function, old, model), point))

    def gram(weight: sp.Expr, entries: list[sp.Expr]) -> Any:
        products = np.zeros((len(entries), len(entries)))
        for (i, u), (j, v) in combinations_with_replacement(enumerate(entries), 2):
            products[i, j] = products[j, i] = total(weight * u * v)
        if np.isnan(products[-1, -1]):  # no residual, for now
            across = products[-1, :-1]
            products[-1, -1] = across @ np.linalg.pinv(products[:-1, :-1]) @ across
        return products

    found = {field.name: totals.get(field.name) for field in new.fields}
    found |= {symbol.name: total(f) for symbol, f in new.sums.items()}
    for each in new.scatters:
        products = gram(each.square.weight, list(each.entries))
        # About a mean of 0, the scatter is just these sums.
        found[each.mean.name] = np.zeros(len(products))
        found[each.scatter.name] = pooled(rows_with_scatter(products, 1e-14 * products.diagonal()))
    for block in new.moments if prior.in_plain_sums else ():
        entries, weight = list(block.means), total(block.weight)
        is_centred = weight and all(np.isfinite(total(block.weight * u)) for u in entries)
        products = gram(block.weight, [sp.S.One] * bool(is_centred) + entries)
        means = products[0, 1:] / weight if is_centred else np.zeros(len(entries))
        scatter = products[-len(means) :, -len(means) :] - weight * np.outer(means, means)
        found |= {symbol.name: means[entries.index(u)] for u, symbol in block.means.items()}
        for (u, v), symbol in block.scatter.items():
            spread = scatter[entries.index(u), entries.index(v)]
            found[symbol.name] = max(spread, 0) if u == v else spread
        if block.residual:
            yy = found.pop(symbol.name)
            found[block.residual.name] = float(excess(yy, ratio(scatter[0, 1] ** 2, scatter[0, 0])))
    if prior.in_plain_sums:
        _restore_pooled_residual(found, new, old, model.parameter_space.points(1)[0] | point)
    return found


def _restore_pooled_residual(
    found: dict[str, Any], new: Summary, old: Summary, point: dict[sp.Symbol, Any]
) -> None:
    """One sum may have held several squares. Any of them can take what the kernel still lacks."""

    def height(summary: Summary, values: dict[sp.Symbol, Any]) -> Any:
        for symbol, meaning in summary.definitions.items():
            values[symbol] = real_value(meaning, values)
        return real_value(summary.log_kernel, values)

    for block in [b for b in new.moments if found[b.total.name]][:1]:
        squares = block.fields[-1]
        values = point | {field: float(found[field.name]) for field in new.fields}
        step = 1 + values[squares]
        before, after = height(new, values), height(new, values | {squares: values[squares] + step})
        lacking = step * (height(old, dict(point)) - before) / (after - before)
        found[squares.name] += max(float(lacking), 0)
