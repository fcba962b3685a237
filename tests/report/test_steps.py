"""A wrong line in a lecture is as bad as a wrong module, so every line is evaluated."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
import sympy as sp
from array_blackboard import ArrayBlackboard
from blackboard import PRIORS, REFERENCES, Blackboard, relations
from gallery_access import ENTRIES, build, each_entry
from scipy import stats

import conjsym
from conjsym.cli import main
from conjsym.report.document import Call, Code
from conjsym.report.notation.letters import Notation
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.prose import phrase


def notation_of(derivation):
    if derivation.prior:
        return PriorNotation(derivation.prior, letters=True)
    return Notation(derivation.model)


def board_for(entry, seed):
    derivation = build.derived(entry.spec)
    # The steps to the full conditionals have a blackboard of their own.
    document = replace(derivation, hierarchy=None).document(steps=True)
    kind = ArrayBlackboard if derivation.model.has_arrays else Blackboard
    return document, kind(document, notation_of(derivation), REFERENCES.get(entry.name), seed)


@np.errstate(all="ignore")
def holds(line, board):
    """Whether a line's claim is true, or None if it makes none that a number could test."""
    left = line.sides[0]
    defines_density = line.sign == ":=" and isinstance(left, Call) and str(left.args[0]) in "pL"
    if line.sign == "->":
        values = [
            board.value(left, board.after) if isinstance(left, sp.Tuple) else board.updated(left),
            board.value(line.sides[1], board.scope),
        ]
    elif line.sign in ("=", "≈") or defines_density:
        values = [board.value(side, board.scope) for side in line.sides]
    else:
        return None
    rtol, atol = (2e-5, 2e-5) if line.sign == "≈" else (1e-6, 0)  # six digits are shown
    finite = np.isfinite(values).all()
    return bool(finite and all(np.allclose(v, values[0], rtol, atol) for v in values[1:]))


@each_entry
@pytest.mark.parametrize("seed", [1, 2])
def test_every_equality_holds(entry, seed):
    document, board = board_for(entry, seed)
    verdicts = [(holds(line, board), line) for line in relations(document)]
    assert [line for verdict, line in verdicts if verdict is False] == []
    assert sum(verdict is True for verdict, _ in verdicts) >= (8 if board.calls.get(board.K) else 2)


@each_entry
@np.errstate(all="ignore")
def test_the_brief_argument_holds(entry):
    derivation = build.derived(entry.spec)
    if not derivation.prior:
        return
    _, board = board_for(entry, 1)
    lines = list(relations(derivation.document(brief=True)))
    defined = (line.sides for line in lines if line.sign == ":=" and line.sides[0].is_Symbol)
    board.symbols = {left.name: right for left, right, *_ in defined} | board.symbols
    assert [line for line in lines if holds(line, board) is False] == []
    points = [board.scope, board._draw(board.model.parameters, board.scope)]
    proportions = [e.sides for e in lines if e.sign == "propto" and isinstance(e.sides[0], Call)]
    assert len(proportions) >= 2
    # A model's own prior has met no imagined rows.
    prior = board.calls[board.q][0] if derivation.model.priors else board._kernel()
    for left, right in proportions:
        names = {symbol.name for symbol in (*left.args[1], *left.args[2])}
        is_likelihood, has_data = left.args[1][0].name == "data", "data" in names
        true = [
            (0 if is_likelihood else board.log(prior, point))
            + sum(board.log_likelihood(point | row) for row in board.real if has_data)
            for point in points
        ]
        shown = [board.log(right, point) for point in points]
        assert np.real(true[0] + shown[1]) == pytest.approx(np.real(true[1] + shown[0])), right


@pytest.mark.parametrize(
    "name",
    ["normal", "censored_weibull", "poisson", "linear_regression", "wishart", "spike_and_slab"],
)
def test_a_slightly_wrong_line_would_be_caught(name):
    document, board = board_for(next(e for e in ENTRIES if e.name == name), 1)
    for line in relations(document):
        if line.sign == "=":
            wrong = replace(
                line, sides=(*line.sides[:-1], line.sides[-1] * sp.Rational(1001, 1000))
            )
            assert holds(wrong, board) is False, line


@pytest.mark.parametrize(
    "entry", [e for e in ENTRIES if e.name in PRIORS], ids=lambda entry: entry.name
)
@np.errstate(divide="ignore")
def test_an_own_prior_is_shown_as_it_was_given(entry):
    _, board = board_for(entry, 1)
    density = PRIORS[entry.name]
    expected = density(*(board.scope[name] for name in inspect.signature(density).parameters))
    assert board.value(board.calls[board.q][0], board.scope) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name",
    [
        "categorical",
        "multinomial",
        "multi_normal",
        "multi_normal_mean",
        "multi_normal_precision",
        "linear_regression",
    ],
)
@np.errstate(all="ignore")
def test_a_named_array_predictive_is_the_evidence_of_one_row(name):
    _, board = board_for(next(e for e in ENTRIES if e.name == name), 2)
    board.real[1:] = []
    board.after = board.with_rows(board.scope, board.imagined + board.real)
    evidence = board.value(Call.of("p", [sp.Symbol("data")]), board.scope)
    [datum] = board.model.data
    [(_, family)], scope = board.laws[datum], board.scope | board.real[0]
    x, first = scope[datum.name], board.value(family.arguments[0][1], scope)
    if family.family == "Categorical":
        expected = first[x]
    elif family.family == "DirichletMultinomial":
        expected = stats.dirichlet_multinomial.pmf(x, first, x.sum())
    else:
        expected = board.law(family, scope).pdf(x)
    assert evidence == pytest.approx(expected, rel=1e-8)


@each_entry
def test_every_figure_of_an_exercise_holds(entry):
    derivation = build.derived(entry.spec)
    if not derivation.prior or derivation.model.has_arrays or derivation.model.priors:
        return  # test_exercises.py has the others
    _, board = board_for(entry, 1)
    notation = notation_of(derivation)
    letters = notation.fields or notation.imagined
    held = [*(letters[field] for field in derivation.prior.fields), *derivation.model.knowns]
    with np.errstate(all="ignore"):
        prior = {symbol.name: float(board.value(symbol, board.scope)) for symbol in held}
    data = {name: [row[name] for row in board.real] for name in board.real[0]}
    document = derivation.document(prior=prior, data=data)
    board = Blackboard(document, notation, REFERENCES.get(entry.name), 1)
    board.symbols |= {
        line.sides[0].name: line.sides[1]
        for line in relations(document)
        if line.sign == "≈" and len(line.sides) == 3 and line.sides[0].name not in board.symbols
    }
    figures = [line for line in relations(document) if line.sign == "≈"]
    assert len(figures) >= 4
    assert [line for line in figures if not holds(line, board)] == []


@each_entry
def test_steps_rest_on_earlier_steps(entry):
    sections = build.derived(entry.spec).document(steps=True).sections
    for i, section in enumerate(sections[1:], 1):
        assert section.rests_on
        assert set(section.rests_on) <= {earlier.title for earlier in sections[:i]}


def run(capsys, *arguments):
    status = main(["derive", *arguments])
    printed = capsys.readouterr()
    return status, " ".join(printed.out.split()), printed.err


def test_the_command_solves_an_exercise(capsys):
    numbers = ["--prior", "shape=2", "--prior", "beta=1/2", "--data", "x=3,5,2"]
    status, page, _ = run(capsys, "poisson(x|lam)", *numbers)
    low, high = stats.gamma(12, scale=1 / 3.5).interval(0.95)
    assert status == 0
    assert "alpha' = 2 + 10 = 12" in page
    assert "lam ~ Gamma(shape = 12, rate = 3.5)" in page
    assert f"{low:.4g} to {high:.4g}" in page
    # The evidence, as a product of one row's predictive after another.
    evidence = stats.nbinom.logpmf([3, 5, 2], [2, 5, 10], [0.5 / 1.5, 1.5 / 2.5, 2.5 / 3.5]).sum()
    assert f"evidence is {evidence:.5g}." in page


def test_an_exercise_gives_a_mean_that_has_no_variance():
    derivation = conjsym.derive("uniform(x|0,theta)")
    page = derivation.report(prior={"minimum": 1, "shape": 1}, data={"x": [3]})
    assert f"mean {stats.pareto(2, scale=3).mean():.4g} but no variance" in " ".join(page.split())


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--prior shape=2 --data x=1", "needs exactly shape, rate"),
        ("--prior shape=2 --prior rate=1 --data y=1", "needs exactly x"),
        ("--prior shape=two --prior rate=1 --data x=1", "'two' is not one"),
        ("--prior shape=2 --prior rate=1 --data x=-1", "impossible"),
        ("--prior shape=-1 --prior rate=1 --data x=1", "improper"),
        ("--steps --notation S=lambda", "already in use"),
        ("--steps --notation Q=T", "no symbol 'Q'"),
    ],
)
def test_bad_numbers_and_notation_are_refused(capsys, arguments, complaint):
    status, page, error = run(capsys, "poisson(x|lam)", *arguments.split())
    assert (status, page) == (2, "")
    assert complaint in error


def test_notation_follows_a_course(capsys):
    _, page, _ = run(capsys, "poisson(x|lam)", "--steps", "--notation", "S=T,phi=A,shape=r")
    assert "h*exp(T*eta - A)" in page
    assert "r -> r + sum(x)" in page
    assert "phi" not in page
    assert "alpha" not in page


def test_our_symbols_yield_to_the_models():
    derivation = conjsym.derive("gamma(y | n, alpha*g); known n; covariate g")
    document = derivation.document(steps=True)
    defined = {str(line.sides[0]) for line in relations(document) if line.sign == ":="}
    assert not defined & {"y", "n", "alpha", "g"}
    board = Blackboard(
        document,
        notation_of(derivation),
        lambda y, n, alpha, g: stats.gamma.logpdf(y, n, scale=1 / (alpha * g)),
        1,
    )
    assert False not in [holds(line, board) for line in relations(document)]


def test_a_normal_mean_reads_as_in_a_textbook(capsys):
    _, page, _ = run(capsys, "normal(x|mu,sigma); known sigma", "--steps")
    assert "mu ~ Normal(mean = mu_0, sd = tau)" in page
    assert "x ~ Normal(mean = mu_0, sd = sqrt(tau^2 + sigma^2))" in page


def test_a_refutation_gives_its_witness_theorems_and_a_way_on(capsys):
    status, page, _ = run(capsys, "weibull(x|k,s)", "--steps")
    assert status == 3
    for words in ("exponent", "Pitman, Koopman and Darmois", "Orbanz", "`known k`"):
        assert words in page


def test_an_undecided_model_says_how_far_it_got(capsys):
    status, page, _ = run(capsys, "hypergeometric(x|N,M,k); known N,k", "--steps")
    assert status == 4
    assert "2. Its logarithm" in page
    assert "3. Undecided" in page


@pytest.mark.parametrize(
    ("spec", "linear"),
    [("logarithmic(x|t); t ~ natural", True), ("poisson(x|t); t < 5; t ~ natural", False)],
)
def test_the_linear_mean_is_claimed_only_on_the_whole_natural_space(spec, linear):
    assert ("Ylvisaker" in conjsym.derive(spec).report()) is linear


def test_a_value_is_not_read_as_a_template():
    assert phrase("a {x}{y}.", x="{y}", y=[Code("{")]) == ["a ", "{y}", Code("{"), "."]
