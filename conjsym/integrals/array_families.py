"""The table of integrals and sums over a vector or matrix.

An entry is a Family, and below it the recognizer that finds it in a kernel. The first to fit wins.
"""

from collections import defaultdict
from collections.abc import Callable

import sympy as sp
from sympy import Add, Expr, S, Symbol, log, pi

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import (
    Apply,
    Bilinear,
    Direction,
    Inverse,
    LogDet,
    LogMultiGamma,
    LogSphere,
    Lowest,
    Norm,
    OneHot,
    Outer,
    Summed,
    rank_of,
    size_of,
)
from conjsym.algebra.expand import Terms, split
from conjsym.algebra.least_squares import (
    Anchored,
    CentreOf,
    Distance,
    FullRank,
    LeftoverOf,
    LogDiagonal,
    Pooled,
    Residuals,
    Root,
    RootOf,
    Through,
)
from conjsym.integrals.family import Family, positive_part
from conjsym.integrals.squares import common_factor

Found = tuple[Family, tuple[Expr, ...], Expr]  # with the constant that is left over
Recognizer = Callable[[Terms, Symbol], Found | None]

RECOGNIZERS: dict[str, list[Recognizer]] = defaultdict(list)  # by the kind of array


def _recognizes(kind: str) -> Callable[[Recognizer], Recognizer]:
    def add(recognizer: Recognizer) -> Recognizer:
        RECOGNIZERS[kind].append(recognizer)
        return recognizer

    return add


def _partner(terms: Terms, function: Expr) -> Expr | None:
    """A such that the terms add up to the inner product of A with the function."""
    parts = []
    for term, coefficient in terms.items():
        if isinstance(term, Bilinear) and term.args[1] == function:
            partner = Outer(term.args[0], term.args[2])
        elif isinstance(term, Summed) and function in sp.Mul.make_args(term.args[0]):
            partner = term.args[0] / function
        else:
            return None
        if partner.has(*function.free_symbols):
            return None
        parts.append(coefficient * partner)
    return Add(*parts) if any(map(rank_of, parts)) else None


DIRICHLET = Family(
    "Dirichlet",
    ("concentration",),
    "Dirichlet's integral",
    log_kernel=lambda u, a: Summed((a - 1) * log(u)),
    log_total=lambda low, high, a: Summed(fn.LogGamma(a)) - fn.LogGamma(Summed(a)),
    positive=lambda low, high, a: [Lowest(a)],
    runtime=lambda low, high, a: ("Dirichlet", a),
    mean=lambda low, high, a: a / Summed(a),
    mode=lambda low, high, a: positive_part(a - 1) / Summed(positive_part(a - 1)),
)


@_recognizes("simplex")
def _dirichlet(terms: Terms, p: Symbol) -> Found | None:
    exponents = _partner(terms, sp.log(p))
    return None if exponents is None else (DIRICHLET, (exponents + 1,), S.Zero)


def _tied_normal(low: Expr, high: Expr, loc: Expr, count: Expr, matrix: Expr) -> tuple[object, ...]:
    if isinstance(matrix, Inverse):
        return "MultiNormal.by_covariance", loc, matrix.args[0], count
    return "MultiNormal.by_precision", loc, matrix, count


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
    runtime=lambda low, high, loc, root, weight: ("MultiNormal", loc, root, weight),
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


@_recognizes("vector")
def _normal(terms: Terms, vector: Symbol) -> Found | None:
    squares = []  # weight, matrix or None, centre or system
    for term, coefficient in terms.items():
        for weight in Add.make_args(-2 * coefficient):
            if isinstance(term, Residuals):
                squares.append((weight, None, term.args[0]))
            elif (
                isinstance(term, Distance) and (centre := _centre(term.args[1], vector)) is not None
            ):
                squares.append((weight, None, Anchored(term.args[0], centre)))
            elif (
                isinstance(term, Bilinear)
                and term.args[0] == term.args[2]
                and (centre := _centre(term.args[0], vector)) is not None
            ):
                squares.append((weight, term.args[1], centre))
            elif (system := _through(term, vector)) is not None:
                squares.append((weight, None, system))
            else:
                return None
    matrices = {matrix for _, matrix, _ in squares}
    one_matrix = len(matrices) == 1 and None not in matrices
    if one_matrix and not (_is_given(*matrices) and not _is_given(vector)):
        return _tied(squares)
    if not all(matrix is None or _is_given(matrix) for matrix in matrices):
        return None
    systems = [(w, s if m is None else Anchored(Root(m), s)) for w, m, s in squares]
    unknowns = {s for w, _ in systems for s in w.free_symbols if not _is_given(s)}
    weights = {split(w, unknowns)[0] for w, _ in systems}
    if len(weights) > 1 or not all(_is_given(system) for _, system in systems):
        return _tied(squares) if one_matrix else None
    [weight] = weights
    pooled = Pooled(*(part for w, system in systems for part in (w / weight, system)))
    fits_exactly = len(systems) == 1 and isinstance(systems[0][1], Anchored)
    leftover = 0 if fits_exactly else LeftoverOf(pooled)
    return MULTI_NORMAL, (CentreOf(pooled), RootOf(pooled), weight), -weight * leftover / 2


def _centre(offset: Expr, vector: Symbol) -> Expr | None:
    """c, if the offset is vector - c or c - vector."""
    centres = (vector - offset, vector + offset)
    return next((centre for centre in centres if not centre.has(vector)), None)


def _through(term: Expr, vector: Symbol) -> Expr | None:
    """A square in a matrix times the vector."""
    if not isinstance(term, Bilinear) or term.args[0] != term.args[2]:
        return None
    for product in (each for each in term.args[0].atoms(Apply) if each.args[1] == vector):
        centre = _centre(term.args[0], product)
        if centre is not None and not centre.has(vector):
            return Through(Root(term.args[1]), product.args[0], centre, size_of(vector))
    return None


def _is_given(e: Expr) -> bool:
    return not any(getattr(symbol, "is_unknown", False) for symbol in e.free_symbols)


def _tied(squares: list[tuple[Expr, Expr, Expr]]) -> Found:
    """Squares in one matrix pool as those of numbers do."""
    matrix, common = squares[0][1], common_factor([weight for weight, _, _ in squares])
    parts = [(weight / common, centre) for weight, _, centre in squares]
    count = Add(*(w for w, _ in parts))
    gaps = (
        w * v * Bilinear(a - b, matrix, a - b)
        for i, (w, a) in enumerate(parts)
        for v, b in parts[:i]
    )
    loc = Add(*(w * centre for w, centre in parts)) / count
    return TIED_NORMAL, (loc, common * count, matrix), -common * Add(*gaps) / count / 2


def _wishart_total(low: Expr, high: Expr, df: Expr, matrix: Expr) -> Expr:
    size = size_of(matrix)
    return df * size * log(2) / 2 + LogMultiGamma(df / 2, size) - df * LogDet(matrix) / 2


def _wishart_needs(low: Expr, high: Expr, df: Expr, matrix: Expr) -> list[Expr]:
    return [df - size_of(matrix) + 1, Lowest(matrix)]


WISHART = Family(
    "Wishart",
    ("df", "inverse_scale"),
    "Wishart's integral",
    log_kernel=lambda u, df, rate: ((df - size_of(u) - 1) * LogDet(u) - Summed(rate * u)) / 2,
    log_total=_wishart_total,
    positive=_wishart_needs,
    runtime=lambda low, high, df, rate: ("Wishart", df, rate),
    mode=lambda low, high, df, rate: positive_part(df - size_of(rate) - 1) * Inverse(rate),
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
    runtime=lambda low, high, df, scale: ("InverseWishart", df, scale),
    mode=lambda low, high, df, scale: scale / (df + size_of(scale) + 1),
)


@_recognizes("matrix")
def _wishart(terms: Terms, matrix: Symbol) -> Found | None:
    power, size = 2 * terms.pop(LogDet(matrix), S.Zero), size_of(matrix)
    doubled = {term: -2 * coefficient for term, coefficient in terms.items()}
    if (rate := _partner(doubled, matrix)) is not None:
        return WISHART, (sp.expand(power + size + 1), rate), S.Zero
    if (scale := _partner(doubled, Inverse(matrix))) is not None:
        return INVERSE_WISHART, (sp.expand(-power - size - 1), scale), S.Zero
    return None


VON_MISES_FISHER = Family(
    "VonMisesFisher",
    ("loc", "concentration"),
    "the integral of an exponential over the sphere",
    log_kernel=lambda u, loc, concentration: concentration * Summed(loc * u),
    log_total=lambda low, high, loc, concentration: LogSphere(concentration, size_of(loc)),
    positive=lambda low, high, loc, concentration: [],
    runtime=lambda low, high, loc, concentration: ("VonMisesFisher", loc, concentration),
    mode=lambda low, high, loc, concentration: loc,
    nonnegative=("concentration",),
)


@_recognizes("unit_vector")
def _von_mises_fisher(terms: Terms, direction: Symbol) -> Found | None:
    pull = _partner(terms, direction)
    if pull is None:
        return None
    shared = sp.Mul.make_args(common_factor(Add.make_args(pull)))
    scale = sp.Mul(*(f for f in shared if f.is_positive and not rank_of(f)))
    pull = Add(*(term / scale for term in Add.make_args(pull)))
    return VON_MISES_FISHER, (Direction(pull), scale * Norm(pull)), S.Zero


# Counts with chances proportional to the weights. Their total is given, and not summed over.
MULTINOMIAL = Family(
    "Multinomial",
    ("weights", "trials"),
    "the multinomial theorem's sum",
    log_kernel=lambda u, weights, trials: Summed(u * log(weights)),
    log_total=lambda low, high, weights, trials: trials * log(Summed(weights)),
    positive=lambda low, high, weights, trials: [],
    runtime=lambda low, high, weights, trials: ("Multinomial", weights, "trials"),
)


@_recognizes("count_vector")
def _multinomial(terms: Terms, counts: Symbol) -> Found | None:
    orderings = (
        terms.pop(fn.LogGamma(Summed(counts) + 1), 0),
        terms.pop(Summed(fn.LogGamma(counts + 1)), 0),
    )
    logs = _partner(terms, counts) if orderings == (1, -1) else None
    return None if logs is None else (MULTINOMIAL, (sp.exp(logs), Summed(counts)), S.Zero)


CATEGORICAL = Family(
    "Categorical",
    ("weights",),
    "a finite sum",
    log_kernel=lambda u, weights: S.Zero,
    log_total=lambda low, high, weights: log(Summed(weights)),
    positive=lambda low, high, weights: [],
    runtime=lambda low, high, weights: ("Categorical", weights),
)


@_recognizes("label")
def _categorical(terms: Terms, label: Symbol) -> Found | None:
    hot = sp.Tuple(*terms).atoms(OneHot)
    logs = _partner(terms, hot.pop()) if len(hot) == 1 else None
    return None if logs is None else (CATEGORICAL, (sp.exp(logs),), S.Zero)
