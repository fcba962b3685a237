"""What we print reads back, and no text breaks the reader."""

# ruff: noqa: E501

import random
import re
from contextlib import suppress

import pytest
import sympy as sp
from common import EFFORT, derive
from gallery_access import ENTRIES
from scipy_formulas import FORMULAS, spec_of

import conjsym
from conjsym.algebra.evaluate import real_value
from conjsym.language.clauses import read_graph
from conjsym.language.notation.reading import parse
from conjsym.language.notation.spellings import NAMES, SIGNS
from conjsym.language.parser import model_of
from conjsym.report.document import Display, Within
from conjsym.report.tex.symbols import spelt_out
from conjsym.report.tex.typesetter import Typesetter


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_the_printed_latex_reads_back(entry):
    found = derive(entry.spec)
    model, document = found.model, found.document()
    if model.has_arrays:
        pytest.skip("only scalar models are typed in LaTeX")
    blocks = next(s for s in document.sections if s.title == "Likelihood").blocks
    density = next(block for block in blocks if isinstance(block, Display)).lines[0]
    parts = (part for block in blocks for part in getattr(block, "parts", ()))
    domains = [part for part in parts if isinstance(part, Within)]
    tex = Typesetter(document.symbols, document.columns).inline
    flag = model.censoring and model.censoring.flag
    printed = [density, *(each for each in domains if each.symbol != flag)]
    text = r", \quad ".join(map(tex, printed))
    for role, symbols in (("known", model.knowns), ("covariate", model.covariates)):
        text += "".join(f"; {role} {tex(s)}" for s in symbols if model.density.has(s))
    again = model_of(read_graph(text))
    same = {spelt_out(s.name): s for s in model.space}
    for one, other in ((model, again), (again, model)):
        for point in one.space.points(12) + one.space.points(12, wide=True):
            named = {spelt_out(s.name): value for s, value in point.items()}
            if "sigma2" in named or "sigma2" in same:
                named = {
                    "sigma2": named.get("sigma", 1) ** 2,
                    "sigma": abs(named.get("sigma2", 1)) ** 0.5,
                } | named
            if other is model and len(named) < len(model.space):
                continue
            there = {s: named[spelt_out(s.name)] for s in other.space}
            assert other.space.contains(there), text
            wanted = real_value(sp.log(one.density), point)
            assert real_value(sp.log(other.density), there) == pytest.approx(wanted, nan_ok=True), (
                text
            )


def mutated(rng):
    words = [
        *SIGNS,
        *NAMES,
        *[
            "x",
            "t",
            "2",
            ".5",
            "e",
            "I",
            "exp",
            "N",
            "for",
            "iid",
            "known",
            "let",
            "\\text{",
            "\\left(",
            "_",
            "²",
            "'",
            "\n",
            "#",
            "$",
        ],
    ]
    text = rng.choice(
        [spec_of(rng.choice(list(FORMULAS))), rng.choice(ENTRIES).spec, rng.choice(PASTED)]
    )
    pieces = re.findall(r"\\?\w+|.", text)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(pieces) + 1)
        pieces[at : at + rng.randint(0, 2)] = rng.choice(
            [[], [rng.choice(words)], pieces[at - 3 : at]]
        )
    return "".join(pieces)


PASTED = [
    r"f(x;\theta) = \begin{cases} \frac{1}{\theta} & 0 < x < \theta \\ 0 & \text{otherwise} \end{cases}",
    r"X_1, \dots, X_n \overset{iid}{\sim} \mathcal{N}(\mu, \sigma^2), \quad \sigma = 2",
    r"P(X=x \mid p) = \binom{5}{x} p^x (1-p)^{5-x} \mathbb{1}_{\{0 \le x\}}, x \in \{0, \ldots, 5\}",
    "y[i] ~ dnorm(m[i], 1); m[i] <- a[g[i]] + b t[i]; a[j] ~ N(0, s^2), i = 1,...,n",
    "y ~ N(A b, s^2 I); known A; b ~ 0.5 mvn(0, 1) + 0.5 mvn(0, 9)",
    "L(θ; x) = θ|x|e^(-θx²) I(x > 0) for θ ∈ (0, ∞)",
]


@pytest.mark.parametrize("seed", range(4 * EFFORT))
def test_any_text_is_read_or_refused_and_its_plain_form_reads_alike(seed):
    rng = random.Random(seed)
    for text in (mutated(rng) for _ in range(250)):
        with suppress(conjsym.SpecError):
            graph = read_graph(text)
            plain = parse(text).plain
            try:
                formulas = read_graph(plain).formula, graph.formula
                assert len(set(formulas)) == 1 or len(set(map(sp.factor_terms, formulas))) == 1, (
                    text
                )
            except conjsym.SpecError as error:
                pytest.fail(f"{text!r} was read as {plain!r}, which is refused: {error}")
