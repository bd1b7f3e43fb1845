import json
import random
from datetime import date

import pytest
from pydantic import BaseModel, Field

from leadrope.collect import collect
from leadrope.collect.pages.links import links_on, next_page
from leadrope.collect.pages.page import Page
from leadrope.collect.pages.walls import Wall, wall_on
from leadrope.collect.schema import form_of
from leadrope.errors import DefinitionError
from leadrope.models import embedder
from oracle import oracle
from samples import docx, pdf

MENU = "<nav><ul>" + "".join(f'<li><a href="/{n}">Ropes {n}</a></li>' for n in range(40)) + "</ul></nav>"
ITEMS = [(f"Brass Lantern {n}", n + 0.25) for n in range(1, 201)]


def shop(body, language="en"):
    return f'<html lang="{language}"><title>Shop</title>{MENU}{body}<footer>Free delivery over $50</footer></html>'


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
        "<table><tr><td>Gewicht</td><td>1,5</td></tr></table>",
        "<table><tr><th>Height</th><th>Weight</th></tr><tr><td>9</td><td>1.5</td></tr></table>",
        '<aside><span class="weight">1.5</span></aside>',
        '<form><b data-weight="1.5">Buy</b></form>',
        '<meta itemprop="weight" content="1.5">',
        '<meta property="product:weight" content="1.5">',
        '<script type="application/ld+json">{"@type": "Product", "weight": {"value": 1.5}}</script>',
        "<p>Some tides.</p>" * 2000 + "<p>We made 12 of them, each with a weight of 1.5 kg.</p>",
    ],
    ids=range(10),
)
def test_a_value_is_found_wherever_the_page_keeps_it(read, markup):
    [row] = read(shop(f"<h1>Lamp</h1>{markup}"), "title, weight:float, depth:float")
    assert row.data == {"title": "Lamp", "weight": 1.5, "depth": None}
    assert row.evidence["weight"].quote in markup and row.evidence["depth"].quote is None


@pytest.mark.parametrize(
    ("label", "notice", "state"),
    [("Item no.", "Sold out", "OutOfStock"), ("Réf.", "Auf Lager", "InStock"), ("品番", "売り切れ", "OutOfStock")],
)
def test_shops_jargon(read, label, notice, state):
    page = shop(f"<h1>Lamp</h1><p>{notice}</p><dl><dt>{label}<dd>HW-49755</dl>")
    [row] = read(f"<meta charset=utf-8>{page}", "sku, availability:InStock|OutOfStock")
    assert row.data == {"sku": "HW-49755", "availability": state} and row.evidence["availability"].quote == notice


def test_the_model_supplies_a_fields_other_names(read):
    page = shop('<h1>Lamp</h1><p class="skipper">Ida</p><p class="mate">Tom</p>')
    model = oracle(**{"f one ->": " mate, second, deputy\n", "mate: Tom": ' "Tom"}'})
    assert read(page, "f_one", model=model)[0].data == {"f_one": "Tom"}
    assert read(page, "f_one")[0].data == {"f_one": None}


def test_a_name_that_drops_the_word_that_matters_is_not_taken(read):
    page = shop('<h1>Lamp</h1><meta itemprop="datePublished" content="2020-01-02">')
    model = oracle(**{"expiry date ->": " date, end date, valid until\n"})
    assert read(page, "expiry_date:date", model=model)[0].data == {"expiry_date": None}


def test_a_firm_is_no_other_name_for_a_person(read):
    page = shop('<h1>Lamp</h1><meta name="company" content="Rough Draft">')
    names = {"ceo name ->": " company, chairman, president\n", "Doe ->": " person\n"}
    examples = {"VF1RFB00X\nceo name ->": " Ann Doe, Bob Doe, Cy Doe\n"}
    assert read(page, "ceo_name", model=oracle(**examples, **names))[0].data == {"ceo_name": None}


def test_the_model_can_only_choose_what_the_page_has(read, noise):
    [row] = read(shop('<h1>Lamp</h1><p class="maker">made in Oslo by hand</p>'), "maker, size:S|M", model=noise)
    assert row.status == "ok" and row.data["maker"] in "made in Oslo by hand" and row.data["size"] in ("S", "M", None)


def test_what_is_struck_out_or_about_something_else_is_passed_over(read):
    reviews = '<div id="reviews"><p class="author">Ann</p><p>Good</p></div>'
    [row] = read(
        shop(f"<h1>Czajnik</h1><del>1.499,00 zł</del> <b>1.299,00 zł</b>{reviews}", "pl"), "price:float, author"
    )
    assert row.data == {"price": 1299, "author": None}


def test_doubtful_cut_and_disallowed_values_are_marked(read):
    class Seller(BaseModel):
        town: str = Field(max_length=4)

    class Offer(BaseModel):
        due: date
        count: int = Field(le=10)
        seller: Seller
        tags: list[str]

    body = "<p>Due: 01/02/2024</p><p>Count: 12</p><p>Seller town: Bergen</p><h2>Tags</h2><ul><li>old<li>brass</ul>"
    [row] = read(shop(body), Offer)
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
    model = oracle()
    rows = read(shop(LISTINGS[layout](ITEMS[:count])), "name, price:float, isbn", many=True, model=model)
    assert [(row.item, *row.data.values()) for row in rows] == [
        (n, *item, None) for n, item in enumerate(ITEMS[:count], 1)
    ]
    assert len(model.backend.requests) < 20


def test_a_listing_can_be_a_field(read):
    item = {"properties": {"name": {"type": "string"}, "price": {"type": "number"}}}
    schema = {"properties": {"title": {}, "products": {"type": "array", "items": item}}}
    [row] = read(shop("<h1>All</h1>" + LISTINGS["cards"](ITEMS[:2])), schema)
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
    assert read(content, "customer, total:float", name)[0].data == {"customer": "<b>Ida", "total": 1215}


@pytest.mark.parametrize(
    ("body", "wall"),
    [
        ("<h1>Just a moment...</h1><p>Checking your browser before accessing x.org.</p><p>Ray ID: 7d8f", Wall.CAPTCHA),
        ('<div class="g-recaptcha"></div>', Wall.CAPTCHA),
        ("<h1>Bitte bestätigen Sie, dass Sie ein Mensch sind</h1>", Wall.CAPTCHA),
        ('<h1>The Times</h1><p>Please log in to continue.</p><form><input type="password"></form>', Wall.LOGIN),
        (
            "<h1>Wir verwenden Cookies</h1><p>Wir benötigen Ihre Einwilligung.</p><button>Akzeptieren</button>",
            Wall.CONSENT,
        ),
        ('<div id="root"></div><noscript>Enable scripts</noscript><script src="a.js"></script>', Wall.SCRIPT),
        ('<div id="app">Loading…</div><script></script>', Wall.SCRIPT),
        ('<h1>Lamp</h1><p>$5</p><div class="cookie-banner">We use cookies. <button>Accept all</button></div>', None),
        ("<h1>Chocolate cookies</h1><p>Tasty cookies for all.</p>", None),
        ('<h1>Note</h1><p>A brief note.</p><form><div class="g-recaptcha"></div></form>', None),
    ],
)
def test_walls(body, wall):
    assert wall_on(Page(shop(body)), embedder.load()) is wall


@pytest.mark.parametrize(
    "pager",
    [
        '<a href="/1">Back</a><a rel="next" href="/3">x</a>',
        '<a href="/1">Zurück</a> <a href="/3">Nächste Seite</a>',
        '<li class="next"><a href="/3"><img></a></li>',
        '<a href="/1">‹</a> <a href="/3">›</a> <a href="/9">»</a>',
        '<a href="/1">1</a> <b>2</b> <a href="/3">3</a> <a href="/4">4</a>',
    ],
)
def test_the_next_page(pager):
    assert next_page(Page(pager, "http://x.org/2"), {"x.org"}, embedder.load()) == "http://x.org/3"


def test_links_stay_within_the_site():
    hrefs = ["a#top", "a", "//www.x.org/b", "//y.org/c", "d.png", "mailto:e@x.org", "http://[", "http://x.org@y.org/"]
    page = Page("".join(f'<a href="{href}">x</a>' for href in hrefs), "http://x.org/")
    assert links_on(page, {"x.org"}) == ["http://x.org/a", "http://www.x.org/b"]


def test_a_visible_fact_is_where_it_says():
    draw = random.Random(0)
    markup = "<p> </p> <b> </b> <td> <tr> <table> <th> <br> <li> <h1> <a> </a> <script> Price: 12 € Ann | by — : ： 3"
    parts = markup.split()
    for _ in range(400):
        page = Page("x" + "".join(draw.choice(parts) + draw.choice(["", " "]) for _ in range(25)))
        for fact in (fact for fact in page.facts if fact.origin == "text"):
            assert page.text[fact.start :].startswith(fact.text)


def test_fields_as_people_type_them():
    form = form_of(" Title ; price : FLOAT (with tax, in euros),\n size:S|M, ")
    assert [field.outline[:4] for field in form.fields] == [
        ["Title", "text", "", []],
        ["price", "number", "with tax, in euros", []],
        ["size", "choice", "", ["S", "M"]],
    ]


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("a, A", "named twice"),
        ("a:money", "has the type `money`"),
        ("", "names no fields"),
        ({"price": "number"}, "names no fields"),
        ({"properties": {"a": {"type": "object"}}}, "does not say what it holds"),
        ({"properties": {"a": {"$ref": "#"}}}, "holds itself"),
    ],
)
def test_a_schema_that_cannot_work(schema, message):
    with pytest.raises(DefinitionError, match=message):
        form_of(schema)


def test_the_embedder_tokenises_as_its_publisher_does():
    from tokenizers import Tokenizer

    theirs = Tokenizer.from_file(str(embedder.fetch() / "tokenizer.json")).compile()
    for text in ("date published", "Šifra izdelka: 0638", "責任編集 ﬁne", "Нет в наличии"):
        assert embedder.load()._encode(text) == theirs.encode(text).ids
