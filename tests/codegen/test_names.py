"""The user's symbols may be any names at all. Where one collides with ours, ours yields."""

import pytest
from common import fit, module
from pytest import approx
from scipy import stats

# Each name takes each role in turn: data, parameter, known constant and covariate.
QUARTETS = [
    ("np", "weights", "count", "shape"),
    ("mean", "lambda", "self", "rate"),
    ("scipy", "rng", "data", "groups"),
    ("float", "Prior", "size", "sum_x"),
    ("gamma", "N", "λ", "E"),
    ("rows", "point", "statistics", "cls"),
    ("math", "values", "classmethod", "possible"),
]


@pytest.mark.parametrize("turn", range(4))
@pytest.mark.parametrize("names", QUARTETS, ids="-".join)
def test_any_name_in_any_role(names, turn):
    x, lam, k, t = names[turn:] + names[:turn]
    made = module(f"poisson({x}|{lam}*{k}*{t}); known {k}; covariate {t}")
    x, lam, k, t = (name.replace("lambda", "lambda_") for name in (x, lam, k, t))
    prior, rows = made.Prior(2, 3, **{k: 2}), {x: [1, 4], t: [0.5, 1.5]}
    posterior = prior.update(**rows)
    assert getattr(posterior.mean(), lam) == approx(1)
    assert posterior.logpdf(**{lam: 0.6}) == approx(stats.gamma.logpdf(0.6, 7, scale=1 / 7))
    assert prior.absorb(made.statistics(**rows, **{k: 2})) == posterior
    assert made.Prior.from_observations(**rows, **{k: 2}).mean() == approx([6 / 4])
    expected = stats.nbinom.logpmf(3, 7, 7 / 11)
    assert posterior.predictive_logpdf(**{x: 3, t: 2}) == approx(expected)
    assert posterior.log_evidence(**{x: 3, t: 2}) == approx(expected)
    assert posterior.predictive_sample(5, 0, **{t: 2}).shape == (5,)


def test_a_hyperparameter_yields():
    prior = module("gamma(x|shape,b); known shape").Prior(prior_shape=2, rate=3, shape=5)
    assert (prior.update(4).prior_shape, prior.update(4).shape) == (7, 5)


def test_a_keyword_yields():
    posterior = fit("poisson(weights|lam)", weights=[3, 5], weights_=[2, 1])
    assert posterior.mean().lam == approx(4)


@pytest.mark.parametrize("name", ["mean", "update", "predictive_logpdf", "log_evidence"])
def test_a_known_constant_does_not_hide_a_method(name):
    prior = module(f"poisson(x|t*{name}); known {name}").Prior(2, 3, 2)
    assert prior.update(4).mean().t == approx(6 / 5)
    assert callable(getattr(prior, name))


def test_pi_may_be_a_parameter():
    assert fit("p(x|pi) = pi^x*(1-pi)^(1-x); x in {0,1}; 0 < pi < 1", [1, 0, 0]).mean().pi == 0.4


def test_the_micro_sign_is_a_letter():
    # Python reads it as the Greek mu, in a name though not in a string.
    posterior = fit("normal(x|\N{MICRO SIGN},1)", [1, 4])
    assert posterior.marginal("\N{MICRO SIGN}").mean() == approx(2.5)


def test_names_that_differ_by_an_underscore():
    prior = module("poisson(x|t*mean*mean_); known mean, mean_").Prior(1, 1, 2, 3)
    assert prior.mean_ == 3
    assert prior.update(4).mean().t == approx(5 / 7)


def test_a_label_named_as_the_keyword_for_their_number():
    prior = module("categorical(categories|p)").Prior.from_observations([0, 2], categories_=3)
    assert prior.update(categories=1).concentration.tolist() == [2, 2, 2]
