"""A job loses, doubles and leaks nothing, whatever is done to its files and sources between two runs."""

import gzip
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import samples
from jobs import disk_full_for, fetched, lines, parts, product, save, table, titles
from leadrope.collect.outputs.reformatting import compare
from leadrope.errors import JobError, UsageError
from oracle import oracle


def everything_written():
    files = (file for file in Path().rglob("*") if file.is_file() and file.name != "list.csv")
    return b" ".join(
        (gzip.decompress if file.suffix == ".page" else bytes)(file.read_bytes()) for file in files
    ).decode()


def test_a_password_goes_to_its_host_and_is_written_nowhere(job, site, other_site, urls, caplog):
    site.routes |= {
        "/0": product(0, '<a href="/1">More</a><!-- http://ann:hunter2@example.org -->'),
        "/2": lambda r: r.reply("", 302, location=other_site.url),
    }
    secret = site.url.replace("//", "//ann:hunter2@")
    Path("list.csv").write_text(f"url,mirror\n{secret}/0,{secret}/m\n{secret}/2,\n{secret}/404,\nhtp{secret[4:]}/3,")
    done = job("list.csv", follow=1, report="report.html", allow_hosts=["127.0.0.1"], column="url")
    assert sorted(row.source for row in done if row.data) == urls[:2]
    assert "hunter2" not in everything_written() + caplog.text
    assert {request.headers["authorization"] for request in site.requests} == {"Basic YW5uOmh1bnRlcjI="}
    assert {request.headers["authorization"] for request in other_site.requests} == {None}
    with pytest.raises(UsageError, match="two different logins"):
        job([f"{secret}/0", f"{secret.replace('ann', 'bob')}/1"])


def test_a_job_of_version_1_loses_its_passwords_and_keeps_its_rows(job):
    for file in (Path(__file__).parents[1] / "stored" / "job-1").iterdir():
        Path(file.name).write_bytes(file.read_bytes().replace(b"//127", b"//ann:hunter2@127"))
    done = job("http://ann:hunter2@127.0.0.1:9/1", limit=0)
    assert (done.rows, done.left) == (2, 0) and "hunter2" not in everything_written()


@pytest.mark.parametrize("move", ["renamed", "copied", "renamed and edited", "sources renamed", "output moved"])
@pytest.mark.parametrize("absolute", [False, True])
def test_a_moved_job_has_every_row_once(job, tmp_path, move, absolute):
    def run(pages, output, **options):
        return job(Path(pages).absolute() if absolute else pages, output=output, **options)

    Path("a/pages").mkdir(parents=True)
    for number in (1, 2):
        Path(f"a/pages/{number}.html").write_text(product(number))
    run("a/pages", "a/out.jsonl")
    shutil.copytree("a", "b") if move == "copied" else Path("a").rename("b") if move.startswith("renamed") else None
    if move == "renamed and edited":
        Path("b/pages/1.html").write_text(product(1, "<p>New</p>"))
    if move == "output moved":
        Path("b").mkdir()
        for file in Path("a").glob("out.*"):
            file.rename(f"b/{file.name}")
    pages = (
        Path("a/pages").rename("a/saved")
        if move == "sources renamed"
        else "a/pages"
        if move == "output moved"
        else "b/pages"
    )
    output = "a/out.jsonl" if move == "sources renamed" else "b/out.jsonl"
    assert run(pages, output).visited == (move == "renamed and edited") and titles(output) == parts(1, 2)
    assert all(Path(row["source"]).exists() for row in lines(output))
    assert run(pages, output, refresh=True).visited == 2 and titles(output) == parts(1, 2)


def test_other_files_of_the_same_names_are_not_taken_for_moved_ones(job):
    for number, month in enumerate(["may", "june"]):
        Path(month).mkdir()
        Path(month, "a.html").write_text(product(number))
        job(month)
        shutil.rmtree(month)
    assert titles() == parts(0, 1)


@pytest.mark.parametrize(
    "now",
    [
        lambda request: request.reply("", 404),
        "<p>Sorry, there is nothing here any more, so please try our other pages instead.</p>",
    ],
)
def test_a_refresh_keeps_the_data_of_a_page_that_is_gone(job, site, urls, now):
    job(urls[:2], "price:float")
    before = lines()[0]
    site.routes[before["source"].removeprefix(site.url)] = now
    for _ in range(2):
        assert job(urls[:2], "price:float", refresh=True, report="report.html").gone == 1
    [gone] = (row for row in lines() if row["status"] == "gone")
    assert (gone["data"], gone["fetched_at"]) == (before["data"], before["fetched_at"])
    assert (
        gone["error"].startswith(f"gone since {datetime.now(UTC).year}")
        and "gone since" in Path("report.html").read_text()
    )
    site.routes |= {"/0": product(7), "/1": product(8)}
    assert job(urls[:2], "price:float", refresh=True).gone == 0


@pytest.mark.parametrize(
    ("line", "old", "new"),
    [
        (0, '"many"', '"more": 1, "many"'),
        (2, '"rows"', '"rose"'),
        (2, '"key"', '"id"'),
        (2, '"status"', '"state"'),
        (2, '"position": 1', '"position": "first"'),
    ],
)
def test_a_changed_record_gets_a_message(job, urls, line, old, new):
    job(urls[:1])
    texts = Path("out.jsonl.job").read_text().splitlines(keepends=True)
    texts[line] = texts[line].replace(old, new)
    Path("out.jsonl.job").write_text("".join(texts))
    with pytest.raises(JobError, match=r"out\.jsonl\.job` has been changed"):
        job(urls)
    assert Path("out.jsonl.job").read_text() == "".join(texts)


def test_a_null_from_a_pdf_with_scanned_pages_is_doubtful(job, caplog):
    Path("a.pdf").write_bytes(samples.pdf("Title: Part 1", samples.DRAWING, samples.DRAWING))
    [row] = job("a.pdf")
    assert row.evidence["price"].doubtful and "2 of its 3 pages" in caplog.text


def test_a_csv_that_was_only_saved_again_is_as_before(job, site, urls):
    site.routes["/0"] = "<h1>東京 Café</h1><p>Price: $1.50</p><p>ISBN: 9780306406157</p><p>Due: 2024-03-25</p>"
    options = {"schema": "title, price:float, isbn, due:date", "output": "out.csv"}
    job(urls[:1], **options)
    [row] = table()
    save([row | {"isbn": "9,78031E+12", "isbn_quote": "9,78031E+12", "due": "25.03.2024", "due_quote": "25.03.2024"}])
    job(urls[:2], **options)
    assert table()[0] == row and (row["isbn"], row["due"], len(table())) == ("9780306406157", "2024-03-25", 2)


def test_edits_last_through_new_rows_and_a_refresh(job, site, urls):
    job(urls[:4], output="out.csv")
    first, second, _, fourth = (row | {"checked": ""} for row in table())
    own = dict.fromkeys(first, "") | {"title": "By hand"}
    save([fourth | {"checked": "=C2*1.2"}, second | {"price": "9.25"}, first | {"title": "Mended"}, own])
    job(urls[:5], output="out.csv")
    site.routes |= {f"/{n}": product(n + 10) for n in range(2, 6)}
    expected = [
        ("Mended", "0.5", ""),
        ("Part 1", "9.25", ""),
        ("Part 3", "3.5", "=C2*1.2"),
        ("Part 4", "4.5", ""),
        ("By hand", "", ""),
    ]
    assert [(row["title"], row["price"], row["checked"]) for row in table()] == expected
    for _ in range(2):
        job(urls[:5], output="out.csv", refresh=True)
    expected[:4] = (
        ("Mended", "0.5", ""),
        ("Part 1", "9.25", ""),
        ("Part 13", "13.5", "=C2*1.2"),
        ("Part 14", "14.5", ""),
    )
    assert [(row["title"], row["price"], row["checked"]) for row in table()] == expected


def test_rows_that_came_while_the_csv_was_open_are_not_taken_for_deleted(job, site, urls):
    job(urls[:2], output="out.csv")
    opened = table()
    job(urls[:4], output="out.csv")
    save([opened[0] | {"title": "Mended"}, opened[1]])
    fetched(site)
    job(urls[:4], output="out.csv")
    assert [row["title"] for row in table()] == ["Mended", *parts(1, 2, 3)] and not fetched(site)


def test_a_new_line_for_a_known_source_reaches_an_edited_csv(job, urls):
    Path("list.csv").write_text(text := f"url,who\n{urls[0]},Ann\n{urls[1]},Bob")
    job("list.csv", output="out.csv")
    save([row | {"title": "Mended"} for row in table()])
    Path("list.csv").write_text(f"{text}\n{urls[0]},Cy")
    job("list.csv", output="out.csv")
    assert [(row["who"], row["title"]) for row in table()] == [("Ann", "Mended"), ("Cy", "Mended"), ("Bob", "Mended")]


def test_a_refresh_marks_a_deleted_file_and_a_page_that_only_apologises(job, site, urls):
    Path("pages").mkdir()
    for number in (1, 2):
        Path(f"pages/{number}.html").write_text(product(number))
    job(["pages", urls[0]])
    Path("pages/1.html").unlink()
    site.routes["/0"] = "<h1>Sorry, this product is no longer available</h1>"
    assert job(["pages", urls[0]], refresh=True).gone == 2 and titles() == parts(0, 1, 2)


def test_a_swapped_day_and_month_is_an_edit(job, site, urls):
    site.routes |= {f"/{n}": product(n, f"<p>Due: 2024-03-{day}</p>") for n, day in enumerate(["04", "25", "26"])}
    options = {"schema": "title, price:float, due:date", "output": "out.csv"}
    job(urls[:3], **options)
    save([row | {"due": day} for row, day in zip(table(), ["03/04/2024", "25/03/2024", "26/03/2024"], strict=True)])
    job(urls[:3], **options)
    assert [row["due"] for row in table()] == ["2024-04-03", "2024-03-25", "2024-03-26"]


def test_an_edit_stays_with_its_item_when_a_listing_changes(job, site):
    def listing(*numbers, cents=50):
        rows = "".join(
            f"<div class=card><h2 class=title>Part {n}</h2><p class=price>${n}.{cents}</p></div>" for n in numbers
        )
        site.routes["/"] = f"<main>{rows}</main>"
        model = oracle(*({"title": f"Part {n}", "price": n + cents / 100} for n in numbers))
        job(site.url, output="out.csv", many=True, refresh=True, model=model)

    listing(1, 2, 3)
    save([row | {"note": f"on {row['title']}" * (row["title"] != "Part 3")} for row in table()])
    listing(7, 8, 2, cents=75)
    assert [(row["title"], row["note"]) for row in table()] == [
        ("Part 7", ""),
        ("Part 8", ""),
        ("Part 2", "on Part 2"),
        ("Part 1", "on Part 1"),
    ]


@pytest.mark.parametrize(
    ("written", "saved", "is_edit"),
    [
        *(("0306406152", "306406152", False), ("12.0", "12", False)),
        *(("true", "WAHR", False), ("'=1+1", "=1+1", False), ("15%", "15.00%", False), ("1-2", "02-Jan", False)),
        *(("10:30", "10:30:00 AM", False), ("March 2024", "Mar-24", False), ("2024-03-25", "25-Mar-24", False)),
        *(("2024-03-25T14:05:00", "25/03/2024 14:05", False), ("12345678901234567", "12345678901234500", False)),
        *(("0.123456789012", "0.123456789", False), ("1,299", "1299", False), ("a\r\nb", "a\nb", False)),
        *(("9780306406157", "9780306406158", True), ("9780306406157", "9.79031E+12", True), ("12.5", "13", True)),
        *(("true", "FALSE", True), ("2024-03-04", "2024-04-03", True), ("2024-03-25", "26/03/2024", True)),
        *(("1299.0", "1.299", True), ("12345", "012345", True), ("5551 1234", "5551-9934", True)),
        *(("10-20", "20 - 10", True), ("2024-05-06T10:00:00+02:00", "2024-05-06T10:00:45+02:00", True)),
        *(("Rope", "rope", True), ("Rope", "", True), ("", "0", True), ("$5", "€5", True), ("1-2", "1-3", True)),
    ],
)
def test_what_is_an_edit(written, saved, is_edit):
    assert (compare(written, saved) == "edited") == is_edit


def test_rules_that_cannot_be_saved_stop_the_job_and_cost_no_row(job, urls):
    with disk_full_for("rules"), pytest.raises(JobError, match=r"out\.jsonl\.rules`: No space left"):
        job(urls)
    assert all(row["status"] == "ok" for row in lines())
    assert job(urls).errors == 0 and titles() == parts(*range(6))


def test_a_full_disk_spoils_no_copy_of_a_page(job, urls):
    job(urls[:1])
    before = {file: file.read_bytes() for file in Path("out.jsonl.pages").iterdir()}
    with disk_full_for("pages"):
        job(urls[:2], refresh=True)
    assert {file: file.read_bytes() for file in Path("out.jsonl.pages").iterdir()} == before


def test_a_job_leaves_no_lock_file(job, urls, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    job(urls[:1])
    assert not list(temporary.iterdir())
