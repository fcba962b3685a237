"""Each group's posterior, and the summaries that the table shows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from conjsym.algebra.evaluate import FAST, real_value
from conjsym.fitting.reading import Key, Reading
from conjsym.fitting.starts import Start
from conjsym.report.steps_posterior import weighted_average


@dataclass
class Fit:
    """The proper groups make one batch. The others are kept, each with its reason."""

    keys: list[Key] = field(default_factory=list)
    rows: dict[Key, int] = field(default_factory=dict)
    before: Any = None  # the batch of priors, unless a base is improper
    after: Any = None
    improper: dict[Key, str] = field(default_factory=dict)
    pending: dict[Key, Any] = field(default_factory=dict)


def update(start: Start, reading: Reading) -> Fit:
    prior_class = start.module.Prior
    fit = Fit(rows=dict(zip(reading.keys, reading.rows, strict=True)))
    if start.base == "empirical":
        if len(reading.keys) < 2:
            raise ValueError(
                "--prior empirical pools groups, so it needs --by and at least two of them"
            )
        start.prior = start.derivation.choose.empirical_from(reading.statistics, **start.knowns)

    def posterior(prior: Any, data: Any) -> Any:
        result = prior_class.from_statistics(data) if prior is None else prior.absorb(data)
        result.log_normalizer()  # a numerical one is found improper only when it is computed
        return result

    if not start.posteriors and not start.pending:
        try:
            fit.keys, fit.after = reading.keys, posterior(start.prior, reading.statistics)
            fit.before = start.prior and prior_class.concatenate([start.prior])[[0] * len(fit.keys)]
            return fit
        except ValueError:  # some group is improper, so each is taken by itself
            fit.keys = []
    new = dict(zip(reading.keys, reading.statistics, strict=True))
    priors, posteriors = [], []
    for key in sorted({*new, *start.posteriors, *start.pending}):
        prior, parts = (
            start.posteriors.get(key, start.prior),
            [d[key] for d in (new, start.pending) if key in d],
        )
        try:
            posteriors.append(posterior(prior, sum(parts)) if parts else prior)
        except ValueError as error:
            fit.improper[key], fit.pending[key] = str(error), sum(parts)
        else:
            fit.keys.append(key)
            priors.append(None if key in start.pending else prior)
    fit.after = prior_class.concatenate(posteriors) if posteriors else None
    fit.before = prior_class.concatenate(priors) if priors and all(priors) else None
    return fit


def summaries(
    start: Start, fit: Fit, level: float, forecast: Mapping[str, Any] | None
) -> dict[str, dict[str, Any]]:
    """Each quantity's mean, sd, interval and credibility, with the groups on the first axis."""
    if fit.after is None:
        return {}
    after, model = fit.after, start.derivation.model
    assert model is not None
    names = [symbol.name for symbol in (*model.parameters, *model.lets)]
    table = {
        name: {"mean": mean, "sd": np.sqrt(variance), "interval": np.stack(interval, axis=1)}
        for name, mean, variance, interval in zip(
            names, after.mean(), after.variance(), after.interval(level), strict=True
        )
    }
    for name, weights in _credibilities(start, fit).items():
        table[name]["credibility"] = weights
    if forecast is not None:
        table[f"next {model.data[0]}"] = _forecast(after, forecast, level)
    return table


def _credibilities(start: Start, fit: Fit) -> dict[str, Any]:
    """The rows' weight in the posterior mean, where that is a weighted average."""
    prior, found = start.derivation.prior, {}
    assert prior is not None
    links = (
        prior.chain.links if prior.textbook and fit.before and not prior.model.has_arrays else ()
    )
    for link in (
        link for link in links if not link.change.steps or link.change.expression == link.variable
    ):
        if average := weighted_average(link, prior):
            before, after = (
                np.array(
                    [
                        real_value(average[1], dict(zip(prior.held, member, strict=True)), FAST)
                        for member in zip(*batch._values, strict=True)
                    ]
                )
                for batch in (fit.before, fit.after)
            )
            found[link.variable.name] = np.where(before > 0, 1 - before / after, np.nan)
    return found


def _forecast(after: Any, covariates: Mapping[str, Any], level: float) -> dict[str, Any]:
    if not hasattr(after, "predictive"):
        raise ValueError("--forecast needs a model of one observed number")
    try:
        law = after.predictive(**covariates)
    except TypeError as error:
        raise ValueError(
            f"--forecast takes the covariates' values, as --forecast t=2: {error}"
        ) from None

    def each(query: Callable[[Any], Sequence[Any]]) -> Any:
        return (
            np.array([query(member) for member in law])
            if isinstance(law, list)
            else np.transpose(query(law))
        )

    return {
        "mean": each(lambda d: d.mean()),
        "sd": each(lambda d: d.std()),
        "interval": each(lambda d: d.interval(level)),
    }
