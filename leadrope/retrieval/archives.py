"""Offline Wikipedia, and other ZIM archives, searched through the full-text index that they carry."""

import threading
from collections.abc import Iterator
from pathlib import Path

from leadrope.retrieval.corpus import DocumentName
from leadrope.sources.document import MAX_CHARACTERS, Document, Unreadable
from leadrope.sources.readers import read_html
from leadrope.system.extras import missing
from leadrope.text import words

_ARTICLES = 6


class Archive:
    def __init__(self, path: Path, source: str) -> None:
        if advice := missing("zim", "libzim"):
            raise Unreadable(f"it needs {advice}")
        from libzim import reader, search

        try:
            self._zim = reader.Archive(path)
        except RuntimeError:
            raise Unreadable("it is not a whole ZIM archive") from None
        if not self._zim.has_fulltext_index:
            raise Unreadable("it has no full-text index")
        self._searcher, self._query = search.Searcher(self._zim), search.Query
        self.source = source
        self._lock = threading.Lock()  # libzim's searches are not thread-safe.

    def articles(self, question: str) -> list[tuple[DocumentName, Document]]:
        with self._lock:
            paths = [path for query, count in _queries(question) for path in self._search(query, count)]
            items = [self._zim.get_entry_by_path(path).get_item() for path in list(dict.fromkeys(paths))[:_ARTICLES]]
            found = [
                (i.path, i.title, bytes(i.content)) for i in items if "html" in i.mimetype and i.size < MAX_CHARACTERS
            ]
        return [
            (DocumentName(f"{self.source}#{path}", title), Document(read_html(html), title))
            for path, title, html in found
        ]

    def _search(self, query: str, count: int) -> list[str]:
        return list(self._searcher.search(self._query().set_query(query)).getResults(0, count))


def _queries(question: str) -> Iterator[tuple[str, int]]:
    """libzim finds only articles that have every word, so the question is also asked in looser forms."""
    full = [word for word in (word.strip("?!.,;:\"'()？。") for word in question.split()) if words.keywords(word)][:16]
    names = [word for word in full if not word.islower()]
    without_one = (full[:left_out] + full[left_out + 1 :] for left_out in range(len(full)))
    for chosen, count in ((full, 3), (names, 2), *((some, 1) for some in without_one)):
        if chosen:
            yield " ".join(chosen), count
