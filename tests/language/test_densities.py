"""The named densities, as the parser reads them, against SciPy's."""

from itertools import product

import numpy as np
import pytest
from common import derive, module
from scipy import stats
from scipy.special import expit

from conjsym.algebra.evaluate import real_value
from conjsym.language.clauses import read_graph
from conjsym.language.densities import DENSITIES
from conjsym.language.parser import model_of

a, b, c, p = 2.3, 0.7, 1.9, 0.35
VALUES = {"a": a, "b": b, "c": c, "p": p, "K": 7}
SPELLINGS = {
    "bernoulli(x|p)": stats.bernoulli(p),
    "bernoulli(x|logit=b)": stats.bernoulli(expit(b)),
    "binomial(x|9,p)": stats.binom(9, p),
    "binomial(x|9,logit=b)": stats.binom(9, expit(b)),
    "poisson(x|a)": stats.poisson(a),
    "poisson(x|mean=a)": stats.poisson(a),
    "geometric(x|p)": stats.geom(p, -1),
    "geometric(x|logit=b)": stats.geom(expit(b), -1),
    "geometric(x|mean=a)": stats.geom(1 / (1 + a), -1),
    "negative_binomial(x|a,p)": stats.nbinom(a, p),
    "negative_binomial(x|a,logit=b)": stats.nbinom(a, expit(b)),
    "negative_binomial(x|a,mean=c)": stats.nbinom(a, a / (a + c)),
    "logarithmic(x|p)": stats.logser(p),
    "logarithmic(x|logit=b)": stats.logser(expit(b)),
    "hypergeometric(x|20,K,5)": stats.hypergeom(20, 7, 5),
    "beta_binomial(x|9,a,b)": stats.betabinom(9, a, b),
    "normal(x|a,b)": stats.norm(a, b),
    "normal(x|sd=b,mean=a)": stats.norm(a, b),
    "normal(x|a,var=b)": stats.norm(a, b**0.5),
    "normal(x|a,precision=b)": stats.norm(a, b**-0.5),
    "lognormal(x|a,b)": stats.lognorm(b, scale=np.exp(a)),
    "lognormal(x|a,var=b)": stats.lognorm(b**0.5, scale=np.exp(a)),
    "lognormal(x|a,precision=b)": stats.lognorm(b**-0.5, scale=np.exp(a)),
    "half_normal(x|b)": stats.halfnorm(scale=b),
    "half_normal(x|var=b)": stats.halfnorm(scale=b**0.5),
    "half_normal(x|precision=b)": stats.halfnorm(scale=b**-0.5),
    "exponential(x|a)": stats.expon(scale=1 / a),
    "exponential(x|scale=a)": stats.expon(scale=a),
    "exponential(x|mean=a)": stats.expon(scale=a),
    "gamma(x|a,b)": stats.gamma(a, scale=1 / b),
    "gamma(x|a,scale=b)": stats.gamma(a, scale=b),
    "gamma(x|a,mean=b)": stats.gamma(a, scale=b / a),
    "inverse_gamma(x|a,b)": stats.invgamma(a, scale=b),
    "chi_squared(x|a)": stats.chi2(a),
    "beta(x|a,b)": stats.beta(a, b),
    "weibull(x|a,b)": stats.weibull_min(a, scale=b),
    "weibull(x|a,rate=b)": stats.weibull_min(a, scale=1 / b),
    "rayleigh(x|b)": stats.rayleigh(scale=b),
    "rayleigh(x|var=b)": stats.rayleigh(scale=b**0.5),
    "rayleigh(x|precision=b)": stats.rayleigh(scale=b**-0.5),
    "maxwell(x|b)": stats.maxwell(scale=b),
    "pareto(x|b,a)": stats.pareto(a, scale=b),
    "lomax(x|b,a)": stats.lomax(a, scale=b),
    "uniform(x|b,a)": stats.uniform(b, a - b),
    "inverse_gaussian(x|a,b)": stats.invgauss(a / b, scale=b),
    "von_mises(x|b,a)": stats.vonmises(a, b),
    "laplace(x|a,b)": stats.laplace(a, b),
    "laplace(x|a,rate=b)": stats.laplace(a, 1 / b),
    "logistic(x|a,b)": stats.logistic(a, b),
    "gumbel(x|a,b)": stats.gumbel_r(a, b),
    "cauchy(x|a,b)": stats.cauchy(a, b),
    "student_t(x|c,a,b)": stats.t(c, a, b),
    "x ~ Gaussian(a, b)": stats.norm(a, b),
    "x ~ inv_gamma(a, b)": stats.invgamma(a, scale=b),
    "poisson(x|log_rate=b)": stats.poisson(np.exp(b)),
    "negative_binomial(x|a,odds=b)": stats.nbinom(a, b / (1 + b)),
    "weibull(x|a,multiplier=b)": stats.weibull_min(a, scale=b ** (-1 / a)),
    "logistic(x|a,rate=b)": stats.logistic(a, 1 / b),
    "student_t(x|c,a,precision=b)": stats.t(c, a, b**-0.5),
}

SHARES, COUNTS = np.array([0.2, 0.5, 0.3]), np.array([4.0, 0.0, 3.0])
U, V = np.array([0.4, 1.7, 2.5]), np.array([2.0, -1.0, 2.0]) / 3
S = np.array([[2.0, 0.3, -0.4], [0.3, 1.0, 0.2], [-0.4, 0.2, 1.5]])
W = np.array([[1.2, -0.5, 0.1], [-0.5, 3.0, 0.7], [0.1, 0.7, 0.9]])
ARRAY_SPELLINGS = {
    "categorical(x|p)": ({"x": 1, "p": SHARES}, stats.multinomial(1, SHARES).logpmf([0, 1, 0])),
    "multinomial(x|p)": ({"x": COUNTS, "p": SHARES}, stats.multinomial(7, SHARES).logpmf(COUNTS)),
    "dirichlet(x|a)": ({"x": SHARES, "a": U}, stats.dirichlet(U).logpdf(SHARES)),
    "multi_normal(x|m,S)": ({"x": U, "m": V, "S": S}, stats.multivariate_normal(V, S).logpdf(U)),
    "multi_normal(x|m,precision=S)": (
        {"x": U, "m": V, "S": S},
        stats.multivariate_normal(V, np.linalg.inv(S)).logpdf(U),
    ),
    "wishart(x|k,S); known k": ({"x": W, "k": 4.5, "S": S}, stats.wishart(4.5, S).logpdf(W)),
    "inverse_wishart(x|k,S); known k": (
        {"x": W, "k": 4.5, "S": S},
        stats.invwishart(4.5, S).logpdf(W),
    ),
    "von_mises_fisher(x|m,k); known k": (
        {"x": np.sqrt(SHARES), "m": V, "k": a},
        stats.vonmises_fisher(V, a).logpdf(np.sqrt(SHARES)),
    ),
}
SCALARS = [density for density in DENSITIES if density.kind in ("real", "integer", "angle")]
each_scalar = pytest.mark.parametrize("density", SCALARS, ids=lambda density: density.name)


def agrees(spec, law):
    density = model_of(read_graph(spec)).density
    for x in law.ppf([0.1, 0.6, 0.95]):
        values = {s: float((VALUES | {"x": x})[s.name]) for s in density.free_symbols}
        expected = law.pdf(x) if hasattr(law, "pdf") else law.pmf(x)
        assert float(real_value(density, values)) == pytest.approx(expected, rel=1e-11), spec


@pytest.mark.parametrize("spec", SPELLINGS)
def test_formula_agrees_with_scipy(spec):
    agrees(spec, SPELLINGS[spec])


def by_position(density):
    """The density's first spelling, which has no keywords: its arguments, and SciPy's law."""
    spec = next(spec for spec in SPELLINGS if spec.startswith(f"{density.name}("))
    return spec.partition("|")[2][:-1].split(","), SPELLINGS[spec]


@each_scalar
def test_aliases_and_the_names_of_arguments(density):
    values, law = by_position(density)
    for alias in density.aliases:
        agrees(f"{alias}(x|{','.join(values)})", law)
    for names in product(*((argument.name, *argument.synonyms) for argument in density.arguments)):
        named = [f"{name}={value}" for name, value in zip(names, values, strict=True)]
        agrees(f"{density.name}(x|{','.join(reversed(named))})", law)


@each_scalar
def test_support_agrees_with_scipy(density):
    values, law = by_position(density)
    model = model_of(read_graph(f"{density.name}(x|{','.join(values)})"))
    domain = model.space[model.data[0]]
    point = {s: VALUES[s.name] for s in model.parameters}
    low, high = (float(real_value(end, point)) for end in (domain.low, domain.high))
    if density.kind == "angle":  # SciPy repeats the turn along the whole line
        assert high - low == pytest.approx(2 * np.pi)
    else:
        assert (low, high) == pytest.approx(law.support())
    assert bool(model.data[0].is_integer) == hasattr(law, "pmf")


@pytest.mark.parametrize("spec", ARRAY_SPELLINGS)
def test_array_formula_agrees_with_scipy(spec):
    arguments, expected = ARRAY_SPELLINGS[spec]
    log_density = module(spec).Likelihood().formulas["log_density"]
    assert log_density(arguments | {"d": 3}) == pytest.approx(expected, rel=1e-11)


def test_every_density_and_keyword_is_compared():
    for density in DENSITIES:
        ours = [spec for spec in SPELLINGS | ARRAY_SPELLINGS if spec.startswith(f"{density.name}(")]
        assert ours, density.name
        for keyword in density.keywords:
            assert any(f"{keyword.name}=" in spec for spec in ours), (density.name, keyword)


@pytest.mark.parametrize(
    ("spec", "words"),
    [("normal(x|mu,sigma)", "sigma is the standard deviation"), ("geometric(x|p)", "from 0")],
)
def test_the_report_states_the_convention(spec, words):
    assert words in " ".join(str(derive(spec)).split())
