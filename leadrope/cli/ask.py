"""`leadrope ask`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import leadrope
from leadrope.engine.settings import StrategyName
from leadrope.errors import UsageError

_WEB, _MODEL, _LIMITS = "With --web", "Model", "Limits and sampling"
_NO_ANSWER = 3


def ask(
    question: Annotated[str, Argument(help="What to ask or have done.")],
    docs: Annotated[list[Path] | None, Option(help="A folder or file to search. May be repeated.")] = None,
    web: Annotated[bool, Option("--web", help="Let the agent search and read the web.")] = False,
    searxng: Annotated[str | None, Option(help="A SearXNG server to search with.", rich_help_panel=_WEB)] = None,
    engine: Annotated[str | None, Option(help="Another of ddgs's engines.", rich_help_panel=_WEB)] = None,
    site: Annotated[str | None, Option(help="Use only this site.", rich_help_panel=_WEB)] = None,
    news: Annotated[bool, Option("--news", help="Search only news.", rich_help_panel=_WEB)] = False,
    allow_host: Annotated[list[str] | None, Option(help="A private host to allow.", rich_help_panel=_WEB)] = None,
    rerank: Annotated[bool, Option(help="Reorder what keywords find with a small model.")] = True,
    tools: Annotated[list[Path] | None, Option(help="A Python file whose public functions are tools.")] = None,
    schema: Annotated[str | None, Option(help="The answer's type: a JSON Schema file, or file.py:Class.")] = None,
    strategy: Annotated[StrategyName, Option(help="How the model gets to its calls.")] = "direct",
    system: Annotated[str, Option(help="Instructions for the model.", show_default=False)] = "",
    as_json: Annotated[bool, Option("--json", help="Print the whole run as one JSON object.")] = False,
    output: Annotated[Path | None, Option("--output", "-o", help="Save the answer as a new Markdown file.")] = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Show every prompt and grammar.")] = False,
    model: Annotated[
        str | None,
        Option("--model", "-m", help="A name, a GGUF path or a Hub reference.", rich_help_panel=_MODEL),
    ] = None,
    formatter: Annotated[str | None, Option(help="Replaces the chat template.", rich_help_panel=_MODEL)] = None,
    n_ctx: Annotated[int | None, Option(help="The window, in tokens.", rich_help_panel=_MODEL)] = None,
    n_gpu_layers: Annotated[int | None, Option(help="By default, all that fit.", rich_help_panel=_MODEL)] = None,
    n_batch: Annotated[int | None, Option(help="The most tokens in a pass.", rich_help_panel=_MODEL)] = None,
    threads: Annotated[int | None, Option(help="By default, the physical cores.", rich_help_panel=_MODEL)] = None,
    max_steps: Annotated[int, Option(min=1, help="The most replies.", rich_help_panel=_LIMITS)] = 20,
    max_tokens: Annotated[int | None, Option(min=1, help="For each reply.", rich_help_panel=_LIMITS)] = None,
    max_seconds: Annotated[float | None, Option(min=0, help="For the run.", rich_help_panel=_LIMITS)] = None,
    temperature: Annotated[float, Option(min=0, help="0 is greedy.", rich_help_panel=_LIMITS)] = 0.0,
    seed: Annotated[int | None, Option(min=0, help="Makes sampling repeatable.", rich_help_panel=_LIMITS)] = None,
) -> None:
    """Answer a question, from documents, the web or your own functions."""
    from leadrope.cli import display
    from leadrope.cli.user_files import check_new, load_schema, load_tools, write_new
    from leadrope.shapes import shape_of
    from leadrope.tool import ToolLike, gather
    from leadrope.tools import Documents, Web

    with redirect_stdout(sys.stderr):  # What a user's tool prints is no part of the result.
        # Everything that can be wrong is checked before a model is fetched.
        if not question.strip():
            raise UsageError("The question is empty.")
        if not web and (searxng or engine or site or news):
            raise UsageError("`--searxng`, `--engine`, `--site` and `--news` need `--web`.")
        if searxng and (engine or "://" not in searxng):
            raise UsageError(
                "`--searxng` takes a server's URL, such as `http://localhost:8888`, in place of `--engine`."
            )
        if output:
            check_new(output)
        toolkits: list[ToolLike] = [tool for path in tools or () for tool in load_tools(path)]
        toolkits += [Documents(*docs, rerank=rerank)] if docs else []
        if web:
            toolkits.append(
                Web(
                    engine=searxng or engine or "duckduckgo",
                    site=site or "",
                    news=news,
                    allow_hosts=allow_host or (),
                    approve=display.approve_query if sys.stdin.isatty() and sys.stderr.isatty() else None,
                    rerank=rerank,
                )
            )
        toolbox, shape = gather(toolkits), shape_of(load_schema(schema) if schema else str)

        with leadrope.load(
            model,
            n_ctx=n_ctx,
            n_gpu_layers=n_gpu_layers,
            n_batch=n_batch,
            n_threads=threads,
            formatter=formatter,
        ) as loaded:
            agent = leadrope.Agent(
                loaded,
                toolbox,
                instructions=system,
                strategy=strategy,
                max_steps=max_steps,
                max_tokens=max_tokens,
                max_seconds=max_seconds,
                temperature=temperature,
                seed=seed,
            )
            run = display.follow(agent.stream(question, output=shape), verbose=verbose)

    if as_json:
        print(display.as_json(run))
    else:
        display.show_result(run)
    if output:
        write_new(output, run.markdown())
    if run.answer is None and run.stop_reason not in ("answered", "not_found"):
        raise typer.Exit(_NO_ANSWER)
