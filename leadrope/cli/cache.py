"""The commands that fill and empty the cache: `pull`, `index` and `clear`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from leadrope.cli.display import progress
from leadrope.models import embedder, reranker, resolve
from leadrope.sources import database
from leadrope.tools import Documents


def pull(model: Annotated[str, Argument(help="A name, a Hub reference or a URL.")]) -> None:
    """Fetch a model, and the small ones that search and `collect` use. Prints the GGUF's path."""
    print(resolve(model), flush=True)
    reranker.available()
    embedder.fetch()


def index(paths: Annotated[list[Path], Argument(help="Folders or files.")]) -> None:
    """Bring the index of some documents up to date. `ask --docs` does that too."""
    print(f"Documents indexed: {len(Documents(*paths, rerank=False)):,}")


def clear() -> None:
    """Delete the index, and the saved pages and searches. Models stay."""
    progress.print(f"Deleted {database.clear() / 1e6:.1f} MB from {database.folder()}.")
