"""The options that several commands share, and what they stand for."""

import functools
import inspect
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import leadrope
from leadrope.engine.settings import StrategyName
from leadrope.errors import UsageError

if TYPE_CHECKING:
    from leadrope import Agent, Model, Tool, ToolCall


def _panel(title: str) -> Callable[..., Any]:
    return functools.partial(Option, rich_help_panel=title)


_Tools, _Web, _Model, _Agent = map(_panel, ("Tools", "With --web", "Model", "Agent"))


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer the fields of each parameter that is a dataclass, and gives the command the objects."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def run(**given: Any) -> None:
        made = {name: group(**{field: given.pop(field) for field in fields[name]}) for name, group in groups.items()}
        command(**given, **made)

    flat = [one for name in own for one in (fields[name].values() if name in groups else [own[name]])]
    run.__signature__ = inspect.Signature([one.replace(kind=one.KEYWORD_ONLY) for one in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {one.name: one.annotation for one in flat}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run


@dataclass(frozen=True)
class LoadOptions:
    formatter: Annotated[str | None, _Model(help="Replaces the chat template.")] = None
    n_ctx: Annotated[int | None, _Model(help="The window, in tokens.")] = None
    n_gpu_layers: Annotated[int | None, _Model(help="By default, all that fit.")] = None
    n_batch: Annotated[int | None, _Model(help="The most tokens in a pass.")] = None
    threads: Annotated[int | None, _Model(help="By default, the physical cores.")] = None

    @property
    def settings(self) -> dict[str, Any]:
        names = ("formatter", "n_ctx", "n_gpu_layers", "n_batch")
        return {name: getattr(self, name) for name in names} | {"n_threads": self.threads}


@dataclass(frozen=True)
class ModelOptions(LoadOptions):
    model: Annotated[str | None, _Model("--model", "-m", help="A name, GGUF path, Hub reference or server.")] = None

    def load_with(
        self, toolbox: "ToolOptions", stack: ExitStack, *, may_ask: bool = True, **more: Any
    ) -> "tuple[Model, tuple[Tool, ...]]":
        """The model is fetched and loaded while the tools that search are opened."""
        from leadrope.system.background import in_background

        own = toolbox.open_own(stack)  # Whatever is wrong with these shows before a model is fetched.
        model = in_background(functools.partial(leadrope.load, self.model, **self.settings, **more))
        tools = toolbox.with_searches(own, may_ask=may_ask)
        return stack.enter_context(model.result()), tools


@dataclass(frozen=True)
class ToolOptions:
    docs: Annotated[list[Path] | None, _Tools(help="A folder or file to search. May be repeated.")] = None
    memory: Annotated[Path | None, _Tools(help="A folder in which conversations are saved, and searched.")] = None
    web: Annotated[bool, _Tools("--web", help="Search and read the web.")] = False
    tools: Annotated[list[Path] | None, _Tools(help="A Python file whose public functions are tools.")] = None
    mcp: Annotated[list[str] | None, _Tools(help="An MCP server's command or address.")] = None
    python: Annotated[bool, _Tools("--python", help="Run Python in a sandbox.")] = False
    table: Annotated[list[Path] | None, _Tools(help="A CSV, TSV, Excel or Parquet file to query.")] = None
    rerank: Annotated[bool, _Tools(help="Search by meaning too, with two small models.")] = True
    searxng: Annotated[str | None, _Web(help="A SearXNG server to search with.")] = None
    engine: Annotated[str | None, _Web(help="Another of ddgs's engines.")] = None
    site: Annotated[str | None, _Web(help="Use only this site.")] = None
    news: Annotated[bool, _Web("--news", help="Search only news.")] = False
    allow_host: Annotated[list[str] | None, _Web(help="A private host to allow.")] = None

    def new_chat_file(self) -> Path | None:
        from leadrope.engine import chat_folder

        return chat_folder.opened(self.memory) / chat_folder.new_name() if self.memory else None

    def open_own(self, stack: ExitStack) -> list[object]:
        """The tools that do not search. The options of those that do are only checked."""
        from leadrope.adapters.python_file import load_tools
        from leadrope.retrieval.library import check_paths
        from leadrope.tools import MCP, Python, Tables

        if not self.web and (self.searxng or self.engine or self.site or self.news):
            raise UsageError("`--searxng`, `--engine`, `--site` and `--news` need `--web`.")
        if self.searxng and (self.engine or "://" not in self.searxng):
            raise UsageError(
                "`--searxng` takes a server's URL, such as `http://localhost:8888`, in place of `--engine`."
            )
        check_paths([path.expanduser() for path in self.docs or ()])
        things: list[object] = [tool for path in self.tools or () for tool in load_tools(path)]
        things += [Tables(*self.table)] if self.table else []
        things += [Python()] if self.python else []
        return things + [stack.enter_context(MCP(server)) for server in self.mcp or ()]

    def with_searches(self, own: list[object], *, may_ask: bool) -> "tuple[Tool, ...]":
        from leadrope.adapters import gather
        from leadrope.cli import display
        from leadrope.tools import Documents, Memory, Web

        things = own + ([Documents(*self.docs, rerank=self.rerank)] if self.docs else [])
        things += [Memory(self.memory, rerank=self.rerank)] if self.memory else []
        if self.web:
            web = Web(
                engine=self.searxng or self.engine or "duckduckgo",
                site=self.site or "",
                news=self.news,
                allow_hosts=self.allow_host or (),
                approve=display.approve_query if may_ask and _is_attended() else None,
                rerank=self.rerank,
            )
            things.append(web)
        return gather(things)


@dataclass(frozen=True)
class AgentOptions:
    system: Annotated[str, _Agent(help="Instructions for the model.", show_default=False)] = ""
    reminder: Annotated[str, _Agent(help="Repeated after the newest message.", show_default=False)] = ""
    strategy: Annotated[StrategyName, _Agent(help="How the model gets to its calls.")] = "direct"
    approve: Annotated[list[str] | None, _Agent(help="A tool that may run without asking. May be repeated.")] = None
    max_steps: Annotated[int, _Agent(min=1, help="The most replies in a run.")] = 20
    max_tokens: Annotated[int | None, _Agent(min=1, help="For each reply.")] = None
    max_seconds: Annotated[float | None, _Agent(min=0, help="For a run.")] = None
    temperature: Annotated[float, _Agent(min=0, help="0 is greedy.")] = 0.0
    seed: Annotated[int | None, _Agent(min=0, help="Makes sampling repeatable.")] = None

    def agent(self, model: "Model", tools: "tuple[Tool, ...]", *, may_ask: bool = True) -> "Agent":
        from leadrope.cli import display

        approved = set(self.approve or ())
        if unknown := approved - {tool.name for tool in tools}:
            raise UsageError(f"`--approve` names `{min(unknown)}`, and there is no such tool.")
        can_ask = may_ask and _is_attended()

        def approve(call: "ToolCall") -> bool:
            return call.name in approved or (can_ask and display.approve_call(call))

        return leadrope.Agent(
            model,
            tools,
            instructions=self.system,
            reminder=self.reminder,
            strategy=self.strategy,
            max_steps=self.max_steps,
            max_tokens=self.max_tokens,
            max_seconds=self.max_seconds,
            temperature=self.temperature,
            seed=self.seed,
            approve=approve if approved or can_ask else None,
        )


Schema = Annotated[str | None, Option(help="The answer's type: a JSON Schema file, or file.py:Class.")]
AsJson = Annotated[bool, Option("--json", help="Print each run as one JSON object.")]
Verbose = Annotated[bool, Option("--verbose", "-v", help="Show every prompt and grammar.")]


def _is_attended() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()
