"""The review's page, and the report that shares its table."""

import re
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from browsing import assert_accessible
from jobs import save, table
from leadrope import cli
from oracle import oracle
from reviews import offer, offers, served
from servers import eventually

ARABIC = "iPhone هاتف جديد بشاشة كبيرة"
LONG = " ".join(f"word{n}" for n in range(90))
MARKUP = "</script><img src=x onerror=alert(1)>"


def column(page, number):
    return page.locator(f"#rows td:nth-child({number}) > div")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_reviewing_from_the_keyboard(job, site, page):
    urls = offers(site, 5)
    site.routes |= {f"/{n}": offer(n, more=f"<p>Due: 0{n}/09/2024</p>") for n in range(1, 5)}
    job([*urls, f"{site.url}/missing"], "title, price:float, due:date", "out.csv")
    chosen, press = page.locator("td:focus"), page.keyboard.press
    with served("out.csv") as url:
        page.goto(url)
        expect(button(page, "4 to check")).to_be_visible()
        press("n")
        expect(page.get_by_label("The page's text").locator("mark")).to_have_text("01/09/2024")
        expect(page.get_by_label("The page's text")).to_contain_text("Now $1.25")
        assert_accessible(page)
        press("c")
        expect(chosen).to_contain_text("2024-02-09")
        expect(button(page, "3 to check")).to_be_visible()

        press("ArrowLeft"), press("Enter"), page.keyboard.type("cheap"), press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("`price` takes a number")
        press("Escape"), press("Enter"), page.keyboard.type("9"), press("Enter")
        expect(chosen).to_have_text("9.0corrected")
        press("u")
        expect(chosen).to_have_text("12.5")
        press("Enter"), page.keyboard.type("2.25"), press("Enter")
        expect(page.locator("#evidence mark")).to_have_text("2.25")

        press("t")
        expect(page.locator("#outcome")).to_have_text("4 rows would change.")
        expect(page.locator("#changes tr").first).to_have_text(f"{urls[0]}10.50.25")
        assert_accessible(page)
        button(page, "Keep the rule").press("Enter")
        expect(column(page, 3)).to_have_text(["0.25", "1.25", "2.25", "3.25", "4.25", ""])
        expect(page.locator("#saved")).to_have_text("out.csv has all your corrections.")
        assert [row["price"] for row in table()] == ["0.25", "1.25", "2.25", "3.25", "4.25", ""]

        button(page, "Forget the rule…").click()
        expect(page.locator("#changes tr").first).to_have_text(f"{urls[0]}0.2510.5")
        button(page, "Forget the rule").click()
        expect(column(page, 3)).to_have_text(["10.5", "11.5", "2.25", "13.5", "14.5", ""])
        expect(button(page, "Forget the rule…")).to_be_hidden()
        eventually(lambda: table()[0]["price"] == "10.5")

        save([row | {"title": MARKUP} if row["title"] == "Part 4" else row for row in table()])
        page.reload()
        expect(column(page, 2).nth(4)).to_have_text(MARKUP)
    press("c")
    expect(page.get_by_role("alert")).to_contain_text("The review has stopped")


def test_sorting_searching_and_filtering_beyond_one_page(job, site, page):
    rows = "".join(f"<tr><td>Part {n}<td>{f'${n}.50' * (n != 7)}" for n in range(120))
    site.routes["/"] = f"<table><tr><th>Title<th>Price{rows}</table>"
    job(site.url, many=True, model=oracle(*({"title": f"Part {n}", "price": n + 0.5} for n in range(120))))
    with served("out.jsonl") as url:
        page.goto(url)
        expect(page.locator("#range")).to_have_text("1–100 of 120")
        page.keyboard.press("End")
        expect(page.locator("td:focus")).to_have_text("Part 119")
        button(page, "price").click(), page.locator("[aria-sort] button").click()
        expect(column(page, 3).first).to_have_text("119.5")
        button(page, "Next").click()
        expect(column(page, 2).last).to_have_text("Part 7")
        button(page, "1 with an empty field").click()
        expect(column(page, 2)).to_have_text(["Part 7"])
        page.get_by_label("Field to search").select_option("title")
        expect(page.locator("#range")).to_have_text("No rows")
        button(page, "120 rows").click()
        column(page, 2).first.click(), page.keyboard.type("/PART 10\n")
        expect(page.locator("td:focus")).to_have_text("Part 110")
        expect(column(page, 2)).to_have_text([f"Part {n}" for n in (*range(110, 99, -1), 10)])


def test_a_report_opened_as_a_file(job, site, urls, page, monkeypatch, capsys):
    Path("pages").mkdir()
    Path("pages/a #1.html").write_text(f"<meta charset=utf-8><h1>{ARABIC}</h1><p>Price: $2</p>", encoding="utf-8")
    site.routes |= {"/1": f"<h1>{LONG}</h1>", "/2": f"<h1>{MARKUP.replace('<', '&lt;')}</h1><p>Price: 1.299</p>"}
    sources = ["pages", *urls[:3], f"{site.url}/missing"]
    job(sources, model=oracle({"title": ARABIC, "price": 2}), limit=1)
    job(sources)
    site.routes["/0"] = lambda request: request.reply("", 500)
    job(sources, refresh=True)
    monkeypatch.setattr("leadrope.collect.resume._change", lambda *_: None)  # The command cannot name a scripted model.
    options = ["--fields", "title, price:float", "-o", "out.jsonl", "--report", "report.html", "--limit", "0"]
    monkeypatch.setattr(sys, "argv", ["leadrope", "collect", *sources, *urls[3:], *options])
    with pytest.raises(SystemExit, match="0"):
        cli.main()
    printed = capsys.readouterr().err

    page.goto(Path("report.html").resolve().as_uri())
    expect(page.locator("#unfinished")).to_contain_text("3 sources left to collect")
    counts = ["5 rows", "1 to check", "1 with an empty field", "1 failed", "1 stale"]
    expect(page.locator("#filters button")).to_have_text([*counts, "0 gone", "0 corrected"])
    assert f"out.jsonl: {', '.join(counts)}." in printed and "3 sources left to collect" in printed
    expect(page.locator("#evidence p:has(mark)")).to_have_attribute("dir", "rtl")
    assert_accessible(page)
    with page.expect_popup() as opened:
        page.get_by_role("link", name="a #1.html").click()
    expect(opened.value.locator("h1")).to_have_text(ARABIC)

    for search, value in ("word0", LONG), ("onerror", MARKUP):
        page.get_by_label("Search", exact=True).fill(search)
        expect(page.locator("#value")).to_have_text(value)
        expect(page.locator("#evidence mark")).to_have_text(value)
    page.get_by_label("Search", exact=True).fill("")
    button(page, "1 stale").click()
    expect(page.locator("#rows tr")).to_have_text(re.compile("stalePart 00.5"))
    expect(page.locator("#problem")).to_have_text(re.compile("Stale.*HTTP 500"))
    assert page.locator("img, textarea").count() == 0
