"""The value of a displayed formula over plates, member by member, with no help from a module."""

import numpy as np
import sympy as sp
from scipy import special, stats

from conjsym.algebra import functions as fn
from conjsym.algebra.plates import Over, place_of
from conjsym.report.document import Display, Integral

_FUNCTIONS = {
    "Add": lambda *terms: sum(terms),
    "Mul": lambda *factors: np.prod(np.broadcast_arrays(*factors), axis=0),
    "Pow": np.float_power,
    "VastPower": np.float_power,
    "exp": np.exp,
    "log": np.log,
    "Gamma": special.gamma,
    "Factorial": special.factorial,
    "Beta": special.beta,
    "Greatest": max,
    "Least": min,
    "Less": lambda a, b: float(a < b),
    "AtMost": lambda a, b: float(a <= b),
    "Equal": lambda a, b: float(a == b),
    "Summed": np.sum,
    "Product": np.prod,
    "Inverse": np.linalg.inv,
    "Det": np.linalg.det,
    "Outer": np.outer,
    "Apply": np.matmul,
    "Bilinear": lambda a, matrix, b: a @ matrix @ b,
    "Identity": lambda size: np.eye(int(size)),
    "OneHot": lambda label, size: np.arange(size) == label,
    "NormalProbability": lambda low, high: stats.norm.cdf(high) - stats.norm.cdf(low),
}
_FUNCTIONS |= {"Times": _FUNCTIONS["Mul"], "InOrder": _FUNCTIONS["Add"]}
_LAWS = {
    "Normal": lambda mean, sd: stats.norm(mean, sd),
    "Gamma": lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    "InverseGamma": lambda shape, scale: stats.invgamma(shape, scale=scale),
    "Beta": stats.beta,
    "Pareto": lambda minimum, shape: stats.pareto(shape, scale=minimum),
    "Dirichlet": lambda concentration: stats.dirichlet(concentration),
    "MultivariateNormal": lambda loc, precision: stats.multivariate_normal(
        loc, np.linalg.inv(precision)
    ),
    "InverseWishart": stats.invwishart,
    "GeneralizedInverseGaussian": lambda p, a, b: stats.geninvgauss(
        p, (a * b) ** 0.5, scale=(b / a) ** 0.5
    ),
}


def lines_of(section):
    return [line for block in section.blocks if isinstance(block, Display) for line in block.lines]


class PlateBlackboard:
    """A name means what the page says. Counts, which it gives in words, are counted."""

    def __init__(self, document, hierarchy, values):
        self.values, self.network = dict(values), hierarchy.network
        lines = (line for section in document.sections for line in lines_of(section))
        self.defined = {
            n: e
            for n, e in hierarchy.sums.definitions.items()
            if isinstance(e, Over) and e.function == 1
        }
        self.defined |= {
            place_of(line.sides[0]).variable: line.sides[1]
            for line in lines
            if line.sign == ":=" and line.sides[0].is_Symbol
        }
        self.sizes = {}
        for variable in self.network.having("observed", "given", "unknown"):
            shape = np.shape(values[variable.name])
            self.sizes |= {variable.plate: shape[0]} if variable.plate else {}
            if size := getattr(variable.symbol, "array_size", None):
                self.values[size.name] = shape[-1]

    def members(self, plate):
        return [{plate: member} for member in range(self.sizes[plate])] if plate else [{}]

    def __call__(self, e, at):
        """`at` has the present member of each plate, and any symbol that is being summed over."""
        if e.is_Symbol:
            return self._symbol(e, at)
        if e.is_number and not isinstance(e, fn.Probability):
            return float(e)
        if isinstance(e, Over):
            return self._over(e, at)
        if isinstance(e, Integral):
            term, variable, low, high, _ = e.args
            values = range(int(self(low, at)), int(self(high, at)) + 1)
            return sum(self(term, at | {variable.name: value}) for value in values)
        return _FUNCTIONS[type(e).__name__](*(self(part, at) for part in e.args))

    def _symbol(self, symbol, at):
        name, plate, path = place_of(symbol)
        if symbol.name in at:
            return at[symbol.name]
        member = at.get(plate)
        for index in path:
            member = int(at.get(f"{index}[{plate}]", self.values[index][member]))
        if name in self.defined:
            return self(self.defined[name], at)
        return self.values[name] if member is None else self.values[name][member]

    def _over(self, over, at):
        route = over.route
        members = [at | member for member in self.members(route.plate)]
        if route.path:
            members = [each for each in members if self(route.group, each) == at[route.target]]
        values = np.array([self(over.function, each) for each in members], float)
        if over.kind not in ("mean", "ss"):
            return getattr(np, over.kind)(values, axis=0)
        weights = np.array([self(over.weight, each) for each in members])
        mean = np.average(values, weights=weights)
        return mean if over.kind == "mean" else weights @ (values - mean) ** 2

    def log_density(self, line, member, at):
        """Of a line that gives a law, or something proportional to a density."""
        if line.sign == "propto":
            return np.log(self(line.sides[-1], at))
        [subject], named = line.sides[0].args[1], line.sides[1]
        arguments = {name: self(value, at) for name, value in named.arguments}
        family = named.family.removeprefix("Truncated")
        x = self(subject, at)
        if family != named.family:
            assert arguments.pop("minimum", -np.inf) <= x <= arguments.pop("maximum", np.inf)
        slope = 1 if subject == member else abs(self(sp.diff(subject, member), at))
        return _LAWS[family](**arguments).logpdf(x) + np.log(slope)
