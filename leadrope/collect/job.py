"""`collect`: puts a job's parts together."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import httpx

from leadrope.adapters import ToolLike, gather
from leadrope.backends.remote.chat_backend import Engine
from leadrope.collect.cluster import ModelSpec, model_on
from leadrope.collect.copies import Copies
from leadrope.collect.crawl import Crawl
from leadrope.collect.extraction.asker import Asker
from leadrope.collect.extraction.extractor import Extractor
from leadrope.collect.extraction.sites import Sites, rules_of
from leadrope.collect.frontier import Frontier
from leadrope.collect.journal import Journal, journal_of
from leadrope.collect.marks import counts
from leadrope.collect.moves import follow_moves
from leadrope.collect.outputs.output import output_at
from leadrope.collect.outputs.report import check_report, is_report, write_report
from leadrope.collect.resume import ModelLike, check_server, name_for, open_job
from leadrope.collect.rows import Row
from leadrope.collect.scheduler import JobScheduler, Visiting
from leadrope.collect.schema import form_of
from leadrope.collect.sources import Search, Sitemap, Source, SourceLike, named_sources, tasks
from leadrope.collect.tasks import ANSWER, TaskRunner
from leadrope.collect.visitor import Visitor
from leadrope.engine.model import Model
from leadrope.errors import UsageError
from leadrope.loading import load
from leadrope.messages import Usage
from leadrope.passwords import logins_in, without_logins, without_passwords
from leadrope.sources.web.browser import Browser
from leadrope.sources.web.fetch import Fetcher
from leadrope.system.deadline import Deadline
from leadrope.system.disk import alone_on, as_job_error
from leadrope.system.ranges import check_range

_FETCHING_AHEAD = 8
_MAX_WAIT_SECONDS = 300


@dataclass(frozen=True)
class Collection:
    """What a job has collected, in this call and earlier ones. Iterating reads its rows from disk."""

    path: Path
    rows: int
    errors: int
    """How many of the rows are errors."""
    doubtful: int
    """How many have a doubtful or cut value."""
    to_retry: int
    """The sources that the next call will try again."""
    visited: int
    """The sources that this call visited."""
    left: int
    """Those that it left because of `limit`."""
    gone: int
    """How many of the rows are kept from a source that no longer has them."""
    usage: Usage
    """What the model read and wrote in this call."""
    empty: int
    """How many of the rows have an empty field."""
    stale: int
    """How many are kept from before a visit that failed."""
    corrected: int
    """How many have a corrected value."""

    def __iter__(self) -> Iterator[Row]:
        with closing(Journal(journal_of(self.path))) as journal:
            yield from (row for entry in journal.entries() for row in entry.joined())


def collect(
    sources: SourceLike | Iterable[SourceLike],
    schema: Any = None,
    *,
    output: str | os.PathLike[str],
    model: ModelLike | Engine = None,
    many: bool = False,
    details: bool = False,
    task: str | None = None,
    tools: Iterable[ToolLike] = (),
    column: str | None = None,
    follow: int = 0,
    next_pages: int = 0,
    match: str = "",
    render: bool = False,
    allow_hosts: Iterable[str] = (),
    engine: str = "duckduckgo",
    delay: float = 0.5,
    parallel: int | None = None,
    cluster: str | None = None,
    limit: int | None = None,
    refresh: bool = False,
    report: str | os.PathLike[str] | None = None,
    progress: bool = True,
    loading: Mapping[str, Any] | None = None,
) -> Collection:
    """Turn sources into rows, each value with its evidence. The same call resumes a job that was stopped.

    Args:
        sources: URLs, files, folders, lists of those, sitemaps and `Search`es. For a task, tables of inputs.
        schema: Names such as `"title, price:float"`, a JSON Schema or a class. A list of one means `many`.
        output: A `.jsonl`, `.csv`, `.sqlite` or `.parquet` file. The job's record is kept beside it.
        model: A loaded one, or what `leadrope.load` takes. A job that is resumed has its own.
        many: Whether each page is a listing, with a row for each item.
        details: Whether each item's own page fills in what the listing lacks.
        task: Run the agent with its `tools` for each input row, as in `"Who founded {company}?"`.
        column: The column of a list that holds the addresses, if several could.
        follow: How many links deep to go within each site.
        next_pages: How many "next" links to follow from each source.
        match: A regular expression. Only pages whose address has it give rows; others are read for their links.
        render: Run each page's scripts in Chromium first.
        allow_hosts: Private hosts that may be fetched, besides those among the sources.
        engine: For a `Search`: one of ddgs's engines, or the URL of a SearXNG server.
        delay: The least seconds between two requests to a host.
        parallel: How many pages are decoded together. By default, as many as suit the model's device.
        cluster: The address of a Dask scheduler, whose workers run the model.
        limit: Visit at most this many sources in this call.
        refresh: Collect again what has been collected.
        report: An HTML file to write, with a table of the rows and their evidence.
        loading: More arguments for `leadrope.load`.
    """
    check_range("delay", delay, 0, _MAX_WAIT_SECONDS)
    check_range("parallel", parallel, 1, 128, whole=True)
    check_range("limit", limit, 0, whole=True)
    crawl, toolbox = Crawl(follow, next_pages, match), gather(tools)
    if task is None and (schema is None or toolbox):
        raise UsageError("Tools are for a task." if toolbox else "Say what to collect: give a schema or fields.")
    if task is not None and (many or render or crawl != Crawl()):
        raise UsageError(
            "A task reads no pages itself: `many`, `render`, `follow`, `next_pages` and `match` do not apply."
        )
    if callable(model):
        model = load(model, **{"parallel": parallel, **(loading or {})})
    if cluster and (parallel or isinstance(model, Model)):
        raise UsageError(
            "A cluster's workers each load the model by name, and decode as many pages at once as they have threads: "
            "`parallel` and a loaded model do not apply."
        )
    form = form_of(ANSWER if schema is None else schema, many=many, details=details)
    target, report = output_at(Path(output).resolve(), form), Path(report).resolve() if report else None
    given = [sources] if isinstance(sources, str | os.PathLike | Search | Sitemap) else sources
    own_files = {target.path, journal_of(target.path), rules_of(target.path)}
    own_files |= {report} if report and not is_report(report) else set()
    fetcher = Fetcher(
        [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts), gap=delay, patience=_MAX_WAIT_SECONDS
    )
    cancelled = Deadline()

    with as_job_error(target.path), alone_on(target.path), ExitStack() as stack:
        if report == target.path:
            raise UsageError("The report and the output need a file each.")
        if report:
            check_report(report)
        frontier = stack.enter_context(closing(Frontier()))
        _fill(frontier, named_sources(given, column, own_files) if task is None else tasks(task, given), crawl, fetcher)
        browser = stack.enter_context(closing(Browser(fetcher))) if render else None
        journal = stack.enter_context(closing(open_job(target, form, task, model)))
        follow_moves(frontier, journal)
        if refresh and not journal.is_refreshing:
            target.end(journal)
            journal = stack.enter_context(closing(journal.begin_refresh()))

        model_users: list[Asker | TaskRunner] = []

        def prepare() -> Visiting:
            options = {"parallel": parallel} if parallel else {}
            loaded = (
                model
                if isinstance(model, Model)
                else stack.enter_context(_load(journal, model, cluster, options | dict(loading or {})))
            )

            def at_once() -> int:
                return parallel or loaded.backend.parallel

            if task is not None:
                model_users.append(runner := TaskRunner(loaded, toolbox, form if schema else None, cancelled))
                return Visiting(runner.visit, at_once)
            model_users.append(asker := Asker(loaded, at_once, cancelled))
            sites = Sites(rules_of(target.path), journal.header.identity)
            visitor = Visitor(fetcher, Extractor(form, asker, sites), crawl, Copies(target.path), browser, engine)
            return Visiting(visitor.visit, lambda: at_once() + _FETCHING_AHEAD)

        work = JobScheduler(frontier, journal, target, crawl, prepare)
        target.begin(journal)
        if report and journal.left and limit != 0:  # Or a kill would leave an old one, which looks complete.
            write_report(report, target.path, journal)
        try:
            work.run(limit=math.inf if limit is None else limit, progress=progress)
            if not work.left and not journal.is_finished:
                journal.note("finished")
        finally:
            cancelled.cancel()
            target.end(journal)
            if report:
                write_report(report, target.path, journal)
        return _counted(target.path, journal, work, sum((one.usage for one in model_users), Usage()))


def _load(journal: Journal, model: ModelLike, cluster: str | None, options: dict[str, Any]) -> Model:
    name = name_for(journal.header, model)
    if cluster:
        return model_on(cluster, ModelSpec(name, journal.header.weights, options))
    with ExitStack() as on_failure:
        check_server(journal.header, name, loaded := on_failure.enter_context(load(name, **options)))
        on_failure.pop_all()
    return loaded


def _fill(frontier: Frontier, sources: Iterable[Source], crawl: Crawl, fetcher: Fetcher) -> None:
    for given in sources:
        if given.kind == "file" and is_report(Path(given.name)):
            continue
        is_address = given.kind in ("page", "sitemap")
        name = fetcher.logins.take(given.name) if is_address else without_passwords(given.name)
        logins = logins_in(given.name) if given.kind == "task" else []
        inputs = [
            {without_logins(key): without_logins(without_passwords(cell)) for key, cell in one.items()}
            for one in given.inputs
        ]
        if crawl.needs(source := replace(given, name=name, inputs=inputs, logins=logins)):
            frontier.add(source)
            with suppress(httpx.InvalidURL, UnicodeError):  # Fetching it will say why.
                if is_address:
                    fetcher.guard.allow(httpx.URL(name))
    if not frontier.size:
        raise UsageError(
            "No source matches, and no links are to be followed." if crawl.match else "There are no sources."
        )


def _counted(path: Path, journal: Journal, work: JobScheduler, usage: Usage) -> Collection:
    found = counts(journal)
    same = {name: found[name] for name in ("rows", "doubtful", "to_retry", "gone", "empty", "stale", "corrected")}
    return Collection(path, errors=found["error"], visited=work.visited, left=journal.left, usage=usage, **same)
