"""`leadrope serve`."""

import logging
from contextlib import ExitStack
from ipaddress import ip_address
from typing import Annotated

from typer import Option

from leadrope.cli.options import AgentOptions, ModelOptions, ToolOptions, with_groups
from leadrope.system.extras import require

log = logging.getLogger("leadrope")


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
    """Serve OpenAI's chat API, and a page for research."""
    require("serve", "starlette", "uvicorn")
    from leadrope import serve as serving
    from leadrope.engine import chat_folder

    with ExitStack() as stack:
        listener = stack.enter_context(serving.listen(host, port, api_key))
        agent = settings.agent(*loading.load_with(toolbox, stack, may_ask=False, parallel=parallel), may_ask=False)
        is_own = ip_address(listener.getsockname()[0]).is_loopback  # Elsewhere, a visitor is not the owner.
        if folder := toolbox.memory or (chat_folder.default() if is_own else None):
            log.info("The page's conversations are saved in %s", folder)
        app = serving.application(agent, api_key=api_key, queue=queue, conversations=folder, may_approve=is_own)
        log.info("The API is at %s/v1, and the page at %s/", url := serving.url_of(listener), url)
        serving.run(app, listener)
