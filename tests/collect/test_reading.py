"""What the model is shown of one page, and what becomes of what it writes."""

import json
import math
import random
from datetime import date

import pytest
from pydantic import BaseModel, Field

from jobs import shop
from leadrope.backends.backend import Piece
from leadrope.backends.output import Output
from leadrope.collect import collect
from leadrope.testing import ScriptedModel
from leadrope.text.durations import durations_in
from leadrope.text.locales import habits_of
from oracle import oracle
from samples import docx, pdf

ITEMS = [(f"Brass Lantern {n}", n + 0.25) for n in range(1, 201)]
FILLER = "".join(f"<p>The tide came in for time number {n}, and then went out.</p>" for n in range(2000))


@pytest.fixture
def read(tmp_path):
    def read(content, schema, name="page.html", model=None, **options):
        (file := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        output = tmp_path / f"{len(list(tmp_path.iterdir()))}.jsonl"
        return list(collect(file, schema, output=output, model=model or oracle(), progress=False, **options))

    return read


@pytest.mark.parametrize(
    "markup",
    [
        "<p>Weight: 1,5 kg</p>",
        "<dl><dt>Weight</dt><dd>1.5</dd></dl>",
        "<table><tr><th>Height</th><th>Weight</th></tr><tr><td>9</td><td>1.5</td></tr></table>",
        '<aside><span class="weight">1.5</span></aside>',
        '<form><b data-weight="1.5">Buy</b></form>',
        '<meta itemprop="weight" content="1.5">',
        '<meta property="product:weight" content="1.5">',
        '<script type="application/ld+json">{"@type": "Product", "weight": {"value": 1.5}}</script>',
        '<script type="application/ld+json">/*<![CDATA[*/ {"weight": 1.5} /*]]>*/</script>',
        '<script type="application/json">{"props": {"item": {"weight": 1.5}}}</script>',
        "<p>We made 12 of them, each with a weight of 1.5 kg.</p>",
    ],
    ids=range(11),
)
def test_a_long_page_is_searched_for_each_field(read, markup):
    model = oracle({"title": "Lamp", "weight": 1.5})
    [row] = read(shop(f"<h1>Lamp</h1>{FILLER}{markup}"), "title, weight:float, depth:float", model=model)
    assert row.data == {"title": "Lamp", "weight": 1.5, "depth": None}
    assert row.evidence["weight"].quote in markup and row.evidence["depth"].quote is None
    assert len(model.backend.pages[0]) <= model.policy.page_bytes + 100


def test_the_model_can_only_write_what_the_page_has(read, noise):
    body = '<h1>Lamp</h1><p>made in "Oslo" by hand, 2 of 7, on 3 May 2020</p>'
    [row] = read(body, "maker, size:S|M, count:int, made:date, tags:list", model=noise)
    assert row.status == "ok" and row.data["size"] in ("S", "M", None)
    assert row.data["count"] in (2, 7, 3, 2020, None) and row.data["made"] in ("2020-05-03", None)
    for text in filter(None, [row.data["maker"], *(row.data["tags"] or ())]):
        assert text in 'Lamp made in "Oslo" by hand, 2 of 7, on 3 May 2020'


def test_what_is_struck_out_is_not_shown(read):
    model = oracle({"title": "Czajnik", "price": 1299})
    [row] = read(shop("<h1>Czajnik</h1><del>1.499,00 zł</del> <b>1.299,00 zł</b>", "pl"), "price:float", model=model)
    assert (row.data, row.evidence["price"].quote) == ({"price": 1299}, "1.299,00")
    assert "1.499" not in model.backend.pages[0]


@pytest.mark.parametrize(
    ("markup", "field", "value", "quote"),
    [
        ('<meta itemprop="time" content="PT1H25M">', "time:int (in minutes)", 85, "PT1H25M"),
        ("<p>Time: 1 hr and 30 mins</p>", "time:float (in hours)", 1.5, "1 hr and 30 mins"),
        ("<p>$24<sup>99</sup></p>", "price:float", 24.99, "24 99"),
        ("<p>Signed on 9 May 2007.</p>", "signed (as YYYY-MM-DD)", "2007-05-09", "9 May 2007"),
        ('<img src="/blank.gif" data-src="https://x.org/a.jpg">', "image:url", "https://x.org/a.jpg", None),
        ("<p>Height: 6'2\" tall</p>", "height", "6'2” tall", "6'2\" tall"),
    ],
)
def test_code_converts_what_the_model_picks(read, markup, field, value, quote):
    name = field.partition(":")[0].split()[0]
    [row] = read(f"<h1>Lamp</h1><p>$5</p>{markup}", field, model=oracle({"title": "Lamp", name: value}))
    assert (row.data[name], row.evidence[name].quote) == (quote if name == "height" else value, quote or value)


def test_an_address_may_run_over_lines(read):
    model = oracle({"address": "1 Quay", "town": "Mill Lane, Bergen"})
    [row] = read("<h1>Shop</h1><p>1 Quay<br>Mill Lane<br>Bergen<br>$5</p>", "town", model=model)
    assert (row.data["town"], row.evidence["town"].quote) == ("Mill Lane Bergen", "Mill Lane\nBergen")


def test_a_long_text_is_given_whole_though_the_model_reads_and_writes_only_its_start(read):
    paragraphs = [" ".join(f"Word{n} of paragraph {number}." for n in range(60)) for number in range(4)]
    model = oracle({"title": "Lamp", "body": paragraphs[0][: paragraphs[0].index(" Word40")]})
    [row] = read(shop("<h1>Lamp</h1><div><p>" + "<p>".join(paragraphs) + "</div>"), "body", model=model)
    assert row.data["body"] == "\n".join(paragraphs)


def test_a_judgement_and_a_summary_cite_their_grounds(read):
    grounds = "_quote"
    known = {"title": "Lamp", "in_stock": False, "gist": "A lamp that is gone."}
    model = oracle(known | {f"in_stock{grounds}": "Sold out", f"gist{grounds}": "Lamp"})
    [row] = read("<h1>Lamp</h1><p>$5</p><p>Sold out</p>", "title, in_stock:bool, gist:summary", model=model)
    assert row.data == known and [one.quote for one in row.evidence.values()] == ["Lamp", "Sold out", "Lamp"]


def test_many_fields_are_read_in_turns(read):
    known = {f"part{n}": f"value {n}" for n in range(30)}
    [row] = read("".join(f"<p>{key}: {value}" for key, value in known.items()) + "<p>$5", ",".join(known))
    assert row.data == known


def test_doubtful_cut_and_disallowed_values_are_marked(read):
    class Seller(BaseModel):
        town: str = Field(max_length=4)

    class Offer(BaseModel):
        due: date
        count: int = Field(le=10)
        seller: Seller
        tags: list[str]

    body = "<p>Due: 01/02/2024</p><p>Count: 12</p><p>Seller town: Bergen</p><h2>Tags</h2><ul><li>old<li>brass</ul>"
    known = {"due": "01/02/2024", "count": 12, "seller.town": "Bergen", "tags": ["old", "brass"]}
    [row] = read(shop(body), Offer, model=oracle(known))
    assert row.data == {"due": "2024-01-02", "count": None, "seller": {"town": "Berg"}, "tags": ["old", "brass"]}
    assert row.evidence["due"].doubtful and row.evidence["seller.town"].cut
    assert row.value("tags.1") == row.evidence["tags.1"].quote == "brass"


LISTINGS = {
    "cards": lambda items: (
        "".join(f'<div class="c"><h3>{n}</h3><s>$999</s><b>${p}</b></div>' for n, p in items) + "<div>Load more</div>"
    ),
    "grid": lambda items: "".join(
        "<div>" + "".join(f"<div><a>{n}</a> <i>{p} €</i></div>" for n, p in items[at : at + 4]) + "</div>"
        for at in range(0, len(items), 4)
    ),
    "table": lambda items: (
        "<table><tr><th>Price<th>Name" + "".join(f"<tr><td>{p}<td>{n}" for n, p in items) + "</table>"
    ),
    "lines": lambda items: "<ul>" + "".join(f"<li>{n} — ${p}" for n, p in items) + "</ul>",
    "headings": lambda items: "<main>" + "".join(f"<h2>{n}</h2><p>Price: {p}</p>" for n, p in items) + "</main>",
    "json-ld": lambda items: (
        '<h1>All</h1><script type="application/ld+json">'
        + json.dumps({"itemListElement": [{"item": {"name": n, "offers": {"price": p}}} for n, p in items]})
        + "</script>"
    ),
}


@pytest.mark.parametrize("count", [20, 200])
@pytest.mark.parametrize("layout", LISTINGS)
def test_a_listing_gives_every_row(read, layout, count):
    model = oracle(*({"name": name, "price": price} for name, price in ITEMS))
    rows = read(shop(LISTINGS[layout](ITEMS[:count])), "name, price:float, isbn", many=True, model=model)
    assert [(row.item, *row.data.values()) for row in rows] == [
        (n, *item, None) for n, item in enumerate(ITEMS[:count], 1)
    ]
    assert len(model.backend.pages) < 9


def test_a_listing_can_be_a_field(read):
    item = {"properties": {"name": {"type": "string"}, "price": {"type": "number"}}}
    schema = {"properties": {"title": {}, "products": {"type": "array", "items": item}}}
    model = oracle(*({"name": name, "price": price, "title": "All"} for name, price in ITEMS))
    [row] = read(shop("<h1>All</h1>" + LISTINGS["cards"](ITEMS[:2])), schema, model=model)
    assert row.data == {"title": "All", "products": [{"name": name, "price": price} for name, price in ITEMS[:2]]}
    assert row.evidence["products.1.price"].quote == "2.25"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.md", "# Invoice\n\nCustomer: <b>Ida\nTotal: €1,215.00"),
        ("a.txt", "Customer: <b>Ida\r\nTotal: €1,215.00"),
        ("a.pdf", pdf("Customer: <b>Ida", "Total: 1,215.00")),
        ("a.docx", docx("Customer: &lt;b&gt;Ida", ("Item", "Total"), ("Rope", "1,215.00"))),
    ],
    ids=range(4),
)
def test_documents_are_read_as_pages_are(read, name, content):
    model = oracle({"customer": "<b>Ida", "total": 1215})
    assert read(content, "customer, total:float", name, model)[0].data == {"customer": "<b>Ida", "total": 1215}


def test_a_cell_that_spans_rows_is_in_each(read):
    boats = [("Puffin", "Orsay"), ("Gannet", "Orsay"), ("Skua", "Orsay"), ("Fulmar", "Hallin"), ("Petrel", "Hallin")]
    spans = {"Puffin": '<td rowspan="3">Orsay', "Fulmar": '<td rowspan="2">Hallin'}
    table = "".join(f"<tr>{spans.get(boat, '')}<td><a>{boat}</a><td>$5" for boat, _ in boats)
    known = [{"boat": boat, "island": island} for boat, island in boats]
    rows = read(f"<table><tr><th>Island<th>Boat<th>Fare{table}", "boat, island", many=True, model=oracle(*known))
    assert [row.data for row in rows] == known


def test_the_model_writes_each_line_of_a_long_invoice(read):
    known = [{"name": name, "price": price} for name, price in ITEMS[:150]]
    text = "Invoice 7\n" + "".join(f"{name} at {price}\n" for name, price in ITEMS[:150]) + "Total 9"
    assert [row.data for row in read(text, "name, price:float", "a.txt", oracle(*known), many=True)] == known


def test_lengths_of_time():
    draw = random.Random(0)
    for _ in range(200):
        hours, minutes = draw.randrange(1, 30), draw.randrange(1, 60)
        for language, form in (("en", "{} hours, {} min"), ("de", "{} Std. {} Minuten"), ("", "P0DT{}H{}M")):
            [found] = durations_in(f"({form.format(hours, minutes)})", habits_of(language))
            assert found.value == 3600 * hours + 60 * minutes
    assert [one.value for one in durations_in("5 mins, then 10 mins for 4 people", habits_of("en"))] == [300, 600]


def cards(count, card=lambda n: "card", price=lambda n: f"${n}.25", end="</div>"):
    return "".join(
        f'<div class="{card(n)}"><h3>Brass Lantern {n}</h3><b>{price(n)}</b>{end}' for n in range(1, count + 1)
    )


@pytest.mark.parametrize(
    ("body", "count", "unpriced"),
    [
        (cards(10, price=lambda n: "Sold out" if n in (5, 8) else f"${n}.25"), 10, (5, 8)),
        (cards(10, card=lambda n: "sale card" if n in (5, 8) else "card"), 10, ()),
        (cards(10, card=lambda n: "odd" if n % 2 else "even"), 10, ()),
    ],
    ids=["sold out", "on sale", "striped"],
)
def test_an_item_that_is_unlike_the_others_is_kept(read, body, count, unpriced):
    known = [{"name": name, "price": None if int(price) in unpriced else price} for name, price in ITEMS[:count]]
    assert [row.data for row in read(shop(body), "name, price:float", many=True, model=oracle(*known))] == known


def test_a_column_that_begins_empty(read):
    known = [{"name": name, "notes": f"Dented {price}" if price > 6 else None} for name, price in ITEMS[:12]]
    table = "".join(f"<tr><td>{one['name']}<td>$5<td>{one['notes'] or ''}" for one in known)
    rows = read(f"<table><tr><th>Name\x08<th>Price<th>Remarks{table}", "name, notes", many=True, model=oracle(*known))
    assert [row.data for row in rows] == known


def test_records_that_are_alike_or_cut_by_the_end_of_a_part(read):
    known = [{"name": name, "price": price} for name, price in [*ITEMS[:90]]]
    text = "".join(f"Item: {one['name']}\nMade of brass\nPrice: {one['price']}\n" for one in known)
    assert [row.data for row in read(text, "name, price:float", "a.txt", oracle(*known), many=True)] == known
    known = [{"name": name, "price": 5} for name in ("Rope", "Lamp", "Rope", "Rope", "Oar")]
    text = "; ".join(f"{one['name']} at 5" for one in known)
    assert [row.data for row in read(text, "name, price:float", "b.txt", oracle(*known), many=True)] == known


def test_a_list_keeps_a_member_that_the_page_repeats_and_is_doubtful_if_cut(read):
    tags = ["flour", "salt", "butter", "salt", "apples"]
    [row] = read(f"<p>$5</p><p>{', '.join(tags)}</p>", "tags:list", model=oracle({"first": "flour", "tags": tags}))
    assert row.data["tags"] == tags and not any(one.doubtful for one in row.evidence.values())
    tags = [f"Brass lantern of the size {n}" for n in range(190)]
    [row] = read(f"<p>$5</p><ul><li>{'<li>'.join(tags)}", "tags:list", model=oracle({"first": "$5", "tags": tags}))
    assert len(row.data["tags"]) < 190 and any(one.doubtful for one in row.evidence.values())


@pytest.mark.parametrize("time", ["1 1/2 hours", "1½ hours", "1:30", "1-2 hours"])
def test_a_time_that_code_cannot_read_is_doubtful(read, time):
    [row] = read(f"<p>$5</p><p>Time: {time}</p>", "minutes:int", model=oracle({"first": "Time", "minutes": 1}))
    assert row.evidence["minutes"].doubtful


def test_a_latin_word_among_chinese_ones(read):
    assert read("这是Apple公司的产品", "maker", "a.txt", oracle({"maker": "Apple"}))[0].data == {"maker": "Apple"}


def test_a_page_that_is_nested_too_deep_is_not_read_in_part(read):
    assert "nested" in read("<font>a" * 2500, "title")[0].error


def test_a_title_is_given_as_the_page_shows_it(read):
    model = oracle({"title": "Lamp | Ida's Chandlery"})
    assert read("<title>Lamp | Ida's Chandlery</title><h1>Lamp</h1><p>$5", "title", model=model)[0].data == {
        "title": "Lamp"
    }


@pytest.mark.parametrize(("verdict", "yes", "value"), [("Yes", 0.9, "Lamp"), ("No", 0.05, "Lamp"), ("No", 0.001, None)])
def test_a_value_that_the_model_denies_on_a_second_look(read, monkeypatch, verdict, yes, value):
    add = Output.add

    def with_odds(self, token, _):
        odds = {b"Lamp": (0.9, 0.1), b"No": (1 - yes, yes)}.get(token, (1, 1e-9))
        add(self, token, math.log(odds[0]), Piece("x", math.log(odds[1])))

    monkeypatch.setattr(Output, "add", with_odds)
    [row] = read("<h1>Lamp</h1><p>$5", "maker", model=ScriptedModel(' "Lamp",\n', verdict))
    assert (row.data["maker"], row.evidence["maker"].doubtful) == (value, verdict == "No")
