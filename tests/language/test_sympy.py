"""SymPy expressions in, and out."""

import mpmath
import pytest
import sympy as sp
from pytest import approx
from scipy import stats as scipy_stats
from sympy import stats

import conjsym

x, m = sp.symbols("x m", real=True)
k = sp.Symbol("k", integer=True, nonnegative=True)
t, lam, s = sp.symbols("t lambda s", positive=True)
p, a = sp.symbols("p a")


def summary(derivation, rows):
    posterior = derivation.load().Prior.from_observations(rows)
    return [*posterior.mean(), *posterior.variance()]


@pytest.mark.parametrize(
    ("model", "data", "text", "rows"),
    [
        (lam**k * sp.exp(-lam) / sp.factorial(k), k, "poisson(k|lam)", [3, 0, 2]),
        (lam * sp.E ** (-lam * t), t, "exponential(t|lam)", [0.5, 2]),
        (sp.exp(-sp.Abs(x) / s) / (2.0 * s), x, "laplace(x|0,s)", [1, -2, 3, 1, 1]),
        (sp.Piecewise((1 / s, t < s), (0, True)), t, "uniform(t|0,s)", [1, 2, 3, 1, 1]),
        (s * sp.exp(-s * x) * sp.Heaviside(x), x, "exponential(x|s)", [0.5, 2]),
        (stats.Poisson("X", a), None, "poisson(x|a)", [3, 0, 2]),
        (stats.Normal("X", m, s), None, "normal(x|m,s)", [1, 2, 4, 8, 3, 3]),
        (stats.Bernoulli("X", p), None, "bernoulli(x|p)", [1, 0, 0]),
        (stats.Binomial("X", 5, p), None, "binomial(x|5,p)", [1, 4, 0]),
        (stats.Exponential("X", a), x, "exponential(x|a)", [0.5, 2]),
        (stats.Uniform("X", 0, s), None, "uniform(x|0,s)", [1, 2, 3, 1, 1]),
        (stats.Pareto("X", 1, a), None, "pareto(x|1,a)", [1.5, 2, 3]),
    ],
    ids=str,
)
def test_an_expression_is_the_same_model_as_its_text(model, data, text, rows):
    found = summary(conjsym.derive(model, data=data), rows)
    assert found == approx(summary(conjsym.derive(text), rows))


def test_clauses_say_what_assumptions_cannot():
    binomial = stats.Binomial("X", sp.Symbol("N"), p)
    prior = conjsym.derive(binomial, clauses="known N").load().Prior(a=1, b=1, N=10)
    assert prior.update([3, 4]).mean().p == approx(scipy_stats.beta(8, 14).mean())


@pytest.mark.parametrize(
    ("model", "data", "words"),
    [
        (sp.Function("f")(x, s), x, "function f"),
        (sp.exp(-sp.Symbol("a); import os") * t), t, "needs a name"),
        (s * sp.exp(-sp.Symbol("s") * t), t, "one name"),
        (sp.exp(-s * t), t, "propto"),
    ],
)
def test_a_bad_expression_is_refused(model, data, words):
    with pytest.raises(conjsym.SpecError, match=words):
        conjsym.derive(model, data=data)


def test_the_data_must_be_named():
    with pytest.raises(TypeError, match="data=x"):
        conjsym.derive(s * sp.exp(-s * t))


def test_the_formulas_are_in_the_users_symbols():
    found = conjsym.derive(lam**k * sp.exp(-lam) / sp.factorial(k), data=k)
    n, y = found.symbols["n"], found.symbols["y"]
    assert (found.S, found.eta, found.phi) == ((k,), (sp.log(lam),), lam)
    assert found.kernel == lam**y * sp.exp(-n * lam)
    assert sp.simplify(found.K - sp.gamma(y + 1) / n ** (y + 1)) == 0


@pytest.mark.parametrize(
    ("spec", "index", "ranges"),
    [
        ("bernoulli(x|q)", [5, 2], {"q": [0, 1]}),
        ("poisson(x|q); q < 3", [5, 7], {"q": [0, 3]}),
        ("uniform(x|0,q)", [5, 2], {"q": [0, 2, sp.oo]}),
        ("normal(x|q,1); q > 0", [5, 2], {"q": [0, sp.oo]}),
        ("gamma(x|q,1)", [3, 1], {"q": [0, 3, 40]}),
        ("normal(x|q,s)", [9, 3, 8], {"q": [-sp.oo, 0.3, sp.oo], "s": [0, 1, sp.oo]}),
    ],
)
def test_K_is_the_integral_of_the_kernel(spec, index, ranges):
    found = conjsym.derive(spec)
    names = [name for name in found.symbols if name[0] in "ny"]
    values = {found.symbols[name]: value for name, value in zip(names, index, strict=True)}
    kernel = sp.lambdify([found.symbols[n] for n in ranges], found.kernel.subs(values), "mpmath")
    with mpmath.workdps(8):
        total = mpmath.quad(kernel, *([float(end) for end in ends] for ends in ranges.values()))
    assert float(found.K.subs(values).evalf(8)) == approx(float(total), rel=1e-5)
