"""What pages call a thing, and what it looks like. The model knows, so the code needs no list of fields."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, zip_longest
from threading import Lock

from leadrope import grammars
from leadrope.collect.extraction.asking import Asker
from leadrope.collect.pages.facts import words_of
from leadrope.grammars import Grammar

_VALUES = grammars.from_regex(r"( [^,\s][^,\n]{0,50},){2} [^,\s][^,\n]{0,50}\n")
_SORT = grammars.from_regex(r" (person|organisation|place|product|title|other)\n")
_LABELS = grammars.from_regex(r"( [A-Za-z][A-Za-z ]{1,28},){2} [A-Za-z][A-Za-z ]{1,28}\n")
_NEIGHBOURS = 3

# The examples are from far afield, since a small model repeats them.
_NAMES = """Scraped column -> schema.org property, other labels that web pages use for it
how long to cook -> cookTime, duration, minutes
[beside position, pay] employer -> hiringOrganization, company, organization
zip -> postalCode, postcode, zip code
[beside hotel, rooms] stars -> ratingValue, rating, score
col b (how heavy the parcel is) -> weight, mass, shipping weight
farbe -> color, colour, shade
[beside make, mileage] vin -> vehicleIdentificationNumber, vehicle code, serial number
[beside song, album] singer -> byArtist, artist, performer
"""
_CAPTIONS = """Scraped column -> words that a web page prints just before its value
film maker -> Directed by, A film by, Director
zip -> Postcode, ZIP code, Postal code
how long to cook -> Ready in, Cooking time, Takes
vin -> VIN, Chassis no, Serial
composer -> Music by, Composer, By
"""
_ABBREVIATIONS = """Scraped column -> the abbreviation that web pages use for it, and two other names
chassis number -> VIN, vehicle code, serial number
postal area -> ZIP, postcode, postal code
film maker -> none, director, directed by
sales tax -> VAT, tax, tax rate
"""
_EXAMPLES = """Scraped column -> three values from it
employer -> Northwind Traders, Siemens AG, City of Leeds
zip -> 90210, SW1A 1AA, 75011
host -> Maria Lopez, Tom Becker, Aiko Tanaka
vin -> WVWZZZ1JZ3W, 1HGCM82633A, VF1RFB00X
"""
_SORTS = """Text -> what it names: person, organisation, place, product, title or other
Northwind Traders -> organisation
Steel Frying Pan -> product
Aiko Tanaka -> person
Why the tide turns -> title
Read more -> other
Leeds -> place
"""
_BUTTONS = """State -> what a visitor can then click on the web page
vacancy open -> Apply now, Send your CV, Submit application
tickets on sale -> Buy tickets, Book now, Choose seats
free -> Download, Try it now, Start for free
"""
_SIGNS = """State of a web page's subject -> the button that the page then shows, and two notices
vacancy: open -> Apply now, We are hiring, Positions open
hotel room: taken -> Join the waiting list, Fully booked, No rooms left
free: yes -> Download for free, Free of charge, No cost
concert: on sale -> Buy tickets, On sale now, Seats left
"""


class Thesaurus:
    def __init__(self, asker: Asker, fields: Sequence[str]) -> None:
        self.fields = fields
        self._asker = asker
        self._lock = Lock()  # So that pages that start together ask once.
        self._continued = lru_cache(maxsize=4096)(self._continue)

    def names(self, words: str, description: str = "") -> list[str]:
        """Best first. Each way of asking misses some, and the other fields can as well mislead as explain."""
        entry = _entry(words, description)
        others = ", ".join([name for name in self.fields if name != words][:_NEIGHBOURS])
        asked = [(_NAMES, f"[beside {others}] {entry}" if others else entry), (_NAMES, entry), (_CAPTIONS, entry)]
        lists = [self._row(table, text, _LABELS) for table, text in asked]
        return _merged(lists, without=words)

    def abbreviations(self, names: Sequence[str]) -> list[str]:
        """For a field that holds codes, which pages seldom name in full."""
        return _merged([self._row(_ABBREVIATIONS, name, _LABELS)[:1] for name in names], without="none")

    def examples(self, words: str, description: str) -> list[str]:
        """Values that it might have. They are never an answer, only the look of one."""
        return [value.strip('"') for value in self._row(_EXAMPLES, _entry(words, description), _VALUES)]

    def signs(self, words: str, option: str) -> list[str]:
        """What a page says when the field has this value."""
        return [words_of(sign) for sign in self._row(_SIGNS, f"{words}: {option}", _LABELS)]

    def buttons(self, state: str) -> list[str]:
        """What a page offers only when this holds."""
        return [words_of(button) for button in self._row(_BUTTONS, state, _LABELS)]

    def sort_of(self, text: str) -> str:
        """Whether it names a person, an organisation, a place, or something else."""
        return self._continued(_SORTS, text[:80], _SORT)[0]

    def _row(self, table: str, entry: str, grammar: Grammar) -> list[str]:
        with self._lock:
            return self._continued(table, entry, grammar)

    def _continue(self, table: str, entry: str, grammar: Grammar) -> list[str]:
        reply = self._asker.ask("", "Continue the table.", f"{table}{' '.join(entry.split())} ->", grammar)
        return list(dict.fromkeys(filter(None, map(str.strip, reply.text.split(",")))))


def _merged(lists: list[list[str]], without: str) -> list[str]:
    names = (words_of(name) for name in chain(*zip_longest(*lists, fillvalue="")))
    return [name for name in dict.fromkeys(names) if name not in ("", without) and name.count(" ") < 4]


def _entry(words: str, description: str) -> str:
    return f"{words} ({description[:200]})" if description else words
