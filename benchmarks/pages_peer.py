"""Pages a minute: `collect`, then llama-cpp-agent on trafilatura's text, with the same model, threads and pages."""

import argparse
import time
from enum import Enum
from pathlib import Path

import trafilatura
from llama_cpp import Llama
from llama_cpp_agent import MessagesFormatterType, StructuredOutputAgent
from llama_cpp_agent.providers import LlamaCppPythonProvider
from pydantic import BaseModel, Field

import leadrope
from leadrope.backends.llama import machine
from leadrope.models import resolve
from pages import NAMES, TRUTH, is_right, read_cases, run

# What fits a window of 4,096 tokens beside the instructions and the answer.
MAX_TOKENS = 3200


class Article(BaseModel):
    """An article."""

    title: str
    author: str
    date: str = Field(description="The day of publication, as YYYY-MM-DD.")


class Availability(Enum):
    IN_STOCK = "InStock"
    OUT_OF_STOCK = "OutOfStock"


class Product(BaseModel):
    """A product."""

    price: float
    sku: str
    availability: Availability


def ask_peer(llama: Llama, record: type[BaseModel], html: bytes) -> dict:
    text = trafilatura.extract(html, with_metadata=True) or ""
    text = llama.detokenize(llama.tokenize(text.encode())[:MAX_TOKENS]).decode(errors="ignore")
    provider = LlamaCppPythonProvider(llama)
    settings = provider.get_provider_default_settings()
    settings.temperature, settings.max_tokens = 0, 256
    agent = StructuredOutputAgent(provider, messages_formatter_type=MessagesFormatterType.CHATML)
    try:
        return agent.create_object(record, text, llm_sampling_settings=settings).model_dump(mode="json")
    except (ValueError, TypeError):  # The second, when its own output does not parse.
        return {}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pages/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--limit", type=int, default=10, help="pages of each kind")
    parser.add_argument("--kind", choices=TRUTH, help="only these")
    arguments = parser.parse_args()
    path, threads = resolve(arguments.model), machine.threads()
    with leadrope.load(path, n_ctx=4096) as model:
        llama = Llama(str(path), n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)
        for (kind, keys), record in zip(TRUTH.items(), (Article, Product), strict=True):
            if arguments.kind not in (None, kind):
                continue
            cases = read_cases(arguments.data, kind)[: arguments.limit]
            rows, seconds = run(model, cases, NAMES[kind][0])
            started, theirs = time.perf_counter(), [ask_peer(llama, record, case["body"]) for case in cases]
            results = {
                "leadrope": ([row.data or {} for row in rows], seconds),
                "llama-cpp-agent": (theirs, time.perf_counter() - started),
            }
            for name, (records, took) in results.items():
                right = sum(
                    is_right(key, one.get(key), case) for one, case in zip(records, cases, strict=True) for key in keys
                )
                rate = 60 * len(cases) / took
                print(
                    f"{kind}, {name}: {took:.0f} s, {rate:.1f} a minute, {right} of {3 * len(cases)} right", flush=True
                )


if __name__ == "__main__":
    main()
