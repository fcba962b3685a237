"""Each verdict on SciPy's distributions, against the rank of SciPy's own log densities."""

import numpy as np
import pytest
from common import EFFORT
from scipy import stats
from scipy_formulas import FIXED, FORMULAS, spec_of

import conjsym
from conjsym.algebra.evaluate import real_value

UNDECIDED = ["dpareto_lognorm", "hypergeom", "nhypergeom"]
SLOW = ["genexpon", "genhyperbolic", "ncf"]
NAMES = [name for name in FORMULAS if name not in UNDECIDED + SLOW][:: 1 if EFFORT > 1 else 4]


def law_of(name, values):
    family = getattr(stats, name)
    return family(*FIXED.get(name, []), *values) if family.shapes else family(scale=values[0])


def log_density(law, x):
    return (law.logpmf if hasattr(law, "logpmf") else law.logpdf)(x)


def rank_of(name):
    """Of the double differences, on rows that every one of the parameters' values allows."""
    rng, values = np.random.default_rng(0), FORMULAS[name][2:]
    near = (
        [
            v + rng.integers(9) if i in whole(name) else v * rng.uniform(0.6, 1.5)
            for i, v in enumerate(values)
        ]
        for _ in range(30)
    )
    laws = [law for law in (law_of(name, each) for each in near) if not np.isnan(law.support()[0])]
    rows = law_of(name, values).rvs(60, random_state=0)
    table = np.array([log_density(law, rows) for law in laws])
    table = table[:, np.isfinite(table).all(axis=0)]
    table = table - table[:1] - table[:, :1] + table[:1, :1]
    return np.linalg.matrix_rank(table, tol=1e-10)


def whole(name):
    parameters, formula = FORMULAS[name][:2]
    return [i for i, p in enumerate(parameters.split(", ")) if f"; {p} in " in formula]


def test_few_are_undecided():
    assert len(UNDECIDED) <= 0.03 * len(FORMULAS)


@pytest.mark.parametrize("name", NAMES + SLOW * (EFFORT > 1))
def test_the_verdict_is_true_of_scipys_density(name):
    found, values = conjsym.derive(spec_of(name)), FORMULAS[name][2:]
    model, law = found.model, law_of(name, values)
    for x in law.rvs(3, random_state=1):
        named = dict(zip(FORMULAS[name][0].split(", "), values, strict=True)) | {"x": x}
        ours = real_value(model.log_likelihood, {s: float(named[s.name]) for s in model.space})
        assert ours == pytest.approx(log_density(law, x), abs=1e-7)
    if found.prior:
        assert rank_of(name) <= len(found.eta)
    else:
        assert found.verdict == "no_statistic"
        assert rank_of(name) > len(values) + 1
