"""What the host spends on a token, beside llama.cpp: the floor under a GPU's speed. The weights are tiny and random."""

import argparse
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import llama_cpp

import leadrope

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))
from random_models import read_tokenizer, write_model

SEQUENCES, TOKENS = 32, 100
SURENESS = 2.3  # Then 3% of the tokens are likely enough to count. SmolLM2 has 7%, and Granite 0.2%.
SCHEMA = {"type": "array", "items": {"type": "string"}, "minItems": 5}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vocabulary", type=Path, help="a GGUF, such as llama.cpp's ggml-vocab-qwen2.gguf")
    decoding, decode = [0.0], llama_cpp.llama_decode

    def timed(*arguments: object) -> int:
        started, status = time.perf_counter(), decode(*arguments)
        decoding[0] += time.perf_counter() - started
        return status

    llama_cpp.llama_decode = timed
    with tempfile.TemporaryDirectory() as folder:
        path = write_model(
            Path(folder, "random.gguf"), read_tokenizer(parser.parse_args().vocabulary), sureness=SURENESS
        )
        with leadrope.load(path, n_ctx=4096, parallel=SEQUENCES, formatter="chatml") as model:
            for name, output in (("warming up", SCHEMA), ("text", str), ("JSON", SCHEMA)):
                decoding[0], started = 0.0, time.perf_counter()
                with ThreadPoolExecutor(SEQUENCES) as pool:
                    asked = [
                        pool.submit(model.complete, "Go", output=output, max_tokens=TOKENS) for _ in range(SEQUENCES)
                    ]
                tokens = sum(one.result().usage.output_tokens for one in asked)
                print(f"{name}: {(time.perf_counter() - started - decoding[0]) / tokens * 1e6:.0f} µs a token")


if __name__ == "__main__":
    main()
