"""Shows a run as it happens, and its result."""

import json
import logging
import re
import textwrap
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.text import Text

from leadrope import Run, events
from leadrope.formatters.tool_free import show_call

progress = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_REASONS = {
    "not_found": "The sources gave nothing to answer from.",
    "source_failed": "Every search failed, so there is nothing to answer from.",
    "max_steps": "Stopped at the limit on steps: raise --max-steps.",
    "max_tokens": "Cut short at the limit on tokens: raise --max-tokens or --n-ctx.",
    "max_seconds": "Stopped at the limit on time: raise --max-seconds.",
    "retries": "The model gave no valid answer, even when told why.",
}


def printable(text: str) -> str:
    """Pages and models must not be able to send commands to the terminal."""
    return _CONTROL_CHARACTERS.sub("", text)


class NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        progress.print(printable(record.getMessage()), style="yellow" if record.levelno > logging.INFO else "dim")


def follow(stream: Iterable[events.Event], *, verbose: bool) -> Run:
    """Print each step. On a terminal, the words being written show below until they are final."""
    words = ""
    live = Live(console=progress, transient=True)
    with live if progress.is_terminal else nullcontext():
        for event in stream:
            words = words + event.text if isinstance(event, events.Text | events.Thought) else ""
            live.update(Text(printable(words[-600:]) or "…", "dim"))
            for line, style in _lines(event, verbose):
                progress.print(printable(line), style=style)
    assert isinstance(event, events.Finished)
    return event.run


def _lines(event: events.Event, verbose: bool) -> Iterable[tuple[str, str]]:
    match event:
        case events.Called(calls):
            yield from ((f"→ {show_call(call)}", "cyan") for call in calls)
        case events.Returned(step):
            result = step.result if verbose else textwrap.shorten(step.result[:1000], 200, placeholder=" …")
            yield f"← {result}", "red" if step.failed else "dim"
        case events.Dropped(count):
            yield f"{count} older messages were left out to fit the window.", "yellow"
        case events.Prompted(prompt, grammar) if verbose:
            yield f"── prompt ──\n{prompt}\n── grammar ──\n{grammar.gbnf if grammar else '(none)'}", "dim"
        case events.Generated(text, usage) if verbose:
            yield f"── output ──\n{text}\n{usage}", "dim"


def show_result(run: Run) -> None:
    message = run.steps[-1].arguments["message"]
    if run.answer is not None or run.stop_reason == "answered":
        print(printable(message) if isinstance(message, str) else json.dumps(message, ensure_ascii=False, indent=2))
    if run.stop_reason in _REASONS:
        progress.print(_REASONS[run.stop_reason], style="yellow")
    usage = run.usage
    progress.print(
        f"{usage.seconds:.1f} s: {usage.prompt_tokens} tokens read, {usage.output_tokens} written",
        style="dim",
    )


def as_json(run: Run) -> str:
    report: dict[str, Any] = {
        "answer": run.steps[-1].arguments["message"],
        "stop_reason": run.stop_reason,
        "confidence": run.confidence,
        "citations": [{"source": q.source, "quote": q, "start": q.start, "end": q.end} for q in run.citations],
        "steps": [{"tool": step.tool, "arguments": step.arguments, "result": step.result} for step in run.steps],
        "usage": asdict(run.usage),
    }
    return json.dumps(report)
