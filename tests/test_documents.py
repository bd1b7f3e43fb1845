from random import Random

import pytest

from leadrope import Agent, Context, Passage, ToolCall
from leadrope.errors import SourceError
from leadrope.sources.splitting import paragraphs
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents


def search(folder, query, **options):
    return Documents(folder, **options).search_documents(query, Context((query,)))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "notes").mkdir()
    filler = "".join(f"Paragraph {n} is about nothing at all.\n\n" for n in range(300))
    text = f"# Harbour\n\n{filler}## Ferries\nThe ferry to Ærøskøbing 😀 leaves at\nnoon. Dr. J. Smith sells tickets.\n"
    (folder / "harbour.MD").write_text(text, encoding="utf-8")
    (folder / "japan.txt").write_text("大阪は商業の街です。東京は日本の首都です。", encoding="utf-8")
    return folder


def test_the_sentence_near_the_end_of_a_long_file_is_found_with_its_offsets(folder):
    best, second = search(folder, "When do ferries leave?")[:2]
    assert (best.text, second.text) == ("The ferry to Ærøskøbing 😀 leaves at\nnoon.", "Dr. J. Smith sells tickets.")
    assert (folder / "harbour.MD").read_text(encoding="utf-8")[best.start :].startswith(best.text)


def test_scripts_without_spaces(folder):
    assert [passage.text for passage in search(folder, "首都", characters=5)] == ["東京は日本の首都です。"]


@pytest.mark.parametrize("query", ['ferry" OR', "ferry NEAR(", "-ferry*", "text: ferry ^", "ferry\0"])
def test_a_query_is_only_words(folder, query):
    assert "ferry" in search(folder, query)[0].text


def test_files_as_windows_saves_them(folder):
    expected = search(folder, "ferry")
    file = folder / "harbour.MD"
    file.write_bytes(file.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    assert search(folder, "ferry") == expected


def test_hidden_files_and_links_out_are_not_read_and_unreadable_ones_are_named(folder, caplog):
    (folder / ".git").mkdir()
    for file in (folder / ".secret.md", folder / ".git" / "a.md", folder.parent / "outside.md"):
        file.write_text("password")
    (folder / "link.md").symlink_to(folder.parent / "outside.md")
    (folder / "old.txt").write_bytes("password é".encode("cp1252"))
    (folder / "scan.pdf").write_bytes(b"%PDF")
    assert search(folder, "password") == []
    assert "old.txt` is not UTF-8" in caplog.text and "scan.pdf" in caplog.text


def test_nothing_to_read_is_an_error(tmp_path):
    for path, message in ((tmp_path / "absent", "no folder or file"), (tmp_path, "holds no file")):
        with pytest.raises(SourceError, match=message):
            Documents(path)


def test_splitting_loses_no_text_and_keeps_offsets():
    random = Random(0)
    parts = ["word ", "End. ", "\n", "\n\n", "# ", "- ", "。", "x" * 700, "  ", "1. ", '." ']
    for _ in range(300):
        text = "".join(random.choices(parts, k=30))
        covered = set()
        for sentence in (s for paragraph in paragraphs(Passage("f", text)) for s in paragraph.sentences):
            assert text[sentence.start :].startswith(sentence.text) and len(sentence.text) <= 600
            covered.update(range(sentence.start, sentence.start + len(sentence.text)))
        missing = [i for i, character in enumerate(text) if i not in covered and not character.isspace()]
        assert all(text[text.rfind("\n", 0, i) + 1 :].startswith("#") for i in missing)  # Headings label what follows.


def test_the_agent_reads_what_the_search_found(folder):
    model = ScriptedModel(ToolCall("search_documents", {"query": "boat"}), "At noon.")
    assert Agent(model, [Documents(folder)]).run("When does the ferry leave?").answer == "At noon."
    assert "harbour.MD]\nThe ferry" in model.prompts[1]
