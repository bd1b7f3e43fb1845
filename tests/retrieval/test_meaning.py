"""Search by meaning, and the whole units that a search gives."""

import sqlite3

import numpy as np
import onnxruntime
import pytest
from tokenizers import Tokenizer

from leadrope import Agent, ToolCall
from leadrope.engine.calls.results import listed
from leadrope.errors import SourceError
from leadrope.models import embedder, hub, reranker
from leadrope.models.encoder import Encoder
from leadrope.retrieval import embedding
from leadrope.retrieval.corpus import Corpus, DocumentName
from leadrope.retrieval.mentions import subjects
from leadrope.sources.document import Document
from leadrope.system import cores
from leadrope.testing import ScriptedModel
from leadrope.tools import Documents

NOTES = {
    "health.md": "A physician visits the island every Thursday and treats patients in the hall.",
    "shop.md": "The shop sells bread, milk and stamps, and is open each day but Sunday.",
    "faehre.md": "Die Fähre zum Festland legt jeden Morgen um sieben Uhr ab.",
}


def folder_of(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def shown(folder, files, question, **options):
    return listed(Documents(folder_of(folder, files), **options).search(question))


@pytest.mark.parametrize(
    ("question", "file"),
    [("When does the doctor come?", "health.md"), ("What time does the boat depart?", "faehre.md")],
)
def test_a_passage_is_found_without_a_shared_word(tmp_path, question, file):
    assert shown(tmp_path, NOTES, question).startswith(f"[{file}]")
    assert NOTES[file] not in shown(tmp_path, NOTES, question, rerank=False)


def test_the_encoders_tell_an_answer_and_a_translation_from_the_rest():
    near, far = reranker.load().scores(
        "How many people live in Berlin?", ["柏林有三百五十万居民。", "Berlin has museums."]
    )
    assert near > far + 5
    english, german, other = embedder.load().vectors(["The dog sleeps.", "Der Hund schläft.", "Taxes rose."])
    assert english @ german > 0.9 and english @ other < 0.3
    assert np.array_equal(english, embedder.load().vectors(["The dog sleeps."])[0])


def test_the_graph_for_a_gpu_gives_the_vectors_that_the_index_holds(monkeypatch, tmp_path):
    class OnTheCpu(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers):
            self.asked = []
            super().__init__(graph, options, ["CPUExecutionProvider"])
            self.asked = providers

        def get_providers(self):
            return self.asked

    texts = ["The ferry leaves at seven.", "Die Fähre"]
    stored = embedder.load().vectors(texts)
    monkeypatch.setenv("LEADROPE_CACHE", str(tmp_path))
    monkeypatch.setattr(
        onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"]
    )
    monkeypatch.setattr(onnxruntime, "InferenceSession", OnTheCpu)
    assert (embedder.Embedder().vectors(texts) * stored).sum(axis=1).min() > 0.99
    assert [file.name.endswith("-float.onnx") for file in tmp_path.rglob("*.onnx")] == [True]


def test_words_work_while_meaning_catches_up_and_a_later_process_goes_on(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(embedding, "AT_ONCE", 1)
    with cores.claimed():  # As while a model runs.
        first = Documents(folder_of(tmp_path, NOTES))
        assert "catching up with 3 paragraphs" in caplog.text
        assert "stamps" in listed(first.search("Who sells stamps?")) and not first.search("doctor")
        Documents(tmp_path).finish_indexing()
        assert "physician" in first.search("doctor")[0].text


def test_the_background_finishes_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr(embedding, "AT_ONCE", 1)
    documents = Documents(folder_of(tmp_path, NOTES))
    documents._embedding._thread.join(60)
    assert "physician" in documents.search("doctor")[0].text


@pytest.mark.parametrize("at_once", [1, 200])
def test_a_full_disk_is_reported_and_leaves_search_by_words(tmp_path, monkeypatch, caplog, at_once):
    def with_no_room(*arguments, connect=sqlite3.connect, **options):
        (connection := connect(*arguments, **options)).execute("PRAGMA max_page_count = 1")  # No more than it has.
        return connection

    monkeypatch.setattr(embedding, "AT_ONCE", at_once)
    Documents(folder_of(tmp_path, NOTES | {f"{n}.md": f"Room {n}." for n in range(30)}), rerank=False)
    with monkeypatch.context() as patch:
        patch.setattr(sqlite3, "connect", with_no_room)
        documents = Documents(tmp_path)
    if thread := documents._embedding._thread:
        thread.join(60)
    assert "disk is full" in caplog.text and "stamps" in documents.search("Who sells stamps?")[0].text
    with pytest.raises(SourceError, match="Make room"):
        documents.finish_indexing()
    (later := Documents(tmp_path)).finish_indexing()
    assert later.inventory().waiting == 0


def test_a_long_procedure_is_shown_whole_though_it_is_over_the_budget(tmp_path):
    steps = [
        f"{n}. Turn valve number {n} slowly to the left, and wait until the gauge has settled." for n in range(1, 15)
    ]
    files = {"boiler.md": "# Descaling\n\nDo this:\n\n" + "\n".join(steps) + "\n\n# Paint\n\nThe case is white."}
    text = shown(tmp_path, files, "How is descaling done?", tokens=200)
    assert all(step in text for step in steps) and "white" not in text


def test_a_row_is_labelled_and_rows_that_match_less_are_left_out(tmp_path):
    rows = "".join(f"| Plot {n % 7} | Year {1900 + n} | {n * 3} |\n" for n in range(60))
    files = {"survey.md": f"| Survey |||\n| Plot | Season | Hives |\n|-|-|-|\n{rows}"}
    model = ScriptedModel("It had 123.")
    run = Agent(model, [Documents(folder_of(tmp_path, files), tokens=100)]).run("How many hives had Plot 6 in 1941?")
    assert run.steps[0].result == "[survey.md]\nPlot: Plot 6; Season: Year 1941; Hives: 123"
    assert run.citations == ("| Plot 6 | Year 1941 | 123 |",) and "Only some rows" in run.notes[0]


def test_a_comment_in_code_is_no_heading(tmp_path):
    files = {"tides.py": "# Tide tables\n\ndef high_water(port):\n    # In metres\n    return 4.2\n"}
    assert shown(tmp_path, files, "What does high_water return?").startswith("[tides.py]\ndef high_water")


def test_every_file_that_mentions_something_is_listed_and_cited(tmp_path):
    files = {f"{n:03}.md": f"Room {n} is dry. " + "Its roof has asbestos in it." * (n % 2) for n in range(120)}
    model = ScriptedModel(ToolCall("files_mentioning", {"words": "asbestos roofs"}), window=2000)
    run = Agent(model, [Documents(folder_of(tmp_path, files), rerank=False)]).run("Which files mention asbestos roofs?")
    assert [claim.text[-6:] for claim in run.claims] == [f"{n:03}.md" for n in range(1, 120, 2)]
    assert set(run.citations) == {"Its roof has asbestos in it."}
    assert run.notes == ("Files that have the words “asbestos roofs”: 60 of 120.",)


def test_only_a_question_like_one_about_files_is_put_to_the_model():
    assert "asbestos" in subjects(embedder.load(), "Which of my files mention asbestos?")
    assert "Müller" in subjects(embedder.load(), "Welche Dokumente erwähnen Müller?")
    assert "rules file" not in subjects(embedder.load(), "Which targets must a rules file provide?")
    assert not subjects(embedder.load(), "Which city hosted the games in 2008?") + subjects(embedder.load(), "?")


def test_the_encoders_tokenise_as_the_reference_does():
    folder = hub.folder_with(embedder.REPOSITORY, ["tokenizer.json"])
    reference, ours = Tokenizer.from_file(str(folder / "tokenizer.json")).compile(), Encoder(embedder.REPOSITORY)
    for text in ["Nächste Seite »", "3,520.5 km ($4)", "東京 ひらがな 😀", "𓀀 go"]:
        assert ours.tokens(text, 99) == reference.encode(text, add_special_tokens=False).ids


def test_a_question_that_names_a_file_is_also_put_to_it_without_that_name():
    names = ["k2_pump-manual.pdf", "2024.txt", *(f"kiln-{letter}-manual.pdf" for letter in "abcd")]
    corpus = Corpus.of((DocumentName(name, name), Document({"": "Text"})) for name in names)
    files, rest = corpus.named_in("How do I silence the pump, by its manual of 2024?")
    assert ([one.name for one in files.labels.values()], rest) == (
        names[:1],
        "How do I silence the by its manual of 2024?",
    )
    assert corpus.named_in("Is the kiln's PDF here?") is None
