"""From a name to a file, with the real Hub client talking to a loopback Hub."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import leadrope
from leadrope.backends.llama import native
from leadrope.errors import DownloadError, ModelError
from leadrope.models import resolve, safetensors, store
from leadrope.models.catalogue import catalogue
from leadrope.models.reference import HubReference
from leadrope.models.tokenizer import add_tokenizer
from random_models import read_tokenizer, write_model

COMMIT = "a" * 40


class Hub:
    def __init__(self, site, home):
        self.site = site
        clean = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "LEADROPE_"))}
        self.environment = clean | {"HF_ENDPOINT": site.url, "HF_HOME": str(home), "LEADROPE_CACHE": str(home / "own")}

    def add(self, repository, files):
        listing = [{"type": "file", "path": name, "size": len(body), "oid": "0"} for name, body in files.items()]
        self.site.routes[f"/api/models/{repository}/tree/main"] = json.dumps(listing)
        for name, body in files.items():
            headers = {"x_repo_commit": COMMIT, "etag": hashlib.sha1(body).hexdigest()}
            self.site.routes[f"/{repository}/resolve/main/{name}"] = lambda r, b=body, h=headers: r.reply(b, **h)

    def refuse(self, path, status, **headers):
        self.site.routes[path] = lambda request: request.reply("{}", status, **headers)

    def resolve(self, *name, **environment):
        code = "import sys, leadrope.models as m; print(m.resolve(*sys.argv[1:]))"
        command = [sys.executable, "-c", code, *name]
        return subprocess.run(command, env=self.environment | environment, capture_output=True, text=True)

    def content(self, *name, **environment):
        result = self.resolve(*name, **environment)
        assert result.returncode == 0, result.stderr
        return Path(result.stdout.strip()).read_bytes()


@pytest.fixture
def hub(site, tmp_path):
    return Hub(site, tmp_path)


@pytest.fixture(scope="module")
def source_folder(small_path):
    names = ("tokenizer.json", "tokenizer_config.json", "model.safetensors", "config.json")
    return Path([hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", name) for name in names][-1]).parent


def test_the_catalogue_is_well_formed():
    assert [entry.name for entry in catalogue().values() if entry.role == "default"] == ["qwen3-4b"]
    assert all(entry.sources and all(source.quantisation for source in entry.sources) for entry in catalogue().values())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("me/model", HubReference("me/model")),
        ("hf.co/me/model:q8_0", HubReference("me/model", None, "Q8_0")),
        ("me/model:UD-Q4_K_XL", HubReference("me/model", None, "UD-Q4_K_XL")),
        ("hf://me/model/sub/m-Q4_K_M.gguf", HubReference("me/model", "sub/m-Q4_K_M.gguf", "Q4_K_M")),
        (
            "https://huggingface.co/me/m/blob/v1/m-fp16.gguf?download=true",
            HubReference("me/m", "m-fp16.gguf", "F16", "v1"),
        ),
        ("https://example.org/me/model", None),
        ("me/model/../../x.gguf", None),
    ],
)
def test_hub_references(text, expected):
    assert HubReference.parse(text) == expected


def test_the_default_is_downloaded_with_the_token_under_another_file_name_and_then_needs_no_network(hub):
    files = {"renamed.Q8_0.gguf": b"GGUF8", "renamed.q4_k_m.gguf": b"GGUF4", "mmproj-Q4_K_M.gguf": b"GGUFm"}
    hub.add(catalogue()["qwen3-4b"].sources[0].repository, files)
    assert "downloading the default, qwen3-4b" in hub.resolve(HF_TOKEN="hf_secret").stderr
    assert {request.headers["authorization"] for request in hub.site.requests if "Qwen" in request.path} == {
        "Bearer hf_secret"
    }
    hub.site.requests.clear()
    assert "Using qwen3-4b, the best model on disk" in hub.resolve().stderr
    assert hub.content(LEADROPE_MODEL="Qwen3-4B") == b"GGUF4"
    assert not hub.site.requests


def test_every_part_of_a_split_model_is_fetched(hub):
    hub.add("me/big", {f"Q8_0/big-Q8_0-0000{n}-of-00002.gguf": b"GGUF%d" % n for n in (1, 2)})
    first = Path(hub.resolve("me/big:Q8_0").stdout.strip())
    assert [path.read_bytes() for path in sorted(first.parent.iterdir())] == [b"GGUF1", b"GGUF2"]
    assert "has no `other-Q8_0.gguf`" in hub.resolve("me/big/other-Q8_0.gguf").stderr
    assert "It has: Q8_0" in hub.resolve("me/big:Q2_K").stderr


def test_a_gated_repository_says_where_to_accept_its_terms(hub):
    hub.add("me/gated", {"m-Q4_K_M.gguf": b"GGUF"})
    hub.refuse("/me/gated/resolve/main/m-Q4_K_M.gguf", 403, x_error_code="GatedRepo")
    assert "Accept its terms at https://huggingface.co/me/gated" in hub.resolve("me/gated").stderr


def test_a_refused_model_is_never_swapped_for_another(hub):
    hub.refuse(f"/api/models/{catalogue()['phi-3-mini'].sources[0].repository}/tree/main", 403)
    result = hub.resolve("phi-3-mini")
    assert result.returncode and "refused `microsoft/Phi-3-mini-4k-instruct-gguf` (HTTP 403)" in result.stderr


def test_the_second_source_is_imported_when_the_first_is_refused(hub, source_folder):
    first, second = catalogue()["smollm2"].sources
    hub.refuse(f"/api/models/{first.repository}/tree/main", 403)
    hub.add(second.repository, {file.name: file.read_bytes() for file in source_folder.iterdir()})
    with leadrope.load(hub.resolve("smollm2").stdout.strip(), n_ctx=256) as model:
        assert "Paris" in model.complete("What is the capital of France?", max_tokens=12).value


def test_a_url_is_downloaded_once_and_only_if_it_is_a_model(site, tmp_path, monkeypatch):
    monkeypatch.setenv("LEADROPE_CACHE", str(tmp_path))
    site.routes = {
        "/m.gguf": b"GGUF...",
        "/page.gguf": "<html>",
        "/cut.gguf": lambda r: r.reply(b"GGUF", content_length=99),
    }
    assert resolve(f"{site.url}/m.gguf") == resolve(f"{site.url}/m.gguf") and len(site.requests) == 1
    for name in ("page", "cut", "absent"):
        with pytest.raises(DownloadError, match=name):
            resolve(f"{site.url}/{name}.gguf")
    assert [path.name for path in tmp_path.rglob("*.gguf")] == ["m.gguf"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("smolm2", "Did you mean `smollm2`"),
        ("models/absent.gguf", "no file"),
        ("http://127.0.0.1:1/v1", "server's model needs no fetching"),
    ],
)
def test_an_unknown_model(name, message):
    with pytest.raises(ModelError, match=message):
        resolve(name)


def ranged(body, tag, cut=None):
    """As a file server does, but it hangs up after `cut` bytes of the file."""

    def route(request):
        is_same = request.headers.get("if-range") == tag
        start = int(request.headers["range"][6:-1]) if is_same else 0
        headers = {"etag": tag, "x_repo_commit": COMMIT, "content_length": len(body) - start}
        request.reply(body[start:cut], 206 if start else 200, **headers)

    return route


@pytest.mark.parametrize(("later", "tag"), [(b"GGUF0123456789", '"1"'), (b"GGUFabcdefghijkl", '"2"')])
def test_a_download_goes_on_where_it_stopped_unless_the_file_has_changed(site, tmp_path, monkeypatch, later, tag):
    monkeypatch.setenv("LEADROPE_CACHE", str(tmp_path))
    site.routes["/m.gguf"] = ranged(b"GGUF0123456789", '"1"', cut=8)
    with pytest.raises(DownloadError):
        resolve(f"{site.url}/m.gguf")
    site.routes["/m.gguf"] = ranged(later, tag)
    path = resolve(f"{site.url}/m.gguf")
    assert path.read_bytes() == later and site.requests[-1].headers["range"] == "bytes=8-"
    assert sorted(file.name for file in path.parent.iterdir()) == ["m.gguf", "m.gguf.lock"]


def test_a_download_from_the_hub_resumes_and_is_checked(hub):
    body, path = b"GGUF0123456789", "/me/m/resolve/main/m-Q4_K_M.gguf"
    hub.add("me/m", {"m-Q4_K_M.gguf": body})
    tag = f'"{hashlib.sha256(body).hexdigest()}"'
    hub.site.routes[path] = ranged(body.replace(b"5", b"x"), tag)
    assert "arrived damaged" in hub.resolve("me/m").stderr
    hub.site.routes[path] = ranged(body, tag, cut=8)
    assert "Cannot download" in hub.resolve("me/m").stderr
    hub.site.routes[path] = ranged(body, tag)
    hub.site.requests.clear()
    assert hub.content("me/m") == body
    assert [one.headers["range"] for one in hub.site.requests if (one.command, one.path) == ("GET", path)] == [
        "bytes=8-"
    ]


def test_an_interrupted_import_leaves_nothing(tmp_path):
    def interrupted(path):
        path.write_bytes(b"half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.produce(tmp_path / "model.gguf", interrupted)
    assert not [path for path in tmp_path.rglob("*") if path.suffix != ".lock"]


def test_the_import_tokenises_as_the_reference_does(judge, source_folder):
    reference = Tokenizer.from_file(str(source_folder / "tokenizer.json")).compile()
    texts = [
        "Hello, world!",
        " 1234567 + 3.14",
        "naïve 東京 😀",
        "a\n\n\tb   c",
        "don't WE'RE",
        '{"a": [1, null]}',
        "  ",
    ]
    assert [judge.vocabulary.encode_text(text) for text in texts] == [
        list(reference.encode(text).ids) for text in texts
    ]


def test_a_sentencepiece_tokenizer_is_imported_as_its_reference_tokenises(data, tmp_path):
    import gguf

    vocabulary = data / "vocab" / "ggml-vocab-llama-spm.gguf"
    original = read_tokenizer(vocabulary)
    tokens, scores = original["tokenizer.ggml.tokens"], original["tokenizer.ggml.scores"]
    ids = {text: index for index, text in enumerate(tokens)}
    by_score = sorted(tokens, key=lambda text: -scores[ids[text]])
    merges = [[t[:n], t[n:]] for t in by_score for n in range(1, len(t)) if t[:n] in ids and t[n:] in ids]
    added = [{"id": index, "content": tokens[index], "special": True} for index in range(3)]
    model = {"type": "BPE", "byte_fallback": True, "vocab": ids, "merges": merges}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": model, "added_tokens": added}))
    writer = gguf.GGUFWriter(None, "llama")
    add_tokenizer(writer, tmp_path, {"vocab_size": len(tokens), "bos_token_id": 1, "eos_token_id": 2})
    imported = {key: entry.value for key, entry in writer.kv_data[0].items() if key.startswith("tokenizer.")}
    imported["tokenizer.ggml.token_type"] = list(map(int, imported["tokenizer.ggml.token_type"]))
    weights = native.Weights(write_model(tmp_path / "spm.gguf", imported), header_only=True)

    texts = Path(f"{vocabulary}.inp").read_bytes().split(b"\n__ggml_vocab_test__\n")[:-1]
    expected = [list(map(int, line.split())) for line in Path(f"{vocabulary}.out").read_text().splitlines()]
    assert [weights.tokenize(b" " + text if text else b"") for text in texts] == expected


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("config.json", lambda text: text.replace(b'"llama"', b'"qwen2"'), "`qwen2`"),
        ("tokenizer.json", lambda text: text.replace(b'"Digits"', b'"Other"'), "tokenizer is of a kind"),
        ("model.safetensors", lambda data: data[:1_000_000], "truncated"),
    ],
)
def test_what_cannot_be_imported_is_named(source_folder, tmp_path, file, damage, message):
    for source in source_folder.glob("*.json"):
        shutil.copy(source, tmp_path)
    (tmp_path / file).write_bytes(damage((source_folder / file).read_bytes()))
    with pytest.raises(ModelError, match=message):
        safetensors.convert(tmp_path, tmp_path / "out.gguf", "Q8_0")


def test_the_hubs_client_reports_nothing_of_this_machine():
    from huggingface_hub.utils import build_hf_headers

    assert "agent/" not in build_hf_headers(token=False)["user-agent"]
