"""What generated modules stand on. It needs NumPy and SciPy, and never imports SymPy.

`--standalone` bundles its definitions into one file, so each top-level name is unique across it.
"""

from conjsym.runtime.accumulators import Count, Maximum, Minimum, OuterSum, Sum, Tally
from conjsym.runtime.conditions import (
    Conditions,
    at_most,
    is_count,
    is_counts,
    is_definite,
    is_label,
    is_shares,
    is_unit,
    is_whole,
)
from conjsym.runtime.distributions.beta import Beta, BetaPrime
from conjsym.runtime.distributions.circular import Circular, VonMises
from conjsym.runtime.distributions.compound import Compound, Sampled
from conjsym.runtime.distributions.counts import (
    BetaBinomial,
    Binomial,
    DiscreteUniform,
    NegativeBinomial,
    Poisson,
)
from conjsym.runtime.distributions.dirichlet import Dirichlet, DirichletMultinomial, Multinomial
from conjsym.runtime.distributions.expectation import Pick
from conjsym.runtime.distributions.exponential import Exponential, Pareto, PowerLaw
from conjsym.runtime.distributions.finite import Categorical, Finite
from conjsym.runtime.distributions.gamma import Gamma, InverseGamma
from conjsym.runtime.distributions.mixture import Mixture, mixture_of
from conjsym.runtime.distributions.multinormal import MultiNormal, MultiStudent
from conjsym.runtime.distributions.multivariate import (
    ArrayCompound,
    ArrayDistribution,
    ArrayMixture,
    Drawn,
    Entries,
)
from conjsym.runtime.distributions.normal import Normal, StudentT
from conjsym.runtime.distributions.spherical import VonMisesFisher
from conjsym.runtime.distributions.truncated import Truncated
from conjsym.runtime.distributions.univariate import Distribution, HeavyTailed, Monotone
from conjsym.runtime.distributions.wishart import InverseWishart, Wishart
from conjsym.runtime.fields import (
    Label,
    Matrix,
    Number,
    Rectangular,
    Root,
    Size,
    Squared,
    UnitVector,
    Vector,
)
from conjsym.runtime.least_squares import (
    anchored,
    centre_of,
    full_rank,
    leftover_of,
    pooled,
    residuals,
    root_of,
    system_of_rows,
    through,
)
from conjsym.runtime.likelihood import BaseLikelihood, Design, Model
from conjsym.runtime.linear_algebra import (
    concatenate,
    definiteness,
    diagonal,
    diagonal_matrix,
    direction_of,
    entry_at,
    leverage,
    lift,
    log_det,
    log_diagonal,
    log_multigamma,
    log_sphere,
    lowest,
    matvec,
    one_hot,
    outer,
    root_of_inverse,
    solve,
    squared_length,
    stack,
    trace_of_solution,
    upper_root,
    whitened,
)
from conjsym.runtime.moments import LeastSquares, Line, Moments
from conjsym.runtime.prior import BasePrior, Entry, Interval, SampleSize, Seed, numerical
from conjsym.runtime.quadrature.charts import Terms
from conjsym.runtime.quadrature.joint import Joint
from conjsym.runtime.quadrature.lattice import Lattice, Zeta, log_sum
from conjsym.runtime.quadrature.panels import Numerical, log_integral
from conjsym.runtime.quadrature.vector import NumericalVector
from conjsym.runtime.sampling.dataset import ByMember, Labels, PlateSizes
from conjsym.runtime.sampling.diagnostics import NotConverged
from conjsym.runtime.sampling.hierarchy import BaseHierarchy
from conjsym.runtime.sampling.kernel import Kernel
from conjsym.runtime.sampling.plates import Codes, Listed, Plate, log_summed, take
from conjsym.runtime.sampling.posterior import BasePosterior
from conjsym.runtime.sampling.squares import Square, Squares
from conjsym.runtime.sampling.variables import Given, Observed, Unknown
from conjsym.runtime.special import (
    excess,
    harmonic,
    log_besseli,
    log_besselk,
    log_difference,
    log_erfc,
    log_exprel,
    log_mixture,
    log_rising,
    log_sech,
    log_zeta,
    ratio,
)
from conjsym.runtime.statistics import BaseStatistics
from conjsym.runtime.table import Groups, RowOptions, Weights
from conjsym.runtime.values import Floats, Named, described, where

__all__ = [
    "ArrayCompound",
    "ArrayDistribution",
    "ArrayMixture",
    "BaseHierarchy",
    "BaseLikelihood",
    "BasePosterior",
    "BasePrior",
    "BaseStatistics",
    "Beta",
    "BetaBinomial",
    "BetaPrime",
    "Binomial",
    "ByMember",
    "Categorical",
    "Circular",
    "Codes",
    "Compound",
    "Conditions",
    "Count",
    "Design",
    "Dirichlet",
    "DirichletMultinomial",
    "DiscreteUniform",
    "Distribution",
    "Drawn",
    "Entries",
    "Entry",
    "Exponential",
    "Finite",
    "Floats",
    "Gamma",
    "Given",
    "Groups",
    "HeavyTailed",
    "Interval",
    "InverseGamma",
    "InverseWishart",
    "Joint",
    "Kernel",
    "Label",
    "Labels",
    "Lattice",
    "LeastSquares",
    "Line",
    "Listed",
    "Matrix",
    "Maximum",
    "Minimum",
    "Mixture",
    "Model",
    "Moments",
    "Monotone",
    "MultiNormal",
    "MultiStudent",
    "Multinomial",
    "Named",
    "NegativeBinomial",
    "Normal",
    "NotConverged",
    "Number",
    "Numerical",
    "NumericalVector",
    "Observed",
    "OuterSum",
    "Pareto",
    "Pick",
    "Plate",
    "PlateSizes",
    "Poisson",
    "PowerLaw",
    "Rectangular",
    "Root",
    "RowOptions",
    "SampleSize",
    "Sampled",
    "Seed",
    "Size",
    "Square",
    "Squared",
    "Squares",
    "StudentT",
    "Sum",
    "Tally",
    "Terms",
    "Truncated",
    "UnitVector",
    "Unknown",
    "Vector",
    "VonMises",
    "VonMisesFisher",
    "Weights",
    "Wishart",
    "Zeta",
    "anchored",
    "at_most",
    "centre_of",
    "concatenate",
    "definiteness",
    "described",
    "diagonal",
    "diagonal_matrix",
    "direction_of",
    "entry_at",
    "excess",
    "full_rank",
    "harmonic",
    "is_count",
    "is_counts",
    "is_definite",
    "is_label",
    "is_shares",
    "is_unit",
    "is_whole",
    "leftover_of",
    "leverage",
    "lift",
    "log_besseli",
    "log_besselk",
    "log_det",
    "log_diagonal",
    "log_difference",
    "log_erfc",
    "log_exprel",
    "log_integral",
    "log_mixture",
    "log_multigamma",
    "log_rising",
    "log_sech",
    "log_sphere",
    "log_sum",
    "log_summed",
    "log_zeta",
    "lowest",
    "matvec",
    "mixture_of",
    "numerical",
    "one_hot",
    "outer",
    "pooled",
    "ratio",
    "residuals",
    "root_of",
    "root_of_inverse",
    "solve",
    "squared_length",
    "stack",
    "system_of_rows",
    "take",
    "through",
    "trace_of_solution",
    "upper_root",
    "where",
    "whitened",
]
