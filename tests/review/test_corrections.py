"""A correction is stored with the job, wherever it was made, and holds for as long as its source does."""

import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import pytest
from pyarrow import parquet

from jobs import disk_full_for, lines, save, table
from leadrope.collect.schema import form_of
from leadrope.collect.typed import value_of
from leadrope.errors import JobError, UsageError
from leadrope.review import reviewing
from leadrope.text.locales import Habits
from oracle import oracle
from reviews import correct, offer, offers, served
from servers import eventually

STORED = Path(__file__).parents[1] / "stored"
PRICES = {
    "out.jsonl": lambda: sorted(row["data"]["price"] for row in lines()),
    "out.csv": lambda: [float(row["price"]) for row in table()],
    "out.sqlite": lambda: [price for (price,) in sqlite3.connect("out.sqlite").execute("SELECT price FROM rows")],
    "out.parquet": lambda: parquet.read_table("out.parquet")["price"].to_pylist(),
}


@pytest.mark.parametrize("output", PRICES)
def test_a_correction_reaches_the_output_and_survives_a_refresh(job, site, output):
    job(urls := offers(site, 2), output=output)
    correct(0, 1, "0,25", output)
    assert PRICES[output]() == [0.25, 11.5]
    done = job(urls, output=output, refresh=True)
    assert (PRICES[output](), done.visited, done.corrected) == ([0.25, 11.5], 2, 1)
    row = next(iter(done))
    assert (row.evidence["price"].quote, row.corrections["price"].collected) == ("0.25", 10.5)


@pytest.mark.parametrize(
    ("now", "price", "state"),
    [
        (offer(0, more="<p>Seen by 7 people</p>"), 0.25, "corrected"),
        (offer(0, now=0.75, more="<p>Postage $0.25</p>"), 10.5, "doubtful"),
        (offer(0).replace("10.50", "20.50"), 20.5, "doubtful"),
        (offer(0).replace("10.50", "0.25"), 0.25, None),
        (lambda request: request.reply("", 500), 0.25, "stale"),
        (lambda request: request.reply("", 404), 0.25, "gone"),
    ],
    ids=["elsewhere", "the right value", "the misread value", "to the correction", "failing", "gone"],
)
def test_a_page_that_changes(job, site, now, price, state):
    job(urls := offers(site, 1))
    correct(0, 1, "0.25")
    site.routes["/0"] = now
    for _ in range(2):
        [row] = done = job(urls, refresh=True)
        assert (row.data["price"], row.corrections["price"].value) == (price, 0.25)
        assert getattr(done, state) == 1 if state else (done.doubtful, done.corrected) == (0, 0)
    assert len(list(Path("out.jsonl.pages").iterdir())) == 1


def test_a_correction_stays_with_its_item(job, site, caplog):
    def listing(*numbers):
        site.routes["/"] = "".join(f"<div class=card><h2>Part {n}</h2><p>${n}.50</p></div>" for n in numbers)
        model = oracle(*({"title": f"Part {n}", "price": n + 0.5} for n in numbers))
        return [tuple(row.data.values()) for row in job(site.url, many=True, refresh=True, model=model)]

    listing(1, 2, 3)
    correct(0, 0, "Hinge", place=1)
    assert listing(7, 8, 2) == [("Part 7", 7.5), ("Part 8", 8.5), ("Hinge", 2.5)]
    assert listing(7, 8, 9)[2] == ("Part 9", 9.5) and "their corrections go with them: 1" in caplog.text


def test_an_items_page_that_fails_for_a_while_costs_no_correction(job, site):
    offers(site, 3)
    site.routes["/"] = "".join(f'<div class=card><a href="/{n}"><b>Part {n}</b></a></div>' for n in range(3))
    model = oracle(*({"title": f"Part {n}", "price": n + 10.5} for n in range(3)))
    options = {"many": True, "details": True, "model": model, "refresh": True}
    job(site.url, **options)
    correct(0, 1, "0.25")
    for route, stale in (lambda request: request.reply("", 500), 3), (offer(0), 0):
        site.routes["/0"] = route
        done = job(site.url, **options)
        assert (next(iter(done)).data["price"], done.stale) == (0.25, stale)


@pytest.mark.parametrize(("more", "doubtful"), [("", 0), ("<p>Price: $10.50</p>", 1)])
def test_a_confirmed_value_that_changes_is_doubted_only_if_the_page_still_has_it(job, site, more, doubtful):
    job(urls := offers(site, 1))
    correct(0, 1, None)
    site.routes["/0"] = offer(5, more=more)
    assert job(urls, refresh=True).doubtful == doubtful and PRICES["out.jsonl"]() == [15.5]


def test_confirming_and_undoing(job, site):
    site.routes["/0"] = "<h1>Lamp</h1><p>Due: 01/02/2024</p>"
    options = {"sources": f"{site.url}/0", "schema": "title, due:date"}
    [before] = job(**options)
    correct(0, 1, None)
    assert job(**options, refresh=True).doubtful == 0
    with reviewing(Path("out.jsonl")) as review:
        assert review.undo(review.cell(0, 0, 1))["cells"] == {1: ["doubtful"]}
    [after] = job(**options)
    assert (after.data, after.evidence, after.corrections) == (before.data, before.evidence, {})


def test_nested_fields_and_lists_are_corrected(job, site):
    seller = {"type": "object", "properties": {"name": {"type": "string"}, "town": {"type": "string"}}}
    schema = {
        "type": "object",
        "properties": {"seller": seller, "tags": {"type": "array", "items": {"type": "string"}}},
    }
    site.routes["/0"] = "<h1>Lamp</h1><p>Of Leith</p><p>brass, old</p>"
    job(f"{site.url}/0", schema)
    correct(0, 1, "Leith")
    correct(0, 2, "brass, old")
    [row] = lines()
    assert row["data"] == {"seller": {"name": None, "town": "Leith"}, "tags": ["brass", "old"]}
    assert [one["quote"] for one in row["evidence"].values()] == [None, "Leith", "brass", "old"]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        *(("float", "1,299.5", 1299.5), ("int", " 12 ", 12), ("bool", "Yes", True), ("bool", "FALSCH", False)),
        *(("new|used", "Used", "used"), ("date", "25 March 2024", "2024-03-25"), ("list", '["a, b"]', ["a, b"])),
        *(("str", "", None), ("datetime", "2024-03-25 14:05", "2024-03-25T14:05:00")),
        *((kind, text, UsageError) for kind, text in [("float", "nan"), ("float", "1e+999"), ("float", "5%")]),
        *((kind, text, UsageError) for kind, text in [("int", "1.5"), ("int", "1e+30"), ("date", "01/02/2024")]),
        *((kind, text, UsageError) for kind, text in [("new|used", "old"), ("list", "[1,"), ("bool", "2")]),
    ],
)
def test_what_is_typed(kind, text, value):
    [field] = form_of(f"it:{kind}").fields
    if value is UsageError:
        with pytest.raises(UsageError, match=f"`it` takes .*, not `{re.escape(text)}`"):
            value_of(field, text, Habits())
    else:
        assert value_of(field, text, Habits()) == value


def limited(least):
    price, code = {"$ref": "#/$defs/price"}, {"type": "string", "pattern": "^X"}
    properties = {"price": price, "codes": {"type": "array", "items": code}}
    return {"$defs": {"price": {"type": "number", "minimum": least}}, "type": "object", "properties": properties}


def test_a_correction_must_fit_the_latest_pattern_and_bounds(job, site, caplog):
    job(urls := offers(site, 1), limited(1), "out.csv")
    for column, text, limit in (0, "0.25", "minimum: 1"), (1, "X1, Y2", "pattern: ^X"):
        with pytest.raises(UsageError, match=re.escape(limit)):
            correct(0, column, text, "out.csv")
    assert job(urls, limited(0), "out.csv").visited == 0
    correct(0, 0, "0.25", "out.csv")
    save([table()[0] | {"price": "-1.5"}])
    assert [row.data["price"] for row in job(urls, limited(0), "out.csv")] == [0.25] and "minimum: 0" in caplog.text


def test_a_csv_that_libreoffice_saved(job, caplog):
    """Semicolons, Windows-1252, German numbers and dates, ISBNs without zeros; four values changed, and a note."""
    shutil.copytree(STORED / "job-4", ".", dirs_exist_ok=True)
    shutil.copy(STORED / "job-4-libreoffice.csv", "out.csv")
    for _ in range(2):
        with reviewing(Path("out.csv")) as review:
            rows = [entry.rows[0] for entry in review.journal.entries()]
        edits = [{name: one.value for name, one in row.corrections.items() if one.by == "csv"} for row in rows]
        assert edits == [{"title": "Crème brûlée"}, {"price": 1299.5}, {"due": "2024-04-02"}, {}]
        assert [[row[name] for name in ("price", "isbn", "due", "note", "corrected")] for row in table()] == [
            ["1.25", "0306406151", "2024-03-21", "", "price, title"],
            ["1299.5", "0306406152", "2024-03-22", "rang; no answer", "price"],
            ["3.25", "0306406153", "2024-04-02", "", "price, due"],
            ["ask them", "0306406154", "2024-03-24", "", "price"],
        ]
    assert "`price` takes a number" in caplog.text
    correct(3, 1, "7", "out.csv")
    assert table()[3]["price"] == "7.0"


def test_the_table_shows_a_csvs_edits_though_the_output_cannot_be_written(job, urls):
    job(urls[:1], output="out.csv")
    with reviewing(Path("out.csv")) as review:
        save([table()[0] | {"title": "Hinge"}])
        with disk_full_for("job", after=1), pytest.raises(JobError, match="No space left"):
            review.write()
        assert "Hinge" in review.table()


def test_a_spreadsheet_that_was_left_open_undoes_no_correction(job, site, caplog):
    job(urls := offers(site, 2), output="out.csv")
    first, second = table()
    correct(0, 1, "0.25", "out.csv")
    correct(1, 1, "1.25", "out.csv")
    save([first | {"title": "Hinge"}, second | {"price": "9.75"}])
    job(urls, output="out.csv")
    assert [(row["title"], row["price"]) for row in table()] == [("Hinge", "0.25"), ("Part 1", "1.25")]
    assert "replaces the CSV's `9,75`" in caplog.text
    save([row | {"price": price} for row, price in zip(table(), ["10.5", "9.75"], strict=True)])
    assert [row.data["price"] for row in job(urls, output="out.csv")] == [10.5, 9.75]


def test_lines_of_one_source_that_are_edited_apart_stay_so(job, urls):
    Path("list.csv").write_text(f"url,who\n{urls[0]},Ann\n{urls[0]},Bob")
    job("list.csv", output="out.csv")
    save([row | {"title": f"For {row['who']}"} for row in table()])
    correct(0, 1, "3", "out.csv")
    assert job("list.csv", output="out.csv").corrected == 2
    assert [(row["title"], row["price"]) for row in table()] == [("For Ann", "3.0"), ("For Bob", "3.0")]


def test_deleting_the_output_does_not_discard_corrections(job, site):
    job(urls := offers(site, 1))
    correct(0, 1, "0.25")
    Path("out.jsonl").unlink()
    with pytest.raises(JobError, match="holds your corrections"):
        job(urls, "title")
    assert job(urls).visited == 0 and PRICES["out.jsonl"]() == [0.25]


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_each_version_of_a_job_is_reviewed(job, version):
    shutil.copytree(STORED / f"job-{version}", ".", dirs_exist_ok=True)
    with reviewing(output := Path("out.csv" if version == 4 else "out.jsonl")) as review:
        review.correct(review.cell(0, 0, 0), "Hinge")
        page = review.details(review.cell(0, 0, 1))["page"]
        taught = [one.rules.fields["price"].taught for one in review.origins.sites._templates]
    assert "Hinge" in output.read_text(encoding="utf-8")
    assert (page and page["quote"], any(taught)) == (("1.25", True) if version == 4 else (None, False))


def test_a_review_refuses_clearly(job, urls):
    with pytest.raises(JobError, match=r"no `out\.jsonl\.job`"):
        correct(0, 0, "Hinge")
    job([urls[0], f"{urls[0]}/missing"])
    with reviewing(Path("out.jsonl")), pytest.raises(JobError, match="or a review is using"):
        job(urls)
    for source, message in (1, "gave no values"), (2, "no such value"):
        with pytest.raises(UsageError, match=message):
            correct(source, 0, "Hinge")
    Path("out.jsonl").write_text("mine\n")
    with pytest.raises(JobError, match="has been changed"):
        correct(0, 0, "Hinge")
    assert Path("out.jsonl").read_text() == "mine\n"


def session_at(url):
    return re.search(r'class="session">"(.+?)"', httpx.get(url).text)[1]


def test_only_its_own_page_may_correct(job, urls):
    job(urls[:1])
    with served("out.jsonl") as url:
        body = {"session": session_at(url), "text": "Hinge"}
        tries = [({"origin": "http://example.org"}, {}), ({"host": "example.org"}, {}), ({}, {"session": "old"})]
        statuses = [
            httpx.post(f"{url}/correct", json=body | more, headers=headers).status_code for headers, more in tries
        ]
    assert statuses == [403, 403, 409] and "Hinge" not in Path("out.jsonl.job").read_text()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_review_loses_no_correction(job, site, stop):
    job(urls := offers(site, 3), output="out.csv")
    command, saved = [sys.executable, "-m", "leadrope", "review", "out.csv"], []

    def keep_correcting(url):
        with suppress(httpx.TransportError), httpx.Client(base_url=url) as client:
            body = {"session": session_at(url), "column": 1}
            for number in count():
                client.post("/correct", json=body | {"text": str(number)}).raise_for_status()
                saved.append(number)
                client.post("/write", json=body).raise_for_status() if number % 2 else None

    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://\S+", process.stderr.readline())[0]
            (thread := threading.Thread(target=keep_correcting, args=(url,))).start()
            eventually(lambda: len(saved) > 10)
        finally:
            process.send_signal(stop)
            process.communicate()
    thread.join()
    if stop == signal.SIGKILL:
        job(urls, output="out.csv")
    assert process.returncode in (0, -signal.SIGKILL) and PRICES["out.csv"]()[0] - saved[-1] in (0, 1)


def test_a_correction_that_was_cut_off_costs_no_other(job, site):
    job(offers(site, 2))
    with reviewing(Path("out.jsonl")) as review:
        review.correct(review.cell(0, 0, 1), "0.25")
        review.correct(review.cell(1, 0, 1), "1.25")
        as_killed = {name: Path(name).read_bytes() for name in ("out.jsonl", "out.jsonl.job")}
    for cut in (0, 1, 200):
        Path("out.jsonl").write_bytes(as_killed["out.jsonl"])
        Path("out.jsonl.job").write_bytes(as_killed["out.jsonl.job"][: -cut or None])
        with reviewing(Path("out.jsonl")):
            assert PRICES["out.jsonl"]() == [0.25, 11.5 if cut else 1.25]
