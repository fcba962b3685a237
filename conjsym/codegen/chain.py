"""A prior's chain of laws as source: its numerical blocks, and the statements that draw from it."""

from collections.abc import Iterator
from typing import Any

from sympy import Expr, Symbol

from conjsym.codegen import laws
from conjsym.codegen.conditions import conjunction
from conjsym.codegen.outline import Function
from conjsym.codegen.printer import terms_of
from conjsym.codegen.scope import Scope
from conjsym.integrals.match import Match
from conjsym.posterior.marginals import parents
from conjsym.prior.centring import centred
from conjsym.prior.chain import Numerical
from conjsym.prior.propriety import positive


class ChainSource:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.show, self.chain = scope, scope.show_prior, centred(scope.prior)
        self.pick = scope.ours("pick")
        self.blocks = {
            f"law_of_{'_'.join(scope.each_name(block.domains))}": block
            for block in self.chain.blocks
        }

    @property
    def whole_block(self) -> Numerical | None:
        """The one block of numbers that is the whole kernel, if there is one."""
        [block, *others] = self.chain.blocks or [None]
        if block is None or others or self.chain.links or block.parts or block.boxed()[1]:
            return None
        is_plain = not any(d.array or d.members for d in block.domains.values())
        return block if is_plain and self.chain.log_constant == 0 else None

    def source(self, call: Any) -> str:
        return laws.source(call, self.show)

    def all_positive(self, expressions: list[Expr]) -> str:
        return f"np.all({conjunction([self.show.condition(positive(e)) for e in expressions])})"

    def law(self, link: Match) -> Any:
        """A truncated link beyond its family's own arguments is proper still, but numerical."""
        call = laws.of_link(link, self.show)
        if not link.convenient or all(
            link.variable != each.variable for each in self.chain.loose_links
        ):
            return call
        numerical = laws.of_block(
            Numerical({link.variable: link.domain}, link.log_kernel), self.show
        )
        test = self.all_positive(link.convenient)
        text = f"({self.source(call)} if {test} else {self.source(numerical)})"
        return laws.Source(text, list(link.free_symbols))

    def conditional(self, parameter: Symbol) -> Any:
        if link := self.chain.link(parameter):
            return self.law(link)
        name, block = next((n, b) for n, b in self.blocks.items() if parameter in b.domains)
        law = f"{self.scope.me}.{name}"
        return (
            law
            if len(block.domains) == 1
            else (".marginal", law, list(block.domains).index(parameter))
        )

    def numerical_methods(self, terms: str) -> Iterator[Function]:
        """`terms` names the function of the whole kernel's terms, if it has one."""
        for name, block in self.blocks.items():
            boxed = block.boxed()[0]
            call = laws.of_block(boxed, self.show, terms)
            kind = "Mixture" if call[0] == "mixture_of" else call[0]
            if kind in ("Joint", "NumericalVector"):
                call = *call, *self._shape_of(boxed)
            if kind in ("Numerical", "Lattice"):
                call = ".checked", call
            ends = [end for d in boxed.domains.values() for end in (d.low, d.high)]
            body = [*self.scope.setup([boxed.log_kernel, *ends]), f"return {self.source(call)}"]
            doc = "Component by component." if block.parts else "Its total has no closed form."
            yield Function(name, [self.scope.me], f"rt.{kind}", body, doc, "rt.numerical")

    def _shape_of(self, block: Numerical) -> list[str]:
        """What a joint integral is told of where its peaks can be."""
        prior = self.scope.prior
        if all(each.base for each in prior.model.priors):
            return ["concave=True"] * prior.is_log_concave
        of_rows = {*prior.summary.fields, *prior.definitions}
        terms = enumerate(terms_of(block.log_kernel))
        numbers = [p for p, domain in block.domains.items() if not domain.array]
        own = {
            i: [axis for axis, p in enumerate(numbers) if term.has(p)]
            for i, term in terms
            if not term.free_symbols & of_rows
        }
        return [f"prior_terms={own}"]

    def draws(self, wanted: set[Symbol]) -> list[str]:
        """Statements that pick these parameters, and those they depend on, each in its turn."""
        show, wanted = self.show, parents(self.chain, wanted, self.scope.model.parameters)
        links = [link for link in self.chain.links if link.variable in wanted]
        lines = self.scope.setup(symbol for link in links for symbol in link.free_symbols)
        for name, block in self.blocks.items():
            if wanted & block.domains.keys():
                boxed, values = block.boxed()
                lines.append(f"{show.each(boxed.domains)} = {self.pick}({self.scope.me}.{name})")
                lines += [f"{show(p)} = {show(value)}" for p, value in values.items()]
        return lines + [
            f"{show(link.variable)} = {self.pick}({self.source(self.law(link))})" for link in links
        ]
