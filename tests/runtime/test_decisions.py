"""Decisions against closed forms, and forgetting against rows of smaller weight."""

import numpy as np
import pytest
from common import fit, module
from scipy import integrate, special, stats

from conjsym.runtime.decisions import chance_greater, expected_shortfall

SIZES = [0.3, 1.2, 2.5, 0.7, 1.9, 3.1]
COUNTS = [1, 3, 2, 5, 1, 2]
POINTS = np.random.default_rng(0).normal(size=(9, 2))
RATES = "poisson(x|lam); let wait = 1/lam"
SPIKE = "normal(x|mu,1); let ratio = exp(mu); p(mu) = 0.3*[mu == 0] + 0.7*normal(mu|0,2)"
SAMPLED = 0.0032  # four standard errors of a probability from 400,000 draws


def gammas(a, r, b, s):
    """P(A > B) and E max(B - A, 0) for Gamma(a, r) and Gamma(b, s)."""
    share = r / (r + s)
    loss = b / s * special.betainc(a, b + 1, share) - a / r * special.betainc(a + 1, b, share)
    return special.betainc(b, a, s / (r + s)), loss


def normals(gap, sd):
    """P(D > 0) and E max(-D, 0) for a normal difference D."""
    z = gap / sd
    return stats.norm.cdf(z), sd * stats.norm.pdf(z) - gap * stats.norm.sf(z)


def decide(first, name, second):
    return first.probability_greater(name, second), first.expected_loss(name, second)


def test_probability_above():
    posterior, law = module(RATES).Prior(shape=5, rate=2), stats.gamma(5, scale=0.5)
    values = [-1, 2, 60, np.inf]
    assert posterior.probability_above("lam", values) == pytest.approx(law.sf(values), 1e-12, 0)
    assert posterior.probability_above("wait", 0.25) == pytest.approx(law.cdf(4))


def test_probability_above_is_entry_by_entry_for_arrays():
    shares = module("categorical(x|p)").Prior([1, 2, 3])
    expected = stats.beta([1, 2, 3], [5, 4, 3]).sf(0.3)
    assert shares.probability_above("p", 0.3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("a", "r", "b", "s"),
    [
        (12, 3, 15, 4),
        (1e9, 1e9, 1, 1),
        (1, 1, 1e9, 1e9),
        (1e8, 1e8 / np.log(2), 1, 1),  # a needle at the other's median
        (0.5, 1, 1e6, 1e7),
        (1e9, 1e9, 1e9 + 3e4, 1e9),
        (5, 1e40, 7, 1e40),
        (5, 1e-40, 7, 1e-40),
        (500, 1, 100, 1),  # a loss of 1e-65
        (0.001, 0.001, 0.002, 0.001),  # most draws underflow
    ],
)
def test_two_gammas(a, r, b, s):
    prior = module(RATES).Prior
    chance, loss = decide(prior(shape=a, rate=r), "lam", prior(shape=b, rate=s))
    assert chance == pytest.approx(gammas(a, r, b, s)[0], abs=1e-7)
    assert loss == pytest.approx(gammas(a, r, b, s)[1], rel=1e-5, abs=0)


@pytest.mark.parametrize(("a", "b"), [(3, 5), (0.5, 0.5), (0.01, 0.03), (0.001, 0.002), (1e6, 1)])
def test_betas_that_crowd_an_end(a, b):
    prior = module("bernoulli(x|q)").Prior
    at_zero = prior(a=a, b=1).probability_greater("q", prior(a=b, b=1))
    at_one = prior(a=1, b=b).probability_greater("q", prior(a=1, b=a))
    assert (at_zero, at_one) == pytest.approx((a / (a + b),) * 2, abs=1e-6)


@pytest.mark.parametrize(("loc", "sd"), [(0, 1), (0, 1e-6), (0, 1e6), (1e7, 1)])
def test_two_normals(loc, sd):
    prior = module("normal(x|mu,1)").Prior
    found = decide(prior(loc=loc + 0.25, scale=sd), "mu", prior(loc=loc, scale=1))
    assert found == pytest.approx(normals(0.25, np.hypot(sd, 1)), rel=1e-7)


@pytest.mark.parametrize("df", [1.5, 3, 30])
def test_heavy_tails(df):
    prior = module("normal(x|mu,sigma)").Prior
    first, second = (prior(loc=loc, count=1, shape=df / 2, scale=df / 2) for loc in (0, 1))
    law = stats.t(df)
    chance = integrate.quad(lambda x: law.pdf(x - 1) * law.sf(x), -np.inf, np.inf)[0]
    loss = integrate.quad(lambda x: law.sf(x - 1) * law.cdf(x), -np.inf, np.inf)[0]
    assert decide(first, "mu", second) == pytest.approx((chance, loss), rel=1e-6)


def test_only_the_others_upper_tail_makes_the_loss_infinite():
    prior = module("uniform(x|0,t)").Prior
    wild, tame = prior(minimum=1, shape=0.5), prior(minimum=2, shape=3)
    assert tame.expected_loss("t", wild) == np.inf
    # The integrals of 1 - x^-0.5 from 1 to 2, and of that times (2/x)^3 from 2 on.
    loss = 1 - 2 * (2**0.5 - 1) + 1 - 3.2 * 2**-2.5
    assert decide(wild, "t", tame) == pytest.approx((2**-0.5 * 3 / 3.5, loss))


def test_a_let_quantity():
    prior = module(RATES).Prior
    chance = prior(shape=12, rate=3).probability_greater("wait", prior(shape=15, rate=4))
    assert chance == pytest.approx(1 - gammas(12, 3, 15, 4)[0])


def test_batches_broadcast():
    prior, shapes = module(RATES).Prior, np.array([0.5, 12, 1e6])
    batch, one = prior(shape=shapes, rate=shapes), prior(shape=15, rate=14)
    np.testing.assert_allclose(decide(batch, "lam", one), gammas(shapes, shapes, 15, 14), 1e-7)
    np.testing.assert_allclose(decide(one, "lam", batch), gammas(15, 14, shapes, shapes), 1e-7)
    assert batch.probability_greater("lam", batch) == pytest.approx(0.5)
    with pytest.raises(ValueError, match=r"shapes \(3,\) and \(2,\)"):
        batch.probability_greater("lam", batch[:2])


def test_a_tie_is_not_greater():
    spec, n = "p(x|N) = 1/N; x in 1..N; N in 1..", np.arange(1.0, 2000)
    mine, theirs = (n >= 5) * n**-6, (n >= 4) * n**-7
    joint, gap = np.outer(mine, theirs) / mine.sum() / theirs.sum(), n[:, None] - n
    expected = joint[gap > 0].sum(), (joint * np.maximum(-gap, 0)).sum()
    assert decide(fit(spec, COUNTS), "N", fit(spec, [4] * 7)) == pytest.approx(expected, rel=1e-5)


def test_a_spike_and_slab():
    def posterior(x):
        spike, slab = 0.3 * stats.norm.pdf(x), 0.7 * stats.norm.pdf(x, scale=5**0.5)
        return [(spike / (spike + slab), 0, 0), (slab / (spike + slab), 0.8 * x, 0.8)]

    expected = sum(
        w * v * np.array(normals(m - n, (s + t) ** 0.5))
        for w, m, s in posterior(1.0)
        for v, n, t in posterior(0.5)
        if s + t
    )
    first, second = fit(SPIKE, 1.0), fit(SPIKE, 0.5)
    assert decide(first, "mu", second) == pytest.approx(expected, rel=1e-8)
    assert first.probability_greater("ratio", second) == pytest.approx(expected[0], abs=SAMPLED)


def test_a_numerical_posterior():
    spec, x = "poisson(x|lam); lam ~ lognormal(0,1)", np.linspace(1e-9, 30, 300_001)

    def cdf(rows):
        height = stats.lognorm.pdf(x, 1) * x ** sum(rows) * np.exp(-len(rows) * x)
        below = integrate.cumulative_trapezoid(height, x, initial=0)
        return below / below[-1]

    mine, theirs = cdf(COUNTS), cdf([4, 1])
    expected = np.trapezoid(theirs, mine), np.trapezoid(mine * (1 - theirs), x)
    assert decide(fit(spec, COUNTS), "lam", fit(spec, [4, 1])) == pytest.approx(expected, rel=1e-6)


def test_draws_for_a_comparison_are_independent():
    prior = module("poisson(x|a) * poisson(y|b); let product = a*b").Prior
    same = prior.from_observations(x=[3, 4], y=[1, 2])
    draws = np.random.default_rng(1).gamma([8, 4], 0.5, (2, 10**6, 2)).prod(axis=-1)
    chance, loss = decide(same, "product", same)
    assert chance == pytest.approx(0.5, abs=SAMPLED)
    assert loss == pytest.approx(np.maximum(draws[0] - draws[1], 0).mean(), rel=0.015)


def test_an_unknown_name():
    posterior = module(RATES).Prior(shape=5, rate=2)
    with pytest.raises(ValueError, match="no parameter 'rate'"):
        posterior.probability_greater("rate", posterior)


FORGETFUL = {
    "poisson(x|lam)": ({"x": COUNTS}, {}),
    "normal(x|mu,sigma)": ({"x": SIZES}, {}),
    "normal(y|a+b*t,s); covariate t": ({"y": SIZES, "t": COUNTS}, {}),
    "weibull(x|k,s); known k": ({"x": SIZES}, {"k": 2}),
    "von_mises(x|mu,2)": ({"x": SIZES}, {}),
    "gamma(x|a,b)": ({"x": SIZES}, {}),
    "poisson(x|lam); lam ~ lognormal(0,1)": ({"x": COUNTS}, {}),
    SPIKE: ({"x": SIZES}, {}),
    "categorical(x|p)": ({"x": COUNTS}, {"categories": 7}),
    "multi_normal(x|mu,S)": ({"x": POINTS}, {}),
    "normal(y|dot(x,b),s); covariate x": ({"x": POINTS[:6], "y": SIZES}, {}),
}


@pytest.mark.parametrize("spec", FORGETFUL)
@pytest.mark.parametrize("factor", [0, 0.3, 1])
def test_forgetting_raises_the_likelihood_to_a_power(spec, factor):
    rows, constants = FORGETFUL[spec]
    prior = fit(spec, **rows, **constants)
    posterior = prior.update(**{name: column[:3] for name, column in rows.items()})
    points = prior.sample(8, rng=0)._asdict()
    points.pop("ratio", None)
    blend = factor * posterior.logpdf(**points) + (1 - factor) * prior.logpdf(**points)
    assert np.ptp(posterior.forget(factor, prior).logpdf(**points) - blend) < 1e-8


def test_a_stream_forgets_geometrically():
    posterior = prior = module(RATES).Prior(shape=2, rate=1)
    for x in COUNTS:
        posterior = posterior.forget(0.9, prior).update(x)
    weights = 0.9 ** np.arange(5, -1, -1)
    assert (posterior.shape, posterior.rate) == pytest.approx(
        (2 + weights @ COUNTS, 1 + weights.sum())
    )


def test_forgetting_ends_at_the_prior_however_weak():
    prior = module(RATES).Prior(shape=1e-20, rate=1e-20)
    posterior = prior.update(COUNTS)
    for _ in range(200):
        posterior = posterior.forget(0.5, prior)
    assert (posterior.shape, posterior.rate) == pytest.approx((1e-20, 1e-20), 1e-12, 0)


def test_forgetting_far_from_zero():
    prior = module("normal(x|mu,sigma)").Prior(loc=1e9, count=1, shape=2, scale=3)
    half = prior.update(1e9 + np.array([1, 2, 6])).forget(0.5, prior)
    assert half.scale == pytest.approx(3 + 7 / 2 + 1.5 / 2.5 * 9 / 2, rel=1e-7)


def test_each_member_has_its_own_factor():
    prior = module(RATES).Prior(shape=2, rate=1)
    assert prior.update([1, 3]).forget([0.25, 0.5], prior).shape == pytest.approx([3, 4])


@pytest.mark.parametrize("factor", [-0.1, 1.1, np.nan, [0.5, 2], [[0.5, 0.5]]])
def test_a_bad_factor(factor):
    prior = module(RATES).Prior(shape=2, rate=1)
    with pytest.raises(ValueError, match="factor"):
        prior.forget(factor, prior)


def test_forgetting_toward_other_constants_is_refused():
    prior = module("weibull(x|k,s); known k").Prior
    with pytest.raises(ValueError, match="k = 3"):
        prior(shape=2, scale=1, k=2).forget(0.5, prior(shape=2, scale=1, k=3))


def test_a_maximum_cannot_fade():
    prior = module("uniform(x|0,t)").Prior(minimum=1, shape=2)
    with pytest.raises(ValueError, match="cannot forget"):
        prior.update(3).forget(0.5, toward=prior)


def test_the_laws_of_arrays_compare_entry_by_entry():
    prior = module("multi_normal(x|mu,C); known C").Prior
    first, second = (
        prior.from_observations([row], C=np.eye(2)).marginal("mu") for row in ([1, 0], [0, 0])
    )
    chance, loss = normals(np.array([1, 0]), 2**0.5)
    assert chance_greater(first, second) == pytest.approx(chance, abs=SAMPLED)
    assert expected_shortfall(first, second) == pytest.approx(loss, rel=0.02)


def test_forgetting_in_a_regression_on_several_columns():
    rng = np.random.default_rng(0)
    y, x, z, w = rng.normal(size=(4, 30))
    kind = module("normal(y|a + b*x + c*z + d*w, s); covariate x, z, w").Prior
    start = kind.from_observations(y[:10], x[:10], z[:10], w[:10])
    faded = start.update(y[10:], x[10:], z[10:], w[10:]).forget(0.25, start)
    roots = np.repeat([1, 0.5], [10, 20])
    design = np.column_stack([np.ones(30), x, z, w]) * roots[:, None]
    coefficients, [residual], *_ = np.linalg.lstsq(design, y * roots)
    assert faded.mean()[:4] == pytest.approx(coefficients)
    # The rows weigh 15, and a flat base on s leaves 15 - 4 - 1 degrees of freedom.
    covariance = residual / (10 - 2) * np.linalg.inv(design.T @ design)
    assert faded.variance()[:4] == pytest.approx(np.diag(covariance))
