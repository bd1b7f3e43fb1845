"""The command line: arguments in, display out. Results go to stdout, everything else to stderr.

A command imports what it needs when it runs, so that `--help` is quick.
"""

import logging
import sys
from typing import Any

import typer
from typer.core import TyperGroup

from leadrope.cli import about, ask, cache, chat, collect, evaluate, review, serve
from leadrope.errors import LeadropeError


class _Commands(TyperGroup):
    def format_help(self, *arguments: Any) -> None:
        self.rich_markup_mode = None  # Importing Rich would double the wait for a plain list.
        super().format_help(*arguments)


app = typer.Typer(
    cls=_Commands,
    help="Small local models as dependable agents.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    ask.ask,
    chat.chat,
    collect.collect,
    review.review,
    serve.serve,
    cache.index,
    cache.clear,
    about.grammar,
    about.models,
    cache.pull,
    about.doctor,
):
    app.command()(command)
app.command("eval")(evaluate.evaluate)


@app.callback()
def _show_notices() -> None:
    from leadrope.cli.terminal import NoticeHandler

    log = logging.getLogger("leadrope")
    log.setLevel(logging.INFO)
    log.addHandler(NoticeHandler())


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except (LeadropeError, OSError) as error:
        from leadrope.cli.terminal import printable, progress

        progress.print(printable(f"Error: {error}"), style="red")
        sys.exit(1)
