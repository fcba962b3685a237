"""Hierarchical models, each with a program in SciPy that can draw it or score it.

In a program every value has a first axis of draws, and a number has a last axis of length 1.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy import stats as st
from scipy.special import expit, gammaln, multigammaln, xlogy


class Run:
    """Draws each variable that has no value, and scores those that have."""

    def __init__(self, values, count=1, rng=None):
        self.values, self.count, self.rng = dict(values), count, rng
        self.shapes, self.score = {}, np.zeros(count)

    def __call__(self, name, law, *plate):
        event = getattr(law, "event", ())
        self.shapes[name] = *plate, *event
        if name in self.values:
            value = np.reshape(self.values[name], (1, *(plate or [1]), *event))
            logs = law.logpmf(value) if hasattr(law, "logpmf") else law.logpdf(value)
            self.score = self.score + logs.sum(axis=-1)
        else:
            value = law.rvs((self.count, *(plate or [1])), random_state=self.rng)
        self.values[name] = value
        return value

    def __getitem__(self, name):
        return self.values[name].reshape(-1, *self.shapes[name])


def pick(members, index):
    members = np.broadcast_to(members, (max(len(members), len(index)), *members.shape[1:]))
    return members[np.arange(len(members))[:, None], index]


def gamma(shape, rate):
    return st.gamma(shape, scale=1 / rate)


def half(sd):
    return st.halfnorm(scale=sd)


class Dirichlet:
    def __init__(self, alpha):
        self.alpha, self.event = np.asarray(alpha, float), np.shape(alpha)[-1:]

    def rvs(self, size, random_state):
        parts = random_state.gamma(self.alpha, size=size + self.event) + 1e-300
        return parts / parts.sum(-1, keepdims=True)

    def logpdf(self, x):
        return gammaln(self.alpha.sum(-1)) + (xlogy(self.alpha - 1, x) - gammaln(self.alpha)).sum(
            -1
        )


class Categorical:
    def __init__(self, p):
        self.p = p

    def rvs(self, size, random_state):
        return (self.p.cumsum(-1)[..., :-1] < random_state.random(size)[..., None]).sum(-1)

    def logpmf(self, z):
        return np.log((self.p * (z[..., None] == np.arange(self.p.shape[-1]))).sum(-1))


class MultiNormal:
    def __init__(self, mean, covariance):
        self.mean, self.root = mean, np.linalg.cholesky(covariance)
        self.event = self.root.shape[-1:]

    def rvs(self, size, random_state):
        return self.mean + (self.root @ random_state.normal(size=(*size, *self.event, 1)))[..., 0]

    def logpdf(self, x):
        scores = (np.linalg.inv(self.root) @ (x - self.mean)[..., None])[..., 0]
        return st.norm.logpdf(scores).sum(-1) - np.linalg.slogdet(self.root)[1]


class InverseWishart:
    def __init__(self, df, scale):
        self.df, self.scale, self.event = df, scale, scale.shape

    def rvs(self, size, random_state):
        rows = MultiNormal(0, np.linalg.inv(self.scale)).rvs((*size, self.df), random_state)
        return np.linalg.inv(rows.mT @ rows)

    def logpdf(self, x):
        d, df = len(self.scale), self.df
        front = df / 2 * np.linalg.slogdet(self.scale / 2)[1] - multigammaln(df / 2, d)
        trace = np.einsum("...ii", np.linalg.solve(x, self.scale))
        return front - (df + d + 1) / 2 * np.linalg.slogdet(x)[1] - trace / 2


class Censored:
    """Each row is seen, or else known only to be past its value."""

    def __init__(self, law, seen):
        self.law, self.seen, self.rvs = law, seen, law.rvs

    def logpdf(self, t):
        return np.where(self.seen, self.law.logpdf(t), self.law.logsf(t))


@dataclass
class Program:
    spec: str
    run: Callable
    observed: tuple
    given: dict = field(default_factory=dict)

    def simulated(self, seed):
        """The data, and the unknowns that made them."""
        self.run(run := Run({}, rng=np.random.default_rng(seed)), **self.given)
        truth = {name: run[name][0] for name in run.shapes}
        return self.given | {name: truth.pop(name) for name in self.observed}, truth

    def scored(self, data, unknowns=(), count=1):
        run = Run(
            {n: data[n] for n in self.observed} | dict(unknowns), count, np.random.default_rng(1)
        )
        with np.errstate(all="ignore"):
            self.run(run, **self.given)
        return run


def _effective(weights):
    return weights.sum() ** 2 / (weights**2).sum()


@cache
def example(name):
    """Data and the unknowns that made them, typical enough for draws from the prior to reach."""
    program = PROGRAMS[name]
    made = (program.simulated(seed) for seed in range(100))
    return next(m for m in made if _effective(np.exp(program.scored(m[0], count=5000).score)) > 40)


@cache
def weighed_draws(name):
    """From the prior, weighed by the likelihood."""
    run = PROGRAMS[name].scored(example(name)[0], count=100_000)
    weights = np.exp(run.score)
    assert _effective(weights) > 300
    return run, weights


def two_states(name):
    """The data, and two values of the unknowns that the data allow."""
    (run, weights), (data, truth) = weighed_draws(name), example(name)
    return data, truth, {unknown: run[unknown][weights.argmax()] for unknown in truth}


PROGRAMS = {}
G, T = np.array([0, 0, 1, 1, 1, 2]), np.array([0.5, 1.0, 0.2, 1.5, 0.7, 2.0])
X = np.c_[np.ones(6), T - 1]


def program(spec, observed="y", **given):
    def register(run):
        PROGRAMS[run.__name__] = Program(spec, run, tuple(observed.split()), given)

    return register


@program("y[i] ~ poisson(lam[i]*t[i]); lam[i] ~ gamma(a, b); a ~ gamma(4, 2); b ~ gamma(3, 2)", t=T)
def pumps(_, t):
    lam = _("lam", gamma(_("a", gamma(4, 2)), _("b", gamma(3, 2))), 6)
    _("y", st.poisson(lam * t), 6)


@program(
    "y[j] ~ normal(theta[j], s[j]); theta[j] ~ normal(mu, tau); mu ~ normal(0, 1); "
    "tau ~ half_normal(1)",
    s=T + 1,
)
def schools(_, s):
    theta = _("theta", st.norm(_("mu", st.norm()), _("tau", half(1))), 6)
    _("y", st.norm(theta, s), 6)


@program("y[i] ~ binomial(5, p[i]); p[i] ~ beta(a, b); a ~ gamma(6, 2); b ~ gamma(6, 2)")
def surgical(_):
    _("y", st.binom(5, _("p", st.beta(_("a", gamma(6, 2)), _("b", gamma(6, 2))), 4)), 4)


@program("normal(y|mu, var=v); mu ~ normal(1, 2); v ~ inverse_gamma(4, 3)")
def semi_conjugate(_):
    _("y", st.norm(_("mu", st.norm(1, 2)), _("v", st.invgamma(4, scale=3)) ** 0.5), 5)


@program(
    "y[i] ~ normal(theta[g[i]], var=v[g[i]]); theta[j] ~ normal(mu, 1); "
    "v[j] ~ inverse_gamma(4, b); mu ~ normal(0, 1); b ~ gamma(8, 2)",
    g=G,
)
def unequal_variances(_, g):
    theta = _("theta", st.norm(_("mu", st.norm())), 3)
    v = _("v", st.invgamma(4, scale=_("b", gamma(8, 2))), 3)
    _("y", st.norm(theta[:, g], v[:, g] ** 0.5), 6)


@program(
    "y[i] ~ normal(a[g[i]] + b[g[i]]*t[i], s); a[j] ~ normal(a0, sa); b[j] ~ normal(b0, sb); "
    "a0 ~ normal(0, 1); b0 ~ normal(0, 1); s ~ gamma(9, 6); sa ~ half_normal(1); "
    "sb ~ half_normal(1)",
    g=G,
    t=T,
)
def rats(_, g, t):
    a = _("a", st.norm(_("a0", st.norm()), _("sa", half(1))), 3)
    b = _("b", st.norm(_("b0", st.norm()), _("sb", half(1))), 3)
    _("y", st.norm(a[:, g] + b[:, g] * t, _("s", gamma(9, 6))), 6)


@program(
    "y[i] ~ normal(a[g[i]], 1); a[j] ~ normal(b[h[j]], sa); b[k] ~ normal(c*u[k], sb); "
    "c ~ normal(0, 1); sa ~ half_normal(1); sb ~ half_normal(1)",
    g=G,
    h=np.array([1, 0, 1]),
    u=np.array([0.5, -1.0]),
)
def nested(_, g, h, u):
    b = _("b", st.norm(_("c", st.norm()) * u, _("sb", half(1))), 2)
    _("y", st.norm(_("a", st.norm(b[:, h], _("sa", half(1))), 3)[:, g]), 6)


@program(
    "y[i] ~ normal(dot(x[i], beta[g[i]]), 2); beta[j] ~ multi_normal(theta, S); "
    "theta ~ multi_normal(0, 1); S ~ inverse_wishart(9, S0)",
    g=G,
    x=X,
    S0=np.array([[4, 1.0], [1, 3]]),
)
def regressions(_, g, x, S0):
    centre, spread = _("theta", MultiNormal(0, np.eye(2))), _("S", InverseWishart(9, S0))
    _("y", st.norm((x * _("beta", MultiNormal(centre, spread), 3)[:, g]).sum(-1), 2), 6)


@program(
    "multi_normal(y|m, S); m ~ multi_normal(0, 1); S ~ inverse_wishart(9, S0)",
    S0=np.array([[8, 1.0], [1, 6]]),
)
def semi_conjugate_vector(_, S0):
    _("y", MultiNormal(_("m", MultiNormal(0, np.eye(2))), _("S", InverseWishart(9, S0))), 3)


@program(
    "y[i] ~ binomial(4, logit=dot(x[i], a) + b[i]); b[i] ~ normal(0, precision=tau); "
    "a ~ multi_normal(0, 1); tau ~ gamma(4, 2)",
    x=X,
)
def seeds(_, x):
    a, b = _("a", MultiNormal(0, np.eye(2))), _("b", st.norm(0, _("tau", gamma(4, 2)) ** -0.5), 6)
    _("y", st.binom(4, expit((x * a).sum(-1) + b)), 6)


@program(
    "y[i] ~ poisson(m[i]); let m[i] = exp(a + b*t[i] + e[g[i]]); e[j] ~ normal(0, s); "
    "a ~ normal(0, 0.5); b ~ normal(0, 0.5); s ~ uniform(0, 1)",
    t=T,
    g=G,
)
def salmonella(_, t, g):
    e = _("e", st.norm(0, _("s", st.uniform())), 3)
    _("y", st.poisson(np.exp(_("a", st.norm(0, 0.5)) + _("b", st.norm(0, 0.5)) * t + e[:, g])), 6)


@program(
    "c[i] ~ binomial(6, logit=m[i]); y[i] ~ binomial(6, logit=m[i] + delta[i]); "
    "m[i] ~ normal(0, 1); delta[i] ~ normal(d, s); d ~ normal(0, 1); s ~ half_normal(1)",
    "c y",
)
def blocker(_):
    m, delta = _("m", st.norm(), 3), _("delta", st.norm(_("d", st.norm()), _("s", half(1))), 3)
    _("c", st.binom(6, expit(m)), 3)
    _("y", st.binom(6, expit(m + delta)), 3)


@program(
    "y[i] ~ bernoulli(logit=b*theta[p[i]] - a[q[i]]); theta[j] ~ normal(0, 1); "
    "a[k] ~ normal(0, 1); b ~ half_normal(1)",
    p=G,
    q=np.array([0, 1, 0, 1, 0, 1]),
)
def rasch(_, p, q):
    logit = _("b", half(1)) * _("theta", st.norm(), 3)[:, p] - _("a", st.norm(), 2)[:, q]
    _("y", st.bernoulli(expit(logit)), 6)


@program(
    "y[i] ~ weibull(k, s[g[i]]); event d; s[j] ~ lognormal(0, 0.5); k ~ gamma(8, 6)",
    g=G,
    d=np.array([1, 0, 1, 1, 0, 1]),
)
def mice(_, g, d):
    law = st.weibull_min(_("k", gamma(8, 6)), scale=_("s", st.lognorm(0.5), 3)[:, g])
    _("y", Censored(law, d), 6)


@program(
    "normal(y|a - b*r^t, s); covariate t; a ~ normal(2, 1); b ~ normal(1, 1); "
    "r ~ uniform(0.2, 1); s ~ gamma(9, 9)",
    t=T,
)
def dugongs(_, t):
    curve = _("a", st.norm(2)) - _("b", st.norm(1)) * _("r", st.uniform(0.2, 0.8)) ** t
    _("y", st.norm(curve, _("s", gamma(9, 9))), 6)


@program(
    "y[i] ~ normal(b*x[i], 1); w[i] ~ normal(x[i], 1); x[i] ~ normal(m, 1); m ~ normal(0, 1); "
    "b ~ normal(1, 0.5)",
    "y w",
)
def measured_with_error(_):
    x = _("x", st.norm(_("m", st.norm())), 3)
    _("y", st.norm(_("b", st.norm(1, 0.5)) * x), 3)
    _("w", st.norm(x), 3)


@program("y[i] ~ poisson(lam*z[i]); z[i] ~ bernoulli(p); p ~ beta(2, 2); lam ~ gamma(6, 2)")
def zero_inflated(_):
    _("y", st.poisson(_("lam", gamma(6, 2)) * _("z", st.bernoulli(_("p", st.beta(2, 2))), 6)), 6)


@program(
    "y[i] ~ normal(mu[z[i]], s); z[i] ~ categorical(w); w ~ dirichlet(c); "
    "mu[k] ~ normal(m[k], 1); s ~ gamma(9, 6)",
    c=np.array([2.0, 3.0]),
    m=np.array([-1.0, 1.5]),
)
def eyes(_, c, m):
    means = pick(_("mu", st.norm(m), 2), _("z", Categorical(_("w", Dirichlet(c))), 5))
    _("y", st.norm(means, _("s", gamma(9, 6))), 5)


@program(
    "y[i] ~ normal(a + z*b*t[i], 1); z ~ bernoulli(0.4); a ~ normal(0, 1); b ~ normal(0, 2)", t=T
)
def selection(_, t):
    slope = _("z", st.bernoulli(0.4)) * _("b", st.norm(0, 2))
    _("y", st.norm(_("a", st.norm()) + slope * t), 6)


@program(
    "y[i] ~ poisson(a*[t[i] <= k] + b*[t[i] > k]); a ~ gamma(2, 1); b ~ gamma(4, 1); k in 1..5; "
    "p(k) propto 1",
    t=np.arange(1, 7),
)
def change_point(_, t):
    _(
        "y",
        st.poisson(
            np.where(t <= _("k", st.randint(1, 6)), _("a", gamma(2, 1)), _("b", gamma(4, 1)))
        ),
        6,
    )


@program(
    "y[i] ~ normal(a + b*(t[i] - k)*[t[i] > k], 1); a ~ normal(0, 1); b ~ normal(0, 2); "
    "k ~ uniform(0, 2)",
    t=T,
)
def stagnant(_, t):
    bend = np.maximum(t - _("k", st.uniform(0, 2)), 0)
    _("y", st.norm(_("a", st.norm()) + _("b", st.norm(0, 2)) * bend), 6)


@program("y[i] ~ binomial(N[g[i]], p); N[j] ~ poisson(lam); lam ~ gamma(8, 2); p ~ beta(4, 4)", g=G)
def abundance(_, g):
    sizes = _("N", st.poisson(_("lam", gamma(8, 2))), 3)
    _("y", st.binom(sizes[:, g], _("p", st.beta(4, 4))), 6)


@program(
    "y[i] ~ categorical(p[g[i]]); p[j] ~ dirichlet(a*m); a ~ gamma(6, 1)",
    g=G,
    m=np.array([0.5, 0.3, 0.2]),
)
def shares(_, g, m):
    _("y", Categorical(_("p", Dirichlet(_("a", gamma(6, 1))[..., None] * m), 3)[:, g]), 6)


@program("y[i] ~ uniform(0, top[g[i]]); top[j] ~ pareto(1, a); a ~ uniform(5, 9)", g=G)
def maxima(_, g):
    _("y", st.uniform(0, _("top", st.pareto(_("a", st.uniform(5, 4))), 3)[:, g]), 6)


@program(
    "y[i] ~ normal(b[i], 1); b[i] ~ normal(m, s); b[i] > 0; m ~ normal(0.5, 1); s ~ gamma(9, 9)"
)
def cut_prior(_):
    m, s = _("m", st.norm(0.5)), _("s", gamma(9, 9))
    _("y", st.norm(_("b", st.truncnorm(-m / s, np.inf, m, s), 3)), 3)


@program("y[i] ~ poisson(exp(u[g[i]])); u[j] ~ normal(0, s); s ~ half_normal(1)", g=G)
def log_linear(_, g):
    _("y", st.poisson(np.exp(_("u", st.norm(0, _("s", half(1))), 3)[:, g])), 6)


@program("cauchy(y|m, s); m ~ normal(0, 2); s ~ gamma(4, 3)")
def cauchy(_):
    _("y", st.cauchy(_("m", st.norm(0, 2)), _("s", gamma(4, 3))), 5)


@program("negative_binomial(y|r, p); r ~ gamma(6, 2); p ~ beta(6, 5)")
def overdispersed(_):
    _("y", st.nbinom(_("r", gamma(6, 2)), _("p", st.beta(6, 5))), 6)


@program(
    "y[i] ~ normal(b[i], 1); b[i] ~ normal(0, var=v[i]); v[i] ~ exponential(r); r ~ gamma(6, 6)"
)
def lasso(_):
    v = _("v", st.expon(scale=1 / _("r", gamma(6, 6))), 4)
    _("y", st.norm(_("b", st.norm(0, v**0.5), 4)), 4)
