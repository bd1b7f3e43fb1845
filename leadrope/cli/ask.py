"""`leadrope ask`."""

import sys
from contextlib import ExitStack, redirect_stdout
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
    output: Annotated[Path | None, Option("--output", "-o", help="Save the answer as a new Markdown file.")] = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Answer a question, from documents, the web, tables, Python or your own functions."""
    from leadrope.cli import display
    from leadrope.cli.user_files import check_new, load_schema, write_new
    from leadrope.shapes import shape_of

    with redirect_stdout(sys.stderr), ExitStack() as stack:  # What a user's tool prints is no part of the result.
        # Everything that can be wrong is checked before a model is fetched.
        if not question.strip():
            raise UsageError("The question is empty.")
        if output:
            check_new(output)
        tools, shape = toolbox.open(stack), shape_of(load_schema(schema) if schema else str)
        agent = settings.agent(stack.enter_context(loading.load()), tools)
        run = display.follow(agent.stream(question, output=shape), verbose=verbose)

    if as_json:
        print(display.as_json(run))
    else:
        display.show_result(run)
    if output:
        write_new(output, run.markdown())
    if run.left or (run.answer is None and run.stop_reason not in ("answered", "not_found")):
        raise typer.Exit(_NO_ANSWER)
