"""The engines that the speed benchmark compares. Each lives in a process of its own, so its memory is its own."""

import json
import resource
import shlex
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import httpx
import llama_cpp
from pydantic_core import to_jsonable_python

import leadrope
from leadrope import Tool, ToolCall
from leadrope.formatters import Markers
from leadrope.formatters.families import SMOLLM2
from leadrope.grammars import Grammar
from leadrope.grammars.nodes import choice, seq
from leadrope.shapes import shape_of
from speed_workloads import SYSTEM, TOGETHER, Order

# SmolLM2's prompt as its model card has it: the tools in the middle, each in OpenAI's wrapper.
_ROLE, _FORMAT, _, _TOOLS, _ = SMOLLM2.tool_prompt.replace("{functions}", "{array}").split("\n\n")
CARD = f"{_ROLE}\n\n{_TOOLS}\n\n{_FORMAT}"

WINDOW, MAX_TOKENS, MAX_STEPS = 4096, 256, 5

Chat = list[dict[str, str]]


class Contender(ABC):
    batches = False

    def __init__(self) -> None:
        self.spent: Counter[str] = Counter()

    @abstractmethod
    def calls(self, definitions: list[dict], question: str) -> list[ToolCall]: ...

    @abstractmethod
    def run(self, function: Callable[..., str], task: str) -> str: ...

    @abstractmethod
    def record(self, text: str) -> Any: ...

    def play(self, method: str, cases: Sequence[tuple]) -> tuple[list[Any], Counter[str]]:
        """One round: the results, and what they cost."""
        self.spent, started = Counter(), time.perf_counter()
        with ThreadPoolExecutor(len(cases) if self.batches else 1) as pool:
            results = list(pool.map(lambda arguments: getattr(self, method)(*arguments), cases))
        self.spent["seconds"] = time.perf_counter() - started
        return results, self.spent

    def close(self) -> float:
        """The peak memory, in GB."""
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


class InProcess(Contender):
    """Times every call of `llama_decode`. Writing is all that follows a case's first logits."""

    def __init__(self) -> None:
        super().__init__()
        self._first_logits: float | None = None
        self._decode = llama_cpp.llama_decode
        llama_cpp.llama_decode = llama_cpp.llama_cpp.llama_decode = self._timed

    def play(self, method: str, cases: Sequence[tuple]) -> tuple[list[Any], Counter[str]]:
        self._first_logits = None
        results, spent = super().play(method, cases)
        spent["writing"] = time.perf_counter() - (self._first_logits or time.perf_counter())
        return results, spent

    def _timed(self, context: Any, batch: Any) -> int:
        started, status = time.perf_counter(), self._decode(context, batch)
        llama_cpp.llama_synchronize(context)
        self.spent.update(decoding=time.perf_counter() - started, passes=1)
        self._count(batch.n_tokens)
        if batch.logits[batch.n_tokens - 1] and batch.n_tokens < 512:  # `Llama` asks for logits after every 512.
            self._first_logits = self._first_logits or time.perf_counter()
        return status

    def _count(self, tokens: int) -> None:
        self.spent["read" if tokens > 1 else "written"] += tokens


class Leadrope(InProcess):
    batches = True

    def __init__(self, path: Path, threads: int, drafts: bool = True) -> None:
        super().__init__()
        self._model = leadrope.load(path, n_ctx=WINDOW, n_threads=threads, parallel=TOGETHER, drafts=drafts)
        stream = self._model.backend.stream

        def counted(request: Any) -> Any:
            generation = yield from stream(request)
            usage = asdict(generation.usage)
            self.spent.update(read=usage["prompt_tokens"], written=usage["output_tokens"])
            return generation

        self._model.backend.stream = counted

    def calls(self, definitions: list[dict], question: str) -> list[ToolCall]:
        return leadrope.Agent(self._model, definitions, max_tokens=MAX_TOKENS).propose(question)

    def run(self, function: Callable[..., str], task: str) -> str:
        return leadrope.Agent(self._model, [function], max_tokens=MAX_TOKENS, max_steps=MAX_STEPS).run(task).answer

    def record(self, text: str) -> Any:
        return self._model.complete(text, output=Order, system=SYSTEM, max_tokens=MAX_TOKENS).value.model_dump()

    def _count(self, tokens: int) -> None:
        """A pass may hold both kinds, so they are counted by request."""


class Chatting(Contender):
    """What a careful user writes around a chat completion: the model card's prompt, and a constraint."""

    @abstractmethod
    def complete(self, messages: Chat, **options: Any) -> str: ...

    @abstractmethod
    def only_calls(self, tools: list[Tool]) -> dict[str, Any]:
        """The options that admit a list of calls, which may be empty."""

    def calls(self, definitions: list[dict], question: str) -> list[ToolCall]:
        return self._step([Tool.from_schema(one) for one in definitions], [{"role": "user", "content": question}])

    def run(self, function: Callable[..., str], task: str) -> str:
        chat = [{"role": "user", "content": task}]
        for _ in range(MAX_STEPS - 1):
            if not (calls := self._step([Tool(function)], chat)):
                break
            results = (SMOLLM2.result.format(result=function(**call.arguments)) for call in calls)
            chat.append({"role": "assistant", "content": SMOLLM2.calls.write(calls)})
            chat.append({"role": "user", "content": "\n".join(results)})
        results = [turn["content"] for turn in chat[2::2]]
        return self.complete([{"role": "user", "content": "\n\n".join([*results, task])}])

    def record(self, text: str) -> Any:
        """The schema stands in the system message, where a cache of prefixes can keep it."""
        system = f"{SYSTEM}\n\n{shape_of(Order).instruction}"
        chat = [{"role": "system", "content": system}, {"role": "user", "content": text}]
        with suppress(ValueError):
            form = {"type": "json_object", "schema": Order.model_json_schema()}
            return json.loads(self.complete(chat, response_format=form))
        return None

    def _step(self, tools: list[Tool], chat: Chat) -> list[ToolCall]:
        system = CARD.replace("{array}", json.dumps([tool.definition for tool in tools], ensure_ascii=False))
        text = self.complete([{"role": "system", "content": system}, *chat], **self.only_calls(tools))
        return list(SMOLLM2.calls.parse("<tool_call>" + text.removeprefix("<tool_call>")).calls)


class LlamaServer(Chatting):
    batches = True

    def __init__(self, path: Path, threads: int, command: str) -> None:
        super().__init__()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        program, *flags = shlex.split(command)
        options = f"--host 127.0.0.1 --port {port} -t {threads} -c {WINDOW} -np {TOGETHER} --kv-unified --metrics"
        self._server = subprocess.Popen(
            [program, "-m", path, *options.split(), *flags], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self._client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False)
        while self._server.poll() is None:
            with suppress(httpx.TransportError):
                if self._client.get("/health").is_success:
                    return
            time.sleep(0.2)
        raise SystemExit(f"`{command}` ended with status {self._server.returncode}.")

    def play(self, method: str, cases: Sequence[tuple]) -> tuple[list[Any], Counter[str]]:
        before = self._passes()
        results, spent = super().play(method, cases)
        spent["passes"] = self._passes() - before
        return results, spent

    def complete(self, messages: Chat, **options: Any) -> str:
        request = {"messages": messages, "temperature": 0, "max_tokens": MAX_TOKENS, **options}
        reply = self._client.post("/v1/chat/completions", json=request).raise_for_status().json()
        timings = reply["timings"]
        self.spent.update(
            read=timings["prompt_n"], written=timings["predicted_n"], writing=timings["predicted_ms"] / 1e3
        )
        return reply["choices"][0]["message"]["content"]

    def only_calls(self, tools: list[Tool]) -> dict[str, Any]:
        arguments = {tool.name: tool.shape.outline.root for tool in tools}
        calls = SMOLLM2.calls.grammar(arguments, Markers({}), prose=False, message=False)
        return {"grammar": Grammar(choice(calls, seq(SMOLLM2.calls.write([])))).gbnf}

    def close(self) -> float:
        self._server.terminate()
        self._server.wait()
        return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6

    def _passes(self) -> float:
        lines = self._client.get("/metrics").text.splitlines()
        return next(float(line.split()[1]) for line in lines if line.startswith("llamacpp:n_decode_total"))


def _llama(path: Path, threads: int) -> llama_cpp.Llama:
    return llama_cpp.Llama(str(path), n_ctx=WINDOW, n_threads=threads, n_threads_batch=threads, verbose=False)


class JsonMode(InProcess, Chatting):
    def __init__(self, path: Path, threads: int) -> None:
        super().__init__()
        self._llama = _llama(path, threads)

    def complete(self, messages: Chat, **options: Any) -> str:
        reply = self._llama.create_chat_completion(messages, temperature=0, max_tokens=MAX_TOKENS, **options)
        return reply["choices"][0]["message"]["content"]

    def only_calls(self, tools: list[Tool]) -> dict[str, Any]:
        options = [
            {"properties": {"name": {"const": t.name}, "arguments": t.parameters}, "required": ["name", "arguments"]}
            for t in tools
        ]
        return {"response_format": {"type": "json_object", "schema": {"type": "array", "items": {"anyOf": options}}}}


class LlamaCppAgent(InProcess):
    """A case on which it raises is wrong, and its time counts."""

    def __init__(self, path: Path, threads: int) -> None:
        import llama_cpp_agent
        from llama_cpp_agent.providers import LlamaCppPythonProvider

        super().__init__()
        self._peer, self._provider = llama_cpp_agent, LlamaCppPythonProvider(_llama(path, threads))

    def calls(self, definitions: list[dict], question: str) -> list[ToolCall]:
        made: list[ToolCall] = []

        def noting(tool: Tool) -> tuple[dict, Callable[..., None]]:
            def note(**arguments: Any) -> None:
                given = {name: value for name, value in arguments.items() if value is not None}
                made.append(ToolCall(tool.name, to_jsonable_python(given, fallback=str)))

            # A dot in a name gives it a grammar that does not parse, and that ends the process.
            function = tool.definition["function"] | {"name": tool.name.replace(".", "_")}
            return tool.definition | {"function": function}, note

        with suppress(Exception):
            self._agent([noting(Tool.from_schema(one)) for one in definitions], question, steps=1)
        return made

    def run(self, function: Callable[..., str], task: str) -> str:
        with suppress(Exception):
            return self._agent([function], task, MAX_STEPS)
        return ""

    def record(self, text: str) -> Any:
        chatml = self._peer.MessagesFormatterType.CHATML
        agent = self._peer.StructuredOutputAgent(self._provider, messages_formatter_type=chatml)
        with suppress(ValueError):
            return agent.create_object(Order, text, llm_sampling_settings=self._settings()).model_dump()
        return None

    def _agent(self, functions: list[Any], task: str, steps: int) -> str:
        said: list[str] = []
        agent = self._peer.FunctionCallingAgent(
            self._provider,
            llama_cpp_function_tools=list(map(self._peer.LlamaCppFunctionTool, functions)),
            send_message_to_user_callback=said.append,
            allow_parallel_function_calling=True,
        )
        # Its loop has no limit of its own: the step after the last raises `StopIteration`.
        replies = iter([agent.intern_get_response] * steps)
        agent.intern_get_response = lambda **settings: next(replies)(**settings)
        with suppress(StopIteration):
            agent.generate_response(task, llm_sampling_settings=self._settings())
        return " ".join(said)

    def _settings(self) -> Any:
        settings = self._provider.get_provider_default_settings()
        settings.temperature, settings.max_tokens = 0, MAX_TOKENS
        return settings
