"""The manual's code runs, with the 135M model in place of the one that it names."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

import leadrope
from leadrope.engine.settings import Settings

ROOT = Path(__file__).parents[1]
BLOCKS = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL), 1)
} | {file.name: file.read_text(encoding="utf-8") for file in sorted(ROOT.glob("examples/*.py"))}


@pytest.mark.parametrize("name", BLOCKS)
def test_the_code_runs(name, small_path, monkeypatch, capsys, duckduckgo, site, tmp_path, request):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    load = leadrope.load

    def load_small(model, **options):
        return load(model if callable(model) else small_path, **{"n_ctx": 1024, **options})

    monkeypatch.setattr(leadrope, "load", load_small)
    monkeypatch.setattr(Settings, "of", lambda options, of=Settings.of: of({"max_tokens": 100, **options}))
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    site.routes["/api/models"] = json.dumps([{"id": "owner/best"}])
    if "IMAGE_APP" in BLOCKS[name]:
        monkeypatch.setenv("IMAGE_APP", request.getfixturevalue("painter"))
    (file := tmp_path / "examples" / name).write_text(BLOCKS[name], encoding="utf-8")
    runpy.run_path(str(file), run_name="__main__")
    assert bool(capsys.readouterr().out) == ("print(" in BLOCKS[name])
