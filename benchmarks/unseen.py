"""Print the seconds that each of some models takes in a warm process that has not seen it."""

import json
import time

import conjsym

WARM_UP = ["exponential(w|r)", "normal(w|c,1)", "bernoulli(w|q)"]
MODELS = [
    "poisson(x|lam)",
    "binomial(k|n,p)",
    "geometric(x|p)",
    "negative_binomial(x|r,p); known r",
    "normal(x|mu,sigma)",
    "lognormal(x|mu,precision=tau)",
    "gamma(x|a,b)",
    "beta(x|a,b)",
    "inverse_gaussian(x|mu,lam)",
    "von_mises(x|mu,kappa)",
    "uniform(x|a,b)",
    "pareto(x|m,alpha)",
    "weibull(t|k,s); known k; censored c",
    "poisson(x|lam); x >= 1",
    "normal(y|a + b*x, sigma); covariate x",
    "p(x|theta) = theta*x^(theta-1); 0 < x < 1; theta > 0",
    "p(x|theta) propto exp(-theta*x^4); theta > 0",
]


def seconds(model: str) -> float:
    start = time.perf_counter()
    conjsym.derive(model).source()
    return time.perf_counter() - start


if __name__ == "__main__":
    for model in WARM_UP:
        seconds(model)
    print(json.dumps({model: seconds(model) for model in MODELS}))
