"""A saved prior loads back exactly, and any other file is refused with its cause.

The files in saved/ stand for those that users have. Never rewrite them.
"""

import errno
import json
import os
import stat
from pathlib import Path

import numpy as np
import pytest
from common import module
from scipy import stats

SAVED = Path(__file__).parent / "saved"
SIZES = [0.1, 1 / 3, 2.5, 0.7, 1.9, np.pi]
COUNTS = [1, 3, 2, 5, 1, 2]
POINTS = np.random.default_rng(0).normal(size=(6, 2))
REGRESSION = "normal(y|dot(x,b),s); covariate x"

MODELS = {
    "poisson(x|lambda)": ({"x": COUNTS}, {}),
    "normal(x|μ,σ)": ({"x": SIZES}, {}),
    "weibull(x|k,s); known k": ({"x": SIZES}, {"k": 1 / 3}),
    "gamma(x|a,b)": ({"x": SIZES}, {}),
    "uniform(x|a,b)": ({"x": SIZES}, {}),
    "poisson(x|lam); lam ~ lognormal(m,s)": ({"x": COUNTS}, {"m": 0.1, "s": 1}),
    "normal(x|mu,1); p(mu) = 0.3*[mu == 0] + 0.7*normal(mu|0,2)": ({"x": SIZES}, {}),
    "categorical(x|p)": ({"x": COUNTS}, {"categories": 7}),
    "dirichlet(x|alpha)": ({"x": np.random.default_rng(0).dirichlet([2, 3], 6)}, {}),
    "multi_normal(x|mu,C); known C": ({"x": POINTS}, {"C": [[2, 0.1], [0.1, 1]]}),
    REGRESSION: ({"x": POINTS, "y": SIZES}, {}),
}


@pytest.fixture
def counts():
    return module("poisson(x|lam)").Prior


def file_with(**changes):
    fields = {"shape": 2, "rate": 1}
    whole = {"format": "conjsym-prior", "version": 1, "model": "poisson(x|lam)", "fields": fields}
    return json.dumps(whole | changes)


@pytest.mark.parametrize("spec", MODELS)
def test_it_loads_back_exactly_and_carries_on(spec, tmp_path):
    rows, constants = MODELS[spec]
    prior, path = module(spec).Prior, tmp_path / "today.json"
    today = prior.from_observations(**rows, **constants)
    tomorrow = today.update(**rows)
    for saved in (prior.concatenate([today, tomorrow]), prior.concatenate([today]), today):
        saved.save(path)
        assert prior.load(path) == saved
        json.loads(path.read_text(), parse_constant=pytest.fail)  # no NaN or Infinity
    assert prior.load(str(path)).update(**rows) == tomorrow


def test_every_bit_of_a_float_is_kept(counts):
    shapes = [5e-324, 0.1 + 0.2, np.nextafter(1, 2), 1.7e308]
    assert counts.from_json(counts(shape=shapes, rate=1).to_json()).shape.tolist() == shapes


def test_version_1_loads():
    batch = module("weibull(t | k, s); known k; censored c").Prior.load(SAVED / "version-1.json")
    expected = stats.invgamma([3, 4.5], scale=[20, 0.1]).median() ** (1 / np.array([2, 1.5]))
    assert batch.marginal("s").median() == pytest.approx(expected, rel=1e-12)


def test_version_1_loads_the_maximum_of_no_rows():
    path = SAVED / "version-1-extreme.json"
    prior = module("uniform(x|0,t); t ~ lognormal(0,1)").Prior.load(path)
    assert prior.mean().t == pytest.approx(np.exp(0.5), rel=1e-6)
    assert prior.update(2.5).max_x == 2.5
    assert json.loads(prior.to_json()).items() >= json.loads(path.read_text()).items()


def test_version_1_loads_arrays():
    prior = module(REGRESSION).Prior.load(SAVED / "version-1-arrays.json")
    assert prior.mean().b == pytest.approx([1.5, -2])
    assert prior.variance().b == pytest.approx(4 * np.diag(np.linalg.inv([[4, 2], [2, 10]])))


def test_spacing_and_comments_do_not_make_another_model():
    assert module("poisson( x | lam )  # claims\n").Prior.from_json(file_with()).shape == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(counts, encoding):
    assert counts.from_json(file_with().encode(encoding)) == counts(shape=2, rate=1)
    assert counts.from_json("\ufeff" + file_with() + "\r\n") == counts(shape=2, rate=1)


def test_another_model_with_the_same_fields_is_refused():
    with pytest.raises(ValueError, match=r"belongs to the model 'poisson.*not 'exponential"):
        module("exponential(x|lam)").Prior.from_json(file_with())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "nor even JSON"),
        (file_with()[:-9], "nor even JSON"),
        (b"\x80\x04\x95", "nor even JSON"),
        ("[1, 2]", "not a prior that conjsym saved"),
        ('{"shape": 2, "rate": 1}', "not a prior that conjsym saved"),
        (file_with(version=2, fields=[]), "version 2.*newer conjsym"),
        *((file_with(version=v), "damaged: its format version") for v in (None, "1", True, 0)),
        (file_with(fields=None), "with the fields shape, rate"),
        (file_with(fields={"shape": 2}), "with the fields shape, rate"),
        (file_with(fields={"shape": 2, "rate": 1, "loc": 0}), "with the fields shape, rate"),
        *(
            (file_with(fields={"shape": value, "rate": 1}), "damaged: shape has")
            for value in (None, "two", "2", True, {}, [1, [2]], np.nan, 10**400)
        ),
        (file_with(fields={"shape": "inf", "rate": 1}), "shape must be finite"),
        (file_with(fields={"shape": -2, "rate": 1}), "improper: needs shape > 0"),
        (file_with(fields={"shape": [1, 2], "rate": [1, 2, 3]}), "differ in length"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_bad_file_is_refused_with_its_cause(counts, text, message):
    with pytest.raises(ValueError, match=message):
        counts.from_json(text)


@pytest.mark.parametrize("step", ["fsync", "replace"])
def test_a_failed_save_leaves_the_old_file(counts, tmp_path, monkeypatch, step):
    def full_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "rate.json"
    path.write_text("yesterday")
    monkeypatch.setattr(os if step == "fsync" else Path, step, full_disk)
    with pytest.raises(OSError, match=r"No space left.*rate\.json"):
        counts(shape=2, rate=1).save(path)
    assert path.read_text() == "yesterday"
    assert list(tmp_path.iterdir()) == [path]


def test_a_missing_folder_is_reported_by_the_path_given(counts, tmp_path):
    path = tmp_path / "missing" / "rate.json"
    with pytest.raises(FileNotFoundError) as caught:
        counts(shape=2, rate=1).save(path)
    assert caught.value.filename == str(path)


@pytest.mark.skipif(os.name != "posix", reason="needs links and POSIX permissions")
def test_saving_keeps_a_link_and_the_permissions(counts, tmp_path):
    path, link = tmp_path / "rate.json", tmp_path / "latest.json"
    path.touch(0o600)
    link.symlink_to(path)
    counts(shape=2, rate=1).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert counts.load(path).shape == 2


def test_a_row_of_another_query_is_refused():
    prior = module("poisson(x|lam)").Prior(shape=1, rate=1)
    with pytest.raises(ValueError, match="lacks sum_x"):
        prior.absorb({"count": 3, "mean_x": 7, "rows_outside_support": 0})
