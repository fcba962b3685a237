"""The gallery's models. To add one, add an entry and run `python gallery/build.py`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Entry:
    name: str  # of the page, the module and the picture
    title: str
    spec: str
    note: str = ""
    # Made-up rows and known constants for the picture. With no rows there is no picture.
    rows: Mapping[str, Any] = field(default_factory=dict)
    known: Mapping[str, Any] = field(default_factory=dict)
    # So many of the rows make the picture's prior. With none, it is the model's own.
    imagined: int = 4


COINS = [1, 0, 1, 1, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 0, 1]
COUNTS = [3, 5, 2, 4, 1, 3, 6, 2, 3, 4, 0, 3, 5, 2, 4, 3]
REALS = [1.2, -0.4, 2.1, 0.7, 1.6, 0.2, 1.1, 2.8, 0.9, -0.1, 1.4, 0.6, 1.9, 1.0, 0.4, 1.5]
SIZES = [1.2, 2.6, 0.5, 1.7, 3.4, 0.9, 1.4, 2.1, 0.7, 1.1, 4.2, 1.6, 0.3, 2.3, 1.9, 1.0]
TAILS = [1.3, 2.4, 1.1, 1.7, 1.05, 4.6, 1.2, 1.5, 2.0, 1.15, 1.4, 3.1, 1.25, 1.8, 1.1, 1.6]
SHARES = [0.62, 0.35, 0.81, 0.55, 0.72, 0.9, 0.47, 0.66, 0.28, 0.77, 0.59, 0.85, 0.69, 0.51]
TIMES = [1.0, 2.0, 0.5, 1.5, 1.0, 1.0, 2.5, 0.5, 1.0, 2.0, 0.5, 1.0, 2.0, 1.0, 1.5, 1.0]
SLOPED = [3.3, 4.4, 0.4, 4.1, 6.5, 2.6, 2.1, 4.9, 1.0, 2.5, 8.9, 2.4, 1.1, 4.2, 4.3, 1.6]
PAIRS = [list(pair) for pair in zip(REALS, SLOPED, strict=True)]
FLAGS = [0, 0, 0, 1, 1, 0, 0, 1, 0, 0, 1, 0, 0, 0, 1, 0]

# fmt: off
GROUPS: dict[str, list[Entry]] = {
    "The standard tables: discrete": [
        Entry("bernoulli", "Bernoulli", "bernoulli(x | theta)", rows={"x": COINS}),
        Entry("binomial", "Binomial", "binomial(k | N, theta)",
              "The number of trials may differ from row to row.", {"k": COUNTS, "N": 10}),
        Entry("negative_binomial", "Negative binomial with known r",
              "negative_binomial(x | r, theta); known r", rows={"x": COUNTS}, known={"r": 3}),
        Entry("geometric", "Geometric", "geometric(x | theta)", rows={"x": COUNTS}),
        Entry("poisson", "Poisson", "poisson(x | lam)", rows={"x": COUNTS}),
        Entry("poisson_exposure", "Poisson with exposure", "poisson(x | lam*t); covariate t",
              "Each count is taken over its own length of time.", {"x": COUNTS, "t": TIMES}),
        Entry("hypergeometric", "Hypergeometric", "hypergeometric(x | 12, M, 2)",
              "Each row is a sample of 2 from the same population of 12. The beta-binomial of the "
              "tables describes the members left after one sample, which is another question."),
    ],
    "The standard tables: continuous": [
        Entry("normal_mean", "Normal with known variance", "normal(x | mu, sigma); known sigma",
              rows={"x": REALS}, known={"sigma": 0.8}),
        Entry("normal_mean_by_precision", "Normal with known precision",
              "normal(x | mu, precision=tau); known tau"),
        Entry("normal_variance", "Normal with known mean", "normal(x | mu, var=sigma2); known mu",
              "The scaled inverse chi-squared prior is this family in other letters.",
              {"x": REALS}, {"mu": 1}),
        Entry("normal_precision", "Normal precision with known mean",
              "normal(x | mu, precision=tau); known mu"),
        Entry("normal", "Normal with both unknown", "normal(x | mu, sigma)", rows={"x": REALS}),
        Entry("normal_gamma", "Normal mean and precision", "normal(x | mu, precision=tau)"),
        Entry("lognormal_mu", "Log-normal with known precision",
              "lognormal(x | mu, sigma); known sigma", rows={"x": SIZES}, known={"sigma": 0.7}),
        Entry("lognormal", "Log-normal with both unknown", "lognormal(x | mu, sigma)"),
        Entry("exponential", "Exponential", "exponential(x | lam)", rows={"x": SIZES}),
        Entry("uniform", "Uniform from zero", "uniform(x | 0, theta)", rows={"x": SIZES}),
        Entry("uniform_both", "Uniform with both ends unknown", "uniform(x | a, b)",
              rows={"x": REALS}),
        Entry("pareto_shape", "Pareto with known minimum", "pareto(x | c, k); known c",
              rows={"x": TAILS}, known={"c": 1}),
        Entry("pareto_minimum", "Pareto with known shape", "pareto(x | c, k); known k"),
        Entry("weibull_scale", "Weibull with known shape", "weibull(x | k, s); known k",
              rows={"x": SIZES}, known={"k": 2}),
        Entry("gamma_rate", "Gamma with known shape", "gamma(x | k, lam); known k"),
        Entry("gamma_shape", "Gamma with known rate", "gamma(x | alpha, beta); known beta"),
        Entry("gamma", "Gamma with both unknown", "gamma(x | alpha, beta)", rows={"x": SIZES}),
        Entry("inverse_gamma_scale", "Inverse gamma with known shape",
              "inverse_gamma(x | k, s); known k"),
        Entry("beta", "Beta with both unknown", "beta(x | a, b)"),
        Entry("rayleigh", "Rayleigh", "rayleigh(x | sigma)"),
        Entry("inverse_gaussian_shape", "Inverse Gaussian with known mean",
              "inverse_gaussian(x | mu, lam); known mu"),
        Entry("von_mises_direction", "Von Mises with known concentration",
              "von_mises(x | mu, kappa); known kappa", rows={"x": REALS}, known={"kappa": 2}),
        Entry("regression", "Regression through the origin",
              "normal(y | b*x, sigma); covariate x", rows={"y": SLOPED, "x": SIZES}),
    ],
    "Beyond the tables": [
        Entry("censored_exponential", "Censored exponential",
              "exponential(t | lam); censored c; let life = 1/lam", rows={"t": SIZES, "c": FLAGS}),
        Entry("censored_weibull", "Censored Weibull with known shape",
              "weibull(t | k, s); known k; censored c", rows={"t": SIZES, "c": FLAGS},
              known={"k": 2}),
        Entry("poisson_log_rate", "Poisson in its natural parameter", "poisson(x | exp(eta))"),
        Entry("bernoulli_logit", "Bernoulli in its log-odds", "bernoulli(x | logit=eta)"),
        Entry("truncated_poisson", "Poisson with no zeros", "poisson(x | lam); x >= 1",
              rows={"x": [c for c in COUNTS if c]}),
        Entry("bounded_rate", "Poisson with a bounded rate", "poisson(x | lam); lam < 5"),
        Entry("logarithmic", "Logarithmic series", "logarithmic(x | theta)"),
        Entry("power", "A power law on the unit interval",
              "p(x | theta) = theta * x^(theta-1); 0 < x < 1; theta > 0", rows={"x": SHARES}),
        Entry("quartic", "A quartic exponent", "p(x | theta) propto exp(-theta * x^4); theta > 0",
              "The formula's own normalizer is found first."),
        Entry("shifted_exponential", "Exponential with an unknown start",
              "p(x | lam, a) = lam * exp(-lam*(x - a)); x > a; lam > 0", rows={"x": TAILS}),
        Entry("serial_numbers", "Serial numbers", "p(x | N) = 1/N; x in 1..N; N in 1..",
              "The German tank problem, drawing with replacement.",
              {"x": [19, 40, 42, 60, 7, 33, 51, 28]}),
        Entry("maxwell", "Maxwell speeds", "maxwell(v | a)"),
        Entry("laplace_scale", "Laplace with known centre", "laplace(x | mu, b); known mu"),
        Entry("gumbel_location", "Gumbel with known scale", "gumbel(x | mu, s); known s"),
        Entry("curved_normal", "Normal whose sd is its mean", "normal(x | theta, theta)",
              "A curved family: two statistics for one parameter."),
        Entry("survival", "A likelihood that is no density",
              "L(t, d | lam) = lam^d * exp(-lam*t); t > 0; d in {0, 1}; lam > 0"),
    ],
    "Vectors and matrices": [
        Entry("categorical", "Categorical", "categorical(x | theta)"),
        Entry("multinomial", "Multinomial", "multinomial(x | theta)"),
        Entry("dirichlet", "Dirichlet", "dirichlet(x | alpha)"),
        Entry("multi_normal_mean", "Multivariate normal with known covariance",
              "multi_normal(x | mu, Sigma); known Sigma"),
        Entry("multi_normal_covariance", "Multivariate normal with known mean",
              "multi_normal(x | mu, Sigma); known mu"),
        Entry("multi_normal", "Multivariate normal with both unknown",
              "multi_normal(x | mu, Sigma)", rows={"x": PAIRS}, imagined=8),
        Entry("multi_normal_precision", "Multivariate normal mean and precision",
              "multi_normal(x | mu, precision=Q)"),
        Entry("linear_regression_known", "Linear regression with known noise",
              "normal(y | dot(x, beta), sigma); covariate x; known sigma"),
        Entry("linear_regression", "Linear regression",
              "normal(y | dot(x, beta), sigma); covariate x",
              "For an intercept, make one entry of `x` a constant 1.",
              {"y": SLOPED, "x": [[1, size] for size in SIZES]}, imagined=6),
        Entry("wishart", "Wishart with known degrees of freedom", "wishart(X | nu, V); known nu"),
        Entry("von_mises_fisher", "Von Mises-Fisher with known concentration",
              "von_mises_fisher(x | mu, kappa); known kappa"),
    ],
    "Your own prior": [
        Entry("own_gamma", "Poisson with a gamma prior", "poisson(x | lam); lam ~ gamma(a, b)"),
        Entry("own_exponential", "Poisson with an exponential prior",
              "poisson(x | lam); lam ~ exponential(r)"),
        Entry("own_lognormal", "Poisson with a log-normal prior",
              "poisson(x | lam); lam ~ lognormal(mu, s)",
              rows={"x": COUNTS}, known={"mu": 0.5, "s": 0.6}, imagined=0),
        Entry("natural_base", "Poisson on the natural base", "poisson(x | lam); lam ~ natural"),
        Entry("jeffreys_base", "Bernoulli on Jeffreys' base",
              "bernoulli(x | theta); theta ~ jeffreys"),
        Entry("reference_normal", "Normal with the reference prior",
              "normal(x | mu, sigma); p(mu, sigma) propto 1/sigma"),
        Entry("robust_mixture", "A robust mixture of betas",
              "bernoulli(x | theta); p(theta) = 0.8*beta(theta | 20, 12) + 0.2*beta(theta | 1, 1)",
              "The flat component takes over if the data contradict the informative one.",
              {"x": FLAGS}, imagined=0),
        Entry("spike_and_slab", "Spike and slab",
              "normal(x | mu, 1); p(mu) = 0.5*[mu == 0] + 0.5*normal(mu | 0, 2)",
              rows={"x": [x - 0.7 for x in REALS]}, imagined=0),
    ],
    "No conjugate prior": [
        Entry("cauchy", "Cauchy location", "cauchy(x | mu, 1)"),
        Entry("student", "Student's t location", "student_t(x | 4, mu, 1)"),
        Entry("laplace", "Laplace with both unknown", "laplace(x | mu, b)"),
        Entry("logistic", "Logistic location", "logistic(x | mu, 1)"),
        Entry("weibull", "Weibull with both unknown", "weibull(x | k, s)"),
        Entry("negative_binomial_both", "Negative binomial with both unknown",
              "negative_binomial(x | r, theta)"),
        Entry("logistic_regression", "Logistic regression",
              "bernoulli(y | logit=b*x); covariate x"),
        Entry("multiple_logistic_regression", "Logistic regression on a vector",
              "bernoulli(y | logit=dot(x, beta)); covariate x"),
        Entry("mixture", "A mixture's weight",
              "w*normal(x | 0, 1) + (1-w)*normal(x | 3, 1); 0 < w < 1"),
    ],
}

HIERARCHIES = [
    Entry("pumps", "Pump failures",
          "y[i] ~ poisson(lam[i]*t[i])\nlam[i] ~ gamma(a, b)\n"
          "a ~ exponential(1)\nb ~ gamma(0.1, 1)",
          "Each pump has a failure rate of its own, and has run for a time of its own."),
    Entry("schools", "Meta-analysis",
          "y[j] ~ normal(theta[j], s[j])\ntheta[j] ~ normal(mu, tau)\n"
          "mu ~ normal(0, 5)\ntau ~ cauchy(0, 5)",
          "Each study reports an effect and its standard error."),
    Entry("beta_binomial", "Rates that vary",
          "k[i] ~ binomial(n[i], p[i])\np[i] ~ beta(m*c, (1-m)*c)\n"
          "m ~ uniform(0, 1)\nc ~ pareto(1, 1.5)"),
    Entry("semi_conjugate", "The semi-conjugate normal",
          "normal(y | mu, var=sigma2)\nmu ~ normal(m, s)\nsigma2 ~ inverse_gamma(a, b)",
          "The priors are independent, so each is conjugate only given the other parameter."),
    Entry("variance_components", "Variance components",
          "y[i] ~ normal(theta[g[i]], var=w)\ntheta[j] ~ normal(mu, var=b)\nmu ~ normal(0, 10000)\n"
          "w ~ inverse_gamma(2, 2000)\nb ~ inverse_gamma(2, 2000)"),
    Entry("random_intercepts", "Regression with random intercepts",
          "y[i] ~ normal(u[g[i]] + dot(x[i], beta), sigma)\nu[j] ~ normal(0, tau)\n"
          "beta ~ multi_normal(m, C)\nsigma ~ half_normal(100)\ntau ~ half_normal(100)"),
    Entry("crossed_effects", "Crossed effects",
          "y[i] ~ normal(mu + a[r[i]] + b[c[i]], s)\na[j] ~ normal(0, s_a)\nb[k] ~ normal(0, s_b)\n"
          "mu ~ normal(0, 100)\ns ~ half_normal(5)\ns_a ~ half_normal(5)\ns_b ~ half_normal(5)"),
    Entry("normal_mixture", "A mixture of normals",
          "y[i] ~ normal(mu[z[i]], precision=tau[z[i]])\nz[i] ~ categorical(w)\nw ~ dirichlet(1)\n"
          "mu[k] ~ normal(0, 100)\ntau[k] ~ gamma(2, 2)"),
    Entry("robust_errors", "Student's t as a scale mixture",
          "y[i] ~ normal(mu, precision=tau*w[i])\nw[i] ~ gamma(2, 2)\n"
          "mu ~ normal(0, 100)\ntau ~ gamma(1, 10)"),
    Entry("change_point", "A change point",
          "y[i] ~ poisson(a*[t[i] <= k] + b*[t[i] > k])\na ~ gamma(2, 1)\nb ~ gamma(2, 1)\n"
          "k in 1..111\np(k) propto 1"),
    Entry("weibull_shape", "Weibull with unknown shape, and censoring",
          "weibull(t | k, s); event d\nk ~ lognormal(1, 1)\np(s) propto 1/s"),
    Entry("logistic_effects", "Logistic random effects",
          "k[i] ~ binomial(n[i], logit=theta[g[i]])\ntheta[j] ~ normal(mu, tau)\n"
          "mu ~ normal(0, 3)\ntau ~ half_normal(2)"),
]
# fmt: on

ENTRIES = [entry for group in GROUPS.values() for entry in group]
