"""Single-hop questions, in turn to leadrope and to llama-cpp-agent, with the same model, threads and search."""

import argparse
import statistics
import time
from collections import Counter
from pathlib import Path

from llama_cpp import Llama
from llama_cpp_agent import FunctionCallingAgent, LlamaCppFunctionTool
from llama_cpp_agent.providers import LlamaCppPythonProvider

import leadrope
from cases import questions
from leadrope.backends.llama import machine
from leadrope.evaluation.scoring import holds
from leadrope.models import resolve
from leadrope.tools import Documents

# Its loop has no limit of its own.
MAX_STEPS = 4


class GaveUp(BaseException):
    pass


class BoundedAgent(FunctionCallingAgent):
    steps = 0

    def intern_get_response(self, **settings):
        if self.steps == MAX_STEPS:
            raise GaveUp
        self.steps += 1
        return super().intern_get_response(**settings)


def ask_peer(llama: Llama, documents: Documents, question: str) -> str | None:
    def search_documents(query: str) -> str:
        """Search the user's documents.

        Args:
            query: What to look for.
        """
        return "\n".join(passage.text for passage in documents.search(query))

    provider, said = LlamaCppPythonProvider(llama), []
    settings = provider.get_provider_default_settings()
    settings.temperature, settings.max_tokens = 0, 512
    agent = BoundedAgent(
        provider,
        system_prompt="Search the user's documents, then send the user a short answer.",
        llama_cpp_function_tools=[LlamaCppFunctionTool(search_documents)],
        send_message_to_user_callback=said.append,
    )
    try:
        agent.generate_response(question, llm_sampling_settings=settings)
    except (GaveUp, ValueError):
        return None
    return said[-1] if said else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds research/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--limit", type=int, default=7)
    arguments = parser.parse_args()
    cases = [case for case in questions(arguments.data) if case["kind"] == "single_hop"][: arguments.limit]
    documents, path, threads = (
        Documents(arguments.data / "research" / "docs"),
        resolve(arguments.model),
        machine.threads(),
    )

    with leadrope.load(path, n_ctx=4096) as model:
        agent = leadrope.Agent(model, [documents])
        llama = Llama(str(path), n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)
        askers = {
            "leadrope": lambda question: agent.run(question).answer,
            "llama-cpp-agent": lambda question: ask_peer(llama, documents, question),
        }
        results: dict[str, list[tuple[float, str]]] = {name: [] for name in askers}
        for case in cases:
            for name, ask in askers.items():
                started, answer = time.perf_counter(), ask(case["question"])
                is_right = any(holds(answer or "", expected) for expected in case["answers"])
                outcome = "right" if is_right else "wrong" if answer else "not found"
                results[name].append((time.perf_counter() - started, outcome))
                print(name, *results[name][-1], repr(answer), flush=True)

    for name, rows in results.items():
        seconds, outcomes = zip(*rows, strict=True)
        print(f"{name}: median {statistics.median(seconds):.1f} s, {dict(Counter(outcomes))}")


if __name__ == "__main__":
    main()
