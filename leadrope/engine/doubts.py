"""What a model's hesitation says about its calls, for families that cannot judge when to call and when to stop."""

from collections.abc import Sequence

from leadrope.engine.backend import Piece
from leadrope.engine.confidence import of_text, values

# Chosen on SmolLM2; see docs/benchmarks.md.
_SURE_OF_CALL, _SURE_OF_WORD, _FIRST_WORDS, _TEMPTED = 0.9, 0.6, 4, 0.1


def is_reluctant(pieces: Sequence[Piece]) -> bool:
    """Whether the reply's first token, which begins a call, was less likely than all others together."""
    return of_text(pieces[:1]) < 0.5


def is_needless(text: str, pieces: Sequence[Piece]) -> bool:
    """Whether the model both hesitated to begin these calls, as it often does over a short question, and guessed."""
    return of_text(pieces[:1]) < _SURE_OF_CALL and has_guess(text, pieces)


def has_guess(text: str, pieces: Sequence[Piece]) -> bool:
    """A guess shows in an argument's first few words; later doubt is only about wording."""
    words = (
        [piece for piece in own if any(map(str.isalnum, piece.text))]
        for path, _, own in values(text, pieces)
        if "arguments" in path
    )
    return any(of_text([piece]) < _SURE_OF_WORD for value in words for piece in value[:_FIRST_WORDS])


def nearly_went_on(pieces: Sequence[Piece], closing: str, separator: str) -> bool:
    """Whether, after the last argument, a token that led to another call was a close second."""
    rest = "".join(piece.text for piece in pieces).removesuffix(closing)
    for piece in pieces:
        rival, is_tail = piece.rival, not any(map(str.isalnum, rest))
        if is_tail and rival and of_text([rival]) >= _TEMPTED and (rest + separator).startswith(rival.text):
            return True
        if len(piece.text) > len(rest):
            break
        rest = rest[len(piece.text) :]
    return False
