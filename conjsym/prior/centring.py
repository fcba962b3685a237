"""A numerical integral's quadratic, as a square about the rows' mean, which does not cancel."""

from dataclasses import replace

import sympy as sp

from conjsym.algebra import functions as fn
from conjsym.algebra.expand import gather, rebuild
from conjsym.prior.chain import Chain
from conjsym.prior.conjugate import ConjugatePrior
from conjsym.prior.symbols import Total


def centred(prior: ConjugatePrior) -> Chain:
    """The same chain. What completes each square goes to the constant."""
    blocks, constant, count = [], sp.S.Zero, prior.summary.count
    for block in prior.chain.blocks:
        [u, *others] = block.domains
        terms = gather(block.log_kernel, [u], prior.integrand.space(prior.model.parameters))
        linear, square = (
            terms.get(u**k, sp.S.Zero).as_independent(Total, as_Add=True)[1] for k in (1, 2)
        )
        is_plain = not (others or block.parts or block.domains[u].array or block.is_listed)
        # With no rows both are 0. Other weights could be 0 while the linear term is not.
        if (
            is_plain
            and linear != 0 != square
            and not linear.has(count)
            and not (scale := square / count).has(Total)
        ):
            mean = fn.Ratio(sp.expand(-linear / (2 * scale)), count)
            terms[u], terms[u**2] = terms[u] - linear, terms[u**2] - square
            block = replace(block, log_kernel=rebuild(terms) + square * (u - mean) ** 2)
            constant -= square * mean**2
        blocks.append(block)
    return replace(
        prior.chain,
        blocks=tuple(blocks),
        log_constant=prior.chain.log_constant + constant,
        log_constant_otherwise=prior.chain.log_constant_otherwise + constant,
    )
