"""Finds the items of a long result that a task asks about. A small model mistakes their neighbours for them."""

import json
from collections import Counter

from leadrope.text import words

_LONG, _MOST_MATCHES, _MAX_CHARACTERS = 20, 3, 500_000


def matching_items(result: str, task: str) -> str:
    """A line to put after a result that is a long JSON list, if a few of its items have rare words of the task."""
    try:
        items = json.loads(result) if result.startswith("[") and len(result) < _MAX_CHARACTERS else []
    except (ValueError, RecursionError):
        return ""
    if len(items) <= _LONG:
        return ""
    wanted, texts = set(words.keywords(task)), [json.dumps(item, ensure_ascii=False) for item in items]
    shared = [wanted.intersection(words.terms(text)) for text in texts]
    holders = Counter(term for terms in shared for term in terms)
    merits = [sum(1 / holders[term] for term in terms) for terms in shared]
    best = max(merits)
    found = [text for text, merit in zip(texts, merits, strict=True) if merit == best]
    return f"\nOf these, the closest to the task's words: {', '.join(found)}" if len(found) <= _MOST_MATCHES else ""
