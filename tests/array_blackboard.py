"""The blackboard for vectors and matrices, which are NumPy arrays here.

An integral is its integrand over SciPy's density of the law that the page names, provided that
this ratio is the same at several draws. So the lines with `~` are checked along with the totals.
"""

import numpy as np
import sympy as sp
from blackboard import Blackboard, relations, rule
from scipy import special
from scipy import stats as st

from conjsym.algebra.arrays import Dimension, rank_of
from conjsym.report.document import Call, Integral


def _normal(loc, covariance=None, precision=None):
    return st.multivariate_normal(
        loc, covariance if precision is None else np.linalg.inv(precision)
    )


LAWS = {
    "Dirichlet": lambda concentration: st.dirichlet(concentration),
    "MultivariateNormal": _normal,
    "InverseWishart": st.invwishart,
    "Wishart": lambda df, inverse_scale: st.wishart(df, np.linalg.inv(inverse_scale)),
    "VonMisesFisher": lambda loc, concentration: st.vonmises_fisher(loc, concentration),
    "InverseGamma": lambda shape, scale: st.invgamma(shape, scale=scale),
    "MultivariateT": st.multivariate_t,
    "StudentT": lambda df, loc, scale: st.t(df, loc, scale),
}

_ARRAY_VALUES = {
    "Bilinear": lambda a, matrix, b: a @ matrix @ b,
    "Outer": np.outer,
    "Apply": np.matmul,
    "Inverse": np.linalg.inv,
    "Det": np.linalg.det,
    "LogDet": lambda matrix: np.log(np.linalg.det(matrix)),
    "Identity": lambda size: np.eye(int(size)),
    "OneHot": lambda label, size: np.eye(int(size))[int(label)],
    "Norm": np.linalg.norm,
    "Direction": lambda v: v / np.linalg.norm(v),
    "LogMultiGamma": lambda a, size: special.multigammaln(a, int(size)),
    "LogSphere": lambda kappa, size: (
        kappa - st.vonmises_fisher(pole := np.eye(int(size))[0], kappa).logpdf(pole)
    ),
}
_ARRAY_VALUES |= {
    name: lambda *arguments, name=name: np.exp(_ARRAY_VALUES[f"Log{name}"](*arguments))
    for name in ("MultiGamma", "Sphere")
}


def _over_entries(values, rank):
    """An axis in front is a grid of quadrature nodes, and its sums must still broadcast."""
    return np.sum(values, tuple(range(-rank, 0)), keepdims=np.ndim(values) > rank)


class ArrayBlackboard(Blackboard):
    def __init__(self, document, notation, reference, seed):
        self.laws = {}
        for line in relations(document):
            if line.sign == "~":
                subject, family = line.sides
                subject = subject.args[1][0] if isinstance(subject, Call) else subject
                self.laws.setdefault(*subject.free_symbols, []).append((subject, family))
        # Size 2 alone would not tell d/2 from 1. With no law to use, a grid must do.
        self.size = 1 + seed if self.laws else 2
        super().__init__(document, notation, reference, seed)

    def _draw(self, symbols, scope, turn=None):
        rng, size = self._rng, self.size
        for symbol in symbols:
            if not (kind := self.model.space[symbol].array):
                scope = super()._draw([symbol], scope, turn)
                continue
            vector, root = rng.normal(size=size), rng.normal(size=(size, size + 3))
            value = {
                "vector": vector,
                "positive_vector": np.exp(vector / 2),
                "count_vector": rng.integers(0, 5, size),
                "simplex": rng.dirichlet(np.full(size, 3)),
                "unit_vector": vector / np.linalg.norm(vector),
                "matrix": root @ root.T / 4,
                "label": rng.integers(size),
            }[kind]
            scope = scope | {symbol.name: value}
        return scope

    def value(self, e, scope):
        name = type(e).__name__
        if isinstance(e, Dimension):
            return self.size
        if isinstance(e, sp.Tuple):
            return np.concatenate([np.ravel(self.value(item, scope)) for item in e])
        if name == "Summed":
            return _over_entries(self.value(e.args[0], scope), rank_of(e.args[0]))
        if name == "Product":
            return np.exp(self.log(e, scope)).real
        if name in _ARRAY_VALUES:
            return _ARRAY_VALUES[name](*(self.value(argument, scope) for argument in e.args))
        return super().value(e, scope)

    def log(self, e, scope):
        if type(e).__name__ == "Product":
            return _over_entries(self.log(e.args[0], scope), 1)
        return super().log(e, scope)

    def law(self, family, scope):
        return LAWS[family.family](**{key: self.value(e, scope) for key, e in family.arguments})

    def _total(self, integral, scope, log_integrand):
        integrand, variable = integral.args[:2]

        def height(at):
            inner = scope | {variable.name: at}
            if isinstance(integrand, Integral):
                return self._total(integrand, inner, log_integrand)
            return np.exp(log_integrand(integrand, inner)).real

        if not rank_of(variable) and not isinstance(integrand, Integral):
            return super()._total(integral, scope, log_integrand)
        if variable not in self.laws:
            assert self.model.space[variable].array == "positive_vector"
            nodes, weights = (part[2::4] for part in rule(0, np.inf, False, 0))
            grid = np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2)
            heights = np.nan_to_num(height(grid).ravel(), posinf=0)
            return heights @ np.outer(4 * weights, 4 * weights).ravel()
        subject, family = self.laws[variable][0]
        law = self.law(family, scope)
        ratios = []
        for draw in law.rvs(3, random_state=1):
            if subject == variable:
                ratios.append(height(draw) / law.pdf(draw))
            else:
                assert subject == variable**2
                ratios.append(height(np.sqrt(draw)) / (law.pdf(draw) * 2 * np.sqrt(draw)))
        return ratios[0] if np.allclose(ratios, ratios[0], 1e-8, 0) else np.nan

    def _call(self, call, scope):
        head, arguments, _ = call.args
        if head.name == "E":
            [(subject, family), *_] = self.laws[next(iter(arguments[0].free_symbols))]
            assert subject == arguments[0]
            return np.log(self.law(family, self.after).mean())
        return super()._call(call, scope)
