"""Generated source: the same bytes on every run, and clean under a user's own linters."""

import ast
import inspect
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from common import derive, module
from gallery_access import ENTRIES
from programs import PROGRAMS

from conjsym import runtime
from conjsym.cli import main
from conjsym.codegen.names import RESERVED
from conjsym.codegen.standalone import bundle

PROJECT = Path(__file__).parents[2] / "pyproject.toml"
NAMES = [f"household_income_{i}" for i in range(19)]
TERMS = " + ".join(f"effect_of_{name}*{name}" for name in NAMES)
LONG = f"normal(spending|base + {TERMS}, sigma); covariate {', '.join(NAMES)}"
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
    "normal(y|a+b*t,s); covariate t; let at_two = a + 2*b; let high = a + s; let zero = -a/b",
    "normal(y|a+dot(x,b),s); covariate x",
    "poisson(weights|lambda*mean*log); known mean; covariate log",
    LONG,
    *(program.spec for program in PROGRAMS.values()),
    "self[i] ~ poisson(lambda[rng[i]]*log[i]); lambda[sizes] ~ gamma(n, J); n ~ exponential(1)",
]
STANDALONE = {
    "shares": "beta(x|a,b)",
    "line": "normal(y|a+b*where,s); covariate where",
    "pumps": PROGRAMS["pumps"].spec,
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    for number, spec in enumerate(SPECS):
        (folder / f"model_{number}.py").write_text(derive(spec).source(), encoding="utf-8")
    for name, spec in STANDALONE.items():
        (folder / f"{name}.py").write_text(derive(spec).source(standalone=True), encoding="utf-8")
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


MISTAKES = """
from model_0 import Prior as Counts, statistics
from model_3 import Prior as Line

posterior = Counts(shape=2, rate=1).update(x=[3, 5], weights=[1, 2])
mean: float = posterior.mean().lambda_
double: float = 2 * posterior.shape + posterior.log_evidence(3) / 2
low, high = posterior.interval().lambda_
best = posterior.concatenate([posterior] * 2).sample(rng=0).lambda_.argmax()
print(round(low, 2), f"{high:.2f}", posterior.absorb(statistics(3)).predictive().mean() > 1)
s: str = posterior.mean().lambda_  # wrong
t: str = posterior.marginal("lambda").mean()  # wrong
u: str = posterior.rate  # wrong
posterior.mean().lam  # wrong
posterior.update(y=3)  # wrong
posterior.update(3, weight=2)  # wrong
posterior.logpdf(lam=2)  # wrong
posterior.rate = 2  # wrong
posterior.absorb(posterior)  # wrong
Counts(shape=2)  # wrong
statistics(k=3)  # wrong
Line.from_observations(y=[1, 2])  # wrong
Line.from_observations([1], [2]).predictive()  # wrong
"""


def test_mypy_passes_the_modules_and_catches_mistakes_in_their_use(folder):
    (folder / "mistakes.txt").write_text(MISTAKES)
    command = ["-m", "mypy", "--strict", "--ignore-missing-imports", "--follow-imports=silent"]
    files = [*map(str, folder.glob("*.py")), "mistakes.txt"]
    environment = os.environ | {"MYPYPATH": str(PROJECT.parent)}  # as an editable install hides it
    done = subprocess.run(
        [sys.executable, *command, *files],
        capture_output=True,
        text=True,
        cwd=folder,
        env=environment,
    )
    found = set(re.findall(r"^(.*):(\d+): error", done.stdout, re.MULTILINE))
    lines = enumerate(MISTAKES.splitlines(), 1)
    assert found == {("mistakes.txt", str(n)) for n, line in lines if "# wrong" in line}, (
        done.stdout
    )


def packages_of(source):
    imported = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            imported.add(node.module)
    return {name.partition(".")[0] for name in imported} - sys.stdlib_module_names


@pytest.mark.parametrize("spec", SPECS)
def test_a_standalone_module_has_the_same_classes_on_numpy_and_scipy_alone(
    spec, tmp_path, monkeypatch
):
    source = derive(spec).source(standalone=True)
    assert packages_of(source) <= {"numpy", "scipy"}
    assert packages_of(derive(spec).source()) <= {"conjsym", "numpy", "scipy"}
    alone = type(sys)("alone")
    monkeypatch.setitem(sys.modules, "alone", alone)
    exec(source, vars(alone))
    if derive(spec).prior:
        assert inspect.signature(alone.Prior.update) == inspect.signature(module(spec).Prior.update)
    if derive(spec).hierarchy:
        assert (
            alone.Posterior.hierarchy.formulas.keys()
            == module(spec).Posterior.hierarchy.formulas.keys()
        )


def test_standalone_modules_compute(folder):
    script = (
        "import pickle, line, shares;"
        "fitted = line.Prior.from_observations([1, 3, 5, 7, 9.5], where=[0, 1, 2, 3, 4]);"
        "assert pickle.loads(pickle.dumps(fitted)) == line.Prior.from_json(fitted.to_json());"
        "print(fitted.mean().b, shares.Prior.from_observations([0.2, 0.8] * 3).mean().a)"
    )
    slope, a = map(float, python("-c", script, cwd=folder).split())
    assert slope == pytest.approx(2.1)
    assert a == module("beta(x|a,b)").Prior.from_observations([0.2, 0.8] * 3).mean().a
    script = "import pumps; print(pumps.Posterior(y=[1, 4], t=[1, 2]).log_evidence())"
    expected = module(STANDALONE["pumps"]).Posterior(y=[1, 4], t=[1, 2]).log_evidence()
    assert float(python("-c", script, cwd=folder)) == expected


def test_the_runtime_can_be_one_file():
    names = []
    for node in ast.parse(bundle(runtime.__all__)[1]).body:
        names += [node.name] if hasattr(node, "name") else []
        for target in getattr(node, "targets", []):
            names += map(ast.unparse, getattr(target, "elts", [target]))
        names += [ast.unparse(node.target)] if isinstance(node, ast.AnnAssign) else []
    names += ["Hierarchy", "Posterior", "conditional", "gibbs"]
    names += ["MODEL", "Parameters", "Row", "Likelihood", "Statistics", "Prior", "statistics"]
    assert len(names) == len(set(names))


def test_no_known_constant_can_hide_a_method():
    bases = runtime.BasePrior, runtime.BaseStatistics
    offered = {name for base in bases for name in (*dir(base), *base.__annotations__)}
    assert {name for name in offered if not name.startswith("_")} <= RESERVED


@pytest.mark.parametrize("spec", SPECS)
def test_editors_are_shown_the_keywords_that_the_methods_take(spec):
    made, tree = module(spec), ast.parse(derive(spec).source())
    unpacked = {
        "Unpack[rt.RowOptions]": runtime.RowOptions,
        "Unpack[Covariates]": getattr(made, "Covariates", None),
    }
    for owner in (
        node for node in tree.body if getattr(node, "name", "") in ("Prior", "Statistics")
    ):
        for stub in owner.body[-1].body:
            given = stub.args
            shown = {each.arg for each in given.args[1:] + given.kwonlyargs}
            required = {each.arg for each in given.args[1 : len(given.args) - len(given.defaults)]}
            required |= {
                a.arg for a, d in zip(given.kwonlyargs, given.kw_defaults, strict=True) if not d
            }
            if keywords := given.kwarg and unpacked.get(ast.unparse(given.kwarg.annotation)):
                shown |= keywords.__annotations__.keys()
                required |= keywords.__required_keys__
            taken = inspect.signature(getattr(getattr(made, owner.name), stub.name)).parameters
            taken = {name: p for name, p in taken.items() if not name.startswith("_")}
            assert shown == taken.keys(), stub.name
            assert required == {name for name, p in taken.items() if p.default is p.empty}, (
                stub.name
            )


def test_modules_are_short_enough_to_review():
    sources = [derive(entry.spec).source() for entry in ENTRIES if derive(entry.spec).prior]
    lengths = [source.count("\n") for source in [*sources, derive(LONG).source()]]
    assert derive("poisson(x|lam)").source().count("\n") <= 120
    assert statistics.median(lengths) <= 160
    assert max(lengths) <= 400


@pytest.mark.parametrize("spec", ["poisson(x | lam)  # claims", SPECS[4], SPECS[11], LONG])
@pytest.mark.parametrize("standalone", [False, True])
def test_the_command_that_it_opens_with_writes_it_again(spec, standalone, capsys):
    source = derive(spec).source(standalone)
    opening = ast.get_docstring(ast.parse(source))
    assert (
        opening.index("The prior")
        < opening.index("The posterior")
        < opening.index("conjsym derive")
    )
    assert main(shlex.split(opening[opening.index("conjsym derive") :])[1:]) == 0
    assert capsys.readouterr().out == source


def test_a_module_for_another_runtime_says_how_to_write_it_again(tmp_path):
    (tmp_path / "old.py").write_text(
        derive("poisson(x|lam)").source().replace("version=1", "version=10")
    )
    done = subprocess.run(
        [sys.executable, "-c", "import old"], capture_output=True, text=True, cwd=tmp_path
    )
    assert "ImportError" in done.stderr
    assert main(shlex.split(done.stderr.splitlines()[-1])[1:]) == 0
    python("-c", "import old", cwd=tmp_path)
