"""`leadrope eval`."""

import json
import sys
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from dataclasses import asdict, astuple
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import leadrope
from leadrope.cli.options import AgentOptions, LoadOptions, Schema, ToolOptions, Verbose, with_groups

if TYPE_CHECKING:
    from leadrope.evaluation.report import Report

_HEADINGS = ("Model", "Cases", "Right", "Wrong", "Not found", "Seconds", "Tokens read", "Written")


@with_groups
def evaluate(
    toolbox: ToolOptions,
    loading: LoadOptions,
    settings: AgentOptions,
    file: Annotated[Path | None, Argument(metavar="[CASES.jsonl]", help="By default, a small suite of ours.")] = None,
    model: Annotated[list[str] | None, Option("--model", "-m", help="May be repeated, to compare models.")] = None,
    limit: Annotated[int | None, Option(min=1, help="The most cases of each kind.")] = None,
    schema: Schema = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object for each model.")] = False,
    verbose: Verbose = False,
) -> None:
    """Find out how good a model is, on cases whose right result you know."""
    from leadrope.cli import display
    from leadrope.cli.terminal import printable, progress
    from leadrope.cli.user_files import load_schema
    from leadrope.evaluation.cases import SUITE, first_of_each_group, read_cases
    from leadrope.evaluation.report import Report
    from leadrope.evaluation.trial import Trial
    from leadrope.passwords import without_passwords

    reports: list[Report] = []
    try:
        with redirect_stdout(sys.stderr), ExitStack() as stack:  # What a user's tool prints is no part of the result.
            cases = first_of_each_group(read_cases(file or SUITE), limit)
            tools = toolbox.with_searches(toolbox.open_own(stack), may_ask=False)
            options: dict[str, Any] = {"tool_files": toolbox.tools or ()}
            options |= {"output": load_schema(schema)} if schema else {}
            options |= {"follow": partial(display.follow, verbose=True)} if verbose else {}
            for name in model or [""]:
                with leadrope.load(name or None, **loading.settings) as loaded:
                    label, marks = without_passwords(name) or loaded.backend.name, []
                    trial = Trial(loaded, partial(settings.agent, tools=tools, may_ask=False), **options)
                    for mark in trial.marks(cases):
                        marks.append(mark)
                        said = f"{label}: {mark.result.replace('_', ' ')}: {_line(mark.asked, 70)}"
                        progress.print(printable(said), style="dim" if mark.result == "right" else "yellow")
                reports.append(Report.of(label, marks))
    finally:  # If one model cannot be loaded, the others' results still stand.
        if reports:
            print("\n".join(json.dumps(asdict(one)) for one in reports) if as_json else printable(_as_text(reports)))


def _as_text(reports: "Sequence[Report]") -> str:
    """The failures come first, so that the table is what stays on the screen."""
    failures = [
        f"{report.model}, line {mark.line}: {_line(mark.asked)}\n"
        f"  expected: {_line(mark.expected)}\n  got:      {_line(mark.got)}\n"
        for report in reports
        for mark in report.failures
    ]
    rows: list[Sequence[str]] = [_HEADINGS]
    for report in reports:
        tallies = [*report.groups.items(), *[("all", report.total)] * (len(report.groups) > 1)]
        rows += [(report.model, _line(name, 30), *(f"{n:,}" for n in astuple(tally))) for name, tally in tallies]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  ".join(f"{cell:{'<' if n < 2 else '>'}{widths[n]}}" for n, cell in enumerate(row)) for row in rows]
    return "\n".join([*failures, *table])


def _line(text: str, width: int = 300) -> str:
    line = " ".join(text.split())
    return line if len(line) <= width else f"{line[: width - 1]}…"
