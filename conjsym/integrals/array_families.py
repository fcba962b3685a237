"""The table's entries over vectors and matrices."""

from sympy import Expr, S, log, pi

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import (
    Bilinear,
    Inverse,
    LogDet,
    LogMultiGamma,
    LogSphere,
    Lowest,
    Summed,
    size_of,
)
from conjsym.algebra.least_squares import Distance, FullRank, LogDiagonal
from conjsym.integrals.families import Family


def _plus(z: Expr) -> Expr:
    return fn.extreme(fn.Greatest, z, S.Zero)


def _wishart_total(low: Expr, high: Expr, df: Expr, matrix: Expr) -> Expr:
    size = size_of(matrix)
    return df * size * log(2) / 2 + LogMultiGamma(df / 2, size) - df * LogDet(matrix) / 2


def _wishart_needs(low: Expr, high: Expr, df: Expr, matrix: Expr) -> list[Expr]:
    return [df - size_of(matrix) + 1, Lowest(matrix)]


def _tied_normal(low: Expr, high: Expr, loc: Expr, count: Expr, matrix: Expr) -> tuple[object, ...]:
    if isinstance(matrix, Inverse):
        return "_normal_by_covariance", loc, matrix.args[0], count
    return "_normal_by_precision", loc, matrix, count


DIRICHLET = Family(
    "Dirichlet",
    ("concentration",),
    "Dirichlet's integral",
    log_kernel=lambda u, a: Summed((a - 1) * log(u)),
    log_total=lambda low, high, a: Summed(fn.LogGamma(a)) - fn.LogGamma(Summed(a)),
    positive=lambda low, high, a: [Lowest(a)],
    runtime=lambda low, high, a: ("_Dirichlet", a),
    mean=lambda low, high, a: a / Summed(a),
    mode=lambda low, high, a: _plus(a - 1) / Summed(_plus(a - 1)),
)
# Its precision is weight * R'R. The weight holds any other parameter, such as 1/sigma^2.
MULTI_NORMAL = Family(
    "MultivariateNormal",
    ("loc", "precision_root", "weight"),
    "Gauss's integral in several dimensions",
    log_kernel=lambda u, loc, root, weight: -weight * Distance(root, u - loc) / 2,
    log_total=lambda low, high, loc, root, weight: (
        size_of(root) * (log(2 * pi) - log(weight)) / 2 - LogDiagonal(root)
    ),
    positive=lambda low, high, loc, root, weight: [FullRank(root)],
    runtime=lambda low, high, loc, root, weight: ("_MultiNormal", loc, root, weight),
    mean=lambda low, high, loc, root, weight: loc,
    mode=lambda low, high, loc, root, weight: loc,
    fixed=("weight",),
)
# Its precision is count times a matrix that holds another parameter.
TIED_NORMAL = Family(
    "MultivariateNormal",
    ("loc", "count", "matrix"),
    MULTI_NORMAL.integral,
    log_kernel=lambda u, loc, count, matrix: -count * Bilinear(u - loc, matrix, u - loc) / 2,
    log_total=lambda low, high, loc, count, matrix: (
        (size_of(matrix) * (log(2 * pi) - log(count)) - LogDet(matrix)) / 2
    ),
    positive=lambda low, high, loc, count, matrix: [count],
    runtime=_tied_normal,
    mean=MULTI_NORMAL.mean,
    mode=MULTI_NORMAL.mode,
    fixed=("matrix",),
)
WISHART = Family(
    "Wishart",
    ("df", "inverse_scale"),
    "Wishart's integral",
    log_kernel=lambda u, df, rate: ((df - size_of(u) - 1) * LogDet(u) - Summed(rate * u)) / 2,
    log_total=_wishart_total,
    positive=_wishart_needs,
    runtime=lambda low, high, df, rate: ("_Wishart", df, rate),
    mode=lambda low, high, df, rate: _plus(df - size_of(rate) - 1) * Inverse(rate),
)
INVERSE_WISHART = Family(
    "InverseWishart",
    ("df", "scale"),
    "Wishart's integral, in the inverse",
    log_kernel=lambda u, df, scale: (
        -((df + size_of(u) + 1) * LogDet(u) + Summed(scale * Inverse(u))) / 2
    ),
    log_total=_wishart_total,
    positive=_wishart_needs,
    runtime=lambda low, high, df, scale: ("_InverseWishart", df, scale),
    mode=lambda low, high, df, scale: scale / (df + size_of(scale) + 1),
)
VON_MISES_FISHER = Family(
    "VonMisesFisher",
    ("loc", "concentration"),
    "the integral of an exponential over the sphere",
    log_kernel=lambda u, loc, concentration: concentration * Summed(loc * u),
    log_total=lambda low, high, loc, concentration: LogSphere(concentration, size_of(loc)),
    positive=lambda low, high, loc, concentration: [],
    runtime=lambda low, high, loc, concentration: ("_VonMisesFisher", loc, concentration),
    mode=lambda low, high, loc, concentration: loc,
    nonnegative=("concentration",),
)
# A label, and counts of a given total, with chances proportional to the weights.
MULTINOMIAL = Family(
    "Multinomial",
    ("weights",),
    "the multinomial theorem's sum",
    log_kernel=lambda u, weights: Summed(u * log(weights)),
    log_total=lambda low, high, weights: log(Summed(weights)),  # for each trial
    positive=lambda low, high, weights: [],
    runtime=lambda low, high, weights: ("_Multinomial", weights, "trials"),
)
CATEGORICAL = Family(
    "Categorical",
    ("weights",),
    "a finite sum",
    log_kernel=lambda u, weights: S.Zero,
    log_total=lambda low, high, weights: log(Summed(weights)),
    positive=lambda low, high, weights: [],
    runtime=lambda low, high, weights: ("_Categorical", weights),
)
