"""Runs a small multilingual BERT on ONNX Runtime."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from leadrope.backends.llama import machine
from leadrope.models import hub, safetensors, store

Array = NDArray[np.float32]

START, END, _UNKNOWN = 0, 2, 3
_FILES = ("config.json", "sentencepiece.bpe.model", "model.safetensors")


class Encoder:
    """A model with XLM-R's vocabulary, which is fetched and imported if need be. Threads may share one."""

    def __init__(self, repository: str) -> None:
        import onnxruntime
        from sentencepiece import SentencePieceProcessor

        folder = hub.folder_with(repository, _FILES)
        self._pieces = SentencePieceProcessor(str(folder / "sentencepiece.bpe.model"))
        # Most of the weights are the vocabulary's. Mapped, only the rows that are used take memory.
        tensors = safetensors.mapped(folder / "model.safetensors")
        self._words, positions, kinds = (
            tensors[f"embeddings.{name}_embeddings.weight"] for name in ("word", "position", "token_type")
        )
        self._positions = positions[-512:] + kinds[0]  # RoBERTa has two more, at the start, for padding.
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # A text to a thread is faster, and no idle thread spins.
        graph = store.produce(store.stored(f"{repository.replace('/', '--')}.onnx"), partial(_import, folder))
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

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


def _import(folder: Path, target: Path) -> None:
    from leadrope.models import encoder_graph  # It imports `onnx`, which takes a while, and is needed once.

    encoder_graph.write(folder, target)
