"""References to models on the Hugging Face Hub."""

import re
from dataclasses import dataclass
from typing import Self
from urllib.parse import unquote

DEFAULT_QUANTISATION = "Q4_K_M"

_REFERENCE = re.compile(
    r"(?:hf://|hf:|(?:https?://)?(?:huggingface\.co|hf\.co)/)?"
    r"(?P<repository>\w[\w.-]*/\w[\w.-]*)"
    r"(?:/(?:resolve|blob|tree)/(?P<revision>[^/?]+))?"
    r"(?:[/:](?P<file>[^?]+\.gguf)|:(?P<quantisation>[\w-]+))?/?(?:\?.*)?",
    re.IGNORECASE,
)
_QUANTISATION = re.compile(
    r"(?<![a-z0-9])((?:ud-)?[it]?q\d(?:_[a-z0-9]{1,3})*|b?fp?(?:16|32))(?![a-z0-9])", re.IGNORECASE
)
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class HubReference:
    repository: str
    file: str | None = None
    quantisation: str | None = None
    revision: str | None = None
    is_listed: bool = False
    """From `models.txt`, whose repositories hold one model each: a file quantised alike is the same model."""

    @classmethod
    def parse(cls, text: str) -> Self | None:
        if not (found := _REFERENCE.fullmatch(text)) or ".." in text:
            return None
        file = found["file"] and unquote(found["file"])
        quantisation = quantisation_of(file or found["quantisation"] or "") or found["quantisation"]
        return cls(found["repository"], file, quantisation, found["revision"] and unquote(found["revision"]))

    def choose(self, files: list[str]) -> str | None:
        """The GGUF that this refers to among a repository's files: the named one, or one quantised alike."""
        if self.file in files or (self.file and not self.is_listed):
            return self.file if self.file in files else None
        models = sorted({parts(f)[0] for f in files if f.endswith(".gguf") and "mmproj" not in f.lower()}, key=len)
        wanted = self.quantisation or (None if self.file else DEFAULT_QUANTISATION)
        alike = [file for file in models if wanted and quantisation_of(file) == wanted]
        if not alike and len(models) == 1 and not (self.file or self.quantisation):
            return models[0]
        return alike[0] if alike else None


def quantisation_of(name: str) -> str | None:
    found = _QUANTISATION.findall(name.rpartition("/")[2])
    return found[-1].upper().replace("FP", "F") if found else None


def parts(name: str) -> list[str]:
    """All the files of a model that is split, given any of them; else just the one."""
    if not (found := _PART.search(name)):
        return [name]
    return [f"{name[: found.start()]}-{n:05}-of-{found[1]}.gguf" for n in range(1, int(found[1]) + 1)] or [name]
