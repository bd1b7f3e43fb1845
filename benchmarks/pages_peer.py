"""Pages a minute: `collect`, then llama-cpp-agent on trafilatura's text, with the same model, threads and pages."""

import argparse
import tempfile
import time
from enum import Enum
from pathlib import Path

import trafilatura
from llama_cpp import Llama
from llama_cpp_agent import MessagesFormatterType, StructuredOutputAgent
from llama_cpp_agent.providers import LlamaCppPythonProvider
from pydantic import BaseModel, Field

import leadrope
from cases import FIELDS, rows
from leadrope.backends.llama import machine
from leadrope.collect import collect
from leadrope.evaluation.scoring import same
from leadrope.models import resolve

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
    parser.add_argument("--kind", choices=FIELDS, help="only these")
    arguments = parser.parse_args()
    path, threads = resolve(arguments.model), machine.threads()
    with leadrope.load(path, n_ctx=4096) as model, tempfile.TemporaryDirectory() as folder:
        llama = Llama(str(path), n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)
        labelled = rows(arguments.data, Path(folder))
        for (kind, fields), record in zip(FIELDS.items(), (Article, Product), strict=True):
            if arguments.kind not in (None, kind):
                continue
            cases = [case for case in labelled if case["kind"] == kind][: arguments.limit]
            pages, started = [Path(case["page"]) for case in cases], time.perf_counter()
            job = collect(pages, fields, output=Path(folder, f"{kind}.jsonl"), model=model, progress=False)
            results = {"leadrope": ([row.data or {} for row in job], time.perf_counter() - started)}
            started, theirs = time.perf_counter(), [ask_peer(llama, record, page.read_bytes()) for page in pages]
            results["llama-cpp-agent"] = theirs, time.perf_counter() - started
            for name, (records, took) in results.items():
                pairs = zip(records, cases, strict=True)
                right = sum(same(one.get(key), label) for one, case in pairs for key, label in case["row"].items())
                rate = 60 * len(cases) / took
                print(
                    f"{kind}, {name}: {took:.0f} s, {rate:.1f} a minute, {right} of {3 * len(cases)} right", flush=True
                )


if __name__ == "__main__":
    main()
