"""Loads a GGUF, and serves requests from it."""

import logging
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from queue import Empty
from typing import Literal
from weakref import finalize

from leadrope.backends.backend import Backend, Generation, Request
from leadrope.backends.llama import machine, native, sizing
from leadrope.backends.llama.job import Job
from leadrope.backends.llama.matchers import AfterSpace, GuidanceMatcher, NativeMatcher, TokenMatcher
from leadrope.backends.llama.preambles import Preambles
from leadrope.backends.llama.recurrent import recurrent_cache_bytes
from leadrope.backends.llama.scheduler import Scheduler, closed_error
from leadrope.backends.llama.vocabulary import Vocabulary
from leadrope.errors import BudgetError, ModelError, UsageError
from leadrope.formatters import Prompt
from leadrope.grammars import Grammar
from leadrope.system.ranges import check_range
from leadrope.text.prefixes import common_length

log = logging.getLogger("leadrope")

MatcherName = Literal["llguidance", "llama.cpp"]

# A pass cannot be interrupted, so on a CPU it is kept to a second or two.
_CPU_BATCH, _GPU_BATCH = 256, 2048


class LlamaBackend(Backend):
    """See `leadrope.load` for the settings."""

    def __init__(
        self,
        path: Path,
        *,
        n_ctx: int | None = None,
        n_gpu_layers: int | None = None,
        n_batch: int | None = None,
        n_threads: int | None = None,
        parallel: int | None = None,
        matcher: MatcherName = "llguidance",
        drafts: bool = True,
        preambles: Path | None = None,
        longest_window: int | None = None,
    ) -> None:
        check_range("n_ctx", n_ctx, 32, 2**24, whole=True)
        check_range("n_gpu_layers", n_gpu_layers, -1, whole=True)
        check_range("n_batch", n_batch, 1, 2**16, whole=True)
        check_range("n_threads", n_threads, 1, 512, whole=True)
        check_range("parallel", parallel, 1, 128, whole=True)
        if matcher not in ("llguidance", "llama.cpp"):
            raise UsageError(f'`matcher` must be "llguidance" or "llama.cpp", not {matcher!r}.')

        (footprint, in_place), gpus = _measure(path), native.gpus()
        footprint = replace(footprint, trained_window=longest_window or footprint.trained_window)
        if n_gpu_layers != 0 and (advice := machine.unused_gpu_advice()):
            log.warning(advice)
        elif n_gpu_layers and not gpus:
            log.warning("GPU layers were asked for, but no GPU was found: the model runs on the CPU.")
        plan = sizing.plan(
            footprint,
            window=n_ctx,
            gpu_layers=n_gpu_layers,
            parallel=parallel,
            free_ram=machine.free_memory(),
            free_vram=sum(gpu.free_bytes for gpu in gpus),
            is_shared=any(gpu.shares_memory for gpu in gpus),
        )
        if plan.window > footprint.trained_window > 0:
            log.warning("The model works well up to %s tokens, and gets worse beyond them.", footprint.trained_window)

        threads = n_threads or machine.threads()
        sequences = min(sizing.sequences_for(plan.parallel), plan.window)
        while True:
            try:
                batch = max(n_batch or (_GPU_BATCH if plan.gpu_layers else _CPU_BATCH), sequences)
                self._weights, context = _open(path, plan, batch, sequences, threads, in_place=in_place)
                break
            except ModelError:
                if plan.cells == plan.window and (n_gpu_layers is not None or not plan.gpu_layers):
                    raise
                plan = plan.humbler()

        self.window, self.parallel, self.template = plan.window, min(plan.parallel, sequences), self._weights.template
        self.name, self._matcher_name = path.name, matcher
        self._in_use = threading.Lock()
        identity = (
            f"{path.resolve()} {path.stat().st_size} {path.stat().st_mtime_ns} {native.VERSION} {plan.gpu_layers}"
        )
        free = partial(_free, context, self._weights, self._in_use)
        self._scheduler = Scheduler(
            context,
            cells=plan.cells,
            parallel=self.parallel,
            sequences=sequences,
            can_take_back=self._weights.can_take_back,
            drafts=drafts and self._weights.can_take_back,
            preambles=Preambles(context, preambles, identity) if preambles else None,
            crowding=None if n_threads or threads == 1 else machine.Crowding(threads),
            free=free,
        )
        self._finalizer = finalize(self, self._scheduler.close)
        self._vocabulary = Vocabulary(self._weights)
        self.markers = self._vocabulary.markers
        place = f"{plan.gpu_layers} of {footprint.layers + 1} layers on {gpus[0].name}" if plan.gpu_layers else "CPU"
        self.placement = f"{place}, {threads} threads, window of {self.window:,} tokens, {self.parallel} at once"
        log.info("Loaded %s: %s", path.name, self.placement)

    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        with self._loaded() as vocabulary:
            if continuation:
                return sum(len(vocabulary.encode_text(part)) if isinstance(part, str) else 1 for part in prompt)
            return len(vocabulary.encode(prompt))

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        with self._loaded() as vocabulary:
            prompt = vocabulary.encode(request.prompt)
            if not prompt or len(prompt) + request.max_tokens > self.window:
                raise BudgetError(
                    f"A prompt of {len(prompt):,} tokens and an output of {request.max_tokens:,} "
                    f"cannot run in a window of {self.window:,}."
                )
            preamble = common_length(vocabulary.encode(request.preamble), prompt[:-1]) if request.preamble else 0
            new = partial(self._matcher, request.grammar)
            spaced = AfterSpace(vocabulary, new) if vocabulary.expects_space(prompt) else None
            job = Job(request, prompt, vocabulary, spaced if spaced and spaced.is_needed else new(), preamble)
        try:
            if not job.finished:  # It is if the grammar left no choice.
                self._scheduler.submit(job)
            while True:
                with suppress(Empty):  # On Windows, only a wait that times out lets Ctrl-C through.
                    item = job.outbox.get(timeout=0.25)
                    if isinstance(item, Exception):
                        raise item
                    if isinstance(item, Generation):
                        return item
                    yield item
        finally:
            job.abandoned = True

    def close(self) -> None:
        self._finalizer()

    def _matcher(self, grammar: Grammar | None) -> TokenMatcher:
        if grammar is None:
            return TokenMatcher(self._vocabulary)
        if grammar.source is not None or self._matcher_name == "llama.cpp":
            return NativeMatcher(self._vocabulary, self._weights, grammar)
        return GuidanceMatcher(self._vocabulary, grammar)

    @contextmanager
    def _loaded(self) -> Iterator[Vocabulary]:
        """Keeps another thread from freeing the model while its vocabulary is in use."""
        with self._in_use:
            if not self._finalizer.alive:
                raise closed_error()
            yield self._vocabulary


def _measure(path: Path) -> tuple[sizing.Footprint, bool]:
    """And whether a CPU should use its weights where they are."""
    try:
        with path.open("rb") as file:
            magic = file.read(4)
    except OSError as error:
        raise ModelError(f"Cannot read `{path}`: {error.strerror}.") from None
    if magic != b"GGUF":
        raise ModelError(f"`{path}` is not a GGUF file: it begins with {magic!r}. Pass a `.gguf` model.")
    try:
        header = native.Weights(path, header_only=True)
    except ModelError as error:
        raise ModelError(f"{error} If the file is truncated or damaged, fetch it again.") from None
    try:
        if not header.writes_text:
            raise ModelError(f"`{path}` is not a chat model: it cannot write text. Pass an instruction-tuned model.")
        per_token, per_sequence = (
            (header.cache_bytes_per_token, 0) if header.can_take_back else recurrent_cache_bytes(path)
        )
        footprint = sizing.Footprint(header.size, per_token, header.layers, header.trained_window, per_sequence)
        return footprint, header.reads_faster_in_place
    finally:
        header.free()


def _open(
    path: Path, plan: sizing.Plan, batch: int, sequences: int, threads: int, *, in_place: bool
) -> tuple[native.Weights, native.LlamaContext]:
    weights = native.Weights(path, gpu_layers=plan.gpu_layers, in_place=in_place and not plan.gpu_layers)
    try:
        return weights, native.LlamaContext(
            weights,
            cells=plan.cells,
            batch=batch,
            sequences=sequences,
            threads=threads,
            gpu=plan.gpu_layers > 0,
        )
    except ModelError:
        weights.free()
        raise


def _free(context: native.LlamaContext, weights: native.Weights, in_use: "threading.Lock") -> None:
    with in_use:
        context.free()
        weights.free()
