"""From a file to a table of posteriors, as whole processes; and from a frame."""

import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

import conjsym
from benchmarks.harness import Pair, faster, process, row, within
from benchmarks.rows.bulk import GROUPS, SIZE
from benchmarks.rows.commands import CONJSYM

PEER = "pandas and conjugate-models"
IMPORTS = """
import numpy as np
import pandas as pd
from conjugate import distributions, models
from scipy.special import gammaln
"""
RATES = """
totals = rows.groupby("site")["x"].agg(["sum", "size"])
prior = distributions.Gamma(alpha=2, beta=1)
posterior = models.poisson_gamma(x_total=totals["sum"], n=totals["size"], prior=prior)
law = posterior.dist
low, high = law.interval(0.95)
table = totals.assign(mean=law.mean(), sd=law.std(), low=low, high=high)
"""
EVIDENCE = """
factorials = gammaln(rows["x"] + 1).groupby(rows["site"]).sum()
evidence = gammaln(posterior.alpha) - posterior.alpha * np.log(posterior.beta) - factorials
print(table.assign(log_evidence=evidence).to_json(orient="index"))
"""
REGRESSION = """
from scipy import stats

prior = distributions.NormalInverseGamma(mu=np.zeros(4), delta_inverse=np.eye(4), alpha=2, beta=1)
x, y = rows[["one", "a", "b", "c"]].to_numpy(float), rows["y"].to_numpy()
posterior = models.linear_regression(X=x, y=y, prior=prior)
scale = np.sqrt(np.diag(posterior.delta_inverse) * posterior.beta / posterior.alpha)
law = stats.t(2 * posterior.alpha, posterior.mu, scale)
print(law.mean(), law.std(), law.interval(0.95))
"""
_FOLDER = TemporaryDirectory()


@cache
def counts_file() -> Path:
    rng, path = np.random.default_rng(0), Path(_FOLDER.name, "counts.csv")
    frame = pd.DataFrame({"site": rng.integers(GROUPS, size=SIZE), "x": rng.poisson(3, SIZE)})
    duckdb.from_df(frame).select("'s' || site AS site, x").write_csv(str(path))
    return path


def with_pandas(path: Path, script: str):
    return process(sys.executable, "-c", f"{IMPORTS}rows = pd.read_csv({str(path)!r}){script}")


def fit_rates(form: str):
    options = "--by", "site", "--prior", "shape=2,rate=1", "--format", form
    return process(CONJSYM, "fit", "poisson(x|lam)", counts_file(), *options)


@row("`fit --by`, 10^7 CSV rows in 10^4 groups", faster(2), PEER)
def fit_by_group():
    return Pair(fit_rates("csv"), with_pandas(counts_file(), f"{RATES}print(table.to_csv())"))


@row("`fit --by --format json`, the same with each group's evidence", faster(2), PEER)
def fit_with_evidence():
    return Pair(fit_rates("json"), with_pandas(counts_file(), RATES + EVIDENCE))


@row("`fit`, a regression on 4 columns of 10^7 CSV rows", faster(1.5), PEER)
def fit_regression():
    rng, path = np.random.default_rng(0), Path(_FOLDER.name, "regression.csv")
    frame = pd.DataFrame(rng.normal(size=(SIZE, 4)).round(4), columns=["y", "a", "b", "c"])
    duckdb.from_df(frame.assign(one=1)).write_csv(str(path))
    prior = f"loc=[0,0,0,0],precision={np.eye(4).tolist()},shape=2,scale=1"
    options = "--column", "x=one,a,b,c", "--prior", prior
    ours = process(CONJSYM, "fit", "normal(y|dot(x,beta),sigma); covariate x", path, *options)
    return Pair(ours, with_pandas(path, REGRESSION))


def _of_a_frame(kind):
    rng, scope = np.random.default_rng(0), {}
    sites = pd.Series([f"site {i}" for i in range(GROUPS)], dtype=kind)
    rows = pd.DataFrame(
        {"site": sites.array.take(rng.integers(GROUPS, size=SIZE)), "x": rng.poisson(3, SIZE)}
    )
    exec(IMPORTS, scope)  # noqa: S102
    options = {"prior": {"shape": 2, "rate": 1}, "by": "site"}
    return Pair(
        lambda: conjsym.fit("poisson(x|lam)", rows, **options).summary(),
        lambda: exec(RATES, scope | {"rows": rows}),  # noqa: S102
    )


@row("`conjsym.fit`, a frame of 10^7 rows in 10^4 groups with text labels", faster(2), PEER)
def fit_frame():
    return _of_a_frame("str")


@row("`conjsym.fit`, the same with categorical labels", faster(2), PEER)
def fit_categorical_frame():
    return _of_a_frame("category")


@row("Comparing 100 arms, with a baseline", within(1), "`import sympy`")
def compare_arms():
    wins = np.random.default_rng(0).binomial(5000, 0.1, 100)
    arms = pd.DataFrame({"arm": range(100), "count": 5000, "sum_x": wins})
    options = {"prior": {"a": 1, "b": 1}, "by": "arm", "from_totals": True}
    return Pair(
        lambda: conjsym.fit("bernoulli(x|q)", arms, **options).compare("q", baseline=0),
        process(sys.executable, "-c", "import sympy"),
    )
