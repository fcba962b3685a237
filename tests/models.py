"""Models of every kind, each beside its likelihood as written with SciPy."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

from bayes import POSITIVE, REAL, UNIT, Posterior
from numpy import exp, inf, log, sqrt
from scipy import stats
from scipy.special import expit, zeta


@dataclass(eq=False)
class Case:
    spec: str
    law: Callable  # from parameters and covariates by name to the distribution of x
    axes: dict
    x: list
    columns: dict = field(default_factory=dict)  # covariates, and the flag `censored`
    known: dict = field(default_factory=dict)

    def rows(self, part=slice(None)):
        return {name: values[part] for name, values in ({"x": self.x} | self.columns).items()}

    def log_density(self, x, censored=0, **values):
        law = self.law(**values)
        if censored:
            return law.logsf(x)
        return law.logpdf(x) if hasattr(law, "logpdf") else law.logpmf(x)

    def reference(self, rows):
        each = [dict(zip(rows, row, strict=True)) for row in zip(*rows.values(), strict=True)]
        return Posterior(
            lambda **point: sum(self.log_density(**row, **point) for row in each), self.axes
        )


def formula(pdf, cdf):
    return SimpleNamespace(logpdf=lambda x: log(pdf(x)), cdf=cdf)


def truncated(law, low, high=inf):
    """The law given low < x <= high."""
    mass = law.sf(low) - law.sf(high)
    height = law.logpdf if hasattr(law, "logpdf") else law.logpmf
    return SimpleNamespace(
        logpdf=lambda x: height(x) - log(mass), cdf=lambda x: (law.sf(low) - law.sf(x)) / mass
    )


def finite(values, weight):
    total = sum(map(weight, values))
    return formula(
        lambda x: weight(x) / total, lambda x: sum(weight(v) for v in values if v <= x) / total
    )


def inflated(w, law):
    """A point mass w at 0 beside a law."""
    height = law.pdf if hasattr(law, "pdf") else law.pmf
    at_zero = w if hasattr(law, "pdf") else w + (1 - w) * law.pmf(0)
    return formula(
        lambda x: at_zero if x == 0 else (1 - w) * height(x), lambda x: w + (1 - w) * law.cdf(x)
    )


COUNTS = [3, 0, 5, 1, 2, 7, 1, 4, 2, 0, 6, 2]
FROM_ONE = [3, 1, 5, 1, 2, 7, 1, 4, 2, 1, 6, 2]
BITS = [1, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0]
TIMES = [0.7, 2.9, 0.3, 1.4, 0.9, 2.2, 0.5, 1.8, 1.1, 0.4, 3.6, 1.3]
REALS = [1.7, -0.9, 0.3, 2.4, 0.8, -1.2, 0.5, 1.9, 1.1, -0.4, 3.1, 0.6]
SHARES = [0.71, 0.29, 0.93, 0.44, 0.62, 0.85, 0.15, 0.58, 0.77, 0.36, 0.9, 0.67]
DOSES = [0.5, -1.0, 0.2, 1.5, 0.9, -0.7, -0.3, 1.1, 0.1, 0.4, 1.8, -0.2]
TRIALS = [7, 3, 9, 4, 8, 12, 5, 6, 9, 2, 10, 11]
FLAGS = [0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0]
SIGNS = [0, 1, -1, 1, 1, 0, 1, -1, 1, 1, 0, 1]

# fmt: off
CLOSED_FORM = [
    Case("poisson(x|lam)", lambda lam: stats.poisson(lam), {"lam": POSITIVE}, COUNTS),
    Case("poisson(x|exp(eta))", lambda eta: stats.poisson(exp(eta)), {"eta": REAL}, COUNTS),
    Case("poisson(x|lam*t); covariate t", lambda lam, t: stats.poisson(lam * t),
         {"lam": POSITIVE}, COUNTS, {"t": TIMES}),
    Case("bernoulli(x|logit=e)", lambda e: stats.bernoulli(expit(e)), {"e": REAL}, BITS),
    Case("binomial(x|n,p)", lambda p, n: stats.binom(n, p), {"p": UNIT}, COUNTS, {"n": TRIALS}),
    Case("geometric(x|p)", lambda p: stats.nbinom(1, p), {"p": UNIT}, COUNTS),
    Case("negative_binomial(x|r,mean=m); known r", lambda m: stats.nbinom(2.5, 2.5 / (2.5 + m)),
         {"m": POSITIVE}, COUNTS, known={"r": 2.5}),
    Case("exponential(x|mean=m)", lambda m: stats.expon(0, m), {"m": POSITIVE}, TIMES),
    Case("weibull(x|k,s); known k", lambda s: stats.weibull_min(1.7, 0, s),
         {"s": POSITIVE}, TIMES, known={"k": 1.7}),
    Case("rayleigh(x|s)", lambda s: stats.rayleigh(0, s), {"s": POSITIVE}, TIMES),
    Case("lomax(x|2,a)", lambda a: stats.lomax(a, 0, 2), {"a": POSITIVE}, TIMES),
    Case("gumbel(x|mu,2)", lambda mu: stats.gumbel_r(mu, 2), {"mu": REAL}, REALS),
    Case("normal(x|mu,s); known s", lambda mu: stats.norm(mu, 1.3),
         {"mu": REAL}, REALS, known={"s": 1.3}),
    Case("normal(x|mu,sigma)", lambda mu, sigma: stats.norm(mu, sigma),
         {"mu": REAL, "sigma": POSITIVE}, REALS),
    Case("lognormal(x|mu,precision=tau)", lambda mu, tau: stats.lognorm(tau**-0.5, 0, exp(mu)),
         {"mu": REAL, "tau": POSITIVE}, TIMES),
    Case("p(x|t) = t*x^(t-1); 0 < x < 1; t > 0", lambda t: stats.beta(t, 1),
         {"t": POSITIVE}, SHARES),
]
TRUNCATED = [
    Case("poisson(x|lam); lam < 2.5", lambda lam: stats.poisson(lam), {"lam": (0, 2.5)}, COUNTS),
    Case("bernoulli(x|p); 0.2 < p < 0.6", lambda p: stats.bernoulli(p), {"p": (0.2, 0.6)}, BITS),
    Case("normal(x|mu,2); mu > 1", lambda mu: stats.norm(mu, 2), {"mu": (1, inf)}, REALS),
    Case("poisson(x|lam); x >= 1", lambda lam: truncated(stats.poisson(lam), 0),
         {"lam": POSITIVE}, FROM_ONE),
    Case("binomial(x|8,p); x >= 1", lambda p: truncated(stats.binom(8, p), 0),
         {"p": UNIT}, FROM_ONE),
    Case("exponential(x|lam); x < 4", lambda lam: stats.truncexpon(4 * lam, 0, 1 / lam),
         {"lam": POSITIVE}, TIMES),
    Case("normal(x|mu,1); x > 0", lambda mu: truncated(stats.norm(mu), 0),
         {"mu": (-8, 8)}, TIMES),
]
MOVING_SUPPORT = [
    Case("uniform(x|0,t)", lambda t: stats.uniform(0, t), {"t": (3.6, inf)}, TIMES),
    Case("uniform(x|a,b)", lambda a, b: stats.uniform(a, b - a),
         {"a": (-inf, -1.2), "b": (3.1, inf)}, REALS),
    Case("pareto(x|m,a)", lambda m, a: stats.pareto(a, 0, m),
         {"m": (0, 0.3), "a": POSITIVE}, TIMES),
    Case("p(x|t) = 2*exp(-2*(x-t)); x > t", lambda t: stats.expon(t, 0.5),
         {"t": (-inf, -1.2)}, REALS),
    Case("p(x|t) = 2*x/t^2; 0 < x < t", lambda t: stats.powerlaw(2, 0, t),
         {"t": (3.6, inf)}, TIMES),
]
INTEGER_PARAMETER = [
    Case("p(x|N) = 1/N; x in 1..N; N in 1..", lambda N: stats.randint(1, N + 1),
         {"N": range(1, 3000)}, FROM_ONE),
    Case("uniform(x|0,N); N in 1..", lambda N: stats.uniform(0, N), {"N": range(1, 3000)}, TIMES),
    Case("p(x|N) = 1/N; x in 0..; x < N; N in 1..", lambda N: stats.randint(0, N),
         {"N": range(1, 3000)}, COUNTS),
    Case("poisson(x|k/3); k in 1..", lambda k: stats.poisson(k / 3), {"k": range(1, 200)}, COUNTS),
    Case("hypergeometric(x|20,K,5)", lambda K: stats.hypergeom(20, K, 5),
         {"K": range(21)}, [2, 1, 3, 0, 2, 1]),
    Case("cauchy(x|mu,1); mu in {0,1}", lambda mu: stats.cauchy(mu), {"mu": [0, 1]}, REALS[:6]),
]
CENSORED = [
    Case("exponential(x|lam); censored censored", lambda lam: stats.expon(0, 1 / lam),
         {"lam": POSITIVE}, TIMES, {"censored": FLAGS}),
    Case("weibull(x|k,s); known k; censored censored", lambda s: stats.weibull_min(1.7, 0, s),
         {"s": POSITIVE}, TIMES, {"censored": FLAGS}, {"k": 1.7}),
]
PIECEWISE = [
    Case("p(x|w,lam) = w*[x == 0] + (1-w)*poisson(x|lam); 0 < w < 1",
         lambda w, lam: inflated(w, stats.poisson(lam)), {"w": UNIT, "lam": POSITIVE}, COUNTS),
    Case("p(x|w,r) = w*[x == 0] + (1-w)*exponential(x|r); 0 < w < 1",
         lambda w, r: inflated(w, stats.expon(0, 1 / r)), {"w": UNIT, "r": POSITIVE},
         [0.7, 0, 0.3, 1.4, 0, 2.2, 0.5, 1.8, 0, 0.4, 3.6, 1.3]),
    Case("p(x|w) = w*[x < 1] + (1-w)/3*[x >= 1]; 0 < x < 4; 0 < w < 1",
         lambda w: formula(lambda x: w if x < 1 else (1 - w) / 3,
                           lambda x: w * x if x < 1 else w + (1 - w) * (x - 1) / 3),
         {"w": UNIT}, TIMES),
]
PROPORTIONAL = [
    Case("p(x|t) propto exp(-t*x^4); t > 0", lambda t: stats.gennorm(4, 0, t**-0.25),
         {"t": POSITIVE}, DOSES),
    Case("p(x|t) propto exp(t*x); x in {-1,0,1}",
         lambda t: finite([-1, 0, 1], lambda x: exp(t * x)), {"t": REAL}, SIGNS),
    Case("p(x|s) propto x^(-s); x in 1..; s > 1",
         lambda s: formula(lambda x: x**-s / zeta(s), lambda x: 1 - zeta(s, x + 1) / zeta(s)),
         {"s": (1, inf)}, FROM_ONE),
]
REGRESSION = [
    Case("normal(x|b*t,s); covariate t", lambda b, s, t: stats.norm(b * t, s),
         {"b": REAL, "s": POSITIVE}, REALS, {"t": DOSES}),
    Case("normal(x|a+b*t,2); covariate t", lambda a, b, t: stats.norm(a + b * t, 2),
         {"a": REAL, "b": REAL}, REALS, {"t": DOSES}),
    Case("binomial(x|n,logit=a+b*t); covariate t; t in {0,1}",
         lambda a, b, n, t: stats.binom(n, expit(a + b * t)),
         {"a": (-6, 6), "b": (-7, 7)}, COUNTS, {"n": TRIALS, "t": BITS}),
]
NUMERICAL = [
    Case("logarithmic(x|p)", lambda p: stats.logser(p), {"p": UNIT}, FROM_ONE),
    Case("chi_squared(x|k)", lambda k: stats.chi2(k), {"k": POSITIVE}, TIMES),
    Case("normal(x|m,m)", lambda m: stats.norm(m, m), {"m": POSITIVE}, REALS),
    Case("normal(x|m,var=m)", lambda m: stats.norm(m, sqrt(m)), {"m": POSITIVE}, REALS),
    Case("gamma(x|a,b)", lambda a, b: stats.gamma(a, 0, 1 / b),
         {"a": POSITIVE, "b": POSITIVE}, TIMES),
    Case("beta(x|a,b)", lambda a, b: stats.beta(a, b), {"a": POSITIVE, "b": POSITIVE}, SHARES),
]
# fmt: on

CASES = [
    *CLOSED_FORM,
    *TRUNCATED,
    *MOVING_SUPPORT,
    *INTEGER_PARAMETER,
    *CENSORED,
    *PIECEWISE,
    *PROPORTIONAL,
    *REGRESSION,
    *NUMERICAL,
]
