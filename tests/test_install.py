"""The manual's command for a prebuilt wheel, against a loopback index."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from leadrope.backends.llama import native

ROOT = Path(__file__).parents[1]
UV = os.environ.get("UV") or shutil.which("uv")


@pytest.mark.skipif(not UV, reason="needs uv")
def test_one_command_installs_the_wheel_and_later_runs_keep_it(site, tmp_path):
    name = f"llama_cpp_python-{native.VERSION}"
    with zipfile.ZipFile(wheel := tmp_path / f"{name}-py3-none-any.whl", "w") as archive:
        archive.writestr("llama_cpp.py", "print('prebuilt')")
        archive.writestr(
            f"{name}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: llama-cpp-python\nVersion: {native.VERSION}"
        )
        archive.writestr(f"{name}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        archive.writestr(f"{name}.dist-info/RECORD", "")
    site.routes |= {
        "/whl/cpu/llama-cpp-python/": f'<a href="/{wheel.name}">it</a>',
        f"/{wheel.name}": wheel.read_bytes(),
    }
    # Our requirement and our build options, without the packages that would come from elsewhere.
    whole = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    needed = [one for one in tomllib.loads(whole)["project"]["dependencies"] if one.startswith("llama-cpp-python")]
    options = re.search(r"\[tool\.uv\..*?\n\n", whole, re.DOTALL)[0]
    (tmp_path / "pyproject.toml").write_text(
        f'[project]\nname = "user"\nversion = "1"\ndependencies = {needed}\n{options}'
    )

    def uv(*arguments, **variables):
        clean = {key: value for key, value in os.environ.items() if not key.startswith(("UV_", "VIRTUAL_ENV"))}
        environment = clean | {"UV_CACHE_DIR": str(tmp_path / "cache"), "UV_PYTHON": sys.executable} | variables
        return subprocess.check_output([UV, *arguments], cwd=tmp_path, env=environment, text=True)

    command = re.search(
        r"^uv (sync .*/whl/cpu)$", (ROOT / "docs" / "colab.md").read_text(encoding="utf-8"), re.MULTILINE
    )[1]
    uv(*re.sub(r"https://\S+(?=/whl/)", site.url, command).split(), UV_DEFAULT_INDEX=f"{site.url}/empty")
    assert uv("run", "--offline", "python", "-c", "import llama_cpp") == "prebuilt\n"
