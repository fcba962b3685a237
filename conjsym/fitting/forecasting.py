"""The next value in each of some rows, and their total, from a batch of posteriors."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from conjsym.fitting.tables import Columns
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.runtime.predictive import rows_sample
from conjsym.runtime.sampling.expectations import where_they_exist

_BLOCK, _WORK = 1 << 21, 1 << 27  # draws of a row at once, and in all


def figures_of(law: Any, level: float) -> Columns:
    low, high = law.interval(level)
    return {"mean": law.mean(), "sd": law.std(), "low": low, "high": high}


def figures_of_draws(draws: Any, level: float) -> Columns:
    low, high = np.quantile(
        draws, [0.5 - level / 2, 0.5 + level / 2], axis=0, method="inverted_cdf"
    )
    mean, variance = where_they_exist(draws)
    return {"mean": mean, "sd": np.sqrt(variance), "low": low, "high": high}


def of_each_row(batch: Any, members: Any, covariates: Mapping[str, Any], level: float) -> Columns:
    if hasattr(batch, "predictive_law") and covariates:
        posteriors = batch[members] if len(batch) > 1 else batch[0]
        return figures_of(posteriors.predictive(**covariates), level)
    # Each may take a quadrature, so rows that are alike share one.
    rows = np.column_stack([members, *(c.reshape(len(c), -1) for c in covariates.values())])
    _, first, back = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    if hasattr(batch, "predictive_law"):
        return {
            n: np.broadcast_to(v, first.shape)[back]
            for n, v in figures_of(batch[members[first]].predictive(), level).items()
        }
    posteriors = {member: batch[member] for member in np.unique(members).tolist()}
    laws = (
        posteriors[members[i]].predictive(**{n: c[i] for n, c in covariates.items()}) for i in first
    )
    found = [figures_of(law, level) for law in laws]
    return {
        name: np.array([each[name] for each in found], float)[back.ravel()] for name in found[0]
    }


def of_total(
    prior: ConjugatePrior, batch: Any, members: Any, covariates: Mapping[str, Any], level: float
) -> Columns:
    """Its mean is exact. So is the rest, where the rows pool into one."""
    if _rows_pool(prior):
        [(name, column)], [symbol] = covariates.items(), prior.model.covariates
        is_fraction = prior.model.row_space[symbol].discrete & (column % 1 != 0)
        for row in np.flatnonzero((column < 0) | is_fraction)[:1]:
            raise ValueError(f"{name} cannot be {column[row]:g}, as it is in row {row + 1}")
        present, back = np.unique(members, return_inverse=True)
        members, covariates = (
            present,
            {name: np.bincount(back, c) for name, c in covariates.items()},
        )
    is_quick = hasattr(batch, "predictive_law") or len(members) < 20
    each = of_each_row(batch, members, covariates, level) if is_quick else {}
    if len(members) == 1:
        return each | {"mc_error": np.zeros(1)}
    count, rng = int(np.clip(_WORK // len(members), 2000, 200_000)), np.random.default_rng(0)
    step = max(1, _BLOCK // (len(members) + len(batch)))
    sizes = np.diff([*range(0, count, step), count])
    totals = np.concatenate(
        [rows_sample(batch, members, covariates, n, rng).sum(axis=1) for n in sizes]
    )
    found = figures_of_draws(totals, level)
    if each:
        found["mean"] = each["mean"].sum()
        are_independent = len(np.unique(members)) == len(members)
        is_exact = are_independent or not np.isfinite(each["sd"]).all()
        found["sd"] = np.sqrt(np.sum(each["sd"] ** 2)) if is_exact else found["sd"]
    return {
        name: np.array([value], float)
        for name, value in (found | {"mc_error": error_of_ends(totals, level)}).items()
    }


def error_of_ends(draws: Any, level: float) -> float:
    """The standard error of the less certain end of an interval."""
    tail = (1 - level) / 2
    steps = tail + np.sqrt(tail * (1 - tail) / len(draws)) * np.array([-1, 1])
    return float(max(np.ptp(np.quantile(draws, q.clip(0, 1))) for q in (steps, 1 - steps)) / 2)


def _rows_pool(prior: ConjugatePrior) -> bool:
    """Whether a sum of rows is one row with the sum of their covariates, as for exposures.

    So it is if S is x and phi is proportional to the covariate, since then the cumulants are too.
    """
    model, factorization = prior.model, prior.factorization
    statistics = tuple(term.statistic for term in factorization.all_terms)
    is_plain = not (model.has_arrays or model.censoring or factorization.extremes)
    is_scaled = len(model.covariates) == 1 and model.row_space[model.covariates[0]].high.is_infinite
    return bool(
        is_plain and is_scaled and statistics == model.columns and factorization.constant == 0
    )
