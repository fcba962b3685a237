"""The fields of a steady summary, in terms of the plain sums that S gives."""

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.linear import relations
from conjsym.language.model import Model
from conjsym.prior.summary import Summary


def sum_of(function: Expr, summary: Summary, model: Model) -> Expr:
    """Its sum over the rows, in the summary's fields. NaN where those do not give it."""
    sums = {f: s for s, f in summary.sums.items()}
    sums |= {f: e for block in summary.moments for f, e in block.sums()}
    terms = {function: S.One}
    if not function.is_number and function not in sums:
        terms = relations([*sums, function], model.row_space, model.knowns).get(function, terms)
    totals = {f: f * summary.count if f.is_number else sums.get(f, sp.nan) for f in terms}
    return sp.Add(*(c * totals[f] for f, c in terms.items()))


def from_plain_sums(steady: Summary, plain: Summary, model: Model) -> dict[Symbol, Expr] | None:
    """None where one plain sum pools several squares."""
    found = {steady.count: plain.count} | {
        s: sum_of(f, plain, model) for s, f in steady.sums.items()
    }
    for block in steady.moments:
        weight = sum_of(block.weight, plain, model)
        firsts = {u: sum_of(block.weight * u, plain, model) for u in block.means}
        if sp.nan in firsts.values():  # the model has no intercept, so means of 0 will do
            firsts = dict.fromkeys(firsts, S.Zero)
        found |= {
            mean: fn.Ratio(firsts[u], weight) if firsts[u] else S.Zero
            for u, mean in block.means.items()
        }
        for (u, v), symbol in block.scatter.items():
            whole = sum_of(block.weight * u * v, plain, model)
            part = firsts[u] * found[block.means[v]]
            found[symbol] = fn.Excess(whole, part) if u == v and part != 0 else whole - part
        if block.residual:
            xx, xy, yy = (found[symbol] for symbol in block.scatter.values())
            found[block.residual] = fn.Excess(yy, fn.Ratio(xy**2, xx))
    values = {field: found.get(field, field) for field in steady.fields}
    return None if any(value.has(sp.nan) for value in values.values()) else values
