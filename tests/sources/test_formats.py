"""Each kind of file keeps its structure."""

import io
from email.message import EmailMessage
from types import SimpleNamespace

import openpyxl
import pytest
from PIL import Image, ImageDraw, ImageFont

import samples
from leadrope.errors import SourceError
from leadrope.sources import ocr
from leadrope.sources.document import Unreadable
from leadrope.sources.html import visible_text
from leadrope.sources.readers import READERS, Reader, unread
from leadrope.tools import Documents
from samples import WORD, zipped


def read(ending, data):
    return READERS[ending].read(data)


def picture(text, kind):
    image = Image.new("RGB", (900, 200), "white")
    ImageDraw.Draw(image).text((30, 70), text, "black", ImageFont.load_default(40))
    image.save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>It is <del>£150</del><span style='text-decoration: line-through'>£200</span> £275.", "It is £275."),
        ("<ol start=3><li>Drain<li>Fill</ol>", "3. Drain\n4. Fill"),
        ("<pre>run 10<br>20 times</pre>", "```\nrun 10\n20 times\n```"),
        ("<table><form><tr><td>Price<td>42</tr></form></table>", "| Price | 42 |"),
        ("<table><tr><th>Name<th>Q<tr><th>Ann<td><tr><th>Bo<td>1</table>", "| Name | Q |\n| Ann |  |\n| Bo | 1 |"),
        ("<pre># one\n  two</pre>", "```\n# one\n  two\n```"),
        (
            "<table><tr><th rowspan=2>Port<th colspan=2>Tide<tr><th>Low<th>High"
            "<tr><td rowspan=2>Oban<td>1<td>4<tr><td>2|3<td>5<tr hidden><td>a<td>b</table>after",
            "| Port | Tide Low | Tide High |\n| Oban | 1 | 4 |\n| Oban | 2\\|3 | 5 |\n\nafter",
        ),
        ("<table><tr><td><h1>Port</h1><table><tr><td>a<td>b</table><td>Menu</table>", "# Port\n\n| a | b |\n\nMenu"),
    ],
)
def test_html(html, text):
    assert visible_text(html) == text


def test_spans_cannot_blow_a_page_up():
    with pytest.raises(Unreadable, match="characters"):
        visible_text(f"<table><tr><td colspan=300 rowspan=1000>{'x' * 900}<td>" + "<tr>" * 999)


def test_word_has_its_notes_and_headers_and_no_struck_text():
    runs = "<w:r><w:t>Fee: </w:t></w:r><w:r><w:rPr><w:strike/></w:rPr><w:t>10</w:t></w:r><w:r><w:t>12</w:t></w:r>"
    note = '<w:footnote w:id="2"><w:p><w:r><w:t>Not for members.</w:t></w:r></w:p></w:footnote>'
    body = f'<w:p>{runs}<w:r><w:footnoteReference w:id="2"/></w:r></w:p>'
    members = {
        "word/document.xml": f"<w:document {WORD}><w:body>{body}</w:body></w:document>",
        "word/footnotes.xml": f"<w:footnotes {WORD}>{note}</w:footnotes>",
        "word/header1.xml": f"<w:hdr {WORD}><w:p><w:r><w:t>Reference</w:t><w:tab/><w:t>AB-7</w:t></w:r></w:p></w:hdr>",
    }
    text = read(".docx", zipped(members))[""]
    assert " ".join(text.split()).replace(": ", ":") == "Fee:12 (Note:Not for members.) Reference AB-7"


def test_opendocument():
    body = '<text:h text:outline-level="1">Tides</text:h><text:p>High at six.</text:p>'
    assert read(".odt", samples.opendocument("text", body)) == {"": "# Tides\n\nHigh at six."}


def test_a_sheets_placeholder_for_a_printed_header_is_no_text():
    cell = '<table:table-cell office:value-type="string"><text:p>Tern</text:p></table:table-cell>'
    body = f"<table:table><table:table-row>{cell}</table:table-row></table:table>"
    styles = "<styles><header><p><sheet-name>???</sheet-name></p></header></styles>"
    assert read(".ods", samples.opendocument("spreadsheet", body, styles)) == {"": "Tern"}


def test_a_workbook_and_a_csv_give_the_same_rows():
    book = openpyxl.Workbook()
    for row in (["Plot", "Tenant"], ["Hill", "Zoë Oake"]):
        book.active.append(row)
    book.save(file := io.BytesIO())
    rows = {"": "| Plot | Tenant |\n| Hill | Zoë Oake |"}
    assert read(".xlsx", file.getvalue()) == rows
    for separator, encoding in ((",", "utf-8-sig"), (";", "utf-8"), ("\t", "utf-16")):
        assert read(".csv", f"Plot{separator}Tenant\r\n\r\nHill{separator}Zoë Oake\r\n".encode(encoding)) == rows


def test_a_long_cell_or_many_columns_lose_no_row():
    assert (
        read(".csv", f"name,count,note\nbolt,,{'long ' * 300}".encode())[""]
        .split("\n")[1]
        .startswith("| bolt |  | long")
    )
    assert read(".csv", ",".join(f"day{n}" for n in range(366)).encode())[""].endswith("| day365 |")


@pytest.mark.parametrize("to", ["undisclosed-recipients:;;", "a@", "<", '"'])
def test_mail_with_an_odd_address_or_no_boundary_is_read(to):
    assert read(".eml", f"To: {to}\nContent-Type: multipart/mixed\n\nAt six.".encode())[""].endswith("At six.")


def test_whatever_a_parser_raises_is_a_reason():
    with pytest.raises(Unreadable, match="damaged"):
        Reader(lambda data: {"": str(data[9])}).read(b"")


def test_mail_has_its_envelope_its_attachments_and_a_word_on_what_was_not_read():
    mail, forwarded = EmailMessage(), EmailMessage()
    mail["Subject"], mail["From"], forwarded["Subject"] = "Café", "ann@example.org", "Old"
    forwarded.set_content("It was in May.")
    mail.set_content("Plain.")
    mail.add_alternative("<p>Meet at <s>five</s> six.", subtype="html")
    mail.add_attachment(samples.pdf("The hall seats 90."), "application", "pdf", filename="hall #1.pdf")
    mail.add_attachment(b"\0", "application", "zip", filename="maps.zip")
    mail.add_attachment(forwarded)
    parts = read(".eml", mail.as_bytes())
    assert parts[""] == "# Café\n\nFrom: ann@example.org\n\nMeet at six."
    assert "seats 90" in parts["#attachment=hall %231.pdf&page=1"] and "in May" in parts["#attachment=3"]
    assert len(parts) == 4 and "maps.zip" in unread(parts)


def test_a_pdf_keeps_short_lines_apart():
    lines = ") Tj 0 -14 Td (".join(["Invoice number: 17", "Due: 3 May", "Pay to: Ann Roth", "Run: make --help"])
    assert read(".pdf", samples.pdf(lines))["#page=1"].endswith("Due: 3 May\nPay to: Ann Roth\nRun: make --help")


def test_a_scan_names_the_extra_and_is_read_once_that_is_there(tmp_path, monkeypatch):
    (tmp_path / "notice.pdf").write_bytes(picture("The tower was built in 1926.", "PDF"))
    with monkeypatch.context() as patch, pytest.raises(SourceError, match=r"leadrope\[ocr\]"):
        patch.setattr("leadrope.system.extras.find_spec", lambda _: None)
        Documents(tmp_path, rerank=False)
    assert "1926" in Documents(tmp_path, rerank=False).search("When was the tower built?")[0].text


@pytest.mark.parametrize(("mode", "paper", "ink"), [("LA", (0, 0), (0, 255)), ("I;16", 60_000, 9000)])
def test_a_transparent_picture_and_a_16_bit_scan_are_read(mode, paper, ink):
    letters = Image.new("1", (300, 300))
    ImageDraw.Draw(letters).text((20, 70), "Serial 4471", 1, ImageFont.load_default(40))
    image = Image.composite(Image.new(mode, letters.size, ink), Image.new(mode, letters.size, paper), letters)
    image.save(file := io.BytesIO(), "PNG")
    assert "4471" in read(".png", file.getvalue())[""]


def test_a_tall_picture_is_shrunk_and_widened_before_it_is_recognised(monkeypatch):
    sizes = []
    monkeypatch.setattr(ocr, "_engine", lambda: lambda image: sizes.append(image.size) or SimpleNamespace(txts=None))
    Image.new("L", (100, 4000)).save(file := io.BytesIO(), "PNG")
    with pytest.raises(Unreadable, match="no text"):
        read(".png", file.getvalue())
    assert sizes == [(500, 2000)]


@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("pdf-arabic/library.pdf", "تأسست مكتبة الأمل في عام 1987"),
        ("pdf-columns-rowwise/guide.pdf", "the north pier was rebuilt in 1911 with granite"),
        ("pdf-filled-form/application.pdf", "Name of vessel: Marigold Tern"),
        ("pptx/orchard.pptx", "## Planting - We will plant 140 pear trees."),
    ],
)
def test_layouts(data, case, expected):
    file = data.parent / "cases" / "documents" / case
    assert expected in " ".join(" ".join(read(file.suffix, file.read_bytes()).values()).split())


def test_a_form_whose_layout_cannot_be_read_keeps_its_values(data, monkeypatch):
    monkeypatch.setattr("pdf_inspector.extract_pages_markdown_bytes", lambda _: SimpleNamespace(pages=[]))
    file = data.parent / "cases" / "documents" / "pdf-filled-form" / "application.pdf"
    assert "Marigold Tern" in read(".pdf", file.read_bytes())["#page=1"]


def test_a_row_whose_last_cells_are_empty_is_still_labelled(tmp_path):
    (tmp_path / "boats.csv").write_text("boat,built,sold\nTern,1990,2001\nMarigold,1987,\n")
    found = Documents(tmp_path, rerank=False).search("When was Marigold built?")
    assert "boat: Marigold; built: 1987" in [passage.shown for passage in found]
