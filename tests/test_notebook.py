"""The Colab notebook's cells, on the CPU. Colab's own modules, the GPU's programs and pip are stand-ins."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from huggingface_hub import constants

from leadrope.models import embedder, hub, reranker
from leadrope.retrieval.library import Library

ROOT = Path(__file__).parents[1]
NOTEBOOK = json.loads((ROOT / "examples" / "colab.ipynb").read_text(encoding="utf-8"))
SETTINGS, *CELLS = ("".join(cell["source"]) for cell in NOTEBOOK["cells"] if cell["cell_type"] == "code")


@pytest.fixture
def colab(monkeypatch, tmp_path):
    state = SimpleNamespace(pip=[], shown=[], has_wheel=True)

    def pip(command, env, **_):
        state.pip.append(" ".join([*command[4:], env.get("CMAKE_ARGS", "")]))
        if command[4] == "download" and not state.has_wheel:
            raise subprocess.CalledProcessError(1, command)
        if command[4] in ("download", "wheel"):
            Path(command[-1], "llama.whl").touch()

    def run(cells, **settings):
        exec(SETTINGS, variables := {})
        variables |= {"SOURCE": str(ROOT), **settings}
        for cell in cells:
            with monkeypatch.context() as patch:
                if "def pip" in cell:
                    patch.setattr(subprocess, "run", pip)
                exec(cell, variables)
        return variables

    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "google.colab", SimpleNamespace(drive=SimpleNamespace(mount=Path)))
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(Markdown=str, display=state.shown.append))
    state.run = run
    return state


def test_it_runs_from_top_to_bottom_and_resumes_after_a_disconnect(colab, site, duckduckgo, monkeypatch, tmp_path):
    site.routes |= {f"/{n}": f"<title>Bridge {n}</title><h1>Bridge {n}</h1><p>{'It is long. ' * 30}" for n in range(3)}
    pages = [f"{site.url}/{n}" for n in range(3)]
    settings = {"MODEL": "smollm2-135m", "PAGES": pages, "FIELDS": "title", "DOCUMENTS": ROOT / "examples" / "notes"}
    first = colab.run(CELLS, **settings)
    first["model"].close()
    assert colab.shown[0].startswith("# When did") and first["rows"].rows == 3

    for file, lines in (("rows.jsonl", 1), ("rows.jsonl.job", 4)):
        whole = (first["HOME"] / file).read_bytes().splitlines(keepends=True)
        (first["HOME"] / file).write_bytes(b"".join(whole[:lines]) + whole[lines][:20])
    models = first["cache_folder"]() / "models"
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "models").symlink_to(models)
    monkeypatch.setenv("LEADROPE_CACHE", str(tmp_path / "new"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(hub, "_files", lambda *_: pytest.fail("downloaded again"))
    monkeypatch.setattr(Library, "_indexed", lambda *_: pytest.fail("indexed again"))
    again = colab.run([*CELLS[:3], *CELLS[4:]], **settings)
    assert len(again["documents"]) == 3 and again["documents"].inventory().waiting == 0
    assert all(hub.folder_with(one.REPOSITORY, ["model.safetensors"]) for one in (embedder, reranker))
    for copies in ("hub", "drive/MyDrive/leadrope/helpers"):
        shutil.rmtree(tmp_path / copies)
    again["model"].close()
    rows = [json.loads(line) for line in (again["HOME"] / "rows.jsonl").read_text().splitlines()]
    assert sorted((row["source"], row["status"]) for row in rows) == [(page, "ok") for page in pages]
    assert again["rows"].visited == 1
    assert [command.split()[0] for command in colab.pip] == ["download", "install", "install"]


@pytest.mark.parametrize(
    ("cuda", "index"), [("12.8", "cu125"), ("12.2", "cu122"), ("13.1", "cu130"), ("14.0", "cu140")]
)
def test_the_wheel_follows_cuda_and_is_compiled_if_there_is_none(colab, monkeypatch, cuda, index):
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(subprocess, "getoutput", lambda command: f"release {cuda}, V" if "nvcc" in command else "7.5")
    colab.has_wheel = False
    colab.run(CELLS[:2])
    download, build, *_, helpers = colab.pip
    assert helpers.split()[1] == ("onnxruntime-gpu<1.27" if cuda < "13" else "onnxruntime-gpu")
    assert f"/whl/{index} " in download and "-DGGML_CUDA=on -DCMAKE_CUDA_ARCHITECTURES=75" in build


def test_it_installs_the_version_that_the_package_needs():
    version = CELLS[1].partition('LLAMA = "llama-cpp-python==')[2].partition('"')[0]
    assert f'"llama-cpp-python>={version},' in (ROOT / "pyproject.toml").read_text()
