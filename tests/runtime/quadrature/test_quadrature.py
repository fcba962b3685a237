"""Normalizers with no closed form, where quadrature is hard.

The error in log K may be 1e-8 in one dimension and 1e-6 in two, or 100 ulps of the kernel's
largest term if that is more.
"""

import mpmath
import numpy as np
import pytest
from bayes import Posterior
from common import derive, fit, module
from models import DOSES, REALS
from pytest import approx
from scipy import special, stats

NO_ZEROS = "poisson(x|lam); x >= 1"


def allowed(error, largest_term):
    return max(error, 100 * np.spacing(abs(largest_term)))


@pytest.mark.parametrize("rows", [3, 1e3, 1e6, 1e9])
@pytest.mark.parametrize("mean", [1, 7 / 3], ids=["mode on the boundary", "mode inside"])
def test_one_dimension(rows, mean):
    made = module(NO_ZEROS)
    total = round(rows * mean)
    posterior = made.Prior.from_statistics(made.Statistics(count=rows, sum_x=total))
    with mpmath.workdps(30):

        def height(lam):
            return total * mpmath.log(lam) - rows * mpmath.log(mpmath.expm1(lam))

        if mean == 1:
            cuts = [cut / rows for cut in (0, 1, 4, 16, 64, 256)]
        else:
            peak = mpmath.findroot(lambda lam: lam / -mpmath.expm1(-lam) - total / rows, 2)
            cuts = sorted({max(0, peak + z / rows**0.5) for z in (-40, -8, 0, 8, 20, 60)})
        top = height(cuts[1] if mean == 1 else peak)
        expected = top + mpmath.log(mpmath.quad(lambda lam: mpmath.exp(height(lam) - top), cuts))
    largest = total * np.log(float(cuts[2]))
    assert posterior.log_normalizer() == approx(float(expected), rel=0, abs=allowed(1e-8, largest))
    assert posterior.mode().lam == approx(0 if mean == 1 else float(peak), abs=1e-4)


@pytest.mark.parametrize("rows", [3, 1e3, 1e9])
def test_two_dimensions(rows):
    x = np.array([0.2, 0.55, 0.9])
    posterior = fit("beta(x|a,b)", x, weights=[rows / 3] * 3)
    a, b, *_ = stats.beta.fit(x, floc=0, fscale=1)
    reach = 40 / rows**0.5 if rows > 3 else 60
    axes = {n: (max(0, v * (1 - reach)), v * (1 + reach)) for n, v in {"a": a, "b": b}.items()}
    truth = Posterior(
        lambda a, b: rows / 3 * sum(stats.beta.logpdf(value, a, b) for value in x), axes, nodes=400
    )
    # The kernel's height at one point fixes log K, whatever constant the kernel leaves out.
    error = allowed(1e-6, rows * 2)
    assert posterior.logpdf(a, b) == approx(truth.logpdf(a=a, b=b), rel=0, abs=error)
    assert posterior.mean() == approx((truth.mean("a"), truth.mean("b")), rel=1e-6)


def contrasts(count):
    """Logistic regression with a cell for each parameter: the cells' odds are independent."""
    names, flags = "abcde"[:count], "tuvw"[: count - 1]
    terms = "".join(f"+{name}*{flag}" for name, flag in zip(names[1:], flags, strict=True))
    domains = "".join(f"; covariate {flag}; {flag} in {{0,1}}" for flag in flags)
    k, n = np.array([7, 12, 5, 21, 9])[:count], np.array([20, 19, 23, 30, 14])[:count]
    cells = dict(zip(flags, np.eye(count)[1:], strict=True))
    posterior = fit(f"binomial(x|n,logit=a{terms}){domains}", x=k, n=n, **cells)
    odds = special.digamma(k) - special.digamma(n - k)
    point = np.append(odds[0], odds[1:] - odds[0])
    p = special.expit(odds)
    height = np.sum(stats.beta.logpdf(p, k, n - k) + np.log(p * (1 - p)))
    return posterior, point, height


def test_three_dimensions():
    posterior, mean, height = contrasts(3)
    assert posterior.logpdf(*mean) == approx(height, abs=1e-5)
    assert posterior.mean() == approx(mean, abs=1e-5)


def test_four_dimensions_state_their_error():
    posterior, mean, height = contrasts(4)
    error = posterior.log_normalizer_error()
    assert 0 < error < 0.01
    assert posterior.logpdf(*mean) == approx(height, abs=5 * error)
    assert posterior.mean() == approx(mean, abs=0.02)
    assert np.mean(posterior.sample(4000, rng=0), axis=1) == approx(mean, abs=0.06)


def test_three_parameters_in_closed_form():
    posterior = fit("normal(x|a+b*t,s); covariate t", REALS, DOSES)
    line = stats.linregress(DOSES, REALS)
    # A flat base on s leaves n - 3 degrees of freedom, where least squares has n - 2.
    slope = stats.t(9, line.slope, line.stderr * np.sqrt(10 / 9))
    assert posterior.interval(0.9).b == approx(slope.interval(0.9))
    assert posterior.mean().a == approx(line.intercept)


@pytest.mark.parametrize("x", [0.6, 1.2, 4])
def test_heavy_tails(x):
    spec = "L(x|t) = (1 + t^2)^(-x)*(1 + 1/(1 + t^2)); x > 0"
    posterior = fit(spec, [x])
    total = special.beta(0.5, x - 0.5) + special.beta(0.5, x + 0.5)
    assert posterior.logpdf(0) == approx(np.log(2 / total), rel=0, abs=1e-8)
    if x > 1.5:
        second = special.beta(1.5, x - 1.5) + special.beta(1.5, x - 0.5)
        assert posterior.variance().t == approx(second / total)
    else:
        assert not np.isfinite(posterior.variance().t)


@pytest.mark.parametrize("rows", [1, 1e6, 1e9])
@pytest.mark.parametrize("x", [0.001, 0.04, 1])
def test_two_modes_either_side_of_zero(x, rows):
    marginal = fit("normal(x|mu^2,1)", [x], weights=[rows]).marginal("mu")
    assert marginal.cdf(0) == approx(0.5, abs=allowed(1e-8, rows * x * x))


def test_a_kernel_lost_in_rounding_is_right_or_refused():
    # Its terms are near 1e13, so 100 ulps of them come to 0.2.
    try:
        marginal = fit("normal(x|mu^2,1)", [100], weights=[1e9]).marginal("mu")
    except ValueError as error:
        assert "accuracy" in str(error)
    else:
        assert marginal.cdf(0) == approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("low", "high", "rows"), [(100, 110, 10), (5, 6, 1e4), (5, 5.3, 1e6), (20, 22, 1e3)]
)
def test_two_modes_close_together(low, high, rows):
    posterior = fit(f"normal(x|(mu-{low})*(mu-{high}),1)", [0], weights=[rows])
    assert posterior.mean().mu == approx((low + high) / 2, abs=1e-4)


def test_many_modes():
    posterior = fit("normal(x|sin(t),1); 0 < t < 60", [0.5], weights=[1e4])
    peaks = np.add.outer([np.pi / 6, 5 * np.pi / 6], 2 * np.pi * np.arange(10))
    assert posterior.mean().t == approx(peaks.mean())


@pytest.mark.parametrize("rows", [100, 1e4])
def test_two_modes_in_two_dimensions(rows):
    spec = "normal(x|(a-1)*(a-3),1)*normal(y|exp(b)+b+a,1)"
    truth = Posterior(
        lambda a, b: -rows / 2 * (((a - 1) * (a - 3)) ** 2 + (np.exp(b) + b + a) ** 2),
        {"a": (0.5, 3.5), "b": (-4, -0.5)},
        nodes=900,
    )
    posterior = fit(spec, [0], [0], weights=[rows])
    assert posterior.marginal("a").cdf(2) == approx(truth.cdf("a", 2), abs=1e-5)


def test_two_modes_of_an_integer():
    posterior = fit("normal(x|(k-10)*(k-300),1); k in 0..", [0])
    assert np.exp(posterior.logpdf([10, 300])) == approx([0.5, 0.5])
    posterior = fit("normal(x|k^2,1); k in -100000..100000", [1e4])
    assert np.exp(posterior.logpdf([-100, 100])) == approx([0.5, 0.5])


def test_a_closed_form_is_not_claimed():
    assert derive(NO_ZEROS).to_dict()["prior"]["closed_form"] is False


def test_a_narrow_mode_far_from_a_broad_one():
    posterior = fit("L(x|t) = exp(-x*t^2*(1 - exp(-(t-7)^2))); x > 0", [1e3])
    broad, narrow = (
        Posterior(lambda t: 1e3 * t**2 * np.expm1(-((t - 7) ** 2)), {"t": axis}).log_normalizer
        for axis in ((-1, 1), (6.8, 7.2))
    )
    assert posterior.marginal("t").cdf(3) == approx(special.expit(broad - narrow))


def test_a_pole_inside_the_domain_is_right_or_refused():
    spec = "L(x|t) = abs(t-1)^(-x)*exp(-(t-1)^2); x > 0"
    try:
        height = fit(spec, [0.5]).logpdf(2)
    except ValueError as error:
        assert "accuracy" in str(error)
    else:
        assert height == approx(-1 - special.gammaln(1 / 4), rel=0, abs=1e-8)


@pytest.mark.parametrize("shape", [1e3, 1e6, 1e9])
def test_a_factor_near_one_costs_no_accuracy(shape):
    # The last factor keeps the kernel out of the table, and is 1 wherever there is mass.
    posterior = fit("L(x|t) = t^x*exp(-t)*(1 + exp(-t^2)); x > 0; t > 0", [shape - 1])
    error = allowed(1e-8, shape * np.log(shape))
    assert posterior.log_normalizer() == approx(special.gammaln(shape), rel=0, abs=error)


@pytest.mark.parametrize("shape", [1e3, 1e5, 1e7, 1e9])
def test_no_mass_is_lost_beside_a_narrow_peak(shape):
    posterior = fit("L(x|t) = t^x*exp(-t)*(1 + 1/t); x > 1; t > 0", [shape])
    expected = special.gammaln(shape) + np.log1p(shape)
    error = allowed(1e-8, shape * np.log(shape))
    assert posterior.log_normalizer() == approx(expected, rel=0, abs=error)
