"""The facts in a page's JSON-LD."""

import html
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from leadrope.collect.pages.facts import Fact, Label, stated, words_of
from leadrope.collect.pages.markup import property_labels
from leadrope.text import words

Thing = dict[str, Any]

_ASIDE = 0.9
_MAX_DEPTH = 6
_MAX_VALUES = 100_000


class LinkedData:
    def __init__(self, root: Any) -> None:
        self._things: list[Thing] = []
        for script in root.iter("script"):
            if "ld+json" in script.get("type", "").lower():
                with suppress(ValueError, RecursionError):  # Pages break it often, and have their text besides.
                    data = json.loads(
                        script.text or "", strict=False, parse_float=str, parse_int=str, parse_constant=lambda _: None
                    )
                    self._things += [thing for top in _things(data) for thing in _things(top.get("@graph", top))]
        self._by_id = {thing["@id"]: thing for thing in self._things if isinstance(thing.get("@id"), str)}
        self._left = _MAX_VALUES

    def facts(self, title: str) -> Iterator[Fact]:
        """A thing that does not share the page's title is most likely its site, publisher or the like."""
        wanted = set(words.keywords(title))
        for thing in self._things:
            texts = (
                set(words.keywords(value)) for value in thing.values() if isinstance(value, str) and len(value) < 300
            )
            is_subject = any(2 * len(wanted & terms) > len(wanted) for terms in texts)
            for fact in self._facts(thing, [], ""):
                yield fact if is_subject else replace(fact, weight=_ASIDE)

    def lists(self) -> Iterator[list[list[Fact]]]:
        """Each run of like things, with the facts of each as if it had the page to itself."""
        level = self._things
        runs = [[thing for thing in level if _kind(thing) == kind] for kind in dict.fromkeys(map(_kind, level[:100]))]
        for _ in range(_MAX_DEPTH):
            below = [_things(value) for thing in level for value in thing.values()]
            runs += below
            level = [thing for things in below for thing in things]
        for run in runs:
            if len(run) > 1:
                yield [list(self._facts((_things(thing.get("item")) or [thing])[0], [], "")) for thing in run]

    def _facts(self, thing: Thing, owners: list[str], slot: str) -> Iterator[Fact]:
        kind = _kind(thing)
        for key, values in thing.items():
            name = words_of(key)
            for value in values if isinstance(values, list) else [values]:
                self._left -= 1
                if self._left < 0 or value is None or (key.startswith("@") and key != "@value"):
                    continue
                if not isinstance(value, dict):
                    labels = [*property_labels(owners, name), Label(f"{kind} {name}".strip(), 0.97 ** len(owners))]
                    text = json.dumps(value) if isinstance(value, bool | list) else html.unescape(value)
                    yield from stated(text, labels, "JSON-LD", f"{slot}/{kind} {name}")
                elif len(owners) < _MAX_DEPTH:
                    yield from self._facts(self._named(value), [*owners, name], f"{slot} {name}")

    def _named(self, thing: Thing) -> Thing:
        """A reference gets the name of what it points to, whose other facts are read where that stands."""
        target = self._by_id.get(thing["@id"], {}) if isinstance(thing.get("@id"), str) else {}
        return {"name": target.get("name")} | thing


def _things(value: Any) -> list[Thing]:
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _kind(thing: Thing) -> str:
    kind = thing.get("@type", "")
    return words_of(str(kind[0] if isinstance(kind, list) and kind else kind).rpartition("/")[2])
