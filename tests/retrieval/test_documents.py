"""Files to text, the index on disk, and what a search selects."""

import errno
import gzip
import json
import os
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from random import Random

import pytest

import samples
from leadrope import Agent, ToolCall
from leadrope.cli import cache
from leadrope.engine.calls.results import listed
from leadrope.errors import DownloadError, SourceError
from leadrope.messages import RELEVANT
from leadrope.models import embedder, store
from leadrope.retrieval import index, ranking
from leadrope.retrieval.corpus import Corpus, DocumentName
from leadrope.retrieval.paragraphs import paragraphs_of
from leadrope.retrieval.selection import Selector
from leadrope.sources import database
from leadrope.sources.document import Document
from leadrope.sources.html import visible_text
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents, Web


def found(folder, question, **options):
    passages = Documents(folder, **options).search(question)
    return sorted((p for p in passages if p.relevance >= RELEVANT), key=lambda passage: -passage.relevance)


def paragraphs(text):
    return [paragraph for _, paragraph in paragraphs_of(Document({"": text}))]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    filler = "".join(f"Paragraph {n} is about nothing at all.\n\n" for n in range(60))
    text = f"# Harbour\n\n{filler}## Ferries\nThe ferry to Ærøskøbing 😀 leaves at\nnoon. Dr. J. Smith sells tickets.\n"
    (folder / "harbour.MD").write_text(text, encoding="utf-8")
    (folder / "japan.txt").write_text("大阪は商業の街です。東京は日本の首都です。", encoding="utf-8")
    return folder


@pytest.mark.parametrize("rerank", [True, False])
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("When do ferries leave?", "The ferry to Ærøskøbing 😀 leaves at\nnoon."),
        ("AEROSKOBING", "The ferry to Ærøskøbing 😀 leaves at\nnoon."),
        ("首都はどこですか", "東京は日本の首都です。"),
    ],
)
def test_a_sentence_is_found_with_its_offsets(folder, question, expected, rerank):
    best = next(passage for passage in found(folder, question, rerank=rerank) if passage.text == expected)
    assert Path(best.source).read_text(encoding="utf-8")[best.start :].startswith(expected)


@pytest.mark.parametrize("query", ['ferry" OR', "ferry NEAR(", "-ferry*", "text: ferry ^", "ferry\0", "ferry\udc80"])
def test_a_query_is_only_words(folder, query):
    assert "ferry" in listed(Documents(folder).search(query))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_as_windows_saves_them(tmp_path, encoding):
    (tmp_path / "a.txt").write_bytes("Ferries\r\n\r\nThe ferry to the café costs €5.\r\n".encode(encoding))
    assert "The ferry to the café costs €5." in [passage.text for passage in found(tmp_path, "ferry")]


ROW = {"source": "https://shop.test/a", "status": "ok", "data": {"name": "Anchor", "price": 40, "sku": "\ud83d"}}


@pytest.mark.parametrize(
    ("name", "content", "part", "expected"),
    [
        ("a.pdf", samples.pdf("Rope is long.", "The anchor has a price of 40."), "#page=2", "a price of 40."),
        ("a.docx", samples.docx("Stock", ["Item", "Price"], ["Anchor", "40"]), "", "| Anchor | 40 |"),
        ("a.html", "<meta charset=latin1><script>anchor</script><li>Anchor price: £40".encode("latin1"), "", "£40"),
        ("a.epub", samples.epub("", "<p>The anchor's price is 40."), "#1.xhtml", "price is 40."),
        ("a.PDF.gz", gzip.compress(samples.pdf("The anchor has a price of 40.")), "#page=1", "a price of 40."),
        ("a.jsonl", f'{{"status": "error"}}\n\n{json.dumps(ROW)}'.encode(), "#line=3", "name: Anchor; price: 40"),
    ],
)
def test_each_kind_of_file(folder, name, content, part, expected):
    (folder / name).write_bytes(content)
    assert any(p.source.endswith(name + part) and expected in p.text for p in found(folder, "price of the anchor"))


def test_a_row_far_down_a_table_comes_with_its_header(folder):
    rows = "".join(f"| Town {n} | {n} |\n" for n in range(50))
    (folder / "towns.md").write_text(f"| Place | Berths |\n| --- | --- |\n{rows}| Skagen | 77 |\n")
    best = next(passage for passage in found(folder, "How many berths has Skagen?") if "77" in passage.text)
    assert best.title == "towns.md › | Place | Berths |"


def test_a_comment_in_a_listing_is_no_heading(folder):
    (folder / "a.html").write_text("<h1>Berths</h1><pre># a comment</pre><h2>Skagen</h2><p>It has 77.")
    assert found(folder, "How many berths has Skagen?")[0].title == "a.html › Berths › Skagen"


def test_a_number_stays_with_what_it_numbers():
    [paragraph] = paragraphs("  2.1. Berths\n  3. Skagen has 77. It grew in 2020. Really.")
    assert [one.text for one in paragraph.sentences] == [
        "2.1. Berths",
        "3. Skagen has 77.",
        "It grew in 2020.",
        "Really.",
    ]


def test_a_sentence_stands_under_all_its_headings(folder):
    (folder / "staff.md").write_text("".join(f"## {name}\n### Notice\nThree months.\n" for name in ("Alice", "Bob")))
    assert found(folder, "What is Bob's notice?")[0].title == "staff.md › Bob › Notice"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", "<dl><dt>0-99:<dd><p>Fixed.</p><dt>100-999:</dt><dd><p>{}</p><dt>1000<dd>People.</dl>"),
        ("a.txt", "0-99:\n\n  Fixed.\n\n100-999:\n\n  {}\n\n1000:\n\n  People."),
    ],
)
def test_a_definition_comes_with_its_term(folder, name, text):
    (folder / name).write_text(text.format("Dynamically allocated to system users, when a package is installed."))
    assert any("100-999" in p.text for p in found(folder, "Which numbers are allocated to system users?"))


def test_copies_in_other_layouts_are_read_once(folder):
    (folder / "a.txt").write_text("The ``anchor`` weighs\n   forty kilos.")
    (folder / "a.html").write_text("<p>The <code>anchor</code> weighs forty kilos.")
    assert len(found(folder, "What does the anchor weigh?")) == 1


def test_sentences_that_differ_in_a_mark_are_no_copies(folder):
    for name, amount in (("a", "1.5"), ("b", "15"), ("c", "-15")):
        (folder / f"{name}.txt").write_text(f"The anchor weighs {amount} kilos.")
    assert len(found(folder, "What does the anchor weigh?")) == 3


def test_numbers_in_html_are_not_run_together():
    html = "<p>In 1932<sup>4</sup>, <b>19</b><b>99</b><br>next<i hidden>unseen</i> line"
    assert visible_text(html) == "In 1932^4, 19 99\n\nnext line"


def test_other_folders_in_the_index_do_not_change_relevance(folder, tmp_path):
    before = found(folder, "When does the slow ferry leave?")
    (tmp_path / "other.md").write_text(
        "The ferry leaves and the ferry returns, as it does each day of the year, so that is that.\n\n" * 50
    )
    Documents(tmp_path / "other.md")
    assert before[0] == found(folder, "When does the slow ferry leave?")[0]


def test_a_zim_archive_is_searched_through_its_own_index(folder):
    samples.zim(folder / "wiki.zim", {"Ada Lovelace": "Ada Lovelace was born in London.", "Rope": "Rope is twisted."})
    best = found(folder, "In which town was Ada Lovelace born?")[0]
    assert best.source.endswith("wiki.zim#Ada_Lovelace") and "London" in best.text


def test_what_cannot_be_read_is_named_and_skipped(folder, caplog):
    bad = {
        "program.txt": (bytes(range(32)) * 9, "not text"),
        "scan.pdf": (samples.pdf(""), "has no text"),
        "locked.pdf": (samples.pdf("Secret", encrypted=True), "encrypted"),
        "half.epub": (samples.epub("<p>Rope")[:-9], "not a whole EPUB"),
        "half.txt.gz": (gzip.compress(b"Rope")[:-9], "not a whole gzip"),
        "bomb.txt.gz": (gzip.compress(bytes(10**6)) * 5000, "over 20 MB"),
        "half.pdf": (b"%PDF-1.4", "not a whole PDF"),
        "old.docx": (b"\xd0\xcf\x11\xe0", "not a whole document"),
        "half.docx": (samples.docx("A")[:50], "not a whole document"),
        "log.jsonl": (b"[1]", "line 1 is not a row"),
        "half.zim": (b"ZIM", "not a whole ZIM"),
        "huge.md": (b" " * 20_000_001, "over 20 MB"),
    }
    for name, (content, _) in bad.items():
        (folder / name).write_bytes(content)
    (folder / "film.mp4").touch()
    for _ in range(2):  # The second time, the index remembers.
        caplog.clear()
        assert len(Documents(folder)) == 2 and "1 .mp4" in caplog.text
        assert all(any(name in line and why in line for line in caplog.messages) for name, (_, why) in bad.items())
    with pytest.raises(SourceError, match=r"scan\.pdf` cannot be read: it has no text"):
        Documents(folder / "scan.pdf")


def test_hidden_files_links_out_and_other_folders_are_not_searched(folder):
    other = folder.with_name("notes-2")
    for file in (folder / ".secret.md", folder / ".git" / "a.md", other / "outside.md"):
        file.parent.mkdir(exist_ok=True)
        file.write_text("password")
    (folder / "link.md").symlink_to(other / "outside.md")
    (folder / "linked").symlink_to(other)
    named = [Documents(other), Documents(folder / ".git")]
    assert "password" not in listed(Documents(folder).search("password"))
    assert all(documents.search("password") for documents in named)


def test_nothing_to_read_is_an_error(tmp_path):
    for path, message in ((tmp_path / "absent", "no folder or file"), (tmp_path, "holds no file")):
        with pytest.raises(SourceError, match=message):
            Documents(path)


def test_only_what_changed_is_read_again_and_the_folder_is_never_written(folder, monkeypatch):
    documents, read, put = Documents(folder), [], index.Index.put
    monkeypatch.setattr(index.Index, "put", lambda self, origin, *rest: read.append(origin) or put(self, origin, *rest))
    file = folder / "harbour.MD"
    before = file.stat()
    file.write_bytes(file.read_bytes().replace(b"noon", b"dusk"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns + 1000 * (os.name == "nt")))
    assert "dusk" in documents.search("ferry leaves")[0].text and len(Documents(folder)) == 2
    assert read == [bytes(file.resolve())]

    file.unlink()
    assert "ferry" not in listed(documents.search("ferry")) and [path.name for path in folder.iterdir()] == [
        "japan.txt"
    ]
    assert list(index.Index(on_disk=True).entries(b"")) == [bytes(folder.resolve() / "japan.txt")]


KILLED_WHILE_WRITING = """
import os, sys
from leadrope.retrieval import index
from leadrope.tools import Documents
empty = index._empty
index._empty = lambda sql, number: os._exit(9) if number == 2 else empty(sql, number)
Documents(sys.argv[1], rerank=False)
"""


def test_an_interrupted_build_is_finished_by_the_next(folder):
    assert subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, folder]).returncode == 9
    assert len(index.Index(on_disk=True).entries(b"")) == 1
    assert found(folder, "首都") and found(folder, "ferry")


def test_several_builds_at_once_index_each_file_once(folder):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: Documents(folder, rerank=False).search("ferry"), range(4)))
    assert results == [Documents(folder, rerank=False).search("ferry")] * 4


def test_the_index_is_private_versioned_and_can_be_cleared(folder):
    documents = Documents(folder)
    stored = [database.folder(), *database.folder().iterdir()]
    assert os.name == "nt" or all(path.stat().st_mode & 0o077 == 0 for path in stored)
    del documents
    with closing(sqlite3.connect(file := database.folder() / "index.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 99")
    with pytest.raises(SourceError, match="newer leadrope"):
        Documents(folder)
    assert store.delete(database.own_files()) > 0 and not file.exists()
    file.write_text("not a database" * 100)
    with pytest.raises(SourceError, match="leadrope clear"):
        Documents(folder)


@pytest.mark.parametrize("foreign", [False, True])
def test_clear_deletes_only_what_we_made(folder, foreign):
    Documents(folder, rerank=False)
    store.preambles().mkdir()
    ours = [database.folder() / "index.sqlite", store.preambles() / f"{'a' * 32}.state"]
    theirs = [database.folder() / "thesis.md", database.folder() / "old" / "a.md", store.preambles() / "my.state"]
    for file in (ours[1], *theirs):
        file.parent.mkdir(exist_ok=True)
        file.write_text("words")
    if foreign:
        theirs.append(database.folder() / "web.sqlite")
        with closing(sqlite3.connect(theirs[-1])) as connection:
            connection.execute("CREATE TABLE mine (a)")
        with pytest.raises(SourceError, match="is not leadrope's"):
            Web(rerank=False)
    cache.clear()
    assert all(map(Path.exists, theirs)) and not any(map(Path.exists, ours))


@pytest.mark.parametrize("change", ["deleted", "edited", "folder deleted"])
def test_deleted_words_leave_the_indexs_bytes(folder, tmp_path, change):
    def is_stored():
        return any(b"quokka" in file.read_bytes() for file in database.folder().iterdir())

    (other := tmp_path / "other").mkdir()
    (file := (other if change == "folder deleted" else folder) / "a.md").write_text("The quokka is a secret.")
    still_open = Documents(folder, other, rerank=False)
    assert is_stored()
    file.write_text("Nothing.") if change == "edited" else file.unlink()
    Documents(folder, rerank=False)
    assert not is_stored() and not still_open.search("quokka")


def test_a_cache_that_cannot_be_written_says_so(folder, monkeypatch):
    def read_only(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(Path, "mkdir", read_only)
    with pytest.raises(SourceError, match=r"Read-only file system.*LEADROPE_CACHE"):
        Documents(folder)


def test_scanned_pages_and_links_are_named_but_not_blank_pages(folder, caplog):
    (folder / "lease.pdf").write_bytes(samples.pdf("The rent is 900 a month.", "", "Scanned 3", "Scanned 4", "End"))
    (folder / "link.md").symlink_to(folder / "japan.txt")
    for _ in range(2):
        caplog.clear()
        run = Agent(ScriptedModel("It is 900."), [Documents(folder)]).run("What is the rent?")
        assert run.answer and "no text on 2 of its 5 pages (3–4)" in run.notes[0] and "`link.md`" in caplog.text
    assert Agent(ScriptedModel("At noon."), [Documents(folder)]).run("When does the ferry leave?").notes == ()


def test_splitting_loses_no_text_and_keeps_offsets():
    random = Random(0)
    parts = ["word ", "End. ", "\n", "\n\n", "# ", "- ", "。", "x" * 700, "  ", "1. ", '." ', "| ", "```"]
    for _ in range(500):
        text = "".join(random.choices(parts, k=30))
        covered = set()
        for sentence in (sentence for paragraph in paragraphs(text) for sentence in paragraph.sentences):
            assert text[sentence.start :].startswith(sentence.text) and len(sentence.text) <= 2000
            covered.update(range(sentence.start, sentence.start + len(sentence.text)))
        missing = [i for i, character in enumerate(text) if i not in covered and not character.isspace()]
        for line in {text[text.rfind("\n", 0, i) + 1 :].partition("\n")[0] for i in missing}:
            assert line.startswith("#") or not line.strip("|- ")  # A heading labels what follows; a rule is no text.


def test_the_model_can_filter_ask_for_more_and_read_around(folder):
    days = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"]
    text = "".join(
        f"The tug works in the harbour on {day}, from dawn. The pilot rests after {day}.\n\n" for day in days
    )
    (folder / "tug.md").write_text(text)
    calls = [
        ToolCall("more_results", {}),
        ToolCall("read_around", {"source": "tug.md"}),
        ToolCall("search_documents", {"query": "harbour ferry", "source": "harbour.MD"}),
    ]
    model = ScriptedModel(*calls, "The tug works on Monday.")
    first, more, around, filtered, _ = Agent(model, [Documents(folder, tokens=20)]).run("When does the tug work?").steps
    assert "tug" in first.result and "tug" in more.result and first.value != more.value
    assert "pilot rests" in around.result and "ferry" in filtered.result and "tug" not in filtered.result
    invented = ToolCall("search_documents", {"query": "tug", "source": "absent.md"})
    assert not model.backend.requests[0].grammar.accepts(model.formatter.family.calls.write([invented]))


def test_without_the_helpers_search_is_by_keyword(folder, monkeypatch, caplog):
    def offline():
        raise DownloadError("No network.")

    monkeypatch.setattr(embedder, "load", offline)
    monkeypatch.setattr("leadrope.tools.queries.helpers", ranking.helpers.__wrapped__)
    assert "noon" in found(folder, "When does the ferry leave?")[0].text and "keyword alone" in caplog.text


def test_a_procedure_goes_on_over_the_page_past_its_running_lines():
    bodies = [
        "Welcome.",
        "## Fitting\n\nTo fit the pump:\n\n1. Close the valve.\n2. Drain the tank.",
        "3. Bolt it down.\n\n## Care\n\nOil it yearly, and more often where the water is hard or the summers are dry.",
        "Spares are sold by the maker.",
    ]
    pages = {f"#page={n}": f"## Pump manual\n\n{body}\n\nPage {n} of 4" for n, body in enumerate(bodies, 1)}
    corpus = Corpus.of([(DocumentName("pump.pdf", "pump.pdf"), Document(pages))])
    found = Selector(400).select("Must I drain the tank?", [corpus])
    assert [(one.source, one.title) for one in found if "Bolt" in one.text] == [
        ("pump.pdf#page=3", "pump.pdf › Fitting")
    ]
    assert not any(word in one.text for one in found for word in ("Page", "Oil"))
    assert "Page 3 of 4" in [one.text for one in corpus.read()]
