"""Each example of docs/contributing.md works, with no change but to the one file that it names."""

import json
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from common import derive
from scipy import integrate, stats

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^```(?:py|jinja)\n\{?# (\S+).*?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
EXAMPLES = dict(EXAMPLE.findall((ROOT / "docs" / "contributing.md").read_text("utf-8")))


@pytest.fixture
def extended(tmp_path):
    """Adds one example to a copy of the package, and gives that copy's command."""
    shutil.copytree(ROOT / "conjsym", tmp_path / "conjsym")

    def run(*arguments):
        command = [sys.executable, "-m", "conjsym", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode in (0, 3), done.stderr
        return done.stdout

    def extend(name, after=""):
        path = tmp_path / "conjsym" / name.removeprefix("conjsym/")
        old = path.read_text("utf-8") if path.exists() else ""
        new = old.replace(after, after + EXAMPLES[name]) if after else old + EXAMPLES[name]
        path.write_text(new, "utf-8")
        return run

    return extend


def mean_under(kernel, high):
    moment = integrate.quad(lambda t: t * kernel(t), 0, high, epsabs=0)[0]
    return moment / integrate.quad(kernel, 0, high, epsabs=0)[0]


def test_a_named_density(extended, tmp_path):
    conjsym, rows = extended("conjsym/language/densities.py", "\nDENSITIES = (\n"), [0.5, 2.0, 7.0]
    assert "levy(x | scale)" in conjsym("list")
    conjsym("derive", "levy(x|c)", "-o", "levy.py")
    posterior = runpy.run_path(tmp_path / "levy.py")["Prior"].from_observations(rows)
    expected = mean_under(lambda c: stats.levy.pdf(rows, scale=c).prod(), np.inf)
    assert posterior.mean().c == pytest.approx(expected)


def test_an_integral(extended, tmp_path):
    conjsym, spec = (
        extended("conjsym/integrals/families.py"),
        "L(x|t) = sin(t)^x; x > 0; 0 < t < pi",
    )
    assert not derive(spec).to_dict()["prior"]["closed_form"]
    assert json.loads(conjsym("derive", spec, "--format", "json"))["prior"]["closed_form"]
    assert "Wallis's integral" in conjsym("derive", spec, "--steps")
    conjsym("derive", spec, "-o", "sines.py")
    posterior = runpy.run_path(tmp_path / "sines.py")["Prior"].from_observations([1.5, 2.0])
    total = integrate.quad(lambda t: np.sin(t) ** 3.5, 0, np.pi)[0]
    assert posterior.logpdf(1.0) == pytest.approx(np.log(np.sin(1.0) ** 3.5 / total))
    assert posterior.mean().t == pytest.approx(np.pi / 2)


def test_a_refutation(extended):
    conjsym = extended("conjsym/refutation/arguments.py")
    spec = "L(x|t) = exp(sin(x*t)); x > 0; t > 0"
    assert derive(spec).verdict == "undecided"
    result = json.loads(conjsym("derive", spec, "--format", "json"))
    assert result["verdict"] == "no_statistic"
    assert "a wave in x of frequency t" in result["reason"]


def test_a_format(extended, tmp_path):
    conjsym = extended("conjsym/templates/reports/org.org.j2")
    assert ",org," in conjsym("derive", "--help")
    conjsym("derive", "poisson(x|lam)", "--steps", "-o", "counts.org")
    page = (tmp_path / "counts.org").read_text("utf-8")
    assert "\n* The density\n" in page
    assert r"\(\lambda \)" in page
