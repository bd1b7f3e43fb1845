"""What a model's hesitation says about its calls, for one that cannot judge when to call and when to stop."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from leadrope.backends.backend import Piece
from leadrope.engine.confidence import of_text, values
from leadrope.engine.policy import Doubt
from leadrope.messages import ToolCall
from leadrope.text import words

_FIRST_WORDS = 4


def is_needless(text: str, pieces: Sequence[Piece], told: str, doubt: Doubt) -> bool:
    """Whether the model both hesitated to begin these calls, as it often does over a short question, and guessed."""
    return of_text(pieces[:1]) < doubt.guessed_call and has_guess(text, pieces, told, doubt)


def has_guess(text: str, pieces: Sequence[Piece], told: str, doubt: Doubt) -> bool:
    """A guess is not in what the model was `told`, and shows in its first few words; later doubt is about wording."""
    for path, _, own in values(text, pieces):
        value = "".join(piece.text for piece in own).strip(' "[]{},')
        spelt = [piece for piece in own if any(map(str.isalnum, piece.text))][:_FIRST_WORDS]
        is_copied = re.search(rf"(?<!\w){re.escape(value)}(?!\w)", told, re.IGNORECASE)
        if "arguments" in path and not is_copied and any(of_text([piece]) < doubt.word for piece in spelt):
            return True
    return False


def fillers(call: ToolCall, pieces: Sequence[Piece], grounds: str, doubt: Doubt) -> dict[str, Any]:
    """The arguments that the model hesitated to add, and then filled with nothing or with words of its own."""
    text, known = "".join(piece.text for piece in pieces), words.terms(grounds)
    ends = list(accumulate(len(piece.text) for piece in pieces))

    def is_filler(name: str, value: Any) -> bool:
        comma = text.find(f', "{name}":')
        if comma < 0 or of_text([pieces[bisect_right(ends, comma)]]) >= doubt.argument:
            return False
        if not isinstance(value, str) or any(map(str.isdigit, value)):  # A number or date may have been worked out.
            return value in ([], {})
        return not any(word.startswith(term) for term in words.terms(value) for word in known)

    return {name: value for name, value in call.arguments.items() if is_filler(name, value)}


def nearly_went_on(pieces: Sequence[Piece], closing: str, separator: str, doubt: Doubt) -> bool:
    """Whether, after the last argument, a token that led to another call was a close second."""
    rest = "".join(piece.text for piece in pieces).removesuffix(closing)
    for piece in pieces:
        rival, is_tail = piece.rival, not any(map(str.isalnum, rest))
        if is_tail and rival and of_text([rival]) >= doubt.next_call and (rest + separator).startswith(rival.text):
            return True
        if len(piece.text) > len(rest):
            break
        rest = rest[len(piece.text) :]
    return False
