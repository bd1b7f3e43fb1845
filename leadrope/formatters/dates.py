"""Spells out the dates in a text as a tool takes them: a small model turns "10 December 1815" into `1020-12-16`."""

import re
from contextlib import suppress
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_DATE = re.compile(rf"\b(?:{_DAY}\s(?:of\s)?{_MONTH}|{_MONTH}\s{_DAY}),?\s(\d{{4}})\b", re.IGNORECASE)


def with_iso_dates(text: str) -> str:
    def annotated(found: re.Match[str]) -> str:
        month = _MONTHS.index((found[2] or found[3]).casefold()) + 1
        with suppress(ValueError):
            return f"{found[0]} ({date(int(found[5]), month, int(found[1] or found[4]))})"
        return found[0]

    return _DATE.sub(annotated, text)
