"""How quick the review and the report are on a large job: `python benchmarks/review_speed.py FOLDER [ROWS]`.

The scripted model collects a few generated pages from loopback, and the job is filled up with renumbered copies of one.
Needs Chromium. A time in the browser runs from the key or click to the next frame that shows its result.
"""

import json
import random
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import sync_playwright

from leadrope.collect import Row, collect
from leadrope.collect.copies import Copies
from leadrope.collect.journal import Entry, Journal, journal_of
from leadrope.collect.outputs.output import output_at
from leadrope.collect.outputs.report import write_report
from loopback import serving

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from oracle import oracle

FIELDS = "title, price:float, maker, code, due:date"


def offer(n: int) -> bytes:
    facts = f"<p class=a>Price: ${n}.50<p class=b>Now ${n}.25<p class=c>Maker: Acme {n}<p class=d>Code: X{n}"
    terms = "".join(f"<p>Our terms, clause {clause}: we send all goods by sea." for clause in range(100))
    return f"<h1>Braided lead rope {n}</h1>{facts}<p class=e>Due: 2024-03-25<div>{terms}".encode()


def build(output: Path, rows: int) -> None:
    with serving(offer) as site:
        urls = [f"{site}/{777770 + n}" for n in range(5)]
        collect(urls, FIELDS, output=output, model=oracle(), delay=0, progress=False)
    with closing(Journal(journal_of(output))) as journal:
        first, copies = next(journal.entries()), Copies(output)
        text, page = json.dumps(first.rows[0].as_json()), copies.get(first.pages[""])
        for position, number in enumerate(map(str, random.Random(0).sample(range(1, 700_000), rows - 5)), 6):
            row = Row.from_json(json.loads(text.replace("777770", number)))
            row.evidence["price"] = replace(row.evidence["price"], doubtful=position % 20 == 0)
            copy = copies.keep(row.source, page._replace(html=page.html.replace("777770", number), url=row.source))
            journal.add(Entry(row.source, position, [row], pages={"": copy}))
        journal.note("finished")
        output_at(output, journal.header.form).end(journal)


@contextmanager
def timed(name: str):
    start = time.perf_counter()
    yield
    print(f"{name}: {time.perf_counter() - start:.2f} s", flush=True)


def repeated(page, name: str, action: Callable[[int], object]) -> None:
    times = []
    for turn in range(6):
        start = time.perf_counter()
        action(turn)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        times.append(time.perf_counter() - start)
    print(f"{name}: median {median(times):.2f} s, most {max(times):.2f} s", flush=True)


def browse(page, url: str) -> None:
    def sort(name: str) -> Callable[[int], None]:
        return lambda _: page.locator("#headings").get_by_text(name).click()

    with timed("load the page"):
        page.goto(url, timeout=0)
        page.wait_for_selector("td:focus", timeout=0)
    repeated(page, "sort by text", sort("title"))
    repeated(page, "sort by number", sort("price"))
    repeated(page, "search", lambda turn: page.fill("#search", "" if turn == 5 else f"rope {turn + 1}"))
    repeated(page, "filter", lambda _: page.click("#filters [value=doubtful]"))
    page.locator("#rows td").nth(1).click()
    repeated(page, "next row's evidence", lambda _: (page.keyboard.press("ArrowDown"), shown(page, "#evidence p")))


def shown(page, selector: str, text: str = "") -> None:
    wait = "([selector, text]) => new Promise(done => { const look = () => "
    wait += "document.querySelector(selector)?.textContent.includes(text) ? done() : setTimeout(look, 5); look(); })"
    page.evaluate(wait, [selector, text])


def review(page, output: Path) -> None:
    def correct(turn: int) -> None:
        page.keyboard.press("Enter")
        page.keyboard.insert_text(f"Rope {turn}")
        page.keyboard.press("Enter")
        shown(page, "td:focus", f"Rope {turn}")

    with subprocess.Popen([sys.executable, "-m", "leadrope", "review", output], stderr=subprocess.PIPE) as server:
        try:
            with timed("start the review"):
                url = re.search(r"http://\S+", server.stderr.readline().decode())[0]
            browse(page, url)
            repeated(page, "save a correction", correct)
            print(f"the server's memory: {psutil.Process(server.pid).memory_info().rss / 1e6:.0f} MB")
            with timed("write the CSV"):
                page.click("#write")
                shown(page, "#saved", "has all")
            page.locator("td:has-text('Acme')").first.click()
            page.keyboard.press("t")
            with timed("try a rule on 2,000 pages"):
                shown(page, "#outcome", "on 2,0")
        finally:
            server.terminate()
            server.communicate()


def main(folder: str, rows: str = "100000") -> None:
    output, report = Path(folder, "shop.csv").resolve(), Path(folder, "shop.html").resolve()
    if not output.exists():
        build(output, int(rows))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        review(page, output)
        with closing(Journal(journal_of(output))) as journal, timed("write the report"):
            write_report(report, output, journal)
        print(f"the report: {report.stat().st_size / 1e6:.0f} MB")
        browse(page, report.as_uri())


if __name__ == "__main__":
    main(*sys.argv[1:])
