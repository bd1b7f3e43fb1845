"""A PDF's pages. pdf-inspector finds their headings, columns and tables; PDFium fills in forms and draws scans."""

import io
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from itertools import groupby, pairwise
from typing import Any

from leadrope.sources import ocr
from leadrope.sources.document import Parts, Unreadable, check_length
from leadrope.sources.isolation import isolated

_STAMP_CHARACTERS, _NAMED_RANGES = 100, 8
_SHORTEST_RUN, _MAX_MENDED = 5, 100_000
_SHORT_LINE, _NARROWEST_PROSE = 0.65, 30
# Its Markdown escapes nothing, so a parser would eat the `*`, `_` and `<` of a manual's code. Its marks are known.
_STRUCK = re.compile(r"<s>.*?</s>")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])([^*\n]*[^\s*])\1(?![\w*])")
_BARE_LINK = re.compile(r"\[([^\s\[\]]++)\]\(\1\)")
_TAG = re.compile(r"</?(?:u|sub|sup)>")


def read_pdf(data: bytes) -> Parts:
    if not any(map(str.strip, (pages := isolated(_pages, data, not ocr.advice())).values())):
        raise Unreadable(f"it has no text{_about_scans()}")
    return pages


def _pages(data: bytes, reads_scans: bool) -> Parts:
    """PDFium is not thread-safe, and the worker reads one file at a time."""
    import pypdfium2

    try:
        with pypdfium2.PdfDocument(data) as pdf:
            texts = _texts(pdf)
            scans = _without_text(texts) if reads_scans else []
            blank = {number for number, text in enumerate(texts) if not text.strip() and _is_blank(pdf[number])}
            recognised = {number: _recognised(pdf[number]) for number in scans}
    except pypdfium2.PdfiumError as error:
        raise Unreadable("it is encrypted" if "password" in str(error) else "it is not a whole PDF") from None
    return {
        f"#page={number + 1}": recognised.get(number) or text
        for number, text in enumerate(texts)
        if number not in blank
    }


def unread_pages(parts: Parts) -> str:
    numbers = [int(part.removeprefix("#page=")) for part in parts if re.fullmatch(r"#page=\d+", part)]
    pages = [parts[f"#page={number}"] for number in numbers]
    if not (bare := [numbers[index] for index in _without_text(pages)]) or (len(bare) == len(pages) and all(pages)):
        return ""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(bare), lambda pair: pair[1] - pair[0])]
    named = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_NAMED_RANGES])
    more = ", …" * (len(runs) > _NAMED_RANGES)
    return f"there is no text on {len(bare)} of its {numbers[-1]} pages ({named}{more}){_about_scans()}"


def _about_scans() -> str:
    return f". Reading a scan needs {needed}" if (needed := ocr.advice()) else ""


def _texts(pdf: Any) -> list[str]:
    """A page with no layout to speak of, such as a scan over a layer of text, has its words as they are stored."""
    import pdf_inspector

    pdf.init_forms()
    stored, size = [], 0
    for number in range(len(pdf)):
        if pdf.formenv:  # Each value then stands beside its label, once the page is opened again.
            with closing(pdf[number]) as page:
                page.flatten()
        page = pdf[number]
        # PDFium marks a hyphen at the end of a line with one of the first two.
        stored.append(page.get_textpage().get_text_range().translate({0x02: None, 0xFFFE: None, 0x0D: None}))
        page.close()
        check_length(size := size + len(stored[-1]))
    pdf.save(repaired := io.BytesIO())
    try:
        pages = pdf_inspector.extract_pages_markdown_bytes(repaired.getvalue()).pages
    except ValueError:
        return stored
    laid_out = {page.page: _plain(page.markdown) for page in pages}
    return [_mended(laid_out[number], text) if laid_out.get(number) else text for number, text in enumerate(stored)]


def _plain(markdown: str) -> str:
    text = re.sub(r"<sup>(?=\d)", "^", _BARE_LINK.sub(r"\1", _STRUCK.sub("", markdown)))
    return _EMPHASIS.sub(r"\2", _TAG.sub("", text)).strip()


def _mended(text: str, stored: str) -> str:
    return _with_line_ends(_respaced(text, stored), stored) if len(stored) < _MAX_MENDED else text


def _with_line_ends(text: str, stored: str) -> str:
    """pdf-inspector joins all lines. One that ends well short of the margin is of a listing, form or table."""
    lines = [words for line in stored.splitlines() if (words := line.split())]
    width = max((len(" ".join(words)) for words in lines), default=0)
    ends = {
        (line[-1], following[0])
        for line, following in pairwise(lines)
        if len(" ".join(line)) < max(_SHORT_LINE * width, _NARROWEST_PROSE) and following[0][0] not in "#|"
    }

    def broken(paragraph: re.Match[str]) -> str:
        words = paragraph[0].split(" ")
        return words[0] + "".join(("\n" if pair in ends else " ") + pair[1] for pair in pairwise(words))

    return re.sub(r"^[^#|\n].*", broken, text, flags=re.MULTILINE)


def _respaced(text: str, stored: str) -> str:
    """pdf-inspector runs words together in tight lines and before marks, as in `make--help`. PDFium does not."""
    words, places = set(stored.split()), [found.start() for found in re.finditer(r"\S", stored)]
    unspaced = "".join(stored.split())

    def as_stored(word: re.Match[str]) -> str:
        if word[0] in words or len(word[0]) < _SHORTEST_RUN or (start := unspaced.find(word[0])) < 0:
            return word[0]
        return " ".join(stored[places[start] : places[start + len(word[0]) - 1] + 1].split())

    return re.sub(r"[^\s|]+", as_stored, text)


def _without_text(pages: Sequence[str]) -> list[int]:
    """Those with nothing but what is stamped on others too, such as a scanner's name."""
    letters = [re.sub(r"[\d\W]", "", text) for text in pages]
    counts = Counter(letters)
    return [n for n, text in enumerate(letters) if not text or (counts[text] > 1 and len(text) < _STAMP_CHARACTERS)]


def _is_blank(page: Any) -> bool:
    """As before a book's chapter. Nothing on it has been missed."""
    return not any(page.get_objects())


def _recognised(page: Any) -> str:
    from pypdfium2.raw import FPDF_PAGEOBJ_IMAGE

    if not any(page.get_objects([FPDF_PAGEOBJ_IMAGE])):
        return ""
    return ocr.text_in(page.render(ocr.LONGEST_SIDE / max(page.get_size())).to_pil())
