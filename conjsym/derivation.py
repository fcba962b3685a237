"""The pipeline from text to verdict, and the result that users hold."""

import hashlib
import linecache
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal

from sympy import Symbol

from conjsym import limits
from conjsym.algebra.region import EmptyRegion
from conjsym.analysis.analyser import analyse
from conjsym.analysis.refutation import Obstruction
from conjsym.errors import NoModuleError, SpecError, Undecidable
from conjsym.language.model import Model
from conjsym.language.parser import read_model
from conjsym.priors.conjugate import ConjugatePrior, conjugate_prior
from conjsym.report import facts, plain, refutations, summary
from conjsym.report.document import Document, Section, says
from conjsym.report.notation import Notation, PriorNotation

if TYPE_CHECKING:
    from conjsym.choosing import Chooser

Verdict = Literal["exponential_family", "moving_support", "no_statistic", "undecided"]


@dataclass(frozen=True, repr=False, eq=False)
class Derivation:
    """What was found out about one likelihood."""

    spec: str
    model: Model | None = None
    prior: ConjugatePrior | None = None
    obstruction: Obstruction | None = None
    # After a refutation: the prior that declaring some parameters known would give.
    remedies: dict[tuple[Symbol, ...], ConjugatePrior] = field(default_factory=dict)
    doubt: str = ""

    @property
    def verdict(self) -> Verdict:
        if self.prior is not None:
            return "moving_support" if self.prior.factorization.extremes else "exponential_family"
        return "no_statistic" if self.obstruction else "undecided"

    @property
    def reason(self) -> str | None:
        """Why there is no prior: the argument with its witness, or how far the analysis got."""
        if self.obstruction:
            return "".join(map(plain.inline_text, refutations.argument(self.obstruction).parts))
        return f"{self.doubt[0].upper()}{self.doubt[1:]}." if self.doubt else None

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        result: dict[str, Any] = {"model": self.spec, "verdict": self.verdict}
        result |= facts.model_facts(self.model) if self.model else {}
        result |= dict.fromkeys(
            ["dimension", "statistics", "natural_parameters", "log_partition", "prior"]
        )
        result |= facts.prior_facts(PriorNotation(self.prior)) if self.prior else {}
        result["closed_under_sampling"] = self.prior and self.prior.closed_under_sampling
        result["reason"] = self.reason
        result["would_work_if_known"] = [
            [symbol.name for symbol in known] for known in self.remedies
        ]
        return result

    def _summary(self, renamed: Mapping[str, str] | None = None) -> list[Section]:
        sections = [summary.likelihood_section(Notation(self.model))] if self.model else []
        if self.prior:
            sections += summary.prior_sections(PriorNotation(self.prior, renamed))
        elif self.obstruction:
            verdict = "No conjugate prior: there is no sufficient statistic of fixed dimension"
            sections.append(Section(verdict, (refutations.argument(self.obstruction),)))
            sections.append(
                Section("What to do instead", tuple(refutations.ways_forward(self.remedies)))
            )
        else:
            sections.append(Section("Undecided", (says(self.reason or ""),)))
        return sections

    def _steps(
        self, renamed: Mapping[str, str] | None, prior: Mapping[str, Any], data: Mapping[str, Any]
    ) -> list[Section]:
        from conjsym.report import exercise, steps

        if self.prior:
            notation = PriorNotation(self.prior, renamed, letters=True)
            sections = steps.opening(notation) + steps.prior_steps(notation)
            return sections + (
                [exercise.exercise(notation, self.load(), prior, data)] if prior or data else []
            )
        if prior or data:
            raise ValueError(f"an exercise needs a prior, and the verdict is {self.verdict}")
        sections = steps.opening(Notation(self.model)) if self.model else []
        if self.model and self.obstruction:
            return sections + steps.refutation_steps(
                Notation(self.model), self.obstruction, self.remedies
            )
        words = "Neither a factorization nor a proof that there is none was found. "
        return [
            *sections,
            Section(
                "Undecided", (says(words, self.reason or ""),), (steps.LOGARITHM,) * bool(sections)
            ),
        ]

    def document(
        self,
        steps: bool = False,
        prior: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | None = None,
        notation: Mapping[str, str] | None = None,
    ) -> Document:
        """The report before it is put in a format."""
        steps = steps or bool(prior or data)
        sections = (
            self._steps(notation, prior or {}, data or {}) if steps else self._summary(notation)
        )
        title = "Deriving a conjugate prior" if self.prior else "Is there a conjugate prior?"
        symbols, columns = (
            ((*self.model.space, *self.model.lets), self.model.columns) if self.model else ((), ())
        )
        return Document(title, self.spec, tuple(sections), steps, symbols, columns)

    def report(
        self,
        format: str = "text",
        *,
        steps: bool = False,
        prior: Mapping[str, Any] | None = None,
        data: Mapping[str, Any] | None = None,
        notation: Mapping[str, str] | None = None,
        colour: bool = False,
    ) -> str:
        """The summary, or with `steps` the worked derivation.

        The format is text, markdown, latex, fragment (LaTeX with no preamble) or html. `prior`
        and `data` hold an exercise's numbers by name, and `notation` renames our symbols.
        """
        from conjsym.report import formats

        return formats.render(self.document(steps, prior, data, notation), format, colour)

    def _repr_markdown_(self) -> str:
        return self.report("notebook", steps=True)

    def source(self) -> str:
        """The text of the generated module."""
        return self._source

    @cached_property
    def _source(self) -> str:
        from conjsym.codegen.module import module_source  # a report need not wait for Jinja

        if self.prior is None:
            raise NoModuleError(
                f"there is no module, since the verdict is {self.verdict}. {self.reason}"
            )
        try:
            with limits.time_limit():
                return module_source(self.prior, self.document())
        except (Undecidable, limits.OutOfTime) as error:
            raise NoModuleError(
                f"the module could not be written: {str(error) or _TOO_SLOW}"
            ) from None

    def sql(
        self,
        dialect: str = "duckdb",
        table: str = "data",
        columns: Mapping[str, str] | None = None,
        by: Sequence[str] = (),
        weights: str | None = None,
        knowns: Mapping[str, float] | None = None,
    ) -> str:
        """The query for the statistics of a table's rows. Each row of its result goes into
        `absorb`.
        """
        from conjsym.codegen.sql import Query, sql

        if self.prior is None:
            raise NoModuleError(f"there are no statistics, since the verdict is {self.verdict}")
        keys = [by] if isinstance(by, str) else by
        return sql(self.prior, Query(table, columns or {}, keys, weights, knowns or {}), dialect)

    def load(self) -> ModuleType:
        """The generated module, imported. The same source gives the same module."""
        source = self.source()
        name = f"conjsym_{hashlib.sha256(source.encode()).hexdigest()[:16]}"
        if name not in sys.modules:
            module, path = ModuleType(name), f"<{name}>"
            linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
            sys.modules[name] = module  # where pickle and dataclasses look for it
            exec(compile(source, path, "exec"), module.__dict__)
        return sys.modules[name]

    @property
    def choose(self) -> "Chooser":
        """Ways to choose hyperparameters: `choose.from_moments(lam=(3, 1))` and the like."""
        from conjsym.choosing import Chooser  # it needs NumPy and SciPy, which deriving does not

        module = self.load()
        assert self.prior is not None
        return Chooser(self.prior, module)

    def __str__(self) -> str:
        return plain.render(self.document())

    def __repr__(self) -> str:
        return f"<Derivation of {self.spec!r}: {self.verdict}>"


_TOO_SLOW = f"the work passed the limit of {limits.SECONDS:g} seconds"


def derive(spec: str) -> Derivation:
    """Derive the conjugate prior of a likelihood, or prove that it has none.

    Raises SpecError if the text is not a valid model.
    """
    if not isinstance(spec, str):
        raise TypeError(f"a model is text, not {type(spec).__name__}")
    reached = Derivation(spec)
    try:
        with limits.time_limit():
            for reached in _stages(spec):  # noqa: B007
                pass
    except SpecError as error:
        error.text = spec
        raise
    except EmptyRegion:
        raise SpecError("the conditions leave no possible value") from None
    except (Undecidable, limits.OutOfTime, RecursionError) as error:
        doubt = str(error) if isinstance(error, Undecidable) else _TOO_SLOW
        return reached if reached.obstruction else Derivation(spec, reached.model, doubt=doubt)
    return reached


def _stages(spec: str) -> Iterator[Derivation]:
    """Each stage's result, so that what is known survives if a later one runs out of time."""
    model = read_model(spec)
    yield Derivation(spec, model)
    outcome = analyse(model)
    if not isinstance(outcome, Obstruction):
        yield Derivation(spec, model, conjugate_prior(outcome))
        return
    remedies: dict[tuple[Symbol, ...], ConjugatePrior] = {}
    yield Derivation(spec, model, obstruction=outcome, remedies=remedies)
    # Whatever is declared known must break the term that was refuted.
    involved = outcome.residual.free_symbols
    for size in range(1, min(len(model.parameters), 4)):
        for known in combinations([p for p in model.parameters if p in involved], size):
            if prior := _prior_given(spec, known):
                remedies[known] = prior
        if remedies:
            break


def _prior_given(spec: str, known: tuple[Symbol, ...]) -> ConjugatePrior | None:
    try:
        outcome = analyse(read_model(f"{spec}\nknown {', '.join(map(str, known))}"))
        return None if isinstance(outcome, Obstruction) else conjugate_prior(outcome)
    except (SpecError, Undecidable, EmptyRegion):
        return None
