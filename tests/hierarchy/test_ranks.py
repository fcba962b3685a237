"""Simulation-based calibration, after Talts, Betancourt, Simpson, Vehtari and Gelman (2018).

If data come from the model, the true value's rank among posterior draws is uniform.
"""

import numpy as np
import pytest
from common import EFFORT, module
from programs import PROGRAMS
from scipy import stats

from conjsym.runtime.sampling.at_the_mode import FittedChains
from conjsym.runtime.sampling.collapsed_gibbs import CollapsedGibbs

DRAWS = 99


def assert_uniform(name, draws_for, repeats):
    rng, ranks = np.random.default_rng(0), {}
    for seed in range(repeats * EFFORT):
        data, truth = PROGRAMS[name].simulated(1000 + seed)
        for unknown, draws in draws_for(data, seed).items():
            first, true = draws.reshape(DRAWS, -1)[:, 0], np.ravel(truth[unknown])[0]
            place = (first < true).sum() + rng.random() * (1 + (first == true).sum())
            ranks.setdefault(unknown, []).append(place / (DRAWS + 1))
    for unknown, shares in ranks.items():
        assert stats.kstest(shares, "uniform").pvalue > 0.001, unknown
        # Too narrow or too wide a posterior shows better in the distance from the middle.
        assert stats.kstest(np.abs(2 * np.array(shares) - 1), "uniform").pvalue > 0.001, unknown


@pytest.mark.parametrize(
    ("name", "sampler", "repeats"),
    [
        ("change_point", None, 200),
        ("schools", None, 200),
        ("pumps", None, 40),
        ("nested", None, 60),
        ("rats", None, 25),
        ("dugongs", None, 40),
        ("eyes", FittedChains, 20),
        ("seeds", CollapsedGibbs, 10),
    ],
)
def test_each_route_is_calibrated(name, sampler, repeats):
    taken = []

    def draws_for(data, seed):
        posterior = module(PROGRAMS[name].spec).Posterior(**data, rng=seed)
        taken.append(type(posterior._route.sampler))
        return posterior.sample(DRAWS, rng=seed)._asdict()

    assert_uniform(name, draws_for, repeats)
    assert taken.count(sampler or type(None)) > len(taken) / 2


def test_the_taught_sampler_is_calibrated():
    def draws_for(data, seed):
        draws = module(PROGRAMS["pumps"].spec).gibbs(1, DRAWS, seed, warmup=60, **data)
        return draws._asdict()

    assert_uniform("pumps", draws_for, 80)
