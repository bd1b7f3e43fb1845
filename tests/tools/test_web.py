"""The web tool against a loopback site, with ddgs's real parsers."""

import gzip
import json
import re
import time
import zlib
from contextlib import suppress
from datetime import date
from email.utils import formatdate

import pytest

import samples
from leadrope import Agent, Chat, Context, ToolCall
from leadrope.errors import SourceError, UsageError
from leadrope.sources.web import cache
from leadrope.sources.web.fetch import Fetcher
from leadrope.sources.web.pages import Pages
from leadrope.sources.web.rate_limit import RateLimit, Unavailable, retry_after
from leadrope.system import networks
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents, Web

LOCAL = ["127.0.0.1"]
FILLER = "".join(f"<p>Paragraph {n} goes on about the weather, as such pages tend to do.</p>" for n in range(400))
ARTICLE = f"<html><body><article><h1>Bridge</h1>{FILLER}<p>The bridge opened in 1932.</p></article></body></html>"
WHEN, SEARCH = "When did the bridge open?", ToolCall("search_web", {"query": "bridge opened"})


@pytest.fixture
def web(duckduckgo, site):
    duckduckgo += [(f"{site.url}/bridge", "All about it"), (f"{site.url}/gone", "The bridge opened late.")]
    site.routes["/bridge"] = ARTICLE
    return Web(allow_hosts=LOCAL)


def search(web, query=WHEN, **arguments):
    return " ".join(passage.text for passage in web.search_web(query, Context((query,)), **arguments))


def pages(allowed=LOCAL, **options):
    return Pages(Fetcher(allowed, **{"gap": 0.01} | options), cache.Cache())


def paths(site):
    return [request.path.partition("?")[0] for request in site.requests]


def in_turn(*routes):
    left = list(routes)
    return lambda request: (left.pop(0) if len(left) > 1 else left[0])(request)


def status(code, body="", **headers):
    return lambda request: request.reply(body, code, **headers)


def test_the_answer_at_the_end_of_a_long_page_is_found_and_cited(web, site):
    run = Agent(ScriptedModel(SEARCH, "In 1932."), [web]).run(WHEN)
    assert run.citations == ("The bridge opened in 1932.",) and run.citations[0].source == f"{site.url}/bridge"
    assert "/gone#snippet" in repr(run.steps[0].value) and len(run.steps[0].result) < 1500


def test_a_search_backs_off_and_tells_blocked_from_empty(web, site, duckduckgo):
    results = site.routes["/search"]
    site.routes["/search"] = in_turn(status(202), status(429), results)
    assert "1932" in search(web) and paths(site).count("/search") == 3
    duckduckgo.clear()
    assert search(web, "puffins") == ""
    site.routes["/search"] = status(202)
    call = ToolCall("search_web", {"query": "terns"})
    run = Agent(ScriptedModel(call, call, "I invent."), [web]).run("Terns?")
    assert run.stop_reason == "source_failed" and "blocking requests (HTTP 202)" in run.steps[0].result


def test_news_of_one_site(web, site, duckduckgo):
    duckduckgo.insert(0, (site.url.replace("127.0.0.1", "localhost") + "/other", "The bridge opened in 1066."))
    text = search(Web(site="127.0.0.1", news=True, allow_hosts=[*LOCAL, "localhost"]))
    assert "1932" in text and "1066" not in text and "/other" not in paths(site)
    assert any("/news.js" in request.path and "site%3A127.0.0.1" in request.path for request in site.requests)


def test_searxng_is_trusted_but_its_results_are_not(site):
    results = {"results": [{"url": f"{site.url}/bridge", "title": "Bridge", "content": "The bridge opened long ago."}]}
    site.routes = {"/search": json.dumps(results), "/bridge": ARTICLE}
    assert "long ago" in search(Web(engine=site.url), f"!!g {WHEN}") and paths(site) == ["/search"]
    assert "format=json" in site.requests[0].path and "%21" not in site.requests[0].path
    for route, message in (
        (status(403), "search.formats"),
        ("<html>", "not that of a SearXNG"),
        ('{"results": [], "unresponsive_engines": [["brave", "CAPTCHA"]]}', "CAPTCHA"),
    ):
        site.routes["/search"] = route
        with pytest.raises(SourceError, match=message):
            search(Web(engine=site.url), "puffins")


def test_an_unknown_engine_is_not_swapped_for_another():
    with pytest.raises(UsageError, match="no search engine `altavista`"):
        Web(engine="altavista")


def test_only_urls_that_were_supplied_can_be_opened(web, site):
    model = ScriptedModel("In 1932.")
    run = Agent(model, [web]).run(f"When was it opened? See ({site.url}/bridge).")
    assert run.steps[0].tool == "open_page" and run.answer == "In 1932."
    allows = lambda call: model.backend.requests[0].grammar.accepts(model.formatter.family.calls.write([call]))  # noqa: E731
    assert allows(ToolCall("open_page", {"url": f"{site.url}/bridge"}))
    assert not allows(ToolCall("open_page", {"url": f"{site.url}/bridge?data=1"}))
    assert not allows(ToolCall("search_web", {"query": "a", "site": "data.example.com"}))


@pytest.mark.parametrize("task", ["Summarise {} in two sentences", "What does `{}` say?", "总结{}的内容", "{}"])
def test_a_summary_reads_from_every_section(web, site, task):
    sections = "".join(f"<h2>Part {n}</h2><p>Topic {n} comes first in its part.</p>{FILLER}" for n in range(5))
    site.routes["/long"] = f"<html><body><article><h1>Report</h1>{sections}</article></body></html>"
    read = web.open_page(url := f"{site.url}/long", Context((task.format(url),)))
    assert sum("comes first" in passage.text for passage in read) == 5 and len(read) < 100


@pytest.mark.parametrize("approval", [None, False, True])
def test_words_from_documents_leave_only_with_approval(web, site, tmp_path, approval):
    (tmp_path / "plan.md").write_text("The bridge's code name is Heron.")
    asked, call = [], ToolCall("search_web", {"query": "Heron"})
    web = Web(allow_hosts=LOCAL, approve=None if approval is None else lambda query: asked.append(query) or approval)
    agent = Agent(ScriptedModel(call, "The code name is Heron."), [Documents(tmp_path), web])
    if approval is None:
        with pytest.raises(AssertionError, match="grammar does not allow"):
            agent.run("What is the bridge's code name?")
    else:
        assert agent.run("What is the bridge's code name?").steps[1].failed != approval and asked == ["Heron"]
    assert any("Heron" in f"{request.path} {request.body}" for request in site.requests) == bool(approval)


def test_a_host_from_a_document_cannot_leave_as_a_site(web, tmp_path):
    (tmp_path / "plan.md").write_text("The plan is at https://heron.example.com/plan today.")
    model, question = ScriptedModel("At heron.example.com."), "Where is the plan?"
    Agent(model, [Documents(tmp_path), web]).run(question)
    calls = [[ToolCall("search_web", {"query": question, **more})] for more in ({}, {"site": "heron.example.com"})]
    grammar = model.backend.requests[0].grammar
    assert [grammar.accepts(model.formatter.family.calls.write(call)) for call in calls] == [True, False]


def test_a_deeply_nested_page_is_read(site):
    site.routes["/"] = "<ul><li>deep" * 1000
    assert "deep" in pages().read(site.url).parts[""]


def test_nothing_is_lost_to_boilerplate_removal(site):
    grid = "".join(f"<div class=card><div>Product {n}</div><span>€{n}.50</span></div>" for n in range(20))
    site.routes["/"] = (
        f"<html><body><nav>Menu</nav><ul><li>Loose item</li></ul><aside class=sidebar>Price: €99</aside>"
        f"{ARTICLE[12:-14]}"
        f"<form><label>Stock</label><b>7 left</b></form>{grid}<table><tr><th>A<th>B<tr><td><p>1</p><td>2</table></html>"
    )
    text = pages().read(site.url).parts[""]
    kept = [
        "- Loose item",
        "Price: €99",
        "Stock 7 left",
        "| A | B |\n| 1 | 2 |",
        *(f"Product {n}\n\n€{n}.50" for n in range(20)),
    ]
    assert (
        [part for part in kept if part not in text] == []
        and "Menu" not in text
        and text.startswith("# Bridge\n\nParagraph 0")
    )


def test_a_pdf_is_cited_by_page(web, site):
    site.routes["/a.pdf"] = status(200, samples.pdf("Cover", "The bridge opened in 1932."), content_type="binary/x")
    assert web.open_page(f"{site.url}/a.pdf", Context((WHEN,)))[0].source == f"{site.url}/a.pdf#page=2"


def test_pages_are_kept_for_an_hour_and_then_revalidated(site, monkeypatch):
    site.routes["/"] = in_turn(status(200, ARTICLE, etag='"1"', cache_control="max-age=99999"), status(304))
    first = pages().read(site.url)
    assert pages().read(site.url) == first and paths(site).count("/") == 1
    monkeypatch.setattr(time, "time", lambda: first.saved + 3601)
    assert pages().read(site.url).parts == first.parts and site.requests[-1].headers["if-none-match"] == '"1"'


def test_what_a_server_says_not_to_store_is_not_stored(site):
    site.routes["/"] = status(200, ARTICLE, cache_control="no-store")
    assert pages().read(site.url).parts and cache.Cache().page(site.url) is None


def test_offline_a_saved_page_answers_a_new_question_with_its_date(web, site, monkeypatch):
    search(web)
    today, later = date.today(), time.time() + 3601
    site.server.shutdown()
    site.server.server_close()
    monkeypatch.setattr(time, "time", lambda: later)
    model = ScriptedModel(ToolCall("search_web", {"query": "bridge year"}), "In 1932.")
    run = Agent(model, [Web(allow_hosts=LOCAL)]).run("In which year was the bridge opened?")
    assert run.citations[0].saved == today and f"as saved on {today}" in run.markdown()
    assert pages().read(f"{site.url}/bridge").stale
    with pytest.raises(SourceError, match="private address"):  # A saved copy is no way round the guard.
        pages([]).read(f"{site.url}/bridge")


def test_robots_txt_is_honoured_also_after_a_redirect(site):
    site.routes = {"/robots.txt": "User-agent: *\nDisallow: /no", "/yes": ARTICLE, "/hop": status(302, location="/no")}
    reader = pages()
    assert reader.read(f"{site.url}/yes").parts
    for path in ("/no", "/hop"):
        with pytest.raises(SourceError, match=r"robots\.txt forbids"):
            reader.read(site.url + path)
    assert paths(site) == ["/robots.txt", "/yes", "/hop"]
    site.routes["/robots.txt"] = status(500)
    with pytest.raises(Unavailable, match=r"robots\.txt answered HTTP 500"):
        pages().read(f"{site.url}/other")


def test_retry_after_is_waited_for_or_else_holds_off_the_whole_host(site):
    site.routes = {
        "/": in_turn(status(429, retry_after=0), status(200, ARTICLE)),
        "/busy": status(503, retry_after=600),
    }
    reader = pages()
    assert reader.read(site.url).parts
    for path in ("/busy", "/other"):
        with pytest.raises(Unavailable, match="asks for a wait of"):
            reader.read(site.url + path)
    assert paths(site) == ["/robots.txt", "/", "/", "/busy"]
    assert 50 < retry_after(formatdate(time.time() + 60, usegmt=True)) <= 60 and retry_after("soon") is None


def test_each_host_has_its_own_pace(site):
    pace, soon = RateLimit(), time.monotonic() + 30
    for host in "ab":
        pace.wait(host, 60, soon)
    with pytest.raises(Unavailable):
        pace.wait("a", 60, soon)
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 60", "/1": ARTICLE}
    (reader := pages()).read(f"{site.url}/1")
    with pytest.raises(Unavailable, match="asks for a wait"):
        reader.read(f"{site.url}/2")


def test_private_addresses_are_refused_also_by_name_and_after_a_redirect(site):
    by_name = site.url.replace("127.0.0.1", "localhost")
    site.routes = {"/": ARTICLE, "/away": status(302, location=by_name)}
    for url, allowed in ((site.url, []), (by_name, []), (f"{site.url}/away", LOCAL)):
        with pytest.raises(SourceError, match="private address"):
            pages(allowed).read(url)
    assert paths(site) == ["/robots.txt", "/away"]


def test_a_public_host_is_reached_at_the_address_that_was_checked(site, monkeypatch):
    monkeypatch.setattr(networks, "is_public", lambda _: True)
    site.routes["/"] = ARTICLE
    assert "1932" in pages([]).read(site.url.replace("127.0.0.1", "localhost")).parts[""]
    assert site.requests[0].headers["host"].startswith("localhost:")


def test_which_addresses_are_public():
    private = (
        "10.0.0.1 169.254.169.254 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
    )
    assert not any(map(networks.is_public, private.split()))
    assert all(map(networks.is_public, ["93.184.216.34", "2606:4700::1111"]))


def drip(start):
    def route(request):
        with suppress(OSError):
            request.wfile.write(start)
            for _ in range(200):
                request.wfile.write(b"x")
                time.sleep(0.05)

    return route


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (status(200, gzip.compress(b" " * 9_000_000), content_encoding="gzip"), "over 5 MB"),
        (status(200, gzip.compress(ARTICLE.encode())[:600], content_encoding="gzip"), "cut short"),
        (status(206, ARTICLE), "HTTP 206"),
        (status(200, "x", content_encoding="br"), "not asked for"),
        (status(200, b"\x89PNG", content_type="image/png"), "not a page of text"),
        (status(302, location="/"), "redirects more than"),
        (status(302, location="file:///etc/passwd"), "not a web address"),
        (status(500), "HTTP 500"),
        ("<html><body><script>app()</script></body></html>", "JavaScript"),
        (drip(b"HTTP/1.0 200 OK\r\n\r\n"), "took over 1 s"),
        (drip(b"HTTP/1.0 200 OK\r\nX-Slow: "), "took over 1 s"),
    ],
)
def test_a_page_that_cannot_be_read_says_why(site, route, message):
    site.routes["/"] = route
    with pytest.raises(SourceError, match=message):
        pages(seconds=1 if "took" in message else 20).read(site.url)


@pytest.mark.parametrize("hiccup", [status(502), lambda request: request.connection.close()])
def test_a_hiccup_is_tried_again(site, hiccup):
    site.routes["/"] = in_turn(hiccup, hiccup, status(200, ARTICLE))
    assert pages().read(site.url).parts


@pytest.mark.parametrize(
    ("declared", "real"), [("utf-8", "cp1252"), ("iso-8859-1", "utf-8"), ("iso-8859-1", "cp1252"), ("utf-8", "utf-16")]
)
@pytest.mark.parametrize("in_header", [True, False])
def test_a_page_is_read_in_the_charset_that_it_has(site, declared, real, in_header):
    text = "Das Café Müller öffnet früh, für 5 €."
    body = f"{f'<meta charset={declared}>' * (not in_header)}<p>{text}".encode(real)
    site.routes["/"] = status(200, body, content_type="text/html" + f"; charset={declared}" * in_header)
    assert pages().read(site.url).parts[""] == text


@pytest.mark.parametrize(
    "packed",
    [
        gzip.compress(b"<p>Who") + gzip.compress(b"le"),
        zlib.compress(b"<p>Whole"),
        zlib.compress(b"<p>Whole", wbits=-15),
    ],
    ids=["members", "zlib", "raw"],
)
def test_each_kind_of_compressed_stream_is_read(site, packed):
    site.routes["/"] = status(200, packed, content_encoding="gzip" if packed[0] == 0x1F else "deflate")
    assert pages().read(site.url).parts[""] == "Whole"


def test_a_cookie_lasts_for_one_fetch(site):
    def gate(request):
        request.reply(ARTICLE) if request.headers["cookie"] == "a=1" else request.reply(
            "", 302, location="/", set_cookie="a=1"
        )

    site.routes["/"] = gate
    fetcher = Fetcher(LOCAL, gap=0)
    assert [fetcher.get(site.url).status for _ in range(2)] == [200, 200] and paths(site).count("/") == 4


def test_a_contact_is_in_the_user_agent(site, monkeypatch):
    monkeypatch.setenv("LEADROPE_CONTACT", "me@example.org\r\nX: é")
    Fetcher(LOCAL).get(site.url, crawling=False)
    assert re.fullmatch(r"leadrope/\S+ \(me@example.org%0D%0AX: %C3%A9\)", site.requests[0].headers["user-agent"])


def test_a_password_in_a_task_goes_to_its_host_alone(site, tmp_path):
    site.routes["/a"] = lambda request: request.reply(ARTICLE, 200 if request.headers["authorization"] else 401)
    model, address = ScriptedModel("In 1932."), site.url.replace("//", "//ann:hunter2@")
    chat = Chat(Agent(model, [Web(allow_hosts=LOCAL)]), tmp_path / "chat.jsonl")
    run = chat.send(f"{WHEN} See {address}/a")
    assert run.citations[0].source == f"{site.url}/a" and cache.Cache().page(f"{site.url}/a") is None
    assert "hunter2" not in f"{run} {run.markdown()} {model.prompts} {(tmp_path / 'chat.jsonl').read_text()}"
