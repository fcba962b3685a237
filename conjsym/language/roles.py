"""Give every symbol its role: data, parameter, covariate or known constant."""

from sympy import Symbol

from conjsym.errors import SpecError
from conjsym.language.expressions import suggestion, symbol
from conjsym.language.graph import FactorGraph
from conjsym.language.named import Binding


def assign_roles(graph: FactorGraph) -> None:
    """Fill in the roles that go without saying, and check all of them."""
    if graph.has_levels:
        _assign_in_hierarchy(graph)
        return
    _assign_columns(graph)
    bindings = [binding for use in graph.uses for binding in use.bindings]
    used = graph.in_likelihood
    sizes = [binding for binding in bindings if binding.argument.kind == "size"]
    for binding in sizes:
        for size in binding.value.free_symbols - {*graph.data, *(graph.listed or [])}:
            graph.roles.setdefault(size, "covariate")
    # A prior's own symbols are constants of the model, whose values a Prior holds.
    own = {s for prior in graph.priors for s in graph.hyperparameters(prior)}
    for each in own:
        graph.roles.setdefault(each, "known")
    _check_priors(graph, used - {*graph.data, *graph.roles})
    for each in graph.variables:
        _check_role(graph, each, each in used | own)
    if not graph.parameters:
        raise _nothing_unknown(graph, sizes)
    _check_lets(graph)


def _assign_in_hierarchy(graph: FactorGraph) -> None:
    """Whatever has no statement is given with the data."""
    stated = [subject for factor in graph.factors for subject in factor.subjects]
    for factor in graph.factors:
        for each in factor.subjects:
            if stated.count(each) > 1:
                last = [other for other in graph.factors if each in other.subjects][-1]
                raise last.node.fail(f"{each} has two statements", "Keep one of them.")
            if role := graph.roles.get(each):
                raise graph.fail(each, f"{each} has a statement, so it cannot be declared {role}")
            if getattr(factor, "base", ""):
                raise factor.node.fail(
                    "a base measure is for a model of one level",
                    "Give a density, or a formula with `propto`.",
                )
    statements = [factor.node for factor in graph.factors]
    used = set().union(*map(graph.indices.names_in, statements))
    used |= {i for m in graph.indices.all_mentions for i in m.place.path}
    in_priors = set().union(*(graph.indices.names_in(prior.node) for prior in graph.priors))
    rows = [f.node for f in graph.likelihoods if f.subjects[0].name not in graph.indices.indexed]
    columns = set().union(*map(graph.indices.names_in, rows)) - in_priors
    for each in (s for s in graph.variables if s not in stated and s not in graph.lets):
        is_column = each.name in graph.indices.indexed | columns
        role = graph.roles.setdefault(each, "covariate" if is_column else "known")
        ties = [*(c for c in graph.conditions if len(c.free_symbols) > 1), *graph.lets.values()]
        if each not in graph.flags and each.name not in used:
            if not any(e.has(each) for e in ties):
                hint = suggestion(each.name, sorted(used)) or "Remove it, or use it."
                raise graph.fail(
                    each, f"{each} appears in no statement", hint, graph.removing(each)
                )


def _assign_columns(graph: FactorGraph) -> None:
    """At one level, a symbol with the rows' index is a covariate."""
    for mention in graph.indices.all_mentions:
        each = symbol(mention.place.variable)
        if mention.place.path:
            raise mention.node.fail(
                f"{each} differs by group, but has no statement",
                f"Give it a prior, as in {each}[j] ~ normal(0, 10). If it is known, give it for "
                f"each row, as {each}[{mention.place.plate}].",
            )
        if mention.place.plate and each not in graph.data and each not in graph.lets:
            graph.roles.setdefault(each, "covariate")


def _nothing_unknown(graph: FactorGraph, sizes: list[Binding]) -> SpecError:
    if any(binding.value.has(*graph.having("covariate")) for binding in sizes):
        return sizes[0].node.fail(
            f"the model has no unknown parameter: {sizes[0].argument.meaning} is read as observed",
            "Check the order of the arguments. To make it the unknown, list it in a head: "
            "p(x|N) = binomial(x|N, 0.3); N in 1..",
        )
    return SpecError(
        "the model has no unknown parameter",
        graph.span,
        "Leave a symbol in the density that is not declared known, as in poisson(x|lam).",
    )


def _check_lets(graph: FactorGraph) -> None:
    allowed = {*graph.parameters, *graph.having("known")}
    # One with an index only shortens the density, in which it has been written out.
    for name in [s for s in graph.lets if s.name in graph.indices.indexed]:
        del graph.lets[name], graph.variables[name]
    for name, value in graph.lets.items():
        if not value.has(*graph.parameters) or value.free_symbols - allowed:
            raise graph.fail(
                name, f"`let {name}` must be a function of the parameters and known constants"
            )


def _check_priors(graph: FactorGraph, parameters: set[Symbol]) -> None:
    seen = set()
    for prior in graph.priors:
        for each in prior.subjects:
            if each not in parameters:
                names = sorted(parameter.name for parameter in parameters)
                hint = (
                    suggestion(each.name, names)
                    or "If it is observed, multiply the densities with *."
                )
                raise prior.node.fail(
                    f"{each} has a prior, but is not a parameter of the likelihood", hint
                )
            if each in seen:
                raise prior.node.fail(
                    f"{each} has two priors", "Keep one, or mix them: p(t) = w*... + (1-w)*..."
                )
            seen.add(each)
        if rows := prior.formula.free_symbols & {*graph.data, *graph.having("covariate")}:
            raise prior.node.fail(
                f"a prior cannot depend on {min(rows, key=str)}, which is observed"
            )


def _check_role(graph: FactorGraph, each: Symbol, used: bool) -> None:
    role = graph.roles.get(each)
    if each in graph.data:
        if role or each in graph.lets:
            raise graph.fail(
                each, f"{each} is the data, so it cannot be declared {role or 'by let'}"
            )
    elif each in graph.lets or each in graph.flags:
        if used:
            raise graph.fail(
                each,
                f"{each} is declared by `{role or 'let'}`, so it cannot be in the density",
                "Write the density without it.",
            )
    elif not used:
        others = [
            *(c.free_symbols for c in graph.conditions if len(c.free_symbols) > 1),
            *(v.free_symbols for v in graph.lets.values()),
        ]
        if not (role == "known" and any(each in symbols for symbols in others)):
            names = [s.name for s in graph.formula.free_symbols]
            hint = suggestion(each.name, sorted(names)) or "Remove it, or use it."
            raise graph.fail(
                each, f"{each} does not appear in the density", hint, graph.removing(each)
            )
    elif role is None and graph.listed is not None and each not in graph.listed:
        raise graph.fail(
            each,
            f"{each} is not declared",
            "List it right of the bar, or declare it `known` or a `covariate`.",
            graph.adding(f"known {each}"),
        )
