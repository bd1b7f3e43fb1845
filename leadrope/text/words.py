"""Reduces text to terms that match across letter case, accents and English endings, and in scripts without spaces."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

from snowballstemmer.english_stemmer import EnglishStemmer

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul, in which no space shows where a word, or its stem, ends.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
_INDIC = "\u0900-\u0963\u0971-\u0dff"  # `\w` leaves out their vowel signs.
_WORD = re.compile(
    rf"(?P<unspaced>[{_UNSPACED}]+)|\d+(?:,\d{{3}}(?!\d))*(?:\.\d+)?|(?:[^\W\d_{_UNSPACED}]|[{_INDIC}])+"
)
_IN_A_NAME = re.compile(r"[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", ",": None})
_MAX_WORD = 40
_ISO_MONTH = re.compile(r"\b\d{4}-(0[1-9]|1[0-2])-\d\d(?!\d)")
_IDLE_ZEROS = re.compile(r"^0+(?=\d)|\.0+$|(?<=\.\d)0$")
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_COUNTS = "two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_NUMBERS = {word: str(number) for number, word in enumerate(_COUNTS, 2)}
# Their rarity in a folder says nothing: documents seldom ask questions, and a small folder lacks most words.
_STOP_WORDS = frozenset(
    """a about above according after all also am an and any are as at be been before being between both but by can
    could did do does during each for from had has have he her here hers him his how i if in into is it its many me
    more most much my of on or other our over please s she should so some such t tell than that the their them
    then there these they this those to under up us very was we were what when where which while who whom whose why
    will with would you your
    der die das den dem des ein eine einer und ist sind wer wann wo wie warum welche welcher welches wurde von im zu
    le la les un une du de et est sont qui que quoi quand ou quel quelle combien comment pourquoi en au dans
    el los las una del y es quien cuando donde cual cuanto cuantos como por se""".split()  # noqa: SIM905
) | frozenset("的了是在有和与吗呢什么哪谁多少几はがをにのとですかいつどこ何誰")


def terms(text: str) -> list[str]:
    """Every term of the text. Without spaces, each character is one, and so is each pair."""
    written = [term for found in _words(text) for term in _terms_of(found)]
    months = [_stem(_MONTHS[int(month) - 1]) for month in _ISO_MONTH.findall(text)]
    return written + months + ["1"] * ("one" in written)


def in_order(text: str) -> list[str]:
    """One term for each word, or for each character of a script without spaces."""
    return [term for found in _words(text) for term in (found["unspaced"] or _terms_of(found))]


def keywords(text: str) -> list[str]:
    """The different terms that say what the text is about."""
    kept = (term for found in _words(text) if not _is_stop_word(found[0]) for term in _terms_of(found))
    return [term for term in dict.fromkeys(kept) if not (is_unspaced(term) and _STOP_WORDS.intersection(term))]


def phrases(text: str) -> list[tuple[int, int]]:
    """Where each run of up to eight words stands. In a script without spaces, each character counts as a word."""
    spans = [found.span() for found in re.finditer(rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[{_INDIC}])+", text)]
    return [(first[0], last[1]) for n, first in enumerate(spans) for last in spans[n : n + 8]]


def numbers(text: str) -> set[str]:
    return {term for term in keywords(text) if term[0].isdigit()}


def is_figure(term: str) -> bool:
    """Whether it is a year or an amount, rather than a count such as that in "name 3"."""
    return term[0].isdigit() and len(term) > 3


def names(text: str) -> set[str]:
    """The terms of capitalised words, other than the first of a sentence."""
    found = (word[0] for sentence in re.split(r"[.!?:\n]\s", text) for word in _words(sentence)[1:])
    return set(keywords(" ".join(word for word in found if word[0].isupper())))


def bare(text: str) -> str:
    """Its letters and digits, in one case."""
    return "".join(filter(str.isalnum, text.casefold()))


@lru_cache(maxsize=2**12)
def of_name(name: str) -> str:
    """`datePublished` and `date_published` are both `date published`."""
    return " ".join(_IN_A_NAME.findall(name)).lower()


def is_unspaced(term: str) -> bool:
    return bool(re.match(f"[{_UNSPACED}]", term))


def _words(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(unicodedata.normalize("NFKC", text)))


def _terms_of(found: re.Match[str]) -> list[str]:
    word = found[0]
    return [*word, *map("".join, pairwise(word))] if found["unspaced"] else [_stem(word[:_MAX_WORD])]


def _is_stop_word(word: str) -> bool:
    return _plain(word) in _STOP_WORDS and not (len(word) > 1 and word.isupper())  # `US` is not `us`.


def _plain(word: str) -> str:
    return _ACCENT.sub("", unicodedata.normalize("NFD", word.casefold())).translate(_LETTERS)


@lru_cache(maxsize=2**17)
def _stem(word: str) -> str:
    plain = _plain(word)
    if plain[:1].isdigit():
        return _IDLE_ZEROS.sub("", plain)
    # A stemmer has state, so threads cannot share one.
    return _NUMBERS.get(plain) or str(EnglishStemmer().stemWord(plain)) or word
