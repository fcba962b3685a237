"""The predictive density of many rows at once, as the posterior mean of each one's likelihood."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from conjsym.runtime.distributions.expectation import Pick, run_on_nodes
from conjsym.runtime.special import log_sum_exp
from conjsym.runtime.values import Real, quietly

# A tile of rows by nodes fits the cache, and repeats little that is of a row or a node alone.
_ROWS, _NODES = 128, 1024


@quietly
def log_mean_likelihood(
    chain: Callable[[Pick], Iterable[Real]],
    log_likelihood: Callable[..., Real],
    exactly: Callable[..., Real],
    *columns: Real,
) -> Real:
    """From the posterior's own nodes, where two rules agree and the mass stays well inside them.

    A row that would move the posterior further is left to `exactly`, which normalizes afresh.
    """
    totals = []
    for level in (0, 1):
        point, log_weights, rim, _ = run_on_nodes(chain, level, 0)
        if rim is None:  # draws do not reach the tails
            return exactly(*columns)
        kept = log_weights > (-45 if log_weights.size > 2000 else -np.inf)
        nodes, weights = [p[kept][:, None] for p in point], log_weights[kept][:, None]
        remote = (np.broadcast_to(rim, kept.shape) > 0)[kept] | (weights[:, 0] < -37)
        found = [
            _where_inside(
                partial(log_likelihood, *(np.asfortranarray(c[rows]) for c in columns)),
                nodes,
                weights,
                remote,
            )
            for rows in _tiles(len(columns[0]), _ROWS)
        ]
        totals.append(np.concatenate(found) - log_sum_exp(weights))
    coarse, fine = totals
    if (doubtful := ~(np.abs(fine - coarse) < 1e-4)).any():
        fine[doubtful] = exactly(*(column[doubtful] for column in columns))
    return fine


def _tiles(count: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, max(count, 1), size)]


def _where_inside(
    of_rows: Callable[..., Real], nodes: list[Real], weights: Real, remote: Real
) -> Real:
    """Each row's total, or NaN where a remote node has a share of it."""
    totals, top = [], -np.inf
    for some in _tiles(len(weights), _NODES):
        logs = weights[some] + of_rows(*(np.asfortranarray(node[some]) for node in nodes))
        totals.append(log_sum_exp(logs, 0))
        top = np.maximum(top, logs[remote[some]].max(axis=0, initial=-np.inf))
    total = log_sum_exp(np.array(totals), 0)
    return np.where(top < total - 25, total, np.nan)
