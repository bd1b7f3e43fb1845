"""Runs a small multilingual BERT on ONNX Runtime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leadrope.backends.llama import machine
from leadrope.models import hub, safetensors, store

Array = NDArray[np.float32]

START, END, _UNKNOWN = 0, 2, 3
_CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
_FILES = ("config.json", "sentencepiece.bpe.model", "model.safetensors")


class Encoder:
    """A model with XLM-R's vocabulary, which is fetched and imported if need be. Threads may share one."""

    def __init__(self, repository: str) -> None:
        from sentencepiece import SentencePieceProcessor

        folder = hub.folder_with(repository, _FILES)
        self._pieces = SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))
        # Most of the weights are the vocabulary's. Mapped, only the rows that are used take memory.
        tensors = safetensors.mapped(folder / "model.safetensors")
        self._words, positions, kinds = (
            tensors[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        self._positions = positions[-512:] + kinds[0]  # RoBERTa has two more, at the start, for padding.
        self._session = _start(folder, repository.replace("/", "--"))

    def tokens(self, text: str, limit: int) -> list[int]:
        pieces = self._pieces.encode(text[: limit * 12].encode(errors="replace"))[:limit]
        return [piece + 1 if piece else _UNKNOWN for piece in pieces]

    def run(self, texts: Sequence[list[int]]) -> Array:
        """A row for each text, which does not depend on the others."""
        with ThreadPoolExecutor(machine.threads(), "leadrope-encoder") as pool:
            return np.concatenate(list(pool.map(self._run, texts)))

    def _run(self, tokens: list[int]) -> Array:
        embedded = self._words[tokens] + self._positions[: len(tokens)]
        result: Array = self._session.run(None, {"embedded": embedded[None]})[0]
        return result


def _start(folder: Path, name: str) -> Any:
    """On an NVIDIA GPU if `onnxruntime-gpu` is installed and can use it. That has no kernels for 8-bit weights."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A text to a thread is faster, and no idle thread spins.
    if _CUDA in onnxruntime.get_available_providers():
        onnxruntime.preload_dlls()
        graph = store.produce(store.stored(f"{name}-float.onnx"), partial(_import, folder, quantised=False))
        if _CUDA in (session := onnxruntime.InferenceSession(graph, options, [_CUDA, _CPU])).get_providers():
            return session
    graph = store.produce(store.stored(f"{name}.onnx"), partial(_import, folder, quantised=True))
    return onnxruntime.InferenceSession(graph, options, [_CPU])


def _import(folder: Path, target: Path, *, quantised: bool) -> None:
    from leadrope.models import encoder_graph  # It imports `onnx`, which takes a while, and is needed once.

    encoder_graph.write(folder, target, quantised=quantised)
