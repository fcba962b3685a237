"""Each model's conditionals, posterior and evidence, against its program in SciPy."""

from functools import cache

import numpy as np
import pytest
from programs import PROGRAMS, example, two_states, weighed_draws

import conjsym

each_program = pytest.mark.parametrize("name", PROGRAMS)


@cache
def module_of(name):
    return conjsym.derive(PROGRAMS[name].spec).load()


@cache
def posterior_of(name):
    return module_of(name).Posterior(**example(name)[0], rng=1)


@each_program
def test_each_conditional_is_proportional_to_the_joint_density(name):
    program, (data, here, there) = PROGRAMS[name], two_states(name)
    for unknown in here:
        rest = {other: value for other, value in here.items() if other != unknown}
        law = module_of(name).conditional(unknown, **data, **rest)
        found = [np.sum(law.logpdf(state[unknown])) for state in (here, there)]
        joint = [program.scored(data, rest | {unknown: s[unknown]}).score[0] for s in (here, there)]
        assert found[1] - found[0] == pytest.approx(joint[1] - joint[0], abs=1e-8), unknown
        assert np.shape(law.rvs(random_state=0)) == np.shape(here[unknown])


def assert_moments_agree(name, means, variances, effective):
    run, weights = weighed_draws(name)
    weights = weights / weights.sum()
    for unknown in example(name)[1]:
        draws = run[unknown].astype(float)
        mean = np.tensordot(weights, draws, 1)
        variance = np.tensordot(weights, (draws - mean) ** 2, 1)
        error = np.sqrt(np.tensordot(weights**2, (draws - mean) ** 2, 1) + variance / effective)
        assert np.all(np.abs(means[unknown] - mean) <= 4.5 * error + 1e-9), unknown
        if variances:
            assert np.sqrt(variances[unknown]) == pytest.approx(np.sqrt(variance), 0.25, 0.02), (
                unknown
            )


@each_program
def test_the_posterior_is_that_of_importance_sampling(name):
    posterior = posterior_of(name)
    assert_moments_agree(name, posterior.mean()._asdict(), posterior.variance()._asdict(), 1000)
    draws = posterior.sample(3000, rng=2)._asdict()
    assert_moments_agree(name, {n: v.mean(axis=0) for n, v in draws.items()}, None, 700)
    if posterior.independent:
        weights = weighed_draws(name)[1]
        error = weights.std() / weights.mean() / len(weights) ** 0.5
        assert posterior.log_evidence() == pytest.approx(np.log(weights.mean()), abs=4.5 * error)
    else:
        assert max(np.max(r) for r in posterior.r_hat()) < 1.01
        assert min(np.min(n) for n in posterior.effective_draws()) >= 1000


@each_program
def test_so_is_that_of_the_taught_sampler(name):
    data = example(name)[0]
    draws = module_of(name).gibbs(150, chains=200, rng=1, warmup=200, **data)._asdict()
    assert {v.shape[:2] for v in draws.values()} == {(200, 150)}
    assert_moments_agree(name, {n: v.mean(axis=(0, 1)) for n, v in draws.items()}, None, 400)
