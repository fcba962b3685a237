"""The generator. A seed fixes a case's shape; its unit and its origin can be changed apart."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special, stats

INF = np.inf
LOG_ROOT_TAU = np.log(2 * np.pi) / 2


class _Laplace(type(stats.laplace)):
    def _logpdf(self, x):  # SciPy's underflows
        return -np.abs(x) - np.log(2)


LAPLACE = _Laplace()


def log_normal(deviation, sd):
    return -np.log(sd) - (deviation / sd) ** 2 / 2 - LOG_ROOT_TAU


@dataclass
class Parameter:
    name: str
    kind: str  # location, positive or share
    truth: float
    unit: float
    origin: float = 0.0
    prior: object = None  # a frozen distribution of SciPy's
    low: float = -INF
    high: float = INF


@dataclass
class Case:
    likelihood: str
    parameters: list
    rows: dict  # the observed column comes first
    log_density: object  # of one row's values, and then the parameters
    cdf: object
    clauses: list = field(default_factory=list)
    weights: np.ndarray = None
    let: object = None

    @property
    def spec(self):
        return "; ".join([self.likelihood, *self.clauses])

    def log_prior(self, *point):
        pairs = zip(self.parameters, point, strict=True)
        return sum(p.prior.logpdf(np.float64(x)) for p, x in pairs if p.prior)

    def log_likelihood(self, *point):
        rows = zip(self.weights, *self.rows.values(), strict=True)
        return sum(w * self.log_density(*row, *point) for w, *row in rows if w)


def _normal(likelihood, parameters, rows, deviation, sd):
    return Case(
        likelihood,
        parameters,
        rows,
        lambda *values: log_normal(deviation(*values), sd(*values)),
        lambda *values: special.ndtr(np.float64(deviation(*values) / sd(*values))),
    )


def _likelihood(rng, unit, origin, n):
    noise, waits, sizes = rng.normal(size=n), rng.exponential(size=n), rng.uniform(0.5, 2, n)
    mu, s = (
        Parameter("mu", "location", origin, unit, origin),
        Parameter("s", "positive", unit, unit),
    )
    rate, x = Parameter("r", "positive", 1 / unit, 1 / unit), {"x": origin + unit * noise}
    match rng.integers(12):
        case 0:
            spec = f"normal(x|mu,{unit!r})"
            return _normal(spec, [mu], x, lambda x, mu: x - mu, lambda *_: unit)
        case 1:
            spec = f"normal(x|{origin!r},s)"
            return _normal(spec, [s], x, lambda x, s: x - origin, lambda x, s: s)
        case 2 | 3:
            return _normal("normal(x|mu,s)", [mu, s], x, lambda x, mu, s: x - mu, lambda *v: v[-1])
        case 4:
            clock = origin + 60 * unit * np.arange(n)
            rows = {"y": clock + unit * (2 + noise), "t": clock}
            parameters = [Parameter("m", "location", 2 * unit, unit), s]
            spec = "normal(y|t+m,s); covariate t"
            return _normal(spec, parameters, rows, lambda y, t, m, s: (y - t) - m, lambda *v: v[-1])
        case 5:
            reach = 10.0 ** int(rng.integers(7))
            t = unit * reach * (sizes if rng.random() < 0.5 else 1 + sizes / reach)
            rows = {"y": 3 * t + unit * noise, "t": t}
            parameters = [Parameter("b", "location", 3, 1 / reach, 3), s]
            spec = "normal(y|b*t,s); covariate t"
            return _normal(spec, parameters, rows, lambda y, t, b, s: y - b * t, lambda *v: v[-1])
        case 6:
            level = 10.0 ** int(rng.integers(-1, 4))
            rate.truth = rate.unit = level / unit
            return Case(
                "poisson(x|r*t); covariate t",
                [rate],
                {"x": 1.0 * rng.poisson(level * sizes), "t": unit * sizes},
                lambda x, t, r: x * np.log(r * t) - r * t - special.gammaln(x + 1),
                lambda x, t, r: stats.poisson.cdf(x, np.float64(r * t)),
            )
        case 7:
            return Case(
                "exponential(x|r)",
                [rate],
                {"x": unit * waits},
                lambda x, r: np.log(r) - r * x,
                lambda x, r: -np.expm1(-r * x),
            )
        case 8:
            chance = 10 ** rng.uniform(-3, 0)
            return Case(
                "binomial(x|20,q)",
                [Parameter("q", "share", chance, 1)],
                {"x": 1.0 * rng.binomial(20, chance, n)},
                lambda x, q: np.log(special.comb(20, x)) + x * np.log(q) + (20 - x) * np.log1p(-q),
                lambda x, q: stats.binom.cdf(x, 20, np.float64(q)),
            )
        case 9:
            return Case(
                "uniform(x|0,s)",
                [s],
                {"x": unit * rng.random(n)},
                lambda x, s: np.where(s >= x, -np.log(s), -INF),
                lambda x, s: np.minimum(x / s, 1),
            )
        case 10:
            return Case(
                "weibull(x|2,s)",
                [s],
                {"x": unit * np.sqrt(waits)},
                lambda x, s: np.log(2 * x / s**2) - (x / s) ** 2,
                lambda x, s: -np.expm1(-((x / s) ** 2)),
            )
    return Case(
        "lognormal(x|mu,s)",
        [
            Parameter("mu", "location", np.log(unit), 1, np.log(unit)),
            Parameter("s", "positive", 1, 1),
        ],
        {"x": unit * np.exp(noise)},
        lambda x, mu, s: log_normal(np.log(x) - mu, s) - np.log(x),
        lambda x, mu, s: special.ndtr(np.float64((np.log(x) - mu) / s)),
    )


def _prior(rng, p):
    """Its text and its distribution. Half of the time it is far from the rows, or far too tight."""
    off = 10 ** rng.uniform(-3, 3) if rng.random() < 0.5 else 1.0
    shape, choice = float(rng.choice([0.5, 2, 30])), int(rng.integers(5))
    if p.kind == "share":
        middle, sd = round(rng.uniform(0.1, 0.9), 2), min(off, 1)
        if choice < 3:
            return f"beta({shape},{off!r})", stats.beta(shape, off)
        return f"normal({middle},{sd!r})", stats.norm(middle, sd)
    if p.kind == "location":
        middle, spread = (
            float(p.truth + p.unit * off * rng.normal()),
            p.unit * 10 ** rng.uniform(-2, 3),
        )
        name, law = [
            ("normal(", stats.norm), ("laplace(", LAPLACE), ("cauchy(", stats.cauchy),
            ("student_t(3,", stats.t), ("logistic(", stats.logistic),
        ][choice]  # fmt: skip
        return f"{name}{middle!r},{spread!r})", law(*[3] * (choice == 3), middle, spread)
    size = float(p.truth * off)
    return [
        (f"gamma({shape},{shape / size!r})", stats.gamma(shape, scale=size / shape)),
        (f"lognormal({float(np.log(size))!r},{1 / shape!r})", stats.lognorm(1 / shape, scale=size)),
        (f"half_normal({size!r})", stats.halfnorm(scale=size)),
        (f"inverse_gamma({shape},{shape * size!r})", stats.invgamma(shape, scale=shape * size)),
        (f"student_t(3,0,{size!r})", stats.t(3, 0, size)),
    ][choice]


def case_of(seed, factor=1.0, shift=0.0):
    """With its unit multiplied by the factor, and its origin moved by so many units."""
    rng = np.random.default_rng(seed)
    unit = float(10.0 ** rng.integers(-9, 10) * factor)
    origin = float(unit * (shift + rng.choice([0, 0, 170, 1e4, 1e6, 1e9])))
    case = _likelihood(rng, unit, origin, 4)
    has_priors = rng.random() < 0.75
    rows = rng.choice([0, 1, 4, 4, 12, 100, 1e4, 1e6, 1e9][0 if has_priors else 4 :])
    case.weights = np.full(4, rows // 4) + (np.arange(4) < rows % 4)
    for p in case.parameters:
        p.low, p.high = {"location": (-INF, INF), "positive": (0, INF), "share": (0, 1)}[p.kind]
        if has_priors:
            text, p.prior = _prior(rng, p)
            case.clauses.append(f"{p.name} ~ {text}")
        if rng.random() < 0.2:  # a bound, which the rows may or may not press against
            step = rng.normal()
            if p.kind == "location":
                p.low = float(p.truth + step * p.unit)
                case.clauses.append(f"{p.name} > {p.low!r}")
            else:
                p.high = min(
                    float(p.truth * np.exp(abs(step) if "uniform" in case.spec else step)), p.high
                )
                case.clauses.append(f"{p.name} < {p.high!r}")
    first, last = case.parameters[0], case.parameters[-1]
    mark, width = float(first.truth), float(first.unit)
    lets = [
        (f"({first.name} - {mark!r})/{width!r}", lambda a, *_: (a - mark) / width),
        (f"[{first.name} > {mark!r}]", lambda a, *_: 1.0 * (a > mark)),
        (f"abs({first.name} - {mark!r})/{width!r}", lambda a, *_: abs(a - mark) / width),
        (f"({first.name} - {mark!r})/{last.name}", lambda *v: (v[0] - mark) / v[-1]),
    ]
    if (choice := rng.integers(8)) < 3 + (first is not last):
        text, case.let = lets[choice]
        case.clauses.append(f"let z = {text}")
    return case
