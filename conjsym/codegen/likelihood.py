"""A module's `Likelihood`: its rows, their support and their density."""

from collections.abc import Iterator
from contextlib import suppress

import sympy as sp

from conjsym.algebra.arrays import rank_of
from conjsym.algebra.text import condition_text
from conjsym.codegen import laws
from conjsym.codegen.conditions import Check, checks_of, membership
from conjsym.codegen.outline import Class, Function, dict_of, tuple_of_names
from conjsym.codegen.scope import Scope
from conjsym.errors import Undecidable
from conjsym.posterior.sampling import row_laws
from conjsym.prior.attainable import row_domains, vanishing_terms


def likelihood_class(scope: Scope, has_named_predictive: bool) -> Class:
    model = scope.model
    methods = list(_conditions(scope))
    density = model.log_likelihood
    methods.append(
        scope.method(
            "log_density", scope.arguments([density]), "Floats", [f"return {scope.show(density)}"]
        )
    )
    methods += _sampler(scope)
    if model.lets:
        values = dict_of({scope.name(s): scope.show(e) for s, e in model.lets.items()})
        methods.append(
            scope.method(
                "quantities", scope.arguments(model.lets.values()), "rt.Named", [f"return {values}"]
            )
        )
    attributes = list(_attributes(scope, has_named_predictive))
    return Class(
        "Likelihood", "rt.BaseLikelihood", "One row, given the parameters.", attributes, methods
    )


def _attributes(scope: Scope, has_named_predictive: bool) -> Iterator[str]:
    model = scope.model
    yield "model = MODEL"
    roles = {"data": model.data, "covariates": model.covariates, "knowns": scope.prior.knowns}
    for role, symbols in roles.items():
        if role == "covariates" and scope.lists_covariates_once:
            yield "covariates = tuple(Covariates.__annotations__)"
        elif symbols:
            yield f"{role} = {tuple_of_names(scope.each_name(symbols))}"
    if model.censoring:
        flag, seen = scope.name(model.censoring.flag), 1 - model.censoring.censored_value
        yield f'flag = "{flag}", {seen}  # in a row that is not censored'
        if model.censoring.is_left:
            yield "is_left_censored = True"
    shapes = {scope.name(label): f'rt.Label("{size}")' for label, size in scope.labels.items()}
    shapes |= {scope.name(s): scope.field(s) for s in model.written.space if rank_of(s)}
    if shapes:
        yield f"shapes: ClassVar = {dict_of(shapes)}"
    for (row, design), (whole, parts) in zip(
        scope.designs.items(), model.stacks.items(), strict=True
    ):
        terms = (
            f"{scope.name(p)}={scope.function_of_row(e)}"
            for p, e in zip(parts, row.args, strict=True)
        )
        yield f"""{design} = rt.Design("{scope.name(whole)}", {", ".join(terms)})"""
    domain = model.row_space[model.data[0]]
    if not model.distribution:
        yield "is_density = False"
    elif len(model.data) == 1 and (model.censoring or not has_named_predictive):
        yield from ["is_integer = True"] * (domain.integer and not rank_of(model.data[0]))
        yield from ["is_angle = True"] * domain.circular


def support_checks(scope: Scope) -> list[Check]:
    model, show = scope.model, scope.show
    checks = membership(row_domains(model), show, scope.labels)
    checks += checks_of((c for c in model.row_space.conditions if c.has(*model.columns)), show)
    for gap in model.gaps:
        ways_out = [bracket.opposite for bracket in sp.Mul.make_args(gap)]
        tests = [show.condition(bracket) for bracket in ways_out]
        test = tests[0] if len(tests) == 1 else " | ".join(f"({test})" for test in tests)
        checks.append(Check(test, " or ".join(map(condition_text, ways_out)), gap))
    if terms := vanishing_terms(scope.prior.factorization):
        checks.append(
            Check(f"{show(sp.Add(*terms))} > -np.inf", "a density above 0", sp.Add(*terms))
        )
    return checks


def _conditions(scope: Scope) -> Iterator[Function]:
    model, show = scope.model, scope.show
    covariates = {s: d for s, d in row_domains(model).items() if s in model.covariates}
    knowns = model.space.only(scope.prior.knowns)
    for name, checks in {
        "support": support_checks(scope),
        "covariate_domains": membership(covariates, show, scope.labels)
        if model.distribution
        else [],
        "known_domains": membership(knowns, show, scope.labels)
        + checks_of(knowns.conditions, show),
    }.items():
        if checks:
            uses = sp.Tuple(*(check.uses for check in checks))
            # A column that is summed as it is may come as unsigned integers.
            worked = sp.Tuple(*uses.atoms(sp.Add, sp.Mul, sp.Pow)).free_symbols
            summed = [
                s for s in model.columns if s in worked and s in scope.prior.summary.sums.values()
            ]
            floats = [f"{x} = 1.0 * {x}" for x in scope.each_name(summed) if name == "support"]
            yield scope.method(name, scope.arguments(uses), "rt.Conditions", [*floats, *checks])


def _sampler(scope: Scope) -> Iterator[Function]:
    model, calls = scope.model, {}
    # A design that holds observed symbols is made from them as they are drawn.
    if any(row.has(*model.data) for row in scope.designs):
        scope = scope.without_designs()
    if not model.distribution:
        return
    with suppress(Undecidable):  # a joint density, or an array's, may have no sampler
        calls = {datum: laws.of_row(law, scope.show) for datum, law in row_laws(model).items()}
    if not calls:
        return
    held = sp.Tuple(*(e for call in calls.values() for e in laws.expressions(call)))
    arguments = [name for name in scope.arguments(held) if name not in scope.each_name(model.data)]
    arguments += [f"{scope.ours('trials')}: int"] * takes_trials(scope)
    sources = {scope.name(datum): laws.source(call, scope.show) for datum, call in calls.items()}
    if len(sources) == 1:
        [(datum, source)] = zip(calls, sources.values(), strict=True)
        returns = "rt.ArrayDistribution" if rank_of(datum) else "rt.Distribution"
        yield scope.method("distribution", arguments, returns, [f"return {source}"])
    else:
        pick = scope.ours("pick")
        body = [f"{datum} = {pick}({source})" for datum, source in sources.items()]
        body.append(f"return Row({', '.join(scope.each_name(model.data))})")
        yield scope.method("draw", [f"{pick}: rt.Pick", *arguments], "Row", body)


def takes_trials(scope: Scope) -> bool:
    """Counts have a total that is given and not modelled."""
    return any(scope.model.space[datum].array == "count_vector" for datum in scope.model.data)
