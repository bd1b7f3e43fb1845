"""What this computer can spare."""

import math
import os
import platform
import shutil
import sys
from pathlib import Path

import psutil

from leadrope.engine.llama import native


def threads() -> int:
    """The physical cores that this process may use. More threads than that only wait on each other."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if sys.platform == "linux":
        limits.append(len(os.sched_getaffinity(0)))
    if len(quota := _cgroup("cpu.max")) == 2:
        limits.append(math.ceil(quota[0] / quota[1]))
    return max(min(limits), 1)


def free_memory() -> int:
    """The bytes that could be used before the system refuses, or ends the process."""
    if sys.platform != "linux":  # macOS and Windows make room by compressing and swapping.
        return psutil.virtual_memory().total
    limits = [psutil.virtual_memory().available + psutil.swap_memory().free]
    process = psutil.Process()
    limits += [limit - process.memory_info().rss for limit in _cgroup("memory.max")]
    if (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        limits.append(address_space - process.memory_info().vms)
    return max(min(limits), 0)


def unused_gpu_advice() -> str | None:
    """How to make use of a GPU that the machine has and this build of llama.cpp cannot see."""
    if native.gpus():
        return None
    if shutil.which("nvidia-smi"):
        gpu, option = "an NVIDIA GPU", "CUDA"
    elif sys.platform == "darwin" and platform.machine() == "arm64":
        gpu, option = "an Apple GPU", "METAL"
    else:
        return None
    return (
        f"This machine has {gpu}, but llama-cpp-python cannot use it, so the model runs on the CPU. To rebuild it: "
        f'CMAKE_ARGS="-DGGML_{option}=on" uv pip install --reinstall --no-cache --no-deps '
        f"llama-cpp-python=={native.VERSION}"
    )


def _cgroup(name: str) -> list[int]:
    """The numbers in a container's limit; none where there is no limit."""
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):
        return []
