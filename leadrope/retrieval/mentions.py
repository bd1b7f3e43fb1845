"""Every document that has some words, which no ranking could promise."""

from leadrope.messages import Passage
from leadrope.retrieval.corpus import Corpus
from leadrope.text import words


def mentions(corpus: Corpus, subject: str) -> list[Passage]:
    """A sentence from each document in which one paragraph has all the words, by the documents' names."""
    terms = words.keywords(subject) or words.terms(subject)

    def held(sentence: Passage) -> int:
        return len(set(words.terms(sentence.text)).intersection(terms))

    found = (max(paragraph.sentences, key=held) for paragraph in corpus.with_all(terms))
    return sorted(found, key=lambda sentence: sentence.source)
