"""Chooses the window, the layers to offload and the sequences, from the model's shape and the free memory."""

from dataclasses import dataclass, replace

from leadrope.errors import ModelError

GB = 10**9
_WINDOWS = (8192, 4096, 2048)
# On a CPU, the default window is the largest whose cache stays under this, but at least 4,096 tokens.
_MODEST_CACHE = 1.3 * GB
# For the buffers of a pass.
_HOST_RESERVE = 0.25 * GB
_GPU_RESERVE = 0.75 * GB
# The cache takes only this share of a GPU's spare memory, so that a notebook can load another model beside it.
_GPU_SHARE = 0.5
_FEW_REQUESTS, _MANY_REQUESTS, _CELLS_A_REQUEST = 4, 32, 1024


def sequences_for(requests: int) -> int:
    """A run keeps its transcript and one other prompt, and all runs share the openings of a few short questions."""
    return 2 * requests + 6


@dataclass(frozen=True)
class Footprint:
    weight_bytes: int
    cache_bytes_per_token: int
    layers: int
    trained_window: int
    state_bytes_per_sequence: int = 0

    def bytes_for(self, window: int, requests: int) -> int:
        states = sequences_for(requests) * self.state_bytes_per_sequence
        return self.weight_bytes + window * self.cache_bytes_per_token + states


@dataclass(frozen=True)
class Plan:
    window: int
    gpu_layers: int
    """Counted as llama.cpp does: the output layer is one more than the model's."""
    parallel: int
    cells: int
    """The tokens that all requests may hold together; at least a window."""

    def humbler(self) -> "Plan":
        """What to try if the device was fuller than it said."""
        if self.cells > self.window:
            return replace(self, cells=self.window)
        return replace(self, gpu_layers=self.gpu_layers * 3 // 4)


def plan(
    model: Footprint,
    *,
    window: int | None,
    gpu_layers: int | None,
    parallel: int | None,
    free_ram: int,
    free_vram: int,
    is_shared: bool = False,
) -> Plan:
    """What was asked for, with the rest filled in. Refuses what would exhaust the memory.

    If the GPU's memory `is_shared`, the cache is kept as small as on a CPU, since other programs want that memory too.
    """
    every_layer = model.layers + 1
    windows = [window] if window else [min(size, model.trained_window or size) for size in _WINDOWS]
    needed = 0.0
    for size in windows:
        total = model.bytes_for(size, parallel or _FEW_REQUESTS)
        fitting = min(max(int((free_vram - _GPU_RESERVE) / total * every_layer), 0), every_layer)
        layers = fitting if gpu_layers is None else every_layer if gpu_layers < 0 else min(gpu_layers, every_layer)
        layers = layers if free_vram else 0
        has_own_memory = layers == every_layer and not is_shared
        if not window and size > 4096 and not has_own_memory and total - model.weight_bytes > _MODEST_CACHE:
            continue
        needed = total * (1 if is_shared else 1 - layers / every_layer) + _HOST_RESERVE
        if needed <= free_ram:
            spare = max(free_vram - _GPU_RESERVE - total, 0) * _GPU_SHARE if has_own_memory else 0
            room = size + int(spare / max(model.cache_bytes_per_token, 1))
            spare *= not model.state_bytes_per_sequence  # More requests would each need a state.
            requests = parallel or min(max(room // _CELLS_A_REQUEST if spare else 0, _FEW_REQUESTS), _MANY_REQUESTS)
            return Plan(size, layers, requests, min(room, max(size, requests * _CELLS_A_REQUEST)))
    raise ModelError(
        f"Too little memory: the model needs {needed / GB:.1f} GB with a window of {windows[-1]:,} tokens, and "
        f"{free_ram / GB:.1f} GB is free. Close other programs, lower `n_ctx`, or choose a smaller model."
    )
