"""Decides what a model's name refers to."""

import difflib
import hashlib
import logging
import os
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from leadrope.errors import ModelError
from leadrope.models import hub, safetensors, store
from leadrope.models.catalogue import ListedModel, catalogue
from leadrope.models.download import download, shown
from leadrope.models.reference import DEFAULT_QUANTISATION, HubReference, parts

log = logging.getLogger("leadrope")

_HUB_HOSTS = ("huggingface.co", "www.huggingface.co", "hf.co")


def resolve(model: str | os.PathLike[str] | None = None) -> Path:
    """The GGUF file of a catalogue name, a path, a Hub reference or a URL, fetched if it is not on disk."""
    name = named(model) or default()
    if isinstance(model, str | None) and (entry := catalogue().get(name.lower())):
        return _from_hub(entry.sources)
    path = Path(name).expanduser()
    if os.path.exists(path):  # noqa: PTH110 (`Path.exists` raises for a URL that is too long to be a path)
        return _from_folder(path) if path.is_dir() else _first_part(path)
    reference = HubReference.parse(name) if isinstance(model, str | None) else None
    if reference and not reference.repository.endswith(".gguf") and not Path(name.partition("/")[0]).is_dir():
        return _from_hub([reference])
    if name.startswith(("http://", "https://")):
        return _from_url(name)
    if name.endswith(".gguf") or Path(name).name != name:
        raise ModelError(f"There is no file `{path}`. For a model on the Hub, write `hf:owner/repository`.")
    close = difflib.get_close_matches(name.lower(), catalogue(), 1)
    hint = f"Did you mean `{close[0]}`?" if close else f"The names are: {', '.join(catalogue())}."
    raise ModelError(f"`{name}` is not a model's name, a file or a Hub reference. {hint}")


def named(model: str | os.PathLike[str] | None) -> str | None:
    """The model that the user asked for, if any."""
    return os.fspath(model or os.environ.get("LEADROPE_MODEL") or "") or None


def holds_secret(name: str) -> bool:
    return "://" in name and name != shown(name)


def is_server(name: str) -> bool:
    """An address on the Hub, or of a `.gguf` file, is a download."""
    found = re.match(r"https?://(?:[^/@]*@)?([^/:?#]*)([^?#]*)", name, re.IGNORECASE)
    return bool(found and found[1].lower() not in _HUB_HOSTS and not found[2].lower().endswith(".gguf"))


def on_disk(entry: ListedModel) -> Path | None:
    return _cached(entry.sources)


def default() -> str:
    entries = catalogue().values()
    if best := next((entry for entry in entries if entry.role != "test" and on_disk(entry)), None):
        log.warning("Using %s, the best model on disk.", best.name)
        return best.name
    entry = next(entry for entry in entries if entry.role == "default")
    log.warning("No model is on disk: downloading the default, %s (%s GB).", entry.name, entry.gigabytes)
    return entry.name


def _cached(sources: Sequence[HubReference]) -> Path | None:
    return next(filter(None, map(hub.cached, sources)), None)


def _from_hub(sources: Sequence[HubReference]) -> Path:
    if path := _cached(sources):
        return path
    for source, following in pairwise(sources):
        try:
            return hub.fetch(source)
        except hub.HubRefused:
            log.info("The Hub refused %s; taking the same model from %s", source.repository, following.repository)
    return hub.fetch(sources[-1])


def _first_part(path: Path) -> Path:
    files = [path.with_name(name) for name in parts(path.name)]
    if missing := [file.name for file in files if not file.exists()]:
        raise ModelError(f"The model is split, and `{missing[0]}` is missing from `{path.parent}`.")
    return files[0]


def _from_folder(folder: Path) -> Path:
    models = sorted({parts(file.name)[0] for file in folder.glob("*.gguf")})
    if len(models) == 1:
        return _first_part(folder / models[0])
    if models or not any(folder.glob("*.safetensors")):
        raise ModelError(f"`{folder}` holds {', '.join(models) or 'no model'}. Pass the path of one GGUF file.")
    stamp = [(file.name, file.stat().st_size, file.stat().st_mtime) for file in sorted(folder.iterdir())]
    target = store.stored(f"{folder.resolve().name}-{_digest(f'{folder.resolve()}{stamp}')}.gguf")
    return store.produce(target, lambda path: safetensors.convert(folder, path, DEFAULT_QUANTISATION))


def _from_url(url: str) -> Path:
    address = urlsplit(url)
    if not address.path.lower().endswith(".gguf"):
        raise ModelError(
            f"`{shown(url)}` is not a `.gguf` file or a Hub repository. A server's model needs no fetching."
        )
    addresses = [address._replace(path=path).geturl() for path in parts(address.path)]
    folder = store.stored(_digest(addresses[0]))
    targets = [folder / Path(path).name for path in parts(address.path)]
    for part, target in zip(addresses, targets, strict=True):
        download(part, target, {}, _not_gguf)
    return targets[0]


def _not_gguf(file: Path) -> str | None:
    with file.open("rb") as saved:
        return None if saved.read(4) == b"GGUF" else "did not give a GGUF file. It may be a web page about one."


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]
