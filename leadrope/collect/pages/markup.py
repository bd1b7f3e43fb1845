"""What a page states for machines: its title, meta tags, JSON, microdata, attributes and links."""

import html
import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, Literal, NamedTuple

from leadrope.collect.pages.layout import Box, Layout

Markup = Literal["title", "meta", "JSON-LD", "microdata", "JSON", "script", "attribute", "link", "image"]

_PAIR = re.compile(
    r"""(?<![\w$])["']?([A-Za-z][\w-]{1,40})["']?\s?:\s?("(?:[^"\\\n]|\\.){1,120}"|-?\d[\d.]{0,20}|true|false)"""
)
_VOCABULARY = re.compile(r"^https?://schema\.org/")
_MAX_VALUES, _MAX_DEPTH, _MAX_LABEL, _MAX_ATTRIBUTE = 3000, 8, 60, 200


class Statement(NamedTuple):
    origin: Markup
    label: str
    text: str
    """A list has a line for each member."""
    box: Box | None = None


def statements(root: Any, layout: Layout, absolute: Callable[[str], str]) -> Iterator[Statement]:
    in_body = (one for box in layout.boxes for one in _of_element(box, layout, absolute))
    for origin, label, text, box in (*_of_head(root), *islice(_of_scripts(root), _MAX_VALUES), *in_body):
        if text := "\n".join(filter(None, map(_tidy, text.split("\n") if origin.startswith("JSON") else [text]))):
            yield Statement(origin, _tidy(label[-_MAX_LABEL:]), text, box)


def json_in(script: Any) -> Any:
    """The data of a script that is only data, which pages often wrap in comments or CDATA marks. None if broken."""
    if "json" in script.get("type", "").lower() and (start := re.search(r"\{|\[\s*\{", script.text or "")):
        decoder = json.JSONDecoder(strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None)
        for position in dict.fromkeys([start.start(), script.text.find("{")]):  # `CDATA[` is no array.
            with suppress(ValueError, RecursionError):
                return decoder.raw_decode(script.text, position)[0]
    return None


def _of_head(root: Any) -> Iterator[Statement]:
    yield Statement("title", "page title", root.findtext("head/title") or "")
    for meta in root.iter("meta"):
        if name := meta.get("property") or meta.get("name") or meta.get("itemprop"):
            yield Statement("microdata" if meta.get("itemprop") else "meta", name, meta.get("content", ""))
    for link in root.iterfind("head/link[@rel='canonical']"):
        yield Statement("meta", "page url", link.get("href", ""))


def _of_scripts(root: Any) -> Iterator[Statement]:
    for script in sorted(root.iter("script"), key=lambda script: "ld+json" not in script.get("type", "")):
        origin: Markup = "JSON-LD" if "ld+json" in script.get("type", "") else "JSON"
        if data := json_in(script):
            yield from (Statement(origin, ".".join(path[-3:]), text) for path, text in _leaves(data, ()))
            continue
        for pair in _PAIR.finditer(script.text or ""):  # Shops keep much here that they show once it has run.
            with suppress(ValueError):
                yield Statement("script", pair[1], json.loads(pair[2]) if pair[2][0] == '"' else pair[2])


def _leaves(value: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(value, list) and all(isinstance(member, str) for member in value):
        yield path, "\n".join(_tidy(html.unescape(member)) for member in value)
    elif isinstance(value, list) and depth < _MAX_DEPTH:
        yield from (leaf for member in value for leaf in _leaves(member, path, depth + 1))
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        kind = value.get("@type")
        kind = kind[0] if isinstance(kind, list) and kind else kind
        path = path or ((kind,) if isinstance(kind, str) else ())
        for key, member in value.items():
            if not key.startswith("@") or key in ("@graph", "@value"):
                yield from _leaves(member, path if key.startswith("@") else (*path, key), depth + 1)
    elif isinstance(value, str | bool):
        yield path, _tidy(html.unescape(value)) if isinstance(value, str) else json.dumps(value)


def _of_element(box: Box, layout: Layout, absolute: Callable[[str], str]) -> Iterator[Statement]:
    element, tag = box.element, box.tag
    if not (attributes := element.attrib):
        return
    if (name := element.get("itemprop")) and tag != "meta" and "itemscope" not in attributes:
        stated = next(filter(None, map(element.get, ("content", "datetime"))), "")
        shown = layout.of(box) if box.end - box.start < _MAX_ATTRIBUTE else ""
        yield Statement("microdata", name, stated or shown or element.get("href", ""), box)
    elif tag == "time":
        yield Statement("microdata", f"time {element.get('class', '')}", element.get("datetime", ""), box)
    if tag == "img":
        # A lazily loaded image has a placeholder, and its true address in an attribute for its script.
        lazy = (value for key, value in attributes.items() if key.startswith("data-") and key.endswith("src"))
        if (source := next(lazy, element.get("src", ""))) and not source.startswith("data:"):
            yield Statement("image", f"image {element.get('alt', '')[: _MAX_LABEL // 2]}", absolute(source), box)
    elif tag == "a" and (target := element.get("href", "")) and not target.startswith(("#", "javascript:")):
        scheme, _, rest = target.partition(":")
        if scheme in ("mailto", "tel"):
            yield Statement("microdata", "email" if scheme == "mailto" else "telephone", rest.partition("?")[0], box)
        else:
            words = layout.text[box.start : min(box.end, box.start + _MAX_LABEL // 2)]
            yield Statement("link", f"link {words}", absolute(target), box)
    elif tag == "input" and element.get("type") in ("hidden", "submit"):
        yield Statement("attribute", element.get("name", "button"), element.get("value", "")[:_MAX_ATTRIBUTE], box)
    for key, value in attributes.items():
        if key.startswith("data-") and len(value) < _MAX_ATTRIBUTE and tag != "img" and value[:1] not in "{[":
            yield Statement("attribute", key, value, box)


def _tidy(text: str) -> str:
    return _VOCABULARY.sub("", " ".join(text.replace("\0", " ").split()).encode(errors="replace").decode())
