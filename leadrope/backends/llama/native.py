"""The only module that touches llama.cpp. It owns the pointers, and turns failures into our errors."""

import ctypes
import logging
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import llama_cpp as lib
import numpy as np
from llama_cpp._ctypes_extensions import load_shared_library
from numpy.typing import NDArray

from leadrope.errors import ModelError

VERSION: str = lib.__version__
QUANTISATIONS = {
    name: getattr(lib, f"LLAMA_FTYPE_MOSTLY_{name}")
    for name in ("Q4_0", "Q4_K_S", "Q4_K_M", "Q5_K_S", "Q5_K_M", "Q6_K", "Q8_0", "F16")
}

_log = logging.getLogger("leadrope.llama_cpp")
_errors: deque[str] = deque(maxlen=8)
_GGML_ERROR = 4
_GGML_DEDICATED, _GGML_INTEGRATED = 1, 2
_SPACE_PREFIX = "tokenizer.ggml.add_space_prefix"


@lib.llama_log_callback  # type: ignore[untyped-decorator]
def _on_log(level: int, text: bytes, _: Any) -> None:
    line = text.decode(errors="replace").strip()
    if level == _GGML_ERROR:
        _errors.append(line)
    _log.debug("%s", line)


@cache
def _start() -> None:
    lib.llama_log_set(_on_log, ctypes.c_void_p())
    lib.llama_backend_init()


def _reason() -> str:
    """What llama.cpp complained of first, without the name of its function."""
    reason = _errors[0].partition(": ")[2] if _errors else "llama.cpp gave no reason"
    _errors.clear()
    return reason.removeprefix("error loading model: ").rstrip(".")


def _off_thread(function: Any, *arguments: Any) -> Any:
    """On the main thread, a Ctrl-C would be raised inside the log callback, where ctypes swallows it."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@dataclass(frozen=True)
class Gpu:
    name: str
    free_bytes: int
    total_bytes: int
    shares_memory: bool = False
    """Whether its memory is the machine's own."""


def gpus() -> list[Gpu]:
    """Those that llama.cpp uses: an integrated one only if there is no other."""
    _start()
    found = list(_devices())
    return [gpu for gpu in found if not gpu.shares_memory] or found


def _devices() -> Iterator[Gpu]:
    for index in range(_ask_ggml("count", ctypes.c_size_t)):
        device = ctypes.c_void_p(_ask_ggml("get", ctypes.c_void_p, ctypes.c_size_t(index)))
        if (kind := _ask_ggml("type", ctypes.c_int, device)) in (_GGML_DEDICATED, _GGML_INTEGRATED):
            free, total = ctypes.c_size_t(), ctypes.c_size_t()
            _ask_ggml("memory", None, device, ctypes.byref(free), ctypes.byref(total))
            name = _ask_ggml("description", ctypes.c_char_p, device).decode()
            # Metal calls every device dedicated.
            yield Gpu(name, free.value, total.value, kind == _GGML_INTEGRATED or name.startswith("Apple"))


def _ask_ggml(name: str, result: Any, *arguments: Any) -> Any:
    # Windows exports a function only from its own library.
    function = getattr(_library("ggml" if name in ("count", "get") else "ggml-base"), f"ggml_backend_dev_{name}")
    function.restype = result
    return function(*arguments)


@cache
def _library(name: str) -> Any:
    """From beside libllama, which `LLAMA_CPP_LIB_PATH` may have put elsewhere than in the wheel."""
    return load_shared_library(name, lib.llama_cpp._base_path)


def build_info() -> str:
    _start()
    return str(lib.llama_print_system_info().decode()).strip(" |")


def quantise(source: Path, target: Path, kind: str, threads: int) -> None:
    _start()
    params = lib.llama_model_quantize_default_params()
    params.ftype, params.nthread = QUANTISATIONS[kind], threads
    _errors.clear()
    if _off_thread(lib.llama_model_quantize, bytes(source), bytes(target), ctypes.byref(params)):
        raise ModelError(f"Quantising to {kind} failed: {_reason()}.")


class Token(NamedTuple):
    piece: bytes
    is_control: bool
    is_added: bool
    """Matched as a whole wherever its text occurs, before anything else is tokenised."""
    ends_output: bool
    strips_following_space: bool


class Weights:
    """A loaded GGUF. With `header_only`, its shapes and vocabulary without the weights themselves."""

    def __init__(self, path: Path, *, gpu_layers: int = 0, in_place: bool = False, header_only: bool = False) -> None:
        _start()
        params = lib.llama_model_default_params()
        params.n_gpu_layers = gpu_layers
        # Weights that are repacked for the CPU are not mapped, since the mapping would count beside the copy.
        params.use_extra_bufts = not in_place
        params.load_mode = lib.LLAMA_LOAD_MODE_MMAP if in_place else lib.LLAMA_LOAD_MODE_NONE
        params.no_alloc = header_only
        # SentencePiece puts a space before whatever it is given. `Vocabulary` adds it only where it belongs.
        overrides = (lib.llama_model_kv_override * 2)()
        overrides[0].key, overrides[0].tag = _SPACE_PREFIX.encode(), lib.LLAMA_KV_OVERRIDE_TYPE_BOOL
        params.kv_overrides = overrides
        _errors.clear()
        self.pointer: Any = _off_thread(lib.llama_model_load_from_file, bytes(path), params)
        if not self.pointer:
            raise ModelError(f"Cannot load `{path}`: {_reason()}.")
        self.vocab: Any = lib.llama_model_get_vocab(self.pointer)

        self.size: int = lib.llama_model_size(self.pointer)
        self.layers: int = lib.llama_model_n_layer(self.pointer)
        self.trained_window: int = lib.llama_model_n_ctx_train(self.pointer)
        self.sliding_window: int = lib.llama_model_n_swa(self.pointer)
        # Where the file declares one that llama.cpp does not apply, the model sees further than it ever has.
        if not self.sliding_window and (declared := int(self._architecture("attention.sliding_window") or 0)):
            self.trained_window = min(self.trained_window, declared)
        self.can_take_back: bool = not (
            lib.llama_model_is_recurrent(self.pointer) or lib.llama_model_is_hybrid(self.pointer)
        )
        self.token_count: int = lib.llama_vocab_n_tokens(self.vocab)
        self.bos: int = lib.llama_vocab_bos(self.vocab)
        self.eos: int = lib.llama_vocab_eos(self.vocab)
        self.adds_bos: bool = lib.llama_vocab_get_add_bos(self.vocab)
        is_sentencepiece = lib.llama_vocab_type(self.vocab) == lib.LLAMA_VOCAB_TYPE_SPM
        self.adds_space = is_sentencepiece and self._metadata(_SPACE_PREFIX) != "false"

    @property
    def template(self) -> str | None:
        source = lib.llama_model_chat_template(self.pointer, None)
        return source.decode(errors="replace") if source else None

    @property
    def writes_text(self) -> bool:
        causal = self._architecture("attention.causal") != "false"
        return causal and self.eos >= 0 and not lib.llama_model_has_encoder(self.pointer)

    @property
    def reads_faster_in_place(self) -> bool:
        """On x86, short of AMX, llama.cpp's tiled kernel for Q4_K reads prompts faster than its repacked one."""
        is_q4_k = self._metadata("general.file_type") in (str(QUANTISATIONS["Q4_K_S"]), str(QUANTISATIONS["Q4_K_M"]))
        return is_q4_k and "AVX2 = 1" in build_info() and "AMX" not in build_info()

    @property
    def cache_bytes_per_token(self) -> int:
        """An estimate, exact for ordinary attention with 16-bit keys and values."""
        if not (heads := lib.llama_model_n_head(self.pointer)):
            return 0
        width = int(self._architecture("attention.key_length") or lib.llama_model_n_embd(self.pointer) // heads)
        return int(self.layers * lib.llama_model_n_head_kv(self.pointer) * width * 2 * 2)

    def tokens(self) -> list[Token]:
        buffer, tokens = ctypes.create_string_buffer(4096), []
        for token in range(self.token_count):
            length = lib.llama_token_to_piece(self.vocab, token, buffer, len(buffer), 0, True)
            attributes = lib.llama_vocab_get_attr(self.vocab, token)
            tokens.append(
                Token(
                    buffer[: max(length, 0)],  # type: ignore[arg-type]
                    bool(attributes & (lib.LLAMA_TOKEN_ATTR_CONTROL | lib.LLAMA_TOKEN_ATTR_UNKNOWN)),
                    bool(attributes & lib.LLAMA_TOKEN_ATTR_USER_DEFINED),
                    lib.llama_vocab_is_eog(self.vocab, token),
                    bool(attributes & lib.LLAMA_TOKEN_ATTR_RSTRIP),
                )
            )
        return tokens

    def tokenize(self, text: bytes) -> list[int]:
        """Without BOS, a leading space or control tokens."""
        room = 3 * len(text) + 1  # A SentencePiece space is three bytes.
        buffer = (lib.llama_token * room)()
        return buffer[: lib.llama_tokenize(self.vocab, text, len(text), buffer, room, False, False)]

    def free(self) -> None:
        lib.llama_model_free(self.pointer)

    def _architecture(self, key: str) -> str | None:
        return self._metadata(f"{self._metadata('general.architecture')}.{key}")

    def _metadata(self, key: str) -> str | None:
        buffer = ctypes.create_string_buffer(256)
        found = lib.llama_model_meta_val_str(self.pointer, key.encode(), buffer, len(buffer)) >= 0
        return buffer.value.decode(errors="replace") if found else None


class Chunk(NamedTuple):
    """Tokens to evaluate on a sequence, from a position."""

    sequence: int
    position: int
    tokens: Sequence[int]
    outputs: int
    """For how many of its last tokens the logits are wanted."""


class LlamaContext:
    """One cache of `cells` tokens, which all the sequences share. Not thread-safe."""

    def __init__(self, weights: Weights, *, cells: int, batch: int, sequences: int, threads: int, gpu: bool) -> None:
        params = lib.llama_context_default_params()
        params.n_ctx, params.n_batch, params.n_ubatch = cells, batch, min(batch, 512)
        params.n_seq_max, params.kv_unified = sequences, True
        params.n_threads = params.n_threads_batch = threads
        params.offload_kqv = params.op_offload = gpu
        _errors.clear()
        self._pointer: Any = _off_thread(lib.llama_init_from_model, weights.pointer, params)
        if not self._pointer:
            raise ModelError(f"Cannot open a window of {cells:,} tokens: {_reason()}. Lower `n_ctx`.")
        self._memory: Any = lib.llama_get_memory(self._pointer)
        self.batch_size: int = lib.llama_n_batch(self._pointer)
        self._batch = lib.llama_batch_init(self.batch_size, 0, 1)
        self._row, self._sliding_window = ctypes.c_float * weights.token_count, weights.sliding_window

    def decode(self, chunks: Sequence[Chunk], meanwhile: Callable[[], None]) -> list[list[NDArray[np.float32]]] | None:
        """One pass. Gives each chunk's logits, valid until the next; None if the cache is full.

        A GPU is only waited for when the logits are read, so what is done `meanwhile` takes no time of its own.
        """
        batch, index, rows = self._batch, 0, []
        for chunk in chunks:
            for offset, token in enumerate(chunk.tokens):
                batch.token[index], batch.pos[index] = token, chunk.position + offset
                batch.n_seq_id[index], batch.seq_id[index][0], batch.logits[index] = 1, chunk.sequence, False
                index += 1
            rows.append(range(index - chunk.outputs, index))
            for row in rows[-1]:
                batch.logits[row] = True
        batch.n_tokens = index
        if (status := lib.llama_decode(self._pointer, batch)) == 1:
            return None
        if status:
            raise ModelError(f"llama.cpp failed to evaluate a batch (status {status}): {_reason()}.")
        meanwhile()
        return [list(map(self._logits, wanted)) for wanted in rows]

    def use_threads(self, threads: int) -> None:
        lib.llama_set_n_threads(self._pointer, threads, threads)

    def truncate(self, sequence: int, length: int) -> bool:
        """Forget a sequence from a position on. False if it cannot go on from there, and must be forgotten whole.

        A recurrent model keeps only its last state, and one with a sliding window may have lost the cells before it.
        """
        if not lib.llama_memory_seq_rm(self._memory, sequence, length or -1, -1):
            return False
        if not (length and self._sliding_window):
            return True
        return bool(0 <= lib.llama_memory_seq_pos_min(self._memory, sequence) <= max(length - self._sliding_window, 0))

    def copy(self, source: int, target: int) -> None:
        """Give an empty sequence the cells of another; nothing is duplicated."""
        lib.llama_memory_seq_cp(self._memory, source, target, -1, -1)

    def state_size(self, sequence: int) -> int:
        return int(lib.llama_state_seq_get_size(self._pointer, sequence))

    def state(self, sequence: int) -> bytearray:
        data = bytearray(self.state_size(sequence))
        array = (ctypes.c_uint8 * len(data)).from_buffer(data)
        lib.llama_state_seq_get_data(self._pointer, array, len(data), sequence)
        return data

    def restore(self, sequence: int, state: bytes) -> bool:
        """The state must be whole: llama.cpp aborts the process on one that is not. False if there is no room."""
        array = (ctypes.c_uint8 * len(state)).from_buffer_copy(state)
        return bool(lib.llama_state_seq_set_data(self._pointer, array, len(state), sequence))

    def free(self) -> None:
        lib.llama_batch_free(self._batch)
        lib.llama_free(self._pointer)

    def _logits(self, row: int) -> NDArray[np.float32]:
        address = ctypes.addressof(lib.llama_get_logits_ith(self._pointer, row).contents)
        return np.asarray(self._row.from_address(address), np.float32)


class GrammarSampler:
    """llama.cpp's own GBNF matcher."""

    _CANDIDATE = np.dtype([("id", np.int32), ("logit", np.float32), ("p", np.float32)])

    def __init__(self, weights: Weights, gbnf: str) -> None:
        _errors.clear()
        self._pointer: Any = lib.llama_sampler_init_grammar(weights.vocab, gbnf.encode(), b"root")
        if not self._pointer:
            raise ModelError(f"llama.cpp cannot read the grammar: {_reason()}.")

    def allowed(self, tokens: Sequence[int] | NDArray[np.int64]) -> NDArray[np.bool_]:
        candidates = np.zeros(len(tokens), self._CANDIDATE)
        candidates["id"] = tokens
        array = lib.llama_token_data_array(candidates.ctypes.data_as(lib.llama_token_data_p), len(tokens), -1, False)
        lib.llama_sampler_apply(self._pointer, ctypes.byref(array))
        return np.asarray(np.isfinite(candidates["logit"]))

    def accept(self, token: int) -> None:
        """The token must be allowed: llama.cpp aborts the process on one that is not."""
        lib.llama_sampler_accept(self._pointer, token)

    def __del__(self) -> None:
        if self._pointer:
            lib.llama_sampler_free(self._pointer)
