"""Generated source: the same bytes on every run, and clean under a user's own linters."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from common import derive

PROJECT = Path(__file__).parents[1] / "pyproject.toml"
SPECS = [
    "poisson(x|lambda)",
    "binomial(k|n,p)",
    "normal(x|mu,sigma)",
    "normal(y|a+b*t,s); covariate t",
    "weibull(t|k,s); known k; censored c",
    "uniform(x|a,b)",
    "von_mises(x|mu,kappa)",
    "beta(x|a,b)",
    "poisson(x|lam); x >= 1; let zero = exp(-lam)",
    "p(x|N) = 1/N; x in 1..N; N in 1..",
    "p(x|w,lam) = w*[x == 0] + (1-w)*poisson(x|lam); 0 < w < 1",
    "bernoulli(z|w) * normal(x|mu,1); mu > 0",
    "L(t,d|lam) = lam^d*exp(-lam*t); t > 0; d in {0,1}; lam > 0",
    "categorical(x|p)",
    "multinomial(x|p)",
    "dirichlet(x|alpha)",
    "multi_normal(x|mu,Sigma)",
    "multi_normal(x|mu,s*C); known C; s > 0",
    "normal(y|dot(x,beta),sigma); covariate x",
    "wishart(S|nu,V); known nu",
    "von_mises_fisher(x|mu,kappa); known kappa",
    "categorical(x|p); p ~ dirichlet(a)",
    "poisson(x|lam); lam ~ gamma(a,b)",
    "poisson(x|lam); lam ~ lognormal(m,s)",
    "normal(x|mu,sigma); mu, sigma ~ jeffreys",
    "binomial(k|n,q); p(q) = w*beta(q|20,12) + (1-w)*beta(q|1,1)",
    "normal(x|mu,1); p(mu) = 0.3*[mu == 0] + 0.7*normal(mu|0,2)",
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    for number, spec in enumerate(SPECS):
        (folder / f"model_{number}.py").write_text(derive(spec).source(), encoding="utf-8")
    return folder


def python(*arguments, **options):
    result = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("seed", ["1", "2"])
def test_the_same_bytes_under_any_hash_seed(seed):
    script = (
        "import conjsym, json, sys;"
        "print(json.dumps([conjsym.derive(spec).source() for spec in sys.argv[1:]]))"
    )
    sources = json.loads(python("-c", script, *SPECS, env=os.environ | {"PYTHONHASHSEED": seed}))
    for spec, source in zip(SPECS, sources, strict=True):
        assert source == derive(spec).source(), spec


@pytest.mark.parametrize(
    "settings", [["--isolated"], ["--config", str(PROJECT)]], ids=["default", "ours"]
)
def test_ruff(folder, settings):
    assert "All checks passed" in python(
        "-m", "ruff", "check", "--output-format=concise", *settings, ".", cwd=folder
    )


def test_mypy(folder):
    printed = python("-m", "mypy", "--strict", "--ignore-missing-imports", ".", cwd=folder)
    assert f"no issues found in {len(SPECS)} source files" in printed


@pytest.mark.parametrize("spec", SPECS)
def test_only_numpy_and_scipy_are_imported(spec):
    imported = set()
    for node in ast.walk(ast.parse(derive(spec).source())):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    packages = {name.partition(".")[0] for name in imported}
    assert packages - sys.stdlib_module_names <= {"numpy", "scipy"}


def test_a_module_holds_its_model_and_no_code_for_others():
    source = derive("poisson(x|lam)").source()
    assert "poisson(x|lam)" in ast.get_docstring(ast.parse(source))
    assert "class _Gamma(" in source
    assert "class _Beta(" not in source
    assert "class _Numerical(" not in source
