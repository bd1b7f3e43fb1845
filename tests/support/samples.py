"""The smallest files of each kind that real readers accept."""

import io
import zipfile

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


DRAWING = "50 50 500 700 re f"
"""A page with something on it, but no text."""


def pdf(*pages, encrypted=False):
    font = "/Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type /Catalog /Pages 2 0 R>>", f"<</Type /Pages /Count {len(pages)} /Kids [{kids}]>>"]
    for n, text in enumerate(pages):
        content = DRAWING if text is DRAWING else f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
        objects.append(f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] {font} /Contents {4 + 2 * n} 0 R>>")
        objects.append(f"<</Length {len(content)}>>\nstream\n{content}\nendstream")
    lock = f"/Encrypt <</Filter /Standard /V 1 /R 2 /P -1 /O ({'o' * 32}) /U ({'u' * 32})>> /ID [(a) (a)]"
    body = "".join(f"{n} 0 obj\n{text}\nendobj\n" for n, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R {lock * encrypted}>>\n%%EOF".encode()


def docx(paragraph, *rows):
    def text(words):
        return f"<w:p><w:r><w:t>{words}</w:t></w:r></w:p>"

    table = "".join(f"<w:tr>{''.join(f'<w:tc>{text(cell)}</w:tc>' for cell in row)}</w:tr>" for row in rows)
    body = f"<w:document {WORD}><w:body>{text(paragraph)}<w:tbl>{table}</w:tbl></w:body></w:document>"
    return zipped({"word/document.xml": body})


def opendocument(kind, body, styles="<styles/>"):
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "text", "table"))
    body = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    content = f"<office:document-content {spaces}>{body}</office:document-content>"
    mimetype = f"application/vnd.oasis.opendocument.{kind}"
    return zipped({"mimetype": mimetype, "content.xml": content, "styles.xml": styles})


def zim(path, articles):
    from libzim.writer import Creator, Hint, Item, StringProvider

    class Article(Item):
        def __init__(self, title):
            super().__init__()
            self.name = title

        def get_path(self):
            return self.name.replace(" ", "_")

        def get_title(self):
            return self.name

        def get_mimetype(self):
            return "text/html"

        def get_contentprovider(self):
            return StringProvider(f"<html><body><h1>{self.name}</h1><p>{articles[self.name]}</p></body></html>")

        def get_hints(self):
            return {Hint.FRONT_ARTICLE: True}

    with Creator(path).config_indexing(True, "eng") as creator:
        for title in articles:
            creator.add_item(Article(title))


def epub(*chapters):
    return zipped({"mimetype": "application/epub+zip"} | {f"{n}.xhtml": text for n, text in enumerate(chapters)})
