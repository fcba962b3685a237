"""Models as books write them, each with its plain form."""

import pytest
from common import derive

import conjsym
from conjsym import SpecError
from conjsym.language.notation.reading import parse

POWER = "f(x|θ) = θ*x^(θ - 1); 0 < x < 1; θ > 0"
# ruff: noqa: E501
# fmt: off
READ = {
    "products": [
        ("f(x;θ) = θx^(θ-1), 0<x<1, θ>0", POWER),
        ("f(x) = θ x^{θ−1} for 0 < x < 1 and θ > 0.", POWER),
        ("f(x|θ) = θx^(θ-1) if 0<x<1, 0 otherwise; where θ > 0", POWER),
        ("p(x|t) = te^(-tx)", "p(x|t) = t*exp(-t*x)"),
        ("p(x|λ) = λ^xe^-λ/x!", "p(x|λ) = λ^x*exp(-λ)/x!"),
        ("p(x|λ) = e^-λ λ^x/x!", "p(x|λ) = exp(-λ)*λ^x/x!"),
        ("p(x|λ) = λexp(-λx)", "p(x|λ) = λ*exp(-λ*x)"),
        ("p(x|t) = t(1-t)^x", "p(x|t) = t*(1 - t)^x"),
        ("p(x|t) = t[1-t]^x", "p(x|t) = t*(1 - t)^x"),
        ("p(x|t) = 2tx exp[-tx²]", "p(x|t) = 2*t*x*exp(-t*x^2)"),
        ("p(x|m) = 1/(π(1+(x-m)²))", "p(x|m) = 1/(π*(1 + (x - m)^2))"),
        ("p(x|s) = s⁻¹e^(-2|x|/s)", "p(x|s) = s^(-1)*exp(-2*abs(x)/s)"),
        ("p(x|m) = exp(-||x|-|m||)", "p(x|m) = exp(-abs(abs(x) - abs(m)))"),
        ("p(x|a) ∝ sin^2(x) cos a", "p(x|a) propto sin(x)^2*cos(a)"),
        ("p(x|a) ∝ √x e^(-a ln x)", "p(x|a) propto sqrt(x)*exp(-a*ln(x))"),
        ("p(x|a,b) = C(5,x)B(x+a,b)/Γ(a)", "p(x|a, b) = choose(5, x)*beta(x + a, b)/Γ(a)"),
        ("poisson(x|2t)", "poisson(x|2*t)"),
        ("poisson(x|e^t)", "poisson(x|exp(t))"),
        ("x ~ Pois(λ); π(λ) ∝ λe^(-λ)", "x ~ poisson(λ); π(λ) propto λ*exp(-λ)"),
    ],
    "heads": [
        ("P(X=x|λ) = λ^x", "P(x|λ) = λ^x"),
        ("Pr(X = k) = q(1-q)^k; 0<q<1", "Pr(k|q) = q*(1 - q)^k; 0 < q < 1"),
        ("L(θ; x, n) = θ^x (1-θ)^(n-x)", "L(x, n|θ) = θ^x*(1 - θ)^(n - x)"),
        ("L(θ) = θ^x e^-θ", "L(x|θ) = θ^x*exp(-θ)"),
        ("f(x|μ,σ²) ∝ exp(-(x-μ)²/σ²)", "f(x|μ, σ) propto exp(-(x - μ)^2/σ^2); σ > 0"),
        ("f(x) = a e^(-ax); a ~ Exp(1)", "f(x|a) = a*exp(-a*x); a ~ Exp(1)"),
    ],
    "domains": [
        ("x = 0,1,2,...", "x in 0.."),
        ("x = 1, 2, 3…, a, b > 0", "x in 1..; a, b > 0"),
        ("x = 0,1,...,n, 0<p<1", "x in 0..n; 0 < p < 1"),
        ("x = r, r+1, ...", "x in r.."),
        ("x ∈ {0,1,…,n-1,n}", "x in 0..n"),
        ("x = -1, 0, 1", "x in {-1, 0, 1}"),
        ("x = ..., -1, 0, 1, ...", "x in .."),
        ("a, b ∈ (0,1]", "0 < a <= 1; 0 < b <= 1"),
        ("x in [0, ∞), t ∈ ℝ⁺", "0 <= x < inf; 0 < t < inf"),
        ("x ∈ ℕ₀", "x in 0.."),
        ("p(x|t) = I(0<x<t)/t", "p(x|t) = [0 < x < t]/t"),
        ("p(x|t) = 1/t 1{x>0, x<t}", "p(x|t) = 1/t*([x > 0]*[x < t])"),
        ("p(x|t) = I_(0,t](x)/t", "p(x|t) = [0 < x <= t]/t"),
        ("p(x|t) = t I(x=0) + (1-t)I(x ∈ (0,1))", "p(x|t) = t*[x == 0] + (1 - t)*[0 < x < 1]"),
    ],
    "densities": [
        ("Poisson(λ)", "Poisson(x|λ)"),
        ("Exp(x)", "Exp(y|x)"),
        ("X1,...,Xn ~ iid Bern(p)", "X ~ Bern(p)"),
        ("X₁,…,Xₙ i.i.d. ∼ Geo(p)", "X ~ geometric(p)"),
        ("x_i ~ Poisson(λ) iid, i = 1,...,n", "x_i ~ Poisson(λ)"),
        ("x | λ ~ Po(λ), λ ~ Ga(2, 1)", "x ~ poisson(λ); λ ~ gamma(2, 1)"),
        ("X ~ N(μ, σ²)", "X ~ N(μ, sd=σ)"),
        ("X ~ N(μ, σ²), σ² = 4", "X ~ N(μ, sd=sqrt(4))"),
        ("X ~ Normal(μ, sigma2/n), n known", "X ~ Normal(μ, var=sigma2/n); known n"),
        ("X ~ Bin(n, p), n = 10", "X ~ Bin(10, p)"),
        ("X ~ U[0, θ]", "X ~ uniform(0, θ)"),
        ("X ~ Inv-Gamma(2, b)", "X ~ InvGamma(2, b)"),
        ("X ~ Negative Binomial(3, p)", "X ~ NegativeBinomial(3, p)"),
        ("X ~ χ²(k)", "X ~ chi_squared(k)"),
        ("dnorm(x, m, s)", "normal(x|mean=m, sd=s)"),
        ("y ~ dnorm(m, 1)", "y ~ normal(mean=m, sd=1)"),
        ("y ~ dbin(p, n)", "y ~ binomial(p=p, n=n)"),
        ("y ~ dbinom(p, 10)", "y ~ binomial(p=p, n=10)"),
        ("neg_binomial_2_lpmf(y | m, 3)", "negative_binomial(y|mean=m, r=3)"),
        ("neg_binomial_lpmf(y | 3, b)", "negative_binomial(y|r=3, odds=b)"),
        ("y[i] ~ dpois(m[i]); log(m[i]) <- a + b*t[i]", "y[i] ~ poisson(m[i]); let m[i] = exp(a + b*t[i])"),
        ("y[i] ~ N(beta[g[i]], 1) for i = 1..n", "y[i] ~ N(beta[g[i]], 1)"),
        ("x ~ N(A b, s^2 I_d); known A", "x ~ multi_normal(dot(A, b), s^2*diag(1)); known A"),
        ("x ~ Bern(t), t ~ w Be(2,8) + (1-w) Be(1,1)", "x ~ Bern(t); p(t) = w*beta(t|2, 8) + (1 - w)*beta(t|1, 1)"),
        ("x ~ N(m, σ²+τ²)", "x ~ N(m, var=σ^2 + τ^2)"),
        ("x ~ N(θ, θ²)", "x ~ N(θ, var=θ^2)"),
        ("x ~ N(m, Λ^-1)", "x ~ multi_normal(m, inv(Λ))"),
        ("y ~ N(0, σ²); σ² ~ Inv-Gamma(2, 3)", "y ~ N(0, var=σ2); σ2 ~ InvGamma(2, 3)"),
        ("y ~ N(μ, σ²), σ² known", "y ~ N(μ, sd=σ); known σ"),
        ("y ~ N(μ, σ²); p(μ, σ²) ∝ 1/σ²", "y ~ N(μ, var=σ2); p(μ, σ2) propto 1/σ2"),
        ("f(x|σ²) ∝ e^(-x²/σ²)", "f(x|σ) propto exp(-x^2/σ^2); σ > 0"),
        ("f(x|σ²) ∝ e^(-x²/σ²), σ² > 0", "f(x|σ) propto exp(-x^2/σ^2); σ > 0"),
        ("y ~ Poisson(λt); covariate t", "y ~ Poisson(λ*t); covariate t"),
        ("dpois(x, lambda=m) // a count", "poisson(x|rate=m)"),
        ("L(x|t) = t^-1 [0<x<t]", "L(x|t) = t^(-1)*[0 < x < t]"),
    ],
    "latex": [
        (r"$$P(X=x \mid \lambda)=\dfrac{\lambda^{x}\mathrm{e}^{-\lambda}}{x!},\qquad x\in\{0,1,\dots\},\ \lambda>0$$",
         "P(x|lambda) = lambda^x*exp(-lambda)/x!; x in 0..; lambda > 0"),
        (r"p(x|p) = p^x (1-p)^{1-x}", "p(x|p) = p^x*(1 - p)^(1 - x)"),
        (r"f(x;a) = \frac12 a\left|x\right| \exp\left\{-ax^2\right\}", "f(x|a) = 1/2*a*abs(x)*exp(-a*x^2)"),
        (r"f(x;a) = \binom{n}{x} {n \choose 2} \sqrt[3]{a}", "f(x|a) = choose(n, x)*choose(n, 2)*a^(1/3)"),
        (r"f(x;\theta) = \frac{1}{\theta}\mathbf{1}_{[0,\theta]}(x)", "f(x|theta) = 1/theta*[0 <= x <= theta]"),
        (r"f(x;t) = t\,\mathbb{1}_{\{x>0\}} \mathbb{I}\{t \le 1\}", "f(x|t) = t*[x > 0]*[t <= 1]"),
        (r"f(x) = \begin{cases} \lambda e^{-\lambda x}, & \text{if } x \geq 0, \\ 0, & \text{otherwise.} \end{cases}",
         "f(x|lambda) = lambda*exp(-lambda*x); x >= 0"),
        (r"f(x;q) = \begin{cases} q & x = 1 \\ 1-q & x = 0 \end{cases}", "f(x|q) = q*[x == 1] + (1 - q)*[x == 0]"),
        ("\\begin{align*}\n y &\\sim \\operatorname{Poisson}(\\mu_0) \\\\\n \\mu_{0} &\\sim \\Gamma(2, 1)\n\\end{align*}",
         "y ~ Poisson(mu_0); mu_0 ~ Gamma(2, 1)"),
        ("f(x|t) = \\frac{1}{t}\n \\exp(-x/t) \\quad \\text{for } t \\in \\mathbb{R}_{>0}", "f(x|t) = 1/t*exp(-x/t); 0 < t < inf"),
        (r"X \stackrel{\text{iid}}{\sim} \mathcal N(ax, \sigma^2_0)", "X ~ N(a*x, sd=sigma_0)"),
        (r"f(x|k) = e^{k\cos x}/(2\pi I_0(k)) \quad (-\pi < x \le \pi)", "f(x|k) = exp(k*cos(x))/(2*pi*besseli(0, k)); -pi < x <= pi"),
    ],
}
# Plain text, some of which another reading would suit.
KEPT = [
    "y[i] ~ poisson(lam); y[i] in 1..", "poisson(x|lam*ind); known k, ind; lam ~ gamma(k,1)",
    "poisson(x|t); p(t) propto exp(-tt*t)", "normal(x|Δμ,σ); p(σ) propto 1/σ", "poisson(x|phi^t)",
    "multi_normal(x|mu,precision=I)", "multi_normal(x|mu,I_0)", "N(x|mu,var=Sigma)",
    "normal(x|mu,4)", "x ~ Exp(λ)", "x ~ N(mu, sigma)", "poisson(x|λt)", "poisson(x|e)",
    "poisson(x|a*where); covariate where", "poisson(in|for*and); known and", "x <-1", "x > a, b",
    "p(x|gamma) = x^(gamma-1)*exp(-x)/gamma(gamma); x > 0; gamma > 0", "normal(x|2e3*t, I)",
    "y[i] ~ normal(beta[j[i]] + t[i]*gamma[i], 1)", "p(theta|k) propto exp(k*cos(theta))",
    "poisson(x|a +\n b) # a comment; with \\ in it\n\nknown a,\n b",
]
ASKED = [
    ("X ~ N(mu, 4)", ["X ~ N(mu, var=4)", "X ~ N(mu, sd=4)"]),
    ("y ~ dnorm(mu, tau)", ["y ~ dnorm(mu, sd=tau)", "y ~ dnorm(mu, precision=tau)"]),
    ("y ~ dbinom(a, b)", ["y ~ dbinom(n=a, p=b)", "y ~ dbinom(p=a, n=b)"]),
    ("normal(x|mu,sigma^2)", ["normal(x|mu,var=sigma^2)", "normal(x|mu,sd=sigma^2)"]),
    ("poisson(y|1/2x)", ["poisson(y|1/(2x))", "poisson(y|(1/2)*x)"]),
    ("L(x|t) = e^-tx; t > 0", ["L(x|t) = e^(-tx); t > 0", "L(x|t) = (e^-t)*x; t > 0; x > 0"]),
    ("poisson(y|√2π t)", ["poisson(y|√(2π) t)", "poisson(y|√(2)*π t)"]),
    ("L(lam|x) = exp(-lam*x)", ["L(lam; x) = exp(-lam*x)", "L(x|lam) = exp(-lam*x)"]),
    ("L(x; θ) = exp(-θ*x)", ["L(θ; x) = exp(-θ*x)", "L(x|θ) = exp(-θ*x)"]),
    ("x ~ Poisson(a + b), 0 < a, b < 1", ["x ~ Poisson(a + b), 0 < a < 1; 0 < b < 1", "x ~ Poisson(a + b), 0 < a; b < 1"]),
    ("poisson(x|t); x ∈ ℕ", ["poisson(x|t); x ∈ 0..", "poisson(x|t); x ∈ 1.."]),
    ("p(x|beta) = beta(1-x)^(beta-1); 0<x<1; beta>0",
     ["p(x|beta) = beta*(1-x)^(beta-1); 0<x<1; beta>0", "p(x|beta) = Beta(1-x)^(beta-1); 0<x<1; beta>0"]),
]
MENDED = [
    ("f(x|θ) = θ^x e^(-θ)/x!, x ≥ 0, θ > 0", "f(x|θ) = θ^x e^(-θ)/x!, x ≥ 0, θ > 0; x in 0.."),
    ("p(x|t) = t*exp(-t*x); x > 0", "p(x|t) = t*exp(-t*x); x > 0; t > 0"),
    ("f(x;θ) = θx^(θ-1)", "f(x;θ) = θx^(θ-1); 0 < x < 1; θ > 0"),
    ("p(x|t) = t^x*exp(-t)/x!", "p(x|t) = t^x*exp(-t)/x!; x in 0..; t > 0"),
    ("p(x|q) = q^x*(1-q)^(1-x)", "p(x|q) = q^x*(1-q)^(1-x); x in {0, 1}; 0 < q < 1"),
    ("f(x;t) = 1/t", "f(x;t) = 1/t; 0 < x < t; t > 0"),
    ("p(x|t) = exp(-t*x); x > 0; t > 0", "p(x|t) propto exp(-t*x); x > 0; t > 0"),
    ("poison(x|lam", "poisson(x|lam)"),
    ("poisson(x|lam))", "poisson(x|lam)"),
    ("p(x|t) = t*u*exp(-u*t*x); x > 0; t > 0", "p(x|t) = t*u*exp(-u*t*x); x > 0; t > 0; known u; u > 0"),
    ("p(x|t,u) = t*exp(-t*x); x > 0; t > 0", "p(x|t) = t*exp(-t*x); x > 0; t > 0"),
    ("t*exp(-t*x); x > 0; t > 0", "p(x|t) = t*exp(-t*x); x > 0; t > 0"),
    ("poisson(x|lam); known z", "poisson(x|lam)"),
    ("y_i ~ Pois(a_i); a_i ~ Exp(b); b ~ Exp(1)", "y[i] ~ Pois(a[i]); a[i] ~ Exp(b); b ~ Exp(1)"),
]
# fmt: on


@pytest.mark.parametrize(("text", "plain"), [pair for pairs in READ.values() for pair in pairs])
def test_the_plain_form(text, plain):
    assert parse(text).plain == plain
    assert parse(plain).plain == plain


@pytest.mark.parametrize("text", KEPT)
def test_plain_text_is_kept(text):
    assert parse(text).plain == text


@pytest.mark.parametrize(("text", "readings"), ASKED)
def test_two_readings_are_a_question(text, readings):
    with pytest.raises(SpecError) as caught:
        conjsym.derive(text)
    assert caught.value.corrections == readings
    assert all(reading in str(caught.value) for reading in readings)


@pytest.mark.parametrize(("text", "mended"), MENDED)
def test_a_refusal_ends_with_a_model_that_works(text, mended):
    with pytest.raises(SpecError) as caught:
        conjsym.derive(text)
    assert str(caught.value).splitlines()[-1].strip() == mended
    assert derive(mended).verdict != "undecided"


def test_carets_point_into_the_users_own_text():
    with pytest.raises(SpecError) as caught:
        conjsym.derive(r"f(x \mid \theta) = \theta e^{-\omega x}, \quad x > 0")
    _, line, carets, *_ = str(caught.value).splitlines()
    assert line[carets.index("^") : len(carets)] == r"\omega"


def test_the_report_and_the_module_give_the_plain_form():
    derivation = derive(r"X \sim \mathrm{Pois}(\mu)")
    assert "read as `X ~ poisson(mu)`" in str(derivation)
    assert derivation.source() == derive("X ~ poisson(mu)").source()
    assert "read as" not in str(derive("X ~ poisson(mu)"))


@pytest.mark.parametrize(
    "text",
    [
        "x ~ N^+(0, s^2)",
        "x ~ -Exp(lam)",
        "x ~ l + N(0, s^2)",
        "dgamma(x, a)",
        "x ~ N(θ, θ)",
        "x ~ IG(a, b)",
        "L(x) = t*exp(-t*x); x>0; t>0",
    ],
)
def test_what_would_be_misread_is_refused(text):
    with pytest.raises(conjsym.SpecError):
        conjsym.derive(text)
