"""Deriving, and whole processes."""

import json
import py_compile
import shutil
import statistics
import subprocess
import sys
import sysconfig
from pathlib import Path
from tempfile import TemporaryDirectory

import conjsym
from benchmarks.harness import Pair, Seconds, faster, process, row, within

CONJSYM = shutil.which("conjsym", path=sysconfig.get_path("scripts"))
DERIVE = (CONJSYM, "derive", "poisson(x|lam)")
IMPORT_SYMPY = process(sys.executable, "-c", "import sympy")


@row('`conjsym derive "poisson(x|lam)"`, whole process', within(2), "`import sympy`")
def command():
    return Pair(process(*DERIVE), IMPORT_SYMPY)


def _steps(format):
    @row(f"`--steps --format {format}`, whole process", within(1.5), "the plain command")
    def steps():
        return Pair(process(*DERIVE, "--steps", "--format", format), process(*DERIVE))


for name in ("text", "markdown", "latex", "html"):
    _steps(name)


@row("`conjsym --help`, whole process", None, "`import sympy`")
def help_text():
    return Pair(process(CONJSYM, "--help"), IMPORT_SYMPY)


def _unseen(summarize):
    printed = subprocess.check_output([sys.executable, "-m", "benchmarks.unseen"])
    return Seconds(summarize(json.loads(printed).values()))


@row("Derivation and source of an unseen model, median", faster(5), "`import sympy`")
def median_derivation():
    return Pair(lambda: _unseen(statistics.median), IMPORT_SYMPY)


@row("Derivation and source of an unseen model, worst", within(4), "`import sympy`")
def worst_derivation():
    return Pair(lambda: _unseen(max), IMPORT_SYMPY)


@row("Importing a generated module, whole process", faster(4))
def importing():
    folder = TemporaryDirectory()  # removed when the work that refers to it is dropped
    path = Path(folder.name, "counts.py")
    path.write_text(conjsym.derive("poisson(x|lam)").source(), encoding="utf-8")
    py_compile.compile(path, doraise=True)
    return Pair(
        lambda: process(sys.executable, "-c", "import counts", cwd=folder.name)(),
        process(sys.executable, "-c", "import conjugate.models"),
    )
