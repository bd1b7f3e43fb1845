"""llama.cpp's own server, which is sent our tokens and our GBNF."""

import re
import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import asdict, astuple
from functools import lru_cache
from itertools import groupby
from pathlib import PureWindowsPath
from typing import Any

from leadrope.backends.backend import Backend, Ending, Generation, Piece, Request
from leadrope.backends.output import Output
from leadrope.backends.remote.http import Server
from leadrope.errors import ModelError
from leadrope.formatters import Markers, Prompt
from leadrope.formatters.families import detect
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import Special, optional, reachable, seq
from leadrope.messages import Usage

_MARKUP = re.compile(r"<[^<>\s]{1,40}>|\[/?[A-Z_]{2,40}\]")


class LlamaServerBackend(Backend):
    def __init__(self, server: Server, properties: dict[str, Any], window: int | None, parallel: int | None) -> None:
        self._server = server
        self.name, self.template = PureWindowsPath(properties["model_path"]).name, properties["chat_template"]
        self.window = min(window or 2**24, properties["default_generation_settings"]["n_ctx"])
        self.parallel = parallel or properties["total_slots"]
        self.placement = f"llama-server at {server.root}, window of {self.window:,} tokens, {self.parallel} at once"
        self._encode_text = lru_cache(maxsize=256)(self._tokenize)

        # It does not list its special tokens. Those that matter are in the template, or in the family's calls.
        ends = (properties.get("bos_token", ""), properties.get("eos_token", ""))
        spellings = set(_MARKUP.findall(f"{self.template} {astuple(detect(self.template))} {ends}"))
        tokens = {text: self._tokenize(text, parse_special=True) for text in spellings}
        self._ids = {text: ids[0] for text, ids in tokens.items() if len(ids) == 1}
        self.markers = Markers(self._ids, *ends)
        self._bos = self._tokenize("", add_special=True)[:1]
        pieces = server.json(f"{server.root}/tokenize", {"content": "a", "with_pieces": True})["tokens"]
        self._adds_space = any(isinstance(token, dict) and token.get("piece") in (" a", " ") for token in pieces)
        # It matches added tokens in any text, so text is cut after their first character.
        added = [text for text, token in self._ids.items() if token in self._tokenize(text)]
        self._added = re.compile("|".join(f"(?<={re.escape(t[0])})(?={re.escape(t[1:])})" for t in added) or "(?!)")

    def count(self, prompt: Prompt, *, continuation: bool = False) -> int:
        return len(self._encode(prompt, continuation=continuation))

    def stream(self, request: Request) -> Generator[str, None, Generation]:
        prompt, output, started = self._encode(request.prompt), Output(request), time.monotonic()
        sampling = {name: value for name, value in asdict(request.sampling).items() if value is not None}
        # Such a vocabulary puts a space before a text, so the model's first token has one. It is no part of the output.
        is_spaced = self._adds_space and isinstance(
            next(p for p in reversed(request.prompt) if str(p).strip()), Special
        )
        grammar = (
            Grammar(seq(optional(" "), request.grammar.root))
            if is_spaced and request.grammar and not request.grammar.source
            else request.grammar
        )
        nodes = reachable(request.grammar.root) if request.grammar else ()
        body = {
            "prompt": prompt,
            "n_predict": request.max_tokens,
            "grammar": grammar.gbnf if grammar else "",
            "preserved_tokens": [node.text for node in nodes if isinstance(node, Special)],
            "n_probs": 2,
            "stream": True,
            "timings_per_token": True,
            **sampling,
        }
        last: dict[str, Any] = {}
        with closing(self._server.events(f"{self._server.root}/completion", body, request.deadline)) as events:
            for last in events:
                for piece in self._pieces(last):
                    output.add(piece.text.removeprefix(" " * is_spaced).encode(), piece.logprob, piece.rival)
                    is_spaced = False
                if output.stopped or last["stop"]:
                    break
                if text := output.release():
                    yield text
        if text := output.release(last=True):
            yield text

        timings = last.get("timings", {})
        written = timings.get("predicted_n", 0)
        usage = Usage(
            timings.get("prompt_n", 0), timings.get("cache_n", 0), written, written, time.monotonic() - started
        )
        ending: Ending = "complete" if output.stopped or last.get("stop_type") == "eos" else "max_tokens"
        if not (output.stopped or last.get("stop")):
            if not request.deadline.passed:
                raise ModelError(f"{self._server.root} hung up in the middle of a reply.")
            ending = "max_seconds"
        generation = Generation(output.pieces(), ending, usage)
        if (
            ending == "complete"
            and not output.stopped
            and request.grammar
            and not any(request.grammar.accepts(lead + generation.text) for lead in ("", " "))
        ):
            raise ModelError(f"{self._server.root} did not keep to the grammar: {generation.text!r:.200}")
        return generation

    def close(self) -> None:
        self._server.close()

    def _pieces(self, event: dict[str, Any]) -> Iterator[Piece]:
        if event["content"]:
            if not event.get("completion_probabilities"):  # To go on would make every answer certain.
                raise ModelError(
                    f"{self._server.root} gives no probabilities, as with speculative decoding. Turn that off, "
                    f"or do without grammars and confidence: `{self._server.root}#MODEL`."
                )
            chosen = event["completion_probabilities"][-1]
            rivals = (Piece(o["token"], o["logprob"]) for o in chosen["top_logprobs"] if o["id"] != chosen["id"])
            yield Piece(event["content"], chosen["logprob"], next(rivals, None))

    def _encode(self, prompt: Prompt, *, continuation: bool = False) -> list[int]:
        tokens: list[int] = []
        for is_text, run in groupby(prompt, lambda part: isinstance(part, str)):
            if is_text:
                text = "".join(part for part in run if isinstance(part, str))
                tokens += [token for part in self._added.split(text) for token in self._encode_text(part)]
            else:
                tokens += [part.id for part in run if not isinstance(part, str)]
        return tokens if continuation or tokens[:1] == self._bos else self._bos + tokens

    def _tokenize(self, text: str, *, parse_special: bool = False, add_special: bool = False) -> list[int]:
        body = {
            "content": text.encode(errors="replace").decode(),
            "parse_special": parse_special,
            "add_special": add_special,
        }
        return list(self._server.json(f"{self._server.root}/tokenize", body)["tokens"])
