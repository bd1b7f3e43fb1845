"""The facts that a page states for machines: meta tags, microdata, attributes, links and the data in scripts."""

import html
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from leadrope.collect.pages.facts import Fact, Label, stated, words_of
from leadrope.collect.pages.layout import Box, Layout
from leadrope.collect.pages.visible import names_of, pieces_of

_VALUES = ("content", "datetime", "href", "src", "value")
_PAIR = re.compile(
    r"""(?<![\w$])["']?([A-Za-z][\w-]{1,40})["']?\s?:\s?("(?:[^"\\\n]|\\.){1,120}"|-?\d[\d.]{0,20}|true|false)"""
)
_MAX_PAIRS, _MAX_ATTRIBUTE = 3000, 200
_ATTRIBUTE, _SCRIPT = 0.8, 0.7


def head_facts(root: Any) -> Iterator[Fact]:
    if (title := root.find("head/title")) is not None:
        for fact in stated(title.text or "", [Label("title", 0.85, True)], "meta", "title"):
            yield from (fact, *pieces_of(fact))
    for meta in root.iter("meta"):
        if name := meta.get("property") or meta.get("name") or meta.get("itemprop", "") * _is_in_head(meta):
            unprefixed = re.sub(r"^\w+[:.]", "", name)  # The vocabulary, as in `og:title` and `dc.creator`.
            labels = [Label(words_of(words), 1, True) for words in dict.fromkeys((unprefixed, name))]
            for fact in stated(meta.get("content", ""), labels, "meta", name, 0.97):
                yield from (fact, *pieces_of(fact))
    for link in root.iterfind("head/link[@rel='canonical']"):
        yield from stated(link.get("href", ""), [Label("url", 1, True)], "link", "canonical")


def microdata(layout: Layout) -> dict[Box, list[Label]]:
    """The labels of each element that is a property."""
    scopes: dict[Box | None, list[str]] = {None: []}
    found = {}
    for box in layout.boxes:
        owners, is_thing = scopes[box.parent], "itemscope" in box.element.attrib
        names = [words_of(name) for name in box.element.get("itemprop", "").split()[:4]]
        scopes[box] = [*owners[-3:], *names[:1]] if is_thing else owners
        if labels := [label for name in names for label in property_labels(owners, name)]:
            found[box] = [label._replace(weight=0.9) for label in labels] if is_thing else labels
    return found


def element_facts(layout: Layout, properties: Mapping[Box, list[Label]]) -> Iterator[Fact]:
    for box in layout.boxes:
        if (labels := properties.get(box)) and (value := next(filter(None, map(box.element.get, _VALUES)), None)):
            slot = f"{box.slot} {labels[0].words}"
            yield from stated(value, labels, "microdata", slot, max(box.weight, 0.85), box.start)
        yield from _attributes(box)


def script_facts(root: Any) -> Iterator[Fact]:
    """Names with plain values, in any script. Shops keep much there that they show only once it has run."""
    scripts = (script.text or "" for script in root.iter("script") if "ld+json" not in script.get("type", ""))
    for pair in islice((pair for script in scripts for pair in _PAIR.finditer(script)), _MAX_PAIRS):
        with suppress(ValueError):
            text = html.unescape(json.loads(pair[2])) if pair[2][0] == '"' else pair[2]
            yield from stated(text, [Label(words_of(pair[1]))], "script", pair[1], _SCRIPT)


def property_labels(owners: list[str], name: str) -> list[Label]:
    """For a property of a thing that is itself a property of the `owners`. An author's name is the author."""
    if not owners:
        return [Label(name, 1, True)]
    depth = 0.96 ** (len(owners) - 1)
    own = Label(owners[-1], depth, True) if name in ("name", "url", "value", "") else Label(name, depth * 0.98, True)
    return [own, Label(f"{owners[-1]} {name}".strip(), depth * 0.97, True)]


def _attributes(box: Box) -> Iterator[Fact]:
    element, tag = box.element, box.tag

    def facts(key: str, labels: list[Label], weight: float = _ATTRIBUTE, value: str | None = None) -> list[Fact]:
        text = element.get(key, "") if value is None else value
        is_link = key in ("href", "src") and value is None
        if not is_link and (len(text) > _MAX_ATTRIBUTE or text.startswith(("{", "["))):
            return []
        return stated(
            text, labels, "link" if is_link else "attribute", f"{box.slot} {key}", box.weight * weight, box.start
        )

    for key in element.attrib:
        if key.startswith("data-"):
            yield from facts(key, [Label(words_of(key[5:]))])
    if tag == "time":
        yield from facts("datetime", names_of(box), 1)
    elif tag == "input" and element.get("type") in ("hidden", "submit"):
        yield from facts("value", [Label(words_of(element.get("name", ""))), *names_of(box)])
    elif tag == "img":
        yield from facts("src", [Label("image", 0.9), *names_of(box)], 0.9)
    elif tag == "a":
        scheme, _, rest = element.get("href", "").partition(":")
        if kind := {"mailto": "email", "tel": "telephone"}.get(scheme):
            yield from facts("href", [Label(kind, 1, True)], 1, rest.partition("?")[0])
        elif scheme != "javascript" and not scheme.startswith("#"):
            text = Label(words_of(element.text or ""), 0.9)
            yield from facts("href", [Label("link", 0.85), Label("url", 0.85), text, *names_of(box)], 1)


def _is_in_head(element: Any) -> bool:
    return bool(element.getparent().tag == "head")
