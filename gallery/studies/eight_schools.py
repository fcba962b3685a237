"""Did coaching work better at one school than at the others?

Eight schools each ran an experiment on coaching for a test. School A saw a gain of 28 points, and
school C a loss of 3, but the standard errors are 9 to 18. Suppose that the true effects come from
one normal distribution, with flat priors on its mean and its standard deviation.

The effects and their mean integrate out, which leaves one number for quadrature. The estimates
differ no more than their errors would lead one to expect, so all are pulled far toward the middle.

Data: Rubin (1981), *Journal of Educational Statistics* 6, 377-401.
"""

import conjsym
from conjsym.pictures import shrinkage

effects = [28, 8, -3, 7, -1, 1, 18, 12]
errors = [15, 10, 16, 11, 9, 11, 10, 18]

model = conjsym.derive("""
    y[j] ~ normal(theta[j], s[j])
    theta[j] ~ normal(mu, tau)
    p(mu, tau) propto 1
""").load()
posterior = model.Posterior(y=effects, s=errors, rng=1)
best = posterior.sample(100_000, rng=2).theta.argmax(axis=1)

print(posterior.method)
print(f"School A's 28 points shrink to {posterior.mean().theta[0]:.1f}.")
print(f"The chance that its effect is the greatest is {(best == 0).mean():.0%}.")
figure = shrinkage(posterior, theta=effects, labels={"j": list("ABCDEFGH")})
