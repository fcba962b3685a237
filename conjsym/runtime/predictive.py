"""What a prior says of rows that it has not seen. Each function is a method of a module's Prior."""

import copy
from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from conjsym.runtime.conditions import require, where_all_hold
from conjsym.runtime.constants import shared_and_varying
from conjsym.runtime.distributions.circular import Circular
from conjsym.runtime.distributions.compound import Compound, CompoundCounts
from conjsym.runtime.distributions.expectation import Pick, central, drawing
from conjsym.runtime.distributions.finite import Finite, in_front
from conjsym.runtime.fields import Label, agreed_sizes
from conjsym.runtime.likelihood import Formula
from conjsym.runtime.quadrature.averaging import log_mean_likelihood
from conjsym.runtime.quadrature.panels import Numerical
from conjsym.runtime.table import Groups, Table, Weights
from conjsym.runtime.values import (
    Named,
    Real,
    as_real,
    everywhere,
    generator_of,
    is_finite,
    quietly,
    where,
)


@quietly
def log_evidence(prior: Any, columns: Named, weights: Weights, groups: Groups) -> Real:
    """The log of the marginal likelihood of these rows, with every constant."""
    posterior, likelihood = prior._update(columns, weights, groups), prior._likelihood
    # Bayes' rule holds at any point. At a central one, no large terms cancel.
    point, batch = posterior.draw(central), posterior._batch
    symbols = posterior._by_name(posterior._constants)
    shared, varying = shared_and_varying(symbols, prior._fields, batch)
    table = Table(likelihood, columns, shared, weights, groups, batch)
    if batch:
        shapes = {
            name: np.shape(value)[np.ndim(value) - prior._rank(name) :]
            for name, value in point.items()
        }
        varying |= {name: np.broadcast_to(point[name], batch + shapes[name]) for name in point}
    else:
        table.constants = table.constants | point
    density = likelihood.formulas["log_density"]
    total = sum(rows.sum(rows.value(density)) for rows in table.blocks(varying))
    return posterior._unless_swamped(
        total + prior._log_density(point) - posterior._log_density(point), prior
    )


def _checked(prior: Any, given: Named) -> Named:
    """The given symbols as floats, with the constants. The covariates must be possible."""
    likelihood, constants = prior._likelihood, prior._by_name(prior._constants)
    symbols = {name: as_real(name, value) for name, value in given.items()}
    if likelihood.shapes:
        agreed_sizes(symbols, likelihood.shapes, prior._stated_sizes())
    if likelihood.covariates:
        finite = [
            (_is_finite(symbols[n], likelihood.rank(n)), f"a finite {n}")
            for n in likelihood.covariates
        ]
        domains = likelihood.conditions("covariate_domains", symbols | constants)
        numbers = {n: symbols[n] for n in likelihood.covariates if not likelihood.rank(n)}
        require([*finite, *domains], "a covariate is impossible", numbers)
    return {**symbols, **constants}


def _is_finite(value: Real, rank: int) -> Real:
    return np.True_ if is_finite(value) else np.isfinite(value).all(tuple(range(-rank, 0)))


def _leading(prior: Any, symbols: Named, names: Iterable[str]) -> tuple[int, ...]:
    """The shape that these symbols' rows and the batch broadcast to."""
    shapes = (np.shape(symbols[n])[: -prior._likelihood.rank(n) or None] for n in names)
    return np.broadcast_shapes(prior._batch, *shapes)


def _closed_form(prior: Any, symbols: Named) -> Any:
    if not prior._predictive_needs:
        return prior.predictive_law()
    prior._likelihood.completed(symbols)
    return prior.predictive_law(*map(symbols.__getitem__, prior._predictive_needs))


def predictive(prior: Any, covariates: Named) -> Any:
    """The distribution of one new observation, never censored."""
    likelihood = prior._likelihood
    covariates = copy.deepcopy(covariates)  # the caller may go on to change its arrays
    symbols = _checked(prior, covariates)
    if hasattr(prior, "predictive_law"):
        return _closed_form(prior, symbols)
    [datum], batch = likelihood.data, _leading(prior, symbols, covariates)
    seen = dict([likelihood.flag] if likelihood.flag else [])

    def logpdf(value: Real) -> Real:
        return predictive_logpdf(prior, {datum: value} | seen | covariates)

    if isinstance(label := likelihood.shapes.get(datum), Label):
        labels = np.arange(symbols[cast(str, label.size)])
        return Finite(labels, logpdf(in_front(labels, len(batch))))
    if hasattr(prior, "predictive_bounds"):
        low, high = Formula(prior.predictive_bounds)(symbols)
        line = Numerical(
            lambda value, _: [logpdf(np.nan_to_num(value))],
            low,
            high,
            np.zeros(batch),
            tolerance=1e-6,
        )
        return Circular(line.checked(), low) if likelihood.is_angle else line.checked()
    likelihood.completed(symbols)
    given = likelihood.formulas["distribution"]
    compound = CompoundCounts if likelihood.is_integer else Compound
    return compound(quietly(lambda pick: given(symbols | prior.draw(pick))), logpdf)


@quietly
def predictive_sample(prior: Any, covariates: Named, size: Any, rng: Any, *trials: int) -> Any:
    """Draws of a new row, never censored. The rows of one draw share their parameters."""
    likelihood, rng = prior._likelihood, generator_of(rng)
    symbols = likelihood.completed(_checked(prior, covariates))
    rows = _leading(prior, symbols, covariates)
    symbols |= prior.draw(drawing(size, (1,) * (len(rows) - len(prior._batch)) + prior._batch, rng))
    pick = drawing(size, rows, rng)
    formula = likelihood.formulas["distribution" if len(likelihood.data) == 1 else "draw"]
    # Only the formula knows how it spells these two, which come before and after the symbols.
    extras = iter([pick] * (len(likelihood.data) > 1) + list(trials))
    result = formula.function(
        *(symbols[n] if n in symbols else next(extras) for n in formula.names)
    )
    return pick(result) if len(likelihood.data) == 1 else result


@quietly
def rows_sample(batch: Any, members: Real, covariates: Any, size: int, rng: Any) -> Real:
    """Draws of one number for each of some rows. The rows of one member share its parameters."""
    likelihood = batch._likelihood
    symbols = likelihood.completed(
        _checked(batch[members] if likelihood.knowns else batch, covariates)
    )
    point = batch.draw(drawing(size, batch._batch, rng))
    symbols |= {name: v if len(batch) == 1 else v[:, members] for name, v in point.items()}
    return likelihood.formulas["distribution"](symbols)._draw((size, len(members)), rng)


@quietly
def predictive_logpdf(prior: Any, row: Named) -> Real:
    """The log density of one new row; of each one separately, given arrays."""
    likelihood, symbols = prior._likelihood, _checked(prior, row)
    is_named, datum = hasattr(prior, "predictive_law") and not likelihood.flag, likelihood.data[0]
    if is_named and not likelihood.rank(datum):
        return _closed_form(prior, symbols).logpdf(symbols[datum])
    possible = where_all_hold(likelihood.conditions("support", symbols))
    for name in likelihood.observed:
        possible = possible & _is_finite(symbols[name], likelihood.rank(name))
    if is_named:
        return where(possible, _closed_form(prior, symbols).logpdf(symbols[datum]), -np.inf)

    # One member for each row that is possible, along one axis.
    shape = _leading(prior, symbols, row)
    possible = np.broadcast_to(possible, shape)
    rows = {}
    for name in row:
        entries = np.shape(symbols[name])[np.ndim(symbols[name]) - likelihood.rank(name) :]
        rows[name] = np.broadcast_to(symbols[name], shape + entries)[possible]
    heights = np.full(shape, -np.inf)
    if prior._batch:
        members = np.broadcast_to(np.arange(len(prior)), shape)[possible]
        heights[possible] = _by_bayes_rule(prior[members], rows)
    elif likelihood.is_integer and len(rows) == 1:  # each distinct value may take a quadrature
        distinct, places = np.unique(rows[datum], return_inverse=True)
        heights[possible] = _of_one_prior(prior, {datum: distinct})[places]
    else:
        heights[possible] = _of_one_prior(prior, rows)
    return heights[()]


def _of_one_prior(prior: Any, rows: Named) -> Real:
    def exactly(*columns: Real) -> Real:
        return _by_bayes_rule(prior, dict(zip(rows, columns, strict=True)))

    # A sample of the posterior does not reach its tails.
    if not prior.predicts_from_nodes or prior.log_normalizer_error():
        return exactly(*rows.values())
    [name], count = prior._numerical, len(rows)
    law = getattr(prior, name)

    def variables(pick: Pick) -> list[Real]:
        picked = pick(law)
        return picked if isinstance(picked, list) else [picked]

    def log_density(*values: Real) -> Real:
        value = values[count:] if values[count + 1 :] else values[count]
        return _given_numerical(prior, dict(zip(rows, values, strict=False)), value)

    return log_mean_likelihood(variables, log_density, exactly, *rows.values())


def _given_numerical(prior: Any, rows: Named, value: Real) -> Real:
    """Each row's density given the parameters whose law is numerical, the rest integrated out."""
    [name] = prior._numerical
    law, after = getattr(prior, name), _after_each(prior, rows)
    vars(after)[name] = law  # so that the posterior of no row is normalized
    centres, logs = [], []

    def of_posterior(link: Any) -> Real:
        if link is law:
            return value
        centres.append(central(link))
        logs.append(-link.logpdf(centres[-1]))
        return centres[-1]

    def of_prior(link: Any) -> Real:
        if link is law:
            return value
        logs.append(link.logpdf(centres[0]))
        return centres.pop(0)

    point = after.draw(of_posterior)
    prior.draw(of_prior)
    symbols = rows | prior._by_name(prior._constants) | point
    return sum(logs, prior._likelihood.formulas["log_density"](symbols))


def _after_each(prior: Any, rows: Named) -> Any:
    """A batch, with the posterior after each row alone."""
    statistics, batch = prior._statistics, (len(rows[prior._likelihood.data[0]]),)
    symbols = rows | prior._by_name(prior._constants)
    data = statistics._of([*statistics._of_row(symbols), *prior._constants], batch)
    return prior._of([*prior.update_rule(data).values(), *prior._constants], batch)


def _by_bayes_rule(prior: Any, rows: Named) -> Real:
    """Each row's likelihood times the prior, over its own posterior, at any one point."""
    likelihood = prior._likelihood
    count = len(rows[likelihood.data[0]])
    heights = np.full(count, -np.inf)
    if not count:
        return heights
    symbols, after = rows | prior._by_name(prior._constants), _after_each(prior, rows)
    # Under a support that moves, a row may leave no value of the parameters.
    proper = np.broadcast_to(where_all_hold(after.propriety()), count)
    if not everywhere(proper):
        rest = prior[proper] if prior._batch else prior
        heights[proper] = _by_bayes_rule(
            rest, {name: column[proper] for name, column in rows.items()}
        )
        return heights
    point = after.draw(central)
    joint = likelihood.formulas["log_density"](symbols | point) + prior._log_density(point)
    return prior._unless_swamped(joint - after._log_density(point))
