"""Statistics that are kept as means and centred sums of products, and their part of the kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, combinations_with_replacement

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import rank_of
from conjsym.algebra.calculus import derivative
from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.space import Space
from conjsym.language.model import Model
from conjsym.prior.squares import Line
from conjsym.prior.symbols import Intermediate, Names, spelled


@dataclass(frozen=True)
class Moments:
    """Means and sums of products of deviations: sums of squares that do not cancel."""

    weight: Expr  # of one row
    total: Symbol  # the sum of the weights
    means: dict[Expr, Symbol]
    scatter: dict[tuple[Expr, Expr], Symbol]
    residual: Symbol | None = None  # about a line, kept in place of the last of the scatter

    @property
    def fields(self) -> tuple[Symbol, ...]:
        *others, last = self.scatter.values()
        return *self.means.values(), *others, self.residual or last

    def sums(self) -> Iterator[tuple[Expr, Expr]]:
        """Each function of a row whose sum these give, with that sum."""
        for u, mean in self.means.items():
            yield self.weight * u, self.total * mean
        for (u, v), symbol in self.scatter.items():
            yield self.weight * u * v, symbol + self.total * self.means[u] * self.means[v]


def _is_binary(u: Expr, model: Model) -> bool:
    return isinstance(u, fn.Bracket) or (
        u in model.row_space and model.row_space[u].values(2) == (0, 1)
    )


def quadratic_groups(naturals: dict[Expr, Expr], model: Model) -> Iterator[tuple[Expr, list[Expr]]]:
    """Each weight w, with variables u such that w*u and every w*u*v are among the statistics."""
    free = set(naturals)
    for weight in sorted(naturals, key=lambda f: (f != 1, f.has(*model.observed), sp.count_ops(f))):
        if weight not in free or not model.row_space.nonnegative(weight):
            continue
        ratios = [
            f / weight for f in naturals if f in free and f != weight and not rank_of(f * weight)
        ]
        # A row of weight 0 must add nothing, which it would if u were infinite there.
        divisors = {u: [p.base for p in u.atoms(sp.Pow) if p.exp.is_negative] for u in ratios}
        ratios = [
            u
            for u in ratios
            if all(0 not in model.row_space.signs(d) for d in divisors[u])
            and weight * u != 1 != weight * u**2
        ]
        squared = [u for u in ratios if weight * u**2 in free - {weight * u}]
        binary = [u for u in ratios if _is_binary(u, model)] if squared else []
        group: list[Expr] = []
        for u in sorted(squared, key=lambda u: not u.has(*model.observed)) + binary:
            trial = [1, *group, u]
            products = [weight * a * b for a, b in combinations(trial, 2)]
            products += [weight * a * a for a in trial[1:] if a in squared]
            if set(products) <= free and len(set(products)) == len(products):
                group.append(u)
        if group and group[0] in squared:
            free -= {weight * a * b for a, b in combinations_with_replacement([1, *group], 2)}
            free |= {weight}
            yield weight, group


def centred_kernel(
    block: Moments,
    naturals: dict[Expr, Expr],
    model: Model,
    definitions: dict[Symbol, Expr],
    names: Names,
) -> Expr:
    """The block's part of the kernel, with the square completed. Its terms leave `naturals`."""
    stand_ins = {u: sp.Dummy(real=True) for u in block.means}
    taken = {f: naturals.pop(f, S.Zero) for f in dict(block.sums())}
    quadratic = sp.Add(*(taken[block.weight * u] * z for u, z in stand_ins.items()))
    for u, v in block.scatter:
        if not (u == v and _is_binary(u, model)):
            quadratic += taken[block.weight * u * v] * stand_ins[u] * stand_ins[v]
    at_mean = {z: block.means[u] for u, z in stand_ins.items()}
    variables, kernel = list(stand_ins.values()), S.Zero
    for z in variables:
        terms = gather(quadratic, [z], model.space)
        curvature, slope_of_z = _split_off_slope(terms.get(z**2, S.Zero), model.space)
        if curvature == 0 or 0 in model.space.signs(curvature):
            continue
        offset = sp.expand_mul(terms.get(z, S.Zero) / (2 * curvature * slope_of_z))
        if slope_of_z != 1 and any(
            p.exp.is_negative and p.has(*slope_of_z.free_symbols) for p in offset.atoms(sp.Pow)
        ):
            continue
        offset = sp.cancel(offset) if curvature.is_Add else offset
        rest = terms.get(S.One, S.Zero) - curvature * sp.expand(offset**2)
        rest = sp.expand(sp.cancel(rest)) if curvature.is_Add else sp.expand_mul(rest)
        quadratic = rest.xreplace({y**2: y for u, y in stand_ins.items() if _is_binary(u, model)})
        line = slope_of_z * z + offset
        slopes = {u: derivative(line, y) for u, y in stand_ins.items()}
        # In the order in which their parameters will be integrated out, each is in one square.
        slopes = dict(
            sorted(slopes.items(), key=lambda item: _elimination_order(item[0], item[1], model))
        )
        deviation = block.total * line.xreplace(at_mean) ** 2
        kernel += curvature * (deviation + _spread(block, slopes, definitions, names))
    for (u, v), symbol in block.scatter.items():
        kernel += (
            derivative(derivative(quadratic, stand_ins[u]), stand_ins[v])
            / (2 if u == v else 1)
            * symbol
        )
    leftover = quadratic.xreplace(at_mean)
    rest = gather(leftover + naturals[block.weight], model.parameters, model.space)
    naturals[block.weight] = rebuild(rest)
    return kernel


def line_kernel(
    block: Moments, line: Line, model: Model, definitions: dict[Symbol, Expr], names: Names
) -> Expr:
    """The sum of a square over the rows: that at the means, and the spread about them."""
    slopes = dict(
        sorted(line.slopes.items(), key=lambda item: _elimination_order(item[0], item[1], model))
    )
    slopes = {u: slopes[u] for u in block.means} if block.residual else slopes
    at_means = line.offset + sp.Add(*(slope * block.means[u] for u, slope in slopes.items()))
    spread = _spread(block, slopes, definitions, names)
    return line.coefficient * (block.total * at_means**2 + spread)


def _split_off_slope(curvature: Expr, space: Space) -> tuple[Expr, Expr]:
    """c and b of c*b^2, where b may be 0: a slope, on a covariate whose response is not squared."""
    squares = [f for f in sp.Mul.make_args(curvature) if f.is_Pow and f.exp == 2]
    slope_of_z = sp.Mul(*(f.base for f in squares if 0 in space.signs(f.base)))
    return curvature / slope_of_z**2, slope_of_z


def _elimination_order(u: Expr, slope: Expr, model: Model) -> tuple[int, bool]:
    """The place of the first parameter in a slope. A response comes after its covariates."""
    places = (i for i, parameter in enumerate(model.parameters) if slope.has(parameter))
    return next(places, len(model.parameters)), u.has(*model.observed)


def _spread(
    block: Moments, slopes: dict[Expr, Expr], definitions: dict[Symbol, Expr], names: Names
) -> Expr:
    """c' C c for the scatter matrix C, as a sum of squares: covariates are regressed out."""

    def define(prefix: str, words: str, value: Expr) -> Expr:
        if value.is_Atom:
            return value
        definitions[symbol := Intermediate(names.fresh(f"{prefix}_{words}"), real=True)] = value
        return symbol

    order = [u for u, slope in slopes.items() if slope != 0]
    scatter = {frozenset(pair): symbol for pair, symbol in block.scatter.items()}
    explained = dict.fromkeys(scatter, S.Zero)
    total = S.Zero
    for i, u in enumerate(order):
        own = frozenset([u])
        left = fn.Excess(scatter[own], explained[own]) if explained[own] != 0 else scatter[own]
        pivot = define("residual_ss", spelled(u), block.residual if i and block.residual else left)
        betas = {}
        for v in order[i + 1 :]:
            pair = frozenset([u, v])
            words = f"{spelled(v)}_on_{spelled(u)}"
            betas[v] = define("slope", words, fn.Ratio(scatter[pair] - explained[pair], pivot))
        for v, w in combinations_with_replacement(betas, 2):
            explained[frozenset([v, w])] += pivot * betas[v] * betas[w]
        total += pivot * sp.Add(slopes[u], *(beta * slopes[v] for v, beta in betas.items())) ** 2
    return total
