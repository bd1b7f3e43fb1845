"""How sure the model was, from the probabilities of the tokens that it chose, before masking."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate

from leadrope.backends.backend import Piece

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[\[\]{},:]|[^\[\]{},:\s]+')


def of_text(pieces: Sequence[Piece]) -> float:
    """The geometric mean of the probabilities. Forced tokens were no choice, and do not count."""
    logprobs = [piece.logprob for piece in pieces if piece.logprob is not None]
    return math.exp(sum(logprobs) / len(logprobs)) if logprobs else 1.0


def lead_of(piece: Piece) -> float:
    """A token's share of the probability that it and the next best have together."""
    if piece.logprob is None or piece.rival is None or piece.rival.logprob is None:
        return 1.0
    return 1 / (1 + math.exp(min(piece.rival.logprob - piece.logprob, 50)))


def of_fields(text: str, pieces: Sequence[Piece], written: int) -> dict[str, float]:
    """The confidence in each value of a JSON text, by its path, such as `authors.0.name`; `""` is the whole.

    A list or object is as sure as its least sure member. The model wrote only the first `written`
    characters: a value that was finished for it has confidence 0.
    """
    fields: dict[str, float] = {}
    for path, end, own in values(text, pieces):
        confidence = of_text(own) if end <= written else 0.0
        for length in range(len(path) + 1):
            name = ".".join(path[:length])
            fields[name] = min(confidence, fields.get(name, 1.0))
    return fields


def values(text: str, pieces: Sequence[Piece]) -> Iterator[tuple[list[str], int, Sequence[Piece]]]:
    """The path, end and pieces of each leaf."""
    ends = list(accumulate(len(piece.text) for piece in pieces))
    for path, start, end in _leaves(text):
        # The opening quote is left out: its token says more about layout than about the value.
        start += text[start] == '"'
        yield path, end, pieces[bisect_right(ends, start) : bisect_left(ends, end) + 1]


def _leaves(text: str) -> Iterator[tuple[list[str], int, int]]:
    """The path and span of each scalar, empty list and empty object."""
    path: list[str | int] = []
    previous = ""
    tokens = list(_JSON_TOKEN.finditer(text))
    for index, found in enumerate(tokens):
        token = found[0]
        if token in "[{":
            path.append(0 if token == "[" else "")
        elif token in "]}":
            path.pop()
            if previous in "[{":
                yield list(map(str, path)), tokens[index - 1].start(), found.end()
        elif token == ",":
            if isinstance(path[-1], int):
                path[-1] += 1
        elif text.startswith(":", found.end()):
            path[-1] = json.loads(token)
        elif token != ":":
            yield list(map(str, path)), *found.span()
        previous = token
