"""What was found out about one likelihood, which is all that a report is written from."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from sympy import Symbol

from conjsym.language.model import Model
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.refutation.arguments import Obstruction
from conjsym.report import refutations
from conjsym.report.document import Code, Document, Section
from conjsym.report.formats import plain
from conjsym.report.prose import say

if TYPE_CHECKING:
    from conjsym.hierarchy.analysis import Hierarchy

Verdict = Literal[
    "exponential_family", "moving_support", "hierarchical", "no_statistic", "undecided"
]


@dataclass(frozen=True, repr=False, eq=False)
class Findings:
    spec: str
    model: Model | None = None
    prior: ConjugatePrior | None = None
    obstruction: Obstruction | None = None
    # After a refutation: the prior that declaring some parameters known would give.
    remedies: dict[tuple[Symbol, ...], ConjugatePrior] = field(default_factory=dict)
    doubt: str = ""
    hierarchy: "Hierarchy | None" = None  # where every unknown has a prior
    plain: str = ""  # the model in the plain form, which is `spec` if that was plain
    own_symbols: frozenset[Symbol] = frozenset()  # where it came as a SymPy expression

    @property
    def verdict(self) -> Verdict:
        if self.prior is not None:
            return "moving_support" if self.prior.factorization.extremes else "exponential_family"
        if self.hierarchy and self.hierarchy.network.has_levels:
            return "hierarchical"
        return "no_statistic" if self.obstruction else "undecided"

    @property
    def reason(self) -> str | None:
        """Why there is no prior: the argument with its witness, or how far the analysis got."""
        if self.obstruction:
            return "".join(map(plain.inline_text, refutations.argument(self.obstruction).parts))
        return (
            f"{self.doubt[0].upper()}{self.doubt[1:]}." if self.doubt and not self.prior else None
        )

    def document_of(self, sections: Sequence[Section], numbered: bool = False) -> Document:
        title = "Deriving a conjugate prior" if self.prior else "Is there a conjugate prior?"
        symbols = self.model.symbols if self.model else []
        if self.hierarchy and not self.model:
            title = "Deriving the full conditionals"
            symbols = [variable.symbol for variable in self.hierarchy.network.variables.values()]
        columns = self.model.columns if self.model else ()
        if self.plain != self.spec and sections:
            read_as = say("The model was read as {plain}.", plain=Code(self.plain))
            at = next((i for i, each in enumerate(sections) if each.title == "Likelihood"), 0)
            sections = [*sections]
            sections[at] = replace(sections[at], blocks=(read_as, *sections[at].blocks))
        return Document(title, self.spec, tuple(sections), numbered, tuple(symbols), columns)
