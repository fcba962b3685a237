"""All that a prior does, given its module's formulas."""

import os
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar, cast, get_args, get_origin

import numpy as np
from numpy.typing import ArrayLike

from conjsym.files import write_atomically
from conjsym.runtime.conditions import Conditions, all_hold, is_definite
from conjsym.runtime.constants import agreed
from conjsym.runtime.decisions import chance_greater, expected_shortfall
from conjsym.runtime.distributions.expectation import drawing
from conjsym.runtime.distributions.members import Members
from conjsym.runtime.distributions.univariate import Distribution
from conjsym.runtime.fields import Matrix, Number, Sizes, agreed_sizes, stated_sizes
from conjsym.runtime.likelihood import Formula
from conjsym.runtime.linear_algebra import lift
from conjsym.runtime.plain_floats import absorbing_in_floats
from conjsym.runtime.quadrature.charts import Improper, Inaccurate
from conjsym.runtime.quadrature.mode import search_mode
from conjsym.runtime.record import Record, carrying_headers
from conjsym.runtime.signatures import offer_prior_constructors, offer_prior_methods
from conjsym.runtime.special import continued
from conjsym.runtime.statistics import BaseStatistics, on_members_with_rows
from conjsym.runtime.storage import as_json, from_json, pickled
from conjsym.runtime.table import Groups, Weights
from conjsym.runtime.values import (
    INTEGER_TYPES,
    Floats,
    Named,
    Real,
    as_real,
    everywhere,
    generator_of,
    quietly,
)

_Statistics = TypeVar("_Statistics", bound=BaseStatistics[Any])
_Values = TypeVar("_Values")
_Intervals = TypeVar("_Intervals")
_Law = TypeVar("_Law")
# What each entry of a module's `Parameters` holds.
Entry = TypeVar("Entry")
SampleSize: TypeAlias = int | tuple[int, ...] | None
Seed: TypeAlias = "np.random.Generator | int | None"
Interval: TypeAlias = tuple[Floats, Floats]


class numerical(cached_property[_Law]):
    """Mark the method that gives a distribution whose total is worked out once, and kept."""

    def __init__(self, fit: Callable[[Any], _Law]) -> None:
        @quietly
        def of_any_batch(prior: Any) -> Any:
            if prior._is_member_by_member:
                return Members([getattr(member, fit.__name__) for member in prior._members])
            try:
                return fit(prior)
            except Improper as error:
                if not prior.has_proper_start:
                    where = (
                        f"{error.where}. A flat base can cause this, or rows that are all but equal"
                    )
                    raise Improper(where) from None
                raise Inaccurate(
                    "this posterior is too narrow or too remote for floats, or else its likelihood "
                    "is unbounded, as when all rows are equal: centre or rescale the data"
                ) from None

        super().__init__(of_any_batch)
        self.__doc__ = fit.__doc__


class BasePrior(Record, Generic[_Statistics, _Values, _Intervals]):
    """The base of a module's `Prior`: a proper prior or posterior, which never changes.

    Given hyperparameters with one more axis, in front, it is a batch of independent models, with
    `len`, `[]` and `concatenate`.
    """

    # The module's formulas. Those below the gap are there only if the model has them.
    log_kernel: Callable[..., Real]
    log_normalizer: Callable[..., Floats]
    draw: Callable[..., Named]

    initial: Callable[..., Named]  # without it, the fields are statistics
    enough: Callable[..., Conditions]
    peak: Callable[..., Named]
    profile: Callable[..., Named]
    blend: Callable[..., Named]
    predictive_law: Callable[..., Any]
    predictive_bounds: Callable[..., tuple[Real, Real]]

    starts_without_rows: ClassVar[bool] = False  # the model's own prior needs no fields
    has_proper_start: ClassVar[bool] = False  # and it is made of densities
    predicts_from_nodes: ClassVar[bool] = False  # of its quadrature, for any row that they cover
    can_forget: ClassVar[bool] = True

    # The methods that take the model's own symbols are made for each module.
    update: Callable[..., Self]
    from_observations: Callable[..., Self]
    from_statistics: Callable[..., Self]
    logpdf: Callable[..., Floats]
    log_evidence: Callable[..., Floats]

    _statistics: ClassVar[type[BaseStatistics[Any]]]
    _summary: ClassVar[Any]  # the module's Parameters
    _chain: ClassVar[tuple[str, ...]]  # the parameters of the kernel
    _written: ClassVar[list[str]]  # and as the model writes them, where some are stacked
    _numerical: ClassVar[list[str]]
    _own: ClassVar[tuple[str, ...]]  # the symbols of the model's own prior that an update moves
    _predictive_needs: ClassVar[tuple[str, ...]]
    _moved_in_floats: ClassVar[Callable[..., Any] | None]

    def propriety(self) -> Conditions:
        return ()

    def update_rule(self, data: Any) -> Named:
        """Unless the module has a rule, the fields are the statistics of imagined rows."""
        merged = self._statistics._merged(self._values, data._values)
        return dict(zip(self._names, merged, strict=False))

    def marginals(self) -> Named:
        """Where no parameter depends on another, each one's distribution is its marginal."""
        return self.draw(lambda law: law)

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "__orig_bases__" not in vars(cls):
            return
        cls._statistics, summary, _ = get_args(vars(cls)["__orig_bases__"][0])
        cls._summary, likelihood = get_origin(summary), cls._statistics._likelihood
        cls._declare(likelihood)
        cls._chain = Formula(cls.log_kernel).names[1:]
        parts = {*cls._chain, *(name for design in likelihood.designs for name in design.terms)}
        cls._written = [name for name in cls._summary._fields if name in parts]
        cls._numerical = [name for name, each in vars(cls).items() if isinstance(each, numerical)]
        cls._own = Formula(cls.initial).names[1:] if hasattr(cls, "initial") else ()
        is_named = hasattr(cls, "predictive_law")
        cls._predictive_needs = Formula(cls.predictive_law).names[1:] if is_named else ()
        cls._moved_in_floats = absorbing_in_floats(cls)
        offer_prior_constructors(cls)
        offer_prior_methods(cls)

    # Making one

    @quietly
    def _construct(self, given: Named) -> None:
        knowns = self._likelihood.knowns
        if self.starts_without_rows and all(
            v is None for n, v in given.items() if n not in (*knowns, *self._sizes)
        ):
            start = self._without_rows({name: given[name] for name in knowns})
            self._values, self._batch = start._values, start._batch
            return
        self._load(given)
        self._require_proper()

    @classmethod
    def _without_rows(cls, knowns: Named) -> Self:
        statistics = cls._statistics
        constants, batch = statistics._checked_constants(knowns)
        if any(constant is None for constant in constants):
            raise ValueError("no constant gives the arrays' sizes: use from_observations")
        data = statistics._of([*statistics._empty(cls._by_name(constants)), *constants], batch)
        return cls._from_statistics({}, data)

    def _require_proper(self) -> None:
        if not hasattr(self, "initial"):
            self._statistics._of(self._values, self._batch)._require_attainable(
                "no rows have these statistics"
            )
        self._likelihood.require_knowns(self._by_name(self._constants))
        self._require(self._in_numpy().propriety(), "the prior is improper")
        if self._numerical and not (self.has_proper_start and everywhere(self._values[0] == 0)):
            self.log_normalizer()  # only the quadrature can tell whether the kernel falls off

    @classmethod
    def _from_observations(cls, given: Named, *options: Any) -> Self:
        """The prior that holds these rows, real or imagined, over the model's base measure."""
        if len(options) > 2 and options[0] is None:
            raise ValueError("labels do not say how many categories there are: give categories=")
        own = {name: given.pop(name) for name in cls._own}
        return cls._from_statistics(own, cls._statistics._from_keywords(given, *options))

    @classmethod
    @quietly
    def _from_statistics(cls, given: Named, data: Any) -> Self:
        """The prior that holds the rows with these statistics, over the model's base measure."""
        statistics, knowns = cls._statistics, cls._likelihood.knowns
        values = dict(zip(statistics._names, statistics._required(data)._values, strict=True))
        for name in knowns:
            stated = None if given.get(name) is None else as_real(name, given[name])
            values[name] = agreed(name, stated, values[name])
            if values[name] is None:
                raise TypeError(f"give the known constant {name}")
        if hasattr(cls, "initial"):
            whole = statistics._view(())
            whole._load(values)
            exact, own = whole._in_numpy(), [as_real(name, given[name]) for name in cls._own]
            cls._likelihood.require_knowns(whole._by_name(whole._constants))
            if hasattr(cls, "enough"):
                whole._require(cls.enough(exact, *own), "the posterior from these rows is improper")
            values = cls.initial(exact, *own) | whole._by_name(whole._constants)
        prior = cls._view(())
        prior._load(values)
        prior._require_proper()
        return carrying_headers(prior, data)

    # Updating

    def _update(self, columns: Named, weights: Weights, groups: Groups) -> Self:
        """The posterior after one row, or after rows along the first axis.

        `weights` count repeats of a row. In a batch, `groups` gives each row's member as a code
        from 0, or is "all" to share the rows; a single row goes to every member.
        """
        batch = self._batch
        if batch and type(groups) in INTEGER_TYPES and 0 <= cast(int, groups) < batch[0]:
            return self._replacing(groups, self[groups].update(*columns.values(), weights))
        constants = self._values[self._start_of_constants :]
        # One row of plain numbers never gets here, and a batch's constants may vary by member.
        is_worth_trying = (
            not constants if batch else self._likelihood.shapes or self._likelihood.designs
        )
        after = (
            is_worth_trying
            and weights is groups is None
            and self._after_one_row(columns, constants)
        )
        if isinstance(after, type(self)):
            return after
        data = self._statistics._of_rows(columns, constants, weights, groups, batch)
        return self._absorb(data, constants)

    @quietly
    def _after_one_row(self, columns: Named, constants: tuple[Real, ...]) -> Self | None:
        """Its statistics are not kept, so only the posterior's values need checking."""
        statistics = self._statistics
        totals = statistics._of_one_row(columns, self._by_name(constants))
        return self._after(statistics._view((*totals, *constants)), constants) if totals else None

    def absorb(self, data: _Statistics | Mapping[str, Any]) -> Self:
        """The posterior after the rows that have these statistics, or a row of the SQL query."""
        statistics = self._statistics
        given = data if isinstance(data, statistics) else statistics._from_query(data)
        if self._headers or given._headers:
            return carrying_headers(self._absorb_fitted(given), self, given)
        return self._absorb_fitted(given)

    def _absorb_fitted(self, given: Any) -> Self:
        if given._batch == self._batch and not self._constants:
            return self._absorb(given, ())
        fitted = given._fitted_to(self)
        return self._absorb(fitted, fitted._shared_constants(self))

    def _absorb(self, data: Any, constants: tuple[Real, ...]) -> Self:
        in_floats = type(self)._moved_in_floats
        is_single = not (self._batch or data._batch)
        if in_floats and is_single and (values := in_floats(self._values, data._values)):
            return self._view(values)
        posterior: Self = on_members_with_rows(self, data, constants, type(self)._after)
        return posterior

    def _after(self, data: Any, constants: tuple[Real, ...], places: Real = None) -> Self:
        try:
            values = [*self.update_rule(data).values()]
        except ArithmeticError:  # of Python's own floats, where NumPy's give inf or nan
            values = [*self._in_numpy().update_rule(data._in_numpy()).values()]
        if not self._are_finite(values):
            raise ValueError("the posterior's hyperparameters overflow: rescale the data")
        posterior = self._of([*values, *constants], self._batch or data._batch)
        if not all_hold(posterior.propriety()):
            fault = "the posterior is improper, to within rounding"
            posterior._require(posterior.propriety(), fault, places)
        return posterior

    @quietly
    def forget(self, factor: ArrayLike, toward: Self) -> Self:
        """Keep this share of the weight of the rows seen since `toward`. The result is proper."""
        kept, old = as_real("factor", factor), self._required(toward)
        if not self.can_forget:
            raise ValueError("this prior cannot forget: no formula gives the blend of two of them")
        if kept.ndim > 1:
            raise ValueError("a forgetting factor is a number, or one for each member of a batch")
        if not everywhere((kept >= 0) & (kept <= 1)):
            raise ValueError(f"a forgetting factor lies between 0 and 1, not {kept}")
        batch = np.broadcast_shapes(self._batch, old._batch, kept.shape)
        constants = tuple(map(agreed, self._constant_names, self._constants, old._constants))
        if hasattr(self, "blend"):
            values = list(self._in_numpy().blend(old._in_numpy(), kept, 1 - kept).values())
        elif hasattr(self, "initial"):  # the kernel's logarithm is linear in its fields
            pairs = zip(
                self._ranks[: self._start_of_constants], self._values, old._values, strict=False
            )
            values = [
                lift(kept, rank) * new + lift(1 - kept, rank) * was for rank, new, was in pairs
            ]
        else:
            scaled = self._statistics._scaled
            values = self._statistics._merged(
                scaled(self._values, kept), scaled(old._values, 1 - kept)
            )
        return carrying_headers(self._of([*values, *constants], batch), self, old)

    # Queries

    @classmethod
    def _rank(cls, parameter: str) -> int:
        is_stacked = any(parameter == design.vector for design in cls._likelihood.designs)
        return 1 if is_stacked else cls._likelihood.rank(parameter)

    def _stated_sizes(self) -> Sizes:
        return stated_sizes(dict(zip(self._sizes, self._values[len(self._fields) :], strict=True)))

    @property
    def _is_member_by_member(self) -> bool:
        """A quadrature takes a batch of numbers, but not of arrays."""
        return bool(self._batch and self._numerical and any(self._ranks))

    @cached_property
    def _members(self) -> list[Any]:
        return list(self)

    def _log_kernel(self, point: Named) -> Real:
        values = map(point.__getitem__, self._chain)
        return self.log_kernel(*values) if any(self._ranks) else continued(self.log_kernel, *values)

    def _log_density(self, point: Named) -> Real:
        total = self.log_normalizer()
        if self._has_one_number and not everywhere(abs(total) < 1e8):
            return self._laws[0].logpdf(point[self._chain[0]])  # which does not cancel
        return self._log_kernel(point) - total

    @property
    def _has_one_number(self) -> bool:
        return len(self._chain) == 1 and not self._rank(self._chain[0])

    def _unless_swamped(self, log_density: Real, before: Self | None = None) -> Real:
        """A difference that had log K among its terms, if rounding has left it some digits."""
        size = self.log_normalizer()
        if self._has_one_number:  # its own density is exact, but not that of the rows since
            size = size - (self if before is None or self._numerical else before).log_normalizer()
        rounding = 4e-16 * np.abs(size)
        if not everywhere(rounding < 1e-3) and np.any(rounding > 1e-3 + 1e-6 * np.abs(log_density)):
            raise ValueError(
                "after so many rows, or so far from 0, rounding swamps this log density: "
                "centre the data, or use the logpdf of a marginal"
            )
        return log_density

    @quietly
    def _logpdf(self, given: Named) -> Real:
        """The log density, of the parameters as the model writes them."""
        point, shapes = (
            {n: as_real(n, value) for n, value in given.items()},
            self._likelihood.shapes,
        )
        if shapes:
            agreed_sizes(point, shapes, self._stated_sizes())
            for name in (name for name in point if isinstance(shapes.get(name), Matrix)):
                if not everywhere(is_definite(point[name])):
                    raise ValueError(f"{name} must be a symmetric positive definite matrix")
        for design in self._likelihood.designs:
            point[design.vector] = self._likelihood.stacked({n: point[n] for n in design.terms})
        return self._unless_swamped(self._log_density(point))

    def log_normalizer_error(self) -> Floats:
        """The standard error of log K, which is 0 unless it comes from importance sampling."""
        return sum(getattr(self, name).error ** 2 for name in self._numerical) ** 0.5

    def _places(self) -> Iterator[tuple[str, str, Any]]:
        """Each part of a stacked vector, with that vector and the part's index or slice in it."""
        for design in self._likelihood.designs:
            start = 0
            for part in design.terms:
                shape = self._likelihood.shapes.get(part, Number()).shape(
                    self._by_name(self._constants)
                )
                yield part, design.vector, slice(start, start + shape[0]) if shape else start
                start += shape[0] if shape else 1

    def _with_quantities(self, point: Named) -> Any:
        likelihood = self._likelihood
        if likelihood.designs:
            point |= {part: point[whole][..., index][()] for part, whole, index in self._places()}
        if "quantities" in likelihood.formulas:
            with np.errstate(all="ignore"):
                point |= likelihood.formulas["quantities"](point | self._by_name(self._constants))
        return self._summary._make(map(point.__getitem__, self._summary._fields))

    def _each_marginal(self) -> list[Any]:
        if self._is_member_by_member:
            return list(map(Members, zip(*(m._laws for m in self._members), strict=True)))
        laws = self.marginals()
        if self._likelihood.designs:
            laws |= {part: laws[whole].part(index) for part, whole, index in self._places()}
        found = list(map(laws.__getitem__, self._summary._fields))
        for i, law in enumerate(found if self._batch else ()):
            if not law.is_vectorized:
                found[i] = Members([member._laws[i] for member in self._members])
        return found

    @property
    def _laws(self) -> list[Any]:
        """Kept, since a marginal keeps any quadrature or draws that it has needed."""
        if "_kept_laws" not in vars(self):
            self._kept_laws = self._each_marginal()
        return self._kept_laws

    def marginal(self, name: str) -> Distribution:
        """The distribution of a parameter or `let` quantity, like a frozen one of SciPy's."""
        names, plain = self._summary._fields, unicodedata.normalize("NFKC", name)
        # A name that Python cannot take as it is has gained or lost an underscore.
        for spelling in (plain, plain + "_", plain.lstrip("_"), "v" + plain.lstrip("_")):
            if spelling in names:
                return cast(Distribution, self._laws[names.index(spelling)])
        raise ValueError(f"there is no parameter {name!r}: choose from {names}")

    def mean(self) -> _Values:
        return cast(_Values, self._summary(*[law.mean() for law in self._laws]))

    def variance(self) -> _Values:
        """Entry by entry, for an array."""
        return cast(_Values, self._summary(*[law.var() for law in self._laws]))

    def interval(self, level: float = 0.95) -> _Intervals:
        """Equal-tailed credible intervals."""
        return cast(_Intervals, self._summary(*[law.interval(level) for law in self._laws]))

    @quietly
    def mode(self) -> _Values:
        """The peak of the joint density."""
        if hasattr(self, "peak") and not self._is_member_by_member:
            point = (self if self._numerical else self._in_numpy()).peak()
        elif self._batch:
            peaks = zip(*(cast(Any, member.mode()) for member in self._members), strict=True)
            return cast(_Values, self._summary._make(map(np.array, peaks)))
        else:
            chain = getattr(self, "profile", self.draw)
            point = search_mode(chain, self._log_density, not any(map(self._rank, self._chain)))
        return cast(_Values, self._with_quantities(point))

    def sample(self, size: SampleSize = None, rng: Seed = None) -> _Values:
        """Independent draws, of shape (size, *batch, *entries). `rng` is a Generator or a seed."""
        point = self.draw(drawing(size, self._batch, generator_of(rng)))
        return cast(_Values, self._with_quantities(point))

    def probability_above(self, name: str, value: ArrayLike) -> Floats:
        """The probability that a parameter or `let` quantity exceeds a value."""
        return self.marginal(name).sf(as_real("value", value))

    def probability_greater(self, name: str, other: Self) -> Floats:
        """The probability that it is greater under this posterior than under an independent one."""
        return chance_greater(self.marginal(name), other.marginal(name))

    def expected_loss(self, name: str, other: Self) -> Floats:
        """What choosing this one over the other loses on average, if greater is better."""
        return expected_shortfall(self.marginal(name), other.marginal(name))

    # Keeping

    def to_json(self) -> str:
        """This prior as text that `from_json` reads back exactly."""
        return as_json(self)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Takes a prior of this model however it was spelt, and refuses another model's."""
        return from_json(cls, text)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as JSON. A failure leaves any earlier file as it was."""
        write_atomically(path, self.to_json() + "\n")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The prior that `save` wrote."""
        return cls.from_json(Path(path).read_bytes())

    def __reduce__(self) -> tuple[Any, ...]:
        return pickled(self)
