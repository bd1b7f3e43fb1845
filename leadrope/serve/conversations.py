"""The page's conversations: chat files in a folder, or else the latest few in memory."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from leadrope.engine import chat_folder
from leadrope.engine.agent import Agent
from leadrope.engine.chat import Chat
from leadrope.engine.chat_file import ChatFile
from leadrope.engine.saved_turn import SavedTurn
from leadrope.errors import UsageError
from leadrope.serve.pending import PendingTurn
from leadrope.serve.problems import Problem

_KEPT_OPEN, _TITLE, _LISTED = 200, 120, 200


@dataclass
class Conversation:
    chat: Chat
    pending: PendingTurn | None = None
    """The latest turn that was begun here."""

    @property
    def running(self) -> PendingTurn | None:
        return self.pending if self.pending and self.pending.is_running else None

    @property
    def turns(self) -> Sequence[SavedTurn]:
        return self.chat.turns[: running.number if (running := self.running) else None]


@dataclass(frozen=True)
class _Entry:
    stamp: tuple[int, int]
    """The file's time and size."""
    title: str
    text: str


class Conversations:
    """Without a folder they are not listed, so only a visitor who knows a conversation's name can read it."""

    def __init__(self, agent: Agent, folder: Path | None) -> None:
        self._agent, self.folder = agent, folder
        self._open = OrderedDict[str, Conversation]()
        self._entries: dict[str, _Entry] = {}

    def new(self) -> tuple[str, Conversation]:
        return (name := chat_folder.new_name()), self._opened(name)

    def named(self, name: str) -> Conversation:
        if (known := self._open.get(name)) and (known.running or not known.chat.is_outdated):
            self._open.move_to_end(name)
            return known
        self._open.pop(name, None)
        self._file_of(name)
        return self._opened(name)

    async def delete(self, name: str) -> None:
        known = self._open.pop(name, None)
        if known and known.running:
            await known.running.stop()
        if self.folder:
            self._file_of(name).unlink()
            self._entries.pop(name, None)

    def listed(self, search: str) -> list[dict[str, Any]]:
        """The latest of those that have every word."""
        self._entries = entries = dict(self._read_folder())
        pending = {name: one.pending.question for name, one in list(self._open.items()) if one.running and one.pending}
        words = search.casefold().split()
        found = [
            {"name": name, "title": title[:_TITLE], "day": f"{datetime.fromtimestamp(entry.stamp[0] / 1e9):%Y-%m-%d}"}
            for name, entry in sorted(entries.items(), key=lambda pair: pair[1].stamp, reverse=True)
            if (title := entry.title or pending.get(name)) and all(word in entry.text for word in words)
        ]
        return found[:_LISTED]

    def _opened(self, name: str) -> Conversation:
        idle = [known for known, one in self._open.items() if not one.running]
        for known in idle[:-_KEPT_OPEN]:
            del self._open[known]
        self._open[name] = Conversation(Chat(self._agent, self.folder and self.folder / name))
        return self._open[name]

    def _file_of(self, name: str) -> Path:
        if not (self.folder and chat_folder.is_chat(name) and any(one.name == name for one in self.folder.iterdir())):
            raise Problem(404, "There is no such conversation. It may have been deleted.")
        return self.folder / name

    def _read_folder(self) -> Iterator[tuple[str, _Entry]]:
        for path in self.folder.iterdir() if self.folder else ():
            with suppress(OSError):  # Deleted just now.
                if chat_folder.is_chat(path.name):
                    stamp, known = ((status := path.stat()).st_mtime_ns, status.st_size), self._entries.get(path.name)
                    yield path.name, known if known and known.stamp == stamp else _entry(path, stamp)


def _entry(path: Path, stamp: tuple[int, int]) -> _Entry:
    try:
        turns = ChatFile(path).read()
    except UsageError:  # Opening it will say why.
        return _Entry(stamp, path.name, "")
    text = "\n".join(f"{turn.task}\n{turn.messages[-1].content}" for turn in turns)
    return _Entry(stamp, turns[0].task if turns else "", text.casefold())
