"""The fit of a model that keeps its rows."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.codegen.plates import PlatedScope
from conjsym.derivation import Derivation
from conjsym.fitting import forecasting, tables
from conjsym.fitting.account import baselines, counted, what_was_read
from conjsym.fitting.options import Options
from conjsym.fitting.plates import Plates
from conjsym.fitting.reading.cells import is_text
from conjsym.fitting.reading.keys import Key, as_known, lookalikes
from conjsym.fitting.reading.table import Rows
from conjsym.fitting.result import Fit
from conjsym.language.network import Variable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MORE = {"monte_carlo_error": "mc_error", "r_hat": "r_hat", "effective_draws": "effective_draws"}


class HierarchicalFit(Fit):
    def __init__(self, derivation: Derivation, options: Options) -> None:
        super().__init__(derivation, options)
        assert derivation.hierarchy is not None
        _refuse_other_options(options)
        self._scope = scope = PlatedScope(derivation.hierarchy)
        self._plates = plates = Plates(scope.network, options)
        self._summaries = cache(self._summaries)  # type: ignore[method-assign]
        with self._table(
            options.data, [*plates.read.wanted(), *plates.texts], options.skip_bad
        ) as table:
            values, rows = plates.values(table)
            self._note_kinds(table, plates.texts)
        self._count, self._tally = len(rows.groups), table.tally
        self.keys, self.posterior = [()], self._posterior(values, rows)
        if self.posterior.independent and scope.hierarchy.is_proper:
            self.log_evidence = self.posterior.log_evidence()
        groups = [
            f", with {counted(len(plates.labels[v.picks]), 'group')} in {plates.header(v)}"
            for v in plates.columns
            if v.picks in plates.labels
        ]
        self.account = what_was_read(
            counted(self._count, "row") + "".join(groups), table.tally, options
        )
        self.account += [line for labels in plates.labels.values() for line in lookalikes(labels)]
        self.account += [*baselines(plates.read.baselines), self.posterior.method]

    def _posterior(self, values: dict[str, Any], rows: Rows) -> Any:
        scope, plates, known = self._scope, self._plates, self._options.values
        axes = [*scope.network.plates, *map(str, scope.network.sizes)]
        sizes = {axis: len(labels) for axis, labels in plates.labels.items() if axis in axes}
        sizes |= {axis: size for axis, size in known.items() if axis in axes}
        given = {name: value for name, value in known.items() if name not in axes} | values
        keywords = {scope.python(name): value for name, value in given.items()}
        keywords[scope.ours("sizes")] = {scope.python(axis): size for axis, size in sizes.items()}
        try:
            return self.derivation.load().Posterior(**keywords, **{scope.ours("rng"): 0})
        except (TypeError, ValueError) as error:
            words = re.sub(r'sizes=\{"(\w+)": 3\}', r"--known \1=3", str(error))
            words = words.replace("is missing: give it", "is missing: give it with --known,")
            found = re.search(r"but (\w+)\[(\d+)\] =", words)
            if found and any(
                v.name == found[1] and v.plate == plates.of_rows for v in plates.columns
            ):
                words = f"{rows.place(int(found[2]))}: {words.replace(f'[{found[2]}] =', ' =')}"
            raise ValueError(words) from None

    def _summaries(self, level: float) -> tables.Summaries:
        posterior, scope = self.posterior, self._scope
        answers = {
            "mean": posterior.mean(),
            "sd": posterior.variance(),
            "interval": posterior.interval(level),
        }
        answers |= {
            name: getattr(posterior, name)()
            for name in list(_MORE)[: 1 if posterior.independent else 3]
        }
        found, labels = {}, {}
        # A label's mean means nothing.
        for variable in (v for v in scope.network.having("unknown", "let") if not v.categories):
            own = {
                key: np.asarray(getattr(each, scope.python(variable.name)))[None]
                for key, each in answers.items()
            }
            found[variable.name] = own | {"sd": np.sqrt(own["sd"])}
            labels[variable.name] = self._labels_along(variable)
        return tables.Summaries(found, labels, _MORE)

    def _labels_along(self, variable: Variable) -> list[Sequence[str]]:
        """Of each axis. A vector's entries take the headers of one of the same size."""
        plates, size = self._plates, size_of(variable.symbol)
        entries = plates.labels.get(str(size)) or plates.read.entries.get(size, [])
        members = [plates.labels.get(variable.plate, ())] * bool(variable.plate)
        return [*members, *[entries] * rank_of(variable.symbol)]

    def _arms(self, name: str) -> tuple[Sequence[str], Sequence[Key], Any]:
        plates, summaries = self._plates, self._summaries(self._options.level)
        arrays = [n for n, each in summaries.quantities.items() if np.ndim(each["mean"]) == 2]
        if name not in arrays:
            raise ValueError(
                "compare a quantity that has one number for each group: "
                + (", ".join(arrays) or "there is none")
            )
        plate = self._scope.network.variables[name].plate
        header = next(
            (plates.header(v) for v in plates.columns if plate and v.picks == plate),
            plates.names_of_rows or "group",
        )
        [draws] = self.posterior.chains(self._scope.python(name)).values()
        return (
            [header],
            [(entry,) for entry in summaries.entries(name)],
            draws.reshape(-1, draws.shape[-1]),
        )

    def _draws(self, rows: Sequence[Mapping[str, Any]], count: int) -> Any:
        """With a column for each row."""
        observed = self._scope.network.having("observed")
        if len(observed) > 1 or observed[0].categories or rank_of(observed[0].symbol):
            raise ValueError("a forecast needs a model of one observed number")
        given = [{self._scope.python(name): value for name, value in row.items()} for row in rows]
        try:
            found = self.posterior._new_rows(given, count, np.random.default_rng(0))
        except TypeError as error:
            raise ValueError(
                f"--forecast takes the covariates, as --forecast t=2: {error}"
            ) from None
        return np.transpose([draws for row in found for draws in row.values()])

    def _next_row(self, covariates: Mapping[str, Any], level: float) -> dict[str, Any]:
        network = self._scope.network
        if covariates.keys() - {v.name for v in network.having("given") if not v.picks}:
            raise ValueError("--forecast is of a row of a new group, and takes only covariates")
        found = forecasting.figures_of_draws(self._draws([covariates], 20_000), level)
        interval = np.transpose([found.pop("low"), found.pop("high")])
        return {f"next {network.having('observed')[0].name}": found | {"interval": interval}}

    def _forecast(self, data: Any, level: float, total: bool) -> tuple[tables.Columns, Any]:
        plates = self._plates
        of_rows = [v for v in plates.columns if v.role == "given" and v.plate == plates.of_rows]
        needed = [v.symbol for v in of_rows if v in plates.numbers]
        axes = {plates.header(v): (v.name, v.picks) for v in of_rows if v.picks}
        with self._table([data], [*plates.read.wanted(needed), *axes]) as table:
            # What belongs to a group is needed only for a new one.
            others = [v for v in plates.numbers if v.role == "given" and v.symbol not in needed]
            symbols = needed + [
                v.symbol for v in others if all(map(table.has, plates.read.wanted([v.symbol])))
            ]
            if plates.names_of_rows and table.has(plates.names_of_rows):
                axes[plates.names_of_rows] = plates.of_rows, plates.of_rows
            table.take(plates.read.of(symbols), list(axes))
            rows = table.whole()
        codes = [
            {label: i for i, label in enumerate(plates.labels[plate])} for _, plate in axes.values()
        ]
        spellings = [
            _as_known([key[i] for key in rows.keys], known, not is_text(table.type_of(header)))
            for i, (header, known) in enumerate(zip(axes, codes, strict=True))
        ]
        spelt = [tuple(s[part] for s, part in zip(spellings, k, strict=True)) for k in rows.keys]
        numbers = plates.read.split(rows.numbers, symbols)
        keys = [spelt[g] for g in rows.groups.tolist()]
        given, new = [], set()
        for row, key in enumerate(keys):
            given.append({symbol.name: values[row] for symbol, values in numbers.items()})
            for (name, _), label, known in zip(axes.values(), key, codes, strict=True):
                if label in known:
                    given[-1][name] = known[label]
                elif total and (name, label) in new:
                    raise ValueError(
                        f"{rows.place(row)}: a total can have only one row of the new group "
                        f"{label!r}"
                    )
                new.add((name, label))
        draws = self._draws(given, int(np.clip(40_000_000 // len(given), 2000, 40_000)))
        backend = table.sources[0].backend
        if total:
            draws = draws.sum(axis=1, keepdims=True)
            error = np.array([forecasting.error_of_ends(draws, level)])
            return forecasting.figures_of_draws(draws, level) | {"mc_error": error}, backend
        return tables.joined(
            tables.key_columns(list(axes), keys), forecasting.figures_of_draws(draws, level)
        ), backend

    def _plain_data(self, summaries: tables.Summaries) -> dict[str, Any]:
        [plain] = tables.by_member(summaries.quantities)
        return {
            "rows": self._count,
            "log_evidence": self.log_evidence,
            "parameters": {name: each for name, each in plain.items() if " " not in name},
            **{"forecast": each for name, each in plain.items() if " " in name},  # noqa: B035
            "labels": self._plates.labels,
            "independent": self.posterior.independent,
            "method": self.posterior.method,
            "skipped": self._tally.skipped,
            "blank": self._tally.blank,
        }

    def plot(self, name: str | None = None) -> "Figure":
        from conjsym.pictures import shrinkage

        labels = {self._scope.python(plate): each for plate, each in self._plates.labels.items()}
        return super().plot(name) if name else shrinkage(self.posterior, labels=labels)


def _as_known(labels: Iterable[str], known: Iterable[str], are_numbers: bool) -> dict[str, str]:
    keys: list[Key] = [(label,) for label in dict.fromkeys(labels)]
    found = as_known(keys, zip(known), are_numbers)
    return {key[0]: same[0] for key, same in zip(keys, found, strict=True)}


def _refuse_other_options(options: Options) -> None:
    for is_given, option, reason in (
        (options.prior is not None, "--prior", "its priors are in the model"),
        (options.totals or options.from_totals, "--totals", "it needs the rows"),
        (options.weights, "--weights", "each row counts once"),
        (options.by, "--by", "groups go in the model, as in theta[g[i]] with --column g=HEADER"),
    ):
        if is_given:
            raise ValueError(f"this model takes no {option}: {reason}")
