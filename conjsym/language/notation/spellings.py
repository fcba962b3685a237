"""The ways in which each sign, letter and set is written."""

GREEK = {
    *("alpha", "beta", "gamma", "delta", "epsilon", "zeta", "eta", "theta", "iota", "kappa"),
    *("lambda", "mu", "nu", "xi", "pi", "rho", "sigma", "tau", "upsilon", "phi", "chi", "psi"),
    *("omega", "Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"),
}


def _by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    return {each: plain for plain, listed in spellings.items() for each in listed.split()}


SIGNS = {sign: sign for sign in (*"+-*/^!,;=~<>|&.()[]{}", "<=", ">=", "==", "!=", "..")}
SIGNS |= _by_spelling(
    {
        "-": "− –",
        "*": r"× · ⋅ ∗ \cdot \times \ast",
        "/": "∕ ⁄ ÷",
        "^": "**",
        "=": r":= \coloneqq",
        "~": r"∼ \sim \thicksim",
        "<": r"\lt",
        ">": r"\gt",
        "<=": r"≤ ⩽ ≦ \le \leq \leqslant",
        ">=": r"≥ ⩾ ≧ \ge \geq \geqslant",
        "!=": r"≠ \ne \neq",
        "|": r"∣ \vert",
        "given": r"\mid \middle|",
        "|<": r"\lvert \left|",
        ">|": r"\rvert \right|",
        "..": r"... … ⋯ \dots \ldots \cdots \dotsc",
        "{": r"\{ \lbrace",
        "}": r"\} \rbrace",
        "[": r"\lbrack",
        "]": r"\rbrack",
        "in": r"∈ \in",
        "propto": r"∝ \propto",
        "frac": r"\frac \dfrac \tfrac \cfrac",
        "binom": r"\binom \dbinom \tbinom",
        "choose": r"\choose",
        "break": r"\quad \qquad",
        "row": r"\\",
        "cases": r"\begin{cases} \begin{dcases}",
        "end": r"\end{cases} \end{dcases}",
    }
)
NAMES = {f"\\{name}": name for name in GREEK} | _by_spelling(
    {
        **{name: f"\\var{name}" for name in ("epsilon", "theta", "phi", "rho", "sigma")},
        "inf": r"∞ \infty",
        "sqrt": "√",
        "I": "𝟙",
        "ell": r"\ell",
        "Pr": r"\Pr",
        "for": r"\forall",
    }
)
COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
RELATIONS = {*COMPARISONS, "=", "~", "in", "propto"}

# Words that join clauses, unless the model uses one as a symbol.
CONJUNCTIONS = {"for", "and", "if", "where", "with", "when", "on"}
OTHERWISE = {"otherwise", "elsewhere", "else"}
INDEPENDENT = {"iid", "IID", "ind", "indep", "independently"}
INDICATORS = {"I", "1", "Ind", "ind", "indicator"}
DECLARATIONS = {
    *(
        "known",
        "covariate",
        "censored",
        "left_censored",
        "right_censored",
        "event",
        "observed",
        "vector",
    ),
    *("positive_vector", "count_vector", "simplex", "unit_vector", "matrix"),
}
LINKS = {"log": "exp", "ln": "exp", "logit": "expit", "probit": "Phi"}  # each with its inverse

# As they stand once their braces and scripts are gone. Books differ on whether N holds 0.
SETS = _by_spelling(
    {
        "(-inf, inf)": "R",
        "(0, inf)": "R+ R>0",
        "[0, inf)": "R>=0 R0+",
        "..": "Z",
        "0..": "N0 Z>=0 Z0+",
        "1..": "Z+ Z>0 N+ N1 N>0 N*",
    }
)
