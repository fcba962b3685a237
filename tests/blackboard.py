"""Numerical meanings for what a worked derivation displays, with none of conjsym's numerics.

Densities come from scipy.stats, and integrals, evidence and means from quadrature. The other
symbols mean what the page itself defines them to be.
"""

import inspect
from functools import reduce

import numpy as np
import sympy as sp
from scipy import special
from scipy import stats as st

from conjsym.algebra.functions import Equal
from conjsym.report.document import Call, Display, Figure, Integral, Relation

# The log-likelihood of one row, by gallery entry. Without one, the page's own density is used.
REFERENCES = {
    "bernoulli": lambda x, theta: st.bernoulli.logpmf(x, theta),
    "binomial": lambda k, N, theta: st.binom.logpmf(k, N, theta),
    "negative_binomial": lambda x, r, theta: st.nbinom.logpmf(x, r, theta),
    "geometric": lambda x, theta: st.geom.logpmf(x + 1, theta),
    "poisson": lambda x, lam: st.poisson.logpmf(x, lam),
    "poisson_exposure": lambda x, t, lam: st.poisson.logpmf(x, lam * t),
    "hypergeometric": lambda x, M: st.hypergeom.logpmf(x, 12, M, 2),
    "normal_mean": lambda x, mu, sigma: st.norm.logpdf(x, mu, sigma),
    "normal_mean_by_precision": lambda x, mu, tau: st.norm.logpdf(x, mu, tau**-0.5),
    "normal_variance": lambda x, mu, sigma2: st.norm.logpdf(x, mu, sigma2**0.5),
    "normal_precision": lambda x, mu, tau: st.norm.logpdf(x, mu, tau**-0.5),
    "normal": lambda x, mu, sigma: st.norm.logpdf(x, mu, sigma),
    "normal_gamma": lambda x, mu, tau: st.norm.logpdf(x, mu, tau**-0.5),
    "lognormal_mu": lambda x, mu, sigma: st.norm.logpdf(np.log(x), mu, sigma) - np.log(x),
    "lognormal": lambda x, mu, sigma: st.norm.logpdf(np.log(x), mu, sigma) - np.log(x),
    "exponential": lambda x, lam: st.expon.logpdf(x, 0, 1 / lam),
    "uniform": lambda x, theta: st.uniform.logpdf(x, 0, theta),
    "uniform_both": lambda x, a, b: st.uniform.logpdf(x, a, b - a),
    "pareto_shape": lambda x, c, k: st.pareto.logpdf(x, k, 0, c),
    "pareto_minimum": lambda x, c, k: st.pareto.logpdf(x, k, 0, c),
    "weibull_scale": lambda x, k, s: st.weibull_min.logpdf(x, k, 0, s),
    "gamma_rate": lambda x, k, lam: st.gamma.logpdf(x, k, 0, 1 / lam),
    "gamma_shape": lambda x, alpha, beta: st.gamma.logpdf(x, alpha, 0, 1 / beta),
    "gamma": lambda x, alpha, beta: st.gamma.logpdf(x, alpha, 0, 1 / beta),
    "inverse_gamma_scale": lambda x, k, s: st.invgamma.logpdf(x, k, 0, s),
    "beta": lambda x, a, b: st.beta.logpdf(x, a, b),
    "rayleigh": lambda x, sigma: st.rayleigh.logpdf(x, 0, sigma),
    "inverse_gaussian_shape": lambda x, mu, lam: st.invgauss.logpdf(x, mu / lam, 0, lam),
    "von_mises_direction": lambda x, mu, kappa: st.vonmises.logpdf(x, kappa, mu),
    "regression": lambda y, x, b, sigma: st.norm.logpdf(y, b * x, sigma),
    "censored_exponential": lambda t, c, lam: (st.expon.logsf if c else st.expon.logpdf)(
        t, 0, 1 / lam
    ),
    "censored_weibull": lambda t, c, k, s: (st.weibull_min.logsf if c else st.weibull_min.logpdf)(
        t, k, 0, s
    ),
    "poisson_log_rate": lambda x, eta: st.poisson.logpmf(x, np.exp(eta)),
    "bernoulli_logit": lambda x, eta: special.log_expit(eta if x else -eta),
    "truncated_poisson": lambda x, lam: st.poisson.logpmf(x, lam) - st.poisson.logsf(0, lam),
    "bounded_rate": lambda x, lam: st.poisson.logpmf(x, lam),
    "logarithmic": lambda x, theta: st.logser.logpmf(x, theta),
    "power": lambda x, theta: st.powerlaw.logpdf(x, theta),
    "quartic": lambda x, theta: st.gennorm.logpdf(x, 4, 0, theta**-0.25),
    "shifted_exponential": lambda x, lam, a: st.expon.logpdf(x, a, 1 / lam),
    "serial_numbers": lambda x, N: st.randint.logpmf(x, 1, N + 1),
    "maxwell": lambda v, a: st.maxwell.logpdf(v, 0, a),
    "laplace_scale": lambda x, mu, b: st.laplace.logpdf(x, mu, b),
    "gumbel_location": lambda x, mu, s: st.gumbel_r.logpdf(x, mu, s),
    "curved_normal": lambda x, theta: st.norm.logpdf(x, theta, theta),
    "survival": lambda t, d, lam: (st.expon.logpdf if d else st.expon.logsf)(t, 0, 1 / lam),
    "cauchy": lambda x, mu: st.cauchy.logpdf(x, mu),
    "student": lambda x, mu: st.t.logpdf(x, 4, mu),
    "laplace": lambda x, mu, b: st.laplace.logpdf(x, mu, b),
    "logistic": lambda x, mu: st.logistic.logpdf(x, mu),
    "weibull": lambda x, k, s: st.weibull_min.logpdf(x, k, 0, s),
    "negative_binomial_both": lambda x, r, theta: st.nbinom.logpmf(x, r, theta),
    "logistic_regression": lambda y, x, b: st.bernoulli.logpmf(y, special.expit(b * x)),
    "mixture": lambda x, w: np.log(w * st.norm.pdf(x) + (1 - w) * st.norm.pdf(x, 3)),
    "categorical": lambda x, theta: np.log(theta[x]),
    "multinomial": lambda x, theta: st.multinomial.logpmf(x, x.sum(), theta),
    "dirichlet": lambda x, alpha: st.beta.logpdf(x[0], alpha[..., :1], alpha[..., 1:]).reshape(
        (-1, 1) if alpha.ndim > 1 else ()
    ),
    **dict.fromkeys(
        ["multi_normal_mean", "multi_normal_covariance", "multi_normal"],
        lambda x, mu, Sigma: st.multivariate_normal.logpdf(x, mu, Sigma),
    ),
    "multi_normal_precision": lambda x, mu, Q: st.multivariate_normal.logpdf(
        x, mu, np.linalg.inv(Q)
    ),
    **dict.fromkeys(
        ["linear_regression", "linear_regression_known"],
        lambda y, x, beta, sigma: st.norm.logpdf(y, x @ beta, sigma),
    ),
    "wishart": lambda X, nu, V: st.wishart.logpdf(X, nu, V),
    "von_mises_fisher": lambda x, mu, kappa: st.vonmises_fisher.logpdf(x, mu, kappa),
    "multiple_logistic_regression": lambda y, x, beta: st.bernoulli.logpmf(
        y, special.expit(x @ beta)
    ),
}
REFERENCES |= {
    name: REFERENCES[likelihood]
    for likelihood, names in {
        "poisson": ["own_gamma", "own_exponential", "own_lognormal", "natural_base"],
        "bernoulli": ["jeffreys_base", "robust_mixture"],
        "normal": ["reference_normal"],
    }.items()
    for name in names
}
REFERENCES["spike_and_slab"] = lambda x, mu: st.norm.logpdf(x, mu)

# The model's own prior. The bases are the textbooks', which fix them only up to a constant.
PRIORS = {
    "own_gamma": lambda lam, a, b: st.gamma.pdf(lam, a, 0, 1 / b),
    "own_exponential": lambda lam, r: st.expon.pdf(lam, 0, 1 / r),
    "own_lognormal": lambda lam, mu, s: st.lognorm.pdf(lam, s, 0, np.exp(mu)),
    "natural_base": lambda lam: 1 / lam,
    "jeffreys_base": lambda theta: np.pi * st.beta.pdf(theta, 0.5, 0.5),
    "reference_normal": lambda sigma: 1 / sigma,
    "robust_mixture": lambda theta: 0.8 * st.beta.pdf(theta, 20, 12) + 0.2,
    "spike_and_slab": lambda mu: 0.5 * (mu == 0) + 0.5 * st.norm.pdf(mu, 0, 2),
}

_VALUES = {
    **{name: getattr(np, name) for name in ("log", "sin", "cos", "tanh", "floor")},
    **dict.fromkeys(["Add", "InOrder"], lambda *terms: sum(terms)),
    "Abs": np.abs,
    "atan2": np.arctan2,
    "Less": lambda a, b: 1.0 * (a < b),
    "AtMost": lambda a, b: 1.0 * (a <= b),
    "Equal": lambda a, b: 1.0 * (a == b),
    "Unequal": lambda a, b: 1.0 * (a != b),
    "Greatest": lambda *z: reduce(np.maximum, z),
    "Least": lambda *z: reduce(np.minimum, z),
    "LogGamma": special.gammaln,
    "Choose": special.binom,
    "BesselI": special.iv,
    "BesselK": special.kv,
    "Zeta": special.zeta,
    "Exprel": special.exprel,
    "Excess": np.subtract,
    "Ratio": np.divide,
    "GammaProbability": lambda k, a, b: special.gammainc(k, b) - special.gammainc(k, a),
    "NormalProbability": lambda a, b: special.ndtr(b) - special.ndtr(a),
}
_LOGS = {
    "exp": lambda z: z,
    "Gamma": special.gammaln,
    "Factorial": lambda z: special.gammaln(z + 1),
    "Beta": special.betaln,
}
_STEP = 1 / 48


def relations(document):
    """Every relation on the page, displayed or in a sentence."""
    for section in document.sections:
        for block in section.blocks:
            parts = block.lines if isinstance(block, Display) else block.parts
            yield from (part for part in parts if isinstance(part, Relation))


def rule(low, high, whole, depth):
    """Nodes and weights on an axis in front of `depth` others: the double-exponential rule."""
    shape = (-1,) + (1,) * depth
    if whole:
        nodes = low + np.arange(min(np.max(high - low) + 1, 20_000)).reshape(shape)
        return nodes, 1.0 * (nodes <= high)
    t = np.arange(-3.8, 3.8, _STEP).reshape(shape)
    v, dv = np.pi / 2 * np.sinh(t), np.pi / 2 * np.cosh(t) * _STEP
    match bool(np.isfinite(low).all()), bool(np.isfinite(high).all()):
        case True, True:
            return low + (high - low) * special.expit(v), (high - low) * dv / (2 + 2 * np.cosh(v))
        case True, False:
            return low + np.exp(v), np.exp(v) * dv
        case False, True:
            return high - np.exp(v), np.exp(v) * dv
    return np.sinh(v), np.cosh(v) * dv


class Blackboard:
    """A page's symbols at one random point: imagined rows, real rows, and parameters.

    A scope maps names to values. Its "rows" maps the names of row counts to those rows.
    """

    def __init__(self, document, notation, reference, seed):
        self.model, self.reference = notation.model, reference
        self.n, self.m, self.g, self.K = (notation[letter].name for letter in "nmgK")
        self.q = notation["q"].name
        self._own_symbols = bool(set(getattr(notation, "fields", ())) & set(self.model.knowns))
        self.symbols, self.calls = {}, {}
        self._named = [line.sides[1] for line in relations(document) if line.sign == "~"]
        for line in relations(document):
            if line.sign == ":=" and isinstance(left := line.sides[0], Call):
                self.calls.setdefault(left.args[0].name, line.sides)
            elif line.sign == ":=":
                self.symbols[left.name] = line.sides[1]
        self._rng = np.random.default_rng(seed)
        knowns = self._draw(self.model.knowns, {})
        truth = self._draw(self.model.parameters, knowns)
        rows = [self._row(truth, turn) for turn in range(12)]
        self.imagined, self.real = rows[:8], rows[8:]
        # Other parameters than made the rows, so that some rows may fall outside the support.
        point = self._draw(self.model.parameters, knowns)
        self.scope = self.with_rows(point | self._row(point, seed), self.imagined)
        self.after = self.with_rows(self.scope, rows)

    def with_rows(self, scope, imagined):
        rows = {self.n: imagined, self.m: self.real}
        return scope | {name: len(these) for name, these in rows.items()} | {"rows": rows}

    def _row(self, scope, turn):
        drawn = self._draw((*self.model.covariates, *self.model.observed), scope, turn)
        return {column.name: drawn[column.name] for column in self.model.columns}

    def _draw(self, symbols, scope, turn=None):
        for symbol in symbols:
            domain = self.model.space[symbol]
            low, high = (float(self.value(end, scope)) for end in (domain.low, domain.high))
            if np.isinf(low):
                low = min(-1.0, high - 3)
            if domain.discrete:
                # Rows take turns at the values, lest they all agree and the prior be improper.
                place = self._rng.integers(3, 6) if turn is None else turn
                value = low + place % min(high - low + 1, 7)
            else:
                span = high - low if np.isfinite(high) else 3
                value = low + span * self._rng.uniform(
                    *((0.2, 0.8) if turn is None else (0.05, 0.95))
                )
            scope = scope | {symbol.name: np.float64(value)}
        return scope

    def value(self, e, scope):
        name = type(e).__name__
        if isinstance(e, Figure):
            return float(e.name)
        if e.is_Symbol:
            if e.name.endswith("'"):
                knowns = {symbol.name: symbol for symbol in self.model.knowns}
                return self.updated(knowns.get(e.name[:-1], sp.Symbol(e.name[:-1])))
            return scope[e.name] if e.name in scope else self.value(self.symbols[e.name], scope)
        if e.is_Atom:
            return float(e)
        if isinstance(e, sp.Tuple):
            return np.array([self.value(item, scope) for item in e])
        if name == "OverRows" and e.args[0].name != "prod":
            return getattr(np, e.args[0].name)(self._by_row(self.value, e, scope), axis=0)
        if isinstance(e, Integral):
            return self._total(e, scope, self.log)
        if name in ("LogIntegral", "LogSum"):
            function, *ends = e.args
            whole = sp.Integer(name == "LogSum")
            total = Integral(
                sp.exp(function.expr, evaluate=False), *function.variables, *ends, whole
            )
            return np.log(self.value(total, scope))
        if name in _VALUES:
            return _VALUES[name](*(self.value(argument, scope) for argument in e.args))
        if name not in (*_LOGS, "Mul", "Times", "Pow", "Call", "OverRows"):
            raise NotImplementedError(f"{name} has no meaning on the blackboard yet")
        return np.exp(self.log(e, scope)).real

    def log(self, e, scope):
        """Complex, so that signs survive. In logs, a kernel's factors do not overflow."""
        name = type(e).__name__
        if name in ("Mul", "Times"):
            return sum(self.log(factor, scope) for factor in e.args)
        if name == "Pow":
            base, power = self.log(e.base, scope), self.value(e.exp, scope)
            return np.where(power == 0, 0, power * np.real(base) + 1j * (power * np.imag(base)))
        if name in _LOGS:
            return _LOGS[name](*(self.value(argument, scope) for argument in e.args))
        if name == "OverRows" and e.args[0].name == "prod":
            return sum(self._by_row(self.log, e, scope))
        if name == "Call":
            return self._call(e, scope)
        return np.log(self.value(e, scope) + 0j)

    def updated(self, symbol):
        """A hyperparameter after the real rows. A prior's own symbol has met no others."""
        if symbol not in self.model.knowns:
            return self.value(symbol, self.after)
        derived, textbook = self._named[:2]
        key = next(key for key, value in textbook.arguments if value == symbol)
        return self.value(dict(derived.arguments)[key], self.with_rows(self.scope, self.real))

    def _by_row(self, meaning, over, scope):
        return [meaning(over.args[1], scope | row) for row in scope["rows"][over.args[2].name]]

    def _total(self, integral, scope, log_integrand):
        integrand, variable, low, high, whole = integral.args
        depth = 0 if self.model.has_arrays else max(map(np.ndim, scope.values()))
        nodes, weights = rule(self.value(low, scope), self.value(high, scope), whole, depth)
        inner = scope | {variable.name: nodes}
        if isinstance(integrand, Integral):
            heights = self._total(integrand, inner, log_integrand)
        else:
            heights = np.exp(log_integrand(integrand, inner)).real
        # Only nodes that rounding has put on the boundary lack a value.
        total = np.sum(np.where(np.isfinite(heights), heights, 0) * weights, axis=0)
        for point in self._point_masses(integral):
            at, beside = (
                np.exp(log_integrand(integrand, scope | {variable.name: point + shift})).real
                for shift in (0, 1e-12)
            )
            total = total + at - beside
        return total

    def _point_masses(self, integral):
        if not any(call.args[0].name == self.q for call in integral.atoms(Call)):
            return []
        brackets = self.calls[self.q][1].atoms(Equal)
        return [float(*sp.solve(b.args[0] - b.args[1], integral.args[1])) for b in brackets]

    def log_likelihood(self, scope):
        if self.reference is None:
            assert not self.model.censoring, "a censored model needs a line in REFERENCES"
            density = self.calls["p" if self.model.distribution else "L"][1]
            support = [c for x in self.model.data for c in self.model.space[x].conditions(x)]
            return sum(self.log(factor, scope) for factor in (density, *support))
        return self.reference(
            *(scope[name] for name in inspect.signature(self.reference).parameters)
        )

    def _call(self, call, scope):
        head, arguments, _ = call.args
        if head.name in (self.g, self.K, self.q):
            formal, body = self.calls[head.name]
            values = (self.value(argument, scope) for argument in arguments)
            return self.log(body, scope | dict(zip(map(str, formal.args[1]), values, strict=True)))
        if head.name == "E" and call.args[2][0].name == self.n:
            return np.log(self._next_row(arguments[0]) / self._next_row(sp.S.One) + 0j)
        if head.name == "E":
            # In the prior's own symbols, the real rows are the only ones.
            start = self.with_rows(self.scope, []) if self._own_symbols else self.scope
            return np.log(self._joint(arguments[0], start) / self._joint(sp.S.One, start) + 0j)
        if arguments[0].name == "data":
            return np.log(self._joint(sp.S.One, self.scope)) - self.log(
                self.calls[self.K][0], scope
            )
        if arguments[0] in self.model.parameters and set(call.args[2]) <= set(self.model.knowns):
            return self.log(self.calls[self.q][0], scope)  # the model's own prior, before any rows
        if arguments[0] in self.model.parameters:
            return self.log(self._kernel() / self.calls[self.K][0], scope)
        if head.name == "p" and self.model.censoring:
            flag = self.model.censoring
            scope = scope | {flag.flag.name: 1 - flag.censored_value}
        return self.log_likelihood(scope)

    def _kernel(self):
        return self.calls[self.g][0] * self.calls.get(self.q, [1])[0]

    def _next_row(self, function):
        """The total, over the parameters and one more count, of a function times their kernel."""
        [x] = self.model.data
        row = Integral(function * Call.of("p", [x]), x, sp.S.Zero, sp.Integer(200), sp.S.One)
        return self.value(
            Integral(self._kernel() * row, *self.calls[self.K][1].args[1:]), self.scope
        )

    def _joint(self, function, start):
        """The total of a function times the prior's kernel times the real rows' likelihood."""

        def log_integrand(_, scope):
            point = start | {p.name: scope[p.name] for p in self.model.parameters}
            likelihood = sum(self.log_likelihood(point | row) for row in self.real)
            return self.log(function * self._kernel(), point) + likelihood

        # The limits are those after the rows, which keeps a moving support's jump at an end.
        return self._total(self.calls[self.K][1], self.after, log_integrand)
