"""A prior's kernel, normalizer and update, in the symbols of the page."""

from collections.abc import Mapping

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import inner, rank_of, symbol_like
from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.least_squares import Pooled, Precision
from conjsym.integrals.array_families import MULTI_NORMAL
from conjsym.integrals.match import Match
from conjsym.integrals.total import exponentiate
from conjsym.prior.chain import Numerical
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Hyperparameter
from conjsym.report.document import (
    Call,
    InOrder,
    Integral,
    OverRows,
    Relation,
    define,
)
from conjsym.report.notation.letters import LETTERS, Notation
from conjsym.report.notation.mixtures import beta_total
from conjsym.report.notation.normal_equations import NormalEquations, log_data_factor
from conjsym.report.tidy import tidied

_WRITTEN_OUT = 12  # the most terms of a finite sum

# In a worked derivation the hyperparameters have the letters that textbooks give them.
TEXTBOOK_LETTERS = {
    "shape": ("alpha", "a", "alpha_0"),
    "rate": ("beta", "b", "beta_0"),
    "scale": ("beta", "b", "beta_0"),
    "sd": ("tau", "s", "tau_0"),
    "loc": ("mu_0", "m_0"),
    "count": ("kappa", "kappa_0"),
    "concentration": ("kappa_0", "c"),
    "minimum": ("c", "l"),
    "maximum": ("d", "r"),
    "slope": ("gamma", "gamma_0"),
    "a": ("a", "alpha"),
    "b": ("b", "beta"),
    "exponent": ("s", "nu"),
    "df": ("nu", "nu_0"),
    "precision": ("Lambda", "P"),
    "inverse": ("Psi", "V"),
    "p": ("nu", "q"),
}


def _kind_of(letter: Symbol) -> type:
    return Precision if isinstance(letter, Precision) else Hyperparameter


class PriorNotation(Notation):
    """With `letters`, hyperparameters are alpha and beta, not shape and rate."""

    def __init__(
        self, prior: ConjugatePrior, renamed: Mapping[str, str] | None = None, letters: bool = False
    ) -> None:
        super().__init__(prior.model, renamed)
        self.prior, summary, factorization = prior, prior.summary, prior.factorization
        extremes = list(summary.extremes.items())
        self.statistics = [term.statistic for term in factorization.all_terms]
        self.statistics += [extreme.function for _, extreme in extremes]
        self.kinds = ["sum"] * len(factorization.all_terms)
        self.kinds += ["max" if extreme.greatest else "min" for _, extreme in extremes]
        pairs = zip(self.indexed("y", len(self.statistics)), self.statistics, strict=True)
        self.ys = [symbol_like(f, y.name, type(y), real=True) for y, f in pairs]
        y_of = dict(zip(self.statistics, self.ys[: len(factorization.all_terms)], strict=False))
        # The fields of Statistics as a prior's imagined rows, and as the rows of an update.
        self.imagined = {summary.count: self["n"]} | {
            s: y_of[f] for s, f in summary.sums.items() if f in y_of
        }
        self.imagined |= dict(zip(summary.extremes, self.ys[len(y_of) :], strict=True))
        self.observed = {summary.count: self["m"]}
        self.observed |= {s: self.over_rows("sum", f) for s, f in summary.sums.items()}
        self.observed |= {
            s: self.over_rows("max" if e.greatest else "min", e.function) for s, e in extremes
        }
        self.y_of = y_of | {S.One: self["n"]}
        for symbol in (*summary.fields, *summary.definitions, *prior.degroot.definitions):
            head, _, tail = symbol.name.partition("_")
            self.imagined.setdefault(
                symbol, symbol_like(symbol, f"{head}0_{tail}".rstrip("_"), real=True)
            )
        self.fields = {
            field: self._shown_field(field, letters)
            for field in (prior.textbook.start if prior.textbook else ())
        }
        # A field that neither the model nor an update ever moves from 0 is not worth showing.
        textbook = prior.textbook
        idle = {
            f: S.Zero
            for f in self.fields
            if textbook and textbook.start[f] == 0 and textbook.update[f] == f
        }
        self.unprimed: dict[Symbol, Expr] = self.fields | idle
        self.primed = {
            f: symbol_like(e, f"{e}'", _kind_of(e), real=True) for f, e in self.fields.items()
        } | idle
        self._before = NormalEquations(prior, self["n"], self.imagined, self.y_of)
        self._before.explain(prior.degroot.definitions, lambda name: self.names.fresh(f"{name}_n"))
        self._after = NormalEquations(prior, self["m"], self.observed | self.fields, {})
        if prior.textbook:
            self._after.explain(
                prior.textbook.definitions, lambda name: self.names.fresh(f"{name}_m")
            )
        self.imagined |= self._before.replacements
        if unknown := self.renamed.keys() - {*LETTERS, *map(str, self.fields)}:
            choices = ", ".join([*LETTERS, *map(str, self.fields)])
            raise ValueError(
                f"there is no symbol {min(unknown)!r} to rename: choose from {choices}"
            )

    def _shown_field(self, field: Symbol, letters: bool) -> Symbol:
        if field in self.model.knowns:  # the prior's own symbol
            return field
        links = self.prior.chain.links
        if any(link.family is MULTI_NORMAL and link.arguments[1] == field for link in links):
            precision = Symbol(field.name.replace("_root", ""))
            return symbol_like(field, self._field_name(precision, letters), Precision)
        return symbol_like(field, self._field_name(field, letters), Hyperparameter, real=True)

    def _field_name(self, field: Symbol, letters: bool) -> str:
        if not letters:
            return self.renamed.get(field.name, field.name)
        kind, _, owner = field.name.removeprefix("prior_").partition("_")
        if any(link.arguments[-1] == field**-2 for link in self.prior.chain.links):
            kind = "sd"
        if rank_of(field) == 2 or (rank_of(field) and kind == "concentration"):
            kind, owner = "inverse" if rank_of(field) == 2 else "shape", ""
        choices = TEXTBOOK_LETTERS.get(kind, (kind,))
        owner = owner.replace("_on_", "_")
        return self._choose(
            field.name, [f"{c.partition('_')[0]}_{owner}" if owner else c for c in choices]
        )

    def after_rows(self, e: Expr) -> Expr:
        """In the textbook's letters and the rows of an update."""
        return e.xreplace(self.observed | self.fields | self._after.replacements)

    def over_rows(self, kind: str, function: Expr) -> Expr:
        return OverRows.of(kind, function, self["m"])

    @property
    def index(self) -> list[Symbol]:
        return [self["n"], *self.ys]

    @property
    def normalizer(self) -> Call:
        return Call.of(self["K"], self.index)

    @property
    def bounds(self) -> Expr:
        """What the extremes require of the parameters."""
        return sp.Mul(*self.prior.summary.bounds).xreplace(self.imagined)

    @property
    def seen(self) -> dict[Symbol, Expr]:
        """The index and its means and scatters, where they are those of the real observations."""
        totals = [self["m"], *map(self.over_rows, self.kinds, self.statistics)]
        plain = {shown: s for s, shown in self.imagined.items() if s.is_Symbol and shown.is_Symbol}
        return plain | dict(zip(self.index, totals, strict=True))

    def totals(self) -> list[Relation]:
        statistics = zip(self.ys, self.kinds, self.statistics, strict=True)
        return [define(y, OverRows.of(kind, s, self["n"])) for y, kind, s in statistics]

    def updated_index(self) -> list[Expr]:
        after = [self["n"] + self["m"]]
        for y, kind, statistic in zip(self.ys, self.kinds, self.statistics, strict=True):
            new = self.over_rows(kind, statistic)
            after.append(
                y + new if kind == "sum" else (fn.Greatest if kind == "max" else fn.Least)(y, new)
            )
        return after

    def index_update(self) -> Relation:
        return Relation("->", (sp.Tuple(*self.index), sp.Tuple(*self.updated_index())))

    def product(self, log_value: Expr) -> Expr:
        """The exponential of a sum of logs, with the powers of each base gathered."""
        return exponentiate(sp.expand_log(log_value) if log_value.is_number else log_value)

    @property
    def kernel(self) -> Expr:
        """g(n, y, theta)."""
        prior = self.prior
        if not prior.summary.moments and not self.model.has_arrays:
            return self.product(prior.summary.log_kernel).xreplace(self.imagined)
        terms = prior.factorization.all_terms
        log_kernel = sp.Add(*(inner(self.y_of[t.statistic], t.natural) for t in terms))
        log_kernel += self["n"] * prior.factorization.constant
        return self.product(rebuild(gather(log_kernel, self.model.parameters, self.model.space)))

    @property
    def normalizer_value(self) -> Expr:
        chain = self.prior.degroot
        value = self.imagine(
            sp.expand_mul(chain.log_constant - log_data_factor(self.prior))
            if self.model.has_arrays
            else chain.log_constant
        )
        return value * sp.Mul(*map(self._total, chain.blocks))

    def imagine(self, log_value: Expr) -> Expr:
        """The exponential, in the symbols of the imagined rows."""
        if self.model.has_arrays:  # a triangular factor must become a determinant first
            return self.product(log_value.xreplace(self.imagined))
        return self.product(log_value).xreplace(self.imagined)

    def component_totals(self, block: Numerical) -> list[Expr]:
        return [
            beta_total(self.imagine(mass), law, self.imagined)
            if isinstance(law, Match)
            else self._total(law)
            for mass, law in block.parts
        ]

    def _total(self, block: Numerical) -> Expr:
        if block.parts:
            return InOrder(*self.component_totals(block))
        total = self.imagine(block.log_kernel)
        for variable, domain in reversed(block.domains.items()):
            if domain.members and len(domain.members) <= _WRITTEN_OUT:
                total = sp.Add(*(total.xreplace({variable: member}) for member in domain.members))
            else:
                total = Integral.of(total, variable, domain.substitute(self.imagined))
        return total

    def centred_by_sums(self) -> list[Relation]:
        """The means and scatters that stand for sums of squares, in terms of n and y."""
        lines = []
        for block in self.prior.summary.moments:
            total = self.y_of[block.weight]
            first = {u: self.y_of[block.weight * u] for u in block.means}
            lines += [
                define(self.imagined[mean], first[u] / total) for u, mean in block.means.items()
            ]
            for (u, v), symbol in block.scatter.items():
                second = self.y_of.get(block.weight * u * v, first[u])
                lines.append(define(self.imagined[symbol], second - first[u] * first[v] / total))
        named = self.prior.summary.definitions | self.prior.degroot.definitions
        return (
            lines
            + self._before.lines
            + [
                define(self.imagined[symbol], value.xreplace(self.imagined))
                for symbol, value in named.items()
                if not isinstance(value, Pooled)
            ]
        )

    def centred_by_rows(self) -> list[Relation]:
        """The same, in terms of the rows of an update."""
        lines = []
        for block in self.prior.summary.moments:
            total, weight = self.observed[block.total], block.weight
            lines += [
                define(s, self.over_rows("sum", weight * u) / total) for u, s in block.means.items()
            ]
            for (u, v), symbol in block.scatter.items():
                deviations = (u - block.means[u]) * (v - block.means[v])
                lines.append(define(symbol, self.over_rows("sum", weight * deviations)))
            if block.residual:
                xx, xy, yy = block.scatter.values()
                lines.append(define(block.residual, yy - xy**2 / xx))
        named = self.prior.summary.definitions | (
            self.prior.textbook.definitions if self.prior.textbook else {}
        )
        bounds = fn.Greatest, fn.Least, Pooled
        lines += self._after.lines
        values = self.observed | self.fields
        return lines + [
            define(s, e.xreplace(values)) for s, e in named.items() if not isinstance(e, bounds)
        ]

    def updates(self) -> list[Relation]:
        """Each textbook hyperparameter with its new value."""
        assert self.prior.textbook is not None
        bounds = {
            s: v for s, v in self.prior.definitions.items() if isinstance(v, fn.Greatest | fn.Least)
        }
        return [
            Relation("->", (self.fields[field], tidied(self.after_rows(value.xreplace(bounds)))))
            for field, value in self.prior.textbook.update.items()
        ]
