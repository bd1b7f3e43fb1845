"""What can go wrong between a file and a running model, and how it is sized."""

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

    def weights(path, *, gpu_layers=0, header_only=False):
        asked.append(gpu_layers)
        if gpu_layers > 20:
            raise ModelError("out of memory")
        return real(path, header_only=header_only)

    monkeypatch.setattr(native, "gpus", lambda: [native.Gpu("Test GPU", 8 * GB, 8 * GB)])
    monkeypatch.setattr(native, "Weights", weights)
    with leadrope.load(small_path, n_ctx=256) as model:
        assert "17 of 31 layers on Test GPU" in repr(model)
    assert asked == [0, 31, 31, 23, 17]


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
        (PHI_3, {}, Plan(4096, 0, 4, 4096)),
        (PHI_3, {"free_vram": 15 * GB}, Plan(4096, 33, 16, 16384)),
    ],
)
def test_window_layers_and_sequences_follow_the_memory(model, given, expected):
    defaults = {"window": None, "gpu_layers": None, "parallel": None, "free_ram": 16 * GB, "free_vram": 0}
    assert plan(model, **defaults | given) == expected
