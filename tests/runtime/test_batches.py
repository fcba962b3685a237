"""A batch of any model gives what its members give one at a time."""

import numpy as np
import pytest
from common import module

RNG = np.random.default_rng(0)
CODES = np.r_[np.arange(36) % 3, [0] * 44]  # groups of unequal length
POINTS, SIZES = RNG.normal(5, 1, (80, 2)), RNG.uniform(1, 3, 80)
SPREAD = np.array([[2, 0.3], [0.3, 1]])
MODELS = {
    "normal(x|mu,s)": ({"x": SIZES}, {}),
    "categorical(x|p)": ({"x": RNG.integers(3, size=80)}, {"categories": 3}),
    "multinomial(x|p)": ({"x": RNG.integers(5, size=(80, 3))}, {}),
    "multi_normal(x|mu,S)": ({"x": POINTS}, {}),
    "multi_normal(x|mu,precision=P)": ({"x": POINTS}, {}),
    "multi_normal(x|mu,C); known C": ({"x": POINTS}, {"C": SPREAD}),
    "multi_normal(x|mu,S); known mu": ({"x": POINTS}, {"mu": [5, 5]}),
    "multi_normal(x|mu,s*C); known C; s > 0": ({"x": POINTS}, {"C": SPREAD}),
    "wishart(x|nu,V); known nu": ({"x": SIZES[:, None, None] * SPREAD}, {"nu": 4}),
    "von_mises_fisher(x|mu,k); known k": ({"x": POINTS / np.hypot(*POINTS.T)[:, None]}, {"k": 2}),
    "dirichlet(x|a)": ({"x": RNG.dirichlet([2, 3], 80)}, {}),
    "normal(y|dot(x,b),s); covariate x": ({"y": SIZES, "x": POINTS}, {}),
    "normal(y|a+dot(x,b),precision=q*w); covariate x,w": (
        {"y": SIZES, "x": POINTS, "w": SIZES[::-1]},
        {},
    ),
    "normal(y|a+b*t,s); covariate t; let c = a+b; let d = a+s": (
        {"y": SIZES, "t": POINTS[:, 0]},
        {},
    ),
    "categorical(z|p)*exponential(y|r)": ({"z": CODES[::-1], "y": SIZES}, {"categories": 3}),
}
each_model = pytest.mark.parametrize("spec", MODELS)


def taken(rows, index):
    return {name: column[index] for name, column in rows.items()}


def batch_and_members(spec, weights=None):
    (rows, constants), start = MODELS[spec], module(spec).Prior.from_observations
    members = [
        start(
            **taken(rows, CODES == g),
            **constants,
            weights=weights if weights is None else weights[CODES == g],
        )
        for g in range(3)
    ]
    return start(**rows, **constants, weights=weights, groups=CODES), members


def assert_each(together, apart):
    if isinstance(together, tuple):
        for i, part in enumerate(together):
            assert_each(part, [result[i] for result in apart])
    else:
        np.testing.assert_allclose(together, apart, rtol=1e-6)


@each_model
@pytest.mark.parametrize("weights", [None, SIZES], ids=["plain", "weighted"])
def test_summaries(spec, weights):
    batch, members = batch_and_members(spec, weights)
    for query in ("mean", "variance", "mode", "log_normalizer", "interval")[
        : 5 - (weights is SIZES)
    ]:
        assert_each(getattr(batch, query)(), [getattr(member, query)() for member in members])


@each_model
def test_densities_and_draws(spec):
    (batch, members), rows = batch_and_members(spec), MODELS[spec][0]
    draws = batch.sample(2000, rng=0)
    for drawn, mean, variance in zip(draws, batch.mean(), batch.variance(), strict=True):
        assert np.all(np.abs(drawn.mean(axis=0) - mean) < 5 * np.sqrt(variance / 2000))
    point = {name: draws._asdict()[name][0, 0] for name in batch._written}
    assert_each(batch.logpdf(**point), [member.logpdf(**point) for member in members])
    one, three = taken(rows, 0), taken(rows, slice(3))
    assert_each(batch.predictive_logpdf(**one), [m.predictive_logpdf(**one) for m in members])
    each = [member.predictive_logpdf(**taken(rows, i)) for i, member in enumerate(members)]
    assert_each(batch.predictive_logpdf(**three), each)
    assert_each(batch.log_evidence(**three, groups=[0, 1, 2]), each)
    assert_each(
        batch.log_evidence(**three, groups="all"), [m.log_evidence(**three) for m in members]
    )


@each_model
def test_a_member_with_no_rows_does_not_move(spec):
    (batch, members), rows = batch_and_members(spec), taken(MODELS[spec][0], slice(2))
    after = batch.update(**rows, groups=[1, 1])
    assert (after[0], after[2]) == (batch[0], batch[2])
    assert after[1].log_normalizer() == pytest.approx(members[1].update(**rows).log_normalizer())


@each_model
def test_taking_rows_back_out_and_forgetting(spec):
    (rows, constants), made = MODELS[spec], module(spec)
    whole, first, rest = (
        made.statistics(**taken(rows, part), **constants, groups=CODES[part])
        for part in (slice(None), slice(2), slice(2, None))
    )
    before, after = map(made.Prior.from_statistics, (rest, whole))
    assert_each(made.Prior.from_statistics(whole - first).log_normalizer(), before.log_normalizer())
    halved = before.update(**taken(rows, slice(2)), weights=0.5, groups=CODES[:2])
    assert_each(after.forget(0.5, toward=before).log_normalizer(), halved.log_normalizer())
