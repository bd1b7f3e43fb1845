"""Copies a Hugging Face tokenizer and chat template into a GGUF."""

import json
import re
from pathlib import Path
from typing import Any

import gguf

from leadrope.errors import ModelError

SENTENCEPIECE = "sentencepiece"

# llama.cpp splits text with built-in rules, chosen by name. These are the steps that each name stands for.
_LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_PRE_TOKENIZERS = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (_LLAMA_3_SPLIT, "ByteLevel"): "llama-bpe",
}


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise ModelError(f"Cannot import the model: `{path.name}` is missing or unreadable ({error}).") from None


def identify(tokenizer: dict[str, Any]) -> str:
    """llama.cpp's name for the tokenizer's rules. A guess would give wrong tokens, so others are refused."""
    model, splitter = tokenizer.get("model", {}), tokenizer.get("pre_tokenizer") or {}
    steps = splitter.get("pretokenizers", [splitter])
    signature = tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps)
    if model.get("type") == "BPE" and model.get("byte_fallback"):
        return SENTENCEPIECE
    if model.get("type") == "BPE" and signature in _PRE_TOKENIZERS:
        return _PRE_TOKENIZERS[signature]
    raise ModelError(
        "Cannot import the model: its tokenizer is of a kind that leadrope does not know. Use a GGUF of it."
    )


def add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: dict[str, Any]) -> None:
    tokenizer = read_json(folder / "tokenizer.json")
    settings = read_json(path) if (path := folder / "tokenizer_config.json").exists() else {}
    kind = identify(tokenizer)
    added = {token["content"]: token for token in tokenizer["added_tokens"]}
    ids = tokenizer["model"]["vocab"] | {text: token["id"] for text, token in added.items()}
    texts = {index: text for text, index in ids.items()}
    tokens = [texts.get(index, f"[PAD{index}]") for index in range(config["vocab_size"])]
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]

    def token_type(text: str) -> gguf.TokenType:
        if text in added:
            return gguf.TokenType.CONTROL if added[text]["special"] else gguf.TokenType.USER_DEFINED
        if kind == SENTENCEPIECE and re.fullmatch("<0x[0-9A-F]{2}>", text):
            return gguf.TokenType.BYTE
        return gguf.TokenType.NORMAL if text in ids else gguf.TokenType.UNUSED

    writer.add_token_list(tokens)
    writer.add_token_types([token_type(text) for text in tokens])
    if kind == SENTENCEPIECE:  # It merges by score where the file merges by rank.
        ranks = {merge.replace(" ", ""): rank for rank, merge in reversed(list(enumerate(merges)))}
        writer.add_tokenizer_model("llama")
        writer.add_token_scores([-float(ranks.get(text, len(merges))) for text in tokens])
    else:
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(kind)
        writer.add_token_merges(merges)

    for role, add in (("bos", writer.add_bos_token_id), ("eos", writer.add_eos_token_id)):
        named = settings.get(f"{role}_token")
        index = ids.get(named["content"] if isinstance(named, dict) else named, config.get(f"{role}_token_id"))
        if index is not None:
            add(index[0] if isinstance(index, list) else index)
    # transformers adds no BOS to a rendered chat: a template that wants one writes it.
    writer.add_add_bos_token(False)
    file = folder / "chat_template.jinja"
    if template := file.read_text(encoding="utf-8") if file.exists() else settings.get("chat_template"):
        writer.add_chat_template(template)
