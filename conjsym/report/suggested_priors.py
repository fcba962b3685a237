"""The line of priors that gives a model a posterior, whatever its verdict."""

from sympy import Symbol, oo

from conjsym.algebra.space import Domain
from conjsym.algebra.text import text
from conjsym.language.model import Model
from conjsym.report.document import Block, Code
from conjsym.report.prose import say

_OF_ARRAYS = {
    "vector": "multi_normal(0, 100)",
    "simplex": "dirichlet(1)",
    "matrix": "wishart(10, 1)",
}


def suggested_priors(model: Model) -> str | None:
    """Wide ones, for the parameters that have none."""
    stated = {subject for prior in model.written.priors for subject in prior.parameters}
    lines = [_prior(p, model.written.space[p]) for p in model.written.parameters if p not in stated]
    return "; ".join(filter(None, lines)) if lines and all(lines) else None


def _prior(parameter: Symbol, domain: Domain) -> str | None:
    low, high = domain.low, domain.high
    if domain.array == "positive_vector":
        return f"p({parameter}) propto exp(-sum({parameter})/10)"
    if domain.array:
        return f"{parameter} ~ {law}" if (law := _OF_ARRAYS.get(domain.array)) else None
    if domain.members or (low.is_number and high.is_number and high - low < oo):
        return f"p({parameter}) propto 1"
    if domain.integer:
        return f"p({parameter}) propto exp(-abs({parameter})/100)"
    if (low, high) == (0, oo):
        return f"{parameter} ~ lognormal(0, 5)"
    centre = next((end for end in (low, high) if end.is_number and end.is_finite), 0)
    return f"{parameter} ~ normal({text(centre) if centre else 0}, 100)"


def keeping_the_rows(model: Model | None) -> list[Block]:
    if not model or not (line := suggested_priors(model)):
        return []
    words = (
        "To learn every parameter, keep the observations and add priors that suit your units, such "
        "as {line}. Then there is a module, with the full conditionals and the posterior."
    )
    return [say(words, line=Code(line))]
