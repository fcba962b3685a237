"""`conjsym fit`, on files as people save them. Expected values are SciPy's or worked by hand."""

import csv
import gzip
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from common import derive
from scipy import special, stats

from conjsym.cli import main

duckdb = pytest.importorskip("duckdb")

POISSON, WAITS, NORMAL = "poisson(x|lam)", "exponential(x|lam)", "normal(x|mu,sigma)"
GAMMA = "--prior shape=2,rate=1"
COUNTS = "g,x\nN,3\nS,0\nN,5\n007,2\nS,1\n"
CLEAN = "town,x\nZürich,1.5\n007,2\nZürich,0.25\n"
# Gamma(2, 1) gains the count in its shape and the total wait in its rate.
BY_TOWN = {"007": {"shape": 3, "rate": 3}, "Zürich": {"shape": 4, "rate": 2.75}}


class Command:
    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, spec, content, options, status=0):
        if content is not None:
            Path("data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        code = main(["fit", spec, *["data.csv"] * (content is not None), *options.split()])
        printed = self._capsys.readouterr()
        assert code == status, printed.err
        return printed

    def json(self, spec, content, options):
        return json.loads(self.run(spec, content, f"{options} --format json").out)

    def groups(self, spec, content, options):
        groups = self.json(spec, content, options)["groups"]
        return {group["key"]: group["posterior"] for group in groups}

    def refusal(self, spec, content, options):
        printed = self.run(spec, content, options, status=2)
        assert not printed.out
        return printed.err


@pytest.fixture
def fit(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("conjsym.derivation.derive", derive)  # which remembers
    return Command(capsys)


def assert_summarizes(summary, law, level=0.95):
    assert summary["mean"] == pytest.approx(law.mean())
    assert summary["sd"] == pytest.approx(law.std())
    assert summary["interval"] == pytest.approx(law.interval(level))


def test_counts(fit):
    result = fit.json(POISSON, COUNTS, f"{GAMMA} --level 0.8 --forecast")
    assert (result["rows"], result["posterior"]) == (5, {"shape": 13, "rate": 6})
    assert_summarizes(result["parameters"]["lam"], stats.gamma(13, scale=1 / 6), 0.8)
    assert_summarizes(result["forecast"], stats.nbinom(13, 6 / 7), 0.8)
    assert result["parameters"]["lam"]["credibility"] == pytest.approx(5 / 6)
    factorials = special.gammaln(np.array([3, 0, 5, 2, 1]) + 1).sum()
    assert result["log_evidence"] == pytest.approx(
        special.gammaln(13) - 13 * np.log(6) - factorials
    )


def test_the_table(fit):
    lines = fit.run(POISSON, COUNTS, f"{GAMMA} --by g").out.splitlines()
    law = stats.gamma(10, scale=1 / 3)
    numbers = [f"{n:.4g}" for n in (law.mean(), law.std(), *law.interval(0.95), 2 / 3)]
    assert lines[0] == "Read 5 rows in 3 groups."
    assert lines[4].split() == ["N", "2", "lam", *numbers]


@pytest.mark.parametrize(("base", "shape"), [("flat", 12), ("jeffreys", 11.5), ("natural", 11)])
def test_improper_bases(fit, base, shape):
    result = fit.json(POISSON, COUNTS, f"--prior {base}")
    assert_summarizes(result["parameters"]["lam"], stats.gamma(shape, scale=1 / 5))
    assert result["log_evidence"] is None


def test_the_models_own_prior(fit):
    result = fit.json(f"{POISSON}; lam ~ gamma(a,b); let twice = 2*lam", COUNTS, "--prior a=2,b=1")
    assert_summarizes(result["parameters"]["twice"], stats.gamma(13, scale=2 / 6))


def test_exposures_weights_and_two_keys(fit):
    content = "a,b,claims,years,n\nu,v,3,1.5,2\nu,v,1,2,0.5\nu,w,9,9,0\n"
    options = f"{GAMMA} --column x=claims,t=years --weights n --by a --by b --forecast t=2"
    first, second = fit.json("poisson(x|lam*t); covariate t", content, options)["groups"]
    assert (first["key"], first["posterior"]) == (["u", "v"], {"shape": 8.5, "rate": 5})
    assert_summarizes(first["forecast"], stats.nbinom(8.5, 5 / 7))
    assert second["posterior"] == {"shape": 2, "rate": 1}


@pytest.mark.parametrize("blank", ["", ",\n"], ids=["in SQL", "in chunks"])
def test_censoring(fit, blank):
    content, spec = f"x,c\n1,no\n2,TRUE\n{blank}4,yes\n", f"{WAITS}; censored c"
    assert "1 failures, 2 censored" in fit.run(spec, content, GAMMA).out
    assert fit.json(spec, content, GAMMA)["posterior"] == {"shape": 3, "rate": 8}


@pytest.mark.parametrize("blank", ["", ",\n"], ids=["in SQL", "in chunks"])
@pytest.mark.parametrize("weights", ["", "--weights w"])
def test_a_large_offset_does_not_cancel(fit, blank, weights):
    content = "x,w\n" + blank + "".join(f"{10**9 + x},1\n" for x in range(8))
    posterior = fit.json(NORMAL, content, f"--prior flat {weights}")["posterior"]
    assert posterior == pytest.approx({"loc": 1e9 + 3.5, "count": 8, "shape": 3, "scale": 21})


def test_rising_rows_far_from_zero(fit):
    """A running mean of these does not move, and gives four times their sum of squares."""
    rows = 1e9 + np.arange(20_000) * 5e-8
    posterior = fit.json(NORMAL, "\n".join(["x", *map(str, rows)]), "--prior flat")["posterior"]
    assert posterior["scale"] == pytest.approx(len(rows) * (rows - 1e9).var() / 2)


def test_a_known_constant(fit):
    result = fit.json("normal(x|mu,s); known s", COUNTS, "--prior flat --known s=2")
    assert_summarizes(result["parameters"]["mu"], stats.norm(2.2, 2 / 5**0.5))


def test_an_extreme(fit):
    result = fit.json("uniform(x|0,b)", "x\n1\n5\n2\n3\n4\n", "--prior flat")
    assert_summarizes(result["parameters"]["b"], stats.pareto(4, scale=5))


def test_regression_on_several_columns(fit):
    rows = np.random.default_rng(0).normal(size=(12, 3))
    content = "y,a,b\n" + "".join(",".join(map(str, row)) + "\n" for row in rows)
    spec = "normal(y|dot(x,beta),sigma); covariate x"
    result = fit.json(spec, content, "--prior flat --column x=a,b")
    least_squares = np.linalg.lstsq(rows[:, 1:], rows[:, 0])[0]
    assert result["parameters"]["beta"]["mean"] == pytest.approx(least_squares)


def test_totals(fit):
    result = fit.json(POISSON, None, f"{GAMMA} --totals count=200,sum_x=122")
    assert result["posterior"] == {"shape": 124, "rate": 201}


def test_pooling_finds_the_prior_with_the_most_evidence(fit):
    counts = np.array([0, 1, 9, 4, 15, 2])
    content = "g,x\n" + "".join(f"{g},{x}\n" for g, x in enumerate(counts))
    first = fit.groups(POISSON, content, "--prior empirical --by g")["0"]
    shape, rate = first["shape"], first["rate"] - 1
    # The likelihood equations of a negative binomial.
    assert shape / rate == pytest.approx(counts.mean(), rel=1e-4)
    slope = special.digamma(counts + shape).mean() - special.digamma(shape)
    assert slope == pytest.approx(np.log1p(1 / rate), rel=1e-4)


def test_rows_beyond_one_chunk(fit, monkeypatch):
    monkeypatch.setattr("conjsym.fitting.reading.table._CHUNK", 6)
    groups = fit.json(POISSON, COUNTS + ",\n", f"{GAMMA} --by g")["groups"]
    assert groups[1]["posterior"] == {"shape": 10, "rate": 3}
    evidence = stats.nbinom(2, 1 / 2).logpmf(3) + stats.nbinom(5, 2 / 3).logpmf(5)
    assert groups[1]["log_evidence"] == pytest.approx(evidence)
    assert "row 6 " in fit.refusal(POISSON, COUNTS + "N,-1\n", GAMMA)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x\nred\nblue\nred\n", "--prior flat", [2, 3]),
        ("x\nred\nblue\nred\n", "--prior flat --labels red,green,blue", [3, 1, 2]),
        ("x\n0\n1\n1\n", "--prior concentration=[1,1,1]", [2, 3, 1]),
    ],
)
def test_categories(fit, content, options, expected):
    assert fit.json("categorical(x|p)", content, options)["posterior"]["concentration"] == expected


def test_categories_under_the_models_own_prior(fit):
    result = fit.json("categorical(x|p); p ~ dirichlet(a)", "x\n0\n1\n1\n", "--prior a=[1,1,1]")
    assert result["parameters"]["p"]["mean"] == pytest.approx([2 / 6, 3 / 6, 1 / 6])


def test_a_plot(fit):
    pytest.importorskip("matplotlib")
    fit.run(POISSON, COUNTS, f"{GAMMA} --plot rate.png")
    assert Path("rate.png").read_bytes().startswith(b"\x89PNG")


SAVED = {
    "clean": CLEAN,
    "BOM": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed endings": CLEAN.replace("\n", "\r\n", 2),
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "quoted decimal commas": 'town,x\nZürich,"1,5"\n"007",2\nZürich,"0,25"\n',
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "title": "Waits, by town, in 2024\n\n" + CLEAN,
    "padded title": "Waits,\n,\n" + CLEAN,
    "title that is a header": "x\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("2\n", "2\n\n,\n") + "\n\n",
    "a line of spaces": CLEAN.replace("2\n", "2\n   \n"),
    "semicolons and points": CLEAN.replace(",", ";"),
    "padding and case": CLEAN.replace("town,x", " Town , X ").replace("007,", " 007 , "),
    "wrapped title": '"Waits\nby town",\n' + CLEAN,
    "wrapped header": '"first\nnote",town,x\n,Zürich,1.5\n,007,2\n,Zürich,0.25\n',
    "title with CRLF": ("Waits\n" + CLEAN).replace("\n", "\r\n"),
    "a comma in a header": "town;x;Preis, netto\nZürich;1,5;2,5\n007;2;1\nZürich;0,25;3\n",
    "trailing delimiters": "town,x\nZürich,1.5,\n007,2,\nZürich,0.25,\n",
    "a trailing delimiter in the header": CLEAN.replace("x\n", "x,\n"),
    "Spark's quotes": 'town,x,note\nZürich,1.5,"a \\"b\\", c"\n007,2,\nZürich,0.25,"5\\""\n',
    "a backslash before a quote": 'town,note,x\nZürich,"C:\\",1.5\n007,,2\nZürich,,0.25\n',
    "R's row names": '"town" "x"\n"1" "Zürich" 1.5\n"2" "007" 2\n"3" "Zürich" 0.25\n',
    "R's row names with tabs": "town\tx\n1\tZürich\t1.5\n2\t007\t2\n3\tZürich\t0.25\n",
    "euro signs": "town,x,€€\nZürich,1.5,€€€€\n007,2,€€€€€\nZürich,0.25,€€€\n".encode("cp1252"),
    "another column in capitals": "X,town,x\n9,Zürich,1.5\n9,007,2\n9,Zürich,0.25\n",
    "JSON Lines": "".join(
        f'{{"town": "{town}", "X": 9, "x": {x}}}\n' for town, x in csv.reader(CLEAN.split()[1:])
    ),
    "no last newline": CLEAN.strip(),
}


@pytest.mark.parametrize("way", SAVED)
def test_one_answer_however_it_was_saved(fit, way):
    assert fit.groups(WAITS, SAVED[way], f"{GAMMA} --by town") == BY_TOWN


def test_parquet_gzip_and_several_files(fit):
    rows = "VALUES ('Zürich', 1.5), ('007', 2)"
    duckdb.connect().execute(f"COPY (FROM ({rows}) AS t(town, x)) TO 'a.parquet'")
    Path("b[1].csv.gz").write_bytes(gzip.compress("x;town\n0,25;Zürich\n".encode()))
    assert fit.groups(WAITS, None, f"{GAMMA} a.parquet b[1].csv.gz --by town") == BY_TOWN


def test_a_gzip_file_that_was_cut_short(fit):
    Path("a.csv.gz").write_bytes(gzip.compress(COUNTS.encode())[:-12])
    assert "a.csv.gz is not a whole gzip" in fit.refusal(POISSON, None, f"a.csv.gz {GAMMA}")


def test_a_workbook(fit):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["Waits"], [], ["town", "x"], ["Zürich", 1.5], [], ["007", 2], ["Zürich", 0.25]):
        book.active.append(row)
    book.create_sheet("Notes").append(["from the survey"])
    book.save("a.xlsx")
    assert fit.groups(WAITS, None, f"a.xlsx {GAMMA} --by town") == BY_TOWN
    book.copy_worksheet(book.active).append(["007", 9])
    book.save("a.xlsx")
    assert "--sheet" in fit.refusal(WAITS, None, f"a.xlsx {GAMMA}")
    assert fit.groups(WAITS, None, f"a.xlsx {GAMMA} --by town --sheet Sheet") == BY_TOWN


def test_standard_input():
    command = [sys.executable, "-m", "conjsym", "fit", POISSON, "-", *GAMMA.split()]
    done = subprocess.run([*command, "--format=json"], input=COUNTS.encode(), capture_output=True)
    assert json.loads(done.stdout)["posterior"] == {"shape": 13, "rate": 6}


def test_a_quote_after_the_sampled_rows(fit):
    content = "g,x\n" + "N,1\n" * 30_000 + '"N",1\n'
    assert "30001 rows in 1 group" in fit.run(POISSON, content, f"{GAMMA} --by g").out


def test_keys_that_look_like_comments_or_quotes(fit):
    content = "g,x\n#1,1\n't Zand,2\nJones',3\nNone,4\n"
    assert set(fit.groups(POISSON, content, f"{GAMMA} --by g")) == {
        "#1",
        "'t Zand",
        "Jones'",
        "None",
    }


@pytest.mark.parametrize(
    ("content", "decimal", "total"),
    [
        ('g,x\na,"1,234"\n', ",", 1.234),
        ('g,x\na,"1,234"\n', ".", 1234),
        ("g;x\na;1.234\na;987\n", ",", 2221),
        ("g;x\na;1.234\na;0,5\n", ",", 1234.5),
        ("g\tx\na\t1.234\na\t0,5\n", ",", 1234.5),
    ],
)
def test_an_ambiguous_mark_needs_an_option(fit, content, decimal, total):
    assert "--decimal" in fit.refusal(WAITS, content, GAMMA)
    result = fit.json(WAITS, content, f"{GAMMA} --decimal {decimal}")
    assert result["posterior"]["rate"] == pytest.approx(1 + total)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("g;x\na;1\xa0234,5\nb;2\u202f000\xa0000\n", ""),
        ("g,x\na,1 234.5\nb,2 000 000\n", ""),
        ('g,x\na,"1 234,500"\nb,2 000 000\n', "--decimal ,"),
    ],
)
def test_spaces_between_thousands(fit, content, options):
    assert fit.json(WAITS, content, f"{GAMMA} {options}")["posterior"]["rate"] == 2_001_235.5
    assert "'12 34'" in fit.refusal(WAITS, "g,x\na,12 34\n", f"{GAMMA} {options}")


def test_one_column_of_decimal_commas(fit):
    assert "--delimiter" in fit.refusal(WAITS, "x\n1,5\n2,5\n", GAMMA)
    assert fit.json(WAITS, "x\n1,5\n2,5\n", f"{GAMMA} --delimiter ;")["posterior"]["rate"] == 5


@pytest.mark.parametrize("value", ["-1", "2.5", "many", "NA", "nan", "inf", ""])
def test_a_bad_row_stops_the_run_or_is_counted(fit, value):
    content = f"g,x\na,3\na,{value}\na,4\n"
    message = fit.refusal(POISSON, content, GAMMA)
    assert all(part in message for part in ("data.csv", "row 2", "'x'", value, "--skip-bad"))
    result = fit.json(POISSON, content, f"{GAMMA} --skip-bad")
    assert (result["skipped"], result["posterior"]) == (1, {"shape": 9, "rate": 3})


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("g,x\na,1\n,2\n", f"{GAMMA} --by g", "column 'g' is missing"),
        ("x,w\n1,-1\n", f"{GAMMA} --weights w", "'-1'"),
        ("g,x\na,1\nb,2,3\nc,4\n", GAMMA, "Line: 3"),
        ("g,x\na,1\nb\nc,4\n", GAMMA, "Line: 3"),
        ("g,x\na,1\ng,x,z\nc,4,5\n", GAMMA, "Line: 3"),  # two exports, one after the other
        ("g,x\na,1,5\nb,2,5\n", GAMMA, "Line: 2"),  # decimal commas, and no row names
        ("g,x\na,2\nb,T\n", GAMMA, "'T'"),
        ("g,x\na,0\nb,N\nc,1\n", GAMMA, "'N'"),
        ('"g","x"\n"a",1\nNA,2\n', f"{GAMMA} --by g", "row 2 below the header: column 'g'"),
        ("g,x\na,1\nNA,2\n", f"{GAMMA} --by g", "--missing"),
        ("g,note,x\nN,total loss,3\nS,,5\nW,,4\nTotal,,12\n", GAMMA, "--keep-totals"),
        ("x,x\n1,2\n", GAMMA, "more than one column"),
        ("g,y\na,1\n", GAMMA, "--column"),
        ("g,x\n", GAMMA, "no rows"),
        ("", GAMMA, "is empty"),
        (None, f"absent.csv {GAMMA}", "no file"),
        (COUNTS, "", "choose a prior"),
        (COUNTS, "--prior shape=2", "rate"),
        (COUNTS, "--prior shape=[1,2],rate=1", "one prior"),
        (COUNTS, "--prior empirical", "--by"),
        (COUNTS, f"{GAMMA} --level 95", "--level"),
        (COUNTS, f"{GAMMA} --encoding klingon", "--encoding"),
        (COUNTS, f"{GAMMA} --save data.csv", "write over"),
    ],
)
def test_refusals(fit, content, options, said):
    assert said in fit.refusal(POISSON, content, options)


def test_without_duckdb(fit, monkeypatch):
    monkeypatch.setitem(sys.modules, "duckdb", None)
    assert "`all` extra" in fit.refusal(POISSON, COUNTS, GAMMA)


def test_keys_stay_text_in_a_spreadsheet(fit):
    risky = ["=1+1", "+1", "-2", "@A1", "007", "1E5", "MARCH1", "TRUE"]
    content = "g,x\n" + "".join(f"{key},1\n" for key in [*risky, "North"])
    printed = fit.run(POISSON, content, f"{GAMMA} --by g --format csv").out
    rows = list(csv.DictReader(io.StringIO(printed)))
    assert {row["g"] for row in rows} == {"North", *(f"'{key}" for key in risky)}
    assert {float(row["mean"]) for row in rows} == {1.5}


def test_carrying_on_with_old_and_new_groups(fit):
    fit.run(POISSON, COUNTS, f"{GAMMA} --by g --save p.json")
    assert fit.groups(POISSON, "g,x\nN,1\nE,7\n", "--prior p.json --by g") == {
        "007": {"shape": 4, "rate": 2},
        "E": {"shape": 9, "rate": 2},
        "N": {"shape": 11, "rate": 4},
        "S": {"shape": 3, "rate": 3},
    }
    assert "belongs to the model" in fit.refusal(WAITS, COUNTS, "--prior p.json --by g")
    assert "is by ['g']" in fit.refusal(POISSON, "h,x\nN,1\n", "--prior p.json --by h")


def test_an_improper_group_is_marked_and_keeps_its_rows(fit):
    content = "g,x\na,1\na,2\na,3\na,6\nb,1\nb,2\n"
    proper, improper = fit.json(NORMAL, content, "--prior flat --by g --save p.json")["groups"]
    assert improper["posterior"] is None
    assert "count > 2" in improper["improper"]
    later = fit.groups(NORMAL, "g,x\nb,3\nb,6\n", "--prior p.json --by g")
    expected = pytest.approx({"loc": 3, "count": 4, "shape": 1, "scale": 7})
    assert (proper["posterior"], later["a"], later["b"]) == (expected,) * 3


def test_the_module_and_the_command_share_files(fit):
    prior = derive(POISSON).load().Prior
    prior(shape=0.1, rate=1 / 3).save("p.json")
    fit.run(POISSON, COUNTS, "--prior p.json --save p.json")
    assert prior.load("p.json") == prior(shape=0.1 + 11, rate=1 / 3 + 5)


def test_saved_labels_keep_their_order(fit):
    spec = "categorical(x|p)"
    fit.run(spec, "x\nred\nblue\n", "--prior flat --labels red,blue --save p.json")
    assert fit.json(spec, "x\nblue\n", "--prior p.json")["posterior"]["concentration"] == [2, 3]
    assert "not among the labels" in fit.refusal(spec, "x\npink\n", "--prior p.json")
    assert "in that order" in fit.refusal(spec, "x\nred\n", "--prior p.json --labels blue,red")


@pytest.mark.parametrize(
    ("spec", "content", "options", "cause"),
    [
        (POISSON, "x,note\n900,ok\n1,234,\n800,\n", GAMMA, "could not be read"),
        (POISSON, "x,x_1,x\n1,2,30\n", GAMMA, "more than one column"),
        (WAITS, "g;x\na;0.125\na;1,5\n", f"{GAMMA} --decimal ,", "'0.125'"),
        ("categorical(x|p)", "x\n0\n1\n-1\n", "--prior concentration=[9,1,1]", "'-1'"),
    ],
)
def test_what_could_be_misread_is_refused(fit, spec, content, options, cause):
    assert cause in fit.refusal(spec, content, options)


def test_a_workbooks_numbers_are_numbers_under_any_decimal_mark(fit):
    book = pytest.importorskip("openpyxl").Workbook()
    for cell in ("x", 1.125, 2.375, "1,500"):
        book.active.append([cell])
    book.save("waits.xlsx")
    assert fit.json(WAITS, None, f"waits.xlsx {GAMMA} --decimal ,")["posterior"]["rate"] == 6


def test_totals_keep_the_saved_labels(fit):
    spec, again = "categorical(x|p)", "--prior s.json --save s.json"
    fit.run(spec, "x\nred\n", "--labels red,blue --prior concentration=[9,1] --save s.json")
    fit.run(spec, None, f"--totals count=2,count_x=[1,1] {again}")
    assert fit.json(spec, "x\nblue\nred\nred\n", again)["posterior"]["concentration"] == [13, 3]


def test_saved_columns_keep_their_order(fit):
    spec, content = "multinomial(x|p)", "a,b\n10,0\n"
    fit.run(spec, content, "--column x=a,b --prior concentration=[1,1] --save s.json")
    assert "a,b, in that order" in fit.refusal(spec, content, "--column x=b,a --prior s.json")


def test_saving_spares_the_file_behind_standard_input(tmp_path):
    data = tmp_path / "rows.csv"
    data.write_text(COUNTS)
    command = [sys.executable, "-m", "conjsym", "fit", POISSON, "-", *GAMMA.split(), "--save", data]
    with data.open() as rows:
        assert subprocess.run(command, stdin=rows, check=False).returncode == 2
    assert data.read_text() == COUNTS


def test_an_empty_line_in_a_lone_column_is_counted(fit):
    result = fit.json(POISSON, "x\n1\n\n2\n", GAMMA)
    assert (result["rows"], result["blank"]) == (2, 1)


def test_a_file_of_version_1_still_opens(fit):
    """It holds Gamma(2, 1) after the counts 3 and 5 in N, and 0 in S."""
    saved = Path(__file__).with_name("saved_by_fit_version_1.json")
    Path("old.json").write_bytes(saved.read_bytes())
    assert fit.groups(POISSON, "g,x\nN,1\nW,4\n", "--by g --prior old.json") == {
        "N": {"shape": 11, "rate": 4},
        "S": {"shape": 2, "rate": 2},
        "W": {"shape": 6, "rate": 2},
    }


FORMATS = pytest.mark.parametrize("form", ["csv", "json"], ids=["in SQL", "in chunks"])


def means_and_account(fit, spec, content, options, form):
    """Each group's posterior mean of the first parameter, and the account of what was read."""
    printed = fit.run(spec, content, f"{options} --by g --format {form}")
    if form == "csv":
        pairs = [(row["g"], float(row["mean"])) for row in csv.DictReader(io.StringIO(printed.out))]
    else:
        groups = json.loads(printed.out)["groups"]
        pairs = [(g["key"], next(iter(g["parameters"].values()))["mean"]) for g in groups]
    assert pairs == sorted(pairs)
    assert len(dict(pairs)) == len(pairs)
    return dict(pairs), printed.err


@FORMATS
def test_bad_and_empty_rows_are_told_apart(fit, form):
    content = "g,x,note\na,3,\n,,\n,,lost\nb,-1,\n,2,\n a ,5,\nc,,\n , , \nd,1,\n"
    means, account = means_and_account(fit, POISSON, content, f"{GAMMA} --skip-bad", form)
    assert means == pytest.approx({"a": 10 / 3, "d": 3 / 2})
    assert "Read 3 rows in 2 groups.\nLeft out 4 bad and 2 empty rows." in account


@FORMATS
def test_headers_named_like_the_querys_own_columns(fit, form):
    content = "c0,ok,g,v0,k0,t0,rowid,blank\n9,9,a,3,u,v,7,\n,,,,,,,\n9,9,a,5,w,x,7,\n"
    means, _ = means_and_account(fit, POISSON, content, f"{GAMMA} --column x=v0", form)
    assert means == pytest.approx({"a": 10 / 3})


def test_a_bad_row_is_placed_in_its_own_file(fit):
    Path("first.csv").write_text(COUNTS)
    Path("second.csv").write_text("x\n-1\n2\n-3\n")
    assert "second.csv, row 1 " in fit.refusal(POISSON, None, f"first.csv second.csv {GAMMA}")


def test_improper_groups_among_many(fit):
    sizes = [1 if g % 37 == 5 else 4 for g in range(100)]
    content = "g,x\n" + "".join(f"{g},{g + x}\n" for g, n in enumerate(sizes) for x in range(n))
    assert fit.groups(NORMAL, content, "--prior flat --by g") == {
        str(g): {"loc": g + 1.5, "count": 4, "shape": 1, "scale": 2.5} if n > 1 else None
        for g, n in enumerate(sizes)
    }


def test_a_row_off_the_simplex_is_left_out(fit):
    content = "a,b\n0.2,0.8\n0.5,0.6\n0.7,0.3\n0,1\n0.4,0.6\n"
    options = "--column x=a,b --prior flat"
    assert "row 2 " in fit.refusal("dirichlet(x|alpha)", content, options)
    result = fit.json("dirichlet(x|alpha)", content, f"{options} --skip-bad")
    assert result["posterior"]["sum_log_x"] == pytest.approx(np.log([0.056, 0.144]))


def test_bad_rows_of_vectors_are_left_out(fit):
    content, options = "a,b\n1,2\n-1,3\n4,0\n0.5,1\n2,2\n", "--column x=a,b --prior flat"
    assert "row 2 " in fit.refusal("multinomial(x|p)", content, options)
    result = fit.json("multinomial(x|p)", content, f"{options} --skip-bad")
    assert (result["skipped"], result["posterior"]["concentration"]) == (2, [8, 5])


def test_weighted_regressions_across_chunks(fit, monkeypatch):
    monkeypatch.setattr("conjsym.fitting.reading.table._CHUNK", 42)
    rng = np.random.default_rng(1)
    keys, rows, repeats = rng.integers(4, size=40), rng.normal(size=(40, 3)), rng.integers(1, 3, 40)
    content = "g,y,a,b,n\n" + "".join(
        f"{g},{y},{a},{b},{n}\n" for g, (y, a, b), n in zip(keys, rows, repeats, strict=True)
    )
    spec = "normal(y|dot(x,beta),sigma); covariate x"
    options = "--prior loc=[0,0],precision=[[1,0],[0,1]],shape=2,scale=2 --column x=a,b --by g"
    for key, group in enumerate(fit.json(spec, content, f"{options} --weights n")["groups"]):
        own = np.repeat(rows[keys == key], repeats[keys == key], axis=0)
        y, x = own[:, 0], own[:, 1:]
        ridge = np.linalg.solve(x.T @ x + np.eye(2), x.T @ y)
        marginal = stats.multivariate_t(shape=np.eye(len(y)) + x @ x.T, df=4)
        assert group["parameters"]["beta"]["mean"] == pytest.approx(ridge)
        assert group["log_evidence"] == pytest.approx(marginal.logpdf(y))
    assert "row 41 " in fit.refusal(spec, content + "0,1,oops,1,1\n", options)


@pytest.mark.parametrize(
    ("content", "row", "sums"),
    [
        ("g,x\na,3\nb,5\nTotal,8\n", 3, 1),
        ("g,x\na,3\nb,5\n,8\n", 3, 1),
        ("g,x\nAll,8\na,3\nb,5\n", 1, 1),
        ('x;g\r\n3;a\r\n5;b\r\n8;"Grand Total:"\r\n;\r\n', 3, 1),
        ("g,x\na,3\na total,3\nb,5\nb total,5\nTOTAL,8\n", 5, 3),
    ],
)
def test_a_row_of_totals_is_not_data(fit, content, row, sums):
    assert f"row {row} below the header is a total" in fit.refusal(POISSON, content, GAMMA)
    result = fit.json(POISSON, content, f"{GAMMA} --skip-bad")
    assert (result["skipped"], result["posterior"]) == (sums, {"shape": 10, "rate": 3})


def test_a_total_in_one_of_several_columns(fit):
    content, spec = "g,x,t\na,3,1.4\nb,5,2.4\nSum,4,3.8\n", "poisson(x|lam*t); covariate t"
    assert "column 't' has '3.8'" in fit.refusal(spec, content, GAMMA)


def test_a_total_at_the_end_of_a_long_file(fit):
    content = "g,x\n" + "North,2\n" * 70_000 + "Total,140000\n"
    assert "row 70001 " in fit.refusal(POISSON, content, f"{GAMMA} --by g")


@pytest.mark.parametrize(
    "content",
    [
        "g,x\nShell,3\nBP,5\nTotal,7\n",
        "g,x\na,3\nb,5\nc,8\n",
        "g,x\na,0\nb,4\nTotal,4\n",
        "g,x\nTotal knee,1\nPartial knee,1\nPartial knee,2\nTotal knee,3\n",
    ],
)
def test_what_only_resembles_a_total_is_data(fit, content):
    assert fit.json(POISSON, content, GAMMA)["rows"] == content.count("\n") - 1


def test_utf8_that_looks_odd_is_still_utf8(fit):
    assert list(fit.groups(POISSON, "region,x\n€5,1\nNorth,2\n", f"{GAMMA} --by region"))[1] == "€5"


@pytest.mark.parametrize("twin", ["ZÜRICH", "Zu\u0308rich"])
def test_keys_that_look_alike_are_pointed_out(fit, twin):
    printed = fit.run(POISSON, f"g,x\nZürich,1\n{twin},2\n", f"{GAMMA} --by g").out
    assert "in 2 groups" in printed
    assert "look alike" in printed


def test_a_known_constant_is_one_value(fit):
    options = "--prior flat --known s=[1,2]"
    assert "one value" in fit.refusal("normal(x|mu,s); known s", COUNTS, options)


def test_a_known_constant_named_like_a_method(fit):
    result = fit.json("normal(x|mu,mean); known mean", COUNTS, "--prior loc=0,scale=2,mean=2")
    assert result["posterior"] == pytest.approx({"loc": 11 / 6, "scale": 2 / 6**0.5, "mean": 2})
    assert result["parameters"]["mu"]["credibility"] == pytest.approx(5 / 6)


def test_saving_when_no_group_is_proper(fit):
    fit.run(NORMAL, "g,x\na,1\na,2\n", "--prior flat --by g --save p.json --format json")
    later = fit.groups(NORMAL, "g,x\na,3\na,6\n", "--prior p.json --by g")
    assert later["a"] == pytest.approx({"loc": 3, "count": 4, "shape": 1, "scale": 7})


@pytest.mark.parametrize("prior", ["--prior flat", "--prior flat --by g"])
def test_a_regression_on_several_terms(fit, prior):
    t, y = np.array([1, 2, 3, 4, 5, 6]), np.array([2.1, 3.9, 6.4, 7.7, 10.6, 11.5])
    content = "g,t,y\n" + "".join(f"A,{a},{b}\n" for a, b in zip(t, y, strict=True))
    table = fit.run("normal(y|a+b*t,s); covariate t", content, f"{prior} --format csv").out
    means = [float(row["mean"]) for row in csv.DictReader(io.StringIO(table))]
    assert means[:2] == pytest.approx(np.polyfit(t, y, 1)[::-1])


@pytest.mark.parametrize("which", range(3))
def test_improper_groups_of_version_1_carry_on_from_their_plain_sums(fit, which):
    saved = json.loads(Path(__file__).with_name("plain_sums_version_1.json").read_text())[which]
    Path("old.json").write_text(json.dumps(saved))
    head, before, after = "g,y,x,h\n", "B,1.5,1,0\nB,4.5,2,0\n", "B,5.5,3,1\nB,9,4,1\nB,9.5,5,0\n"
    at_once = fit.groups(saved["model"], head + before + after, "--by g --prior flat")["B"]
    carried = fit.groups(saved["model"], head + after, "--by g --prior old.json")["B"]
    assert carried == pytest.approx(at_once)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("g,x\nZA,1\nNA,2\n", ""),
        ('"g","x"\n"a",1\n"NA",2\n', ""),
        ("g,x\na,1\nNA,2\n", "--missing="),
    ],
)
def test_NA_may_be_a_name(fit, content, options):
    assert fit.groups(POISSON, content, f"{GAMMA} --by g {options}")["NA"]["shape"] == 4


def test_a_row_whose_other_numbers_do_not_add_up_is_no_total(fit):
    content = "damage,x,t\npartial,4,0.5\npartial,0,0.5\ntotal,1,1\n"
    assert fit.json("poisson(x|lam*t); covariate t", content, GAMMA)["rows"] == 3
    assert fit.json(POISSON, "g,x\nShell,3\nBP,4\nTotal,7\n", f"{GAMMA} --keep-totals")["rows"] == 3


def test_hidden_sheets_merged_keys_and_errors_in_a_workbook(fit):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["town", "x"], ["Zürich", 1.5], [None, 0.25], ["007", 2]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.copy_worksheet(book.active).sheet_state = "hidden"
    book.save("a.xlsx")
    assert fit.groups(WAITS, None, f"a.xlsx {GAMMA} --by town") == BY_TOWN
    book.active.append([None, "#REF!"])
    book.save("a.xlsx")
    assert "'#REF!'" in fit.refusal(WAITS, None, f"a.xlsx {GAMMA}")


def test_parquet_in_folders_with_headers_alike_and_durations(fit):
    import pyarrow as pa
    from pyarrow import parquet

    waits = pa.array([1, 2, 3], pa.duration("ms"))
    table = pa.table({"town": ["Zürich", "007", "Zürich"], "X": waits, "x": [1.5, 2, 0.25]})
    parquet.write_to_dataset(table, "parts", ["town"])
    Path("parts/_SUCCESS").touch()
    assert fit.groups(WAITS, None, f"parts {GAMMA} --by town") == BY_TOWN
    assert "duration" in fit.refusal(WAITS, None, f"parts {GAMMA} --column x=X")


def test_a_run_that_fails_saves_nothing_and_a_read_only_file_is_spared(fit):
    fit.run(POISSON, COUNTS, f"{GAMMA} --save s.json")
    before, again = Path("s.json").read_text(), "--prior s.json --save s.json"
    command = [sys.executable, "-m", "conjsym", "fit", POISSON, "data.csv", *again.split()]
    with open("/dev/full", "w") as full:
        assert subprocess.run(command, stdout=full, stderr=subprocess.PIPE).returncode
    Path("s.json").chmod(0o444)
    assert "read-only" in fit.run(POISSON, COUNTS, again, status=2).err
    assert Path("s.json").read_text() == before


def test_a_saved_fit_refuses_columns_that_have_changed_places(fit):
    spec, content = "poisson(x|lam*t); covariate t", "a,b\n1,2\n"
    fit.run(spec, content, f"{GAMMA} --column x=a,t=b --save s.json")
    assert "'b' was t" in fit.refusal(spec, content, "--prior s.json --column x=b,t=a")


def test_arms_are_compared_from_totals(fit):
    options = "--prior a=1,b=1 --by arm --from-totals --compare q --baseline A"
    groups = fit.json("bernoulli(x|q)", "arm,count,sum_x\nA,1,0\nB,1,1\n", options)["groups"]
    assert [group["probability_best"] for group in groups] == pytest.approx(
        [1 / 6, 5 / 6], abs=1e-4
    )
    assert groups[1]["difference"] == pytest.approx(1 / 3)


def test_the_evidence_of_rows_far_from_order_one(fit):
    rows = 1e9 + np.array([0.5, 1.5, -1])
    content = "x\n" + "\n".join(map(str, rows))
    found = fit.json("normal(x|mu,1)", content, "--prior loc=1e9,scale=2")["log_evidence"]
    assert found == pytest.approx(stats.multivariate_normal(cov=np.eye(3) + 4).logpdf(rows - 1e9))


def test_a_forecast_takes_a_regressions_headers(fit):
    rng = np.random.default_rng(0)
    t, g, y = rng.normal(size=12), np.arange(12) % 2, rng.normal(size=12)
    rows = "t,g,y\n" + "".join(f"{a},0{b},{c}\n" for a, b, c in zip(t, g, y, strict=True))
    line, options = (
        "normal(y|dot(x,b),s); covariate x",
        "--column x=1,t,factor(g) --prior flat --forecast",
    )
    expected = np.linalg.lstsq(np.c_[np.ones(12), t, g], y)[0] @ [1, 2, 1]
    for given in ("t=2,g=01", "x=[1,2,1]"):
        forecast = fit.json(line, rows, f"{options} {given}")["forecast"]
        assert forecast["mean"] == pytest.approx(expected)
    assert "takes t=VALUE,g=VALUE" in fit.refusal(line, rows, f"{options} t=2")
    assert "'c'" in fit.refusal(line, rows, f"{options} t=2,g=c")


def test_a_forecast_takes_a_covariate_named_like_a_keyword(fit):
    model, options = "poisson(x|r*lambda); covariate lambda", f"{GAMMA} --forecast lambda="
    result = fit.json(model, "x,lambda\n3,1\n", options + "2")
    assert_summarizes(result["forecast"], stats.nbinom(5, 1 / 2))
    assert "lambda" in fit.refusal(model, None, "data.csv " + options + "two")


def test_labels_give_the_size_of_an_even_prior(fit):
    result = fit.json("categorical(g|p)", "g\na\na\nc\n", "--prior concentration=1 --labels a,b,c")
    assert result["posterior"]["concentration"] == [3, 1, 2]
