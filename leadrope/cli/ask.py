"""`leadrope ask`."""

import sys
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from leadrope.cli.options import AgentOptions, AsJson, ModelOptions, Schema, ToolOptions, Verbose, with_groups
from leadrope.errors import UsageError

_NO_ANSWER = 3


@with_groups
def ask(
    question: Annotated[str, Argument(help="What to ask or have done.")],
    toolbox: ToolOptions,
    loading: ModelOptions,
    settings: AgentOptions,
    schema: Schema = None,
    each: Annotated[bool, Option("--each", help="Answer for every file of --docs, as a table.")] = False,
    deep: Annotated[bool, Option("--deep", help="Plan sections, research each, and write a cited report.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Save the answer as a new Markdown file.")] = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Answer a question, from documents, the web, tables, Python or your own functions."""
    from leadrope import Chat
    from leadrope.cli import display, each_file
    from leadrope.cli.terminal import printable
    from leadrope.cli.user_files import check_new, load_schema, write_new
    from leadrope.shapes import shape_of
    from leadrope.tools import Documents

    stdout = sys.stdout
    with redirect_stdout(sys.stderr), ExitStack() as stack:  # What a user's tool prints is no part of the result.
        # Everything that can be wrong is checked before a model is fetched.
        if not question.strip():
            raise UsageError("The question is empty.")
        if each and (deep or not toolbox.docs or toolbox.web or toolbox.memory):
            raise UsageError("`--each` needs `--docs`, and goes with none of `--deep`, `--web` and `--memory`.")
        if deep and (schema or not (toolbox.docs or toolbox.web)):
            raise UsageError("`--deep` needs `--docs` or `--web`, and takes no `--schema`.")
        if output:
            check_new(output)
        shape = shape_of(load_schema(schema) if schema else str)
        documents = Documents(*toolbox.docs, rerank=toolbox.rerank) if each and toolbox.docs else None
        agent = settings.agent(*loading.load_with(replace(toolbox, docs=None) if each else toolbox, stack))
        if documents is not None:
            table = []
            for line in each_file.lines(agent, documents, question, shape, as_json=as_json):
                print(printable(line), file=stdout, flush=True)
                table.append(line)
            if output:
                write_new(output, "\n".join(table) + "\n")
            return
        events = agent.stream_report(question) if deep else agent.stream(question, output=shape)
        if saved := toolbox.new_chat_file():
            events = Chat(agent, saved).record(question, events)
        run = display.follow(events, verbose=verbose)

    if as_json:
        print(display.as_json(run))
    else:
        display.show_result(run)
    if output:
        write_new(output, run.markdown())
    if run.left or (run.answer is None and run.stop_reason not in ("answered", "not_found")):
        raise typer.Exit(_NO_ANSWER)
