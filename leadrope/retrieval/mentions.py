"""Every document that has some words, which no ranking could promise."""

from collections.abc import Sequence

from leadrope.messages import Passage
from leadrope.models.embedder import Embedder
from leadrope.retrieval.corpus import Corpus
from leadrope.text import words

QUESTIONS: Sequence[tuple[str, str | None]] = [
    ("Which documents say anything about flood insurance?", "flood insurance"),
    ("When was the Bergen tram opened?", None),
    ("Which file holds the printer's settings?", None),
    ("¿En qué archivos aparece Ola Brandt?", "Ola Brandt"),
    ("Which reports refer to Oslo?", "Oslo"),
    ("Which files does the installer create?", None),
    ("What do my notes say about tides?", None),
    ("Which files mention Ines Roth?", "Ines Roth"),
    ("Which fields must an order file have, according to the manual?", None),
    ("Which companies does the report mention?", None),
    ("list all my notes that mention the K2 pump", "K2 pump"),
    ("who sang the theme song of the film goldfinger", None),
]
"""Some that ask for such a list, with its words, and some that do not."""
_ALIKE, _MAX_PHRASES = 0.72, 100


def subjects(embedder: Embedder, question: str) -> list[str]:
    """The phrases but for which it means much the same as a question that asks for such a list."""
    if not 0 < len(phrases := words.phrases(question)) <= _MAX_PHRASES:
        return []
    frames = [asked.replace(subject, "X") for asked, subject in QUESTIONS if subject]
    own = embedder.vectors([f"{question[:start]}X{question[end:]}" for start, end in phrases])
    likeness = (own @ embedder.vectors(frames).T).max(axis=1)
    return [question[start:end] for (start, end), alike in zip(phrases, likeness, strict=True) if alike >= _ALIKE]


def mentions(corpus: Corpus, subject: str) -> list[Passage]:
    """A sentence from each document in which one paragraph has all the words, by the documents' names."""
    terms = words.keywords(subject) or words.terms(subject)

    def held(sentence: Passage) -> int:
        return len(set(words.terms(sentence.text)).intersection(terms))

    found = (max(paragraph.sentences, key=held) for paragraph in corpus.with_all(terms))
    return sorted(found, key=lambda sentence: sentence.source)
