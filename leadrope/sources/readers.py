"""Bytes to text, for each kind of document."""

import gzip
import io
import json
import re
import threading
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from leadrope.sources.decoding import encoding_of, page_text
from leadrope.sources.document import Unreadable
from leadrope.sources.html import visible_text

MAX_CHARACTERS = 20_000_000
_MAX_UNPACKED_BYTES = 100_000_000
_STAMP_CHARACTERS, _NAMED_RANGES = 100, 8
_HTML = (".html", ".htm", ".xhtml")
_OFFICE_CONTAINER = b"\xd0\xcf\x11\xe0"

Parts = dict[str, str]

_pdfium_lock = threading.Lock()  # PDFium is not thread-safe.


def read_text(data: bytes) -> Parts:
    return {"": io.TextIOWrapper(io.BytesIO(data), encoding_of(data), "replace").read()}


def read_html(data: bytes) -> Parts:
    return {"": visible_text(page_text(data))}


def read_pdf(data: bytes) -> Parts:
    import pypdfium2

    pages, size = {}, 0
    try:
        with _pdfium_lock, pypdfium2.PdfDocument(data) as pdf:
            for number, page in enumerate(pdf, 1):
                # PDFium marks a hyphen at the end of a line with one of these two.
                text = page.get_textpage().get_text_range().translate({0x02: None, 0xFFFE: None, 0x0D: None})
                page.close()
                pages[f"#page={number}"] = text
                if (size := size + len(text)) > MAX_CHARACTERS:
                    raise Unreadable(f"it has over {MAX_CHARACTERS:,} characters. Split it")
    except pypdfium2.PdfiumError as error:
        raise Unreadable("it is encrypted" if "password" in str(error) else "it is not a whole PDF") from None
    if not any(map(str.strip, pages.values())):
        raise Unreadable("it has no text, and is probably a scan. Run OCR on it")
    return pages


def unread_pages(parts: Parts) -> str:
    """Says which pages of a PDF gave no text but what is stamped on others too, such as a scanner's name."""
    pages = [re.sub(r"[\d\W]", "", text) for part, text in parts.items() if part.startswith("#page=")]
    counts = Counter(pages)
    bare = [n for n, text in enumerate(pages, 1) if not text or (counts[text] > 1 and len(text) < _STAMP_CHARACTERS)]
    if not bare or (len(bare) == len(pages) and all(pages)):
        return ""
    runs = [[n for _, n in run] for _, run in groupby(enumerate(bare), lambda pair: pair[1] - pair[0])]
    named = ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs[:_NAMED_RANGES])
    more = ", …" * (len(runs) > _NAMED_RANGES)
    return f"there is no text on {len(bare)} of its {len(pages)} pages ({named}{more}). If they are scans, run OCR"


def read_docx(data: bytes) -> Parts:
    import mammoth

    if data.startswith(_OFFICE_CONTAINER):
        raise Unreadable("it is encrypted, or in Word's old format")
    try:
        _check_unpacked([one for one in zipfile.ZipFile(io.BytesIO(data)).infolist() if "/media/" not in one.filename])
        html = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: [], style_map="p.Title => h1:fresh")
    except Unreadable:
        raise
    except Exception:  # A damaged file fails wherever the parser happens to be.
        raise Unreadable("it is not a whole Word document") from None
    return {"": visible_text(html.value)}


def read_epub(data: bytes) -> Parts:
    try:
        book = zipfile.ZipFile(io.BytesIO(data))
        if "META-INF/rights.xml" in book.namelist():
            raise Unreadable("it is locked by its seller")
        chapters = [member for member in book.infolist() if member.filename.lower().endswith(_HTML)]
        _check_unpacked(chapters)
        parts = {}
        for chapter in chapters:
            with suppress(Unreadable):  # A blank page.
                parts[f"#{chapter.filename}"] = read_html(book.read(chapter))[""]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise Unreadable("it is not a whole EPUB") from None
    if not any(parts.values()):
        raise Unreadable("it has no text")
    return parts


def _check_unpacked(members: list[zipfile.ZipInfo]) -> None:
    if sum(member.file_size for member in members) > _MAX_UNPACKED_BYTES:
        raise Unreadable(f"it unpacks to over {_MAX_UNPACKED_BYTES // 10**6} MB. Split it")


def read_rows(data: bytes) -> Parts:
    """The output of `leadrope collect`: a part for each row that has data."""
    parts = {}
    for number, line in enumerate(read_text(data)[""].split("\n"), 1):
        try:
            if line.strip() and (row := json.loads(line))["status"] != "error":
                fields = (f"{name}: {_shown(value)}" for name, value in row["data"].items() if value is not None)
                gone = f" ({row['error']})" if row["status"] == "gone" else ""
                parts[f"#line={number}"] = f"# {row['source']}{gone}\n\n{'; '.join(fields)}"
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Unreadable(f"line {number} is not a row of `leadrope collect`") from None
    return parts


def _shown(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@dataclass(frozen=True)
class Reader:
    read: Callable[[bytes], Parts]
    max_bytes: int = MAX_CHARACTERS


READERS = {
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), Reader(read_text)),
    **dict.fromkeys(_HTML, Reader(read_html)),
    ".pdf": Reader(read_pdf, 200_000_000),
    ".docx": Reader(read_docx, 200_000_000),
    ".epub": Reader(read_epub, 200_000_000),
    ".jsonl": Reader(read_rows),
}


def kind_of(name: str) -> str:
    """A file's ending, such as `.pdf`, whether or not it is gzipped."""
    _, dot, ending = name.lower().removesuffix(".gz").rpartition(".")
    return dot + ending if dot else ""


def read_file(path: Path) -> Parts:
    reader, data = opened(path)
    return reader.read(data)


def opened(path: Path) -> tuple[Reader, bytes]:
    """The reader for a file's kind, and its bytes, unpacked and within that reader's limit."""
    if (reader := READERS.get(kind_of(path.name))) is None:
        raise Unreadable("it is not a kind of file that can be read")
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(reader.max_bytes + 1)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise Unreadable("it is not a whole gzip file") from None
    if len(data) > reader.max_bytes:
        raise Unreadable(f"it is over {reader.max_bytes // 10**6} MB. Split it")
    return reader, data
