"""`conjsym fit` on models that keep their rows. Expected values are worked by linear algebra."""

import csv
import io
import json

import numpy as np
import pytest
from scipy import stats

from conjsym.cli import main

pytest.importorskip("duckdb")

MODEL = "y[i] ~ normal(theta[g[i]], 1); theta[j] ~ normal(b*u[j], s); b ~ normal(0, 3)"
ROWS = "county,y,u\nWolf,1.0,2\n10,2.5,-1\nWolf,-0.5,2\n9,4,0.5\n"
OPTIONS = "--column g=county --known s=2"


@pytest.fixture
def fit(tmp_path, capsys):
    def run(spec, rows, options, status=0):
        (tmp_path / "rows.csv").write_text(rows, "utf-8")
        code = main(["fit", spec, str(tmp_path / "rows.csv"), *options.split()])
        printed = capsys.readouterr()
        assert code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_labels_are_groups_and_a_groups_column_is_repeated_in_its_rows(fit):
    found = json.loads(fit(MODEL, ROWS, f"{OPTIONS} --format json"))
    y, g, u = np.array([1, 2.5, -0.5, 4]), [2, 0, 2, 1], np.array([-1, 0.5, 2])
    prior = 4 * np.eye(3) + 9 * np.outer(u, u)
    of_rows = prior[g][:, g] + np.eye(4)
    assert found["labels"] == {"j": ["10", "9", "Wolf"]}
    assert found["parameters"]["theta"]["mean"] == pytest.approx(
        prior[:, g] @ np.linalg.solve(of_rows, y)
    )
    assert found["log_evidence"] == pytest.approx(stats.multivariate_normal(cov=of_rows).logpdf(y))


def test_whole_numbers_are_labels_in_their_own_order(fit):
    rows = list(
        csv.reader(io.StringIO(fit(MODEL, ROWS.replace("Wolf", "2024"), f"{OPTIONS} --format csv")))
    )
    assert [row[0] for row in rows] == ["parameter", "theta[9]", "theta[10]", "theta[2024]", "b"]


def test_rows_may_have_names_and_a_new_one_is_forecast(fit):
    spec = "y[i] ~ poisson(lam[i]*t[i]); lam[i] ~ gamma(2, 1)"
    table = fit(spec, "pump,y,t\nA,3,1\n\nB,0,3\n", "--column i=pump --forecast t=4")
    means = {line[:6]: float(line[6:].split()[0]) for line in table.splitlines()[-3:]}
    assert means == pytest.approx({"lam[A]": 5 / 2, "lam[B]": 2 / 4, "next y": 8}, rel=0.02)


def test_nested_groups_and_categories(fit):
    spec = "y[i] ~ categorical(p[h[g[i]]]); p[k] ~ dirichlet(1)"
    found = json.loads(fit(spec, "y,g,h\nno,a,X\nyes,b,X\nyes,c,Y\nno,a,X\n", "--format json"))
    np.testing.assert_allclose(found["parameters"]["p"]["mean"], [[3 / 5, 2 / 5], [1 / 3, 2 / 3]])


@pytest.mark.parametrize(
    ("rows", "options", "words"),
    [
        (
            ROWS + "9,1,7\n",
            OPTIONS,
            "row 5 below the header: column 'u' differs from the first row of the group '9'",
        ),
        (ROWS + ",1,7\n", OPTIONS, "row 5 below the header: column 'county' is missing"),
        (ROWS + "9,many,0.5\n", OPTIONS, "column 'y' has 'many'"),
        (ROWS + "Total,7,3.5\n", OPTIONS, "is a total"),
        (ROWS, "--column g=county", "s is missing: give it with --known"),
        (ROWS, f"{OPTIONS} --by county", "takes no --by"),
        (ROWS, f"{OPTIONS} --prior flat", "takes no --prior"),
        ("county,y,u\n", OPTIONS, "no rows"),
    ],
)
def test_bad_input_is_named(fit, rows, options, words):
    assert words in fit(MODEL, rows, options, status=2)


def test_an_impossible_row_is_named_by_its_place(fit):
    words = fit("y[i] ~ poisson(a[i]); a[i] ~ gamma(2, 1)", "y\n1\n-2\n", "", status=2)
    assert "row 2 below the header: the data are impossible" in words


def test_a_picture(fit, tmp_path):
    pytest.importorskip("matplotlib")
    fit(MODEL, ROWS, f"{OPTIONS} --plot {tmp_path / 'groups.png'}")
    assert (tmp_path / "groups.png").read_bytes().startswith(b"\x89PNG")
