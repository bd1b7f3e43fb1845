"""The commands that fill and empty the cache: `pull`, `index` and `clear`."""

from pathlib import Path
from typing import Annotated

from typer import Argument


def pull(model: Annotated[str, Argument(help="A name, a Hub reference or a URL.")]) -> None:
    """Fetch a model, and the small ones that search and `collect` use. Prints the GGUF's path."""
    from leadrope.models import resolve
    from leadrope.retrieval.ranking import load_helpers

    print(resolve(model), flush=True)
    load_helpers()


def index(paths: Annotated[list[Path], Argument(help="Folders or files.")]) -> None:
    """Bring the index of some documents up to date, for search by meaning too. `ask --docs` does that as it goes."""
    from leadrope.tools import Documents

    (documents := Documents(*paths)).finish_indexing()
    print(f"Documents indexed: {len(documents):,}")


def clear() -> None:
    """Delete the index, and the saved pages, searches and preambles. Models stay."""
    from leadrope.backends.llama import preambles
    from leadrope.cli.terminal import progress
    from leadrope.models import store
    from leadrope.sources import database

    freed = store.delete([*database.own_files(), *preambles.own_files(store.preambles())])
    progress.print(f"Deleted {freed / 1e6:.1f} MB from {store.cache_folder()}.")
