"""Chooses what the model reads of a page that is too long to read whole."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, pairwise, zip_longest

from leadrope.collect.pages.layout import HEADINGS
from leadrope.collect.pages.page import Line, Page
from leadrope.collect.schema import Field
from leadrope.text import words

# Of the room: for what the page states of itself, and for that and the lines that speak of a field.
_STATED_SHARE, _SEARCHED_SHARE = 0.15, 0.6
_MAX_CAPTION, _MAX_STATED, _FOLLOWING = 40, 160, 120
_MENU_LINKS, _NEAR = 4, 20


class Excerpt:
    def __init__(self, page: Page, lines: Iterable[Line], scores: dict[Field, dict[Line, float]]) -> None:
        self.page, self.lines, self._scores = page, sorted(lines, key=lambda line: line.start), scores

    def lines_for(self, field: Field) -> list[Line]:
        """The likeliest to hold its value first."""
        scores = self._scores.get(field, {})
        pairs = zip(self.lines, [None, *self.lines], strict=False)
        ranked = sorted(pairs, key=lambda pair: -max(scores.get(pair[0], 0), scores.get(pair[1] or pair[0], 0) / 2))
        return [line for line, _ in ranked]

    @cached_property
    def blocks(self) -> list[tuple[int, int]]:
        """The unbroken stretches, within which a value may run over several lines."""
        found: list[tuple[int, int]] = []
        for line in self.lines:
            is_next = found and not line.origin and line.start - found[-1][1] <= 1
            found.append((found.pop()[0] if is_next else line.start, line.end))
        return found

    def ends_at(self, position: int) -> bool:
        return any(position == end for _, end in self.blocks)

    def cuts_a_list_at(self, position: int) -> bool:
        """Whether the page goes on there with a line like the last that is shown."""
        pairs = pairwise(self.page.lines) if self.ends_at(position) else ()
        return any(
            one.end == position and one.box and other.box and one.box.steps == other.box.steps for one, other in pairs
        )

    @cached_property
    def text(self) -> str:
        shown, stated, last = "", "", None
        for line in self.lines:
            if line.origin:
                stated += f"{self.page.text[line.label_start : line.end]}\n"
            else:
                shown, last = shown + self._lead(last, line) + self.page.of(line), line
        return f"{stated}\n{shown.lstrip()}".strip().replace('"', "”")  # A plain quote mark would end a value.

    def _lead(self, last: Line | None, line: Line) -> str:
        is_next = last is not None and line.start - last.end <= 1
        if last and is_next and self.page.text[last.end] != "\n":
            return self.page.text[last.end : line.start]
        if last and is_next and (row := _row_of(line)) is not None and row is _row_of(last):
            return " | "
        return "\n# " if _is_heading(line) else "\n"


def excerpt_of(page: Page, fields: Sequence[Field], common: Container[str], room: int) -> Excerpt:
    """`common` has the lines that the site's other pages have too. `room` is in bytes, which tokens roughly follow."""
    lines = page.lines
    own = [n for n, line in enumerate(lines) if page.of(line) not in common and not _is_peripheral(line)]
    centre = _centre(page, own)
    stated = list(_stated(page, wants_links=any(field.kind == "url" for field in fields)))
    scores = _scores(page, [*lines, *stated], fields, lines[centre].start if lines else 0)
    numbers = {line: number for number, line in enumerate(lines)}

    def found(field: Field) -> Iterator[list[Line]]:
        ranked = sorted(scores[field], key=lambda line: -scores[field][line])
        return ([line] if line.origin else _with_what_follows(lines, numbers[line]) for line in ranked)

    about_itself = ([line] for line in _about_itself(page, stated, common))
    searched = filter(None, chain.from_iterable(zip_longest(*map(found, fields))))
    main = (_with_its_caption(lines, number) for number in _in_reading_order(page, own, centre))
    rest = ([line] for line in lines[centre : centre + _NEAR] if not _is_peripheral(line))
    chosen: dict[Line, int] = {}
    fits_whole = len(page.layout.text.encode()) < room * (1 - _STATED_SHARE)
    _fill(chosen, page, [lines] if fits_whole else [], room)
    _fill(chosen, page, about_itself, sum(chosen.values()) + room * _STATED_SHARE if lines else room)
    _fill(chosen, page, searched, room if fits_whole else room * _SEARCHED_SHARE)
    _fill(chosen, page, chain(main, rest), room)
    return Excerpt(page, chosen, scores)


def part_from(page: Page, position: int, room: int) -> Excerpt:
    """As many lines as fit, in their order."""
    part, size = list[Line](), 0
    for line in (line for line in page.lines if line.end > position and not _is_peripheral(line)):
        line = line._replace(start=max(line.start, position), label_start=max(line.start, position))
        if (size := size + _cost(page, line)) > room and part:
            break
        part.append(line)
    return Excerpt(page, part, {})


def _fill(chosen: dict[Line, int], page: Page, groups: Iterable[Sequence[Line]], limit: float) -> None:
    size = sum(chosen.values())
    for group in groups:
        new = {line: _cost(page, line) for line in group if line not in chosen}
        if size + sum(new.values()) <= limit:
            chosen |= new
            size += sum(new.values())
        elif size > limit - _FOLLOWING:
            return


def _cost(page: Page, line: Line) -> int:
    return len(page.text[line.label_start : line.end].encode()) + 2


def _scores(page: Page, lines: Sequence[Line], fields: Sequence[Field], centre: int) -> dict[Field, dict[Line, float]]:
    """BM25, for the words of each field's name, description and choices."""
    terms = {line: set(words.terms(_searched_text(page, line))) for line in lines}
    counts = Counter(term for found in terms.values() for term in found)
    scores: dict[Field, dict[Line, float]] = {}
    for field in fields:
        told = " ".join([field.description, *(option for option in field.options if isinstance(option, str))])
        wanted = dict.fromkeys(words.keywords(words.of_name(told)), 1) | dict.fromkeys(words.keywords(field.words), 2)
        weights = {
            term: weight * math.log(1 + len(lines) / counts[term]) for term, weight in wanted.items() if counts[term]
        }
        scores[field] = {
            line: sum(weights[term] for term in shared) / (1 + len(found) / 40) * _prior(line, centre)
            for line, found in terms.items()
            if (shared := found & weights.keys())
        }
    return scores


def _searched_text(page: Page, line: Line) -> str:
    """A statement is found by its label, and a short line by its element's class too."""
    if line.origin:
        return words.of_name(page.text[line.label_start : line.start])
    names = " ".join(line.box.steps[-2:]) if line.box and line.end - line.start < 2 * _MAX_CAPTION else ""
    return f"{page.of(line)} {words.of_name(names)}"


def _prior(line: Line, centre: int) -> float:
    is_minor = _is_peripheral(line) or line.origin in ("script", "attribute", "JSON")
    distance = abs((line.box.start if line.origin else line.start) - centre) if line.box else 0
    is_link = bool(line.box and line.box.in_link)
    return (0.5 if is_minor else 1) * (0.7 if is_link else 1) * (0.7 + 0.3 / (1 + distance / 1000))


def _stated(page: Page, *, wants_links: bool) -> Iterator[Line]:
    """Each once, and only the start of a long one."""
    seen = set()
    for line in page.stated:
        if (text := page.text[line.label_start : line.end]) not in seen and (
            wants_links or line.origin not in ("link", "image")
        ):
            seen.add(text)
            is_long = line.end - line.start > _MAX_STATED and "\n" not in text and " " in page.of(line)[:_MAX_STATED]
            yield line._replace(end=page.text.rindex(" ", 0, line.start + _MAX_STATED)) if is_long else line


def _about_itself(page: Page, stated: Sequence[Line], common: Container[str]) -> Iterator[Line]:
    """Each value once. The address, ids and sizes of things are left to be searched for."""
    seen = set()
    for origin in ("title", "JSON-LD", "microdata", "meta", "JSON")[: 3 if page.lines else None]:
        for line in (line for line in stated if line.origin == origin):
            if (text := page.of(line)) not in seen and text not in common and "://" not in text:
                seen.add(text)
                yield line


def _centre(page: Page, own: Sequence[int]) -> int:
    """The line where its subject begins: the one that is most like its title."""
    title = set(words.in_order(page.title))

    def likeness(number: int) -> float:
        line = page.lines[number]
        terms = set(words.in_order(page.of(line))) if line.end - line.start < 2 * len(page.title) else set()
        is_main = page.heading is not None and page.heading.start == line.start
        return len(terms & title) / (len(terms | title) or 1) * (1.5 if _is_heading(line) else 1) + 0.3 * is_main

    return max(own, key=likeness, default=0)


def _in_reading_order(page: Page, own: Sequence[int], centre: int) -> list[int]:
    """From the centre on. Menus, and all but the start of a paragraph, come last."""
    lines = page.lines

    def is_link(number: int) -> bool:
        box = lines[number].box if 0 <= number < len(lines) else None
        return bool(box and box.in_link and box.end >= lines[number].end)

    def distance(number: int) -> float:
        is_menu = sum(map(is_link, range(number - 2, number + 3))) >= _MENU_LINKS
        goes_on = number > 0 and page.text[lines[number - 1].end] != "\n"
        steps = lines[number].start - lines[centre].start
        return (steps if steps >= 0 else -5 * steps) * (4 if is_menu or (goes_on and page.title) else 1)

    return sorted(own, key=distance)


def _with_its_caption(lines: Sequence[Line], number: int) -> Sequence[Line]:
    has_caption = number and lines[number - 1].end - lines[number - 1].start <= _MAX_CAPTION
    return lines[number - bool(has_caption) : number + 1]


def _with_what_follows(lines: Sequence[Line], number: int) -> list[Line]:
    """A caption's value, a heading's list, or the rest of a wrapped sentence."""
    return [
        lines[number],
        *(one for one in lines[number + 1 : number + 6] if one.start - lines[number].start < _FOLLOWING),
    ]


def _is_peripheral(line: Line) -> bool:
    return bool(line.box and (line.box.in_margin or line.box.is_hidden))


def _is_heading(line: Line) -> bool:
    return bool(line.box and any(step[:2] in HEADINGS for step in line.box.steps[-2:]))


def _row_of(line: Line) -> object:
    """The table row, if the line is the whole of a cell."""
    box = line.box
    while box and box.tag not in ("td", "th") and line.start <= box.start and box.end <= line.end:
        box = box.parent
    return box.parent if box and box.tag in ("td", "th") and (box.start, box.end) == line[:2] else None
