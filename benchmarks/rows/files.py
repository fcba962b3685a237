"""From a file to a table of posteriors, as whole processes."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import pandas as pd

from benchmarks.harness import Pair, faster, process, row
from benchmarks.rows.bulk import GROUPS, SIZE
from benchmarks.rows.commands import CONJSYM

PEER = """
import pandas as pd
from conjugate import distributions, models

totals = pd.read_csv("rows.csv").groupby("site")["x"].agg(["sum", "size"])
prior = distributions.Gamma(alpha=2, beta=1)
law = models.poisson_gamma(x_total=totals["sum"], n=totals["size"], prior=prior).dist
low, high = law.interval(0.95)
print(totals.assign(mean=law.mean(), sd=law.std(), low=low, high=high).to_csv())
"""
_FOLDER = TemporaryDirectory()


@row("`fit --by`, 10^7 CSV rows in 10^4 groups", faster(2), "pandas and conjugate-models")
def fit_by_group():
    rng, folder = np.random.default_rng(0), Path(_FOLDER.name)
    frame = pd.DataFrame({"site": rng.integers(GROUPS, size=SIZE), "x": rng.poisson(3, SIZE)})
    duckdb.from_df(frame).select("'s' || site AS site, x").write_csv(str(folder / "rows.csv"))
    options = "rows.csv", "--by", "site", "--prior", "shape=2,rate=1", "--format", "csv"
    ours = process(CONJSYM, "fit", "poisson(x|lam)", *options, cwd=folder)
    return Pair(ours, process(sys.executable, "-c", PEER, cwd=folder))
