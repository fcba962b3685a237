"""The pipeline from text to verdict, and the result that users hold."""

import hashlib
import linecache
import sys
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from types import ModuleType
from typing import TYPE_CHECKING, Any

from sympy import Expr, Symbol

from conjsym import limits
from conjsym.algebra.region import EmptyRegion
from conjsym.errors import NoModuleError, SpecError, Undecidable
from conjsym.language.clauses import graph_of
from conjsym.language.corrections import corrections_of
from conjsym.language.graph import FactorGraph, with_clauses
from conjsym.language.notation.reading import Reading, parse
from conjsym.language.parser import model_of, with_known
from conjsym.prior.conjugate import ConjugatePrior, coefficient_by_coefficient
from conjsym.refutation.arguments import Obstruction
from conjsym.report.document import Document
from conjsym.report.facts import facts_of
from conjsym.report.findings import Findings
from conjsym.report.formats import plain
from conjsym.report.summary import summary_of
from conjsym.verdict import prior_or_obstruction

if TYPE_CHECKING:
    from conjsym.choosing import Chooser
    from conjsym.report.formulas import Formulas


class Derivation(Findings):
    """What was found out about one likelihood, and all that can be made from it."""

    def to_dict(self) -> dict[str, Any]:
        """What `--format json` prints."""
        facts = facts_of(self._in_plain_sums)
        if self.prior:
            facts["prior"]["hyperparameters"] = [field.name for field in self.prior.fields]
        return facts

    @property
    def _in_plain_sums(self) -> "Derivation":
        prior = self.prior and self.prior.in_plain_sums
        return replace(self, prior=prior) if prior else self

    @cached_property
    def _formulas(self) -> "Formulas":
        from conjsym.report.formulas import Formulas  # a report need not wait for it

        if self.prior is None:
            raise NoModuleError(f"there are no statistics, since the verdict is {self.verdict}")
        return Formulas(self.prior, self.own_symbols)

    S = property(lambda self: self._formulas.S, doc="Each function of a row that is kept.")
    eta = property(lambda self: self._formulas.eta, doc="What multiplies each that is summed.")
    phi = property(lambda self: self._formulas.phi, doc="log p is log h + eta . S - phi.")
    kernel = property(lambda self: self._formulas.kernel, doc="DeGroot's, in n and y.")
    K = property(lambda self: self._formulas.K, doc="The integral of the kernel.")
    symbols = property(lambda self: self._formulas.symbols, doc="Those of the formulas, by name.")

    def document(
        self,
        steps: bool = False,
        prior: Mapping[str, Any] | str | None = None,
        data: Mapping[str, Any] | None = None,
        notation: Mapping[str, str] | None = None,
        *,
        brief: bool = False,
        totals: Mapping[str, Any] | None = None,
        base: str = "",
        questions: bool = False,
    ) -> Document:
        """The report before it is put in a format."""
        base, prior = (prior, {}) if isinstance(prior, str) else (base, prior or {})
        found = with_base(self, base, stated=True)
        is_exercise = bool(prior or data or totals or questions)
        brief = brief and found.prior is not None and not found.prior.degroot.divergent
        if not (steps or brief or is_exercise):
            return summary_of(found._in_plain_sums, notation)
        from conjsym.report.steps import steps_of  # a summary need not wait for these

        if not is_exercise:
            return steps_of(found._in_plain_sums, notation, brief=brief)
        if found.prior is None:
            raise ValueError(
                f"an exercise needs a sufficient statistic, and the verdict is {found.verdict}"
            )
        from conjsym.report.steps.exercise import Exercise

        # An exercise is worked in numbers, so a regression goes coefficient by coefficient.
        is_stacked = "loc" in prior and found.prior.model.stacks
        scalar = found.prior if is_stacked else coefficient_by_coefficient(found.prior)
        worked = found if scalar is found.prior else replace(found, prior=scalar)
        exercise = Exercise(
            worked.load(),
            lambda **wanted: worked.choose.from_moments(**wanted),
            prior,
            data or {},
            totals or {},
            not questions,
        )
        return steps_of(worked, notation, exercise, brief)

    def report(self, format: str = "text", *, colour: bool = False, **options: Any) -> str:
        """The summary; with `brief` the direct argument; or with `steps` the worked derivation.

        The format is text, markdown, latex, fragment (LaTeX with no preamble) or html. `prior`,
        and `data` or `totals`, hold an exercise's numbers by name. `base` is flat, natural or
        jeffreys, `questions` leaves out the solution, and `notation` renames our symbols.
        """
        document = self.document(**options)
        if format == "text":
            return plain.render(document, colour)
        from conjsym.report.formats import templated  # plain text need not wait for TeX

        return templated.render(document, format)

    def _repr_markdown_(self) -> str:
        return self.report("notebook", steps=True)

    def source(self, standalone: bool = False) -> str:
        """The text of the generated module. A standalone one needs only NumPy and SciPy."""
        return self._written(standalone=True) if standalone else self._source

    @cached_property
    def _source(self) -> str:
        return self._written(standalone=False)

    def _written(self, standalone: bool) -> str:
        from conjsym.codegen.module import module_source  # a report need not wait for Jinja

        if not (self.prior or self.hierarchy):
            raise NoModuleError(
                f"there is no module, since the verdict is {self.verdict}. {self.reason}"
            )
        try:
            with limits.time_limit():
                return module_source(self, standalone)
        except (Exception, limits.OutOfTime) as error:
            doubt = _doubt(error)
        if self.prior and self.hierarchy:  # the conjugate prior stands without the conditionals
            return replace(self, hierarchy=None)._written(standalone)
        raise NoModuleError(f"the module could not be written: {doubt}")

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
        from conjsym.codegen.sql.query import Query, sql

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
            exec(compile(source, path, "exec"), module.__dict__)  # noqa: S102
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


def derive(
    spec: str | Expr, data: Symbol | Sequence[Symbol] | None = None, clauses: str = ""
) -> Derivation:
    """Derive the conjugate prior of a likelihood, or prove that it has none.

    The model is text, a SymPy density of the symbol `data`, or a variable of `sympy.stats`.
    `clauses` are added to it, such as "known n". Raises SpecError if it is not valid.
    """
    if isinstance(spec, Expr):
        from conjsym.language.expression_text import model_text  # text need not wait for it

        found = derive(model_text(spec, data), clauses=clauses)
        return replace(found, own_symbols=frozenset(spec.atoms(Symbol)))
    if not isinstance(spec, str):
        raise TypeError(f"a model is text or a SymPy expression, not {type(spec).__name__}")
    if data is not None:
        raise TypeError("data= is for a SymPy expression: text has its data left of the bar")
    spec = with_clauses(spec, clauses) if clauses else spec
    reading = None
    try:
        reading = parse(spec)
        return replace(_with_hierarchy(*_by_statistics(reading, spec)), plain=reading.plain)
    except SpecError as error:
        fault = (reading and reading.doubt) or error
        fault.text, fault.corrections = spec, corrections_of(fault, spec)
        raise fault from None
    except EmptyRegion:
        raise SpecError("the conditions leave no possible value") from None


def with_base(derivation: Derivation, base: str, stated: bool = False) -> Derivation:
    """The same model under a base measure. DeGroot's is flat already, unless it must be stated."""
    model = derivation.model
    if base not in ("", "flat", "natural", "jeffreys"):
        raise ValueError(f"there is no prior {base!r}: give NAME=VALUE, flat, natural or jeffreys")
    if base and model and model.priors:
        raise ValueError(f"the model has its own prior, so it cannot take --prior {base}")
    if not (base and model) or (base == "flat" and not stated):
        return derivation
    names = ", ".join(map(str, model.written.parameters))
    clause = f"p({names}) propto 1" if base == "flat" else f"{names} ~ {base}"
    based = derive(derivation.plain, clauses=clause)
    if based.prior is None and base != "flat":
        raise ValueError(f"--prior {base} could not be derived for this model. {based.reason}")
    return based


def _by_statistics(reading: Reading, spec: str) -> tuple[Derivation, FactorGraph | None]:
    reached, graph = Derivation(spec), None
    try:
        with limits.time_limit():
            graph = graph_of(reading, spec)
            for reached in () if graph.has_levels else _stages(graph):  # noqa: B007
                pass
    except (SpecError, EmptyRegion):
        raise
    except (Exception, limits.OutOfTime) as error:
        doubt = _doubt(error)
        reached = reached if reached.obstruction else replace(reached, doubt=doubt)
    return reached, graph


def _with_hierarchy(reached: Derivation, graph: FactorGraph | None) -> Derivation:
    """One parameter with a statistic needs no conditionals: they would repeat its posterior."""
    if not graph or not graph.has_all_priors or (reached.prior and len(graph.parameters) == 1):
        return reached
    from conjsym.hierarchy.analysis import hierarchy_of  # others need not wait for NetworkX
    from conjsym.language.statements import network_of

    try:
        with limits.time_limit():
            return replace(reached, hierarchy=hierarchy_of(network_of(graph)))
    except (Exception, limits.OutOfTime) as error:
        is_of_input = isinstance(error, SpecError | EmptyRegion)
        if is_of_input and graph.has_levels:
            raise
        doubt = str(getattr(error, "message", error)) if is_of_input else _doubt(error)
        return replace(reached, doubt=reached.doubt or doubt)


def _doubt(error: BaseException) -> str:
    if isinstance(error, limits.OutOfTime):
        return f"the work passed the limit of {limits.SECONDS:g} seconds"
    if isinstance(error, RecursionError):
        return "a formula grew too deeply nested to work with"
    if isinstance(error, Undecidable):
        return str(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    fault = f"{type(error).__name__} in {place.name}: {error}"
    warnings.warn(f"conjsym has a bug ({fault})", RuntimeWarning, stacklevel=3)
    return f"conjsym met a bug of its own ({fault}). Please report it, with this model"


def _stages(graph: FactorGraph) -> Iterator[Derivation]:
    """Each stage's result, so that what is known survives if a later one runs out of time."""
    spec, model = graph.text, model_of(graph)
    yield Derivation(spec, model)
    outcome = prior_or_obstruction(model)
    if not isinstance(outcome, Obstruction):
        yield Derivation(spec, model, outcome)
        return
    remedies: dict[tuple[Symbol, ...], ConjugatePrior] = {}
    yield Derivation(spec, model, obstruction=outcome, remedies=remedies)
    # Whatever is declared known must break the term that was refuted.
    involved = outcome.residual.free_symbols
    for size in range(1, min(len(model.parameters), 4)):
        for known in combinations([p for p in model.parameters if p in involved], size):
            if prior := _prior_given(graph, known):
                remedies[known] = prior
        if remedies:
            break


def _prior_given(graph: FactorGraph, known: tuple[Symbol, ...]) -> ConjugatePrior | None:
    try:
        outcome = prior_or_obstruction(model_of(with_known(graph, map(str, known))))
        return None if isinstance(outcome, Obstruction) else outcome
    except (SpecError, Undecidable, EmptyRegion):
        return None
