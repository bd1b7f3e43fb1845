"""Runs full Python under bubblewrap, where it has no network and sees only its libraries and the named files."""

import base64
import json
import pickle
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from leadrope.errors import SourceError
from leadrope.messages import File, Outcome

_PROGRAM = Path(__file__).with_name("jailed_program.py")
_SCRATCH_BYTES = 100_000_000


@cache
def works() -> bool:
    """A container or the system's policy may forbid the namespaces that it needs."""
    return bool(shutil.which("bwrap")) and not subprocess.run([*_command(()), "-c", ""], capture_output=True).returncode


def run(code: str, variables: Mapping[str, Any], files: Sequence[Path], seconds: float) -> Outcome:
    """Pickles go in, and only JSON comes out."""
    command = [*_command(files), "-c", _PROGRAM.read_text(encoding="utf-8")]
    with tempfile.TemporaryFile() as output:  # Unlike a pipe, it is held to the program's limit on a file's size.
        try:
            given = pickle.dumps((code, dict(variables)))
            subprocess.run(command, input=given, stdout=output, stderr=subprocess.DEVNULL, timeout=seconds)
            output.seek(0)
            report = json.load(output)
        except subprocess.TimeoutExpired:
            raise SourceError(f"The code took over {seconds:g} s.") from None
        except ValueError:
            raise SourceError("The code ended without a result. It may have run out of memory.") from None
    text, images = str(report["text"]), [File(base64.b64decode(image), ".png") for image in report["images"]]
    if report["error"]:
        return Outcome(f"Error: {report['error']}", failed=True)
    return Outcome(text or ("" if images else "It printed nothing."), text, images, is_answer=bool(text or images))


def _command(files: Sequence[Path]) -> list[str]:
    python, packages = Path(sys.executable).resolve(), site.getsitepackages()
    libraries = ["/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", f"{sys.base_prefix}/lib"]
    visible = {path: path for path in (*libraries, sysconfig.get_path("stdlib"), *packages, str(python))}
    visible |= {str(file.resolve()): f"/data/{file.name}" for file in files}
    environment = {"PYTHONPATH": ":".join(packages), "HOME": "/tmp", "MPLBACKEND": "agg", "OMP_NUM_THREADS": "1"}
    return [
        *("bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"),
        *("--size", str(_SCRATCH_BYTES), "--tmpfs", "/tmp", "--dev", "/dev"),
        *("--size", str(_SCRATCH_BYTES), "--tmpfs", "/data", "--chdir", "/data"),  # Code saves its figures here.
        *(word for source, target in visible.items() for word in ("--ro-bind-try", source, target)),
        *(word for name, value in environment.items() for word in ("--setenv", name, value)),
        *("--remount-ro", "/dev", "--remount-ro", "/", str(python), "-s"),
    ]
