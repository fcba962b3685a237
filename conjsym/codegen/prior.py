"""A module's `Prior`: its hyperparameters, kernel and normalizer, and all that follows."""

from collections.abc import Iterator, Sequence

import sympy as sp
from sympy import Symbol

from conjsym.algebra.expand import gather, rebuild
from conjsym.algebra.space import Domain
from conjsym.codegen.chain import ChainSource
from conjsym.codegen.conditions import checks_of, conjunction, membership
from conjsym.codegen.keywords import prior_stubs
from conjsym.codegen.outline import Class, Function, dict_of
from conjsym.codegen.posterior import (
    Marginals,
    mode_methods,
    predictive_bounds,
    predicts_from_nodes,
    returning,
)
from conjsym.codegen.scope import Scope
from conjsym.codegen.updates import blend_method, update_methods
from conjsym.integrals import array_families
from conjsym.posterior.forgetting import textbook_blend
from conjsym.prior.symbols import Total
from conjsym.report.formats.plain import inline_text
from conjsym.report.notation.laws import law, named
from conjsym.report.notation.prior import PriorNotation


def prior_class(
    chain: ChainSource, predictive: Function | None, of_likelihood: Sequence[str]
) -> tuple[Class, list[Function]]:
    """With the functions that stand before it. `of_likelihood` are that class's methods."""
    scope, prior, model = chain.scope, chain.scope.prior, chain.scope.model
    attributes, keywords = _fields(scope)
    attributes += scope.constants()
    functions = list(_kernel_terms(chain))
    terms = functions[0].name if functions else ""
    methods = [*_propriety(scope), _log_kernel(chain, terms), *chain.numerical_methods(terms)]
    methods.append(_log_normalizer(chain))
    if prior.textbook:
        methods += update_methods(scope, prior.textbook)
    methods += _from_sums(scope)
    names = {p: scope.name(p) for p in model.parameters}
    draws = returning(scope, chain.draws(set(names)), names)
    methods.append(scope.method("draw", [f"{chain.pick}: rt.Pick"], "rt.Named", draws))
    methods += [*Marginals(chain).method(), *mode_methods(chain), *_weights(chain)]
    methods += [predictive] if predictive else predictive_bounds(scope)
    if prior.textbook:
        blend = None if prior.summary.extremes else textbook_blend(prior, scope.unused_names)
        methods += blend_method(scope, blend) if blend else []
        attributes += ["can_forget = False"] * (blend is None)
    attributes += ["starts_without_rows = True"] * _starts_without_rows(scope)
    is_sure = _starts_without_rows(scope) and model.has_proper_prior and not prior.textbook
    attributes += ["has_proper_start = True"] * (is_sure and bool(chain.blocks))
    attributes += ["predicts_from_nodes = True"] * predicts_from_nodes(scope)
    bases = "rt.BasePrior[Statistics, Parameters[Floats], Parameters[rt.Interval]]"
    doc = "A proper prior or posterior. It never changes: an update returns a new one."
    stubs = prior_stubs(scope, keywords, of_likelihood)
    return Class(
        "Prior", bases, doc, attributes, [*methods, *_description(scope)], stubs
    ), functions


def _starts_without_rows(scope: Scope) -> bool:
    return bool(scope.model.priors) and (not scope.prior.textbook or scope.model.written.has_arrays)


def _fields(scope: Scope) -> tuple[list[str], list[str]]:
    """The hyperparameters as attributes, and as parameters of the constructor."""
    prior, attributes, keywords = scope.prior, [], []
    kinds: dict[Symbol, str] = {}
    for link in prior.chain.links if prior.textbook else ():
        if link.family is array_families.MULTI_NORMAL:
            kinds[link.arguments[1]] = "Root"
        if link.family is array_families.VON_MISES_FISHER:
            kinds[link.arguments[0]] = "UnitVector"
    for field in prior.fields:
        name, attribute = scope.name(field), scope.attribute(field)
        default = prior.textbook.defaults.get(field) if prior.textbook else None
        options = [] if default is None else [f"default={scope.show(default)}"]
        declared = scope.field(field, kinds.get(field, ""), *options)
        attributes.append(f"{attribute} = {declared if prior.textbook else f'Statistics.{field}'}")
        if kinds.get(field) == "Root":
            matrix = name.replace("_root", "")
            matrix = f"prior_{matrix}" if matrix in scope.each_name(prior.knowns) else matrix
            attributes.append(f"{matrix} = rt.Squared({attribute})")
            keywords += [f"{each}: ArrayLike | None = None" for each in (matrix, name)]
        else:
            keywords.append(
                name + ": ArrayLike = ..." * (bool(options) or _starts_without_rows(scope))
            )
    return attributes, keywords


def _from_sums(scope: Scope) -> Iterator[Function]:
    if (values := scope.prior.fields_from_sums) and (plain := scope.prior.in_plain_sums):
        show = scope.show.with_names({symbol: symbol.name for symbol in plain.fields})
        given = [f"{scope.name(symbol)}: Floats" for symbol in (*plain.fields, *plain.knowns)]
        fields = {field.name: show(value) for field, value in values.items()}
        fields |= {name: name for name in scope.each_name(plain.knowns)}
        doc = "The same fields from plain sums, which keep fewer digits."
        yield Function(
            "fields_from_sums",
            given,
            "rt.Named",
            [f"return {dict_of(fields)}"],
            doc,
            "staticmethod",
        )


def _propriety(scope: Scope) -> Iterator[Function]:
    prior, show = scope.prior, scope.show_prior
    if prior.chain.divergent:
        parameter, reason = prior.chain.divergent
        words = f"no rows make this prior proper: give {parameter} a bounded domain, since {reason}"
        yield scope.method("propriety", [], "rt.Conditions", [f'raise ValueError("{words}")'])
        return
    whole = {
        field: Domain(integer=True) for field in prior.fields if field.is_integer and prior.textbook
    }
    if checks := checks_of(prior.chain.conditions, show) + membership(whole, show, scope.labels):
        yield scope.method(
            "propriety", [], "rt.Conditions", [*scope.setup(prior.chain.conditions), *checks]
        )


def _kernel_terms(chain: ChainSource) -> Iterator[Function]:
    """Where the whole kernel goes to a quadrature, it is written once for that and for logpdf."""
    if block := chain.whole_block:
        kernel = chain.show.kernel_function(block.log_kernel, list(block.domains))
        parameters = [f"{name}: Floats" for name in kernel.parameters]
        doc = "The log kernel. A quadrature takes it term by term, to know its rounding error."
        if not chain.scope.model.has_arrays:
            yield Function(
                chain.scope.ours("kernel_terms"),
                parameters,
                "rt.Terms",
                [f"return {kernel.terms}"],
                doc,
            )


def _log_kernel(chain: ChainSource, terms: str) -> Function:
    scope, show, prior = chain.scope, chain.show, chain.scope.prior
    domains = {p: d for block in prior.chain.blocks for p, d in block.domains.items()}
    domains |= {link.variable: link.domain for link in prior.chain.links}
    kernel, checks = prior.integrand.log_kernel, membership(domains, show, scope.labels)
    gathered = gather(kernel, scope.model.parameters, scope.space).items()
    height = show(rebuild({f: _shortest(c) for f, c in gathered}))
    if terms and (block := chain.whole_block):
        kernel, variables = block.log_kernel, list(block.domains)
        others = show.kernel_function(kernel, variables).arguments
        height = f"sum({terms}({show.each([*variables, *others])}))"
    body = scope.setup([kernel, *(check.uses for check in checks)])
    if inside := conjunction([check.test for check in checks]):
        if len(inside + height) > 65:
            name = scope.unused_names.fresh("height")
            body, height = [*body, f"{name} = {height}"], name
        height = f"rt.where({inside}, {height}, -np.inf)"
    return scope.method(
        "log_kernel", scope.each_name(scope.model.parameters), "Floats", [*body, f"return {height}"]
    )


def _shortest(coefficient: sp.Expr) -> sp.Expr:
    """Multiplied out, where its terms then cancel."""
    if coefficient.has(Total) or not coefficient.is_Add:  # centred sums must stay as they are
        return coefficient
    return min(coefficient, sp.expand_mul(coefficient), key=sp.count_ops)


def _log_normalizer(source: ChainSource) -> Function:
    scope, chain = source.scope, source.chain

    def returned(constant: sp.Expr) -> str:
        totals = [f"{scope.me}.{name}.log_total" for name in source.blocks]
        totals += [source.show(constant)] * (constant != 0 or not totals)
        return f"return {' + '.join(totals).replace('+ -', '- ')}"

    body = scope.setup([chain.log_constant])
    if needed := [e for link in chain.loose_links for e in link.convenient]:
        body += [f"if {source.all_positive(needed)}:", f"    {returned(chain.log_constant)}"]
        body.append("# The bounds keep it proper, though the closed form does not reach this far.")
    body.append(returned(chain.log_constant_otherwise if needed else chain.log_constant))
    return scope.method("log_normalizer", [], "Floats", body)


def _weights(chain: ChainSource) -> Iterator[Function]:
    scope = chain.scope
    if weights := [
        f"{scope.me}.{name}.weights" for name, block in chain.blocks.items() if block.parts
    ]:
        value, returns = (
            (weights[0], "Floats")
            if len(weights) == 1
            else (f"[{', '.join(weights)}]", "list[Floats]")
        )
        doc = "The probability of each component of the mixture, in the order written."
        yield scope.method("weights", [], returns, [f"return {value}"], doc)


def _description(scope: Scope) -> Iterator[Function]:
    """`print` gives each law, with its arguments where it is of a number and given no other."""
    prior, parameters = scope.prior, scope.model.parameters
    words, uses, medians, is_complete = [], [], [], not prior.chain.blocks
    for link in prior.chain.named_links:
        variable, family = named(link)
        if link.free_symbols & set(parameters) or link.domain.array:
            fields = PriorNotation(prior).fields if link.domain.array else {}
            words.append(inline_text(law(link, fields, parameters)))
            is_complete = False
            continue
        arguments = [sp.sympify(value, strict=True) for _, value in family.arguments]
        words.append(
            f"{inline_text(variable)} ~ {family.family}({', '.join(['{}'] * len(arguments))})"
        )
        uses += arguments
        medians += [scope.name(link.variable)] * (variable != link.variable)
    if not words:
        return
    words += [f"median {name} = {{}}" for name in medians]
    values = [
        *map(scope.show_prior, uses),
        *(f'{scope.me}.marginal("{name}").median()' for name in medians),
    ]
    if is_complete:
        words += [f"{scope.name(known)} = {{}}" for known in prior.knowns]
        values += map(scope.show_prior, prior.knowns)
    else:
        words, values = ["{}", *words], [f"repr({scope.me})", *values]
    body = [
        *scope.setup(uses),
        f"""return rt.described("{"; ".join(words)}", {", ".join(values)})""",
    ]
    yield scope.method("__str__", [], "str", body)
