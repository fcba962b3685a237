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
