"""Free the arguments of DeGroot's prior, and show that the wider family is closed as well.

DeGroot's normal-inverse-gamma ties its shape to its count; the textbook's does not.
"""

import dataclasses
from collections import Counter
from dataclasses import dataclass, replace

import sympy as sp
from sympy import Expr, S, Symbol

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import symbol_like
from conjsym.algebra.expand import Terms, expand_logs, gather, is_zero, rebuild, terms_in
from conjsym.algebra.region import solve_region
from conjsym.algebra.space import Domain, Space
from conjsym.integrals import families
from conjsym.integrals.match import Match
from conjsym.language.model import Model
from conjsym.prior.chain import Chain, Integrand, eliminate, integrand_of
from conjsym.prior.propriety import for_all, needed
from conjsym.prior.summary import Summary
from conjsym.prior.symbols import Hyperparameter, Names, Total, Updated, spelled


@dataclass(frozen=True)
class Textbook:
    integrand: Integrand  # the kernel, in the free hyperparameters
    chain: Chain
    start: dict[Symbol, Expr]  # each hyperparameter from statistics alone
    update: dict[Symbol, Expr]  # each one's new value
    definitions: dict[Symbol, Expr]
    # Under the user's own prior: the values that it gives to the fields that are not theirs.
    defaults: dict[Symbol, Expr] = dataclasses.field(default_factory=dict)


@dataclass(frozen=True)
class _Slot:
    """Where a hyperparameter sits: the coefficient of one function, in one argument of one link."""

    parameter: Symbol
    argument: int | str  # or "low" or "high", for a bound
    function: Expr
    name: str
    is_scale: bool = False  # a lone normal has a scale in textbooks, and a precision in the table

    def read(self, link: Match, model: Model, space: Space) -> Expr:
        if isinstance(self.argument, str):
            return getattr(link.domain, self.argument)
        terms = _argument_terms(link, self.argument, model, space)
        value = terms.get(self.function, S.Zero)
        return 1 / sp.sqrt(value) if self.is_scale else value


def coefficients(argument: Expr, parameters: tuple[Symbol, ...], space: Space) -> Terms:
    """Of each function of the parameters in a link's argument."""
    return terms_in(argument, parameters, space) if argument.has(*parameters) else {S.One: argument}


def _argument_terms(link: Match, index: int, model: Model, space: Space) -> Terms:
    return coefficients(link.arguments[index], model.parameters, space)


def textbook_form(
    degroot: Chain, summary: Summary, model: Model, space: Space, names: Names
) -> Textbook | None:
    """None where the chain has a part in no named family, or the freed family is not closed."""
    if not degroot.is_named or degroot.divergent:
        return None
    links = sorted(degroot.links, key=lambda link: model.parameters.index(link.variable))
    slots = [slot for link in links for slot in _slots(link, model, space)]
    values = {slot: slot.read(_link(degroot, slot), model, space) for slot in slots}
    if any(value.has(*model.parameters) for value in values.values()):
        return None
    tied = _ties(slots, values, degroot)
    free = [slot for slot in slots if slot not in tied]
    fields = dict(
        zip(free, _name_fields({slot: values[slot] for slot in free}, model), strict=True)
    )
    written = fields | {slot: fields[leader] + gap for slot, (leader, gap) in tied.items()}
    freed = _free_links(degroot, written, values)
    if freed is None:
        return None
    prior, chain = _prior_of(freed, fields, model)
    start = {field: values[slot] for slot, field in fields.items()}
    posterior = _posterior_of(prior, chain, fields, start, summary, model, names)
    return Textbook(prior, chain, start, *posterior) if posterior else None


def _link(chain: Chain, slot: _Slot) -> Match:
    return next(link for link in chain.links if link.variable == slot.parameter)


def _slots(link: Match, model: Model, space: Space) -> list[_Slot]:
    variable, slots = link.variable, []
    conditional = bool(link.free_symbols & set(model.parameters))
    for index, name in enumerate(link.family.fields):
        if name in link.family.fixed:
            continue
        for function in sp.ordered(_argument_terms(link, index, model, space)):
            lone = link.family is families.NORMAL and name == "precision" and function == 1
            slot_name = "scale" if lone else "count" if name == "precision" else name
            if function != 1 and name == "loc":
                slot_name = f"slope_{variable}_on_{spelled(function)}"
            elif function != 1 and conditional and name == "rate":
                slot_name = "count"
            slots.append(_Slot(variable, index, function, slot_name, lone))
    ends = (("low", "minimum"), ("high", "maximum"))
    bounds = [
        _Slot(variable, end, S.One, name)
        for end, name in ends
        if getattr(link.domain, end).has(Total)
    ]
    return bounds + slots if link.family.support is None else slots + bounds


def _ties(
    slots: list[_Slot], values: dict[_Slot, Expr], degroot: Chain
) -> dict[_Slot, tuple[_Slot, Expr]]:
    """A link whose variable is measured from another parameter shares that one's exponent."""
    ties = {}
    for slot in slots:
        anchors = _link(degroot, slot).change.expression.free_symbols - {slot.parameter}
        for leader in slots:
            gap = sp.expand(values[slot] - values[leader]) if anchors else sp.Dummy()
            if leader.parameter in anchors and gap.is_number and isinstance(slot.argument, int):
                ties[slot] = leader, gap
    return ties


def _name_fields(slots: dict[_Slot, Expr], model: Model) -> list[Symbol]:
    names = Names([*model.space, *model.lets])
    uses = Counter(slot.name for slot in slots)
    several = len({slot.parameter for slot in slots if isinstance(slot.argument, str)}) > 1
    fields = []
    for slot in slots:
        ambiguous = uses[slot.name] > 1 or (several and isinstance(slot.argument, str))
        name = f"{slot.name}_{slot.parameter}" if ambiguous else slot.name
        whole = isinstance(slot.argument, str) and model.space[slot.parameter].integer
        fields.append(
            symbol_like(
                slots[slot],
                names.fresh(name, f"prior_{name}"),
                Hyperparameter,
                real=True,
                integer=whole or None,
            )
        )
    return fields


def _free_links(
    degroot: Chain, written: dict[_Slot, Expr], values: dict[_Slot, Expr]
) -> list[Match] | None:
    extremes = {
        values[slot]: field
        for slot, field in written.items()
        if values[slot].is_Symbol and isinstance(slot.argument, str)
    }
    links = []
    for link in degroot.links:
        mine = {slot: field for slot, field in written.items() if slot.parameter == link.variable}
        arguments = [
            sp.Add(
                *(
                    (f**-2 if s.is_scale else f) * s.function
                    for s, f in mine.items()
                    if s.argument == index
                )
            )
            for index in range(len(link.arguments))
        ]
        for index, name in enumerate(link.family.fields):
            if name in link.family.fixed:
                arguments[index] = link.arguments[index]
        domain = replace(
            link.domain, **{s.argument: f for s, f in mine.items() if isinstance(s.argument, str)}
        )
        change = link.substitute(extremes).change
        if change.expression.has(Total):
            return None
        links.append(
            replace(
                link,
                arguments=tuple(arguments),
                domain=domain,
                change=change,
                constant=S.Zero,
                integrand=S.Zero,
            )
        )
    return links


def _prior_of(
    links: list[Match], fields: dict[_Slot, Symbol], model: Model
) -> tuple[Integrand, Chain]:
    """The product of the conditional densities, as a kernel over its normalizer."""
    parameters, declared = model.parameters, model.parameter_space
    fixed = {**declared.only(model.knowns), **dict.fromkeys(fields.values(), Domain())}
    whole = Space(fixed | {link.variable: link.domain for link in links})
    conditions = []
    for slot, field in fields.items():
        link = next(link for link in links if link.variable == slot.parameter)
        if isinstance(slot.argument, str):
            within = [
                c for c in declared[slot.parameter].conditions(field) if not c.has(*parameters)
            ]
            conditions += [fn.AtMost(*c.args) for c in within]
            conditions += [fn.Less(link.domain.low, link.domain.high)] * (
                not link.domain.integer and not (link.domain.high - link.domain.low).has(sp.oo)
            )
        elif slot.is_scale:
            conditions.append(fn.Less(0, field))
        elif slot.name in link.family.nonnegative:
            conditions.append(fn.AtMost(0, field))
    alone = [
        link
        for link in links
        if not any(
            other.free_symbols & {link.variable} or link.free_symbols & {other.variable}
            for other in links
        )
    ]
    loose = [link for link in alone if link.convenient]
    known_signs = solve_region(whole, conditions)
    for link in reversed(links):
        for e in link.necessary if link in loose else link.positive:
            conditions += [
                c for c in for_all(e, parameters, known_signs) or [] if not known_signs.decide(c)
            ]
    conditions = needed(conditions, Space(fixed))
    conditions.sort(key=lambda c: max(map(list(fixed).index, c.free_symbols & fixed.keys())))
    valid = solve_region(Space(fixed), conditions)
    whole = valid.with_domains({link.variable: link.domain for link in links})
    kernel = gather(
        expand_logs(sp.Add(*(link.log_kernel for link in links)), whole), parameters, whole
    )
    totals = gather(
        expand_logs(sp.Add(*(link.log_total for link in links)), whole), parameters, whole
    )
    log_constant = totals.pop(S.One, S.Zero) - kernel.pop(S.One, S.Zero)
    kernel = gather(rebuild(kernel) - rebuild(totals), parameters, whole)
    prior = integrand_of(rebuild(kernel), whole, parameters, valid)
    swaps = (link.log_total_by_quadrature - expand_logs(link.log_total, whole) for link in loose)
    otherwise = sp.expand_mul(log_constant + sp.Add(*swaps), deep=False)
    return prior, Chain(
        (), tuple(links), log_constant, tuple(conditions), log_constant_otherwise=otherwise
    )


def _posterior_of(
    prior: Integrand,
    chain: Chain,
    fields: dict[_Slot, Symbol],
    start: dict[Symbol, Expr],
    summary: Summary,
    model: Model,
    names: Names,
) -> tuple[dict[Symbol, Expr], dict[Symbol, Expr]] | None:
    """Multiply by the likelihood, integrate in the same order, and read the arguments off."""
    rows = summary.space(model, some_rows=False)
    moved, definitions = {}, {}
    for slot, field in fields.items():
        if isinstance(slot.argument, str):
            kind = fn.Greatest if slot.argument == "low" else fn.Least
            moved[field] = Updated(f"new_{field}", **field.assumptions0)
            definitions[moved[field]] = fn.extreme(kind, field, start[field])
    wider = {
        new: Domain(
            *((old, sp.oo) if isinstance(definitions[new], fn.Greatest) else (-sp.oo, old)),
            True,
            True,
        )
        for old, new in moved.items()
    }
    fixed = Space({**rows, **prior.fixed, **wider}, prior.fixed.conditions)
    fixed = (
        solve_region(fixed, [*fixed.conditions, *(c.xreplace(moved) for c in chain.conditions)])
        if moved
        else fixed
    )
    kinds = {p: domain.substitute(moved) for p, domain in prior.kinds.items()}
    joint = Integrand(
        prior.log_kernel + summary.log_kernel, model.parameters, fixed, kinds, prior.bounds
    )
    posterior = eliminate(joint, names, order=[link.variable for link in reversed(chain.links)])
    after = joint.space(model.parameters)
    for link in chain.links:
        new = posterior.link(link.variable)
        if (
            new is None
            or new.family is not link.family
            or not is_zero(new.change.expression - link.change.expression.xreplace(moved))
        ):
            return None
        for index in range(len(link.arguments)):
            if (
                not _argument_terms(new, index, model, after).keys()
                <= _argument_terms(link, index, model, after).keys()
            ):
                return None
    update = {
        field: slot.read(_link(posterior, slot), model, after) for slot, field in fields.items()
    }
    return update, definitions | posterior.definitions
