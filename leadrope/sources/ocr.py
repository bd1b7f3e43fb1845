"""The text in a scan or a photograph, by RapidOCR, whose models come in its package."""

import io
import threading
import warnings
from functools import cache
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

from leadrope.sources.document import Parts, Unreadable
from leadrope.system.extras import missing

MAX_PIXELS, MAX_PAGES = 80_000_000, 500
LONGEST_SIDE = 2000
"""RapidOCR shrinks a picture to this, but only after it has made several copies at full size."""
_LEAST_SIDE, _TALLEST = 32, 4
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
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):  # Ours is lower.
            image = Image.open(io.BytesIO(data))
        frames = ImageSequence.Iterator(image) if image.format == "TIFF" else [image]
        if image.format == "TIFF" and getattr(image, "n_frames", 1) > MAX_PAGES:
            raise Unreadable(f"it has over {MAX_PAGES} pages. Split it")
        texts = []
        for frame in frames:
            if frame.width * frame.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            texts.append(text_in(ImageOps.exif_transpose(_shrunk(frame))))
    except Image.DecompressionBombError:
        raise Unreadable(f"it has over {MAX_PIXELS:,} pixels. Save it smaller") from None
    except (OSError, ValueError):
        raise Unreadable("it is not a whole picture") from None
    if not any(texts):
        raise Unreadable("no text was found in it")
    return {f"#page={number}" * (len(texts) > 1): text for number, text in enumerate(texts, 1)}


def text_in(image: Any) -> str:
    from PIL import ImageOps

    if min(image.size) < _LEAST_SIDE:
        return ""
    if image.height > _TALLEST * image.width:  # RapidOCR enlarges it to 736 pixels across, however tall that is.
        image = ImageOps.pad(image, (image.height // _TALLEST, image.height), color=image.getpixel((0, 0)))
    with _lock:
        result = _engine()(image)
    found = zip(result.boxes, result.txts, strict=True) if result.txts else ()
    lines = [_Line._make((*box.min(0), *box.max(0), text)) for box, text in found]
    return _joined(_by_column(lines)) if lines else ""


def _shrunk(image: Any) -> Any:
    """In RGB, or RGBA if it has a transparent background, which RapidOCR fills with a contrasting colour."""
    if image.mode.startswith("I;16"):  # Pillow would clip a 16-bit scan to white.
        image = image.convert("I").point(lambda grey: grey / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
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
