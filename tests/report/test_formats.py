"""Each format, read by its real reader: TeX for LaTeX, and a browser for HTML."""

import html
import json
import os
import re
import subprocess
from html.parser import HTMLParser

import pytest
import sympy as sp
from executables import program
from gallery_access import ENTRIES, HIERARCHIES, build, each_page

import conjsym
from conjsym.report.formats.plain import WIDTH
from conjsym.report.tex.typesetter import Typesetter

COMMENT = (
    r"</pre><script>alert(1)</script> \end{document} \input{x} $a_b^c$ 50% & ``` {{ 7*7 }} é 漢"
)
AWKWARD = [
    f"poisson(x | lam)  # {COMMENT}",
    "normal(_my__x_ | λ0, größe); known größe",
    "poisson(x | lam*lambda); known lambda",
    "exponential(time_to_first_failure | failures_per_thousand_hours)",
    "normal(x_1 | mu_a_b, var=sigma2)",
    "normal(y | a + b*x, sigma); covariate x; known sigma",  # very long formulas
]


def pages(format):
    """Every gallery model's derivation, then awkward names, a summary and an exercise."""
    specs = [*(entry.spec for entry in (*ENTRIES, *HIERARCHIES)), *AWKWARD]
    found = {spec: build.derived(spec).report(format, steps=True) for spec in specs}
    normal = build.derived("normal(x | mu, sigma)")
    prior = {"loc": -1.5, "count": 2, "shape": 3, "scale": 1e-7}
    found["exercise"] = normal.report(format, prior=prior, data={"x": [-1.25, 3e6, 0.5]})
    return found | {"summary": normal.report(format)}


def test_tex_sets_every_page_within_its_margins(tmp_path):
    pdflatex = program("pdflatex")
    # One run for all: the preamble of a whole document, and each page as a fragment.
    whole = build.derived(ENTRIES[0].spec).report("latex", steps=True)
    fragments = pages("fragment")
    for i, fragment in enumerate(fragments.values()):
        (tmp_path / f"page{i}.tex").write_text(fragment, "utf-8")
    inputs = "".join(f"\\clearpage\\input{{page{i}}}\n" for i in range(len(fragments)))
    (tmp_path / "all.tex").write_text(whole.replace(r"\end{document}", inputs + r"\end{document}"))
    command = [pdflatex, "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=300)
    log = (tmp_path / "all.log").read_text("latin-1")
    assert done.returncode == 0, log[-2000:]
    parts = re.split(r"\(\./page\d+\.tex", log)
    faults = {
        name: found
        for name, part in zip(["whole", *fragments], parts, strict=True)
        if (
            found := re.findall(
                r"^(?:Overfull \\hbox|Missing character|LaTeX Warning).*", part, re.M
            )
        )
    }
    assert faults == {}


def test_the_normals_brief_argument_fits_one_page(tmp_path):
    brief = build.derived("normal(x | mu, sigma)").report("latex", brief=True)
    (tmp_path / "brief.tex").write_text(brief, "utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-no-shell-escape", "brief"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=60)
    assert b"(1 page," in done.stdout


# Loads each page in a frame of its own, and reports what a reader would see to be wrong.
INSPECTOR = r"""<!DOCTYPE html><meta charset="utf-8"><pre id="result"></pre><script>
const faults = {};
function inspect(frame, name) {
  const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
  const found = [
    ...all("merror, script, link:not([href^='data:']), [src]").map(e => "has " + e.localName),
    ...all("math").filter(e => !(e instanceof frame.contentWindow.MathMLElement)
      || !e.getBoundingClientRect().width || /[\\&]/.test(e.textContent))
      .map(e => "unrendered: " + e.textContent),
    ...[["mfrac, msub, msup, mover, munder", 2], ["msubsup, munderover", 3]].flatMap(
      ([tags, count]) => all(tags).filter(e => e.children.length != count)
        .map(e => "malformed: " + e.outerHTML)),
    ...all(".formulas, body").filter(e => e.scrollWidth > e.clientWidth + 1)
      .map(e => "too wide: " + e.textContent.slice(0, 80)),
  ];
  faults[name] = all("math").length ? found : ["no formulas"];
  document.getElementById("result").textContent = JSON.stringify(faults);
}
for (const [name, source] of Object.entries(PAGES)) {
  const frame = Object.assign(document.createElement("iframe"), {width: 1000, srcdoc: source});
  frame.onload = () => inspect(frame, name);
  document.body.append(frame);
}
</script>"""


def test_a_browser_shows_every_page(tmp_path):
    chromium, sources = program("chromium"), pages("html")
    inspector = tmp_path / "inspector.html"
    inspector.write_text(INSPECTOR.replace("PAGES", json.dumps(sources).replace("<", r"\u003c")))
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update"),
        *("--enable-logging=stderr", f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"),
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    command = [chromium, *flags, inspector.as_uri()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True)
    faults = json.loads(html.unescape(re.search(r'"result">(.*?)</pre>', done.stdout, re.S)[1]))
    assert faults.keys() == sources.keys()
    assert {name: found for name, found in faults.items() if found} == {}
    assert [line for line in done.stderr.splitlines() if ":CONSOLE" in line] == []


@each_page
def test_no_line_runs_off_the_terminal(entry):
    text = build.derived(entry.spec).report(steps=True)
    assert [line for line in text.splitlines() if len(line) > WIDTH] == []
    assert not re.search(r"Dummy|\b_\w", text)


class Reader(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_a_comment_stays_text_in_html():
    reader = Reader(build.derived(AWKWARD[0]).report("html", steps=True))
    assert "script" not in reader.tags
    assert COMMENT in reader.text


@pytest.mark.parametrize("format", ["markdown", "notebook"])
def test_a_comment_stays_inside_its_fence(format):
    page = build.derived(AWKWARD[0]).report(format, steps=True)
    assert f"\n````text\n{AWKWARD[0]}\n````\n" in page


def test_a_comment_stays_text_in_latex():
    page = build.derived(AWKWARD[0]).report("latex", steps=True)
    assert page.count(r"\end{document}") == 1
    assert r"\input" not in page
    for escaped in (r"\textbackslash{}input\{x\}", r"\$a\_b", r"50\%", r"\&", "[U+6F22]"):
        assert escaped in page


def test_control_characters_do_not_reach_the_terminal():
    assert "\x1b" not in conjsym.derive("poisson(x|lam)  # \x1b[2J").report(steps=True)


def test_names_that_look_alike_are_told_apart():
    page = build.derived(AWKWARD[2]).report("latex", steps=True)
    assert r"\text{lam}" in page
    assert r"\text{lambda}" in page


def test_formulas_are_written_as_people_write_them():
    page = build.derived("poisson(x | lam)").report("latex", steps=True).replace(" ", "")
    assert r"\frac{\beta^{\alpha}\lambda^{\alpha-1}e^{-\beta\lambda}}{\Gamma(\alpha)}" in page
    assert r"\sigma ^{2}" in build.derived(AWKWARD[4]).report("latex")


def test_an_unknown_function_is_printed_by_name():
    x = sp.Symbol("x")
    assert Typesetter([x], [])(sp.Function("trace")(x)) == r"\mathrm{trace}(x)"


def test_html_spaces_functions_and_relations():
    page = build.derived("poisson(x | lam)").report("html", steps=True)
    assert "<mi>log</mi>" not in page
    assert "&#x0223C;</mo>" in page


def test_a_fragment_has_no_preamble():
    fragment = build.derived("poisson(x | lam)").report("fragment", steps=True)
    assert "documentclass" not in fragment
    assert "{document}" not in fragment


def test_jupyter_gets_the_steps_with_its_own_delimiters():
    page = build.derived("poisson(x | lam)")._repr_markdown_()
    assert "Neyman's factorization" in page
    assert "$$\n\\begin{aligned}" in page
    assert "```math" not in page
    assert "$`" not in page


def test_an_unknown_format_is_refused():
    with pytest.raises(ValueError, match="choose from text, fragment, html, latex, markdown"):
        build.derived("poisson(x | lam)").report("word")
