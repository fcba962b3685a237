"""Text that is no model: what the message says, where it points, and the limits."""

import math

import pytest
from common import derive, module

import conjsym
from conjsym import SpecError, limits

# The model, what the carets underline (None where that is all of it), and words of the message.
MISTAKES = [
    ("poison(x|lam)", "poison", "Did you mean poisson?"),
    ("poisson(x|lgo(t))", "lgo", "Did you mean log?"),
    ("normal(x|mu,varr=v)", "varr", "Did you mean var?"),
    ("poisson(x|lam", "(", "never closed"),
    ("poisson(x|lam))", ")", "closes no bracket"),
    ("normal(x|mu)", None, "takes 2 arguments, not 1"),
    ("poisson(x|a,b)", None, "takes 1 argument, not 2"),
    ("normal(x|mu,sd=1,var=2)", "var=2", "given twice"),
    ("poisson(x|3)", None, "no unknown parameter"),
    ("poisson(x|x)", "x", "is the data"),
    ("p(x|t) = t*exp(-u*x); x > 0; t > 0", "u", "u is not declared"),
    ("p(x|t,u) = t*exp(-t*x); x > 0; t > 0", "u", "u does not appear"),
    ("poisson(x|lam); known z", "z", "z does not appear"),
    ("poisson(x|lam); lam < 0", "lam < 0", "domain of lam is empty"),
    ("poisson(x|lam); x < 0", "x < 0", "domain of x is empty"),
    ("bernoulli(x|p+2); p > 0", "p+2", "between 0 and 1"),
    ("p(x|t) = t*x + 1/2; -1 < x < 1; t > 1", "p(x|t) = t*x + 1/2", "negative"),
    ("p(x|t) = 2*t*exp(-t*x); x > 0; t > 0", "p(x|t) = 2*t*exp(-t*x)", "mass is 2, not 1"),
    ("p(x|t) = t*exp(-t*x); t > 0", "p(x|t) = t*exp(-t*x)", "mass is infinite"),
    ("p(x|a) propto exp(-a*x); a > 0", "p(x|a) propto exp(-a*x)", "diverges"),
    ("t*exp(-t*x)", None, "which symbol is the data"),
    ("normal(x|mu,sigma^2)", "sigma^2", "var=sigma^2"),
    ("normal(x|mu,sigma2)", "sigma2", "sd=sigma2"),
    ("poisson(x|lam); let a = x", "a", "function of the parameters"),
    ("exponential(x|r); censored c; event d", "d", "one flag"),
]


@pytest.mark.parametrize(("spec", "place", "words"), MISTAKES, ids=[m[0] for m in MISTAKES])
def test_the_message_names_the_mistake_and_points_at_it(spec, place, words):
    with pytest.raises(SpecError) as caught:
        derive(spec)
    assert words in str(caught.value)
    _, line, carets, *_ = str(caught.value).splitlines()
    assert line[carets.index("^") : len(carets)] == (place or spec)


def test_a_mistake_in_a_longer_model_has_its_line_number():
    with pytest.raises(SpecError, match="line 3: known z"):
        derive("# claims\npoisson(x|lam)\nknown z\n")


@pytest.mark.parametrize("spec", ["", " ;\n", "# only a comment"])
def test_no_likelihood(spec):
    with pytest.raises(SpecError, match="no likelihood"):
        derive(spec)


def test_a_model_is_text():
    with pytest.raises(TypeError, match="text"):
        conjsym.derive(b"poisson(x|lam)")


TOO_LARGE = {
    "length": "poisson(x|t) #" + "a" * limits.CHARACTERS,
    "brackets": "poisson(x|" + "(" * 500 + "t" + ")" * 500 + ")",
    "powers": "poisson(x|" + "t^" * 2000 + "t)",
    "signs": "normal(x|" + "-" * 5000 + "t,1)",
    "symbols": "poisson(x|" + "+".join(f"a{i}" for i in range(limits.SYMBOLS + 1)) + ")",
    "tower": "poisson(x|t*9^9^9^9)",
    "literal": "poisson(x|t*1e99999999)",
    "digits": "poisson(x|t*" + "7" * 5000 + ")",
    "repeated power": "L(x|t) = exp(-t*x)*(((9^99)^99)^99)^99; x > 0; t > 0",
    "power by logarithm": "L(x|t) = exp(-t*x)*exp(10^9*log(3)); x > 0; t > 0",
}


@pytest.mark.parametrize("kind", TOO_LARGE)
def test_limits(kind):
    with pytest.raises(SpecError, match="limit"):
        derive(TOO_LARGE[kind])


def test_a_huge_factorial_is_never_multiplied_out():
    prior = module("L(x|t) = exp(-t*x)*factorial(10^8); x > 0; t > 0").Prior(2, 3)
    expected = math.lgamma(1e8 + 1) + 2 * math.log(3 / 4)
    assert prior.log_evidence(1) == pytest.approx(expected, rel=1e-13)


def test_work_past_the_limit_is_undecided(monkeypatch):
    def endless(model):
        while True:
            sum(range(100))

    monkeypatch.setattr("conjsym.verdict.analyse", endless)
    monkeypatch.setattr(limits, "SECONDS", 0.05)
    derivation = conjsym.derive("poisson(x|lam)")
    assert derivation.verdict == "undecided"
    assert "limit" in derivation.reason


@pytest.mark.parametrize(
    "spec",
    [
        "open('made', 'w')",
        "poisson(x|t*len(open('made', 'w').name))",
        "p(x|t) = __import__('os').mkdir('made')",
        "poisson(x|t.__class__)",
        "poisson(x|eval(t))",
    ],
)
def test_text_is_never_evaluated(spec, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SpecError):
        derive(spec)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "comment",
    ['"""; escaped = 1; """', "'''; escaped = 1; '''", '""" \\N{x} USER0 \x0c {0} {{ 1/0 }} \\'],
)
def test_a_comment_stays_text_in_the_module(comment):
    counts = module(f"poisson(x|lam) # {comment}\n# CLASSES\n")
    assert not hasattr(counts, "escaped")
    assert counts.Prior(2, 3).update(4) == counts.Prior(6, 4)


def test_an_argument_that_may_be_complex_gives_no_traceback():
    try:
        verdict = derive("normal(x|a^b*t,2); covariate t").verdict
    except SpecError as error:
        assert "a" in error.message.split() or "a^b" in str(error)
    else:
        assert verdict == "undecided"
