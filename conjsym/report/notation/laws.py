"""A family of the table as textbooks name it, with the arguments that they give it."""

import re
from collections.abc import Iterable, Mapping

import sympy as sp
from sympy import Expr, Symbol, oo

from conjsym.algebra import functions as fn
from conjsym.algebra.arrays import Bilinear, Inverse
from conjsym.integrals import families
from conjsym.integrals.discrete_families import BETA_BINOMIAL, NEGATIVE_BINOMIAL
from conjsym.integrals.match import Match
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Hyperparameter
from conjsym.report.document import (
    Call,
    Named,
    Relation,
)

# The name of the joint law of several dependent parameters that all have one family.
_OF_SEVERAL = {
    "Pareto": "BilateralPareto",
    "Beta": "GeneralizedDirichlet",
    "Normal": "MultivariateNormal",
}


def _deviation(precision: Expr) -> Expr:
    """A hyperparameter that a textbook squares is a positive scale."""
    return (1 / sp.sqrt(precision)).replace(
        sp.Abs, lambda e: e if isinstance(e, Hyperparameter) else sp.Abs(e)
    )


def named(link: Match) -> tuple[Expr, Named]:
    """The variable that has the link's family, and that family with its textbook arguments."""
    name, variable = link.family.name, link.change.expression
    if link.family is families.BETA_PRIME and variable.has(sp.exp) and not link.truncated:
        name, variable = families.BETA.name, variable / (1 + variable)
    arguments = _textbook_arguments(link)
    if link.truncated:
        name, arguments = f"Truncated{name}", arguments | _ends(link)
    elif _has_own_bounds(link):
        arguments = _ends(link) | arguments
    return variable, Named(name, tuple(arguments.items()))


def _textbook_arguments(link: Match) -> dict[str, Expr]:
    if link.domain.array == "vector":
        loc, first, second = link.arguments
        if isinstance(second, Inverse):
            return {"loc": loc, "covariance": second.args[0] / first}
        return {"loc": loc, "precision": first * second}
    arguments = dict(zip(link.family.fields, link.arguments, strict=True))
    if link.family is families.NORMAL:
        return {"mean": arguments["loc"], "sd": _deviation(arguments["precision"])}
    if "precision" in arguments:
        arguments["scale"] = _deviation(arguments.pop("precision"))
    if "odds" in arguments:
        odds = arguments.pop("odds")
        arguments["p"] = sp.factor_terms(
            sp.cancel((1 if link.family is NEGATIVE_BINOMIAL else odds) / (1 + odds))
        )
    return arguments


def _has_own_bounds(link: Match) -> bool:
    """Whether the bounds are among the family's arguments, as a Pareto's minimum is."""
    family = link.family
    implied = link.domain.array or family is families.VON_MISES or "n" in family.fields
    return family.support is None and not implied


def _ends(link: Match) -> dict[str, Expr]:
    """The bounds, less those that go without saying."""
    usual = link.family.support or (-oo if link.family.fields == ("rate",) else 0, oo)
    ends = zip(("minimum", "maximum"), link.bounds, usual, strict=True)
    return {name: bound for name, bound, default in ends if bound != default}


def law(link: Match, values: Mapping[Symbol, Expr], parameters: Iterable[Symbol] = ()) -> Relation:
    """u | given ~ Family(...), with the symbols replaced."""
    variable, family = named(link)
    given = [p for p in parameters if p in link.free_symbols]
    subject = variable.xreplace(values)
    if given:
        subject = Call.of("", [subject], given)
    arguments = tuple(
        (name, sp.sympify(value, strict=True).xreplace(values)) for name, value in family.arguments
    )
    return Relation("~", (subject, simplest(family.family, arguments)))


def family_name(prior: ConjugatePrior) -> str | None:
    chain, parameters = prior.chain, prior.model.parameters
    if not chain.is_named or chain.divergent:
        return None
    groups: list[list[Match]] = []
    for link in chain.links:
        joined = [g for g in groups if any(other.variable in link.free_symbols for other in g)]
        groups = [g for g in groups if g not in joined] + [[link, *(m for g in joined for m in g)]]
    groups.sort(key=lambda group: min(parameters.index(link.variable) for link in group))
    names = []
    for group in groups:
        members = [named(link)[1].family for link in group]
        if all(_is_flat(prior.degroot.link(link.variable)) for link in group):
            members = ["Uniform"]
        name = "".join(dict.fromkeys(members))
        name = name.removeprefix("Multivariate") if len(group) > 1 else name
        if len(group) > 1 and len(set(members)) == 1:
            name = _OF_SEVERAL.get(name, name)
        names.append(name)
    return " x ".join(names)


def _is_flat(link: Match | None) -> bool:
    return bool(link and link.family is families.BOUNDED_EXPONENTIAL and link.arguments == (0,))


def in_words(family: str | None) -> str:
    """NormalInverseGamma as normal-inverse-gamma."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", family or "").lower().replace(" x ", " by ")
    words = re.sub(r"(von|truncated|bilateral|generalized|multivariate)-", r"\1 ", words)
    return re.sub(
        r"bernoulli|pareto|gaussian|dirichlet|mises|student|wishart|fisher",
        lambda name: name[0].title(),
        words,
    )


def textbook_law(link: Match, prior: ConjugatePrior, values: Mapping[Symbol, Expr]) -> Relation:
    """A law in the textbook's hyperparameters, with its scale as plain as they let it be."""
    positive = [f for f in prior.fields if fn.Less(0, f) in prior.chain.conditions]
    subject, family = law(link, {}, prior.model.parameters).sides
    assert isinstance(family, Named) and not isinstance(subject, Named)
    arguments = []
    for name, value in family.arguments:
        value = value.xreplace({sp.Abs(field): field for field in positive})
        if name == "sd":
            value = min(value, sp.sqrt(sp.expand(sp.cancel(value**2))), key=sp.count_ops)
        value = value.xreplace(values)
        arguments.append((name, _under_one_root(value) if name == "scale" else value))
    least = dict(family.arguments).get("minimum")
    if family.family == "Pareto" and least in prior.fields and not (subject - least).has(least):
        given = dict(arguments)
        lomax = Named("Lomax", (("shape", given["shape"]), ("scale", given["minimum"])))
        return Relation("~", ((subject - least).xreplace(values), lomax))
    return Relation("~", (subject.xreplace(values), simplest(family.family, arguments)))


def _under_one_root(scale: Expr) -> Expr:
    if not any(power.exp == sp.S.Half for power in scale.atoms(sp.Pow)):
        return scale
    forms = {form: sp.Dummy(positive=True) for form in scale.atoms(Bilinear)}
    square = sp.factor(scale.xreplace(forms) ** 2)
    above, below = sp.fraction(square)
    if above.could_extract_minus_sign() and (
        flipped := [f for f in sp.Mul.make_args(below) if f.is_Add]
    ):
        square = -above * (flipped[0] / below) / -flipped[0]  # m - d, not d - m under a minus
    root = sp.sqrt(square.xreplace({dummy: form for form, dummy in forms.items()}))
    return root if forms else min(scale, root, key=sp.count_ops)


def simplest(family: str, arguments: Iterable[tuple[str, Expr]]) -> Named:
    """A special case under its own name."""
    given = dict(arguments)
    if family == families.BOUNDED_EXPONENTIAL.name and given["rate"] == 0:
        return Named("Uniform", tuple(pair for pair in given.items() if pair[0] != "rate"))
    if family == BETA_BINOMIAL.name and given["n"] == 1:
        return Named("Bernoulli", (("p", given["a"] / (given["a"] + given["b"])),))
    return Named(family, tuple(given.items()))
