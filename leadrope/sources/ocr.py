"""The text in a scan or a photograph, by RapidOCR, whose models come in its package."""

import io
import threading
from functools import cache
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from leadrope.sources.document import Parts, Unreadable
from leadrope.system.extras import missing

MAX_PIXELS = 80_000_000
_LEAST_SIDE = 32
_PARAGRAPH_GAP = 0.8  # In heights of a line.
_COLUMN_CHARACTERS = 25

_lock = threading.Lock()


class _Line(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float
    text: str


def advice() -> str | None:
    """How to get OCR, if it is not installed."""
    return missing("ocr", "rapidocr")


def read_image(data: bytes) -> Parts:
    if needed := advice():
        raise Unreadable(f"reading a picture needs {needed}")
    from PIL import Image, ImageOps, ImageSequence

    try:
        with Image.open(io.BytesIO(data)) as image:
            frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
            texts = [text_in(ImageOps.exif_transpose(_within_limit(frame))) for frame in frames]
    except (OSError, ValueError, Image.DecompressionBombError):
        raise Unreadable(f"it is not a whole picture of at most {MAX_PIXELS:,} pixels") from None
    if not any(texts):
        raise Unreadable("no text was found in it")
    return {f"#page={number}" * (len(texts) > 1): text for number, text in enumerate(texts, 1)}


def text_in(image: Any) -> str:
    if min(image.size) < _LEAST_SIDE:
        return ""
    with _lock:
        result = _engine()(image if image.mode == "RGBA" else image.convert("RGB"))
    found = zip(result.boxes, result.txts, strict=True) if result.txts else ()
    lines = [_Line._make((*box.min(0), *box.max(0), text)) for box, text in found]
    return _joined(_by_column(lines)) if lines else ""


def _within_limit(image: Any) -> Any:
    if image.width * image.height > MAX_PIXELS:
        raise ValueError
    return image


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR(params={"Global.log_level": "critical"})


def _by_column(lines: list[_Line]) -> list[_Line]:
    """Lines come row by row. Where prose stands on both sides of the middle, the left is read first."""
    middle = (min(line.left for line in lines) + max(line.right for line in lines)) / 2
    left, right = [line for line in lines if line.right < middle], [line for line in lines if line.left > middle]
    is_prose = (
        len(side) > 2 and median(len(line.text) for line in side) > _COLUMN_CHARACTERS for side in (left, right)
    )
    if not all(is_prose):
        return lines
    ordered, held = list[_Line](), list[_Line]()
    for line in lines:
        if line.left > middle:
            held.append(line)
        elif line.right < middle:
            ordered.append(line)
        else:
            ordered, held = [*ordered, *held, line], []
    return ordered + held


def _joined(lines: list[_Line]) -> str:
    text = lines[0].text
    for above, line in pairwise(lines):
        height = above.bottom - above.top
        is_beside = abs(line.top - above.top) < height / 2
        is_apart = not -height < line.top - above.bottom < _PARAGRAPH_GAP * height
        text += (" " if is_beside else "\n\n" if is_apart else "\n") + line.text
    return text
