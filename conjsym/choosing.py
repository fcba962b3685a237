"""Choosing hyperparameters: from moments, an interval, a typical row, or many groups' data."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from types import ModuleType
from typing import Any

import numpy as np
from scipy import optimize
from sympy import Symbol, oo

from conjsym.algebra.evaluate import FAST, real_value
from conjsym.priors.conjugate import ConjugatePrior

Prior = Any  # of the generated module
_MATCHED = 1e-5


class NoMatchError(ValueError):
    """No prior of the family has what was asked. `nearest` is the one that comes closest."""

    def __init__(self, message: str, nearest: Prior) -> None:
        super().__init__(message)
        self.nearest = nearest


class Chooser:
    """Finds a Prior of one model. Each method takes the known constants as keywords too.

    A hyperparameter that is given as a keyword is held at that value.
    """

    def __init__(self, prior: ConjugatePrior, module: ModuleType) -> None:
        self._prior, self._module, model = prior, module, prior.model
        if model.has_arrays:
            raise ValueError(
                "hyperparameters are chosen only for models without vectors or matrices"
            )
        held = dict(zip(inspect.signature(module.Prior).parameters, prior.held, strict=True))
        own = {symbol for each in model.priors for symbol in each.symbols}
        # Beside a prior's own symbols, the statistics are no part of the family.
        family = prior.fields if prior.textbook or not model.priors else ()
        self._symbols = {k: s for k, s in held.items() if s in family or s in own}
        self._knowns = [k for k, s in held.items() if s in prior.knowns and s not in own]
        self._positive = {
            name
            for name, parameter in zip(module.Parameters._fields, model.parameters, strict=False)
            if model.space[parameter].low == 0 and model.space[parameter].high == oo
        }
        self._columns = list(inspect.signature(module.statistics).parameters)[: len(model.columns)]

    def from_moments(self, **wanted: Any) -> Prior:
        """The prior with these means and standard deviations: `lam=(3, 1)`."""
        targets, fixed = self._split(wanted, "(mean, sd)")
        if any(not sd > 0 for _, sd in targets.values()):
            raise ValueError("a standard deviation must be positive")

        def summary(prior: Prior, name: str) -> tuple[float, float]:
            law = prior.marginal(name)
            return law.mean(), law.std()

        def misses(
            name: str, found: tuple[float, float], mean: float, sd: float, slack: float
        ) -> list[float]:
            return [np.arcsinh((found[0] - mean) / (sd + slack * abs(mean))), np.log(found[1] / sd)]

        return self._match(targets, fixed, summary, misses, "mean {:.4g} and sd {:.4g}")

    def from_interval(self, level: float = 0.9, **wanted: Any) -> Prior:
        """The prior with these central intervals: `lam=(2, 10)`."""
        targets, fixed = self._split(wanted, "(low, high)")
        if not 0 < level < 1 or any(not low < high for low, high in targets.values()):
            raise ValueError("an interval needs low < high, and a level between 0 and 1")

        def misses(
            name: str, found: tuple[float, float], low: float, high: float, slack: float
        ) -> list[float]:
            if slack and low > 0 and name in self._positive:
                # On its own scale every lower end near 0 looks alike, and the search would stall.
                (first, last), ends = np.log(found), np.log([low, high])
                middle = (first + last - ends.sum()) / (np.ptp(ends) + slack)
                return [np.arcsinh(middle), np.log((last - first) / np.ptp(ends))]
            # An end near 0 must match in its own digits, not only beside the width.
            pairs = zip(found, (low, high), strict=True)
            if slack:
                middle = np.arcsinh(
                    (sum(found) - low - high) / (high - low + slack * abs(low + high))
                )
                return [middle, np.log((found[1] - found[0]) / (high - low))]
            return [np.arcsinh((x - end) / min(high - low, abs(end) or np.inf)) for x, end in pairs]

        return self._match(
            targets,
            fixed,
            lambda prior, name: prior.marginal(name).interval(level),
            misses,
            "the interval ({:.4g}, {:.4g})",
        )

    def from_typical(self, rows: float, **typical: Any) -> Prior:
        """The prior that is worth so many rows like this one, or like these few: `x=3`."""
        count = max(
            (np.size(typical[name]) for name in self._columns if name in typical), default=1
        )
        keyword = list(inspect.signature(self._module.statistics).parameters)[-2]
        build = self._module.Prior.from_observations
        needed = [
            name
            for name, each in inspect.signature(build).parameters.items()
            if each.default is each.empty and name not in typical
        ]
        if own := [name for name in needed if name in self._symbols]:
            raise ValueError(
                f"the typical rows are added to the model's own prior, so give its "
                f"{' and '.join(own)}; to choose those, use from_moments or from_interval"
            )
        if needed:
            kind = "the known constant" if needed[0] in self._knowns else "a typical"
            raise ValueError(f"give {kind} {needed[0]}")
        return build(**typical, **{keyword: rows / count})

    def empirical(self, groups: Any, **given: Any) -> Prior:
        """Empirical Bayes: the one prior under which these groups' rows have the most evidence."""
        columns = {name: given.pop(name) for name in (*self._columns, "weights") if name in given}
        keyword = list(inspect.signature(self._module.statistics).parameters)[-1]
        columns[keyword] = np.unique(np.asarray(groups), return_inverse=True)[1]
        knowns = {name: given[name] for name in self._knowns if name in given}
        return self.empirical_from(self._module.statistics(**columns, **knowns), **given)

    def empirical_from(self, statistics: Any, **given: Any) -> Prior:
        """The same, from a batch of statistics with a member for each group."""
        anchors: list[Any] = []
        if self._prior.summary.extremes:
            raise ValueError(
                "empirical Bayes needs a support that does not move with the parameters"
            )

        def cost(prior: Prior) -> float:
            # Evidence is likelihood * prior / posterior at any point. At one that stays put, the
            # likelihood is the same for every prior.
            posterior = prior.absorb(statistics)
            if not anchors:
                names = map(str, self._prior.model.parameters)
                anchors.extend([posterior.marginal(name)._centre() for name in names])
            return float(np.sum(posterior.logpdf(*anchors) - prior.logpdf(*anchors)))

        build, [start] = self._search(given, cost)
        result = optimize.minimize(
            _guarded(build, cost),
            start,
            method="Nelder-Mead",
            options={"xatol": 1e-7, "fatol": 1e-10, "maxfev": 4000},
        )
        best = build(result.x)
        # At a true peak the evidence falls whichever way one goes on.
        size = len(start)
        ways = np.vstack([np.eye(size), -np.eye(size), np.sign(result.x - start), np.ones(size)])
        # Far out the evidence is a difference of huge terms, whose rounding makes false peaks.
        nudges = 1e-6 * np.random.default_rng(0).standard_normal((12, size))
        noise = np.ptp([result.fun, *map(_guarded(build, cost), result.x + nudges)])
        ways = np.vstack([ways, -ways[-2:]])
        if min(map(_guarded(build, cost), result.x + ways)) < result.fun + 1e-4 + 3 * noise:
            raise NoMatchError(
                "the evidence has no greatest value: it keeps rising toward the edge of the "
                "family, "
                f"as when the groups differ no more than chance allows. The nearest is {best!r}",
                best,
            )
        return best

    def _split(self, wanted: Mapping[str, Any], pair: str) -> tuple[dict[str, Any], dict[str, Any]]:
        names = self._module.Parameters._fields
        targets = {name: value for name, value in wanted.items() if name in names}
        if not targets or any(np.shape(value) != (2,) for value in targets.values()):
            raise ValueError(f"give {pair} for at least one of {', '.join(names)}")
        return targets, {name: value for name, value in wanted.items() if name not in names}

    def _match(
        self,
        targets: Mapping[str, Any],
        fixed: Mapping[str, Any],
        summary: Callable[[Prior, str], tuple[float, float]],
        misses: Callable[..., list[float]],
        words: str,
    ) -> Prior:
        def residuals(prior: Prior, slack: float = 0) -> Any:
            return np.concatenate(
                [misses(name, summary(prior, name), *pair, slack) for name, pair in targets.items()]
            )

        def cost(prior: Prior) -> float:
            return float(np.square(residuals(prior)).sum())

        sizes = {abs(float(value)) for pair in targets.values() for value in pair} - {0.0}
        build, (ordinary, *sized) = self._search(fixed, cost, sorted(sizes)[-1:])
        free = [name for name in self._symbols if name not in fixed]
        names = self._module.Parameters._fields[: len(self._prior.model.parameters)]
        silent = [name for name in names if name not in targets]
        if silent and len(free) > 2 * len(targets):
            raise ValueError(
                f"many priors match, since nothing is said of {' or '.join(silent)}: give a pair "
                f"for {'it' if len(silent) == 1 else 'each'} too, or hold "
                f"{len(free) - 2 * len(targets)} of {', '.join(free)} at a value"
            )
        outside = np.full(2 * len(targets), 1e3)
        loosely = _guarded(build, lambda prior: np.square(residuals(prior, 1.0)).sum())
        ends = []
        for point in [ordinary, *sorted(sized, key=loosely)[:3]]:
            # A narrow target lies in a narrow valley, so it is approached through looser ones.
            for slack in (1.0, 1e-2, 1e-4, 1e-6):
                point = optimize.least_squares(
                    _guarded(build, partial(residuals, slack=slack), outside), point, max_nfev=40
                ).x
            if _guarded(build, cost)(point) < _MATCHED**2:
                return build(point)
            ends.append(point)
        point = min(ends, key=_guarded(build, cost))
        # The simplex gets near without minding the edges of the family; Newton's method finishes.
        for _ in range(3):
            point = optimize.minimize(
                _guarded(build, cost),
                point,
                method="Nelder-Mead",
                options={
                    "xatol": 1e-2,
                    "fatol": 1e-4,
                    "initial_simplex": point + np.eye(len(point) + 1, len(point), -1),
                },
            ).x
            polish = _guarded(build, residuals, outside)
            point = optimize.least_squares(polish, point, diff_step=1e-6, xtol=1e-13, ftol=1e-13).x
            if cost(best := build(point)) < _MATCHED**2:
                return best
        reached = "; ".join(f"{name} has {words.format(*summary(best, name))}" for name in targets)
        raise NoMatchError(
            f"no prior of this family was found that matches. Under the nearest, {best!r}, "
            f"{reached}",
            best,
        )

    def _search(
        self, fixed: Mapping[str, Any], cost: Callable[[Prior], float], sizes: Sequence[float] = ()
    ) -> tuple[Callable[[Any], Prior], list[Any]]:
        """A map from unbounded coordinates to priors, and places to start.

        The first is the best of a few ordinary ones. The rest suit values of these sizes.
        """
        if missing := [name for name in self._knowns if name not in fixed]:
            raise ValueError(f"give the known constant {missing[0]}")
        if unknown := fixed.keys() - {*self._knowns, *self._symbols}:
            raise ValueError(f"{min(unknown)} is no parameter, hyperparameter or known constant")
        free = {name: symbol for name, symbol in self._symbols.items() if name not in fixed}
        if not free:
            raise ValueError("this prior has no free hyperparameter to choose")
        positive = np.array([self._prior.integrand.fixed.positive(s) for s in free.values()])
        # A total is searched for as an average, so that the count sets only the weight.
        summary = self._prior.summary
        totals = np.array([s in summary.sums for s in free.values()]) & (
            summary.count in free.values()
        )

        def build(point: Any) -> Prior:
            values = np.where(positive, np.exp(point), np.sinh(point))
            values = np.where(totals, values * values[0], values)
            return self._module.Prior(**dict(zip(free, values, strict=True)), **fixed)

        starts = []
        for guess in self._guesses(fixed):
            values = np.array([guess[symbol] for symbol in free.values()])
            with np.errstate(all="ignore"):
                values = np.where(totals, values / values[0], values)
                starts.append(np.where(positive, np.log(values), np.arcsinh(values)))
        best = min(starts, key=_guarded(build, cost))
        cost(build(best))  # so that a fault in the data or the constants is raised as itself

        def others() -> Iterator[Any]:
            # A hyperparameter may be of that size, or its reciprocal, or its log.
            for base, i, size in product((best, 0 * best), range(len(free)), sizes):
                for value in (size, 1 / size, np.log(size)):
                    if value > 0 or not positive[i]:
                        coordinate = np.log(value) if positive[i] else np.arcsinh(value)
                        yield np.where(np.arange(len(free)) == i, coordinate, base)

        return build, [best, *others()]

    def _guesses(self, fixed: Mapping[str, Any]) -> Iterator[dict[Symbol, float]]:
        prior, model = self._prior, self._prior.model
        if prior.textbook or model.priors:
            for point in prior.integrand.fixed.points(6) + prior.integrand.fixed.points(
                6, wide=True
            ):
                for factor in (1, 8):
                    yield {symbol: factor * float(value) for symbol, value in point.items()}
            return
        knowns = {name: fixed[name] for name in self._knowns}
        held = dict(zip(prior.knowns, map(float, knowns.values()), strict=True))
        for seed in range(4):
            rows = model.row_space.points(8, seed, held)
            columns = {
                n: [float(real_value(c, row, FAST)) for row in rows]
                for n, c in zip(self._columns, model.columns, strict=True)
            }
            totals = self._module.statistics(**columns, **knowns)._values
            yield dict(zip(prior.summary.fields, totals, strict=False))


def _guarded(
    build: Callable[[Any], Prior], measure: Callable[[Prior], Any], outside: Any = 1e100
) -> Callable[[Any], Any]:
    """The measure as a function of coordinates, and a large number where there is no prior."""

    def at(point: Any) -> Any:
        with np.errstate(all="ignore"):
            try:
                result = measure(build(point))
            except (ValueError, ArithmeticError):
                return outside
        return result if np.all(np.isfinite(result)) else outside

    return at
