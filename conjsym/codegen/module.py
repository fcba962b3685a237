"""Put a module together: what it says of itself, its imports, and its classes."""

import json
import re
import shlex
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from conjsym.codegen.chain import ChainSource
from conjsym.codegen.fingerprint import fingerprint
from conjsym.codegen.imports import Imports
from conjsym.codegen.keywords import covariates_class
from conjsym.codegen.likelihood import likelihood_class
from conjsym.codegen.outline import Class, Function, Module
from conjsym.codegen.posterior import named_predictive
from conjsym.codegen.prior import prior_class
from conjsym.codegen.scope import Scope
from conjsym.codegen.standalone import bundle
from conjsym.codegen.statistics import statistics_class
from conjsym.codegen.wrapping import WIDTH, wrap
from conjsym.language.notation.plain import canonical
from conjsym.report.environment import environment
from conjsym.report.findings import Findings
from conjsym.report.formats import plain
from conjsym.report.header import header_of

if TYPE_CHECKING:
    from conjsym.codegen.plates import PlatedScope

# The version of conjsym.runtime that modules are written for.
RUNTIME_VERSION = 1


def module_source(findings: Findings, standalone: bool) -> str:
    scope = Scope(findings.prior.for_module) if findings.prior else None
    plated = None
    if findings.hierarchy:
        from conjsym.codegen.plates import PlatedScope  # it needs NetworkX

        plated = PlatedScope(findings.hierarchy)
    module = _outline(findings, scope, plated)
    code = environment().get_template("module.py.j2").render(module=module)
    names = {name for each in (scope, plated) if each for name in each.names.values()}
    imports = Imports(code, names, standalone)
    needed, definitions = bundle(imports.from_runtime) if standalone else ([], "")
    runtime = f"# From here to MODEL is conjsym's runtime.\n\n{definitions}\n\n\n" * standalone
    aliases = "".join(f"{line}\n" for line in imports.aliases)
    body = wrap(imports.code)
    # A symbol may hide a name of the runtime, which is then defined already, or one of the module.
    body = aliases + body if standalone and "Row" not in names else body + aliases
    lint = "# The names are the model's own symbols.\n# ruff: noqa: E741\n\n"
    return "".join(
        [
            f'"""{_docstring(findings, scope, standalone)}\n"""\n\n',
            lint * bool({"l", "O", "I"} & names),
            "from __future__ import annotations\n\n",
            wrap("\n".join(imports.statements(needed))) + "\n",
            runtime + body,
        ]
    )


def _outline(findings: Findings, scope: Scope | None, plated: "PlatedScope | None") -> Module:
    text = json.dumps(canonical(findings.plain), ensure_ascii=False)
    opening = f"MODEL = rt.Model({text}, version={RUNTIME_VERSION}"
    classes, closing = [], []
    functions: Sequence[Function] = ()
    if plated:
        network, spelt = plated.network, plated.python
        quantities = [spelt(v.name) for v in network.having("unknown", "let")]
        row = [spelt(v.name) for v in network.having("observed")]
        has_row, has_lets = len(row) > 1, bool(network.lets)
        from conjsym.codegen.hierarchy import hierarchy_classes

        classes += hierarchy_classes(plated)
        closing += [f"{name} = Posterior.hierarchy.{name}" for name in ("conditional", "gibbs")]
    if scope:
        chain, model = ChainSource(scope), scope.model
        predictive = named_predictive(chain)
        likelihood = likelihood_class(scope, predictive is not None)
        methods = [method.name for method in likelihood.methods]
        prior, functions = prior_class(chain, predictive, methods)
        quantities = scope.each_name([*model.written.parameters, *model.lets])
        has_row, has_lets = "draw" in methods, bool(model.lets)
        row = scope.each_name(model.data)
        classes[:0] = [*covariates_class(scope), likelihood, statistics_class(scope), prior]
        closing.insert(0, "statistics = Statistics.of")
        opening += f', fingerprint="{fingerprint(scope)}"'
    doc = f"One entry for each parameter{' and each `let` quantity' * has_lets}."
    records = [
        Class("Parameters", "NamedTuple, Generic[rt.Entry]", doc, _entries(quantities, "rt.Entry"))
    ]
    if has_row or (plated and len(row) > 1):
        doc = "One entry for each observed symbol."
        records.append(Class("Row", "NamedTuple", doc, _entries(row, "Floats")))
    return Module([f"{opening})"], functions, records + classes, closing)


def _entries(names: list[str], annotation: str) -> list[str]:
    hides_a_method = "  # type: ignore[assignment]"
    return [
        f"{name}: {annotation}{hides_a_method * (name in ('count', 'index'))}" for name in names
    ]


def _docstring(findings: Findings, scope: Scope | None, standalone: bool) -> str:
    """The model is given without its comments and spacing, so the command gives the same bytes."""
    text = canonical(findings.plain).replace(";", "; ")
    # The language reads on past a line's end after these signs.
    lines, room = [""], WIDTH - 36 - 13 * standalone
    for piece in re.split(r"(?<=[;,+*])(?![*])", text):
        if len(lines[-1] + piece) > room:
            lines, room = [*lines, ""], WIDTH - 8
        lines[-1] += piece
    model = "\n  ".join(line.strip() for line in lines if line)
    command = f"conjsym derive --format python{' --standalone' * standalone} {shlex.quote(model)}"
    words = (
        plain.render(
            header_of(findings, scope.prior if scope else None, scope.designs if scope else {}),
            width=WIDTH - 4,
        )
        + "\nGenerated by conjsym. To change it, change the model in\n"
        + textwrap.indent(command, "  ")
    )
    return words.replace("\\", "\\\\").replace('"', '\\"')
