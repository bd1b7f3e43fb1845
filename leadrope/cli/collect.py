"""`leadrope collect`."""

import shlex
import signal
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from leadrope.cli.options import ModelOptions, with_groups
from leadrope.errors import UsageError

if TYPE_CHECKING:
    from leadrope.collect import Collection

_PAGES, _TASK, _MODEL = "Finding and fetching pages", "With --task", "Model"
_NO_ROWS, _INTERRUPTED = 3, 130


@with_groups
def collect(
    loading: ModelOptions,
    output: Annotated[Path, Option("--output", "-o", help="A .jsonl, .csv, .sqlite or .parquet file.")],
    sources: Annotated[list[str] | None, Argument(help="URLs, files, folders, lists of those, or sitemaps.")] = None,
    fields: Annotated[str | None, Option(help="Such as 'title, price:float, published:date'.")] = None,
    schema: Annotated[str | None, Option(help="In place of --fields: a JSON Schema file, or file.py:Class.")] = None,
    many: Annotated[bool, Option("--many", help="Pages are listings: give a row for each item.")] = False,
    details: Annotated[bool, Option("--details", help="With --many: also read each item's own page.")] = False,
    report: Annotated[Path | None, Option(help="Also write the rows and their evidence as an HTML table.")] = None,
    limit: Annotated[int | None, Option(min=0, help="Stop after this many sources; run again to go on.")] = None,
    refresh: Annotated[bool, Option("--refresh", help="Collect again what has been collected.")] = False,
    column: Annotated[str | None, Option(help="A list's column of addresses.", rich_help_panel=_PAGES)] = None,
    search: Annotated[list[str] | None, Option(help="Collect what a query finds.", rich_help_panel=_PAGES)] = None,
    sitemap: Annotated[list[str] | None, Option(help="One not ending in .xml.", rich_help_panel=_PAGES)] = None,
    follow: Annotated[int, Option(min=0, help="Follow a site's links this deep.", rich_help_panel=_PAGES)] = 0,
    next_pages: Annotated[int, Option(min=0, help="Follow this many 'next' links.", rich_help_panel=_PAGES)] = 0,
    match: Annotated[str, Option(help="A regex: only such addresses give rows.", rich_help_panel=_PAGES)] = "",
    render: Annotated[bool, Option("--render", help="Run scripts in Chromium.", rich_help_panel=_PAGES)] = False,
    delay: Annotated[float, Option(min=0, help="Seconds between requests to a host.", rich_help_panel=_PAGES)] = 0.5,
    allow_host: Annotated[list[str] | None, Option(help="A private host to allow.", rich_help_panel=_PAGES)] = None,
    searxng: Annotated[str | None, Option(help="A SearXNG server to search with.", rich_help_panel=_PAGES)] = None,
    engine: Annotated[str, Option(help="Another of ddgs's engines.", rich_help_panel=_PAGES)] = "duckduckgo",
    task: Annotated[str | None, Option(help="Run the agent for each row: 'Who founded {company}?'.")] = None,
    docs: Annotated[list[Path] | None, Option(help="A folder or file to search.", rich_help_panel=_TASK)] = None,
    web: Annotated[bool, Option("--web", help="Let the agent search the web.", rich_help_panel=_TASK)] = False,
    tools: Annotated[list[Path] | None, Option(help="A Python file of tools.", rich_help_panel=_TASK)] = None,
    parallel: Annotated[int | None, Option(min=1, help="Pages decoded together.", rich_help_panel=_MODEL)] = None,
    cluster: Annotated[str | None, Option(help="A Dask scheduler: tcp://host:port.", rich_help_panel=_MODEL)] = None,
) -> None:
    """Turn pages into rows, each value with its evidence. The same command resumes a job that was stopped."""
    import leadrope.collect as collecting
    from leadrope.adapters import ToolLike
    from leadrope.adapters.python_file import load_tools
    from leadrope.cli.terminal import printable, progress
    from leadrope.cli.user_files import load_schema
    from leadrope.collect.sources import SourceLike
    from leadrope.tools import Documents, Web

    if (fields is not None and schema) or (fields is None and not (schema or task)):
        raise UsageError("Say what to collect with either `--fields` or `--schema`.")
    if (docs or web or tools) and not task:
        raise UsageError("`--docs`, `--web` and `--tools` need `--task`.")
    given: list[SourceLike] = [
        *(sources or ()),
        *map(collecting.Search, search or ()),
        *map(collecting.Sitemap, sitemap or ()),
    ]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it, too, leaves the output whole.
    with redirect_stdout(sys.stderr):  # What a user's tool prints is no part of the result.
        toolkits: list[ToolLike] = [tool for path in tools or () for tool in load_tools(path)]
        toolkits += [Documents(*docs)] if docs else []
        toolkits += [Web(engine=searxng or engine, allow_hosts=allow_host or ())] if web else []
        try:
            done = collecting.collect(
                given,
                load_schema(schema) if schema else fields,
                output=output,
                model=loading.model,
                many=many,
                details=details,
                task=task,
                tools=toolkits,
                column=column,
                follow=follow,
                next_pages=next_pages,
                match=match,
                render=render,
                allow_hosts=allow_host or (),
                engine=searxng or engine,
                delay=delay,
                parallel=parallel,
                cluster=cluster,
                limit=limit,
                refresh=refresh,
                report=report,
                loading=loading.settings,
            )
        except KeyboardInterrupt:
            progress.print("Stopped. What was collected is kept: run the same command to go on.", style="yellow")
            raise typer.Exit(_INTERRUPTED) from None
    progress.print(printable(_summary(done, output)))
    if done.rows == done.errors and not done.left:
        raise typer.Exit(_NO_ROWS)


def _summary(done: "Collection", output: Path) -> str:
    from leadrope.collect.marks import LABELS

    counts = vars(done) | {"error": done.errors}
    marked = (f"{counts[mark]:,} {label}" for mark, label in LABELS.items() if counts[mark])
    lines = [f"{output}: {', '.join([_counted(done.rows, 'row'), *marked])}."]
    if done.errors:
        first = next(row for row in done if row.status == "error")
        lines.append(f"The first error: {first.source}: {first.error}")
    if not done.visited and not done.left:
        lines.append("Every source had been collected. To collect them again, pass --refresh.")
    if done.left:
        lines.append(f"{_counted(done.left, 'source')} left to collect: run the same command to go on.")
    if done.to_retry:
        lines.append(f"The same command will try again {_counted(done.to_retry, 'source')} that failed.")
    if done.doubtful or done.empty:
        lines.append(f"To check and correct the values: leadrope review {shlex.quote(str(output))}")
    return "\n".join(lines)


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
