"""Keeps a model's thinking out of its reply, where the server leaves it in."""

_START, _END = "<think>", "</think>"


class ThoughtFilter:
    def __init__(self) -> None:
        self._held: str | None = ""
        """The text so far, until the reply itself has begun."""

    def passed(self, text: str) -> str:
        """What there is of the reply in this next text."""
        if self._held is None:
            return text
        self._held += text
        start = self._held.lstrip()
        if _START.startswith(start):
            return ""
        reply = start.partition(_END)[2].lstrip() if start.startswith(_START) else self._held
        if reply:
            self._held = None
        return reply

    def rest(self) -> str:
        """At the end: what was held only because it might have begun a thought."""
        return self._held if self._held and _START not in self._held else ""
