"""What this computer can spare."""

import math
import os
import platform
import shutil
import subprocess
import sys
import time
from functools import cache
from pathlib import Path

import psutil

from leadrope.backends.llama import native

_LOOK_EVERY, _STALE, _NOISE = 0.5, 30, 0.4


def threads() -> int:
    """The physical cores that this process may use. More threads than that only wait on each other."""
    limits = [psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if sys.platform == "linux":
        limits.append(len(os.sched_getaffinity(0)))
    if sys.platform == "darwin":
        limits += _performance_cores()
    if len(quota := _cgroup("cpu.max")) == 2:
        limits.append(math.ceil(quota[0] / quota[1]))
    return max(min(limits), 1)


class Crowding:
    """Gives up a thread for each core that other processes keep busy, since a pass waits for its slowest thread."""

    def __init__(self, most: int) -> None:
        self._most = self._threads = most
        self._cores = os.sched_getaffinity(0) if sys.platform == "linux" else set(range(os.cpu_count() or 1))
        self._looked, self._unclaimed = time.monotonic(), self._unclaimed_seconds()

    def threads(self) -> int:
        if (elapsed := time.monotonic() - self._looked) >= _LOOK_EVERY:
            unclaimed = self._unclaimed_seconds()
            # With more threads than free cores we crowd the others out, so a small share of theirs counts as a core.
            free = int((unclaimed - self._unclaimed) / elapsed + _NOISE)
            self._threads = min(max(free, 1), self._most) if elapsed < _STALE else self._most
            self._looked, self._unclaimed = self._looked + elapsed, unclaimed
        return self._threads

    def _unclaimed_seconds(self) -> float:
        """The time that our cores have not spent on other processes."""
        cores = (times for core, times in enumerate(psutil.cpu_times(percpu=True)) if core in self._cores)
        spare = ("idle", "iowait", "steal")
        return time.process_time() + sum(getattr(times, kind, 0) for times in cores for kind in spare)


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


@cache
def _performance_cores() -> list[int]:
    """How many a Mac has, if it says. A pass would wait for the thread that runs on an efficiency core."""
    said = subprocess.getoutput("/usr/sbin/sysctl -n hw.perflevel0.physicalcpu")
    return [int(said)] if said.isdigit() else []


def _cgroup(name: str) -> list[int]:
    """The numbers in a container's limit; none where there is no limit."""
    try:
        return [int(word) for word in Path("/sys/fs/cgroup", name).read_text().split()]
    except (OSError, ValueError):
        return []
