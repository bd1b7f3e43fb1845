"""Shows a run as it happens, and its result."""

import json
import sys
import textwrap
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any, TextIO

from rich.live import Live
from rich.prompt import Confirm
from rich.text import Text

from leadrope import Quote, Run, ToolCall, events
from leadrope.cli.terminal import printable, progress
from leadrope.formatters.tool_free import show_call

_REASONS = {
    "source_failed": "Every search failed, so there is nothing to answer from.",
    "unfinished": "Not all that was asked for was done.",
    "max_steps": "Stopped at the limit on steps: raise --max-steps.",
    "max_tokens": "Cut short at the limit on tokens: raise --max-tokens or --n-ctx.",
    "max_seconds": "Stopped at the limit on time: raise --max-seconds.",
    "retries": "The model gave no valid answer, even when told why.",
}


def follow(stream: Iterable[events.Event], *, verbose: bool, echo: TextIO | None = None) -> Run:
    """Print each step. On a terminal, the words being written show below until they are final, or go to `echo`."""
    words = thought = ""
    live = Live(console=progress, transient=True)
    try:
        for event in stream:
            if isinstance(event, events.Text | events.Thought):
                words += event.text
            elif not (thought and isinstance(event, events.Prompted)):  # A thought may have been begun for the model.
                words = ""
            if echo and isinstance(event, events.Text):
                print(printable(event.text), end="", file=echo, flush=True)
            live.update(Text(printable(words[-600:]) or "…", "dim"))
            # Only while the model writes: a tool may want the terminal, to ask for approval.
            if isinstance(event, events.Prompted) and progress.is_terminal and not echo:
                live.start()
            elif isinstance(event, events.Generated):
                live.stop()
                if thought.strip():
                    progress.print(printable(textwrap.shorten(thought, 300, placeholder=" …")), style="dim italic")
            thought = words if isinstance(event, events.Thought | events.Prompted) else ""
            for line, style in _lines(event, verbose):
                progress.print(printable(line), style=style)
    finally:
        live.stop()
    assert isinstance(event, events.Finished)
    return event.run


def approve_query(query: str) -> bool:
    question = Text(f"This query may hold words from your files: {printable(query)!r}\nSend it to the search engine?")
    return Confirm.ask(question, console=progress, default=False)


def approve_call(call: ToolCall) -> bool:
    return Confirm.ask(Text(f"Run {printable(show_call(call))}?"), console=progress, default=False)


def _lines(event: events.Event, verbose: bool) -> Iterable[tuple[str, str]]:
    match event:
        case events.Called(calls):
            yield from ((f"→ {_shown(call)}", "cyan") for call in calls)
        case events.Returned(step):
            result = step.result if verbose else textwrap.shorten(step.result[:1000], 200, placeholder=" …")
            yield f"← {result}", "red" if step.failed else "dim"
        case events.Dropped(count):
            yield f"{count} older messages were left out to fit the window.", "yellow"
        case events.Prompted(prompt, grammar) if verbose:
            yield f"── prompt ──\n{prompt}\n── grammar ──\n{grammar.gbnf if grammar else '(none)'}", "dim"
        case events.Generated(text, usage) if verbose:
            yield f"── output ──\n{text}\n{usage}", "dim"


def _shown(call: ToolCall) -> str:
    """A program is easier to read without escapes."""
    is_program = len(call.arguments) == 1 and call.name in ("python", "pandas", "sql")
    return f"{call.name}\n{textwrap.indent(str(*call.arguments.values()), '    ')}" if is_program else show_call(call)


def show_result(run: Run, *, echoed: bool = False) -> None:
    message = run.steps[-1].arguments["message"]
    if echoed:
        print()
    elif isinstance(message, str):
        paragraphs = (" ".join([text, *(f"[{n}]" for n in numbers)]) for text, numbers in run.marked())
        print(printable("\n\n".join(paragraphs)))
        print(_listed(run.citations), end="")
    elif run.claims:
        print(json.dumps(message, ensure_ascii=False, indent=2))
        progress.print(_listed(run.citations), end="")
    elif run.stop_reason == "not_found":
        print(f"Not found. {'The closest passages:' if run.closest else 'The search matched nothing.'}")
        print(_listed(run.closest), end="")
    for note in run.notes:  # With the answer, unless that is JSON for a program to read.
        print(
            printable(f"Note: {note}"), file=sys.stderr if run.claims and not isinstance(message, str) else sys.stdout
        )
    for path in run.files:
        progress.print(printable(f"File: {path}"))
    if run.stop_reason in _REASONS:
        progress.print(_REASONS[run.stop_reason], style="yellow")
    usage, sureness = run.usage, "" if run.confidence is None else f"; confidence {run.confidence:.2f}"
    progress.print(
        f"{usage.seconds:.1f} s: {usage.prompt_tokens} tokens read, {usage.output_tokens} written{sureness}",
        style="dim",
    )


def _listed(quotes: Iterable[Quote]) -> str:
    entries = (f"\n[{n}] {quote.place}\n    {' '.join(quote.split())}\n" for n, quote in enumerate(quotes, 1))
    return printable("".join(entries))


def as_json(run: Run) -> str:
    return json.dumps(as_data(run))


def as_data(run: Run) -> dict[str, Any]:
    report: dict[str, Any] = {
        "answer": run.steps[-1].arguments["message"],
        "stop_reason": run.stop_reason,
        "confidence": run.confidence,
        "citations": [{"source": q.source, "quote": q, "start": q.start, "end": q.end} for q in run.citations],
        "steps": [{"tool": step.tool, "arguments": step.arguments, "result": step.result} for step in run.steps],
        "usage": asdict(run.usage),
    }
    optional = {"files": list(map(str, run.files)), "notes": run.notes, "left": run.left}
    return report | {key: value for key, value in optional.items() if value}
