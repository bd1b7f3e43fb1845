"""`leadrope serve`."""

from contextlib import ExitStack
from typing import Annotated

from typer import Option

from leadrope.cli.options import AgentOptions, ModelOptions, ToolOptions, with_groups
from leadrope.system.extras import require


@with_groups
def serve(
    toolbox: ToolOptions,
    loading: ModelOptions,
    settings: AgentOptions,
    host: Annotated[str, Option(help="Any address but loopback needs a key.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    api_key: Annotated[str, Option(envvar="LEADROPE_SERVE_KEY", help="Clients must send it.", show_default=False)] = "",
    parallel: Annotated[int | None, Option(min=1, help="Requests decoded together.")] = None,
    queue: Annotated[int, Option(min=0, help="Requests that may wait. Any more get 429.")] = 32,
) -> None:
    """Serve OpenAI's chat API; and with tools, a page for research."""
    require("serve", "starlette", "uvicorn")
    from leadrope import serve as serving

    with ExitStack() as stack:
        listener = stack.enter_context(serving.listen(host, port, api_key))
        tools = toolbox.open(stack, may_ask=False)
        agent = settings.agent(stack.enter_context(loading.load(parallel=parallel)), tools, may_ask=False)
        serving.run(serving.application(agent, api_key=api_key, queue=queue), listener, has_page=bool(agent.tools))
