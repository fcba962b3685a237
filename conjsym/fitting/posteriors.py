"""Each group's posterior."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conjsym.fitting.batches import Slots, batch_of, by_halves, is_batch, places_among, repeated
from conjsym.fitting.reading.keys import Key, in_order
from conjsym.fitting.start import Start

_ONE_BY_ONE = 32  # groups, among which halving would find an improper one no sooner


@dataclass
class Posteriors:
    """The proper groups make one batch. The others are kept, each with its reason."""

    keys: list[Key] = field(default_factory=list)
    before: Any = None  # the batch of priors, unless a base is improper
    after: Any = None
    improper: dict[Key, str] = field(default_factory=dict)
    pending: dict[Key, Any] = field(default_factory=dict)


def pooled_prior(start: Start, statistics: Any) -> Any:
    if len(statistics) < 2:
        raise ValueError(
            "--prior empirical pools groups, so it needs --by and at least two of them"
        )
    return start.derivation.choose.empirical_from(statistics, **start.knowns)


def update(start: Start, read: Sequence[Key], statistics: Any) -> Posteriors:
    keys = in_order({*read, *start.keys, *start.pending})
    priors, data, posteriors = (Slots(len(keys)) for _ in range(3))
    pending = places_among(start.pending, keys)
    data.add(places_among(read, keys), statistics)
    if start.pending:
        data.add(pending, batch_of(*start.pending.values()))
    if start.prior:
        priors.put(np.arange(len(keys)), repeated(start.prior, len(keys)))
    if start.keys:
        priors.put(places_among(start.keys, keys), start.posteriors)

    fit, saved = Posteriors(), set(start.keys)
    idle = np.flatnonzero(~data.filled)
    proper = [(idle, priors[idle])] if len(idle) else []
    for places, result in _outcomes(start.module.Prior, priors, data):
        if isinstance(result, str):
            key = keys[places[0]]
            if key in saved:  # to set it aside would lose what was saved
                raise ValueError(f"the saved group {','.join(key)} cannot be updated: {result}")
            fit.improper[key], fit.pending[key] = result, data[places[0]]
        else:
            proper.append((places, result))
    if proper:
        runs, results = zip(*proper, strict=True)
        is_one_batch = len(results) == 1 and is_batch(results[0])
        posteriors.put(np.concatenate(runs), results[0] if is_one_batch else batch_of(*results))
        kept = np.flatnonzero(posteriors.filled)
        fit.keys, fit.after = [keys[i] for i in kept.tolist()], posteriors[kept]
        if priors.filled[kept].all() and not posteriors.filled[pending].any():
            fit.before = priors[kept]
    return fit


def _outcomes(prior_class: Any, priors: Slots, data: Slots) -> Iterator[tuple[Any, Any]]:
    """Places that have data, with their posteriors; or one place, with why it is improper."""

    def posterior(prior: Any, statistics: Any) -> Any:
        result = prior.absorb(statistics) if prior else prior_class.from_statistics(statistics)
        result.log_normalizer()  # a numerical one is found improper only when it is computed
        return result

    def together(places: Any) -> Any:
        return posterior(priors[places] if priors.filled[places[0]] else None, data[places])

    for chosen in (data.filled & priors.filled, data.filled & ~priors.filled):
        for places, result in by_halves(together, np.flatnonzero(chosen), _ONE_BY_ONE):
            if result:
                yield places, result
                continue
            for place, statistics in zip(places, data[places], strict=True):
                try:
                    yield [place], posterior(priors.filled[place] and priors[place], statistics)
                except ValueError as error:
                    yield [place], str(error)
