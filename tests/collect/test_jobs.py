import csv
import errno
import gzip
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from datetime import date
from pathlib import Path

import pytest
from pyarrow import parquet

from jobs import FIELDS, fetched, lines, parts, product, titles
from leadrope import cli
from leadrope.collect import Search, journal, lists
from leadrope.errors import JobError, LeadropeError, ModelError
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents
from oracle import oracle

ROOT = Path(__file__).parents[2]


def test_a_row(job, urls):
    job([urls[1], urls[1] + "#again"])
    [row] = lines()
    assert list(row) == ["source", "status", "data", "evidence", "fetched_at", "error"]
    assert (row["source"], row["status"], row["data"]) == (urls[1], "ok", {"title": "Part 1", "price": 1.5})
    assert row["evidence"]["price"]["quote"] == "1.50" and row["evidence"]["price"]["confidence"] > 0.9


def test_a_bad_page_costs_one_row_and_only_passing_failures_are_retried(job, site, urls):
    site.routes |= {
        "/robots.txt": "User-agent: *\nDisallow: /4",
        "/1": lambda request: request.reply("", 500),
        "/2": lambda request: request.reply("", 404),
        "/3": lambda request: request.reply(b"\x89PNG", content_type="image/png"),
        "/5": '<h1>Log in</h1><form><input type="password"></form>',
    }
    done = job([*urls, "http://"])
    assert (done.rows, done.errors, done.to_retry) == (7, 6, 1)
    reasons = [row.error for row in done][1:]
    assert all(map(str.__contains__, reasons, ["500", "404", "image/png", "robots.txt", "login", "address"]))
    site.routes["/1"] = product(1)
    fetched(site)
    assert job(urls).errors == 5 and fetched(site) == ["/1"] and len(lines()) == 7


def test_only_a_listed_host_may_be_private(job, site, urls):
    other = site.url.replace("127.0.0.1", "localhost")
    site.routes["/0"] = lambda request: request.reply("", 302, location=f"{other}/1")
    assert "private address" in next(iter(job(urls[0]))).error and fetched(site) == ["/0"]
    job(urls[0], allow_hosts=["localhost"])
    assert titles() == parts(1)


def test_pages_are_fetched_together(job, site, urls):
    together = threading.Barrier(6, timeout=10)
    site.routes |= {f"/{n}": lambda request: (together.wait(), request.reply(product(0))) for n in range(6)}
    assert job(urls, parallel=1).errors == 0


@pytest.mark.parametrize("damage", ["journal", "output", "both", "deleted"])
def test_a_job_resumes_whatever_a_crash_cut_off(job, site, urls, damage):
    assert job(urls, limit=4).left == 2
    for name in {"journal": ["out.jsonl.job"], "output": ["out.jsonl"], "deleted": []}.get(
        damage, ["out.jsonl.job", "out.jsonl"]
    ):
        os.truncate(name, Path(name).stat().st_size - 130)
    if damage == "deleted":
        Path("out.jsonl").unlink()
    fetched(site)
    job(urls)
    assert titles() == parts(*range(6)) and len(fetched(site)) == 2 + (damage in ("journal", "both"))


def test_a_killed_job_loses_and_repeats_nothing(job, site):
    site.routes |= {f"/{n}": product(n) for n in range(150)}
    Path("urls.txt").write_text("".join(f"{site.url}/{n}\n" for n in range(150)))
    code = f"""from leadrope import collect
import sys; sys.path[:0] = {sys.path!r}
from oracle import oracle
collect.collect("urls.txt", {FIELDS!r}, output="out.csv", model=oracle(), delay=0.02)"""
    with subprocess.Popen([sys.executable, "-c", code]) as process:
        while len(site.requests) < 40 and process.poll() is None:
            time.sleep(0.01)
        with pytest.raises(JobError, match="Another job"):
            job("urls.txt", output="out.csv")
        process.kill()
    assert job("urls.txt", output="out.csv").visited < 150
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        assert [row["title"] for row in csv.DictReader(file)] == parts(*range(150))


@pytest.mark.parametrize(
    ("error", "raised"), [(OSError(errno.ENOSPC, "No space"), JobError), (KeyboardInterrupt, KeyboardInterrupt)]
)
def test_a_full_disk_or_ctrl_c_leaves_whole_rows(job, urls, monkeypatch, error, raised):
    add, room = journal.Journal.add, iter(range(3))

    def failing(self, entry):
        if next(room, None) is None:
            raise error
        add(self, entry)

    with monkeypatch.context() as patch, pytest.raises(raised):
        patch.setattr(journal.Journal, "add", failing)
        job(urls)
    assert len(lines()) == 3
    assert job(urls).visited == 3 and titles() == parts(*range(6))


def test_a_refresh_resumes_too_and_loses_nothing_to_a_passing_failure(job, site, urls):
    job(urls)
    site.routes |= {f"/{n}": product(n + 10) for n in range(5)} | {"/5": lambda request: request.reply("", 500)}
    assert job(urls).visited == 0
    job(urls, refresh=True, limit=2)
    assert titles() == parts(10, 11, 2, 3, 4, 5)
    done = job(urls, refresh=True)
    assert (done.visited, done.to_retry, titles()) == (4, 1, parts(10, 11, 12, 13, 14, 5))


def test_deleting_a_finished_output_starts_afresh(job, urls):
    job(urls)
    Path("out.jsonl").unlink()
    assert job(urls[:2], "title").visited == 2 and titles() == parts(0, 1)


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv"])
def test_nothing_is_mixed_or_overwritten(job, urls, output):
    def refused(message, *arguments, **options):
        before = Path(output).read_bytes()
        with pytest.raises(JobError, match=message):
            job(urls, *arguments, output=output, **options)
        assert Path(output).read_bytes() == before

    Path(output).write_text("mine")
    refused("exists")
    Path(output).unlink()
    job(urls[:2], output=output)
    refused("differs in `price`", "title, price:int")
    refused("one record", many=True)
    refused("not a report", report=shutil.copy(ROOT / "LICENSE", "mine.html"))
    (other := oracle()).backend.name = "other.gguf"
    refused("keeps its model", model=other)
    Path(output).write_bytes(Path(output).read_bytes().replace(b"source", b"origin"))
    refused("has been changed|no longer has the column `source`")


def test_a_resumed_job_loads_its_own_model(job, urls, random_path, monkeypatch, capsys):
    job(urls[:1], model=random_path)
    monkeypatch.delenv("LEADROPE_MODEL", raising=False)
    monkeypatch.setattr(sys, "argv", ["leadrope", "collect", *urls[:2], "--fields", FIELDS, "-o", "out.jsonl"])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    assert [row["source"] for row in lines()] == urls[:2]
    assert all(map(capsys.readouterr().err.__contains__, ["Loaded random.gguf", "errors: 0", "2 rows"]))


def test_a_model_is_known_again_by_a_link_into_the_hubs_cache(job, urls):
    Path("0a1b").touch()
    Path("model.gguf").symlink_to("0a1b")
    for name in ("model.gguf", Path("model.gguf").absolute()):
        assert job(urls, model=name, limit=0).left == 6
        assert lines("out.jsonl.job")[0]["weights"] == "model.gguf"


def test_a_job_with_no_row_yet_takes_another_model(job, urls):
    with pytest.raises(ModelError, match="Use a GGUF"):
        job(urls[:1], output="out.csv", model=lambda _: "")
    assert job(urls[:1], output="out.csv").rows == 1


def test_a_server_that_has_changed_its_model_is_refused(job, site):
    reply = 'data: {"choices": [{"delta": {"content": "Ida"}, "finish_reason": "stop"}]}'
    site.routes |= {"/v1/models": '{"data": [{"id": "a"}]}', "/v1/chat/completions": reply}
    Path("ships.txt").write_text("Aurora\nFram")
    assert job("ships.txt", None, task="Who sails {ship}?", model=site.url, limit=1).rows == 1
    site.routes["/v1/models"] = '{"data": [{"id": "b"}]}'
    with pytest.raises(JobError, match="now runs b"):
        job("ships.txt", None, task="Who sails {ship}?", model=site.url)


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_of_the_journal_opens(job, version):
    shutil.copytree(ROOT / "tests" / "stored" / f"job-{version}", ".", dirs_exist_ok=True)
    done = job("http://127.0.0.1:9/1", limit=0)
    first, second, *later = done
    assert [(row.status, row.data["title"]) for row in later] == [("gone", "Part 3")] * (version - 1)
    assert (done.left, first.data, first.input) == (0, {"title": "Part 1", "price": 1.5}, {"note": "é"})
    assert first.evidence["price"].quote == "1.50" and second.error == "it answered HTTP 404"


def test_a_journal_of_version_5_opens_with_its_schema(job):
    shutil.copytree(ROOT / "tests" / "stored" / "job-5", ".", dirs_exist_ok=True)
    done = job("pages")
    assert done.visited == 0 and [row.data for row in done] == [
        {"title": f"Part {n}", "price": n + 0.5} for n in range(2)
    ]
    assert json.loads(Path("out.jsonl.job").read_text().partition("\n")[0])["schema"]["properties"].keys() == {
        "title",
        "price",
    }


def test_tables(job, site):
    site.routes["/0"] = "<h1>=cmd|A1;=1</h1><p>Status: 7</p><p>Due: 01/02/2024</p><p>Loss: -5</p>"
    Path("list.csv").write_text(f"url,title\n{site.url}/0,@mine\n{site.url}/1,")
    for name in ("out.csv", "out.sqlite", "out.parquet"):
        job("list.csv", "title, status:int, due:date, loss:float", name)
    with Path("out.csv").open(encoding="utf-8-sig") as file:
        first, second = csv.DictReader(file)
    assert list(first)[:9] == ["source", "_title", "title", "status", "due", "loss", "doubtful", "cut", "_status"]
    assert list(first.values())[1:9] == ["'@mine", "'=cmd|A1;'=1", "7", "2024-01-02", "-5.0", "due", "", "ok"]
    assert "404" in second["error"]
    found = sqlite3.connect("out.sqlite").execute("SELECT title, status, loss, loss_quote FROM rows").fetchall()
    assert found == [("=cmd|A1;=1", 7, -5.0, "-5"), (None,) * 4]
    assert parquet.read_table("out.parquet")["due"].to_pylist() == [date(2024, 1, 2), None]


A, B = "https://a.org/x?q=1,2", "https://b.org/"


@pytest.mark.parametrize(
    "text",
    [
        f'url,note\n"{A}",one\n{B},two\n',
        f"\ufeffurl;note\r\n{A};one\r\n\r\n;\r\n{B};two",
        f"sep=;\nurl;note\n{A};one\n{B};two",
        f'My shops,,\n,,\nnote, URL,\none, "{A}",\ntwo, b.org/,\n',
        f'# shops, March\nShops, all of them\nnote,url\none,"{A}"\ntwo,{B}',
        f"note\turl\none\t {A} \ntwo\t{B}",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (file := tmp_path / "list.csv").write_bytes(text.encode())
    found = [(line.address, line.columns) for line in lists.listed_sources(file, None)]
    assert found == [(A, {"note": "one"}), (B, {"note": "two"})]


@pytest.mark.parametrize("name", ["list.txt", "list.CSV"])
@pytest.mark.parametrize(
    "text",
    [f"{A}\n{B}", f"URL\r{A}\r{B}\r", f"My list\n\n# shops\n- <{A}>\n2. [B]({B})", f' "{A}",\n\n{B}  # old'],
)
def test_lists_as_people_save_them(tmp_path, name, text):
    (file := tmp_path / name).write_bytes(text.encode())
    assert lists.is_list(file)
    assert [(line.address, line.columns) for line in lists.listed_sources(file, None)] == [(A, {}), (B, {})]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"shop,photo\n{B},{B}".encode(), "Choose one with `--column`"),
        (f"url,note\n{B},a\n{B},a,b".encode(), "Line 3 .* has 3 cells"),
        (f'url,note\n{B},a\n{B},"open, still\n{B},b'.encode(), "stray quote"),
        (bytes(range(32)) * 9, "not text"),
        (b"name\nAnn", "lists no web address"),
    ],
)
def test_a_list_that_is_ambiguous_says_why(job, content, message):
    Path("list.csv").write_bytes(content)
    with pytest.raises(LeadropeError, match=message):
        job("list.csv", limit=0)
    assert [file.name for file in Path().iterdir()] == ["list.csv"]


def test_columns_are_carried_and_no_line_is_lost(job, site, urls):
    Path("list.csv").write_text(f"id,url\n1,{urls[1]}\n2,{urls[1]}\n3,\n4,n/a")
    done = job("list.csv")
    assert [(row.input["id"], row.status) for row in done] == [("1", "ok"), ("2", "ok"), ("3", "error"), ("4", "error")]
    assert fetched(site) == ["/1"]


def test_a_folder(job, caplog):
    for name in ("pages/a.html", "pages/deep/b.HTM", "pages/.hidden.html", "pages/c.png"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(product(len(name)))
    Path("pages/d.html.gz").write_bytes(gzip.compress(product(14).encode()))
    Path("pages/saved.php").write_text(product(1))
    Path("pages/link.html").symlink_to("a.html")
    for _ in range(2):
        job("pages", output="pages/out.jsonl", report="pages/report.html")
    assert (
        all(name in caplog.messages[-1] for name in ("saved.php", "link.html", "c.png")) and "out." not in caplog.text
    )
    assert titles("pages/out.jsonl") == parts(12, 14, 16)


def test_sitemaps(job, site, urls):
    def sitemap(kind, entry, addresses):
        entries = "".join(f"<{entry}><loc> {address} </loc></{entry}>" for address in addresses)
        return f'<{kind} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{kind}>'

    site.routes["/index.xml"] = sitemap("sitemapindex", "sitemap", [f"{site.url}/index.xml", f"{site.url}/a.xml.gz"])
    for count in (3, 5):
        site.routes["/a.xml.gz"] = gzip.compress(sitemap("urlset", "url", urls[:count]).encode())
        job(f"{site.url}/index.xml", match=r"/[^0]$")
        assert titles() == parts(*range(1, count))


def test_a_search(job, urls, duckduckgo):
    duckduckgo += [(url, "") for url in urls[:2]]
    job(Search("parts"), allow_hosts=["127.0.0.1"])
    assert titles() == parts(0, 1)


def test_links_and_next_pages_are_followed_as_far_as_asked(job, site, urls):
    site.routes |= {
        f"/list{n}": f'<a href="/{n}">Part</a> <a href="/list{n + 1}" rel="next nofollow">on</a>' for n in range(5)
    }
    site.routes["/0"] = product(0, '<a href="/5">Deeper</a>')
    options = {"follow": 1, "next_pages": 2, "match": r"/\d$"}
    job(f"{site.url}/list0", limit=4, **options)
    job(f"{site.url}/list0", **options)
    assert titles() == parts(0, 1, 2) and len(fetched(site)) == 6
    job(f"{site.url}/list0", **options | {"follow": 2})
    assert titles() == parts(0, 1, 2, 5)


def test_a_link_that_redirects_to_a_known_page_gives_no_second_row(job, site, urls):
    site.routes |= {
        "/0": product(0, '<a href="/old">Home</a>'),
        "/old": lambda request: request.reply("", 301, location="/0"),
    }
    assert [job(urls[0], follow=1).visited for _ in range(2)] == [2, 0] and titles() == parts(0)


def test_failures_do_not_use_up_the_limit_and_a_mended_line_loses_its_error(job, urls):
    for first in ("htp://x.org/a", "htp://x.org/a", urls[1]):
        Path("list.txt").write_text(f"{first}\n{urls[0]}\n{urls[0]}")
        job("list.txt", limit=1)
    assert titles() == parts(0, 1)


def test_a_task_runs_the_agent_for_each_row(job):
    Path("things.csv").write_text("Things to ask\n\nThing;owner\nlighthouse;{x}\n;Ann")
    model = ScriptedModel("The lighthouse was built in 1871.")
    notes = Documents(ROOT / "examples" / "notes", rerank=False)
    first, second = job("things.csv", None, task="When was the {thing} built?", tools=[notes], model=model)
    assert (first.source, first.input) == ("When was the lighthouse built?", {"Thing": "lighthouse", "owner": "{x}"})
    assert "1871" in first.data["answer"] and "1871" in first.evidence["answer"].quote
    assert second.error == "its `thing` is empty"


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_rendering_is_behind_the_same_guard(job, site, urls):
    private = site.url.replace("127.0.0.1", "localhost")
    site.routes["/app"] = f"""<div id="app"></div><script>
        fetch("{private}/2").catch(() => 0); new WebSocket("{site.url.replace("http", "ws")}/3");
        fetch("/4", {{method: "POST"}}).catch(() => 0);
        fetch("/1").then(reply => reply.text()).then(html => app.innerHTML = html)</script>"""
    assert "--render" in next(iter(job(f"{site.url}/app"))).error
    fetched(site)
    job(f"{site.url}/app", render=True)
    assert titles() == parts(1) and fetched(site) == ["/1", "/app"]
