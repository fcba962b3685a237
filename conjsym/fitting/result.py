"""What every kind of fit offers."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import wraps
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from conjsym.derivation import Derivation
from conjsym.errors import FitError
from conjsym.files import write_atomically
from conjsym.fitting import comparing, tables
from conjsym.fitting.options import Options
from conjsym.fitting.reading.database import connect
from conjsym.fitting.reading.keys import Key, as_known
from conjsym.fitting.reading.table import SKIP_ADVICE, Table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


def in_keywords(function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
    """Messages name the command's options. In Python they are keywords."""

    @wraps(function)
    def reworded(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
        try:
            return function(*arguments, **keywords)
        except ValueError as error:
            if type(error) is not ValueError:
                raise
            raise FitError(str(error)) from None

    return reworded


class Fit:
    """A model's posterior, for each group. Print it, or ask for a frame."""

    posterior: Any  # the module's own: with `by`, a batch in the order of `keys`
    keys: Sequence[Key]
    account: list[str]  # how the data were read
    log_evidence: Any = None

    def __init__(self, derivation: Derivation, options: Options) -> None:
        self.derivation, self._options = derivation, options
        self._backend: Any = None
        self._key_types: dict[str, Any] = {}

    @property
    def factors(self) -> Collection[str]:
        """The headers of a regression's columns of labels."""
        return ()

    @contextmanager
    def _table(
        self, data: Sequence[Any], wanted: Sequence[str], skip_bad: bool = False
    ) -> Iterator[Table]:
        with connect() as database:
            layout = self._options.layout
            # The header of a file to forecast may be elsewhere, and is looked for.
            layout = layout if data is self._options.data else replace(layout, skip=None)
            yield Table(database, data, wanted, layout, skip_bad)

    def _note_kinds(self, table: Table, keys: Sequence[str]) -> None:
        self._backend = table.sources[0].backend
        self._key_types = {header: table.type_of(header) for header in keys}

    def _level(self, level: float | None) -> float:
        if level is not None and not 0 < level < 1:
            raise ValueError(f"a level is between 0 and 1, as 0.95 is, not {level}")
        return level or self._options.level

    # What each kind provides

    def _summaries(self, level: float) -> tables.Summaries:
        raise NotImplementedError

    def _arms(self, name: str) -> tuple[Sequence[str], Sequence[Key], Any]:
        """The headers of the groups' keys, those keys, and their law or their joint draws."""
        raise NotImplementedError

    def _forecast(self, data: Any, level: float, total: bool) -> tuple[tables.Columns, Any]:
        """With the library of the frame."""
        raise NotImplementedError

    def _next_row(self, covariates: Mapping[str, Any], level: float) -> dict[str, Any]:
        raise NotImplementedError

    def _plain_data(self, summaries: tables.Summaries) -> dict[str, Any]:
        raise NotImplementedError

    def saved_text(self) -> str:
        raise ValueError("this model has no posterior of fixed size to save: keep the rows")

    def plot(self, name: str | None = None) -> "Figure":
        """Each group's mean and interval, of every parameter or of this one."""
        from conjsym.pictures import intervals

        level = self._options.level
        return intervals(tables.panels(self._summaries(level), name), level)

    # Frames

    @in_keywords
    def summary(self, level: float | None = None) -> Any:
        """A frame: the keys, parameter, mean, sd, low and high."""
        columns = tables.long_table(self._summaries(self._level(level)))
        by = self._options.by
        kept = [*by, *(n + "_" * (n in by) for n in ("parameter", "mean", "sd", "low", "high"))]
        return self._frame({name: columns[name] for name in kept}, self._backend)

    @in_keywords
    def compare(
        self,
        name: str,
        baseline: Any = None,
        *,
        smaller_is_better: bool = False,
        level: float | None = None,
    ) -> Any:
        """A frame: each group's chance of being best, and what choosing it loses on average.

        With the key of a baseline, also the difference from it and the lift, with intervals.
        """
        return self._frame(self._compared(name, baseline, smaller_is_better, level), self._backend)

    def _compared(
        self, name: str, baseline: Any, smaller_is_better: bool, level: float | None
    ) -> tables.Columns:
        by, keys, arms = self._arms(name)
        if len(keys) < 2:
            raise ValueError("a comparison needs at least two groups: give --by")
        place = None if baseline is None else _place_of(baseline, keys)
        found = comparing.compared(arms, place, smaller_is_better, self._level(level))
        return tables.joined(tables.key_columns(by, keys), found)

    @in_keywords
    def forecast(self, data: Any, level: float | None = None) -> Any:
        """A frame with a line for each row of these data: its keys, mean, sd, low and high."""
        found = self._of_rows(data, level, total=False)
        if hasattr(found, "reindex") and hasattr(data, "reindex"):  # pandas assigns by index
            found.index = data.index
        return found

    @in_keywords
    def forecast_total(self, data: Any, level: float | None = None) -> Any:
        """The same for the sum over all these rows, which share their unknown parameters."""
        return self._of_rows(data, level, total=True)

    def _of_rows(self, data: Any, level: float | None, total: bool) -> Any:
        try:
            return self._frame(*self._forecast(data, self._level(level), total))
        except ValueError as error:
            error.args = (str(error).replace(SKIP_ADVICE, "Each row needs its values."),)
            raise

    def _frame(self, columns: tables.Columns, backend: Any) -> Any:
        import narwhals as nw
        import pyarrow as pa

        arrays = {name: pa.array(values) for name, values in columns.items()}
        for header, kind in self._key_types.items():
            with suppress(KeyError, pa.ArrowException):  # a saved key may be of another type
                kind = getattr(kind, "value_type", kind)
                typed = arrays[header].cast(kind or pa.string())
                if len(typed.unique()) == len(arrays[header].unique()):  # as 007 and 7 are not
                    arrays[header] = typed
        backend = backend or self._backend or ("pandas" if find_spec("pandas") else "pyarrow")
        return nw.from_arrow(pa.table(arrays), backend=backend).to_native()

    # Text

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it, as a later fit's prior. A failure leaves any earlier file as it was."""
        write_atomically(path, self.saved_text())

    @in_keywords
    def report(
        self,
        format: str = "table",
        *,
        forecast: Mapping[str, Any] | None = None,
        compare: str | None = None,
        baseline: Any = None,
        smaller_is_better: bool = False,
    ) -> str:
        """What the command prints: a table, csv or json. `forecast` has one row's covariates."""
        level = self._options.level
        if baseline is not None and not compare:
            raise ValueError("--baseline goes with --compare")
        summaries = self._summaries(level)
        if forecast is not None:
            summaries = summaries.adding(self._next_row(forecast, level))
        compared = self._compared(compare, baseline, smaller_is_better, level) if compare else {}
        if format == "json":
            return tables.as_json(self._plain_data(summaries), compared)
        if format == "csv":
            return tables.as_csv(compared or tables.long_table(summaries))
        if format != "table":
            raise ValueError(f"there is no format {format!r}: choose from table, csv, json")
        return tables.as_text(self.account, summaries, level, compared)

    def __str__(self) -> str:
        return self.report().rstrip("\n")

    def __repr__(self) -> str:
        level = self._options.level
        return tables.as_text(self.account, self._summaries(level), level, {}, brief=True).rstrip(
            "\n"
        )

    def _repr_html_(self) -> str:
        level = self._options.level
        return tables.as_html(self.account, self._summaries(level), level)


def _place_of(baseline: Any, keys: Sequence[Key]) -> int:
    parts = baseline if isinstance(baseline, list | tuple) else [baseline]
    if len(parts) < len(keys[0]):
        parts = str(baseline).split(",")
    [key] = as_known([tuple(str(part).strip() for part in parts)], keys)
    if key in keys:
        return keys.index(key)
    listed = ", ".join(",".join(key) for key in keys[:20])
    raise ValueError(f"--baseline {baseline} is not among the groups: {listed}")
