"""The index and the web cache as each release wrote them. Chats and jobs have their samples' tests beside their own."""

import shutil
import time
from pathlib import Path

import pytest

from leadrope.models import embedder
from leadrope.retrieval.corpus import Corpus, DocumentName
from leadrope.retrieval.index import Index
from leadrope.sources import database
from leadrope.sources.web.cache import Cache
from leadrope.text import words


def restore(sample, name):
    database.folder().mkdir()
    shutil.copyfile(Path(__file__).parent / "stored" / sample, database.folder() / name)


@pytest.mark.parametrize("version", [1, 2])
def test_an_index_is_found_by_todays_terms_and_by_meaning(version):
    restore(f"index-{version}.sqlite", "index.sqlite")
    index = Index(on_disk=True)
    harbour, scan = index.entries(b"/notes").values()
    assert (harbour.stamp, scan.problem) == ("1 2 3", "it has no text")
    corpus = Corpus(index, {harbour.id: DocumentName("harbour.md", "harbour.md")})
    assert corpus.embed(embedder.load(), 5) == (version == 1)
    [paragraph] = corpus.by_meaning(embedder.load().vectors(["boats"])[0], 5)
    for query in ["ferry", "Ærø", "12.50", "1998", "首都", "harbour"]:
        assert corpus.by_words(words.terms(query), 5) == [paragraph]
    assert (paragraph.heading, paragraph.start) == ("Ferries", 11)
    assert paragraph.text == "The ferries to Ærø cost 12.50 in 1998. 東京は首都です。"


def test_a_web_cache_of_version_1_opens(monkeypatch):
    restore("web-1.sqlite", "web.sqlite")
    [page] = Cache().pages_about("When did the bridge open?", 5)
    assert page == Cache().page("https://example.org/a")
    assert (page.parts, page.validators) == ({"": "The bridges opened in 1932."}, {"if-none-match": '"1"'})
    monkeypatch.setattr(time, "time", lambda: page.saved)
    assert Cache().hits("bridge") == [["https://example.org/a", "Bridge", "It opened."]]
