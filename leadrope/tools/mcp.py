"""The tools of a Model Context Protocol server."""

import asyncio
import base64
import mimetypes
import os
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self

from leadrope.errors import DefinitionError, LeadropeError, SourceError
from leadrope.messages import File, Outcome
from leadrope.system.extras import require
from leadrope.system.networks import check_proxy
from leadrope.tool import Tool

_MAX_PAGES, _A_DAY = 100, 86_400
_QUERY = re.compile(r"\?\S+=[^\s']*")


class MCP:
    """Connects to a server. Use it in a `with` block, which ends a server that it started.

    A tool needs approval unless the server marks it as read-only or as not destructive.

    Args:
        server: An `http(s)` address; or a command, which is run without a shell.
        env: Variables for the command. Of this process's, it gets only harmless ones such as `PATH`.
        only: The names of the tools to offer. By default, all.
        seconds: To wait for the server to start and list its tools.
    """

    def __init__(
        self,
        server: str | Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        only: str | Sequence[str] | None = None,
        seconds: float = 60,
    ) -> None:
        require("mcp", "mcp")
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters, stdio_client

        target: Any = server
        self._stack = stack = ExitStack()
        try:
            try:
                if isinstance(server, str) and server.startswith(("http://", "https://")):
                    check_proxy(server)
                else:
                    command, *rest = _words(server) if isinstance(server, str) else server
                    process = StdioServerParameters(command=command, args=rest, env=dict(env or {}))
                    # In a notebook, `sys.stderr` is no file that a process could be given.
                    target = stdio_client(process, errlog=sys.__stderr__ or sys.stderr)
                self._portal = stack.enter_context(start_blocking_portal())
                client = Client(target, read_timeout_seconds=seconds)
                self._client = stack.enter_context(self._portal.wrap_async_context_manager(client))
                listed = self._portal.call(self._list)
            except Exception as error:
                raise SourceError(f"Cannot use the MCP server `{_shown(server)}`: {_cause(error)}.") from None
            self._tools = [self._tool(tool) for tool in _chosen(listed, [only] if isinstance(only, str) else only)]
        except BaseException:
            self.close()  # Not by `with`: the client would wrap our error in an `ExceptionGroup`.
            raise

    def tools(self) -> list[Tool]:
        return self._tools

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def _list(self) -> list[Any]:
        tools, cursor = [], None
        for _ in range(_MAX_PAGES):
            page = await self._client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
        return tools

    def _tool(self, listed: Any) -> Tool:
        async def call(**arguments: Any) -> Any:
            # Async, so that the agent's time-out cancels the request. That limit replaces the client's own.
            started = self._portal.start_task_soon(self._client.call_tool, listed.name, arguments, _A_DAY)
            result = await asyncio.wrap_future(started)
            parts = [_content(part) for part in result.content]
            if result.is_error:
                raise LeadropeError(" ".join(part for part in parts if isinstance(part, str)))
            if result.structured_content is None or any(isinstance(part, File) for part in parts):
                return parts[0] if len(parts) == 1 else parts or None
            # Code needs the number or list, and not its text. A value that is no object comes wrapped in one.
            value = result.structured_content
            value = value["result"] if isinstance(value, dict) and value.keys() == {"result"} else value
            return Outcome("\n".join(map(str, parts)), value) if parts else value

        return Tool(
            call,
            name=listed.name,
            description=listed.description or "",
            parameters=_without_titles(listed.input_schema),
            read_only=listed.annotations and listed.annotations.read_only_hint,
            needs_approval=_is_destructive(listed.annotations),
        )


def _chosen(listed: list[Any], only: Sequence[str] | None) -> list[Any]:
    names = [tool.name for tool in listed]
    if unknown := set(only or ()) - set(names):
        raise DefinitionError(f"The MCP server has no tool `{min(unknown)}`. It has: {', '.join(names)}.")
    return [tool for tool in listed if only is None or tool.name in only]


def _is_destructive(hints: Any) -> bool:
    """The protocol's defaults are that a tool writes, and destroys."""
    if hints is None:
        return True
    return not hints.read_only_hint if hints.destructive_hint is None else bool(hints.destructive_hint)


def _content(part: Any) -> str | File:
    part = getattr(part, "resource", part)
    if data := getattr(part, "data", None) or getattr(part, "blob", None):
        return File(base64.b64decode(data), mimetypes.guess_extension(part.mime_type or "") or ".bin")
    return str(part.text if hasattr(part, "text") else getattr(part, "uri", ""))


def _without_titles(schema: Any) -> Any:
    """They repeat the names, and cost tokens."""
    if not isinstance(schema, dict):
        return schema
    properties = {name: _without_titles(one) for name, one in schema.get("properties", {}).items()}
    return {key: properties if key == "properties" else value for key, value in schema.items() if key != "title"}


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return _QUERY.sub("", str(error)).rstrip(".") or type(error).__name__


def _shown(server: str | Sequence[str]) -> str:
    """An option or a query may be a key."""
    return re.split(r" -| \w+=|\?", server if isinstance(server, str) else " ".join(map(str, server)))[0]


def _words(command: str) -> list[str]:
    """On Windows, a backslash belongs to a path."""
    return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
