"""Pages that stand in for the one that was asked for."""

import re
from enum import Enum

from leadrope.collect.pages.layout import HEADINGS, Box
from leadrope.collect.pages.page import Page
from leadrope.models.embedder import Embedder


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
        "we use cookies",
        "accept all cookies",
        "we value your privacy",
        "manage your privacy and cookie settings",
        "we and our partners need your consent to use your data",
    ),
    Wall.SCRIPT: ("please enable javascript to run this app", "loading..."),
}
_MARKUP = {Wall.CAPTCHA: re.compile("captcha|turnstile|challenge-"), Wall.CONSENT: re.compile("consent|cookie-|gdpr")}
_ALIKE = 0.62
_MAX_WALL, _MAX_LINES, _LEAST_CONTENT = 3000, 30, 80


def wall_on(page: Page, embedder: Embedder) -> Wall | None:
    """A wall is a short page that says little else. A cookie banner over an article is none."""
    runs = [run for run in page.layout.runs if not run.box.in_margin]
    if sum(run.end - run.start for run in runs) > _MAX_WALL or _states_its_subject(page):
        return None
    lines = [(page.layout.of(run), run.box) for run in runs][:_MAX_LINES]
    has_scripts = page.root.find(".//script") is not None
    marked = _marked(page)
    if not lines:
        return marked or (Wall.SCRIPT if has_scripts else None if page.text else Wall.EMPTY)
    if not marked and len(runs) > 1 and sum(bool(re.search(r"\d", text)) and len(text) < 40 for text, _ in lines) > 1:
        return None  # Prices, codes or dates: the common case, which needs no embedder.
    said = _said([page.title or lines[0][0], *(text for text, _ in lines)], embedder)
    wall = next(filter(None, said), None) or marked
    if said[0] and (marked or any(said[1:])):
        return marked if marked is Wall.CAPTCHA else said[0]
    rest = [text for (text, box), kind in zip(lines, said[1:], strict=True) if not kind and not _is_furniture(box)]
    has_content = len(runs) > _MAX_LINES or sum(map(len, rest)) > _LEAST_CONTENT or any(_FIGURE.search(t) for t in rest)
    if wall:
        return None if has_content else wall
    return Wall.SCRIPT if has_scripts and not rest and _awaits_script(page) else None


_FIGURE = re.compile(r"^(?!.*©).*\d")


def _said(texts: list[str], embedder: Embedder) -> list[Wall | None]:
    walls, sayings = zip(*((wall, text) for wall, texts in _SAYINGS.items() for text in texts), strict=True)
    likeness = embedder.likeness([text.lower() for text in texts], sayings)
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


def _states_its_subject(page: Page) -> bool:
    """Data for machines is content, even where the text waits for a script or a login."""
    return sum(fact.origin in ("JSON-LD", "microdata") and fact.weight == 1 for fact in page.facts) > 3


def _awaits_script(page: Page) -> bool:
    """Whether it has an empty element for a script to fill."""
    return any(
        box.end == box.start and box.tag in ("div", "main") and box.element.get("id") for box in page.layout.boxes
    )
