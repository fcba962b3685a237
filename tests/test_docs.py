"""The examples in the README and the docs run, and print what the pages say.

A page's blocks run in order, in one empty folder and one namespace. Python blocks are doctests,
or plain code that must not raise. In console blocks the `$ conjsym` commands run, and their output
is compared where the page shows any. `...` stands for anything.
"""

import doctest
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from scipy import stats

import conjsym

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
BLOCK = re.compile(r"^(`{3,})(\w*)\n(.*?)^\1$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working folder, whose modules can be imported and are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    for path in tmp_path.glob("*.py"):
        sys.modules.pop(path.stem, None)


def run_console(block):
    for command, shown in COMMAND.findall(block):
        if not command.startswith("conjsym "):
            continue
        done = subprocess.run(
            command, shell=True, capture_output=True, encoding="utf-8", timeout=120
        )
        printed = done.stdout + done.stderr
        refused = shown.startswith("conjsym: ")
        assert done.returncode in ((2,) if refused else (0, 3, 4)), f"{command}\n{printed}"
        if shown.strip():
            matches = doctest.OutputChecker().check_output(shown, printed, FLAGS)
            assert matches, f"{command}\n{printed}"


def run_python(block, names, page, line):
    sys.path_importer_cache.pop(os.getcwd(), None)  # a command may just have written a module
    if ">>>" not in block:
        exec(compile("\n" * line + block, page, "exec"), names)
        return
    test = doctest.DocTestParser().get_doctest(block, names, page.name, str(page), line)
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(report)
    names.update(test.globs)


def run_page(page):
    text, names = page.read_text(encoding="utf-8"), {}
    for found in BLOCK.finditer(text):
        _, language, block = found.groups()
        if language == "console":
            run_console(block)
        elif language in ("python", "pycon"):
            run_python(block, names, page, text.count("\n", 0, found.start(3)))
    return names


@each_page
def test_examples(page, folder):
    run_page(page)


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text(encoding="utf-8")))
    targets = re.findall(r"\]\((?!\w+:)([^)#]+)", prose)
    assert not [target for target in targets if not (page.parent / target).exists()]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert not [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme]


def test_the_readme_typesets_lines_of_a_derivation():
    blocks = BLOCK.findall(PAGES[0].read_text(encoding="utf-8"))
    [shown] = [block for _, language, block in blocks if language == "math"]
    page = conjsym.derive("poisson(x|lam)").report("markdown", brief=True)
    assert [line for line in shown.splitlines() if line.removesuffix(r" \\") not in page] == []


def test_the_horse_kicks_agree_with_scipy(folder):
    posterior = run_page(PAGES[0])["posterior"]
    assert (posterior.shape, posterior.rate) == (123, 201)
    rate, next_year = stats.gamma(123, scale=1 / 201), stats.nbinom(123, 201 / 202)
    assert posterior.mean().lam == pytest.approx(rate.mean(), rel=1e-12)
    assert posterior.interval(0.95).lam == pytest.approx(rate.interval(0.95), rel=1e-10)
    deaths = [0, 1, 2, 3, 4]
    assert posterior.predictive().pmf(deaths) == pytest.approx(next_year.pmf(deaths), rel=1e-10)
    assert posterior.predictive().interval(0.95) == next_year.interval(0.95)
