"""The web tool against a loopback site, with ddgs's real DuckDuckGo parser."""

import gzip
import time
from contextlib import suppress

import pytest
from ddgs.engines import ENGINES

from leadrope import Agent, ToolCall
from leadrope.errors import SourceError
from leadrope.sources import addresses
from leadrope.sources.pages import read_page
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents, Web

LOCAL = ["127.0.0.1"]
FILLER = "".join(f"<p>Paragraph {n} goes on about the weather, as such pages tend to do.</p>" for n in range(400))
ARTICLE = f"<html><body><article><h1>Bridge</h1>{FILLER}<p>The bridge opened in 1932.</p></article></body></html>"


@pytest.fixture
def web(site, monkeypatch):
    engine = ENGINES["text"]["duckduckgo"]
    monkeypatch.setattr(engine, "search_url", f"{site.url}/search")
    monkeypatch.setitem(ENGINES, "text", {"duckduckgo": engine})
    hits = [("/bridge", "All about it"), ("/gone", "The bridge is grey.")]
    results = "".join(
        f'<div class="body"><h2>Hit</h2><a href="{site.url}{path}">{text}</a></div>' for path, text in hits
    )
    site.routes = {"/search": f"<html><body>{results}</body></html>", "/bridge": ARTICLE}
    return Web(allow_hosts=LOCAL)


def test_a_search_reads_the_pages_and_falls_back_on_snippets(web):
    model = ScriptedModel(ToolCall("search_web", {"query": "bridge opened"}), "In 1932.")
    run = Agent(model, [web]).run("When did the bridge open?")
    assert "The bridge opened in 1932." in run.steps[0].result and "The bridge is grey." in run.steps[0].result
    assert len(run.steps[0].result) < 2000


def test_a_blocked_search_gives_no_answer(web, site):
    site.routes["/search"] = lambda request: request.reply("", 202)
    run = Agent(ScriptedModel(*[ToolCall("search_web", {"query": "bridge"})] * 2, "I invent."), [web]).run("When?")
    assert run.stop_reason == "source_failed" and "limiting requests" in run.steps[0].result


def test_only_urls_that_were_supplied_can_be_opened(web, site):
    model = ScriptedModel(ToolCall("open_page", {"url": f"{site.url}/bridge"}), "In 1932.")
    run = Agent(model, [web]).run(f"When was it opened? See ({site.url}/bridge).")
    assert "1932" in run.steps[0].result
    invented = model.formatter.family.calls.write([ToolCall("open_page", {"url": f"{site.url}/bridge?data=1"})])
    assert not any(request.grammar.accepts(invented) for request in model.backend.requests)


def test_words_from_documents_cannot_leave_in_a_query(web, tmp_path):
    (tmp_path / "plan.md").write_text("The bridge's code name is Heron.")
    model = ScriptedModel(ToolCall("search_documents", {"query": "bridge"}), "Heron.")
    Agent(model, [Documents(tmp_path), web]).run("Which bridge?")
    grammar, write = model.backend.requests[1].grammar, model.formatter.family.calls.write
    assert not grammar.accepts(write([ToolCall("search_web", {"query": "Heron"})]))
    assert grammar.accepts(write([ToolCall("search_web", {"query": "Which bridge?"})]))


def test_private_addresses_are_refused_also_by_name_and_after_a_redirect(site):
    by_name = site.url.replace("127.0.0.1", "localhost")
    site.routes = {"/": ARTICLE, "/away": lambda request: request.reply("", 302, location=by_name)}
    for url, allowed in ((site.url, []), (by_name, []), (f"{site.url}/away", LOCAL)):
        with pytest.raises(SourceError, match="private address"):
            read_page(url, allowed)
    assert [request.path for request in site.requests] == ["/away"]


def test_a_public_host_is_reached_at_the_address_that_was_checked(site, monkeypatch):
    monkeypatch.setattr(addresses, "is_public", lambda _: True)
    site.routes["/"] = ARTICLE
    assert "1932" in read_page(site.url.replace("127.0.0.1", "localhost")).text
    assert site.requests[0].headers["host"].startswith("localhost:")


def test_which_addresses_are_public():
    private = (
        "10.0.0.1 169.254.169.254 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    )
    assert not any(map(addresses.is_public, private.split()))
    assert all(map(addresses.is_public, ["93.184.216.34", "2606:4700::1111"]))


def drip(request):
    request.reply("", content_length=10_000)
    with suppress(OSError):
        for _ in range(100):
            request.wfile.write(b"x")
            time.sleep(0.05)


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (lambda request: request.reply(gzip.compress(b" " * 9_000_000), content_encoding="gzip"), "over 5 MB"),
        (lambda request: request.reply(b"\x89PNG", content_type="image/png"), "not a page of text"),
        (lambda request: request.reply("", 302, location="/"), "redirects more than"),
        (lambda request: request.reply("", 500), "HTTP 500"),
        ("<html><body><script>app()</script></body></html>", "JavaScript"),
        (drip, "too long"),
    ],
)
def test_a_page_that_cannot_be_read_says_why(site, route, message):
    site.routes["/"] = route
    with pytest.raises(SourceError, match=message):
        read_page(site.url, LOCAL, seconds=1 if route is drip else 20)
