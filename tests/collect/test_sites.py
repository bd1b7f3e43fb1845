"""The model reads a site's first pages, and rules read the rest."""

import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from jobs import FIELDS, fetched, lines
from leadrope.collect.extraction.interview import Interview
from leadrope.collect.extraction.templates import Template
from leadrope.errors import DefinitionError, JobError
from oracle import oracle
from servers import eventually

FILLER = "".join(f"<p>Our terms, clause {n}: we send all goods by sea.</p>" for n in range(100))


def page(n, more="", price=None):
    price = f"<b>Price:</b> ${n}.50" if price is None else price
    return f'<title>Part {n}</title><h1>Part {n}</h1><p class="cost">{price}</p>{more}<div>{FILLER}</div>'


def other_page(n):
    return f"<main><section><h2>Gear {n}</h2><ul><li>Code 7<li><em>Price: ${n}.50</em></ul></section></main>"


def save(pages, first=0):
    Path("pages").mkdir(exist_ok=True)
    for number, html in enumerate(pages, first):
        Path(f"pages/{number:03}.html").write_text(html)


def data(done):
    return {int(Path(row.source).stem): row.data for row in done}


def test_later_pages_cost_no_model_but_for_a_sample(job):
    save(map(page, range(60)))
    done = job("pages", model=(model := oracle()))
    assert data(done) == {n: {"title": f"Part {n}", "price": n + 0.5} for n in range(60)}
    assert len(model.backend.pages) == 4 and not done.doubtful
    assert all(row.evidence["price"].quote == f"{row.data['price']}0" for row in done)
    assert done.usage.output_tokens > 0 and job("pages").usage.prompt_tokens == 0


def test_what_a_sites_pages_share_is_left_out(job):
    save(map(page, range(3)))
    job("pages", model=(model := oracle()), limit=3)
    assert all("clause 30" not in shown for shown in model.backend.pages[1:])


def test_a_folder_of_two_sites(job):
    save(page(n) if n % 2 else other_page(n) for n in range(30))
    done = job("pages", model=(model := oracle()))
    assert [one["price"] for _, one in sorted(data(done).items())] == [n + 0.5 for n in range(30)]
    assert len(model.backend.pages) == 6


def test_the_rules_are_kept_for_a_refresh_and_not_for_another_job(job):
    save(map(page, range(6)))
    job("pages")
    assert '"place": "html > body > p.cost"' in Path("out.jsonl.rules").read_text()
    assert job("pages", refresh=True).usage.prompt_tokens == 0
    Path("out.jsonl").unlink()
    assert job("pages", "price:int").usage.prompt_tokens > 0


def test_a_page_that_does_not_fit_goes_to_the_model(job):
    save(map(page, range(6)))
    job("pages")
    save([page(6, price="Ask us"), page(7, "<div><i>Price: $3.00</i></div>", price="")], 6)
    assert [data(job("pages"))[n]["price"] for n in (6, 7)] == [None, 3]


def test_a_field_that_the_first_pages_lack_is_still_found(job):
    save(map(page, range(6)))
    job("pages", "title, colour")
    save([page(6), page(7, "<p>Colour: red</p>")], 6)
    done = job("pages", "title, colour", model=(model := oracle()))
    assert [data(done)[n]["colour"] for n in (6, 7)] == [None, "red"] and len(model.backend.pages) == 1


def test_a_site_that_changes_is_learnt_again(job):
    save(map(page, range(6)))
    job("pages")
    save((page(n, f"<address>Price: ${n}.50</address>", price="Free delivery") for n in range(6, 26)), 6)
    done = job("pages", model=(model := oracle()))
    assert all(one["price"] == n + 0.5 for n, one in data(done).items()) and len(model.backend.pages) <= 12


def test_the_other_pages_overrule_one_misreading(job, monkeypatch):
    def as_a_slow_model(self, page, fields, read, findings=Template.findings, **options):
        """While a real one reads, the other pages arrive."""

        def read_later():
            eventually(lambda: self._waiting + self._being_read + self.rules.pages_read >= 6)
            return read()

        return findings(self, page, fields, read_later, **options)

    monkeypatch.setattr(Template, "findings", as_a_slow_model)
    save(page(n, "<p>Was $99.00</p>") for n in range(6))
    model = oracle(*({"title": f"Part {n}", "price": 99 if n == 1 else n + 0.5} for n in range(6)))
    done = job("pages", model=model)
    assert all(one["price"] == n + 0.5 for n, one in data(done).items())


def test_choices_and_lists_are_learnt(job):
    notices, tags = {True: "Ready to ship", False: "Sold out"}, [["a1", "b2"], ["c3"], ["d4", "e5", "f6"]]
    known = [{"title": f"Part {n}", "in_stock": n % 2 == 0, "tags": tags[n % 3]} for n in range(20)]
    save(
        page(n, f"<div class=state>{notices[one['in_stock']]}</div><ul><li>{'<li>'.join(one['tags'])}</ul>")
        for n, one in enumerate(known)
    )
    model = oracle(*(one | {"in_stock_quote": notices[one["in_stock"]]} for one in known))
    assert data(job("pages", "title, in_stock:bool, tags:list", model=model)) == dict(enumerate(known))
    assert len(model.backend.pages) <= 6


def test_a_file_that_holds_no_rules_is_left_alone(job):
    save([page(0)])
    Path("out.jsonl.rules").write_text("mine")
    with pytest.raises(JobError, match="does not hold a job's rules"):
        job("pages")
    assert Path("out.jsonl.rules").read_text() == "mine"


def test_stored_rules_are_used(job):
    shutil.copytree(Path(__file__).parents[1] / "stored" / "job-3", ".", dirs_exist_ok=True)
    save([page(9)], 9)
    done = job("pages")
    assert data(done)[9] == {"title": "Part 9", "price": 9.5} and (done.rows, done.usage.prompt_tokens) == (4, 0)


def listing(numbers, link="/{}"):
    cards = (
        f'<div class="card"><a href="/cart">Buy</a> <h3><a href="{link.format(n)}">Part {n}</a></h3></div>'
        for n in numbers
    )
    return f"<p>From $1</p>{''.join(cards)}"


def knowing(count):
    model = oracle(*({"title": f"Part {n}", "price": n + 0.5} for n in range(count)))
    return {"model": model, "many": True, "details": True}


def test_each_item_is_joined_with_its_own_page(job, site, urls):
    site.routes |= {"/all": listing(range(6)), "/5": lambda request: request.reply("", 500)}
    done = job(f"{site.url}/all", **knowing(6))
    assert [(row.item, row.data["price"]) for row in done] == [*((n + 1, n + 0.5) for n in range(5)), (6, None)]
    assert next(iter(done)).evidence["price"].before.startswith(f"[{urls[0]}]")
    assert (done.doubtful, done.to_retry) == (1, 1) and "/cart" not in fetched(site)
    site.routes["/5"] = "<h1>Part 5</h1><p>Price: $5.50</p>"
    job(f"{site.url}/all", **knowing(6))
    assert [row["data"]["price"] for row in lines()] == [n + 0.5 for n in range(6)]
    with pytest.raises(JobError, match="with the details"):
        job(f"{site.url}/all", many=True)
    with pytest.raises(DefinitionError, match="needs `many`"):
        job(urls, details=True)


@pytest.fixture
def guessing(monkeypatch):
    """On an item of a listing, the model hesitates over the price."""
    record = Interview.record

    def hesitant(self, indent=""):
        found = record(self, indent)
        is_item = len(self.excerpt.text) < 60 and "Price" not in self.excerpt.text
        return {f: replace(one, confidence=0.7) if is_item and f.name != "title" else one for f, one in found.items()}

    monkeypatch.setattr(Interview, "record", hesitant)


def test_an_items_own_page_overrules_a_guess_and_guesses_do_not_keep_the_model_reading(job, site, guessing):
    site.routes |= {f"/{n}": f"<h1>Part {n}</h1><p>Price: ${n + 0.5}</p>" for n in range(20)} | {
        "/all": listing(range(20))
    }
    model = oracle(*({"title": f"Part {n}", "price": n + 0.5} for n in range(20)))
    replies = model.backend._replies

    def erratic(page, said):  # For every other item, it takes the part's number for its price.
        number = int(re.findall(r"Part (\d+)", page)[0])
        return [f" {number},\n"] * (said.endswith('"price":') and "Price" not in page and number % 2) + replies(
            page, said
        )

    model.backend._replies = erratic
    done = job(f"{site.url}/all", model=model, many=True, details=True)
    assert [row.data["price"] for row in done] == [n + 0.5 for n in range(20)]
    assert not any("Part 15" in page and "Part 14" not in page for page in model.backend.pages)


def test_an_item_does_not_give_one_fields_words_for_another(job, site, guessing):
    site.routes["/all"] = listing(range(6))
    model = oracle(*({"title": f"Part {n}", "sku": f"Part {n}"} for n in range(6)))
    assert {row.data["sku"] for row in job(f"{site.url}/all", "title, sku", model=model, many=True)} == {None}


@pytest.mark.parametrize(("link", "price"), [("{:03}.html", 0.5), ("../pages/../{:03}.html", None), ("a%00", None)])
def test_a_saved_listing_leads_only_to_its_own_folder(job, link, price):
    save(map(page, range(2)))
    shutil.copy("pages/000.html", "000.html")
    Path("pages/all.html").write_text(listing(range(2), link))
    assert next(iter(job("pages/all.html", FIELDS, **knowing(2)))).data["price"] == price


def test_a_missing_row_does_not_give_the_next_ones_value(job):
    def facts(n, *names):
        return page(n, "<ul>" + "".join(f"<li><b>{name}:</b> <i>{name[::-1]} {n}</i>" for name in names) + "</ul>")

    save(facts(n, "Size", "Colour", "Maker") for n in range(5))
    job("pages", "title, colour")
    save([facts(5, "Size", "Maker")], 5)
    assert data(job("pages", "title, colour"))[5] == {"title": "Part 5", "colour": None}


@pytest.mark.parametrize(("fields", "is_whole"), [("band", True), ("band, album", False)])
def test_a_heading_that_the_model_cuts_by_meaning_is_whole_unless_the_rest_is_another_field(job, fields, is_whole):
    known = [
        {"band": f"Band {n}", "album": " ".join(f"{letter}{n}" for letter in "abcdefgh"[n:] + "xyz")} for n in range(6)
    ]
    save(f"<h1>{one['band']} {one['album']}</h1><p>$5</p>" for one in known)
    job("pages", fields, model=oracle(*known))
    bands = [one["band"] for _, one in sorted(data(job("pages", fields, model=oracle(*known), refresh=True)).items())]
    assert bands == [" ".join(one.values()) if is_whole else one["band"] for one in known]
