"""A correction teaches the site's rule."""

import json
import shutil
from pathlib import Path

import pytest

from jobs import disk_full_for
from leadrope.errors import JobError, UsageError
from leadrope.review import reviewing
from leadrope.review.teaching import Proposal, Withdrawal
from oracle import oracle
from reviews import offer, offers


def tried(trial):
    while not trial.is_complete:
        progress = trial.advance()
    return progress


def teach(text, column=1, place=0):
    with reviewing(Path("out.jsonl")) as review:
        review.correct(review.cell(0, place, column), text)
        progress = tried(proposal := Proposal(review, review.cell(0, place, column), 0))
        proposal.apply()
    return progress


def forget():
    with reviewing(Path("out.jsonl")) as review:
        progress = tried(withdrawal := Withdrawal(review, review.cell(0, 0, 1)))
        withdrawal.apply()
    return progress["tally"]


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


def test_rules_are_forgotten_newest_first(job, site):
    urls = offers(site, 5)
    site.routes |= {f"/{n}": offer(n, more=f"<p class=club>Members ${n}.75</p>") for n in range(5)}
    job(urls[:4])
    teach("0.25"), teach("0.75")
    assert forget() == {"changed": 3} and prices(job(urls)) == [0.75, 1.25, 2.25, 3.25, 4.25]
    assert forget() == {"changed": 3, "collected": 1} and prices(job(urls)) == [0.75, 11.5, 12.5, 13.5, 4.25]
    done = job(urls, refresh=True)
    assert (prices(done), done.corrected) == ([0.75, 11.5, 12.5, 13.5, 14.5], 1)
    with pytest.raises(UsageError, match="No rule has been taught for `price`"):
        forget()


@pytest.mark.parametrize(("file", "writes", "corrected"), [("rules", 0, 1), ("job", 1, 2)])
def test_a_full_disk_while_a_rule_is_kept_leaves_the_page_as_the_disk_is(job, site, file, writes, corrected):
    job(urls := offers(site, 4))
    with reviewing(Path("out.jsonl")) as review:
        review.correct(review.cell(0, 0, 1), "0.25")
        tried(proposal := Proposal(review, review.cell(0, 0, 1), 0))
        with disk_full_for(file, after=writes), pytest.raises(JobError, match="No space left"):
            proposal.apply()
        assert sum("cells" in row for row in json.loads(review.table())["rows"]) == corrected
        assert review.details(review.cell(0, 0, 1))["taught"] == ("taught" in Path("out.jsonl.rules").read_text())
    teach("0.25")
    assert prices(job(urls)) == [0.25, 1.25, 2.25, 3.25]


def test_a_taught_site_is_not_forgotten_to_make_room(job, site, other_site, monkeypatch):
    monkeypatch.setattr("leadrope.collect.extraction.sites._MAX_TEMPLATES", 2)
    job(urls := offers(site, 3))
    teach("0.25")
    job(others := offers(other_site, 3))
    Path("a.html").write_text(offer(7))
    job([*others, "a.html"])
    job(offers(other_site, 5))
    assert prices(job([*urls, offers(site, 4)[3]])).count(3.25) == 1
