"""From a model's name to a model that runs."""

import logging
import os

from leadrope.backends.backend import Backend
from leadrope.backends.llama.backend import LlamaBackend, MatcherName
from leadrope.backends.remote.chat_backend import Engine, FunctionBackend
from leadrope.backends.remote.discovery import connect
from leadrope.engine.model import Model
from leadrope.errors import UsageError
from leadrope.formatters import Family
from leadrope.formatters.families import MESSAGES
from leadrope.models import resolve, store
from leadrope.models.catalogue import listed_window
from leadrope.models.resolve import is_server, named
from leadrope.system.ranges import check_range

log = logging.getLogger("leadrope")


def load(
    model: str | os.PathLike[str] | Engine | None = None,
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
        model: A name from `leadrope models`, a path, a Hub reference, a `.gguf` URL, a server's address, or a
            function from messages to text. By default `LEADROPE_MODEL`, else
            the best model on disk, else the default one.
        n_ctx: The window, in tokens. By default 4,096 or 8,192, as memory allows.
        n_gpu_layers: By default as many as fit; -1 for all, 0 for none.
        n_batch: The most tokens in one pass.
        n_threads: By default the physical cores that the process may use.
        parallel: The most requests that are decoded together. By default 4, or up to 32 as a GPU has room.
        formatter: A family's name or a `Family`, in place of the GGUF's own chat template.
        matcher: What enforces grammars. llama.cpp's own is much slower, and forces no tokens.
        drafts: Whether to guess tokens from earlier text, and check several in a pass.
    """
    if callable(model) or is_server(named(model) or ""):
        local = {"n_gpu_layers": n_gpu_layers, "n_batch": n_batch, "n_threads": n_threads}
        backend = _elsewhere(model, n_ctx, parallel, [name for name, value in local.items() if value is not None])
    else:
        backend = LlamaBackend(
            path := resolve(model),
            n_ctx=n_ctx,
            n_gpu_layers=n_gpu_layers,
            n_batch=n_batch,
            n_threads=n_threads,
            parallel=parallel,
            matcher=matcher,
            drafts=drafts,
            preambles=store.preambles(),
            longest_window=listed_window(path),
        )
    try:
        if formatter and not backend.constrains:
            raise UsageError(
                f"`{backend.name}` is sent messages and applies its own template, so it takes no formatter."
            )
        return Model(backend, formatter if backend.constrains else MESSAGES)
    except BaseException:
        backend.close()
        raise


def _elsewhere(
    model: str | os.PathLike[str] | Engine | None, window: int | None, parallel: int | None, local: list[str]
) -> Backend:
    check_range("n_ctx", window, 32, 2**24, whole=True)
    check_range("parallel", parallel, 1, 128, whole=True)
    if local:
        raise UsageError(f"`{local[0]}` is for a model that runs here. Set it where this one runs.")
    if callable(model):
        return FunctionBackend(model, window, parallel)
    backend = connect(named(model) or "", window, parallel)
    log.info("Using %s: %s", backend.name, backend.placement)
    return backend
