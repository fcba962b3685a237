"""The named densities. Each is only a formula in the model language, with its domains."""

from dataclasses import dataclass

# real, positive, probability, angle, size or count; or a kind of array, as in shapes.py
Kind = str


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Kind
    meaning: str
    synonyms: tuple[str, ...] = ()
    # For another parameterization: the positional argument it replaces, and that one's formula.
    replaces: str = ""
    formula: str = ""
    may_vanish: bool = False  # at 0 the formula is a point mass, as for a count with no exposure

    @property
    def word(self) -> str:
        """What a report calls it."""
        meaning = self.meaning.removeprefix("the ")
        return meaning if meaning.isalpha() else self.name


@dataclass(frozen=True)
class Density:
    name: str
    arguments: tuple[Argument, ...]
    formula: str
    support: str = ""  # brackets on x
    kind: Kind = "real"  # real, integer, angle, or a kind of array
    keywords: tuple[Argument, ...] = ()
    aliases: tuple[str, ...] = ()
    convention: str = ""  # what a report says of x

    @property
    def signature(self) -> str:
        return f"{self.name}(x | {', '.join(argument.name for argument in self.arguments)})"


def _instead(
    replaces: str, formula: str, name: str, meaning: str, kind: Kind = "positive"
) -> Argument:
    return Argument(name, kind, meaning, ("variance",) * (name == "var"), replaces, formula)


def _spreads(sd: str, of: str = "") -> tuple[Argument, ...]:
    return (
        _instead(sd, "sqrt(var)", "var", f"the variance{of}"),
        _instead(sd, "1/sqrt(precision)", "precision", f"the precision{of}"),
    )


_P = Argument("p", "probability", "the chance of success", ("prob",))
_N = Argument("n", "size", "the number of trials", ("size",))
_LOGIT = _instead("p", "exp(logit)/(1 + exp(logit))", "logit", "the log-odds of success", "real")
_SHAPE = Argument("shape", "positive", "the shape")
_SCALE = Argument("scale", "positive", "the scale")
_RATE = Argument("rate", "positive", "the rate")
_DF = Argument("df", "positive", "the degrees of freedom")
_A = Argument("a", "positive", "the first shape")
_B = Argument("b", "positive", "the second shape")
_CENTRE = Argument("mu", "real", "the centre", ("mean", "loc"))
_LOCATION = Argument("mu", "real", "the location", ("loc",))
_PER_SCALE = _instead("scale", "1/rate", "rate", "the rate, 1/scale")
_PER_RATE = _instead("rate", "1/scale", "scale", "the scale, 1/rate")

_SHARES = Argument("p", "simplex", "the chance of each category")
_SCALE_MATRIX = Argument("scale", "matrix", "the scale matrix")
_WISHART_TOTAL = "(2^(df*size(x)/2) * multigamma(df/2, size(x)))"

DENSITIES = (
    Density(
        "bernoulli", (_P,), "p^x * (1-p)^(1-x)", "[0 <= x <= 1]", "integer", (_LOGIT,), ("bern",)
    ),
    Density(
        "binomial",
        (_N, _P),
        "binomial(n, x) * p^x * (1-p)^(n-x)",
        "[0 <= x <= n]",
        "integer",
        (_LOGIT,),
        aliases=("binom", "bin"),
    ),
    Density(
        "poisson",
        (Argument("rate", "positive", "the rate", ("mean",), may_vanish=True),),
        "rate^x * exp(-rate) / x!",
        "[x >= 0]",
        "integer",
        (_instead("rate", "exp(log_rate)", "log_rate", "the log of the rate", "real"),),
    ),
    Density(
        "geometric",
        (_P,),
        "p * (1-p)^x",
        "[x >= 0]",
        "integer",
        (_LOGIT, _instead("p", "1/(1 + mean)", "mean", "the mean")),
        aliases=("geom",),
        convention="counts failures, from 0",
    ),
    Density(
        "negative_binomial",
        (Argument("r", "positive", "the number of successes"), _P),
        "gamma(x + r) / (gamma(r) * x!) * p^r * (1-p)^x",
        "[x >= 0]",
        "integer",
        (
            _LOGIT,
            _instead("p", "r/(r + mean)", "mean", "the mean"),
            _instead("p", "odds/(1 + odds)", "odds", "the odds of success"),
        ),
        aliases=("nbinom", "negbin", "neg_binomial"),
        convention="counts failures, from 0",
    ),
    Density(
        "logarithmic",
        (Argument("p", "probability", "the base of the series"),),
        "p^x / (x * -log(1-p))",
        "[x >= 1]",
        "integer",
        (_LOGIT,),
        aliases=("logser", "log_series"),
    ),
    Density(
        "hypergeometric",
        (
            Argument("population", "count", "the size of the population"),
            Argument("successes", "count", "the number of successes in the population"),
            Argument("draws", "size", "the number of draws"),
        ),
        "binomial(successes, x) * binomial(population - successes, draws - x)"
        " / binomial(population, draws)",
        "[0 <= x <= draws] * [draws + successes - population <= x <= successes]",
        "integer",
        aliases=("hypergeom",),
    ),
    Density(
        "beta_binomial",
        (_N, _A, _B),
        "binomial(n, x) * beta(x + a, n - x + b) / beta(a, b)",
        "[0 <= x <= n]",
        "integer",
        aliases=("betabinom",),
    ),
    Density(
        "normal",
        (
            Argument("mean", "real", "the mean", ("mu", "loc")),
            Argument("sd", "positive", "the standard deviation", ("sigma", "scale")),
        ),
        "exp(-(x - mean)^2 / (2*sd^2)) / (sd * sqrt(2*pi))",
        keywords=_spreads("sd"),
        aliases=("gaussian", "gauss", "norm", "n"),
    ),
    Density(
        "lognormal",
        (
            Argument("mu", "real", "the mean of the logarithm"),
            Argument("sigma", "positive", "the standard deviation of the logarithm", ("sd",)),
        ),
        "exp(-(log(x) - mu)^2 / (2*sigma^2)) / (x * sigma * sqrt(2*pi))",
        "[x > 0]",
        keywords=_spreads("sigma", " of the logarithm"),
        aliases=("lognorm",),
    ),
    Density(
        "half_normal",
        (Argument("sigma", "positive", "the standard deviation before folding", ("sd", "scale")),),
        "sqrt(2/pi) * exp(-x^2 / (2*sigma^2)) / sigma",
        "[x >= 0]",
        keywords=_spreads("sigma", " before folding"),
        aliases=("halfnorm",),
    ),
    Density(
        "exponential",
        (_RATE,),
        "rate * exp(-rate*x)",
        "[x >= 0]",
        keywords=(_PER_RATE, _instead("rate", "1/mean", "mean", "the mean")),
        aliases=("expon", "exp"),
    ),
    Density(
        "gamma",
        (_SHAPE, _RATE),
        "rate^shape * x^(shape - 1) * exp(-rate*x) / gamma(shape)",
        "[x > 0]",
        keywords=(_PER_RATE, _instead("rate", "shape/mean", "mean", "the mean")),
    ),
    Density(
        "inverse_gamma",
        (_SHAPE, _SCALE),
        "scale^shape * x^(-shape - 1) * exp(-scale/x) / gamma(shape)",
        "[x > 0]",
        aliases=("inv_gamma",),
    ),
    Density(
        "chi_squared",
        (_DF,),
        "x^(df/2 - 1) * exp(-x/2) / (2^(df/2) * gamma(df/2))",
        "[x > 0]",
        aliases=("chi2", "chi_square", "chisq"),
    ),
    Density("beta", (_A, _B), "x^(a-1) * (1-x)^(b-1) / beta(a, b)", "[0 < x < 1]"),
    Density(
        "weibull",
        (_SHAPE, _SCALE),
        "shape/scale * (x/scale)^(shape - 1) * exp(-(x/scale)^shape)",
        "[x > 0]",
        keywords=(
            _PER_SCALE,
            _instead("scale", "multiplier^(-1/shape)", "multiplier", "the multiplier of x^shape"),
        ),
    ),
    Density(
        "rayleigh",
        (Argument("sigma", "positive", "the scale", ("scale",)),),
        "x/sigma^2 * exp(-x^2 / (2*sigma^2))",
        "[x > 0]",
        keywords=_spreads("sigma", " of each component"),
    ),
    Density("maxwell", (_SCALE,), "sqrt(2/pi) * x^2/scale^3 * exp(-x^2 / (2*scale^2))", "[x > 0]"),
    Density(
        "pareto",
        (Argument("minimum", "positive", "the least possible value", ("scale",)), _SHAPE),
        "shape * minimum^shape / x^(shape + 1)",
        "[x >= minimum]",
    ),
    Density("lomax", (_SCALE, _SHAPE), "shape/scale * (1 + x/scale)^(-shape - 1)", "[x >= 0]"),
    Density(
        "uniform",
        (Argument("low", "real", "the lower end"), Argument("high", "real", "the upper end")),
        "1/(high - low)",
        "[low <= x <= high]",
    ),
    Density(
        "inverse_gaussian",
        (Argument("mean", "positive", "the mean"), _SHAPE),
        "sqrt(shape / (2*pi*x^3)) * exp(-shape * (x - mean)^2 / (2*mean^2*x))",
        "[x > 0]",
        aliases=("wald", "inv_gaussian", "invgauss"),
    ),
    Density(
        "von_mises",
        (
            Argument("mu", "angle", "the mean direction in radians", ("mean", "loc")),
            Argument("kappa", "positive", "the concentration"),
        ),
        "exp(kappa * cos(x - mu)) / (2*pi * besseli(0, kappa))",
        kind="angle",
    ),
    Density(
        "laplace",
        (_CENTRE, _SCALE),
        "exp(-abs(x - mu)/scale) / (2*scale)",
        keywords=(_PER_SCALE,),
        aliases=("double_exponential",),
    ),
    Density(
        "logistic",
        (_CENTRE, _SCALE),
        "exp(-(x - mu)/scale) / (scale * (1 + exp(-(x - mu)/scale))^2)",
        keywords=(_PER_SCALE,),
    ),
    Density(
        "gumbel",
        (_LOCATION, _SCALE),
        "exp(-(x - mu)/scale - exp(-(x - mu)/scale)) / scale",
        convention="is a maximum, with its long tail to the right",
    ),
    Density(
        "cauchy",
        (_LOCATION, _SCALE),
        "1 / (pi * scale * (1 + ((x - mu)/scale)^2))",
        aliases=("lorentz",),
    ),
    Density(
        "student_t",
        (_DF, _LOCATION, _SCALE),
        "(1 + ((x - mu)/scale)^2/df)^(-(df + 1)/2) / (scale * sqrt(df) * beta(df/2, 1/2))",
        keywords=(_instead("scale", "1/sqrt(precision)", "precision", "1/scale^2"),),
        aliases=("t", "student"),
    ),
    Density("categorical", (_SHARES,), "entry(p, x)", kind="label"),
    Density(
        "multinomial",
        (_SHARES,),
        "sum(x)! * prod(p^x / x!)",
        kind="count_vector",
        convention="has a total that is given, not modelled",
    ),
    Density(
        "dirichlet",
        (Argument("alpha", "positive_vector", "the concentration"),),
        "gamma(sum(alpha)) * prod(x^(alpha - 1) / gamma(alpha))",
        kind="simplex",
    ),
    Density(
        "multi_normal",
        (
            Argument("mean", "vector", "the mean", ("mu", "loc")),
            Argument("covariance", "matrix", "the covariance", ("cov", "var")),
        ),
        "exp(-quad(x - mean, inv(covariance))/2) / sqrt((2*pi)^size(x) * det(covariance))",
        kind="vector",
        keywords=(
            _instead("covariance", "inv(precision)", "precision", "the precision", "matrix"),
        ),
        aliases=("mvnormal", "mvn", "multivariate_normal"),
    ),
    Density(
        "wishart",
        (_DF, _SCALE_MATRIX),
        "det(x)^((df - size(x) - 1)/2) * exp(-trace(inv(scale), x)/2) / det(scale)^(df/2) / "
        + _WISHART_TOTAL,
        "[df > size(x) - 1]",
        "matrix",
    ),
    Density(
        "inverse_wishart",
        (_DF, _SCALE_MATRIX),
        "det(scale)^(df/2) * exp(-trace(scale, inv(x))/2) / det(x)^((df + size(x) + 1)/2) / "
        + _WISHART_TOTAL,
        "[df > size(x) - 1]",
        "matrix",
        aliases=("inv_wishart",),
    ),
    Density(
        "von_mises_fisher",
        (
            Argument("mu", "unit_vector", "the mean direction", ("mean", "loc")),
            Argument("kappa", "positive", "the concentration"),
        ),
        "exp(kappa * dot(mu, x)) / sphere(kappa, size(x))",
        kind="unit_vector",
        aliases=("vmf",),
    ),
)

_BY_NAME = {
    name.replace("_", ""): density
    for density in DENSITIES
    for name in (density.name, *density.aliases)
}


def find_density(name: str) -> Density | None:
    return _BY_NAME.get(name.lower().replace("_", ""))
