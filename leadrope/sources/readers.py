"""Bytes to text, for each kind of document."""

import gzip
import io
import json
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leadrope.sources.decoding import encoding_of, page_text
from leadrope.sources.delimited import SEPARATORS
from leadrope.sources.document import MAX_CHARACTERS, Document, Parts, Unreadable, check_length, check_unpacked
from leadrope.sources.html import visible_text
from leadrope.sources.mail import read_mail, unread_attachments
from leadrope.sources.ocr import read_image
from leadrope.sources.office import check_cells, read_office
from leadrope.sources.pdf import read_pdf, unread_pages

_MAX_PACKED_BYTES = 200_000_000
_HTML = (".html", ".htm", ".xhtml")
_OFFICE = (".docx", ".docm", ".doc", ".odt", ".rtf", ".pptx", ".ppsx", ".ppt", ".odp")
_CODE = """.c .cc .cpp .cs .css .go .h .hpp .java .jl .js .jsx .kt .lua .m .pl .py .r .rb .rs .scala .sh
    .sql .swift .tex .ts .tsx"""


def read_text(data: bytes) -> Parts:
    return {"": io.TextIOWrapper(io.BytesIO(data), encoding_of(data), "replace").read()}


def read_html(data: bytes) -> Parts:
    return {"": visible_text(page_text(data))}


def read_csv(data: bytes) -> Parts:
    text = read_text(data)[""]
    check_cells(text.count("\n") + max(map(text.count, SEPARATORS)))  # anydoc has no limit for this format.
    return read_office(text.encode(), "csv")


def read_epub(data: bytes) -> Parts:
    try:
        book = zipfile.ZipFile(io.BytesIO(data))
        if "META-INF/rights.xml" in book.namelist():
            raise Unreadable("it is locked by its seller")
        chapters = [member for member in book.infolist() if member.filename.lower().endswith(_HTML)]
        check_unpacked(chapters)
        parts = {}
        for chapter in chapters:
            if chapter.file_size > MAX_CHARACTERS:
                raise Unreadable(f"its chapter `{chapter.filename}` is over {MAX_CHARACTERS // 10**6} MB")
            # Asked for no size, zipfile unpacks a gigabyte of a member that understates its own.
            with suppress(Unreadable), book.open(chapter) as file:  # A blank page is unreadable.
                parts[f"#{chapter.filename}"] = read_html(file.read(MAX_CHARACTERS))[""]
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise Unreadable("it is not a whole EPUB") from None
    if not any(parts.values()):
        raise Unreadable("it has no text")
    return parts


def read_attached(name: str, data: bytes) -> Parts:
    if name.lower().endswith(".gz"):
        raise Unreadable("it is packed")
    if (reader := _reader_of(name)) is READERS[".eml"]:  # Each level would begin the limits anew.
        return read_mail(data, lambda *_: {"": ""})
    return reader.read(data)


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
    parse: Callable[[bytes], Parts]
    max_bytes: int = MAX_CHARACTERS
    is_page: bool = True
    """Whether a file of this kind is one thing, of which `collect` can make a record."""

    def read(self, data: bytes) -> Parts:
        self.check_size(data)
        try:
            parts = self.parse(data)
        except Unreadable:
            raise
        except MemoryError:
            raise Unreadable("there is not enough memory for it. Split it") from None
        except Exception as error:  # A damaged file fails wherever its parser happens to be.
            raise Unreadable(f"it is damaged ({type(error).__name__})") from error
        check_length(sum(map(len, parts.values())))
        return parts

    def check_size(self, data: bytes) -> None:
        if len(data) > self.max_bytes:
            raise Unreadable(f"it is over {self.max_bytes // 10**6} MB. Split it")


_CODE_READER = Reader(read_text, is_page=False)
READERS = {
    **dict.fromkeys((".md", ".markdown", ".txt", ".text", ".rst"), Reader(read_text)),
    **dict.fromkeys(_HTML, Reader(read_html)),
    ".pdf": Reader(read_pdf, _MAX_PACKED_BYTES),
    **dict.fromkeys(_OFFICE, Reader(read_office, _MAX_PACKED_BYTES)),
    ".epub": Reader(read_epub, _MAX_PACKED_BYTES),
    ".eml": Reader(lambda data: read_mail(data, read_attached), 50_000_000),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), Reader(read_office, is_page=False)),
    **dict.fromkeys((".csv", ".tsv"), Reader(read_csv, is_page=False)),
    ".jsonl": Reader(read_rows, is_page=False),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp"), Reader(read_image, 50_000_000, is_page=False)),
    **dict.fromkeys(_CODE.split(), _CODE_READER),
}


def kind_of(name: str) -> str:
    """A file's ending, such as `.pdf`, whether or not it is gzipped."""
    _, dot, ending = name.lower().removesuffix(".gz").rpartition(".")
    return dot + ending if dot else ""


def is_code(name: str) -> bool:
    return READERS.get(kind_of(name)) is _CODE_READER


def read_file(path: Path) -> Document:
    reader, data = opened(path)
    return Document(reader.read(data), Path(path.name.removesuffix(".gz")).stem, is_code=is_code(path.name))


def unread(parts: Parts) -> str:
    """Says which parts of a document gave no text, if any."""
    return unread_pages(parts) or unread_attachments(parts)


def opened(path: Path) -> tuple[Reader, bytes]:
    """The reader for a file's kind, and its bytes, unpacked and within that reader's limit."""
    reader = _reader_of(path.name)
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            data = file.read(reader.max_bytes + 1)
    except (gzip.BadGzipFile, zlib.error, EOFError):
        raise Unreadable("it is not a whole gzip file") from None
    reader.check_size(data)
    return reader, data


def _reader_of(name: str) -> Reader:
    if (reader := READERS.get(kind_of(name))) is None:
        raise Unreadable("it is not a kind of file that can be read")
    return reader
