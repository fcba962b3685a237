"""Models several times the usual size, against plain linear algebra and direct sums."""

import numpy as np
import pytest
from common import derive, module
from scipy import integrate, stats


def regression(slopes, sd):
    terms = " + ".join(f"b{i}*t{i}" for i in range(slopes))
    return f"normal(y|a + {terms}, {sd}); covariate {', '.join(f't{i}' for i in range(slopes))}"


@pytest.mark.parametrize(("slopes", "sd"), [(1, "2"), (2, "2"), (4, "2"), (2, "s"), (6, "s")])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_regression_written_term_by_term(slopes, sd, offset):
    rng = np.random.default_rng(0)
    t = rng.integers(-50, 50, (60, slopes)) / 16
    y = t.sum(axis=1) + rng.normal(size=60)
    design = np.column_stack([np.ones(60), t])
    (_, *fitted), [residual], *_ = np.linalg.lstsq(design, y)
    variance = 4 if sd == "2" else residual / (60 - slopes - 4)
    spreads = variance * np.diagonal(np.linalg.inv(design.T @ design))[1:]
    start = module(regression(slopes, sd)).Prior.from_observations(y[:30], *(t[:30] + offset).T)
    posterior = start.update(y[30:], *(t[30:] + offset).T)
    np.testing.assert_allclose(posterior.mean()[1 : slopes + 1], fitted, rtol=1e-7)
    np.testing.assert_allclose(posterior.variance()[1 : slopes + 1], spreads, rtol=1e-7)


@pytest.mark.parametrize("sd", ["2", "s"])
def test_a_collinear_or_short_regression_is_refused(sd):
    rng, prior = np.random.default_rng(0), module(regression(4, sd)).Prior
    y, t = rng.normal(size=30), rng.normal(100, 1, (3, 30))
    with pytest.raises(ValueError, match="improper"):
        prior.from_observations(y, *t, 0.3 * t[0] - t[2])
    for rows in range(4):
        with pytest.raises(ValueError, match="improper"):
            prior.from_observations(y[:rows], *t[:, :rows], t[0, :rows] ** 2)


def test_a_finite_support_whose_normalizer_has_a_high_degree():
    spec = "p(x|t) propto 1/(1 + (x-t)^2); x in 0..10; -5 < t < 15"
    assert derive(spec).to_dict()["dimension"] == 10
    rows, support = np.array([2, 3, 3, 9]), np.arange(11)

    def likelihood(t):
        return np.prod(1 / (1 + (rows - t) ** 2) / (1 / (1 + (support - t) ** 2)).sum())

    mass, moment = integrate.quad_vec(lambda t: likelihood(t) * np.array([1, t]), -5, 15)[0]
    assert module(spec).Prior.from_observations(rows).mean().t == pytest.approx(
        moment / mass, rel=1e-8
    )


@pytest.mark.parametrize(("slopes", "sd"), [(2, "s"), (3, "2"), (6, "s")])
def test_the_predictive_of_a_long_regression(slopes, sd):
    rng = np.random.default_rng(1)
    design, y = np.column_stack([np.ones(30), rng.normal(5, 1, (30, slopes))]), rng.normal(size=30)
    new = np.column_stack([np.ones(3), rng.normal(size=(3, slopes))])
    fitted, [residual], *_ = np.linalg.lstsq(design, y)
    stretch = np.sqrt(1 + np.diagonal(new @ np.linalg.solve(design.T @ design, new.T)))
    df = 30 - slopes - 2
    law = stats.norm(new @ fitted, 2 * stretch)
    law = law if sd == "2" else stats.t(df, new @ fitted, np.sqrt(residual / df) * stretch)
    posterior = module(regression(slopes, sd)).Prior.from_observations(y, *design[:, 1:].T)
    predictive = posterior.predictive(*new[:, 1:].T)
    np.testing.assert_allclose(predictive.interval(0.9), law.interval(0.9), rtol=1e-9)
    np.testing.assert_allclose(predictive.logpdf(1.0), law.logpdf(1.0), rtol=1e-9)


def test_a_quantity_of_many_parameters_comes_from_draws():
    rates = " * ".join(f"poisson(x{i}|r{i})" for i in range(5))
    model = module(f"{rates}; let total = r0+r1+r2+r3+r4; let wait = r0*r1*r2*r4/r3^4")
    posterior = model.Prior.from_observations(*[[1, 2]] * 5)  # each rate is Gamma(4, 2)
    total, law = posterior.marginal("total"), stats.gamma(20, scale=1 / 2)
    assert (total.mean(), total.var()) == pytest.approx(law.stats(), rel=0.01)
    assert total.cdf(9) == pytest.approx(law.cdf(9), abs=0.003)
    with pytest.raises(ValueError, match="heavy a tail"):
        posterior.marginal("wait").mean()


def test_three_coefficients_with_priors_of_their_own():
    priors = "a ~ normal(0,1); b0 ~ normal(0,1); b1 ~ normal(0,1)"
    design, y = np.array([[1, 0, 2], [1, 1, -1], [1, 3, 0.5]]), np.array([1.0, 0, 4])
    posterior = module(f"{regression(2, '1')}; {priors}").Prior().update(y, *design[:, 1:].T)
    covariance, new = np.linalg.inv(np.eye(3) + design.T @ design), np.array([1, 2, 2])
    law = stats.norm(new @ covariance @ design.T @ y, np.sqrt(1 + new @ covariance @ new))
    assert posterior.predictive(2, 2).interval(0.9) == pytest.approx(law.interval(0.9))
