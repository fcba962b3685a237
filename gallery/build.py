"""Regenerate the gallery's pages, modules and pictures from entries.py and studies/."""

import argparse
import contextlib
import io
import math
import runpy
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from entries import ENTRIES, GROUPS, HIERARCHIES, Entry

import conjsym
from conjsym import pictures
from conjsym.derivation import Derivation
from conjsym.report.document import Inline
from conjsym.report.formats.templated import inline_markdown
from conjsym.report.notation.laws import in_words, law, textbook_law
from conjsym.report.notation.prior import PriorNotation
from conjsym.report.own_prior import base_call
from conjsym.report.tidy import tidied

HERE = Path(__file__).parent
STUDIES = sorted((HERE / "studies").glob("*.py"))

INTRODUCTION = """\
# Gallery

Each page has a model, its worked derivation and a link to its generated module.
`python gallery/build.py` writes them all from [entries.py](entries.py).
[tour.ipynb](tour.ipynb) is a notebook to start from.

[![A scale, from censored lifetimes](pictures/censored_weibull.png)](pages/censored_weibull.md)
[![A normal's mean and spread, apart and together](pictures/normal.png)](pages/normal.md)

In the tables, a prior with no name is DeGroot's: the likelihood of imagined observations,
normalized. Where the model gives its own prior, q is that prior's density, and the Prior column
is the law after n observations.
"""


@cache
def derived(spec: str) -> Derivation:
    return conjsym.derive(spec)


def page(entry: Entry) -> str:
    derivation = derived(entry.spec)
    _, _, working = derivation.report("markdown", steps=True).partition("\n\n")
    links = "[Gallery](../README.md)"
    if derivation.prior or derivation.hierarchy:
        links += f" · [Generated module](../modules/{entry.name}.py)"
    graph = f"![The model's graph](../pictures/{entry.name}.png)" * (entry in HIERARCHIES)
    parts = [f"# {entry.title}", links, entry.note, graph, working.rstrip()]
    if entry.rows:
        known = "".join(f", with `{name} = {value}`" for name, value in entry.known.items())
        first = f" The first {entry.imagined} are the prior's imagined ones. The rest update it."
        parts += [
            "## In pictures",
            f"The observations are made up{known}." + first * bool(entry.imagined),
            f"![The prior, the posterior and the predictive](../pictures/{entry.name}.png)",
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def cells(derivation: Derivation) -> list[str]:
    """The statistic, the prior and the update."""
    document = derivation.document()

    def listed(parts: Iterable[Inline]) -> str:
        return "<br>".join(inline_markdown(document, part) for part in parts)

    if not derivation.prior:
        remedies = [f"`known {', '.join(map(str, known))}`" for known in derivation.remedies]
        prior = f"only with {' or '.join(remedies)}" if remedies else "none"
        return ["none of fixed size" if derivation.obstruction else "undecided", prior, ""]
    notation = PriorNotation(derivation.prior, letters=True)
    statistics = listed(
        statistic if kind == "sum" else notation.over_rows(kind, statistic)
        for kind, statistic in zip(notation.kinds, notation.statistics, strict=True)
    )
    if (
        not derivation.prior.textbook
        and derivation.model.priors
        and derivation.prior.chain.is_named
    ):
        laws = (law(link, notation.imagined) for link in derivation.prior.degroot.links)
        return [statistics, listed(laws), listed([notation.index_update()])]
    if not derivation.prior.textbook:
        base = [base_call(notation, own) for own in derivation.model.priors]
        kernel = inline_markdown(
            document, "proportional to ", tidied(math.prod(base, start=notation.kernel))
        )
        return [statistics, kernel, listed([notation.index_update()])]
    links = derivation.prior.chain.links
    laws = (textbook_law(link, notation.prior, notation.unprimed) for link in links)
    where = notation.centred_by_rows() if derivation.model.has_arrays else []
    return [statistics, listed(laws), listed([*notation.updates(), *where])]


def hierarchy_row(entry: Entry) -> str:
    facts = derived(entry.spec).to_dict()
    laws = (
        f"`{name}`: {in_words(law['family']) or 'no name'}"
        for name, law in facts["conditionals"].items()
    )
    gone, left = (
        ", ".join(f"`{name}`" for name in facts[key]) for key in ("integrated_out", "remaining")
    )
    return f"| [{entry.title}](pages/{entry.name}.md) | {'<br>'.join(laws)} | {gone} | {left} |"


def index() -> str:
    lines = [INTRODUCTION, "## Case studies\n"]
    lines += [f"- [{_title(study)}](pages/{study.stem}.md)" for study in STUDIES]
    lines += [
        "\n## Hierarchies\n",
        "| Model | Full conditionals | Integrated out | Left |",
        "|---|---|---|---|",
    ]
    lines += map(hierarchy_row, HIERARCHIES)
    for heading, entries in GROUPS.items():
        lines += [f"\n## {heading}\n", "| Likelihood | S | Prior | Update |", "|---|---|---|---|"]
        for entry in entries:
            spec = "; ".join(entry.spec.splitlines())
            first = f"[{entry.title}](pages/{entry.name}.md)<br>`{spec}`"
            row = (cell.replace("|", r"\|") for cell in [first, *cells(derived(entry.spec))])
            lines.append(f"| {' | '.join(row)} |")
    lines.append("\n![The steps of a derivation, and what each rests on](pictures/steps.png)")
    return "\n".join(lines) + "\n"


def _title(study: Path) -> str:
    return study.read_text("utf-8").splitlines()[0].strip('".')


@cache
def run_study(study: Path) -> tuple[dict[str, Any], str]:
    """The script's variables, and what it printed."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return runpy.run_path(str(study)), printed.getvalue()


def study_page(study: Path) -> str:
    _, docstring, code = study.read_text("utf-8").split('"""', 2)
    parts = [
        f"# {_title(study)}",
        f"[Gallery](../README.md) · [Script](../studies/{study.name})",
        docstring.partition("\n")[2].strip(),
        f"```python\n{code.strip()}\n```",
        f"```text\n{run_study(study)[1]}```",
        f"![The posterior](../pictures/{study.stem}.png)",
    ]
    return "\n\n".join(parts) + "\n"


def files_of(entry: Entry) -> dict[Path, str]:
    files = {HERE / "pages" / f"{entry.name}.md": page(entry)}
    derivation = derived(entry.spec)
    if derivation.prior or derivation.hierarchy:
        files[HERE / "modules" / f"{entry.name}.py"] = derivation.source()
    return files


def texts() -> dict[Path, str]:
    """Every generated text file."""
    files = {HERE / "README.md": index()}
    files |= {HERE / "pages" / f"{study.stem}.md": study_page(study) for study in STUDIES}
    for entry in (*ENTRIES, *HIERARCHIES):
        files |= files_of(entry)
    return files


def picture_paths() -> dict[str, Path]:
    names = [e.name for e in ENTRIES if e.rows] + [study.stem for study in STUDIES] + ["steps"]
    names += [entry.name for entry in HIERARCHIES]
    return {name: HERE / "pictures" / f"{name}.png" for name in names}


def picture(entry: Entry) -> Any:
    def part(rows: slice) -> dict[str, Any]:
        return {name: c[rows] if np.ndim(c) else c for name, c in entry.rows.items()}

    module = derived(entry.spec).load()
    prior = (
        module.Prior.from_observations(**part(slice(entry.imagined)), **entry.known)
        if entry.imagined
        else module.Prior(**entry.known)
    )
    return pictures.plot(prior, **part(slice(entry.imagined, None)))


def save(figure: Any, path: Path) -> None:
    from PIL import Image  # matplotlib's own dependency

    # A palette makes the file a third of the size.
    full = io.BytesIO()
    figure.savefig(full, dpi=80)
    Image.open(full).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(path)


def strays(wanted: Iterable[Path]) -> set[Path]:
    """Files left behind by entries that are gone."""
    patterns = ("pages/*.md", "modules/*.py", "pictures/*.png")
    return {path for pattern in patterns for path in HERE.glob(pattern)} - set(wanted)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--no-pictures", action="store_true", help="leave the pictures as they are")
    arguments = parser.parse_args()
    files, paths = texts(), picture_paths()
    for path in strays([*files, *paths.values()]):
        path.unlink()
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, "utf-8", newline="\n")
    if arguments.no_pictures:
        return
    (HERE / "pictures").mkdir(exist_ok=True)
    save(pictures.diagram(derived("poisson(x | lam)")), paths["steps"])
    for study in STUDIES:
        save(run_study(study)[0]["figure"], paths[study.stem])
    for entry in HIERARCHIES:
        save(pictures.graph(derived(entry.spec)), paths[entry.name])
    for entry in ENTRIES:
        if entry.rows:
            save(picture(entry), paths[entry.name])


if __name__ == "__main__":
    main()
