"""What the host spends on a token, beside llama.cpp: the floor under a GPU's speed. The weights are tiny and random."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import llama_cpp

import leadrope
from leadrope.backends.llama import native

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from random_models import read_tokenizer, write_model

SEQUENCES, TOKENS = 32, 100
SURENESS = 1.95  # Then 1.4% of the tokens are likely enough to count. SmolLM2 has 1.7%, and Granite 0.5%.
SCHEMA = {"type": "array", "items": {"type": "string"}, "minItems": 5}


class Clock:
    """A pass lasts until its logits are read. What the host does before then keeps no GPU waiting."""

    def __init__(self) -> None:
        self.decoding, self.starts, self.ends = 0.0, list[float](), list[float]()
        decode, whole_pass = llama_cpp.llama_decode, native.LlamaContext.decode

        def timed_decode(*arguments: object) -> int:
            self.starts.append(time.perf_counter())
            status = decode(*arguments)
            self.decoding += time.perf_counter() - self.starts[-1]
            return status

        def timed_pass(*arguments: object) -> object:
            logits = whole_pass(*arguments)
            self.ends.append(time.perf_counter())
            return logits

        llama_cpp.llama_decode, native.LlamaContext.decode = timed_decode, timed_pass

    def reset(self) -> None:
        self.decoding, self.starts, self.ends = 0.0, [], []

    @property
    def between_passes(self) -> float:
        return sum(self.starts[1:]) - sum(self.ends[:-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="a GGUF, such as llama.cpp's ggml-vocab-qwen2.gguf")
    clock = Clock()
    with tempfile.TemporaryDirectory() as folder:
        path = write_model(
            Path(folder, "random.gguf"), read_tokenizer(parser.parse_args().vocabulary), sureness=SURENESS
        )
        with leadrope.load(path, n_ctx=4096, parallel=SEQUENCES, formatter="chatml") as model:
            for name, output in (("warming up", SCHEMA), ("text", str), ("JSON", SCHEMA)):
                clock.reset()
                started = time.perf_counter()
                with ThreadPoolExecutor(SEQUENCES) as pool:
                    asked = [
                        pool.submit(model.complete, "Go", output=output, max_tokens=TOKENS) for _ in range(SEQUENCES)
                    ]
                tokens = sum(one.result().usage.output_tokens for one in asked)
                in_all, between = time.perf_counter() - started - clock.decoding, clock.between_passes
                print(f"{name}: {in_all / tokens * 1e6:.0f} µs a token, {between / tokens * 1e6:.0f} between passes")


if __name__ == "__main__":
    main()
