"""`conjsym.fit` on frames. Expected values are SciPy's, by quadrature, or by least squares."""

import datetime
import pickle

import numpy as np
import pytest
from common import derive
from pytest import approx
from scipy import integrate, stats

import conjsym

pd, pl, pa, nw = map(pytest.importorskip, ["pandas", "polars", "pyarrow", "narwhals"])

CLAIMS = {"district": [10, 9, 10, 9, 2], "claims": [3, 0, 5, 1, 2], "years": [1.5, 1, 2, 2.5, 0.5]}
RATES = {"model": "poisson(x|lam*t); covariate t", "columns": {"x": "claims", "t": "years"}}
GAMMA = {"shape": 2, "rate": 1}
RNG = np.random.default_rng(0)
CARS = pd.DataFrame(
    {"wt": RNG.uniform(1, 5, 12), "engine": [*"VSW"] * 4, "mpg": RNG.normal(20, 3, 12)}
)
LINE = "normal(y|dot(x,beta),sigma); covariate x"
each_kind = pytest.mark.parametrize(
    "kind", [pd.DataFrame, pl.DataFrame, pa.table], ids=["pandas", "polars", "arrow"]
)


def columns_of(frame):
    return nw.from_native(frame).to_dict(as_series=False)


@each_kind
def test_a_summary_is_a_frame_of_the_same_kind_with_the_same_keys(kind):
    found = conjsym.fit(data=kind(CLAIMS), prior=GAMMA, by="district", **RATES).summary()
    law = stats.gamma([4, 3, 10], scale=1 / np.array([1.5, 4.5, 4.5]))
    assert type(found) is type(kind(CLAIMS))
    assert columns_of(found) == {
        "district": [2, 9, 10],
        "parameter": ["lam"] * 3,
        "mean": approx(law.mean()),
        "sd": approx(law.std()),
        "low": approx(law.ppf(0.025)),
        "high": approx(law.ppf(0.975)),
    }


@pytest.mark.parametrize(
    "keys", [[True, False], [datetime.date(2024, 1, d) for d in (2, 1)], [2.5, 1.0]]
)
def test_keys_keep_their_types(keys):
    frame = pl.DataFrame({"g": keys, "x": [1, 2]})
    fit = conjsym.fit("poisson(x|lam)", frame.lazy(), prior=GAMMA, by="g")
    assert fit.summary()["g"].to_list() == keys[::-1]
    assert fit.compare("lam", keys[0])["difference"].to_list() == approx([0.5, 0])


def test_an_earlier_fit_is_a_prior_whose_keys_may_have_been_floats():
    first = conjsym.fit("poisson(x|lam)", {"g": ["1.0"], "x": [3]}, prior="shape=2,rate=1", by="g")
    second = conjsym.fit("poisson(x|lam)", {"g": [1, 2], "x": [4, 0]}, prior=first, by="g")
    assert second.posterior.shape.tolist() == [9, 2]


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (pd.DataFrame({"g": ["a", "b"], "x": [1, None]}), "row 2 .* 'x' is missing.*`skip_bad`"),
        (pd.DataFrame({"g": [1, np.nan], "x": [1, 2]}), "row 2 .* 'g' is missing"),
        (pl.DataFrame({"g": [1.0, np.nan], "x": [1, 2]}), "row 2 .* 'g' has 'nan'"),
        (pd.DataFrame({"g": ["a", "b"], "x": [1, "T"]}), "has 'T'"),
        (pd.DataFrame({"g": ["a"], "x": pd.to_timedelta([1], "D")}), "number of days"),
        (pd.DataFrame({"g": 1, "x": [3, 4, 7]}, ["a", "b", "Total"]), "is a total"),
        (pa.table({"g": ["a", "b"], "x": pa.array([1, None]).dictionary_encode()}), "is missing"),
        (pd.DataFrame({"g": ["a"], "y": [1]}), "no column 'x'.*`columns`"),
    ],
)
def test_a_bad_frame_is_refused(frame, words):
    with pytest.raises(ValueError, match=words):
        conjsym.fit("poisson(x|lam)", frame, prior=GAMMA, by="g")


def test_a_module_does_not_fill_a_null_in_a_dictionary():
    column = pa.chunked_array([pa.array([1, None, 2]).dictionary_encode()])
    with pytest.raises(ValueError, match="row 1"):
        derive("poisson(x|lam)").load().statistics(column)


def test_text_stays_text_in_a_notebook_and_a_picture(tmp_path):
    fit = conjsym.fit("poisson(x|lam)", {"g": ["<b>", "$x^$"], "x": [1, 2]}, prior=GAMMA, by="g")
    assert "&lt;b&gt;" in fit._repr_html_()
    assert repr(fit).splitlines()[-1].startswith("<b> ")
    pytest.importorskip("matplotlib")
    fit.plot().savefig(tmp_path / "groups.png")
    assert [tick.get_text() for tick in fit.plot().axes[0].get_yticklabels()] == ["<b>", "$x^$"]


def test_a_regression_with_a_factor_forecasts_by_name():
    terms = {"y": "mpg", "x": ["1", "wt", "engine"]}
    fit = conjsym.fit(LINE, CARS, prior="flat", columns=terms)
    design = np.c_[np.ones(12), CARS.wt, CARS.engine == "V", CARS.engine == "W"]
    beta, [residual], *_ = np.linalg.lstsq(design, CARS.mpg)
    summary = fit.summary().set_index("parameter")["mean"]
    assert dict(summary[:4]) == approx(
        dict(
            zip(
                ["beta[intercept]", "beta[wt]", "beta[engine=V]", "beta[engine=W]"],
                beta,
                strict=True,
            )
        )
    )
    new, rows = (
        pl.DataFrame({"engine": ["W", "W"], "wt": [2.0, 3.0]}),
        np.array([[1, 2, 0, 1], [1, 3, 0, 1]]),
    )
    shape = residual / 7 * (np.eye(2) + rows @ np.linalg.inv(design.T @ design) @ rows.T)
    assert fit.forecast(new)["high"].to_numpy() == approx(
        stats.t(7, rows @ beta, shape.diagonal() ** 0.5).ppf(0.975)
    )
    total = fit.forecast_total(new).row(0, named=True)
    wanted = stats.t(7, sum(rows @ beta), shape.sum() ** 0.5)
    assert total["high"] == approx(wanted.ppf(0.975), abs=4 * total["mc_error"])
    with pytest.raises(ValueError, match="'X', which is not among the labels"):
        fit.forecast({"engine": ["X"], "wt": [1]})


def test_a_saved_regression_keeps_its_levels_and_refuses_other_columns():
    options = {"columns": {"y": "mpg", "x": ["1", "wt", "engine"]}}
    prior = {"loc": 0, "precision": 0.01, "shape": 1, "scale": 1}
    first = conjsym.fit(LINE, CARS[:10], prior=prior, **options)
    carried = conjsym.fit(LINE, CARS[10:], prior=first, **options).posterior
    assert carried.loc == approx(conjsym.fit(LINE, CARS, prior=prior, **options).posterior.loc)
    with pytest.raises(ValueError, match="the saved prior has the columns"):
        conjsym.fit(
            LINE,
            CARS.assign(hp=CARS.wt),
            prior=first,
            columns={"y": "mpg", "x": ["1", "hp", "engine"]},
        )


@each_kind
def test_a_module_matches_a_frames_columns_by_name(kind):
    Prior = derive(LINE).load().Prior
    posterior = Prior.from_observations(CARS.mpg, kind({"one": [1.0] * 12, "wt": list(CARS.wt)}))
    for each in (posterior, Prior.from_json(posterior.update(20, [1, 3]).to_json())):
        assert each.predictive(kind({"wt": [3.0], "one": [1.0]})).mean() == approx(
            each.loc @ [1, 3]
        )
        with pytest.raises(ValueError, match="has had the columns"):
            each.predictive(kind({"hp": [3.0], "one": [1.0]}))


def test_a_total_forecast_allows_for_the_shared_rate():
    fit = conjsym.fit(data=CLAIMS, prior=GAMMA, by="district", **RATES)
    book = {"district": [10] * 100 + [77], "years": [0.5] * 101}
    assert columns_of(fit.forecast(book))["mean"][-2:] == approx([10 / 4.5 / 2, 1])
    old, new = stats.nbinom(10, 4.5 / 54.5), stats.nbinom(2, 1 / 1.5)
    below = np.convolve(old.pmf(range(900)), new.pmf(range(900))).cumsum()
    total = columns_of(fit.forecast_total(book))
    assert (total["mean"], total["sd"]) == (
        [approx(old.mean() + 1)],
        [approx(np.hypot(old.std(), new.std()))],
    )
    assert total["high"][0] == approx(np.searchsorted(below, 0.975), abs=2)


@pytest.mark.parametrize(
    ("wins", "trials"),
    [
        ([3, 5, 0], [10, 10, 2]),
        ([10, 100_300, 99_900], [90, 10**6, 10**6]),
        ([0, 1, 0], [900, 900, 5]),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_a_comparison_agrees_with_quadrature(wins, trials, sign):
    frame = {"arm": [*"ABC"], "count": trials, "sum_x": wins}
    fit = conjsym.fit("bernoulli(x|q)", frame, prior={"a": 1, "b": 1}, by="arm", from_totals=True)
    found = columns_of(fit.compare("q", "A", smaller_is_better=sign < 0))
    laws = [stats.beta(1 + k, 1 + n - k) for k, n in zip(wins, trials, strict=True)]
    x = np.unique([law.ppf(stats.norm.cdf(np.linspace(-7, 7, 4000))) for law in laws])
    beaten = np.array([law.cdf(x) if sign > 0 else law.sf(x) for law in laws])
    for i, law in enumerate(laws):
        others = np.delete(beaten, i, axis=0).prod(axis=0)
        assert found["probability_best"][i] == approx(
            integrate.trapezoid(law.pdf(x) * others, x), abs=1e-4
        )
        assert found["expected_loss"][i] == approx(
            integrate.trapezoid(beaten[i] * (1 - others), x), rel=1e-3
        )
    base = laws[0].ppf((np.arange(200_000) + 0.5) / 200_000)
    for i in (1, 2):
        assert laws[i].cdf(base + found["difference_low"][i]).mean() == approx(0.025, abs=2e-4)
        assert laws[i].cdf(base * (1 + found["lift_high"][i])).mean() == approx(0.975, abs=2e-4)
        assert (laws[i].sf if sign > 0 else laws[i].cdf)(base).mean() == approx(
            found["probability_better"][i], abs=2e-4
        )


@pytest.mark.parametrize(
    ("density", "u", "part"), [("normal", "x", "x_not_0"), ("lognormal", "log_x", "x_above_0")]
)
def test_totals_of_the_buyers_give_what_the_rows_do(density, u, part):
    spec = f"p(x|w,mu,s) = (1-w)*[x == 0] + w*{density}(x|mu,s); 0 < w < 1"
    spent = [RNG.lognormal(size=n) for n in (6, 1, 0)]
    own = spent if u == "x" else [*map(np.log, spent)]
    totals = {
        "count": [20, 5, 3],
        f"count_{part}": [6, 1, 0],
        f"mean_{u}_if_{part}": [own[0].mean(), own[1][0], None],
    }
    totals[f"sd_{u}_if_{part}"] = [own[0].std(ddof=1), None, None]
    given = conjsym.fit(spec, totals, prior="flat", from_totals=True).posterior
    of_rows = derive(spec).load().Prior.from_observations(np.r_[*spent, np.zeros(21)])
    assert list(given.mean()) == approx(list(of_rows.mean()))
    totals[f"sd_{u}_if_{part}"] = [None, 0.0, None]
    with pytest.raises(ValueError, match=r"row 1 .*missing"):
        conjsym.fit(spec, totals, prior="flat", from_totals=True)


def test_what_the_sql_returns_is_a_table_of_totals():
    import duckdb

    database, derivation = duckdb.connect(), derive("normal(x|mu,s)")
    database.register("data", CARS)
    totals = database.sql(derivation.sql(columns={"x": "mpg"}, by=["engine"])).df()
    summary = conjsym.fit(derivation, totals, prior="flat", by="engine", from_totals=True).summary()
    assert summary["mean"][::2].tolist() == approx(CARS.groupby("engine").mpg.mean().tolist())
    with pytest.raises(ValueError, match="rows_outside_support is not 0"):
        conjsym.fit(
            derivation, totals.assign(rows_outside_support=1), prior="flat", from_totals=True
        )


def test_a_hierarchy_is_compared_and_forecast_from_joint_draws():
    spec = "y[i] ~ normal(theta[g[i]], 1); theta[j] ~ normal(mu, 1); mu ~ normal(0, 2)"
    fit = conjsym.fit(spec, pd.DataFrame({"g": ["a", "b", "b"], "y": [0, 1, 2]}))
    cov = np.linalg.inv(np.linalg.inv(np.eye(2) + 4) + np.diag([1, 2]))
    mean = cov @ [0, 3]
    assert fit.summary().parameter.tolist() == ["theta[a]", "theta[b]", "mu"]
    gap = stats.norm(mean @ [-1, 1], np.sqrt([-1, 1] @ cov @ [-1, 1]))
    assert fit.compare("theta").set_index("g").probability_best["b"] == approx(gap.sf(0), abs=0.01)
    rows = pd.DataFrame({"g": ["b", "a", "b"]})
    assert fit.forecast(rows)["mean"].tolist() == approx(mean[[1, 0, 1]], abs=0.03)
    assert fit.forecast_total(rows).sd[0] == approx(np.sqrt(3 + [1, 2] @ cov @ [1, 2]), rel=0.02)


def test_headers_survive_pickling_joining_and_subtracting():
    tallies = derive("multinomial(x|p)").load()
    ab = pd.DataFrame({"a": [5, 7], "b": [1, 1]})
    ba, posterior = ab[["b", "a"]], tallies.Prior(np.ones(2)).update(ab)
    joined = tallies.Prior.concatenate([posterior, posterior])
    for each in (pickle.loads(pickle.dumps(posterior)), joined[0]):
        assert each.update(ba).concentration.tolist() == [25, 5]
    with pytest.raises(ValueError, match="has had the columns"):
        tallies.statistics(ab) - tallies.statistics(ba[:0])


def test_an_unknown_keyword_is_named():
    with pytest.raises(TypeError, match="fit has no keyword 'column'"):
        conjsym.fit("poisson(x|lam)", CLAIMS, prior="flat", column={"x": "claims"})
