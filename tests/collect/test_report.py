"""What a report says of its job. The review's tests open one in a browser."""

import json
import re
import shutil
from pathlib import Path

import pytest

from jobs import parts, product, titles
from leadrope.collect.journal import Journal


def left(report="report.html"):
    return json.loads(re.search(r'class="job">(.*)</script>', Path(report).read_text(encoding="utf-8"))[1])["left"]


@pytest.mark.parametrize("refresh", [False, True])
def test_an_interrupted_job_says_how_many_sources_are_left(job, urls, monkeypatch, refresh):
    job(urls if refresh else urls[:1], report="report.html")
    add, room = Journal.add, iter(range(2))

    def interrupted(self, entry):
        if next(room, None) is None:
            shutil.copy("report.html", "as_killed.html")
            raise KeyboardInterrupt
        add(self, entry)

    monkeypatch.setattr(Journal, "add", interrupted)
    with pytest.raises(KeyboardInterrupt):
        job(urls, report="report.html", refresh=refresh)
    assert (left("as_killed.html"), left()) == ((6, 4) if refresh else (5, 3))


def test_pages_that_links_lead_to_are_counted_as_left(job, site, urls):
    site.routes["/0"] = product(0, "".join(f'<a href="/{n}">More</a>' for n in range(6)))
    assert job(urls[0], follow=1, limit=2, report="report.html").left == left() == 4
    assert job(urls[0], follow=1, report="report.html").left == left() == 0


def test_our_own_outputs_are_not_collected(job, urls, caplog):
    Path("pages").mkdir()
    Path("pages/a.html").write_text(product(7))
    for report in ("pages/first.html", "pages/second.html", None):
        job(["pages", urls[0], *Path("pages").glob("*.html")], output="pages/out.jsonl", report=report)
    job(Path("pages").glob("*.html"), output="pages/out.jsonl", report="pages/first.html")
    assert titles("pages/out.jsonl") == parts(0, 7) and "Skipped" not in caplog.text
