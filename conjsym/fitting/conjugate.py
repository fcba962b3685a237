"""The fit of a model that has sufficient statistics."""

import re
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from conjsym.algebra.arrays import rank_of, size_of
from conjsym.derivation import Derivation
from conjsym.fitting import forecasting, from_totals, posteriors, saved, tables
from conjsym.fitting.account import baselines, counted, what_was_read
from conjsym.fitting.aggregated import aggregated, aggregation_of
from conjsym.fitting.batches import batch_of, places_among
from conjsym.fitting.calls import ModuleCalls
from conjsym.fitting.chunked import ChunkReader
from conjsym.fitting.columns import Columns
from conjsym.fitting.names import held_values, keywords
from conjsym.fitting.options import Options
from conjsym.fitting.origin import IMPROPER_BASES, Origin
from conjsym.fitting.reading.keys import Key, as_known, in_order, lookalikes
from conjsym.fitting.reading.source import folded
from conjsym.fitting.reading.table import Table, Tally, Term
from conjsym.fitting.reduced import Reduced
from conjsym.fitting.result import Fit
from conjsym.fitting.summaries import quantities

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class ConjugateFit(Fit):
    def __init__(self, derivation: Derivation, options: Options) -> None:
        super().__init__(derivation, options)
        self._origin = Origin(derivation, options.prior, options.values)
        self._prior, self._model = self._origin.conjugate, self._origin.conjugate.model
        self._labels = options.labels or self._origin.of_last_fit.get("labels", [])  # of categories
        if self._labels and any(d.array == "label" for d in self._model.space.values()):
            shares = (p for p in self._model.parameters if self._model.space[p].array == "simplex")
            self._origin.sizes = {size_of(p): len(self._labels) for p in islice(shares, 1)}
        self._columns, self._tally = Columns([], {}), Tally()
        self._summaries = cache(self._summaries)  # type: ignore[method-assign]
        if options.totals:
            self._require_same_columns()
            self._update(from_totals.of_values(self._origin.start, options.totals), [()])
            return
        count = self._prior.summary.count.name
        if not options.from_totals:
            self._columns = Columns(self._model.columns, options.columns, self._model.covariates)
        wanted = (
            options.columns.get(count, [count]) if options.from_totals else self._columns.wanted()
        )
        with self._table(
            options.data, [*wanted, *filter(None, [options.weights]), *options.by], options.skip_bad
        ) as table:
            self._note_kinds(table, options.by)
            self._tally = table.tally
            if options.from_totals:
                reduced, self._columns = from_totals.of_table(
                    self._origin.start, table, options.columns, options.by
                )
                self._require_same_columns()
            else:
                reduced = self._reduced(table)
            self._update(reduced, list(table.keys))

    @property
    def factors(self) -> Collection[str]:
        return self._columns.levels

    # From rows to posteriors

    def _reduced(self, table: Table) -> Reduced:
        origin, options, columns = self._origin, self._options, self._columns
        columns.settle(table, origin.of_last_fit.get("levels"))
        labelled = [c for c in self._model.columns if self._model.space[c].array == "label"]
        weights = [Term("", options.weights)] if options.weights else []
        texts = [*columns.levels, *(term.header for term in columns.of(labelled))]
        if options.skip_bad and texts:
            table.forget_labels_of_bad_rows(
                texts, [*columns.of(self._model.columns), *weights], options.by
            )
            columns.settle(table, origin.of_last_fit.get("levels"))
        origin.sizes |= {size: len(entries) for size, entries in columns.entries.items()}
        for symbol in labelled[:1]:
            [term] = columns.terms[symbol]
            self._labels = _categories(
                table.labels(term.header), self._labels, origin.start.categories
            )
            columns.terms[symbol] = [
                replace(term, of_labels={t: i for i, t in enumerate(self._labels)})
            ]
        if self._labels and not (labelled or self._model.has_arrays):  # such as lost and won
            [term] = columns.terms[self._model.data[0]]
            codes = {label: code for code, label in enumerate(self._labels)}
            columns.terms[self._model.data[0]] = [replace(term, of_labels=codes)]
        self._require_same_columns()
        table.take([*columns.of(self._model.columns), *weights], options.by)
        aggregation = aggregation_of(origin, table, bool(weights))
        wants_evidence = options.evidence and origin.word not in IMPROPER_BASES

        @cache
        def reader() -> ChunkReader:
            calls = ModuleCalls(
                columns, origin.start, bool(weights), len(self._labels) * bool(labelled)
            )
            return ChunkReader(table, calls, aggregation)

        by_rows = (lambda *arguments: reader().evidence(*arguments)) if wants_evidence else None
        is_quick = aggregation and aggregation.takes_one_pass
        quick = (
            aggregated(table, origin, aggregation, by_rows) if aggregation and is_quick else None
        )
        return quick or reader().read(wants_evidence)

    @property
    def _layout(self) -> dict[str, Any]:
        """What a later fit must agree with."""
        arrays = self._columns.of([symbol for symbol in self._columns.terms if rank_of(symbol)])
        last = self._origin.of_last_fit
        headers = {
            s.name: list(h) for s, h in self._columns.headers.items() if s in self._model.columns
        }
        return {
            "labels": [term.label for term in arrays] or list(self._labels),
            "columns": headers or last.get("columns", {}),
            "levels": self._columns.levels or last.get("levels", {}),
        }

    def _require_same_columns(self) -> None:
        saved.require_same_columns(
            self._origin.of_last_fit, self._options.by, self._layout, bool(self._columns.entries)
        )

    def _update(self, reduced: Reduced, keys: Sequence[Key]) -> None:
        start, options = self._origin.start, self._options
        read, keys = keys, as_known(keys, [*start.keys, *start.pending])
        matches = [
            f"The key {','.join(new)} is the saved {','.join(old)}."
            for new, old in zip(read, keys, strict=True)
            if new != old
        ][:1]
        self._rows = reduced.rows_by_key(keys)
        if start.base == "empirical":
            start.prior = posteriors.pooled_prior(start, reduced.statistics)
        self._groups = found = posteriors.update(start, list(self._rows), reduced.statistics)
        if not options.by and found.improper:
            raise ValueError(found.improper[()])
        vectors = {
            s: terms
            for s, terms in self._columns.terms.items()
            if s in self._model.columns and rank_of(s) == 1
        }
        names = keywords(self._prior, vectors)
        headers = {names[s]: [t.label for t in terms] for s, terms in vectors.items()}
        for name, theirs in self._origin.headers.items():
            if [*map(folded, headers.setdefault(name, theirs))] != [*map(folded, theirs)]:
                raise ValueError(f"the prior has the columns {','.join(theirs)}, in that order")
        if found.after and headers:  # so that the module too matches a frame's columns by name
            found.after._headers = headers
        self.keys, self.posterior = found.keys, found.after if options.by else found.after[0]
        if (
            options.evidence
            and reduced.evidence
            and found.before
            and self._origin.word not in IMPROPER_BASES
        ):
            each = reduced.evidence(places_among(found.keys, keys), found.before, found.after)
            self.log_evidence = each if options.by else float(each[0])
        total = sum(self._rows.values())
        amount = counted(total, "row") + f" in {counted(len(self._rows), 'group')}" * bool(
            options.by
        )
        if self._model.censoring and options.data and not options.from_totals:
            amount += f": {total - reduced.censored} failures, {reduced.censored} censored"
        self.account = [
            *what_was_read(amount, self._tally, options),
            *baselines(self._columns.baselines),
            *matches,
        ]
        for texts in (*zip(*found.keys, *found.improper, strict=True), self._labels):
            self.account += lookalikes(texts)
        if start.base == "empirical":
            self.account.append(f"The prior with the most evidence is {start.prior}.")

    # What a Fit needs

    def _summaries(self, level: float) -> tables.Summaries:
        found, model, entries = self._groups, self._model.written, self._columns.entries
        labels = {
            symbol.name: [entries.get(size_of(value), self._labels)] * rank_of(value)
            for symbol, value in ({p: p for p in model.parameters} | model.lets).items()
        }
        more = {"credibility": "credibility"}
        return tables.Summaries(
            quantities(self._prior, found, level),
            labels,
            more,
            self._options.by,
            found.keys,
            self._rows,
            found.improper,
        )

    def _arms(self, name: str) -> tuple[Sequence[str], Sequence[Key], Any]:
        for key, reason in self._groups.improper.items():
            raise ValueError(f"the group {','.join(key)} cannot be compared: {reason}")
        whole, _, entry = name.removesuffix("]").partition("[")
        law = self._groups.after.marginal(whole)
        if entry and not law.rank:
            raise ValueError(f"{whole} is one number, and has no entry {entry!r}")
        if law.rank:
            entries = self._summaries(self._options.level).entries(whole)
            if entry not in entries or law.rank > 1:
                raise ValueError(
                    f"{whole} is an array: compare an entry of a vector, as {whole}[{entries[0]}]"
                )
            law = _entry_of(law, entries.index(entry))
        return self._options.by, self.keys, law

    def _require_one_number(self) -> None:
        if self._model.space[self._model.data[0]].array == "label":
            raise ValueError(
                "there is no forecast: each category's chance is its mean in the table"
            )
        if not hasattr(self._origin.start.module.Prior, "predictive"):
            raise ValueError("a forecast needs a model of one observed number")

    def _next_row(self, covariates: Mapping[str, Any], level: float) -> dict[str, Any]:
        self._require_one_number()
        if not self._groups.after:
            return {}
        law = self._groups.after.predictive(**self._covariates_of(covariates))
        figures = {
            "mean": law.mean(),
            "sd": law.std(),
            "interval": np.transpose(law.interval(level)),
        }
        return {f"next {self._model.data[0]}": figures}

    def _covariates_of(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """By the module's keywords, from one row's values under the symbols or the headers."""
        symbols, columns = self._model.covariates, self._columns
        names = keywords(self._prior, symbols)
        if given.keys() == set(map(str, symbols)):
            return {names[s]: given[s.name] for s in symbols}
        is_read = columns.terms.keys() >= set(symbols)
        wanted = list(columns.wanted(symbols) if is_read else map(str, symbols))
        if not is_read or given.keys() != set(wanted):
            pairs = ",".join(f"{name}=VALUE" for name in wanted)
            raise ValueError(f"--forecast takes {pairs or 'no values here'}")
        with self._table([{name: [value] for name, value in given.items()}], wanted) as table:
            table.take(columns.of(symbols), [])
            row = columns.split(table.whole().numbers, symbols)
        return {names[s]: values[0] for s, values in row.items()}

    def _forecast(self, data: Any, level: float, total: bool) -> tuple[tables.Columns, Any]:
        self._require_one_number()
        symbols, by, columns = self._model.covariates, self._options.by, self._columns
        is_known = columns.terms.keys() >= set(symbols)
        if not is_known:  # it was fitted from totals
            named = {n: h for n, h in self._layout["columns"].items() if n in map(str, symbols)}
            columns = Columns(symbols, named, symbols)
        with self._table([data], [*columns.wanted(symbols), *by]) as table:
            if not is_known:
                columns.settle(table, self._layout["levels"])
            table.take(columns.of(symbols), by)
            rows = table.whole()
        keys = table.as_known(self.keys)
        places, batch = places_among(keys, self.keys), self._groups.after
        if len(new := np.flatnonzero(places < 0)):
            prior = self._origin.start.prior
            if not prior or keys[new[0]] in self._groups.improper:
                place = rows.place(int(np.argmax(rows.groups == new[0])))
                raise ValueError(
                    f"{place}: the group {','.join(keys[new[0]])} has no proper posterior or prior"
                )
            alike = [lookalikes(part) for part in zip(*self.keys, *keys, strict=True)]
            warnings.warn(
                " ".join(
                    [
                        f"{counted(len(new), 'group')} of {len(keys)}, such as "
                        f"{','.join(keys[new[0]])}, had no rows: the forecast there is the "
                        f"prior's.",
                        *chain(*alike),
                    ]
                ),
                stacklevel=5,
            )
            places[new], batch = (
                len(self.keys) + np.arange(len(new)),
                batch_of(batch, *[prior] * len(new)),
            )
        names = keywords(self._prior, symbols)
        covariates = {
            names[s]: values for s, values in columns.split(rows.numbers, symbols).items()
        }
        backend, members = table.sources[0].backend, places[rows.groups]
        if total:
            return forecasting.of_total(self._prior, batch, members, covariates, level), backend
        found = forecasting.of_each_row(batch, members, covariates, level)
        return tables.joined(
            tables.key_columns(by, [keys[g] for g in rows.groups.tolist()]), found
        ), backend

    def _plain_data(self, summaries: tables.Summaries) -> dict[str, Any]:
        found, evidence = self._groups, self.log_evidence
        held = held_values(self._prior, found.after) if found.after else {}
        nested = {
            "posterior": {
                name: held[symbol] for symbol, name in keywords(self._prior, held).items()
            },
            "log_evidence": np.full(len(found.keys), np.nan if evidence is None else evidence),
            "parameters": {
                name: each for name, each in summaries.quantities.items() if " " not in name
            },
        }
        nested |= {"forecast": each for name, each in summaries.quantities.items() if " " in name}  # noqa: B035
        members = dict(zip(found.keys, tables.by_member(nested) if found.keys else (), strict=True))
        nothing = dict.fromkeys(["posterior", "log_evidence", "parameters"])
        members |= {key: nothing | {"improper": reason} for key, reason in found.improper.items()}
        whole: dict[str, Any] = {"rows": sum(self._rows.values())}
        if self._options.by:
            keys = in_order(members) if found.improper else found.keys
            whole["groups"] = [
                {"key": tables.key_of(k), "rows": self._rows.get(k, 0), **members[k]} for k in keys
            ]
        whole |= members.get((), {}) | {"skipped": self._tally.skipped, "blank": self._tally.blank}
        return whole | {
            name: value for name, value in self._layout.items() if name == "labels" and value
        }

    def saved_text(self) -> str:
        return saved.as_text(self._origin.start, self._groups, self._options.by, self._layout)

    def plot(self, name: str | None = None) -> "Figure":
        """Each group's mean and interval. One posterior of numbers is drawn as its densities."""
        from conjsym.pictures import plot

        is_plain = not (name or self._options.by or self._model.written.has_arrays)
        return plot(self.posterior) if is_plain else super().plot(name)


def _entry_of(law: Any, index: int) -> Any:
    """A batch of vectors' laws, as that of one entry."""
    return (
        law.part(index)
        if law.is_vectorized and hasattr(law, "dot")
        else np.asarray(law.rvs((100_000, *law.batch), 0))[..., index]
    )


def _categories(seen: Sequence[str], given: Sequence[str], count: int) -> list[str]:
    """Whole numbers are their own codes. Other labels are sorted, unless they are given."""
    # A negative code is in no list, and so is a bad row.
    if not given and all(re.fullmatch("0|-?[1-9][0-9]{0,5}", label) for label in seen):
        return [str(code) for code in range(count or 1 + max([0, *map(int, seen)]))]
    labels = list(given) or sorted(seen)
    if count and count != len(labels):
        raise ValueError(
            f"the prior has {count} categories, but the labels are {labels[:20]}: list "
            "them all, in the prior's order, with --labels"
        )
    return labels
