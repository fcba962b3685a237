"""The playground, built and then used in Chromium."""

import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
from executables import program

import conjsym
from conjsym import limits

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=60_000)

BUILD = Path(__file__).parents[1] / "gallery/playground/build.py"
MARKUP = '</textarea></pre><img id="planted" src="x" onerror="document.title=1"><h1>'
SLOW = "normal(x | (a + b + c + d)^9, 1)"


def settled(page):
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")


def enter(page, model):
    page.get_by_label("Model", exact=True).fill(model)
    settled(page)


def follow(page, **fields):
    page.goto(f"{page.url.partition('#')[0]}#{urlencode(fields)}")
    expect(page.locator("#model")).to_have_value(fields["model"])
    settled(page)


def copied(page, button):
    page.get_by_role("button", name=button).press("Enter")
    expect(page.get_by_role("status")).to_contain_text(f"{button.split()[1]} is copied")
    return page.evaluate("navigator.clipboard.readText()")


def shows_an_example_while_it_starts(page):
    expect(page.get_by_role("status")).to_contain_text("Starting Python")
    expect(page.locator("#report math").first).to_be_visible()
    settled(page)


def derives_in_each_view(page):
    page.get_by_label("Gallery").select_option(label="Exponential")
    for view, options in [("Brief", {"brief": True}), ("Summary", {}), ("Steps", {"steps": True})]:
        page.get_by_label(view).check()
        settled(page)
        found = conjsym.derive(page.input_value("#model"))
        assert page.locator("#report math").count() == found.report("html", **options).count(
            "<math"
        )
        assert copied(page, "Copy LaTeX") == found.report("latex", **options)
        assert copied(page, "Copy link").endswith(
            urlencode({"model": found.spec, "view": view.lower()})
        )


def downloads_the_module(page):
    enter(page, "poisson(x|lam)")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download module").click()
    source = download.value.path().read_text("utf-8")
    assert source == conjsym.derive("poisson(x|lam)").source(standalone=True)


def offers_corrections(page):
    enter(page, "normal(x|mu,sigma^2)")
    expect(page.locator("#message")).to_contain_text("^^^^^^^")
    expect(page.locator("#report")).to_be_hidden()
    page.get_by_role("button", name="normal(x|mu,var=sigma^2)").click()
    expect(page.get_by_role("status")).to_have_text("A conjugate prior exists.")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def keeps_a_link_as_text(page):
    for model, place in [
        (f"poisson(x|lam)  # {MARKUP}", "#report"),
        (MARKUP, "#message"),
        (f"normal(x|mu,sigma^2)  # {MARKUP}", "#corrections"),
    ]:
        follow(page, model=model, view=MARKUP)
        expect(page.locator(place)).to_contain_text('<img id="planted"')
        assert page.locator("#planted").count() == 0


def stops_at_the_limit_and_goes_on(page):
    page.fill("#model", SLOW)
    expect(page.get_by_role("status")).to_have_text("Deriving…")
    with page.workers[0].expect_event("close"):
        page.clock.fast_forward(int(limits.SECONDS * 1000))
    expect(page.locator("#message")).to_contain_text(f"limit of {limits.SECONDS:g} seconds")
    enter(page, "cauchy(x|mu,1)")
    expect(page.get_by_role("status")).to_contain_text("No statistic")
    expect(page.get_by_role("button", name="Download module")).to_be_disabled()


@pytest.fixture
def address(tmp_path):
    program("npm"), program("chromium")
    subprocess.run([sys.executable, BUILD, tmp_path], check=True, timeout=600)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_visit_on_a_phone(address):
    """One test, since parallel workers would each build the site and start Python."""
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program("chromium"))
        context = browser.new_context(
            viewport={"width": 360, "height": 740},
            permissions=["clipboard-read", "clipboard-write"],
        )
        requests, complaints = [], []
        context.on("request", lambda request: requests.append(request.url))
        page = context.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.clock.install()
        page.goto(address)

        shows_an_example_while_it_starts(page)
        derives_in_each_view(page)
        downloads_the_module(page)
        offers_corrections(page)
        keeps_a_link_as_text(page)
        stops_at_the_limit_and_goes_on(page)

    assert f"{address}packages.zip" in requests  # so the worker's requests are seen too
    assert [url for url in requests if not url.removeprefix("blob:").startswith(address)] == []
    assert complaints == []  # a breach of the Content-Security-Policy would be one
