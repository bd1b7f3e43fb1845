"""`leadrope chat`."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Option

import leadrope
from leadrope.cli.options import AgentOptions, AsJson, ModelOptions, Schema, ToolOptions, Verbose, with_groups
from leadrope.errors import BudgetError, UsageError


@with_groups
def chat(
    toolbox: ToolOptions,
    loading: ModelOptions,
    settings: AgentOptions,
    save: Annotated[Path | None, Option(help="A file that keeps the conversation, and resumes it.")] = None,
    schema: Schema = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Talk with an agent. Ctrl-C stops a reply, and Ctrl-D ends the chat."""
    from leadrope.cli import display
    from leadrope.cli.terminal import printable, progress
    from leadrope.cli.user_files import load_schema
    from leadrope.engine.chat_folder import is_chat
    from leadrope.shapes import shape_of

    if save and toolbox.memory and not (is_chat(save.name) and save.resolve().is_relative_to(toolbox.memory.resolve())):
        raise UsageError(
            f"With `--memory`, `--save` names a `.chat` file in `{toolbox.memory}`, or it would be forgotten."
        )
    with ExitStack() as stack:
        with redirect_stdout(sys.stderr):
            shape = shape_of(load_schema(schema) if schema else str)
            agent = settings.agent(*loading.load_with(toolbox, stack))
        talk = leadrope.Chat(agent, save or toolbox.new_chat_file())
        if earlier := talk.history.context.tasks:
            last = printable(talk.history.messages[-1].content[:300])
            progress.print(f"Going on after {len(earlier)} turns. The last reply: {last}", style="dim")
        # With tools or a type, words may yet be taken back, so they are shown apart until they are final.
        echo = None if talk.agent.tools or schema or as_json else sys.stdout

        for message in _messages(earlier):
            try:
                with redirect_stdout(sys.stderr), closing(talk.stream(message, output=shape)) as events:
                    run = display.follow(events, verbose=verbose, echo=echo)
            except KeyboardInterrupt:
                progress.print("\nStopped.", style="yellow")
            except BudgetError as error:
                progress.print(f"Error: {error}", style="red")
            else:
                print(display.as_json(run)) if as_json else display.show_result(run, echoed=bool(echo))
                sys.stdout.flush()


def _messages(earlier: Sequence[str]) -> Iterator[str]:
    """From a terminal, with line editing; or a line each from a pipe."""
    if not sys.stdin.isatty():
        yield from filter(None, map(str.strip, sys.stdin))
        return
    from prompt_toolkit import PromptSession
    from prompt_toolkit.history import InMemoryHistory
    from prompt_toolkit.output import create_output

    session = PromptSession[str](history=InMemoryHistory(earlier), output=create_output(sys.stderr))
    while True:
        try:
            message = session.prompt("> ").strip()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if message in ("/exit", "/quit"):
            return
        if message:
            yield message
