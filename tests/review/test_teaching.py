"""A correction teaches the site's rule."""

import shutil
from pathlib import Path

import pytest

from leadrope.errors import UsageError
from leadrope.review import reviewing
from leadrope.review.teaching import Proposal
from oracle import oracle
from reviews import offer, offers


def teach(text, column=1, place=0):
    with reviewing(Path("out.jsonl")) as review:
        review.correct(review.cell(0, place, column), text)
        proposal = Proposal(review, review.cell(0, place, column), 0)
        while not proposal.is_complete:
            trial = proposal.advance()
        proposal.apply()
    return trial


def prices(done):
    return [row.data["price"] for row in done]


def test_the_rule_is_shown_before_it_changes_rows_and_then_reads_new_pages(job, site):
    urls = offers(site, 32)
    site.routes["/2"] = offer(2).replace("class=sale>Now", "class=sold>Was")
    job(urls[:30])
    with reviewing(Path("out.jsonl")) as review:
        review.correct(review.cell(3, 0, 1), "99")
        review.correct(review.cell(0, 0, 1), "0.25")
        rules, proposal = Path("out.jsonl.rules").read_text(), Proposal(review, review.cell(0, 0, 1), 0)
        assert proposal.advance()["changes"][0] == [urls[1], "11.5", "1.25"]
        with pytest.raises(UsageError, match="not yet been tried"):
            proposal.apply()
        assert proposal.advance()["tally"] == {"changed": 27, "unfit": 1, "contradicted": 1}
    assert job(urls[:30]).corrected == 2 and Path("out.jsonl.rules").read_text() == rules
    teach("0.25")
    expected = [0.25, 1.25, 12.5, 99, *(n + 0.25 for n in range(4, 32))]
    assert prices(job(urls)) == expected
    site.routes["/1"], expected[1] = offer(1, now=7.75), 7.75
    assert prices(job(urls, refresh=True)) == expected


def test_a_value_that_every_page_has_by_chance_is_not_the_one_taught(job):
    Path("pages").mkdir()
    for n in range(4):
        Path(f"pages/{n}.html").write_text("<header>Postage from $0.25</header>" + offer(n))
    Path("pages/other.html").write_text(
        "<main><div><h1>Gear</h1><ul><li><b>Price: $3.00</b><li>Now $1</ul></div></main>"
    )
    job("pages")
    assert teach("0.25")["choices"] > 1 and prices(job("pages")) == [0.25, 1.25, 2.25, 3.25, 3]


@pytest.mark.parametrize("details", [False, True])
def test_a_listing_is_taught_by_its_items_or_their_own_pages(job, site, details):
    offers(site, 4)
    cards = [f'<a href="/{n}"><b>Part {n}</b></a>' if details else offer(n).replace("h1", "h2") for n in range(4)]
    site.routes["/"] = "".join(f"<div class=card>{card}</div>" for card in [cards[0], "<i>Advert</i>", *cards[1:]])
    model = oracle(*({"title": f"Part {n}", "price": n + 10.5} for n in range(4)))
    options = {"many": True, "details": details, "model": model}
    assert prices(job(site.url, **options)) == [10.5, 11.5, 12.5, 13.5]
    assert teach("1.25", place=1)["tally"] == {"changed": 3}
    with reviewing(Path("out.jsonl")) as review:
        assert review.details(review.cell(0, 2, 1))["page"]["before"].endswith("Part 2\nPrice: $12.50\nNow $")
    for refresh in (False, True):
        assert prices(job(site.url, **options, refresh=refresh)) == [0.25, 1.25, 2.25, 3.25]


@pytest.mark.parametrize(
    ("text", "column", "lost", "message"),
    [
        ("77", 1, "", "No rule can find this value"),
        ("yes", 2, "", "cannot be taught a choice"),
        ("0.25", 1, "pages", "no copy of this page"),
        ("0.25", 1, "rules", "no rules for pages like this"),
    ],
)
def test_what_cannot_be_taught_says_why(job, site, text, column, lost, message):
    job(offers(site, 3), "title, price:float, new:bool")
    if lost:
        shutil.move(f"out.jsonl.{lost}", "elsewhere")
    with pytest.raises(UsageError, match=message):
        teach(text, column)
