"""Every query of one case. A wrong answer is an AssertionError, and a refusal a ValueError."""

import time
from dataclasses import replace

import numpy as np
from common import derive
from scipy import stats

from random_models.cases import case_of
from random_models.reference import Reference

LEVELS = np.array([0.025, 0.5, 0.975])


def posterior_of(case, rows=slice(None)):
    derivation = derive(case.spec)
    if derivation.prior is None:
        assert derivation.verdict == "undecided", derivation.verdict
        raise ValueError(derivation.reason)
    columns = {name: column[rows] for name, column in case.rows.items()}
    return derivation.load().Prior.from_observations(**columns, weights=case.weights[rows])


def near(what, found, wanted, tolerance):
    assert np.all(np.abs(found - wanted) <= tolerance), f"{what} is {found}, not {wanted}"


def check(seed):
    """Returns the seconds that the slowest group of queries took."""
    case, seconds = case_of(seed), []

    def timed(function, *arguments):
        start = time.process_time()
        result = function(case, *arguments)
        seconds.append(time.process_time() - start)
        return result

    posterior = timed(posterior_of)
    timed(draws_fit_the_cdf, posterior, seed)
    timed(is_invariant, posterior, seed)
    with np.errstate(all="ignore"):
        reference = Reference(case)
        if reference.expect(1.0) is not None:
            timed(has_right_marginals, posterior, reference)
            timed(has_right_density, posterior, reference)
            after = Reference(replace(case, weights=case.weights + np.eye(4)[-1]))
            for query in ("predictive_logpdf", "log_evidence") * (after.expect(1.0) is not None):
                timed(weighs_a_new_row, getattr(posterior, query), reference, after)
            timed(predicts, posterior, reference)
    return max(seconds)


def draws_fit_the_cdf(case, posterior, seed):
    draws, means = posterior.sample(2000, rng=seed), posterior.mean()
    for p in case.parameters:
        mean, (low, _, high) = getattr(means, p.name), posterior.marginal(p.name).ppf(LEVELS)
        assert not (mean < p.low or mean > p.high), f"the mean of {p.name} is outside its support"
        # Where floats cannot tell the draws apart, they have ties.
        if min(high - low, p.high - high) > 1e-12 * abs(high):
            shares = posterior.marginal(p.name).cdf(getattr(draws, p.name))
            assert stats.kstest(shares, "uniform").pvalue > 1e-6, f"draws of {p.name} miss the cdf"


def is_invariant(case, posterior, seed):
    def agrees(what, other, changed):
        for p, q in zip(case.parameters, changed.parameters, strict=True):
            mine = (posterior.marginal(p.name).ppf(LEVELS) - p.origin) / p.unit
            theirs = (other.marginal(p.name).ppf(LEVELS) - q.origin) / q.unit
            rounding = 1e-14 * (abs(p.origin / p.unit) + abs(q.origin / q.unit) + abs(mine))
            near(f"{p.name} {what}", theirs, mine, 0.01 * np.ptp(mine) + rounding)

    if case.weights.sum() >= 12 and seed % 3 == 0:
        columns = {name: column[:1] for name, column in case.rows.items()}
        rest = posterior_of(case, slice(3, 0, -1))
        agrees("in two batches", rest.update(**columns, weights=case.weights[:1]), case)
    # A power of 2 rounds nothing, and a shift rounds the rows, which very many of them would show.
    if seed % 3 == 1:
        changed = case_of(seed, 1024.0, 1000.0 * (case.weights.sum() <= 100))
        agrees("in other units", posterior_of(changed), changed)


def has_right_marginals(case, posterior, reference):
    means, variances = posterior.mean(), posterior.variance()
    for axis, p in enumerate(case.parameters):
        law, (edges, below) = posterior.marginal(p.name), reference.marginal(axis)
        inside = np.float64(edges[(below > 1e-3) & (below < 1 - 1e-3)])
        slack = 8 * np.spacing(np.abs(inside))
        wanted = below[(below > 1e-3) & (below < 1 - 1e-3)]
        middle = np.clip(wanted, law.cdf(inside - slack), law.cdf(inside + slack))
        near(f"the cdf of {p.name}", middle, wanted, 1e-3)
        centre = edges[np.searchsorted(below, 0.5)]
        deviation = reference.point[axis] - centre
        first, second = reference.expect(deviation), reference.expect(deviation**2)
        if second is not None:
            sd, rounding = np.sqrt(second - first**2), 1e-14 * abs(centre)
            near(
                f"the mean of {p.name}",
                getattr(means, p.name),
                centre + first,
                3e-3 * sd + rounding,
            )
            near(f"the sd of {p.name}", getattr(variances, p.name) ** 0.5, sd, 3e-3 * sd + rounding)
    is_funnel = len(case.parameters) > 1 and 0 < case.weights.sum() < 3  # with a pole at its tip
    if (
        case.let
        and not is_funnel
        and (second := reference.expect(case.let(*reference.point) ** 2)) is not None
    ):
        mean = reference.expect(case.let(*reference.point))
        if mean is not None:
            rounding = 1e-14 * abs(case.parameters[0].truth / case.parameters[0].unit)
            sd = np.sqrt(max(second - mean**2, 0))
            near("the mean of z", means.z, mean, 0.01 * sd + 1e-6 * abs(mean) + rounding + 1e-9)


def has_right_density(case, posterior, reference):
    best = np.unravel_index(reference.masses.argmax(), reference.masses.shape)
    point = [float(x.ravel()[i]) for x, i in zip(reference.point, best, strict=True)]
    height = reference.height(*point)
    near("the log density", posterior.logpdf(*point), height - reference.log_total, 0.01)
    mode = list(posterior.mode())[: len(point)]
    if all(p.low < x < p.high for p, x in zip(case.parameters, mode, strict=True)):
        beside = [reference.height(*(x * (1 + k * 4e-16) for x in mode)) for k in (-1, 0, 1)]
        # The reference rounds its points to plain floats for SciPy's densities.
        rounding = abs(case.log_prior(*np.nextafter(mode, np.inf)) - case.log_prior(*mode))
        assert max(beside) > reference.top - 0.01 - rounding, f"{mode} is not the highest point"


def weighs_a_new_row(case, query, reference, after):
    density = after.log_total - reference.log_total
    tolerance = 0.01 + 1e-6 * abs(density) + 1e-14 * abs(after.log_total)
    near(query.__name__, query(*(column[-1] for column in case.rows.values())), density, tolerance)


def predicts(case, posterior, reference):
    _, *covariates = case.rows
    row = [column[-1] for column in case.rows.values()]
    given = dict(zip(covariates, row[1:], strict=True))
    law = posterior.predictive(**given)
    near(
        "the predictive's mass", law.cdf(row[0]) + law.sf(row[0]), 1, 3e-3
    )  # either may be from draws
    # With few rows, the step in one row's cdf is narrower than the reference's panels.
    below = reference.expect(case.cdf(*row, *reference.point))
    if below is not None and case.weights.sum() >= 4:
        near("the predictive cdf", law.cdf(row[0]), below, 2e-3)
