"""From a model's name to a model that runs."""

import os

from leadrope.engine.llama.backend import LlamaBackend, MatcherName
from leadrope.engine.model import Model
from leadrope.formatters import Family
from leadrope.models import resolve, store


def load(
    model: str | os.PathLike[str] | None = None,
    *,
    n_ctx: int | None = None,
    n_gpu_layers: int | None = None,
    n_batch: int | None = None,
    n_threads: int | None = None,
    parallel: int | None = None,
    formatter: str | Family | None = None,
    matcher: MatcherName = "llguidance",
    drafts: bool = True,
) -> Model:
    """Load a model, fetching it first if it is not on disk.

    Args:
        model: A name from `leadrope models`, a path, a Hub reference or a `.gguf` URL. By default
            `LEADROPE_MODEL`, else the best model on disk, else the default one.
        n_ctx: The window, in tokens. By default 4,096 or 8,192, as memory allows.
        n_gpu_layers: By default as many as fit; -1 for all, 0 for none.
        n_batch: The most tokens in one pass.
        n_threads: By default the physical cores that the process may use.
        parallel: The most requests that are decoded together. By default 4, or up to 32 as a GPU has room.
        formatter: A family's name or a `Family`, in place of the GGUF's own chat template.
        matcher: What enforces grammars. llama.cpp's own is much slower, and forces no tokens.
        drafts: Whether to guess tokens from earlier text, and check several in a pass.
    """
    backend = LlamaBackend(
        resolve(model),
        n_ctx=n_ctx,
        n_gpu_layers=n_gpu_layers,
        n_batch=n_batch,
        n_threads=n_threads,
        parallel=parallel,
        matcher=matcher,
        drafts=drafts,
        preambles=store.preambles(),
    )
    try:
        return Model(backend, formatter)
    except BaseException:
        backend.close()
        raise
