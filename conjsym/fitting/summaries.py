"""What the table shows of each posterior."""

from typing import Any

import numpy as np
from sympy import Expr

from conjsym.algebra.evaluate import FAST, real_value
from conjsym.fitting.names import held_values
from conjsym.fitting.posteriors import Posteriors
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.report.steps.posterior import weighted_average


def quantities(prior: ConjugatePrior, fit: Posteriors, level: float) -> dict[str, dict[str, Any]]:
    """Each one's mean, sd, interval and credibility, with the groups on the first axis."""
    if fit.after is None:
        return {}
    after, model = fit.after, prior.model
    names = [symbol.name for symbol in (*model.written.parameters, *model.lets)]
    table = {
        name: {"mean": mean, "sd": np.sqrt(variance), "interval": np.stack(interval, axis=1)}
        for name, mean, variance, interval in zip(
            names, after.mean(), after.variance(), after.interval(level), strict=True
        )
    }
    for name, weights in _credibilities(prior, fit).items():
        table[name]["credibility"] = weights
    return table


def _credibilities(prior: ConjugatePrior, fit: Posteriors) -> dict[str, Any]:
    """The rows' weight in the posterior mean, where that is a weighted average."""
    if not prior.textbook or not fit.before or prior.model.has_arrays:
        return {}
    found = {}
    for link in prior.chain.links:
        is_plain = not link.change.steps or link.change.expression == link.variable
        if is_plain and (average := weighted_average(link, prior)):
            before, after = (_at_each(average[1], prior, b) for b in (fit.before, fit.after))
            found[link.variable.name] = np.where(before > 0, 1 - before / after, np.nan)
    return found


def _at_each(expression: Expr, prior: ConjugatePrior, batch: Any) -> Any:
    held = held_values(prior, batch)
    if expression in held:
        return held[expression]
    members = list(zip(*(value.tolist() for value in held.values()), strict=True))
    values = {m: real_value(expression, dict(zip(held, m, strict=True)), FAST) for m in {*members}}
    return np.array([values[member] for member in members])
