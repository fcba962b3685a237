"""The result as plain data, for JSON."""

from typing import Any

from conjsym.algebra.text import domain_text, text
from conjsym.language.model import Model
from conjsym.report import summary
from conjsym.report.findings import Findings
from conjsym.report.formats.plain import inline_text
from conjsym.report.notation.laws import family_name, law
from conjsym.report.notation.prior import PriorNotation


def facts_of(findings: Findings) -> dict[str, Any]:
    model, prior = findings.model, findings.prior
    facts: dict[str, Any] = {
        "model": findings.spec,
        "plain": findings.plain,
        "verdict": findings.verdict,
    }
    if model:
        facts |= _model_facts(model)
    facts |= dict.fromkeys(
        ["dimension", "statistics", "natural_parameters", "log_partition", "prior"]
    )
    if prior:
        facts |= _prior_facts(PriorNotation(prior))
    if findings.hierarchy:
        from conjsym.report.hierarchy.summary import hierarchy_facts, network_facts

        facts |= ({} if model else network_facts(findings.hierarchy)) | hierarchy_facts(
            findings.hierarchy
        )
    return facts | {
        "closed_under_sampling": prior.closed_under_sampling if prior else None,
        "reason": findings.reason,
        "would_work_if_known": [[symbol.name for symbol in known] for known in findings.remedies],
    }


def _model_facts(model: Model) -> dict[str, Any]:
    of_priors = (c for prior in model.priors for c in prior.conventions)
    conventions = dict.fromkeys([*model.conventions, *of_priors])
    return {
        "density": text(model.density),
        "data": [symbol.name for symbol in model.observed],
        "parameters": [symbol.name for symbol in model.parameters],
        "covariates": [symbol.name for symbol in model.covariates],
        "known": [symbol.name for symbol in model.knowns],
        "domains": {
            symbol.name: domain_text(symbol, domain) for symbol, domain in model.space.items()
        },
        "conventions": [f"{text(e)} {words}" for e, words in conventions],
        "mass_verified": model.mass_verified,
    }


def _prior_facts(notation: PriorNotation) -> dict[str, Any]:
    prior, factorization = notation.prior, notation.prior.factorization
    statistics = [
        text(f) if kind == "sum" else f"{kind}({text(f)})"
        for kind, f in zip(notation.kinds, notation.statistics, strict=True)
    ]
    values = notation.fields if prior.textbook else notation.imagined
    updates = [notation.index_update(), *(notation.updates() if prior.textbook else [])]
    proper = "".join(map(inline_text, summary.propriety(notation))).removeprefix("when ")
    return {
        "dimension": int(size) if (size := factorization.dimension).is_Integer else text(size),
        "statistics": statistics,
        "natural_parameters": [text(term.natural) for term in factorization.terms],
        "log_partition": text(factorization.log_partition),
        "log_base": text(factorization.log_base),
        "curved": prior.identifiability.curved,
        "identifiable": not prior.identifiability.blind_directions,
        "prior": {
            "family": family_name(prior),
            "base": text(notation.product(prior.log_base)),
            "index": [symbol.name for symbol in notation.index],
            "kernel": inline_text(notation.kernel),
            "normalizer": inline_text(notation.normalizer_value),
            "closed_form": prior.chain.closed_form,
            "proper_when": proper,
            "update": [inline_text(line) for line in updates],
            "definitions": [inline_text(line) for line in notation.centred_by_sums()],
            "distributions": [
                inline_text(law(link, values, prior.model.parameters))
                for link in prior.chain.named_links
            ],
            "hyperparameters": [field.name for field in prior.fields],
        },
    }
