"""Word, PowerPoint, Excel, OpenDocument, RTF and CSV. anydoc parses them, and its blocks are read as HTML is."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from html import escape

import anydoc
from lxml import etree

from leadrope.sources.document import Parts, Unreadable, check_unpacked
from leadrope.sources.html import visible_text
from leadrope.sources.isolation import isolated

MAX_CELLS = 1_000_000
"""Each takes about a kilobyte while it is read."""
_MAX_MARGIN_BYTES = 10_000_000
_PICTURES = ("/media/", "Pictures/")
_MARGINS = re.compile(r"word/(?:header|footer)\d*\.xml|styles\.xml")
_LINES_OF_MARGINS = (
    "//*[local-name()='p'][ancestor::*[contains(' hdr ftr header footer ', concat(' ', local-name(), ' '))]]"
)
_GAPS = ".//*[contains(' tab br s line-break ', concat(' ', local-name(), ' '))]"
_WORDS = ".//text()[local-name(..) != 'instrText' and local-name(..) != 'delText'] | " + _GAPS


def read_office(data: bytes, kind: anydoc.Format | None = None) -> Parts:
    """Without a `kind`, the content decides: people rename these files."""
    return isolated(_parts, data, kind)


def _parts(data: bytes, kind: anydoc.Format | None) -> Parts:
    try:
        margins = _headers_and_footers(data) if data.startswith(b"PK") else []
        document = anydoc.to_document(data, kind)
    except anydoc.EncryptedError:
        raise Unreadable("it is encrypted") from None
    except anydoc.ResourceLimitError as error:
        raise Unreadable(f"it is too large or too deeply nested ({error.limit}). Split it") from None
    except (anydoc.ConvertError, zipfile.BadZipFile, etree.LxmlError, RuntimeError):
        raise Unreadable("it is not a whole document of its kind. If Office opens it, save it again there") from None
    html = _Html(document.notes).blocks(document.blocks) + "".join(f"<p>{escape(line)}</p>" for line in margins)
    del document  # It takes as much memory as the tree that is built next.
    return {"": visible_text(html)}


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise Unreadable(f"it has over {MAX_CELLS:,} cells, counting empty ones. Split it, or query it with `--table`")


def _headers_and_footers(data: bytes) -> list[str]:
    """anydoc leaves these out, and a letter's reference or a manual's version often stands nowhere else."""
    archive, parser = zipfile.ZipFile(io.BytesIO(data)), etree.XMLParser(resolve_entities=False)
    check_unpacked([one for one in archive.infolist() if not any(folder in one.filename for folder in _PICTURES)])
    if anydoc.format_from_bytes(data) == "ods":  # A sheet's are only placeholders for printing, such as `???`.
        return []
    members = [one for one in archive.infolist() if _MARGINS.fullmatch(one.filename)]
    if sum(member.file_size for member in members) > _MAX_MARGIN_BYTES:
        raise Unreadable(f"its headers, footers and styles unpack to over {_MAX_MARGIN_BYTES // 10**6} MB")
    roots = (etree.parse(archive.open(member), parser) for member in members)
    lines = (line.xpath(_WORDS) for root in roots for line in root.xpath(_LINES_OF_MARGINS))
    texts = ("".join(one if isinstance(one, str) else " " for one in line).strip() for line in lines)
    return [text for text in dict.fromkeys(texts) if text and not text.isdecimal()]


class _Html:
    def __init__(self, notes: Sequence[anydoc.Note]) -> None:
        self._notes = {note.id: note for note in notes}
        self._cells = 0

    def blocks(self, blocks: Sequence[anydoc.Block]) -> str:
        return "".join(map(self._block, blocks))

    def _block(self, block: anydoc.Block) -> str:
        if block.table:
            return "".join(self._table(block.table))
        if block.list:
            tag = "ul" if block.list.marker == "bullet" else "ol"
            items = "".join(f"<li>{self.blocks(item.blocks)}</li>" for item in block.list.items)
            return f"<{tag} start={block.list.start}>{items}</{tag}>"
        if block.blocks:
            return self.blocks(block.blocks)
        tag = f"h{block.level}" if block.kind == "heading" else "pre" if block.kind == "code_block" else "p"
        return f"<{tag}>{escape(block.text or '')}{''.join(map(self._inline, block.content or ()))}</{tag}>"

    def _table(self, table: anydoc.Table) -> Iterator[str]:
        self._cells += sum(map(len, grid := table.grid))
        check_cells(self._cells)
        rows = [[slot.cell for slot in row if slot.cell] for row in grid]
        if table.kind == "layout":
            yield from (self.blocks(cell.blocks) for row in rows for cell in row)
            return
        yield "<table role=grid>"
        for number, row in enumerate(rows):
            tag = "th" if number < table.header_rows else "td"
            yield "<tr>"
            for cell in row:
                spans = f" colspan={cell.col_span} rowspan={cell.row_span}" if cell.col_span * cell.row_span > 1 else ""
                yield f"<{tag}{spans}>{self.blocks(cell.blocks)}</{tag}>"
            yield "</tr>"
        yield "</table>"

    def _inline(self, inline: anydoc.Inline) -> str:
        if inline.kind == "line_break":
            return "<br>"
        if inline.kind == "checkbox":
            return "[x] " if inline.checked else "[ ] "
        if note := self._notes.pop(inline.note_id or "", None):  # Beside what it qualifies, or it would not be read.
            words = "".join(self._inline(part) for block in note.blocks for part in block.content or ())
            return f" (Note: {words.strip()})"
        if inline.style and inline.style.strike:
            return ""
        return escape(inline.text or "") + "".join(map(self._inline, inline.content or ()))
