"""Random models whose answer is known by construction, and random text.

CONJSYM_EFFORT multiplies the number of seeds.
"""

import random
import re

import numpy as np
import pytest
from bayes import Posterior
from common import EFFORT
from models import CASES
from pytest import approx

import conjsym

# On 0 < x < 2, no combination of these is constant.
STATISTICS = {
    "X": lambda x: x,
    "X^2": np.square,
    "log(X)": np.log,
    "sqrt(X)": np.sqrt,
    "1/(1+X)": lambda x: 1 / (1 + x),
    "sin(X)": np.sin,
    "exp(-X)": lambda x: np.exp(-x),
    "log(1+X)": np.log1p,
}
# Nor of these, for t > 0.
NATURAL = {
    "T": lambda t: t,
    "T^2": np.square,
    "log(T)": np.log,
    "1/T": np.reciprocal,
    "log(1+T)": np.log1p,
    "exp(-T)": lambda t: np.exp(-t),
}
# Each is positive and one to one for 1/2 < t < 2.
COORDINATES = {
    "T": lambda t: t,
    "(1/T)": np.reciprocal,
    "(T^2)": np.square,
    "sqrt(T)": np.sqrt,
    "(2*T+1)": lambda t: 2 * t + 1,
    "exp(T/2)": lambda t: np.exp(t / 2),
}
ONES = [
    "1",
    "(sin(X*T)^2 + cos(X*T)^2)",
    "(X^2 + 2*X*T + T^2)/(X+T)^2",
    "exp((X+T)^2 - X^2 - T^2 - 2*X*T)",
    "(X*T + T)/(T*(X+1))",
    "exp(log(X+T))/(X+T)",
]
INFINITE_RANK = [
    "1/(1 + (X-T)^2)",
    "(X+T)^3",
    "exp(-X^T)",
    "exp(-exp(X*T))",
    "(1 + X*T)",
    "1/(1 + exp(X-T))",
    "gamma(X+T)",
]
NAMES = ["x", "y", "theta", "lambda", "beta", "gamma", "N", "S", "E", "I", "λ", "n", "np", "count"]


def random_family(rng):
    """A likelihood in X and T, the same as a function, and its dimension."""
    size = rng.randint(1, 3)
    scales = [rng.choice([-2, -1, -0.5, 0.5, 1, 1.5]) for _ in range(size)]
    statistics, natural = rng.sample(list(STATISTICS), size), rng.sample(list(NATURAL), size)
    terms = list(zip(scales, statistics, natural, strict=True))
    if rng.random() < 0.5:  # one more term, which needs no new statistic
        terms.append((0.25, statistics[0], rng.choice(list(NATURAL))))
    text = "exp(" + " + ".join(f"({c})*({s})*({eta})" for c, s, eta in terms) + " - T)"
    return (
        text,
        lambda x, t: sum(c * STATISTICS[s](x) * NATURAL[e](t) for c, s, e in terms) - t,
        size,
    )


def disguised(rng, text, coordinate):
    # Names that belie their places are asked about.
    x, t = sorted(rng.sample(NAMES, 2), key=lambda name: name not in ("x", "y", "n"))
    spec = f"L(X|T) = {text.replace('T', coordinate)} * {rng.choice(ONES)}; 0 < X < 2; 1/2 < T < 2"
    return re.sub("[XT]", lambda letter: {"X": x, "T": t}[letter[0]], spec)


@pytest.mark.parametrize("seed", range(15 * EFFORT))
def test_a_random_family_is_derived(seed):
    rng = random.Random(seed)
    text, log_likelihood, dimension = random_family(rng)
    coordinate, change = rng.choice(list(COORDINATES.items()))
    spec = disguised(rng, text, coordinate)
    derivation = conjsym.derive(spec)
    assert derivation.verdict == "exponential_family", spec
    assert derivation.to_dict()["dimension"] == dimension, spec
    x = [rng.uniform(0.1, 1.9) for _ in range(5)]
    posterior = derivation.load().Prior.from_observations(x[:4]).update(x[4])
    truth = Posterior(lambda t: sum(log_likelihood(v, change(t)) for v in x), {"t": (0.5, 2)})
    assert posterior.logpdf(1.3) == approx(truth.logpdf(t=1.3), abs=1e-7), spec
    assert posterior.mean() == approx([truth.mean("t")]), spec


@pytest.mark.parametrize("seed", range(15 * EFFORT))
def test_a_random_non_family_is_refuted(seed):
    rng = random.Random(seed)
    text = f"{random_family(rng)[0]} * {rng.choice(INFINITE_RANK)}"
    spec = disguised(rng, text, rng.choice(list(COORDINATES)))
    assert conjsym.derive(spec).verdict == "no_statistic", spec


TOKENS = [
    *"()[]{}|,;~^*/+-=<>!#\n\\'\0",
    *["..", "**", "==", "!=", "<=", " in ", " propto ", "known ", "let ", "covariate ", "event "],
    *["0", "1", "-1", "0.5", "1e400", "1/0", "x", "t", "pi", "λ", "²", "log", "abs", "normal"],
]


def mutated(rng):
    tokens = re.findall(r"\w+|\.\.|[<>=]=|.", rng.choice(CASES).spec)
    for _ in range(rng.randint(1, 2)):
        place = rng.randrange(len(tokens))
        new = rng.choice([[], [rng.choice(TOKENS)], [rng.choice(tokens)]])
        tokens[place : place + rng.randint(0, 1)] = new
    return "".join(tokens)


@pytest.mark.parametrize("seed", range(4 * EFFORT))
def test_any_text_gives_a_derivation_or_a_message(seed):
    rng = random.Random(seed)
    for _ in range(50):
        spec = mutated(rng)
        print(repr(spec))  # shown on failure
        try:
            derivation = conjsym.derive(spec)
        except conjsym.SpecError as error:
            assert error.message in str(error)
        else:
            assert derivation.to_dict()["verdict"] == derivation.verdict
            assert str(derivation)
