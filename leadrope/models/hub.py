"""Gets models from the Hugging Face Hub, through its own client, cache and token."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import huggingface_hub
from huggingface_hub import constants, errors
from huggingface_hub.file_download import repo_folder_name
from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

from leadrope.errors import DownloadError, LeadropeError
from leadrope.models import safetensors, store
from leadrope.models.download import download
from leadrope.models.reference import DEFAULT_QUANTISATION, HubReference, parts, quantisation_of
from leadrope.system.background import in_background
from leadrope.system.disk import digest_of

log = logging.getLogger("leadrope")

# Its client would otherwise tell the Hub which programs are in use.
constants.HF_HUB_DISABLE_TELEMETRY = True

_SHA256_DIGITS = 64
_DESCRIPTION = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")


class HubRefused(DownloadError):
    """The Hub answered, but not with the model. Another source may have it."""


def cached(reference: HubReference) -> Path | None:
    """The model's file if all of it is on disk. Never uses the network."""
    if not reference.file and (imported := _import_path(reference)).exists():
        return imported
    root = _cache_of(reference.repository)
    revision = reference.revision or "main"
    pointer = root / "refs" / revision
    current = root / "snapshots" / (pointer.read_text().strip() if pointer.is_file() else revision)
    # Fetching any file of a repository that has changed starts a new snapshot, without the older files.
    for snapshot in [current, *([] if reference.revision else root.glob("snapshots/*"))]:
        files = [path.relative_to(snapshot).as_posix() for path in snapshot.rglob("*.gguf") if path.exists()]
        file = reference.choose(files)
        if file and set(parts(file)) <= set(files):
            return snapshot / parts(file)[0]
    return None


def fetch(reference: HubReference) -> Path:
    """Download the GGUF; or the safetensors, if the repository has no GGUF, and import them."""
    repository = reference.repository
    with _explained(repository):
        files = huggingface_hub.list_repo_files(repository, revision=reference.revision)

    log.info("Downloading %s", repository)
    get = partial(_files, repository, reference.revision)
    if file := reference.choose(files):
        if reference.file and file != reference.file:
            log.warning("`%s` has no `%s`; using `%s`, which is quantised alike.", repository, reference.file, file)
        return get(parts(file))[0]

    ggufs = [file for file in files if file.endswith(".gguf")]
    weights = [file for file in files if file.endswith(".safetensors") and file.startswith("model")]
    if reference.file or ggufs or not weights or "config.json" not in files:
        offered = ", ".join(sorted({quantisation_of(file) or file for file in ggufs})) or "no GGUF files"
        wanted = reference.file or reference.quantisation or DEFAULT_QUANTISATION
        raise HubRefused(f"`{repository}` has no `{wanted}`. It has: {offered}. Name one as `{repository}:Q8_0`.")
    quantisation = reference.quantisation or DEFAULT_QUANTISATION
    folder = get([name for name in _DESCRIPTION if name in files])[0].parent
    safetensors.check(folder, quantisation)  # Before gigabytes are fetched.
    get(weights)
    return store.produce(_import_path(reference), lambda path: safetensors.convert(folder, path, quantisation))


def folder_with(repository: str, names: Sequence[str]) -> Path:
    """A folder with these files of a repository. Never uses the network if they are on disk."""
    for snapshot in _cache_of(repository).glob("snapshots/*"):
        if all((snapshot / name).exists() for name in names):
            return snapshot
    with _explained(repository):
        huggingface_hub.list_repo_files(repository)  # Offline, this fails at once, where a download would retry.
    log.info("Downloading %s", repository)
    return _files(repository, None, names)[0].parent


def _files(repository: str, revision: str | None, names: Sequence[str]) -> list[Path]:
    with _explained(repository):
        return [one.result() for one in [in_background(partial(_file, repository, revision, n)) for n in names]]


def _file(repository: str, revision: str | None, name: str) -> Path:
    """Weights are put where the client keeps them, so that it only has to link them."""
    link = partial(huggingface_hub.hf_hub_download, repository, name, revision=revision)
    if not name.endswith((".gguf", ".safetensors")):
        return Path(link())
    url = huggingface_hub.hf_hub_url(repository, name, revision=revision)
    about, root = huggingface_hub.get_hf_file_metadata(url), _cache_of(repository)
    if not (tag := about.etag or "").isalnum() or (root / "snapshots" / str(about.commit_hash) / name).exists():
        return Path(link())
    weights = download(url, root / "blobs" / tag, build_hf_headers(), partial(_damage, tag))
    if not (path := Path(link())).is_symlink():  # On a disk without links, the client has made a copy.
        weights.unlink(missing_ok=True)
    return path


def _damage(tag: str, file: Path) -> str | None:
    """The Hub's tag for a large file is its SHA-256."""
    return "arrived damaged. Try again." if len(tag) == _SHA256_DIGITS and digest_of(file) != tag else None


def _cache_of(repository: str) -> Path:
    return Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=repository, repo_type="model"))


def _import_path(reference: HubReference) -> Path:
    name = "@".join(filter(None, (reference.repository, reference.revision))).replace("/", "--")
    return store.stored(f"{name}-{reference.quantisation or DEFAULT_QUANTISATION}.gguf")


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except LeadropeError:
        raise
    except Exception as error:  # The client's own HTTP library changes between its releases.
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
        raise _explain(cause, repository) from error


def _explain(error: BaseException, repository: str) -> DownloadError:
    page = f"https://huggingface.co/{repository}"
    if isinstance(error, errors.GatedRepoError):
        return HubRefused(f"`{repository}` is gated. Accept its terms at {page}, and set HF_TOKEN to your token.")
    if isinstance(error, errors.RepositoryNotFoundError):
        return HubRefused(f"There is no file or Hub repository `{repository}`. If it is private, set HF_TOKEN.")
    if isinstance(error, errors.HfHubHTTPError):
        status = error.response.status_code
        kind = HubRefused if status < 500 and status != 429 else DownloadError
        return kind(
            f"The Hub refused `{repository}` (HTTP {status}). Check {page} and HF_TOKEN, or pass a GGUF's path."
        )
    reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    return DownloadError(
        f"Cannot download `{repository}`: {reason}. Check the connection and the disk, or pass a GGUF's path."
    )
