"""Takes a job's sources through its threads, and records each as it finishes."""

import functools
import logging
import math
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import NamedTuple, NoReturn

from tqdm.auto import tqdm

from leadrope.collect.copies import Copies
from leadrope.collect.corrections import carried
from leadrope.collect.crawl import Crawl
from leadrope.collect.frontier import Frontier
from leadrope.collect.journal import Entry, Journal
from leadrope.collect.moves import path_of, place_and_digest
from leadrope.collect.origins import Origins
from leadrope.collect.outputs.output import JobOutput
from leadrope.collect.rows import Row, now
from leadrope.collect.sources import Source
from leadrope.collect.visitor import Visit
from leadrope.sources.web.rate_limit import Unavailable

log = logging.getLogger("leadrope")


class Visiting(NamedTuple):
    visit: Callable[[Source], Visit]
    threads: Callable[[], int]


class _Done(NamedTuple):
    position: int
    result: Visit | BaseException


class JobScheduler:
    """Only the calling thread touches the journal and the output.

    Args:
        prepare: Gives the means to visit sources. It is not called if nothing is left to do.
    """

    def __init__(
        self,
        frontier: Frontier,
        journal: Journal,
        output: JobOutput,
        crawl: Crawl,
        prepare: Callable[[], Visiting],
    ) -> None:
        self._frontier, self._journal, self._output, self._crawl = frontier, journal, output, crawl
        self._prepare = functools.cache(prepare)
        self._was_finished = journal.is_finished
        self._running: dict[int, Source] = {}
        self._done: SimpleQueue[_Done] = SimpleQueue()
        self.visited = self.kept = self.failed = self.left = self._discovered = 0
        self._copies, self._origins = Copies(output.path), Origins(output.path, journal.header)
        journal.note_left(sum(not journal.is_done(key) for key in frontier))

    def run(self, *, limit: float, progress: bool) -> None:
        bar = None
        try:
            while self._start(limit):
                self._note_discovered()
                total = min(self._frontier.size - self.kept, limit)
                if bar is None:  # Only now, so that loading the model is no part of the rate.
                    bar = _bar(total, progress)
                bar.total = total
                with suppress(Empty):  # On Windows, only a wait that times out lets Ctrl-C through.
                    self._finish(self._done.get(timeout=0.25))
                    bar.set_postfix_str(f"errors: {self.failed:,}", refresh=False)
                bar.update(self.visited - bar.n)
        finally:
            if bar is not None:
                bar.close()
        self._journal.note_left(self.left)
        if not self.left:
            self._forget_mended_lines()
            self._mark_deleted_files()

    def _note_discovered(self) -> None:
        self._journal.note_left(self._journal.left + self._discovered)
        self._discovered = 0

    def _start(self, limit: float) -> bool:
        """Begin what there is room for. False once there is nothing to wait for."""
        while not self._running or len(self._running) < self._prepare().threads():
            # A deeper page waits for the nearer ones, which may yet link to it.
            depth = min((source.depth for source in self._running.values()), default=math.inf)
            if (taken := self._frontier.take(depth)) is None:
                break
            position, source = taken
            if (entry := self._journal.get(source.key)) and self._is_settled(source, entry):
                self._keep(source, entry)
            elif entry and entry.retry and self._frontier.postpone(position):
                continue  # Or the same dead hosts could use up every `limit`.
            elif self.visited + len(self._running) >= limit:
                self.left += not (entry and entry.retry)
            else:
                self._running[position] = source
                # A daemon, so that Ctrl-C does not wait for a slow server.
                threading.Thread(
                    target=self._visit, args=(self._prepare().visit, position, source), daemon=True
                ).start()
        return bool(self._running)

    def _is_settled(self, source: Source, entry: Entry) -> bool:
        if entry.retry or self._journal.is_stale(entry.key):
            return False
        if entry.digest and entry.digest != place_and_digest(source.name, self._journal)[1]:  # The file has changed.
            return False
        if source.kind == "sitemap" and self._was_finished:  # It may list new pages by now.
            return False
        if any(row.status == "error" for row in entry.rows):
            return True
        has_rows = bool(entry.rows) or not self._crawl.gives_rows(source) or self._is_alias(source, entry)
        return has_rows and self._crawl.links_wanted(source) <= entry.links.keys()

    def _keep(self, source: Source, entry: Entry) -> None:
        self.kept += 1
        if source.inputs and source.inputs != entry.inputs:
            self._journal.add(replace(entry, inputs=source.inputs))
        self._go_on(source, entry)

    def _visit(self, visit: Callable[[Source], Visit], position: int, source: Source) -> None:
        try:
            self._done.put(_Done(position, _tried(visit, source)))
        except BaseException as error:
            self._done.put(_Done(position, error))

    def _finish(self, done: _Done) -> None:
        if isinstance(visit := done.result, BaseException):
            raise visit
        source = self._running.pop(done.position)
        identity = place_and_digest(source.name, self._journal) if source.kind == "file" else ("", "")
        entry = Entry(source.key, done.position, visit.rows, source.inputs, visit.links, visit.retry, *identity)
        entry = replace(entry, pages=dict(visit.pages))
        old, is_stale = self._journal.get(entry.key), self._journal.is_stale(entry.key)
        is_written = bool(old and old.rows and not old.retry and not is_stale)
        error = visit.rows[0].error if visit.rows else None
        if old and error:  # The pages that it led to are still to be refreshed.
            entry = replace(entry, links=old.links)
        if self._is_alias(source, entry):
            entry = replace(entry, rows=[], pages={})
        elif old and (_has_lost_its_data(old.rows, visit.rows) or _would_lose_corrections(old, visit)):
            is_gone = not visit.retry and self._crawl.gives_rows(source)
            reason = error or ("an item's page could not be read" if visit.retry else "it no longer has these values")
            log.warning("Keeping the earlier rows of %s: %s", source.name, reason)
            rows = [_gone(row, reason) for row in old.rows] if is_gone else old.rows
            entry = replace(entry, rows=rows, pages=old.pages, failure=reason if visit.retry else "")
        elif old and any(row.corrections for row in old.rows):
            entry = self._with_corrections(old, entry)
        self._journal.add(entry)
        self._copies.drop({*visit.pages.values(), *(old.pages.values() if old else ())} - {*entry.pages.values()})
        if not is_written:
            self._output.add(entry)
        self.visited += 1
        self.failed += any(row.status == "error" for row in visit.rows)
        self._go_on(source, entry)

    def _with_corrections(self, old: Entry, new: Entry) -> Entry:
        def text(place: int, name: str) -> str:
            origin = self._origins.of(new, place, name)
            return origin.part.text if origin else ""

        is_same = bool(old.digest or old.pages) and (old.digest, old.pages) == (new.digest, new.pages)
        return replace(new, rows=carried(old.rows, new.rows, None if is_same else text))

    def _is_alias(self, source: Source, entry: Entry) -> bool:
        """Whether a link that was followed only redirects to another of the job's pages."""
        keys = (Source("page", url).key for url in entry.links.get("redirect", ()) if source.depth or source.hops)
        return any(key != entry.key and key in self._frontier for key in keys)

    def _forget_mended_lines(self) -> None:
        """A list's line that had no address is no source, so its error goes when the line does."""
        errors = (entry for entry in self._journal.entries() if entry.retry and entry.key.startswith("'mistake "))
        for entry in [entry for entry in errors if entry.key not in self._frontier]:
            self._journal.add(replace(entry, rows=[], retry=False))

    def _mark_deleted_files(self) -> None:
        """A folder no longer lists them, so a refresh never visits them."""
        unvisited = (entry for entry in self._journal.entries() if self._journal.is_stale(entry.key))
        for entry in [one for one in unvisited if (path := path_of(one)) and not os.path.lexists(path)]:
            rows = [_gone(row, "the file was deleted") if row.data else row for row in entry.rows]
            self._journal.add(replace(entry, rows=rows))

    def _go_on(self, source: Source, entry: Entry) -> None:
        for url in entry.links.get("redirect", ()):
            self._frontier.pass_over(Source("page", url))
        for onward in self._crawl.onward(source, entry.links):
            self._discovered += onward.key not in self._frontier and not self._journal.is_done(onward.key)
            self._frontier.add(onward)


def _has_lost_its_data(old: list[Row], new: list[Row]) -> bool:
    """A page that says "no longer available" has a heading too, but none of the old values and fewer fields."""
    before, after = (
        {(key, repr(value)) for row in rows for key, value in (row.data or {}).items() if value not in (None, [])}
        for rows in (map(Row.uncorrected, old), new)
    )
    return bool(before) and before.isdisjoint(after) and 2 * len(dict(after)) <= len(dict(before))


def _would_lose_corrections(old: Entry, visit: Visit) -> bool:
    """To a page, or an item's own page, that could not be read this time."""
    is_unread = not any(row.data for row in visit.rows) or (visit.retry and old.pages.keys() - visit.pages.keys())
    return bool(is_unread) and any(row.corrections for row in old.rows)


def _gone(row: Row, reason: str) -> Row:
    return row if row.status == "gone" else replace(row, status="gone", error=f"gone since {now()[:10]}: {reason}")


def _tried(visit: Callable[[Source], Visit], source: Source) -> Visit:
    if source.kind == "mistake":
        return Visit.failed(source, Unavailable(source.problem))
    try:
        return visit(source)
    except Exception as error:
        return Visit.failed(source, error)


def _bar(total: float, shown: bool) -> "tqdm[NoReturn]":
    is_live = sys.stderr.isatty() or "ipykernel" in sys.modules
    return tqdm(
        total=total, unit=" sources", disable=not shown, smoothing=0.05, miniters=0, mininterval=0.2 if is_live else 30
    )
