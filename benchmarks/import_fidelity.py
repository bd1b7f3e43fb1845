"""Compares an imported GGUF's logits with transformers'. Needs torch and transformers, which leadrope does not."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from leadrope.backends.llama import native
from leadrope.models import safetensors

TEXT = "In 1823, the café's owner paid 1,299.50 zł for 3 maps of 東京. def add(a, b):\n    return a + b\n" * 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a model's safetensors, configuration and tokenizer")
    folder = parser.parse_args().folder
    tokens = AutoTokenizer.from_pretrained(folder).encode(TEXT, add_special_tokens=False)
    with torch.no_grad():
        reference = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)(torch.tensor([tokens])).logits[0]

    with tempfile.TemporaryDirectory() as scratch:
        safetensors.convert(folder, Path(scratch, "model.gguf"), "F16")
        weights = native.Weights(Path(scratch, "model.gguf"))
    context = native.LlamaContext(weights, cells=512, batch=512, sequences=1, threads=2, gpu=False)
    ours = np.stack(
        [
            context.decode([native.Chunk(0, at, [token], 1)], lambda: None)[0][0].copy()
            for at, token in enumerate(tokens)
        ]
    )

    expected, actual = reference.log_softmax(-1), torch.from_numpy(ours).log_softmax(-1)
    print("same tokens:", weights.tokenize(TEXT.encode()) == tokens)
    print(f"same likeliest token: {(expected.argmax(-1) == actual.argmax(-1)).sum()} of {len(tokens)}")
    print(f"largest KL divergence: {(expected.exp() * (expected - actual)).sum(-1).max():.1e}")
    print(f"largest logit difference: {(reference - torch.from_numpy(ours)).abs().max():.3f}")


if __name__ == "__main__":
    main()
