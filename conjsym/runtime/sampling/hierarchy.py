"""The base of a module's `Hierarchy`: its full conditionals, and the sampler as it is taught."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from conjsym.runtime.likelihood import Formula, Model
from conjsym.runtime.sampling.collapsed_gibbs import as_batch
from conjsym.runtime.sampling.dataset import Dataset, require_names
from conjsym.runtime.sampling.diagnostics import with_progress
from conjsym.runtime.sampling.gibbs import Sweeps, by_chain
from conjsym.runtime.sampling.kernel import Kernel, distribution_of
from conjsym.runtime.sampling.variables import GIVEN_THE_REST, Unknown, Variable
from conjsym.runtime.values import Named, Real, generator_of, quietly


class BaseHierarchy:
    """Each formula names the symbols, plates and statistics that it needs."""

    model: ClassVar[Model]
    variables: ClassVar[Mapping[str, Variable]]
    parameters: ClassVar[Callable[..., Any]]  # the named tuple of the unknowns and `let`s
    row: ClassVar[Callable[..., Any] | None] = None  # that of the observed symbols, if several
    # In the order of the integrals. A tuple is a block that is jointly normal.
    integrated_out: ClassVar[tuple[str | tuple[str, ...], ...]] = ()
    # The plates of components that the formulas treat alike, each with the unknown that sorts it.
    exchangeable: ClassVar[Mapping[str, str]] = {}
    lets: ClassVar[Mapping[str, str]] = {}  # each with its plate

    def __init__(self) -> None:
        own = (name for name, value in vars(type(self)).items() if inspect.isfunction(value))
        self.formulas = {name: Formula(getattr(self, name)) for name in own}
        self.unknowns = [name for name, v in self.variables.items() if isinstance(v, Unknown)]
        self.data = [name for name in self.variables if name not in self.unknowns]

    def options(self, positional: tuple[Any, ...], keywords: Named, **defaults: Any) -> list[Any]:
        """Take our own arguments out. One that has a symbol's name gains an underscore."""
        if len(positional) > len(defaults):
            raise TypeError("the model's symbols are given by keyword")
        found = list(positional)
        for name, default in list(defaults.items())[len(found) :]:
            while name in self.variables:
                name += "_"
            found.append(keywords.pop(name, default))
        return found

    def dataset(self, values: Named, sizes: Any, wanted: list[str] | None = None) -> Dataset:
        require_names(self.variables, self.data if wanted is None else wanted, values)
        return Dataset(self.variables, self.formulas, values, sizes)

    @quietly
    def conditional(self, name: str, /, **values: Any) -> Any:
        """The law of one unknown, given the data and the other unknowns. It has logpdf and rvs."""
        if name not in self.unknowns:
            raise ValueError(f"{name!r} is not among the unknowns: {', '.join(self.unknowns)}")
        [sizes] = self.options((), values, sizes=None)
        formula = self.formulas[name + GIVEN_THE_REST]
        needed = [n for n in self.unknowns if n in formula.names or n in values]
        data = self.dataset(values, sizes, self.data + needed)
        for other in needed:
            each, value = self.variables[other], data.values[other]
            if each.kind != "matrix" and np.any((value < each.low) | (value > each.high)):
                raise ValueError(f"{other} lies between {each.low:g} and {each.high:g}")
        law = formula(data.flat)
        if not isinstance(law, Kernel):
            return law
        return distribution_of(formula(data.batched), data.unknowns[name])

    @quietly
    def gibbs(self, /, *arguments: Any, **values: Any) -> Any:
        """gibbs(draws, chains=4, rng=None, warmup=500, sizes=None, **data), as (chain, draw, ...).

        Nothing is integrated out, and nothing is checked: `Posterior` does both.
        """
        defaults = {"draws": 1000, "chains": 4, "rng": None, "warmup": 500, "sizes": None}
        draws, chains, rng, warmup, sizes = self.options(arguments, values, **defaults)
        if min(draws, chains) < 1 or warmup < 0:
            raise ValueError("gibbs needs at least one draw of one chain")
        data = self.dataset(values, sizes)
        sweeps, states = Sweeps(data, chains, generator_of(rng)), []
        for sweep in with_progress(warmup + draws, "sampling"):
            if sweep < warmup:
                sweeps.learning = min(1, 30 / (1 + sweep))
            elif sweep == warmup:
                sweeps.stop_learning()
            sweeps.update(sweeps.order)
            states += [dict(sweeps.state)] * (sweep >= warmup)
        found = self.draws_first(data, as_batch(data, by_chain(data, states)), chains * draws)
        shaped = {name: v.reshape(chains, draws, *v.shape[1:]) for name, v in found.items()}
        return type(self).parameters(**shaped)

    def draws_first(self, data: Dataset, state: Named, count: int) -> Named:
        """The state and its `let`s, each as (draw, ...)."""
        found = {n: np.moveaxis(v, len(data.unknowns[n].members), 0) for n, v in state.items()}
        if "quantities" in self.formulas and state.keys() >= data.unknowns.keys():
            exact = {name: data.unknowns[name].on_the_bounds(v) for name, v in state.items()}
            for name, value in self.formulas["quantities"](data.batched | exact).items():
                found[name] = _by_draw(np.asarray(value, float), bool(self.lets[name]), count)
                if np.isnan(found[name]).any():
                    raise ValueError(f"`let {name}` has no real value for some of the draws")
        return found


def _by_draw(value: Real, has_plate: bool, count: int) -> Real:
    value = np.moveaxis(np.atleast_1d(value), int(has_plate), 0)
    return np.broadcast_to(value, (count, *value.shape[1:]))
