"""The methods that move a textbook prior's hyperparameters: by statistics, and by forgetting."""

from collections.abc import Iterator, Mapping

from sympy import Add, Expr, Symbol

from conjsym.algebra.expand import is_zero
from conjsym.codegen.conditions import checks_of
from conjsym.codegen.outline import Function, dict_of
from conjsym.codegen.printer import Printer
from conjsym.codegen.scope import Scope
from conjsym.posterior.forgetting import Blend
from conjsym.prior.textbook import Textbook


def _new_fields(scope: Scope, show: Printer, values: Mapping[Symbol, Expr]) -> list[str]:
    """A new value that the others are written in terms of is worked out once, and named."""
    shared = {
        value: Symbol(scope.ours(f"new_{field.name}"), real=True)
        for field, value in values.items()
        if value.has(Add) and sum(other.has_xfree({value}) for other in values.values()) > 1
    }
    in_order = sorted(
        ((f, e) for f, e in values.items() if e in shared), key=lambda p: p[1].count_ops()
    )

    def within(e: Expr) -> Expr:
        return e.xreplace({other: name for other, name in shared.items() if other != e})

    named = [f"{shared[e]} = {show.moved(field, within(e))}" for field, e in in_order]
    entries = {scope.name(f): show.moved(f, e.xreplace(shared)) for f, e in values.items()}
    return [*scope.setup(values.values(), show), *named, f"return {dict_of(entries)}"]


def update_methods(scope: Scope, textbook: Textbook) -> Iterator[Function]:
    body = _new_fields(scope, scope.show_prior, textbook.update)
    data = f"{scope.data}: Statistics"
    yield scope.method("update_rule", [data], "rt.Named", body)

    show, model = scope.show_data, scope.model
    own = [f"{scope.name(known)}: Floats" for known in model.knowns if known in textbook.start]
    body = _new_fields(scope, show, textbook.start)
    base = "the model's own prior" if model.priors else "a flat base"
    doc = f"The likelihood of some rows, over {base}."
    yield Function("initial", [data, *own], "rt.Named", body, doc, "staticmethod")
    needs = scope.prior.degroot.conditions
    if checks := checks_of(needs, show):
        body = [*scope.setup(needs, show), *map(str, checks)]
        yield Function("enough", [data, *own], "rt.Conditions", body, decorator="staticmethod")


def blend_method(scope: Scope, blend: Blend) -> Iterator[Function]:
    """None is needed where each field is the weighted mean of its two values."""
    fields, old = scope.prior.fields, scope.ours("old")
    values: dict[Symbol, Expr] = dict(zip(fields, blend.values, strict=True))
    targets = dict(zip(blend.targets, fields, strict=True))
    gaps = (values[new] - blend.kept * new - blend.lost * was for was, new in targets.items())
    if all(is_zero(gap.xreplace({blend.lost: 1 - blend.kept})) for gap in gaps):
        return
    scope.definitions |= blend.definitions
    show = scope.show_prior.with_names(
        {was: f"{old}.{scope.attribute(new)}" for was, new in targets.items()}
    )
    body = _new_fields(scope, show, values)
    doc = f"This kernel to the power `{blend.kept}`, times an older one to the rest of 1."
    yield scope.method(
        "blend", [f"{old}: Prior", blend.kept.name, blend.lost.name], "rt.Named", body, doc
    )
