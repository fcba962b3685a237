"""A seeded slice. Refusals are allowed one by one, but must stay rare."""

import pytest
from common import EFFORT

from random_models.__main__ import outcome


@pytest.mark.filterwarnings("ignore::RuntimeWarning:random_models")
@pytest.mark.parametrize("first", range(2, 2 + 40 * EFFORT, 10))
def test_no_answer_is_wrong(first):
    outcomes = [outcome(seed) for seed in range(first, first + 10)]
    assert not [each for each in outcomes if each[1] in ("wrong", "crashed")]
    assert sum(kind == "refused" for _, kind, _ in outcomes) <= 2


def test_mass_in_the_neck_of_a_funnel_is_not_taken_for_a_heavy_tail():
    assert outcome(50149)[1] in ("right", "slow", "refused")


@pytest.mark.parametrize(
    "seed",
    [60358, 60871, 70092, 70990],
    ids=["mean far from 0", "mass past a bound", "mass beside 0", "an empty tail"],
)
def test_small_errors_stay_small_beside_the_spread(seed):
    assert outcome(seed)[1] in ("right", "slow")


def test_rounding_does_not_hide_a_funnel_far_from_the_origin():
    assert outcome(71462)[1] in ("right", "refused")
