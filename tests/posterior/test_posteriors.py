"""Every query of a generated module, against Bayes' rule on a grid."""

from types import SimpleNamespace

import numpy as np
import pytest
from common import fit
from models import CASES
from pytest import approx

DRAWS = 2000
# The Dvoretzky-Kiefer-Wolfowitz bound that a right sampler passes but for one seed in a million.
SAMPLING_ERROR = np.sqrt(np.log(2e6) / (2 * DRAWS))


@pytest.fixture(scope="module", params=CASES, ids=lambda case: case.spec)
def model(request):
    """The last two rows arrive by `update`, so every query checks that as well."""
    case = request.param
    prior = fit(case.spec, **case.rows(slice(-2)), **case.known)
    return SimpleNamespace(
        case=case,
        prior=prior,
        posterior=prior.update(**case.rows(slice(-2, None))),
        truth=case.reference(case.rows()),
        covariates={name: v[0] for name, v in case.columns.items() if name != "censored"},
    )


def test_density(model):
    order = np.argsort(-model.truth.masses, axis=None)
    chosen = order[[0, 1, np.count_nonzero(model.truth.masses > 1e-4) - 1]]
    points = {name: values.ravel()[chosen] for name, values in model.truth.grid.items()}
    assert model.posterior.logpdf(**points) == approx(model.truth.logpdf(**points), abs=1e-6)


def test_moments(model):
    names = list(model.case.axes)
    assert model.posterior.mean()._fields == tuple(names)
    assert model.posterior.mean() == approx([model.truth.mean(n) for n in names], rel=1e-6)
    assert model.posterior.variance() == approx([model.truth.variance(n) for n in names], rel=1e-5)


def test_no_point_is_higher_than_the_mode(model):
    mode = model.posterior.mode()._asdict()
    for name, axis in model.case.axes.items():
        if isinstance(axis, tuple):
            assert axis[0] - 1e-12 <= mode[name] <= axis[1] + 1e-12
            mode[name] = np.clip(mode[name], axis[0] + 1e-12, axis[1] - 1e-12)
    assert model.truth.log_kernel(**mode) >= model.truth.heights.max() - 1e-7


def test_intervals_have_equal_tails(model):
    for name, ends in model.posterior.interval(0.8)._asdict().items():
        for end, level in zip(ends, (0.1, 0.9), strict=True):
            if isinstance(model.case.axes[name], tuple):
                assert model.truth.cdf(name, end) == approx(level, abs=1e-5)
            else:
                assert model.truth.cdf(name, end - 1) < level <= model.truth.cdf(name, end)


def test_samples(model):
    draws = model.posterior.sample(DRAWS, rng=1)._asdict()
    for name, values in draws.items():
        for level in (0.2, 0.7):
            cut = np.quantile(values, level, method="lower")
            assert np.mean(values <= cut) == approx(model.truth.cdf(name, cut), abs=SAMPLING_ERROR)
    # The mean height also catches draws that have the right marginals and the wrong dependence.
    heights = model.truth.log_kernel(**draws)
    expected = model.truth.expect(model.truth.log_kernel)
    assert heights.mean() == approx(expected, abs=5 * heights.std() / np.sqrt(DRAWS))


def test_evidence(model):
    rows = model.case.rows(slice(3))
    together = {name: values + rows[name] for name, values in model.case.rows().items()}
    expected = model.case.reference(together).log_normalizer - model.truth.log_normalizer
    assert model.posterior.log_evidence(**rows) == approx(expected, abs=1e-6)


def test_predictive_density(model):
    x = model.case.x[0]
    expected = model.truth.expect(
        lambda **point: np.exp(model.case.log_density(x, **point, **model.covariates))
    )
    assert model.posterior.predictive_logpdf(x, **model.covariates) == approx(
        np.log(expected), abs=1e-6
    )


def test_predictive_distribution_and_samples(model):
    x = model.case.x[0]
    below = model.truth.expect(lambda **point: model.case.law(**point, **model.covariates).cdf(x))
    predictive = model.posterior.predictive(**model.covariates)
    assert (predictive.cdf(x), predictive.sf(x)) == approx((below, 1 - below), abs=1e-5)
    draws = model.posterior.predictive_sample(DRAWS, rng=2, **model.covariates)
    assert np.mean(draws <= x) == approx(below, abs=SAMPLING_ERROR)
