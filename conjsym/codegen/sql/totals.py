"""The aggregates that give the fields of Statistics."""

from collections.abc import Sequence

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.codegen.sql.printer import SqlPrinter, double, quoted
from conjsym.codegen.sql.support import verdict
from conjsym.prior.moments import Moments

OUTSIDE = "rows_outside_support"
_NAN = "'NaN'"


class Aggregation:
    """Over rows of keys k0.. and the printer's numbers. `keys` are the result's names for those.

    DuckDB's `running_moments` save a pass where rows have no weights. They lose digits where the
    mean is large beside the spread, so whoever asks for them must check the result.
    """

    def __init__(
        self, show: SqlPrinter, keys: Sequence[str], running_moments: bool = False
    ) -> None:
        self._show, summary = show, show.summary
        self.numbers, self.verdict = show.numbers, verdict(show)
        self._keys = {f"k{i}": key for i, key in enumerate(keys)}
        self._pivots: dict[str, str] = {}
        sums = {summary.count: S.One} | summary.summands
        self._totals = {symbol: self._sum(function) for symbol, function in sums.items()}
        for block in summary.moments:
            factors = sp.Mul.make_args(block.weight)
            counts_rows = all(isinstance(f, fn.Bracket) or f == 1 for f in factors)
            is_running = running_moments and counts_rows and not show.weighted
            self._totals |= self._in_one_pass(block) if is_running else self._in_two_passes(block)
        for symbol, extreme in summary.extremes.items():
            offered = self._where(extreme.function, extreme.indicator)
            self._totals[symbol] = f"{'MAX' if extreme.greatest else 'MIN'}({offered})"

    @property
    def takes_one_pass(self) -> bool:
        return not self._pivots

    def over(self, rows: str, extra: Sequence[str] = ()) -> str:
        checked = f"SELECT *, {self.verdict} AS ok FROM ({rows}) AS source"
        if self._pivots:
            checked = self._with_pivots(checked)
        listed = [f"{inner} AS {quoted(key)}" for inner, key in self._keys.items()]
        listed += [f"{self._totals[s]} AS {quoted(s.name)}" for s in self._show.summary.fields]
        listed += [f"{double(value)} AS {quoted(name)}" for name, value in self._show.used.items()]
        listed += [f"COUNT(CASE WHEN ok = 0 THEN 1 END) AS {quoted(OUTSIDE)}", *extra]
        grouping = f" GROUP BY {', '.join(self._keys)}" if self._keys else ""
        return f"SELECT {', '.join(listed)} FROM ({checked}) AS observed{grouping}"

    def _where(self, value: Expr | str, indicator: Expr = S.One) -> str:
        """NULL, which aggregates skip, where a row does not count. CASE keeps LN off it."""
        test = "ok = 1" if indicator == 1 else f"ok = 1 AND {self._show(indicator)} > 0"
        return f"CASE WHEN {test} THEN {value if isinstance(value, str) else self._show(value)} END"

    def _term(self, function: Expr) -> str:
        value = self._show(function)
        return value if not self._show.weighted else "w" if function == 1 else f"w * {value}"

    def _sum(self, function: Expr) -> str:
        return f"COALESCE(SUM({self._where(self._term(function))}), 0)"

    def exact_sum(self, function: Expr) -> str:
        """For DuckDB alone: Kahan's sum, which is NaN if any row has no value."""
        return f"COALESCE(FSUM({self._where(f'COALESCE(TRY({self._term(function)}), {_NAN})')}), 0)"

    def _in_one_pass(self, block: Moments) -> dict[Symbol, str]:
        """Kahan's sum for the means, and the engine's running moments."""
        values = {u: self._where(u, block.weight) for u in block.means}
        totals = {
            mean: _within_range(f"FAVG({values[u]})", values[u]) for u, mean in block.means.items()
        }
        for (u, v), symbol in block.scatter.items():
            spread = f"VAR_POP({values[u]})" if u == v else f"COVAR_POP({values[u]}, {values[v]})"
            totals[symbol] = f"COUNT({values[u]}) * {spread}"
        return {symbol: f"COALESCE({total}, 0)" for symbol, total in totals.items()}

    def _in_two_passes(self, block: Moments) -> dict[Symbol, str]:
        """Moments about a rough mean, the pivot, corrected for its error."""
        partition = f"PARTITION BY {', '.join(self._keys)}" if self._keys else ""
        over = "" if self._show.dialect == "spark" else f" OVER ({partition})"

        def total(*factors: str, over: str = "") -> str:
            product = " * ".join([self._term(block.weight), *factors])
            return f"SUM({self._where(product, block.weight)}){over}"

        gaps, totals, weight = {}, {}, f"NULLIF({total()}, 0)"
        for u, mean in block.means.items():
            name, value = f"pivot{len(self._pivots)}", self._where(u, block.weight)
            rough = f"{total(self._show(u), over=over)} / NULLIF({total(over=over)}, 0)"
            self._pivots[name] = _within_range(rough, value, over)
            gaps[u] = f"({self._show(u)} - {name})"
            totals[mean] = f"COALESCE(MAX({name}) + {total(gaps[u])} / {weight}, 0)"
        for (u, v), symbol in block.scatter.items():
            correction = f"{total(gaps[u])} / {weight} * {total(gaps[v])}"
            spread = f"COALESCE({total(gaps[u], gaps[v])} - {correction}, 0)"
            totals[symbol] = f"GREATEST({spread}, 0)" if u == v else spread
        return totals

    def _with_pivots(self, rows: str) -> str:
        """Each row beside its group's pivots."""
        keys, pivots = self._keys, self._pivots
        listed = [f"{value} AS {name}" for name, value in pivots.items()]
        if self._show.dialect != "spark":
            return f"SELECT *, {', '.join(listed)} FROM ({rows}) AS checked"
        # A window would move all of a group's rows to one machine.
        rough = f"SELECT {', '.join([*keys, *listed])} FROM ({rows}) AS checked"
        if keys:
            same = " AND ".join(f"checked.{k} IS NOT DISTINCT FROM rough.{k}" for k in keys)
            join = f"JOIN ({rough} GROUP BY {', '.join(keys)}) AS rough ON {same}"
        else:
            join = f"CROSS JOIN ({rough}) AS rough"
        return f"SELECT checked.*, {', '.join(pivots)} FROM ({rows}) AS checked {join}"


def _within_range(mean: str, value: str, over: str = "") -> str:
    """So that equal values have just that mean, and no spread at all."""
    return f"LEAST(GREATEST({mean}, MIN({value}){over}), MAX({value}){over})"
