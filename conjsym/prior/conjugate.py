"""DeGroot's prior: the likelihood of imagined rows, read as a density of the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Dimension
from conjsym.algebra.expand import terms_in
from conjsym.algebra.space import Domain, Space, candidates
from conjsym.algebra.text import listing, text
from conjsym.errors import SpecError
from conjsym.factorization.identifiability import Identifiability, identifiability_of
from conjsym.factorization.neyman import Factorization, factorize
from conjsym.factorization.separation import separate
from conjsym.integrals.families import GENERALIZED_INVERSE_GAUSSIAN
from conjsym.integrals.family import Family
from conjsym.language.model import Model
from conjsym.prior.base_measures import log_base
from conjsym.prior.chain import Chain, Integrand, eliminate, integrand_of
from conjsym.prior.closure import closed_under_sampling
from conjsym.prior.own_fields import starting_at_own_prior
from conjsym.prior.plain_sums import from_plain_sums
from conjsym.prior.propriety import needed
from conjsym.prior.regression import stack_coefficients
from conjsym.prior.summary import Summary, may_cancel, summarize
from conjsym.prior.symbols import Names
from conjsym.prior.textbook import Textbook, textbook_form


@dataclass(frozen=True)
class ConjugatePrior:
    factorization: Factorization
    identifiability: Identifiability
    summary: Summary
    degroot_integrand: Integrand  # in the statistics, which are its hyperparameters
    degroot: Chain
    textbook: Textbook | None
    log_base: Expr = sp.S.Zero  # the user's own prior; 0 for a flat base
    closed_under_sampling: bool | None = None
    # Where DeGroot's closed form needs some rows: a chain that holds before any, for the module.
    from_no_rows: tuple[Integrand, Chain] | None = None
    # Where the summary keeps more than S, so as not to cancel: the same prior from S, for reports.
    in_plain_sums: "ConjugatePrior | None" = None

    @property
    def for_module(self) -> "ConjugatePrior":
        if self.from_no_rows is None:
            return self
        integrand, chain = self.from_no_rows
        return replace(self, degroot_integrand=integrand, degroot=chain, from_no_rows=None)

    @property
    def model(self) -> Model:
        return self.factorization.model

    @property
    def fields(self) -> tuple[Symbol, ...]:
        """The hyperparameters of a generated Prior."""
        return tuple(self.textbook.start) if self.textbook else self.summary.fields

    @cached_property
    def fields_from_sums(self) -> dict[Symbol, Expr] | None:
        """Where the fields are those of a steady summary: each in terms of the plain sums."""
        if self.textbook or not self.in_plain_sums:
            return None
        return from_plain_sums(self.summary, self.in_plain_sums.summary, self.model)

    @property
    def knowns(self) -> tuple[Symbol, ...]:
        """The constants that a Prior holds beside its fields, which no update moves."""
        return tuple(known for known in self.model.knowns if known not in self.fields)

    @property
    def held(self) -> tuple[Symbol, ...]:
        return self.fields + self.knowns

    @property
    def integrand(self) -> Integrand:
        """The kernel in those hyperparameters."""
        return self.textbook.integrand if self.textbook else self.degroot_integrand

    @property
    def chain(self) -> Chain:
        return self.textbook.chain if self.textbook else self.degroot

    @property
    def definitions(self) -> dict[Symbol, Expr]:
        more = self.textbook.definitions if self.textbook else {}
        return self.summary.definitions | self.degroot.definitions | more

    @property
    def is_log_concave(self) -> bool:
        """So it is where the parameters are the natural ones, up to a linear map."""
        model, factorization = self.model, self.factorization
        functions = [
            f
            for t in factorization.terms
            for f in terms_in(t.natural, model.parameters, model.space)
        ]
        plain = bool(model.distribution) and not (
            model.censoring or model.priors or factorization.extremes
        )
        return plain and all(f == 1 or f.is_Symbol for f in functions)

    def fresh_names(self) -> Names:
        symbols = [*self.model.space, *self.model.lets, *self.summary.fields, *self.fields]
        return Names([*symbols, *self.definitions])


def conjugate_prior(factorization: Factorization) -> ConjugatePrior:
    """With a steady summary where plain sums may cancel, so long as saved fields carry over."""
    prior = summarized_prior(factorization)
    if not may_cancel(prior.summary, prior.factorization):
        return prior
    steady = replace(summarized_prior(factorization, steady=True), in_plain_sums=prior)
    if prior.textbook:
        return steady if set(steady.fields) == set(prior.fields) else prior
    return steady if steady.fields_from_sums else prior


def summarized_prior(factorization: Factorization, steady: bool = False) -> ConjugatePrior:
    model = factorization.model
    identifiability = identifiability_of(factorization)
    if model.written.has_arrays and (model := stack_coefficients(model)).stacks:
        factorization = factorize(model, separate(model).products)
    names = Names([*model.space, *model.lets, *model.log_likelihood.atoms(Dimension)])
    summary = summarize(factorization, names, steady)
    base = sp.Add(*(log_base(prior, model.written) for prior in model.priors))
    perhaps_empty = summary.space(model, some_rows=False)

    def degroot(fixed: Space, unbounded: Sequence[Symbol] = ()) -> tuple[Integrand, Chain]:
        integrand = integrand_of(
            summary.log_kernel + base,
            model.parameter_space,
            model.parameters,
            fixed,
            summary.bounds,
        )
        chain = eliminate(integrand, names)
        while unfit := _unfit_before_rows(chain, summary, model, unbounded):
            integrand = replace(integrand, avoided=(*integrand.avoided, *unfit))
            chain = eliminate(integrand, names)
        return integrand, replace(chain, conditions=tuple(needed(chain.conditions, perhaps_empty)))

    some_rows = summary.space(model, some_rows=True)
    integrand, chain = degroot(some_rows)
    _require_identifiable(model, identifiability, chain)
    closed = closed_under_sampling(factorization, chain)
    textbook = textbook_form(chain, summary, model, integrand.space(model.parameters), names)
    if textbook and model.priors and not model.has_arrays:
        textbook = starting_at_own_prior(textbook, summary, model, closed)
    if textbook is None and summary.extremes:
        # Such a Prior holds its extremes as they are, and before any rows they are infinite.
        integrand, chain = degroot(
            some_rows.with_domains(
                {s: Domain() if model.priors else perhaps_empty[s] for s in summary.extremes}
            ),
            list(summary.extremes),
        )
    from_no_rows = None
    if integrand.avoided:
        with_rows = replace(integrand, avoided=(), fixed=some_rows)
        formula, space = eliminate(with_rows, names), with_rows.space(model.parameters)
        if all(space.positive(e) for link in formula.links for e in link.positive):
            from_no_rows = integrand, chain
            integrand, chain = with_rows, replace(formula, conditions=chain.conditions)
    return ConjugatePrior(
        factorization,
        identifiability,
        summary,
        integrand,
        chain,
        textbook,
        base,
        closed,
        from_no_rows,
    )


def coefficient_by_coefficient(prior: ConjugatePrior) -> ConjugatePrior:
    """The same prior in numbers alone, where a regression's were stacked into a vector."""
    model = prior.model.written
    if model.has_arrays or not prior.model.stacks:
        return prior.in_plain_sums or prior
    return summarized_prior(factorize(model, separate(model).products))


def _unfit_before_rows(
    chain: Chain, summary: Summary, model: Model, unbounded: Sequence[Symbol]
) -> list[Family]:
    """Families that hold only after some rows, though the user's own prior has had none."""
    if all(prior.base for prior in model.priors) or model.has_arrays:
        return []
    empty = {field: sp.S.Zero for field in summary.fields if field not in summary.extremes}
    empty |= dict.fromkeys(summary.definitions, sp.S.Zero)
    failing = [
        link.family
        for link in chain.named_links
        if any(e.xreplace(empty) == 0 for e in link.positive)
        or sp.Tuple(*link.arguments).xreplace(empty).has(sp.zoo, sp.nan)
        or any(
            bound.has(*unbounded) and set(candidates(bound, kind)) <= {*unbounded, sp.S.Zero}
            for bound, kind in ((link.domain.low, fn.Greatest), (link.domain.high, fn.Least))
        )
    ]
    # Otherwise the prior may be improper itself, and the closed form is worth more.
    return [f for f in failing if model.has_proper_prior or f is GENERALIZED_INVERSE_GAUSSIAN]


def _require_identifiable(model: Model, identifiability: Identifiability, chain: Chain) -> None:
    """Parameters that the data cannot tell apart are refused, unless their domains hem them in."""
    space = model.parameter_space

    def escapes(direction: dict[Symbol, float], way: int) -> bool:
        ends = (space[p].high if way * step > 0 else -space[p].low for p, step in direction.items())
        given = {p for prior in model.priors for p in prior.parameters if not prior.base}
        return all(end == oo for end in ends) and not given & direction.keys()

    directions = identifiability.blind_directions
    if directions and (
        chain.divergent or any(escapes(d, way) for d in directions for way in (1, -1))
    ):
        unseen = [p.name for p in model.parameters if any(p in d for d in directions)]
        seen = [
            text(e) for e in identifiability.visible if not e.has(fn.LogTotal) and e != sp.S.One
        ]
        raise SpecError(
            f"{listing(unseen)} {'are' if len(unseen) > 1 else 'is'} not identifiable: "
            + (
                f"the data determine only {listing(seen)}"
                if seen
                else "it cancels from the density"
            ),
            hint="Write the model in that combination, declare one of them `known` or, if it is "
            "observed in each row, a `covariate`, or give each a bounded domain."
            if seen
            else "Remove it.",
        )
