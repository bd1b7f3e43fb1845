"""Quantises in a process of its own, because llama.cpp takes minutes over it and cannot be interrupted."""

import signal
import subprocess
import sys
from pathlib import Path

from leadrope.backends.llama import machine, native
from leadrope.errors import ModelError


def quantise(source: Path, target: Path, kind: str) -> None:
    command = [sys.executable, "-P", "-c", f"from {__name__} import _work; _work()", str(source), str(target), kind]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if result.returncode:
        reason = result.stderr.strip().rpartition("\n")[2]
        raise ModelError(reason or f"Quantising ended with status {result.returncode}. Check the memory and the disk.")


def _work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        native.quantise(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3], machine.threads())
    except ModelError as error:
        sys.exit(str(error))
