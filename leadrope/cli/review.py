"""`leadrope review`."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leadrope.system.extras import require


def review(
    output: Annotated[Path, Argument(help="The output of a `collect` job.")],
    port: Annotated[int, Option(min=0, max=65535, help="By default, any that is free.", show_default=False)] = 0,
) -> None:
    """Check and correct a job's rows in a page, each value beside its evidence."""
    require("serve", "starlette", "uvicorn")
    from leadrope.cli.terminal import printable, progress
    from leadrope.review import application, reviewing
    from leadrope.serve import listen, run, url_of

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that it, too, writes the output.
    with listen("127.0.0.1", port, "") as listener, reviewing(output) as opened, suppress(KeyboardInterrupt):
        progress.print(
            printable(f"Review {output.name} at {url_of(listener)}/ and press Ctrl-C when you are done."),
            soft_wrap=True,
        )
        run(application(opened), listener)
    progress.print(printable(f"{output} has all your corrections."))
