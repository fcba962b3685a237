"""A normalizer that has no closed form in either of its two parameters."""

import math

import numpy as np
from scipy.integrate import dblquad

import conjsym
from benchmarks.harness import Pair, faster, row

PEER = "`scipy.integrate.dblquad`"


def _beta_normalizer(accuracy):
    """dblquad gets the loosest tolerance that reaches `accuracy`, or our error if that is more."""
    module = conjsym.derive("beta(x|a,b)").load()
    x = np.random.default_rng(0).beta(2, 5, 30)
    totals, n = module.statistics(x), len(x)
    first, second = float(np.log(x).sum()), float(np.log1p(-x).sum())
    posterior = module.Prior.from_statistics(totals)

    def log_kernel(a, b):
        return a * first + b * second + n * (math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b))

    mode = [float(value) for value in posterior.mode()]
    peak = log_kernel(*mode)
    # The module's kernel may differ from this one by a constant factor.
    log_peak = posterior.logpdf(*mode) + posterior.log_normalizer()

    def ours():
        return module.Prior.from_statistics(totals).log_normalizer()

    def peer(tolerance):
        def height(b, a):
            return math.exp(log_kernel(a, b) - peak)

        total, _ = dblquad(height, 0, np.inf, 0, np.inf, epsabs=tolerance, epsrel=tolerance)
        return log_peak + math.log(total)

    exact = peer(1e-12)
    our_error = abs(ours() - exact)
    assert our_error < 1e-6
    for tolerance in 10.0 ** np.arange(-1, -13, -1):
        if (error := abs(peer(tolerance) - exact)) <= max(accuracy, our_error):
            break
    return Pair(ours, lambda: peer(tolerance), f"errors {our_error:.1g} and {error:.1g}")


@row("Two-parameter normalizer, at equal accuracy", faster(20), PEER)
def at_equal_accuracy():
    return _beta_normalizer(1e-10)  # below this, the reference cannot tell which is the closer


@row("Two-parameter normalizer, with the peer held only to 1e-6", None, PEER)
def at_promised_accuracy():
    return _beta_normalizer(1e-6)
