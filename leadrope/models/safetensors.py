"""Imports a Llama or Granite model from safetensors to a quantised GGUF, one tensor at a time, without torch."""

import json
import logging
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from tqdm.auto import tqdm

from leadrope.backends.llama import machine, native
from leadrope.errors import ModelError
from leadrope.models import tokenizer
from leadrope.system.worker import Worker, WorkerDied

log = logging.getLogger("leadrope")

_TYPES = {
    "F32": (np.float32, gguf.GGMLQuantizationType.F32),
    "F16": (np.float16, gguf.GGMLQuantizationType.F16),
    # NumPy has no such type, so the bits are kept as they are.
    "BF16": (np.uint16, gguf.GGMLQuantizationType.BF16),
}


@dataclass(frozen=True)
class _Tensor:
    name: str
    shape: tuple[int, ...]
    kind: str
    read: Callable[[], NDArray[Any]]


def check(folder: Path, quantisation: str) -> dict[str, Any]:
    """The model's configuration, if it is one that can be imported."""
    if quantisation not in native.QUANTISATIONS:
        raise ModelError(f"Cannot quantise to `{quantisation}`. Choose one of: {', '.join(native.QUANTISATIONS)}.")
    config = tokenizer.read_json(folder / "config.json")
    rope = _rope(config).get("rope_type") or _rope(config).get("type") or "default"
    if config.get("model_type") not in ("llama", "granite") or rope not in ("default", "linear", "llama3"):
        raise ModelError(
            f"Only the Llama and Granite architectures can be imported from safetensors, and this model is "
            f"`{config.get('model_type')}` with `{rope}` RoPE. Use a GGUF of it instead."
        )
    tokenizer.identify(tokenizer.read_json(folder / "tokenizer.json"))
    return config


def convert(folder: Path, target: Path, quantisation: str) -> None:
    config = check(folder, quantisation)
    unquantised = target.with_name("unquantised.gguf")
    writer = gguf.GGUFWriter(unquantised, config["model_type"])
    try:
        _describe(writer, config)
        tokenizer.add_tokenizer(writer, folder, config)
        tensors = [*_tensors(folder, config), *_rope_factors(config)]
    except (KeyError, ValueError, TypeError) as error:
        raise ModelError(f"Cannot import `{folder}`: its files are damaged or incomplete ({error!r}).") from None

    for tensor in tensors:
        dtype, kind = _TYPES[tensor.kind]
        size = math.prod(tensor.shape) * np.dtype(dtype).itemsize
        writer.add_tensor_info(tensor.name, tensor.shape, np.dtype(dtype), size, raw_dtype=kind)
    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for tensor in tqdm(tensors, "Importing", unit=" tensors", leave=False, disable=None):
            writer.write_tensor_data(tensor.read())
    finally:
        writer.close()
    log.warning("Quantising to %s, once. This takes about a minute for each billion parameters.", quantisation)
    try:
        with closing(Worker(math.inf)) as worker:  # llama.cpp takes minutes over it, and cannot be interrupted.
            worker.run(native.quantise, unquantised, target, quantisation, machine.threads())
    except WorkerDied as error:
        raise ModelError(f"Cannot quantise `{folder}`: {error}.") from None


def mapped(file: Path) -> dict[str, NDArray[np.float32]]:
    """An encoder's 32-bit tensors, which are read as they are used."""
    return {
        name.removeprefix("roberta."): np.asarray(np.memmap(file, np.float32, "r", offset, tuple(entry["shape"])))
        for name, entry, offset in _entries(file)
        if entry["dtype"] == "F32"
    }


def _describe(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(_head_width(config))
    writer.add_value_length(_head_width(config))
    writer.add_rope_dimension_count(_head_width(config))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    if config["model_type"] == "granite":  # Llama, with four more numbers.
        writer.add_attention_scale(config["attention_multiplier"])
        writer.add_embedding_scale(config["embedding_multiplier"])
        writer.add_residual_scale(config["residual_multiplier"])
        writer.add_logit_scale(config["logits_scaling"])
    rope = _rope(config)
    writer.add_rope_freq_base(rope["rope_theta"])
    if (rope.get("rope_type") or rope.get("type")) == "linear":
        writer.add_rope_scaling_type(gguf.RopeScalingType.LINEAR)
        writer.add_rope_scaling_factor(rope["factor"])


def _tensors(folder: Path, config: dict[str, Any]) -> Iterator[_Tensor]:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": _key_heads(config)}
    found = 0
    for file in sorted(folder.glob("model*.safetensors")):
        for source, entry, offset in _entries(file):
            if source.endswith("rotary_emb.inv_freq"):
                continue
            name = names.get_name(source, try_suffixes=(".weight", ".bias"))
            if name is None or entry["dtype"] not in _TYPES:
                raise ModelError(f"Cannot import tensor `{source}` ({entry['dtype']}). Use a GGUF of this model.")
            shape = tuple(entry["shape"])
            read = partial(_read, file, offset, entry["dtype"], shape, heads.get(source.split(".")[-2]))
            found += source.endswith("proj.weight")
            yield _Tensor(name, shape, entry["dtype"] if len(shape) > 1 else "F32", read)
    if found != 7 * config["num_hidden_layers"]:
        raise ModelError(f"Cannot import `{folder}`: some of its `model*.safetensors` files are missing.")


def _entries(file: Path) -> Iterator[tuple[str, dict[str, Any], int]]:
    """Each tensor's name, description and place. The file starts with the length of a JSON header."""
    size = file.stat().st_size
    with file.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        header = json.loads(stream.read(length)) if 0 < length < min(size, 10**8) else None
    if header is not None:
        header.pop("__metadata__", None)
    if header is None or any(8 + length + entry["data_offsets"][1] > size for entry in header.values()):
        raise ModelError(f"`{file}` is truncated, or is not a safetensors file. Fetch it again.")
    return ((name, entry, 8 + length + entry["data_offsets"][0]) for name, entry in header.items())


def _read(file: Path, offset: int, kind: str, shape: tuple[int, ...], heads: int | None) -> NDArray[Any]:
    data: NDArray[Any] = np.fromfile(file, _TYPES[kind][0], math.prod(shape), offset=offset).reshape(shape)
    if heads:  # transformers rotates the two halves of a head; llama.cpp rotates neighbouring pairs.
        data = data.reshape(heads, 2, -1, *shape[1:]).swapaxes(1, 2).reshape(shape)
    if len(shape) > 1:
        return data
    return (data.astype(np.uint32) << 16).view(np.float32) if kind == "BF16" else data.astype(np.float32)


def _rope_factors(config: dict[str, Any]) -> Iterator[_Tensor]:
    """Llama 3.1 slows its long wavelengths by `factor`, keeps the short ones, and blends between them."""
    rope = _rope(config)
    if rope.get("rope_type") == "llama3":
        width = _head_width(config)
        wavelengths = 2 * np.pi * rope["rope_theta"] ** (np.arange(0, width, 2) / width)
        turns = rope["original_max_position_embeddings"] / wavelengths
        speeds = np.interp(turns, [rope["low_freq_factor"], rope["high_freq_factor"]], [1 / rope["factor"], 1])
        factors = (1 / speeds).astype(np.float32)
        yield _Tensor("rope_freqs.weight", factors.shape, "F32", lambda: factors)


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    scaling = config.get("rope_parameters") or config.get("rope_scaling") or {}
    return {"rope_theta": config.get("rope_theta", 10_000.0), **scaling}


def _key_heads(config: dict[str, Any]) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _head_width(config: dict[str, Any]) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])
