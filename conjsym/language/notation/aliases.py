"""What books, R, BUGS and Stan call the densities, and the order of their arguments."""

import re
from dataclasses import replace

from conjsym.language.densities import find_density
from conjsym.language.notation.plain import written
from conjsym.language.syntax import Node

LIKE_A_VARIANCE = re.compile(
    r"((sigma|sig|σ|s|sd|tau|τ)_?(2|sq|squared)|var|variance)(_\w+)?", re.I
)
_LIKE_A_COVARIANCE = re.compile(r"(I|Σ|Sigma|Λ|Lambda|C)(_\w)?|diag")
_LIKE_A_DEVIATION = re.compile(r"(sigma|sig|σ|s|sd|se|tau|τ)(_?\w)?", re.I)

# Each name's density, and then the keyword for each of its arguments where the order is not ours.
# With two entries the name means either, and the user is asked.
_ALIASES = {
    "pois poi po dpois": ["poisson"],
    "ber bernouli dbern": ["bernoulli"],
    "b bi": ["binomial"],
    "geo dgeom": ["geometric"],
    "nb negativebin negbinom negbinomial dnbinom": ["negative_binomial"],
    "ga g gam γ dgamma": ["gamma"],
    "igamma invga": ["inverse_gamma"],
    "ig": ["inverse_gamma", "inverse_gaussian"],
    "be dbeta": ["beta"],
    "u unif dunif": ["uniform"],
    "expo dexp": ["exponential"],
    "ln logn": ["lognormal"],
    "weib dweibull": ["weibull"],
    "lap": ["laplace"],
    "dcauchy": ["cauchy"],
    "χ2 dchisq dchisqr": ["chi_squared"],
    "cat dcat": ["categorical"],
    "dir ddirch ddirich": ["dirichlet"],
    "iw": ["inverse_wishart"],
    "dbin": ["binomial p n"],
    "dbinom": ["binomial n p", "binomial p n"],
    "dnegbin": ["negative_binomial p r"],
    "dnorm": ["normal mean sd", "normal mean precision"],
    "dlnorm": ["lognormal mu sd", "lognormal mu precision"],
    "dlogis": ["logistic mu scale", "logistic mu rate"],
    "ddexp": ["laplace mu rate"],
    "dweib": ["weibull shape multiplier"],
    "dpar": ["pareto shape minimum"],
    "dt": ["student_t mu precision df"],
    "dmnorm multinormalprec": ["multi_normal mean precision"],
    "bernoullilogit": ["bernoulli logit"],
    "binomiallogit": ["binomial n logit"],
    "poissonlog": ["poisson log_rate"],
    "negbinomial2": ["negative_binomial mean r"],
}
_READINGS = {name: readings for names, readings in _ALIASES.items() for name in names.split()}
_OF_STAN = {"negbinomial": ["negative_binomial r odds"]}  # where the suffix says that it is Stan's
_OF_R = {"lambda": "rate", "min": "low", "max": "high", "shape1": "a", "shape2": "b"}
_OF_R |= {"meanlog": "mu", "sdlog": "sd"}
_SUFFIX = re.compile(r"_lu?p[dm]f$")


def _readings(name: str) -> list[list[str]]:
    if re.fullmatch(r"N_[a-z\d]", name):  # the subscript is the size
        return [["multi_normal"]]
    key = _SUFFIX.sub("", name).lower().replace("_", "")
    own = [density.name] if (density := find_density(key)) else []
    found = (_SUFFIX.search(name) and _OF_STAN.get(key)) or own or _READINGS.get(key, [])
    return [reading.split() for reading in found]


def is_alias(name: str) -> bool:
    return bool(_readings(name))


def argument_count(name: str) -> int | None:
    density = next((find_density(reading[0]) for reading in _readings(name)), None)
    return len(density.arguments) if density else None


def in_our_words(name: Node, given: Node, has_data_first: bool = False) -> tuple[Node, Node]:
    """A density's name and its arguments. With the data among the arguments, it is R's."""
    readings, arguments = _readings(name.text), tuple(map(_with_our_keyword, given.parts))
    given = (
        replace(given, parts=arguments)
        if name.text[0] == "d" and not find_density(name.text)
        else given
    )
    arguments = given.parts
    if not readings or len(arguments) != argument_count(name.text):
        return name, given
    if has_data_first or any(each.kind == "keyword" for each in arguments):
        readings = readings[:1]
    is_alike = (
        len(readings) > 1 and readings[0][1:] != readings[1][:0:-1] and arguments[-1].text == "1"
    )
    if len(readings) > 1 and not is_alike:
        if readings[0][0] != readings[1][0]:
            raise name.ask(
                "books use this name for two densities", *([(name.span, r[0])] for r in readings)
            )
        readings = [r for r in readings if _can_be_so(r[1:], arguments)] or readings
        if len(readings) > 1:
            raise given.ask(
                f"R and BUGS read the arguments of {name.text} in different ways",
                *(_labelled(arguments, reading, readings) for reading in readings),
            )
    [density, *keywords] = readings[0]
    for at, (keyword, value) in enumerate(zip(keywords, arguments, strict=False)):
        if value.kind != "keyword":
            arguments = (*arguments[:at], _keyword(keyword, value), *arguments[at + 1 :])
    is_plain = all(each.kind != "keyword" for each in arguments)
    if (
        name.text == "N"
        and is_plain
        and any(_LIKE_A_COVARIANCE.fullmatch(n.text) for n in arguments[1].walk())
    ):
        return replace(name, text="multi_normal"), given
    if density in ("normal", "lognormal") and not keywords and name.text != name.text.lower():
        arguments = arguments[0], _textbook_spread(name, *arguments)
    return name if find_density(name.text) else replace(name, text=density), replace(
        given, parts=arguments
    )


def _with_our_keyword(node: Node) -> Node:
    ours = _OF_R.get(node.parts[0].text) if node.kind == "keyword" else None
    return _keyword(ours, node.parts[1]) if ours else node


def _keyword(name: str, value: Node) -> Node:
    return value.made("keyword", value.made("NAME", text=name), value)


def _can_be_so(keywords: list[str], arguments: tuple[Node, ...]) -> bool:
    numbers = {
        k: float(a.text) for k, a in zip(keywords, arguments, strict=True) if a.kind == "number"
    }
    return numbers.get("p", 0) < 1 and numbers.get("n", 0.0).is_integer()


def _labelled(
    arguments: tuple[Node, ...], reading: list[str], readings: list[list[str]]
) -> list[tuple[tuple[int, int], str]]:
    places = zip(arguments, reading[1:], *(each[1:] for each in readings), strict=True)
    return [
        edit
        for value, own, *all_ in places
        if len({*all_}) > 1
        for edit in value.wrapped(f"{own}=")
    ]


def is_square(node: Node) -> bool:
    return node.kind == "power" and node.parts[1].text == "2"


def factors_of(node: Node) -> tuple[Node, ...]:
    return node.parts[::2] if node.kind == "product" else (node,)


def _holds_a_variance(node: Node) -> bool:
    if node.kind == "power" and node.parts[1].kind == "signed":
        return written(node.parts[1]) == "-2" or _holds_a_variance(node.parts[0])
    is_variance = is_square(node) or bool(LIKE_A_VARIANCE.fullmatch(node.text))
    return is_variance or (
        node.kind in ("sum", "product") and any(map(_holds_a_variance, node.parts))
    )


def _textbook_spread(name: Node, mean: Node, spread: Node) -> Node:
    """Under a capital, a square is a variance. N(mu, 4) is a variance only to some."""
    base = spread.parts[0] if is_square(spread) else spread
    is_indexed = base.kind == "indexed"
    if is_square(spread) and _LIKE_A_DEVIATION.fullmatch(
        base.parts[0].text if is_indexed else base.text
    ):
        return _keyword("sd", base)
    if _holds_a_variance(spread):
        return _keyword("var", spread)
    is_deviation = any(
        _LIKE_A_DEVIATION.fullmatch(each.text) or each.text == "sqrt" for each in spread.walk()
    )
    # A lone symbol has always been a standard deviation, unless it is the mean too or called v.
    is_lone = spread.kind in ("name", "indexed") and spread.text not in (
        mean.text or "v",
        "v",
        "V",
        "θ",
    )
    if (
        name.text not in ("N", "LN")
        or spread.kind == "keyword"
        or spread.text == "1"
        or is_lone
        or is_deviation
    ):
        return spread
    raise spread.ask(
        "this is a variance in most books, and a standard deviation in most software",
        spread.wrapped("var="),
        spread.wrapped("sd="),
    )
