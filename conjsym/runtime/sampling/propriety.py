"""An improper prior on a spread of latent members, which no data can make proper.

As the spread vanishes the members gather at one point, where the likelihood is still positive. So
the posterior falls off there only if the prior does. Chains would seldom go and look.
"""

import numpy as np

from conjsym.runtime.sampling.dataset import Dataset
from conjsym.runtime.sampling.marginal import drawn
from conjsym.runtime.sampling.variables import GIVEN_PARENTS, Unknown
from conjsym.runtime.values import Named, Real

_DRAWS = 20


def end_without_decay(data: Dataset) -> str | None:
    """In words, if there is one."""
    if "improper_priors" not in data.formulas:
        return None
    rng, log_priors = np.random.default_rng(0), data.formulas["improper_priors"]
    state = data.batched | {name: each.scattered(1, rng) for name, each in data.unknowns.items()}
    for name in log_priors(state):
        unknown = data.unknowns[name]
        for way, end in ((-1, unknown.low), (1, unknown.high)):
            values, log_slopes = unknown.placed(way * np.array([[0.0], [20], [25]]))
            _, near, far = log_priors(state | {name: values})[name] + log_slopes
            before, after = (_spread(data, name, state | {name: values[[at]]}) for at in (0, 1))
            if far - near > -1e-3 and after < 1e-3 * before:
                return f"as {name} goes to {end:g}"
    return None


def _spread(data: Dataset, parent: str, state: Named) -> Real:
    """The greatest among the members whose prior holds it."""
    rng, spreads = np.random.default_rng(0), []
    for name in (name for name, v in data.variables.items() if isinstance(v, Unknown)):
        if (law := data.formulas.get(name + GIVEN_PARENTS)) and parent in law.names:
            spreads.append(drawn(law(state), data.unknowns[name], _DRAWS, rng).std(axis=1).max())
    return np.max(spreads) if spreads else np.nan
