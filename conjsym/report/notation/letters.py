"""Our symbols on the page, kept clear of the user's."""

from collections.abc import Iterable, Mapping

from sympy import Symbol

from conjsym.algebra.arrays import Dimension
from conjsym.language.model import Model
from conjsym.prior.symbols import Hyperparameter, Names
from conjsym.report.document import (
    Call,
    Inline,
    Within,
)
from conjsym.report.tex.symbols import spelt_out

# Each of our symbols, then what to use if the model has taken it.
LETTERS = {
    "S": ("S", "T"),
    "eta": ("eta", "xi"),
    "phi": ("phi", "A"),
    "h": ("h", "H"),
    "K": ("K", "Z"),
    "n": ("n", "n0", "nu"),
    "m": ("m", "N", "M"),
    "y": ("y", "tau", "chi"),
    "f": ("f", "F"),
    "q": ("q", "r", "w"),
    "g": ("g", "G"),
    "u": ("u", "v", "w"),
    "w": ("w", "omega"),
}


class Notation:
    """`renamed` maps our names (S, phi, shape, ...) to the ones that a course uses."""

    def __init__(self, model: Model, renamed: Mapping[str, str] | None = None) -> None:
        self.model, self.renamed = model, dict(renamed or {})
        taken = [spelt_out(symbol.name) for symbol in (*model.space, *model.lets)]
        for ours, theirs in self.renamed.items():
            if not theirs.isidentifier() or spelt_out(theirs) in taken:
                fault = "is already in use" if theirs.isidentifier() else "is not a name"
                raise ValueError(f"cannot write {ours} as {theirs!r}, which {fault}")
            taken.append(spelt_out(theirs))
        self.names = Names([*map(Symbol, taken), *model.log_likelihood.atoms(Dimension)])
        self.letters: dict[str, Symbol] = {}
        for ours, choices in LETTERS.items():
            kind = Hyperparameter if ours in ("n", "y") else Symbol
            self.letters[ours] = kind(self._choose(ours, choices), real=True)

    def _choose(self, ours: str, choices: Iterable[str]) -> str:
        return self.renamed.get(ours) or self.names.fresh(*choices)

    def __getitem__(self, ours: str) -> Symbol:
        return self.letters[ours]

    def indexed(self, ours: str, count: int) -> list[Symbol]:
        name = self[ours].name
        if count == 1:
            return [self[ours]]
        return [type(self[ours])(f"{name}_{i}", real=True) for i in range(1, count + 1)]

    @property
    def density(self) -> Call:
        model = self.model
        head = "p" if model.distribution else "L"
        return Call.of(head, model.data, (*model.parameters, *model.covariates))

    @property
    def likelihood(self) -> Call:
        """One row's, which is the density unless the row may be censored."""
        model = self.model
        return (
            Call.of("L", model.observed, self.density.args[2]) if model.censoring else self.density
        )

    def domains(self, symbols: Iterable[Symbol]) -> list[Inline]:
        return [Within(symbol, self.model.space[symbol]) for symbol in symbols]
