"""Pages that stand in for the one that was asked for."""

import re
from enum import Enum
from itertools import zip_longest

from leadrope.collect.pages.layout import HEADINGS, Box
from leadrope.collect.pages.page import Page
from leadrope.models import embedder
from leadrope.text.dates import dates_in
from leadrope.text.numbers import is_amount


class Wall(Enum):
    CAPTCHA = "it is a captcha or a check for robots, not the page"
    LOGIN = "it asks for a login before it shows the page"
    CONSENT = "it asks for consent to cookies before it shows the page"
    SCRIPT = "it is empty without JavaScript. Pass `--render`"
    EMPTY = "it has no text"


# The embedder carries these into other languages and wordings.
_SAYINGS = {
    Wall.CAPTCHA: (
        "verify that you are a human",
        "are you a robot?",
        "checking your browser before accessing the site",
        "complete the security check to continue",
        "unusual traffic from your network",
        "type the characters you see in this image",
        "access denied",
    ),
    Wall.LOGIN: (
        "log in",
        "sign in to your account",
        "please log in to continue",
        "you must be logged in to view this page",
    ),
    Wall.CONSENT: (
        "we use cookies on this website",
        "accept all",
        "we value your privacy",
        "manage your privacy and cookie settings",
        "we and our partners need your consent to use your data",
    ),
    Wall.SCRIPT: ("please enable javascript to run this app", "loading..."),
}
_MARKUP = {Wall.CAPTCHA: re.compile("captcha|turnstile|challenge-"), Wall.CONSENT: re.compile("consent|cookie-|gdpr")}
_ALIKE = 0.62
_MAX_WALL, _MAX_LINES, _LEAST_CONTENT, _LEAST_STATEMENTS = 3000, 30, 80, 3


def wall_on(page: Page) -> Wall | None:
    """A wall is a short page that says little else. A cookie banner over an article is none."""
    runs = [run for run in page.layout.runs if not run.box.in_margin]
    lines = [(page.layout.of(run), run.box) for run in runs]
    if sum(len(text) for text, _ in lines) > _MAX_WALL or _has_data(page, lines):
        return None
    has_scripts, marked = page.root.find(".//script") is not None, _marked(page)
    if not lines:
        return marked or (Wall.SCRIPT if has_scripts else None if page.layout.text else Wall.EMPTY)
    titled, *said = _said(
        [
            page.layout.of(page.heading) if page.heading else page.title or lines[0][0],
            *(text for text, _ in lines[:_MAX_LINES]),
        ]
    )
    beside = page.heading.parent if page.heading else None
    # What a wall has to say stands right under its heading, where a banner's is in a box of its own.
    opening = [wall for (text, box), wall in zip(lines[:3], said, strict=False) if beside and box.parent is beside]
    rest = [text for (text, box), wall in zip_longest(lines, said) if not wall and not _is_furniture(box)]
    wall, size = titled or next(filter(None, said), None), sum(map(len, rest))
    if wall is Wall.CONSENT and not (
        marked or page.root.xpath("//button | //form") or "accept" in page.layout.text.lower()
    ):
        return None  # There is nothing to consent with. It may be a recipe.
    if wall and (titled or any(opening)) and sum(map(bool, said)) + bool(marked) > 1:
        return marked if marked is Wall.CAPTCHA else wall
    if wall and size <= _LEAST_CONTENT and (titled or any(opening) or not rest or not page.heading):
        return wall
    if marked and size <= _LEAST_CONTENT and not (rest and page.heading):
        return marked
    return Wall.SCRIPT if has_scripts and not rest and _awaits_script(page) else None


def _has_data(page: Page, lines: list[tuple[str, Box]]) -> bool:
    """A price or a date is content. So is data for machines, even where the text waits for a script."""
    if any(is_amount(text) or (len(text) < 80 and dates_in(text, page.habits)) for text, _ in lines):
        return True
    return sum(
        line.origin in ("JSON-LD", "JSON", "microdata") for line in page.stated
    ) > _LEAST_STATEMENTS and not _marked(page)


def _said(texts: list[str]) -> list[Wall | None]:
    walls, sayings = zip(*((wall, text) for wall, texts in _SAYINGS.items() for text in texts), strict=True)
    likeness = embedder.load().likeness([text.lower() for text in texts], sayings)
    return [walls[row.argmax()] if row.max() >= _ALIKE else None for row in likeness]


def _marked(page: Page) -> Wall | None:
    names = " ".join(map(str, page.root.xpath("//@class | //@id | //form/@action | //iframe/@src"))).lower()
    if _MARKUP[Wall.CAPTCHA].search(names):
        return Wall.CAPTCHA
    if page.root.find(".//input[@type='password']") is not None:
        return Wall.LOGIN
    return Wall.CONSENT if _MARKUP[Wall.CONSENT].search(names) else None


def _is_furniture(box: Box | None) -> bool:
    """Whether it is a heading or a control, or inside a form or a banner."""
    while box and box.tag != "body":
        names = f"{box.element.get('class', '')} {box.element.get('id', '')}".lower()
        is_gate = box.tag == "form" and box.element.find(".//input[@type='password']") is not None
        if (
            is_gate
            or box.tag in (*HEADINGS, "a", "button", "header", "label")
            or any(m.search(names) for m in _MARKUP.values())
        ):
            return True
        box = box.parent
    return False


def _awaits_script(page: Page) -> bool:
    """Whether it has an empty element for a script to fill."""
    return any(
        box.end == box.start and box.tag in ("div", "main") and box.element.get("id") for box in page.layout.boxes
    )
