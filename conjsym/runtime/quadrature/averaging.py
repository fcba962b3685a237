"""The predictive density of many rows at once, as the posterior mean of each one's likelihood."""

from collections.abc import Callable, Iterable

import numpy as np

from conjsym.runtime.distributions.expectation import Pick, run_on_nodes
from conjsym.runtime.special import log_sum_exp
from conjsym.runtime.values import Real, quietly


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
        kept = log_weights > -45
        nodes = [np.asfortranarray(p[kept][:, None]) for p in point]
        remote = (np.broadcast_to(rim, kept.shape) > 0)[kept] | (log_weights[kept] < -37)
        step, found = 1 + 4_000_000 // sum(node.size for node in nodes), []
        for start in range(0, max(len(columns[0]), 1), step):
            rows = (column[start : start + step] for column in columns)
            logs = log_weights[kept][:, None] + log_likelihood(*rows, *nodes)
            total, top = log_sum_exp(logs, 0), logs[remote].max(axis=0, initial=-np.inf)
            found.append(np.where(top < total - 25, total, np.nan))
        totals.append(np.concatenate(found) - log_sum_exp(log_weights[kept]))
    coarse, fine = totals
    if (doubtful := ~(np.abs(fine - coarse) < 1e-4)).any():
        fine[doubtful] = exactly(*(column[doubtful] for column in columns))
    return fine
