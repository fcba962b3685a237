"""Choosing hyperparameters: from moments, an interval, a typical row, or many groups' data."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np
from sympy import Symbol, oo

from conjsym.algebra.evaluate import FAST, real_value
from conjsym.choosing.search import Coordinates, Cost, Point, Prior, minimize, solve, squared
from conjsym.codegen.names import python_names
from conjsym.prior.conjugate import ConjugatePrior, coefficient_by_coefficient
from conjsym.runtime.coefficients import in_this_layout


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
        # The search is over numbers, so a regression's fields are those of each coefficient.
        prior = coefficient_by_coefficient(prior)
        self._prior, self._module, model = prior, module, prior.model
        if model.has_arrays:
            raise ValueError(
                "hyperparameters are chosen only for models without vectors or matrices"
            )
        held = {python_names(model.symbols).get(s, s.name): s for s in prior.held}
        own = set(model.prior_symbols)
        # Beside a prior's own symbols, the statistics are no part of the family.
        family = prior.fields if prior.textbook or not model.priors else ()
        self._symbols = {k: s for k, s in held.items() if s in family or s in own}
        self._knowns = [k for k, s in held.items() if s in prior.knowns and s not in own]
        self._positive = {
            name
            for name, parameter in zip(module.Parameters._fields, model.parameters, strict=False)
            if model.space[parameter].low == 0 and model.space[parameter].high == oo
        }
        keywords = list(inspect.signature(module.statistics).parameters)
        self._columns = keywords[: len(model.columns)]
        # These two are spelt differently if the model has a symbol of that name.
        self._weights_keyword, self._groups_keyword = keywords[-2:]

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
        return build(**typical, **{self._weights_keyword: rows / count})

    def empirical(self, groups: Any, **given: Any) -> Prior:
        """Empirical Bayes: the one prior under which these groups' rows have the most evidence."""
        names = (*self._columns, self._weights_keyword)
        columns = {name: given.pop(name) for name in names if name in given}
        columns[self._groups_keyword] = np.unique(np.asarray(groups), return_inverse=True)[1]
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

        coordinates, start = self._start(given, cost)
        best, is_peak = minimize(coordinates, cost, start)
        if not is_peak:
            raise NoMatchError(
                "the evidence has no greatest value: it keeps rising toward the edge of the "
                "family, as when the groups differ no more than chance allows. The nearest is "
                f"{best!r}",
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
        def all_misses(prior: Prior, slack: float) -> Any:
            return np.concatenate(
                [misses(name, summary(prior, name), *pair, slack) for name, pair in targets.items()]
            )

        coordinates, start = self._start(fixed, squared(all_misses))
        free = coordinates.names
        names = self._module.Parameters._fields[: len(self._prior.model.parameters)]
        silent = [name for name in names if name not in targets]
        if silent and len(free) > 2 * len(targets):
            raise ValueError(
                f"many priors match, since nothing is said of {' or '.join(silent)}: give a pair "
                f"for {'it' if len(silent) == 1 else 'each'} too, or hold "
                f"{len(free) - 2 * len(targets)} of {', '.join(free)} at a value"
            )
        size = max(abs(float(value)) for pair in targets.values() for value in pair)
        best, matches = solve(coordinates, all_misses, start, size)
        if matches:
            return best
        reached = "; ".join(f"{name} has {words.format(*summary(best, name))}" for name in targets)
        raise NoMatchError(
            f"no prior of this family was found that matches. Under the nearest, {best!r}, "
            f"{reached}",
            best,
        )

    def _start(self, fixed: Mapping[str, Any], cost: Cost) -> tuple[Coordinates, Point]:
        """The coordinates of what is left free, and the best of a few ordinary places in them."""
        if missing := [name for name in self._knowns if name not in fixed]:
            raise ValueError(f"give the known constant {missing[0]}")
        if unknown := fixed.keys() - {*self._knowns, *self._symbols}:
            raise ValueError(f"{min(unknown)} is no parameter, hyperparameter or known constant")
        free = {name: symbol for name, symbol in self._symbols.items() if name not in fixed}
        if not free:
            raise ValueError("this prior has no free hyperparameter to choose")
        summary, symbols = self._prior.summary, list(free.values())
        coordinates = Coordinates(
            make=partial(self._made, **fixed),
            names=list(free),
            positive=np.array([self._prior.integrand.fixed.positive(s) for s in symbols]),
            totals=np.array([s in summary.sums and summary.count in symbols for s in symbols]),
        )
        guesses = (np.array([guess[s] for s in symbols]) for guess in self._guesses(fixed))
        return coordinates, coordinates.best_of(guesses, cost)

    def _made(self, /, **fields: Any) -> Prior:
        return self._module.Prior(**in_this_layout(self._module.Prior, fields))

    def _guesses(self, fixed: Mapping[str, Any]) -> Iterator[dict[Symbol, float]]:
        prior, model = self._prior, self._prior.model
        if prior.textbook or model.priors:
            space = prior.integrand.fixed
            for point in space.points(6) + space.points(6, wide=True):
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
