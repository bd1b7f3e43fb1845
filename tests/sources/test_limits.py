"""Files that are built to be too much are refused within a cap on memory, and the rest of their folder is read."""

import io
import json
import operator
import os
import struct
import subprocess
import sys
import zlib
from email.message import EmailMessage

import pytest
from PIL import Image

import samples
from leadrope.errors import SourceError
from leadrope.sources import document, office
from leadrope.sources.document import Unreadable
from leadrope.sources.isolation import isolated
from leadrope.sources.readers import READERS, Reader, unread
from leadrope.tools import Documents
from samples import WORD, zipped

CAPPED = """
import json, resource, sys, psutil
from leadrope.tools import Documents
cap = psutil.Process().memory_info().vms + 500_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
documents = Documents(sys.argv[1], rerank=False)
print(json.dumps([dict(documents.problems), documents.search("ferry")[0].text]))
"""
MIXED = b"Content-Type: multipart/mixed; boundary=%dx\n\n--%dx\n"


def word(body, **others):
    members = {"document": f"<w:document {WORD}><w:body>{body}</w:body></w:document>", **others}
    return zipped({f"word/{name}.xml": content for name, content in members.items()})


def png_that_claims(side):
    Image.new("1", (1, 1)).save(file := io.BytesIO(), "PNG")
    data = file.getvalue()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


def pdf_that_unpacks_to(size):
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(b" " * 10**7) for _ in range(size // 10**7)) + packer.flush()
    return (
        b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>endobj\n"
        + b"4 0 obj<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream endobj\n" % (len(stream), stream)
        + b"trailer<</Root 1 0 R>>"
    )


def tiff(pages):
    page = Image.new("1", (1, 1))
    page.save(file := io.BytesIO(), "TIFF", save_all=True, append_images=[page] * (pages - 1))
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is RLIMIT_AS")
def test_each_is_refused_with_its_reason_and_the_folder_is_read(tmp_path):
    table, item = ("<w:tbl><w:tr><w:tc>", "</w:tc></w:tr></w:tbl>"), "<text:list><text:list-item>"
    files = {
        "bomb.pptx": (zipped({"ppt/presentation.xml": b" " * 101_000_000}), "unpacks to over 100 MB"),
        "bomb.pdf": (pdf_that_unpacks_to(900_000_000), "lack of memory"),
        "header.docx": (word("", header1=f"<w:hdr {WORD}>{'<w:p/>' * 2_000_000}</w:hdr>"), "headers, footers"),
        "tables.docx": (word(table[0] * 5000 + table[1] * 5000), "too deeply nested"),
        "lists.odt": (samples.opendocument("text", item * 5000 + "</text:list-item></text:list>" * 5000), "nested"),
        "cells.csv": (b"1,2,3,4\n" * 500_000, "over 1,000,000 cells"),
        "chapter.epub": (samples.epub(b"<p>x" * 5_100_000), "`0.xhtml` is over 20 MB"),
        "multipart.eml": (b"".join(MIXED % (n, n) for n in range(5000)), "nested over 50 deep"),
        "forwarded.eml": (b"Content-Type: message/rfc822\n\n" * 5000, "nested over 50 deep"),
        "parts.eml": (MIXED % (0, 0) + b"\nx\n--0x\n" * 300_000, "over 300 parts"),
        "lines.eml": (b"Subject: x\n\n" + b"x\n" * 2_000_000, "over 1,000,000 lines"),
        "large.png": (png_that_claims(10_000), "over 80,000,000 pixels"),
        "vast.png": (png_that_claims(60_000), "over 80,000,000 pixels"),
        "pages.tif": (tiff(501), "over 500 pages"),
    }
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "z.eml").write_bytes(b"Subject: " + b"=?utf-8?q?a?= " * 300_000 + b"\n\nThe ferry leaves at six.")
    child = subprocess.run([sys.executable, "-c", CAPPED, "."], cwd=tmp_path, capture_output=True, text=True)
    assert child.returncode == 0 and "Warning" not in child.stderr, child.stderr
    problems, found = json.loads(child.stdout)
    assert problems.keys() == files.keys() and found == "The ferry leaves at six."
    assert {name: problems[name] for name, (_, reason) in files.items() if reason not in problems[name]} == {}


def test_attachments_share_the_limit_on_text(monkeypatch):
    monkeypatch.setattr(document, "MAX_CHARACTERS", 1000)
    (mail := EmailMessage()).set_content("Both.")
    for name in ("a.docx", "b.docx"):
        mail.add_attachment(samples.docx("x" * 600), "application", "zip", filename=name)
    parts = READERS[".eml"].read(mail.as_bytes())
    assert parts["#attachment=a.docx"] == "x" * 600 and unread(parts).endswith("(b.docx)")
    with pytest.raises(Unreadable, match="characters"):
        READERS[".docx"].read(samples.docx("x" * 1001))


def test_a_documents_tables_share_the_limit_on_cells(monkeypatch):
    monkeypatch.setattr(office, "MAX_CELLS", 3)
    monkeypatch.setattr(office, "isolated", operator.call)
    table = f"<w:tbl><w:tr>{'<w:tc><w:p><w:r><w:t>x</w:t></w:r></w:p></w:tc>' * 2}</w:tr></w:tbl><w:p/>"
    assert "x" in READERS[".docx"].read(word(table))[""]
    with pytest.raises(Unreadable, match="over 3 cells"):
        READERS[".docx"].read(word(table * 2))


def test_a_lack_of_memory_is_not_called_damage():
    with pytest.raises(Unreadable, match="not enough memory"):
        Reader(lambda _: {"": "x" * 2**62}).read(b"")


def test_a_file_whose_parser_crashed_is_tried_again(tmp_path, monkeypatch):
    (tmp_path / "ferry.docx").write_bytes(samples.docx("The ferry leaves at six."))
    with monkeypatch.context() as patch, pytest.raises(SourceError, match="crashed"):
        patch.setattr(office, "isolated", lambda *_: isolated(os._exit, 1))
        Documents(tmp_path, rerank=False)
    assert "six" in Documents(tmp_path, rerank=False).search("ferry")[0].text
