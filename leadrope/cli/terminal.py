"""Everything but results goes to stderr, through here."""

import logging
import re

from rich.console import Console

from leadrope.passwords import without_passwords

progress = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Pages and models must not be able to send commands to the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress.print(
            printable(without_passwords(record.getMessage())),
            style="yellow" if record.levelno > logging.INFO else "dim",
        )
