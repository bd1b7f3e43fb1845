"""The manual's code runs, with the 135M model in place of the one that it names."""

import re
import shutil
from pathlib import Path

import pytest

import leadrope

ROOT = Path(__file__).parents[1]
BLOCKS = {
    f"{page.name}-{number}": code
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL), 1)
} | {file.name: file.read_text(encoding="utf-8") for file in sorted(ROOT.glob("examples/*.py"))}


@pytest.mark.parametrize("name", BLOCKS)
def test_the_code_runs(name, small_path, monkeypatch, capsys, duckduckgo, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    load = leadrope.load
    monkeypatch.setattr(leadrope, "load", lambda _, **options: load(small_path, n_ctx=1024, **options))
    exec(compile(BLOCKS[name], name, "exec"), {"__name__": "__main__"})
    assert bool(capsys.readouterr().out) == ("print(" in BLOCKS[name])
