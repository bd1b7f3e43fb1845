"""What can go wrong between a file and a running model, and how it is sized."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import gguf
import pytest

import leadrope
from leadrope.backends.llama import machine, native
from leadrope.backends.llama.sizing import GB, Footprint, Plan, plan
from leadrope.errors import FormatError, ModelError, UsageError
from random_models import write_model


@pytest.mark.parametrize("kept", [0.0001, 0.05, 0.999])
def test_a_truncated_file(random_path, tmp_path, kept):
    whole = random_path.read_bytes()
    (path := tmp_path / "cut.gguf").write_bytes(whole[: int(len(whole) * kept)])
    with pytest.raises(ModelError, match=r"cut\.gguf.*(truncated|corrupted or incomplete)"):
        leadrope.load(path)


@pytest.mark.parametrize("content", [b"", b"<!doctype html>"])
def test_a_file_that_is_not_gguf(tmp_path, content):
    (path := tmp_path / "page.gguf").write_bytes(content)
    with pytest.raises(ModelError, match="not a GGUF file"):
        leadrope.load(path)


def test_a_file_with_only_a_vocabulary(data):
    with pytest.raises(ModelError, match="Cannot load"):
        leadrope.load(data / "vocab" / "ggml-vocab-bert-bge.gguf")


def test_a_model_without_a_template_needs_a_formatter(smol_tokenizer, tmp_path):
    path = write_model(tmp_path / "bare.gguf", smol_tokenizer | {"tokenizer.chat_template": None})
    with pytest.raises(FormatError, match="no chat template"):
        leadrope.load(path)
    with leadrope.load(path, formatter="chatml") as model:
        assert model.generate("Go", output=bool) in (True, False)


def test_a_split_model_loads_from_any_part_and_names_a_missing_one(smol_tokenizer, tmp_path):
    write_model(tmp_path / "model.gguf", smol_tokenizer, split_max_tensors=5)
    first, second, third = sorted(tmp_path.glob("*.gguf"))
    assert len(gguf.GGUFReader(third).tensors) == 2
    with leadrope.load(second) as model:
        assert model.generate("Go", output=bool) in (True, False)
    third.unlink()
    with pytest.raises(ModelError, match=f"`{third.name}` is missing"):
        leadrope.load(first)


def test_too_little_memory(small_path, monkeypatch):
    monkeypatch.setattr(machine, "free_memory", lambda: GB // 5)
    with pytest.raises(ModelError, match=r"Too little memory.*0\.2 GB is free"):
        leadrope.load(small_path)


@pytest.mark.parametrize(
    "setting", [{"n_ctx": 0}, {"n_batch": -1}, {"n_threads": 0}, {"parallel": 1000}, {"matcher": "x"}]
)
def test_bad_settings_never_reach_native_code(random_path, setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        leadrope.load(random_path, **setting)


def test_extreme_settings_run(random_path):
    with leadrope.load(random_path, n_ctx=64, n_batch=1, n_threads=1, parallel=128, n_gpu_layers=0) as model:
        assert model.complete("Go").usage.output_tokens > 0


def test_a_gpu_that_the_build_cannot_use_is_pointed_out(random_path, monkeypatch, caplog):
    monkeypatch.setattr(native, "gpus", list)
    monkeypatch.setattr(machine.shutil, "which", lambda name: name)
    leadrope.load(random_path, n_gpu_layers=-1).close()
    assert "NVIDIA GPU" in caplog.text and 'CMAKE_ARGS="-DGGML_CUDA=on"' in caplog.text


def test_offloading_backs_off_when_the_gpu_is_fuller_than_it_said(small_path, monkeypatch):
    asked, real = [], native.Weights

    def weights(path, *, gpu_layers=0, **options):
        asked.append(gpu_layers)
        if gpu_layers > 20:
            raise ModelError("out of memory")
        return real(path, **options)

    monkeypatch.setattr(native, "gpus", lambda: [native.Gpu("Test GPU", 8 * GB, 8 * GB)])
    monkeypatch.setattr(native, "Weights", weights)
    with leadrope.load(small_path, n_ctx=256) as model:
        assert "17 of 31 layers on Test GPU" in repr(model)
    assert asked == [0, 31, 31, 23, 17]


def test_an_integrated_gpu_counts_only_where_there_is_no_other(monkeypatch):
    devices = [integrated := native.Gpu("Iris", 8 * GB, 8 * GB, shares_memory=True), native.Gpu("RTX", 4 * GB, 4 * GB)]
    monkeypatch.setattr(native, "_devices", lambda: devices)
    assert native.gpus() == [devices.pop()]
    assert native.gpus() == [integrated]


@pytest.mark.parametrize(("said", "threads"), [("4", 4), ("sysctl: unknown oid", 8)])
def test_a_macs_efficiency_cores_are_left_out(monkeypatch, said, threads):
    monkeypatch.setattr(machine, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(machine, "_cgroup", lambda name: [])
    monkeypatch.setattr(machine, "_performance_cores", machine._performance_cores.__wrapped__)
    monkeypatch.setattr(machine.psutil, "cpu_count", lambda logical: 8)
    monkeypatch.setattr(machine.subprocess, "getoutput", lambda command: said)
    assert machine.threads() == threads


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_devices_are_those_of_the_build_that_is_named(tmp_path):
    build = shutil.copytree(native.lib.llama_cpp._base_path, tmp_path / "build")
    code = "from leadrope.backends.llama import native; native.gpus(); print(open('/proc/self/maps').read())"
    mapped = subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"LLAMA_CPP_LIB_PATH": str(build)})
    assert {Path(word).parent for word in mapped.decode().split() if "libggml" in word} == {build}


QWEN_4B = Footprint(int(2.5 * GB), 147_456, 36, 262_144)
PHI_3 = Footprint(int(2.4 * GB), 393_216, 32, 4096)


@pytest.mark.parametrize(
    ("model", "given", "expected"),
    [
        (QWEN_4B, {}, Plan(8192, 0, 4, 8192)),
        (QWEN_4B, {"free_ram": 3.5 * GB}, Plan(4096, 0, 4, 4096)),
        (QWEN_4B, {"free_vram": 15 * GB}, Plan(8192, 37, 32, 32768)),
        (QWEN_4B, {"free_vram": 15 * GB, "parallel": 2}, Plan(8192, 37, 2, 8192)),
        (QWEN_4B, {"free_vram": 2.65 * GB}, Plan(8192, 18, 4, 8192)),
        (QWEN_4B, {"free_vram": 15 * GB, "gpu_layers": 0, "window": 1000}, Plan(1000, 0, 4, 1000)),
        (QWEN_4B, {"gpu_layers": -1}, Plan(8192, 0, 4, 8192)),
        (PHI_3, {"free_vram": 11 * GB, "is_shared": True}, Plan(4096, 33, 4, 4096)),
        (QWEN_4B, {"free_vram": 11 * GB, "is_shared": True, "free_ram": 3.5 * GB}, Plan(4096, 37, 4, 4096)),
        (PHI_3, {}, Plan(4096, 0, 4, 4096)),
        (PHI_3, {"free_vram": 15 * GB}, Plan(4096, 33, 16, 16384)),
    ],
)
def test_window_layers_and_sequences_follow_the_memory(model, given, expected):
    defaults = {"window": None, "gpu_layers": None, "parallel": None, "free_ram": 16 * GB, "free_vram": 0}
    assert plan(model, **defaults | given) == expected


@pytest.mark.parametrize("model", [QWEN_4B, PHI_3])
@pytest.mark.parametrize("helpers_first", [True, False])
def test_a_t4_holds_every_layer_and_the_helpers_whichever_loads_first(model, helpers_first):
    t4, helpers = 15 * GB, 1 * GB  # 170 MB of weights, and a generous guess at CUDA's libraries.
    free = t4 - helpers * helpers_first
    chosen = plan(model, window=None, gpu_layers=None, parallel=None, free_ram=12 * GB, free_vram=free)
    assert chosen.gpu_layers == model.layers + 1 and chosen.parallel >= 8
    assert model.bytes_for(chosen.cells, chosen.parallel) + helpers + GB < t4
