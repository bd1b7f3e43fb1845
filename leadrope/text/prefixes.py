"""How far two prompts or texts agree."""

from collections.abc import Sequence


def common_length(left: Sequence[object], right: Sequence[object]) -> int:
    differences = (index for index, (a, b) in enumerate(zip(left, right, strict=False)) if a != b)
    return next(differences, min(len(left), len(right)))
