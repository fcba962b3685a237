"""Rows and groups keep their identity between frames, files and forecasts."""

import numpy as np
import pytest

import conjsym

pd = pytest.importorskip("pandas")
POISSON, PRIOR = "poisson(x|lam)", {"shape": 2, "rate": 1}
LINE = "normal(y|dot(x,beta),sigma); covariate x"


def counts(data, **options):
    return conjsym.fit(POISSON, data, **{"prior": PRIOR, "by": "g"} | options)


@pytest.mark.parametrize(
    "keys", [pd.to_datetime(["2024-01-01", "2024-02-01"]), [False, True], [1.0, 2.0]]
)
def test_a_key_is_the_same_in_a_frame_and_in_its_files(keys, tmp_path):
    frame = pd.DataFrame({"g": keys, "x": [10, 20]})
    frame.to_csv(text := tmp_path / "a.csv", index=False)
    frame.to_parquet(typed := tmp_path / "a.parquet")
    assert [*counts(text).forecast(frame)["mean"]] == pytest.approx([6, 11])
    assert [*counts(frame).forecast(text)["mean"]] == pytest.approx([6, 11])
    for twice in (counts(frame, prior=counts(text)), counts([text, typed])):
        assert [*twice.summary()["mean"]] == pytest.approx([22 / 3, 14])
    baseline = text.read_text().split()[1].split(",")[0]
    assert counts(frame).compare("lam", baseline)["difference"][1] == pytest.approx(5)


def test_numbers_find_keys_that_have_leading_zeros(tmp_path):
    (path := tmp_path / "a.csv").write_text("g,x\n01067,10\n02134,20\n")
    assert [*counts(path).forecast(pd.read_csv(path))["mean"]] == pytest.approx([6, 11])
    with pytest.warns(UserWarning, match="such as 1067, had no rows"):
        assert counts(path).forecast(pd.DataFrame({"g": ["1067"]}))["mean"][0] == pytest.approx(2)


def test_a_forecast_keeps_the_index():
    fit = counts(pd.DataFrame({"g": [1, 2], "x": [10, 20]}))
    new = pd.DataFrame({"g": [1, 2, 1]}).sort_values("g", ascending=False)
    new["mean"] = fit.forecast(new)["mean"]
    assert [*new["mean"]] == pytest.approx([11, 6, 6])


def test_rows_with_no_key_and_no_covariate_are_forecast():
    fit = conjsym.fit(POISSON, pd.DataFrame({"x": [1, 2, 3, 4, 9]}), prior=PRIOR)
    rows = pd.DataFrame({"k": range(10)})
    assert [*fit.forecast(rows)["mean"]] == pytest.approx([3.5] * 10)
    assert fit.forecast_total(rows)["mean"][0] == pytest.approx(35)


def test_with_no_intercept_a_factor_keeps_every_level():
    frame = pd.DataFrame({"c": [*"aaabbb"], "y": [10, 11, 9, 20, 21, 19]})
    fit = conjsym.fit(LINE, frame, prior="flat", columns={"x": ["c"]})
    assert [*fit.forecast(frame[2:4])["mean"]] == pytest.approx([10, 20])


@pytest.mark.parametrize("cells", [["5%", "10%", "15%"], ["$5", "$6", "$7"], ["1", "2", "3+"]])
def test_amounts_are_no_factor_unless_one_says_so(cells):
    frame = pd.DataFrame({"c": cells * 3, "y": np.arange(9.0) ** 2})
    with pytest.raises(ValueError, match=r"write factor\(c\)"):
        conjsym.fit(LINE, frame, prior="flat", columns={"x": ["1", "c"]})


def test_a_key_may_be_named_like_a_result():
    table = counts(pd.DataFrame({"parameter": ["pH"], "x": [4]}), by="parameter").summary()
    assert table.iloc[0, :3].tolist() == ["pH", "lam", 3]


def test_bins_and_periods_are_keys():
    frame = pd.DataFrame({"x": [10, 20]})
    for keys in (pd.cut([1, 7], [0, 5, 10]), pd.period_range("2024-01", periods=2, freq="M")):
        assert [*counts(frame.assign(g=keys)).summary()["mean"]] == pytest.approx([6, 11])


def test_labels_name_the_two_outcomes():
    frame, prior = pd.DataFrame({"x": ["won", "won", "lost"]}), {"a": 1, "b": 1}
    fit = conjsym.fit("bernoulli(x|p)", frame, prior=prior, labels=["lost", "won"])
    assert fit.summary()["mean"][0] == pytest.approx(3 / 5)


def test_a_line_of_no_rows_adds_nothing():
    frame = pd.DataFrame({"count": [4, 0], "mean_x": [4, None]})
    fit = conjsym.fit(POISSON, frame, prior=PRIOR, from_totals=True)
    assert fit.summary()["mean"][0] == pytest.approx(18 / 5)


def test_slips_that_are_legal_are_pointed_out(tmp_path):
    (path := tmp_path / "part-0.csv").write_text('g,x,note\na,1,rain\nb,2,"\nc,3,"\n')
    (tmp_path / "part-1.csv").touch()
    account = " ".join(counts([path, tmp_path]).account)
    assert "given twice" in account and "inside quotes" in account


def test_members_keep_their_numbers_when_rows_are_left_out():
    model = "y[i] ~ poisson(lam[i]); lam[i] ~ gamma(shape=2, rate=1)"
    table = conjsym.fit(model, pd.DataFrame({"y": [4, None, 8]}), skip_bad=True).summary()
    assert dict(zip(table["parameter"], table["mean"], strict=True)) == pytest.approx(
        {"lam[0]": 3, "lam[2]": 5}
    )


def test_columns_keep_their_order_between_a_fit_and_a_module(tmp_path):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 30))
    frame = pd.DataFrame({"a": a, "b": b, "y": 5 * a - 3 * b + noise / 100})
    fit = conjsym.fit(LINE, frame, prior="flat", columns={"x": ["a", "b"]})
    with pytest.raises(ValueError, match="a,b, in that order"):
        conjsym.fit(LINE, frame, prior=fit.posterior, columns={"x": ["b", "a"]})
    fit.save(tmp_path / "fit.json")
    again = type(fit.posterior).load(tmp_path / "fit.json").update(y=frame.y, x=frame[["b", "a"]])
    assert again.mean().beta == pytest.approx([5, -3], abs=0.02)


def test_a_row_that_is_left_out_makes_no_category(tmp_path):
    (path := tmp_path / "a.csv").write_text("x,w\nr,3\ng,5\nb,2\ny,?\nTotal,10\n")
    fit = conjsym.fit("categorical(x|p)", path, prior="flat", weights="w", skip_bad=True)
    assert [*fit.summary()["mean"]] == pytest.approx(np.array([3, 6, 4]) / 13)
    assert "Left out 2 bad" in " ".join(fit.account)


def test_a_total_checks_each_row():
    rows = pd.DataFrame({"x": [1, 2], "t": [5, 4]})
    fit = conjsym.fit("poisson(x|lam*t); covariate t", rows, prior=PRIOR)
    with pytest.raises(ValueError, match="t cannot be -4"):
        fit.forecast_total(rows.assign(t=[5, -4]))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ({"count": 0, "sum_x": 900}, "when count = 0"),
        ({"count": 1, "sum_x": 2, "sigma": 3}, "sigma is not this fit's"),
    ],
)
def test_totals_that_cannot_be_are_refused(line, complaint):
    with pytest.raises(ValueError, match=complaint):
        conjsym.fit(
            "normal(x|mu,sigma); known sigma",
            pd.DataFrame([line]),
            prior="flat",
            known={"sigma": 2},
            from_totals=True,
        )


def test_a_key_stays_whole_and_stays_text():
    frame = pd.DataFrame({"note": ["A", "merged with A", "=1+1"], "x": [1, 2, 3]})
    fit = counts(frame, by="note")
    assert len(fit.keys) == 3 and "\n'=1+1," in fit.report("csv")
