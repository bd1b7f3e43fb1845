import random

import pytest

from jobs import shop
from leadrope.collect.pages.links import links_on, next_page
from leadrope.collect.pages.page import Page
from leadrope.collect.pages.walls import Wall, wall_on
from leadrope.collect.schema import form_of
from leadrope.errors import DefinitionError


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
    assert wall_on(Page.parse(shop(body))) is wall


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
    assert next_page(Page.parse(pager, "http://x.org/2"), {"x.org"}) == "http://x.org/3"


def test_links_stay_within_the_site():
    hrefs = ["a#top", "a", "//www.x.org/b", "//y.org/c", "d.png", "mailto:e@x.org", "http://[", "http://x.org@y.org/"]
    page = Page.parse("".join(f'<a href="{href}">x</a>' for href in hrefs), "http://x.org/")
    assert links_on(page, {"x.org"}) == ["http://x.org/a", "http://www.x.org/b"]


def test_lines_and_nodes_are_where_they_say():
    draw = random.Random(0)
    markup = "<p> </p> <b> </b> <td> <tr> <table> <th> <br> <li> <h1> <a> </a> <script> <s> Price: 12 € Ann | — ： 3"
    parts = [*markup.split(), '<a href="/x">', '<meta name="a" content="b">']
    for _ in range(400):
        page = Page.parse("x" + "".join(draw.choice(parts) + draw.choice(["", " "]) for _ in range(25)))
        assert "\n".join(map(page.of, page.lines)) == page.layout.text
        assert all(page.of(node) == page.of(node).strip() != "" for node in page.nodes)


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
