"""leadrope beside llama-server and llama-cpp-python's JSON mode: one GGUF, the same threads, taking turns."""

import argparse
import json
import random
import shlex
import socket
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import llama_cpp
from pydantic import BaseModel

import leadrope
from leadrope.engine.llama import machine
from leadrope.models import resolve
from leadrope.shapes import shape_of

SYSTEM = "Extract the order from the message."
MAX_TOKENS = 200
TOGETHER = 8

# Gives the record, and the tokens that were read and written.
Contender = Callable[[str], tuple[Any, int, int]]


class Order(BaseModel):
    customer: str
    email: str
    product: str
    quantity: int
    city: str
    is_gift: bool


def orders(seed: int) -> Iterator[tuple[str, dict[str, Any]]]:
    draw = random.Random(seed)
    while True:
        first = draw.choice(["Ida", "Tomasz", "Aiko", "Marisol", "Kwame", "Henrik", "Priya", "Noor"])
        last = draw.choice(["Berg", "Kowalski", "Tanaka", "Fuentes", "Mensah", "Lindqvist", "Raman", "Haddad"])
        order = Order(
            customer=f"{first} {last}",
            email=f"{first}.{last}@example.org".lower(),
            product=draw.choice(["Brass Storm Lantern", "Braided Mooring Rope", "Folding Anchor", "Oilskin Jacket"]),
            quantity=draw.randint(2, 40),
            city=draw.choice(["Bergen", "Gdansk", "Yokohama", "Valparaiso", "Cape Town", "Saint-Malo"]),
            is_gift=draw.random() < 0.5,
        )
        wish = "It is a gift, so please wrap it." if order.is_gift else "It is not a gift."
        text = (
            f"Hello, this is {order.customer}. Please send {order.quantity} of the {order.product} to our office in "
            f"{order.city}. {wish} You can reach me at {order.email} on weekdays."
        )
        yield text, order.model_dump()


def with_leadrope(model: leadrope.Model, text: str) -> tuple[Any, int, int]:
    result = model.complete(text, output=Order, system=SYSTEM, max_tokens=MAX_TOKENS)
    return result.value.model_dump(), result.usage.prompt_tokens, result.usage.output_tokens


def chat(text: str) -> dict[str, Any]:
    """The schema stands in the system message, where a cache of prefixes can keep it."""
    system = f"{SYSTEM}\n\n{shape_of(Order).instruction}"
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    form = {"type": "json_object", "schema": Order.model_json_schema()}
    return {"messages": messages, "response_format": form, "temperature": 0, "max_tokens": MAX_TOKENS}


def parsed(reply: Any) -> tuple[Any, int, int]:
    record, usage = None, reply["usage"]
    with suppress(ValueError):
        record = json.loads(reply["choices"][0]["message"]["content"])
    return record, reply.get("timings", {}).get("prompt_n", 0), usage["completion_tokens"]


@contextmanager
def llama_server(command: str, path: Path, threads: int) -> Iterator[Contender]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -t {threads} -c 4096 -np {TOGETHER} --kv-unified"
    arguments = [*shlex.split(command), "-m", path, *options.split()]
    with (
        subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False) as client,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if client.get("/health").is_success:
                        break
                time.sleep(0.2)
            yield lambda text: parsed(client.post("/v1/chat/completions", json=chat(text)).json())
        finally:
            server.terminate()


def race(contenders: dict[str, Contender], at_once: int, rounds: int) -> None:
    """The first round fills each one's caches, and does not count."""
    totals, cases = defaultdict[str, Counter[str]](Counter), orders(seed=at_once)
    for number in range(rounds + 1):
        texts, truths = zip(*(next(cases) for _ in range(at_once)), strict=True)
        for name, contender in contenders.items():
            started = time.perf_counter()
            with ThreadPoolExecutor(at_once if name != "JSON mode" else 1) as pool:  # That cannot batch.
                results = list(pool.map(contender, texts))
            if number:
                totals[name]["seconds"] += time.perf_counter() - started
                for (record, read, written), truth in zip(results, truths, strict=True):
                    totals[name].update(right=record == truth, read=read, written=written)
    count = rounds * at_once
    for name, total in totals.items():
        print(
            f"{at_once} at once, {name}: {total['seconds'] / count:.2f} s a record, {total['right']} of {count} right, "
            f"{total['read'] / count:.0f} tokens read and {total['written'] / count:.0f} written",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--server", action="append", default=[], help="llama-server's path, with any flags")
    parser.add_argument("--records", type=int, default=16)
    parser.add_argument("--no-json-mode", action="store_true")
    arguments = parser.parse_args()
    path, threads = resolve(arguments.model), machine.threads()
    with ExitStack() as stack:
        contenders: dict[str, Contender] = {}
        for name, drafts in (("leadrope", True), ("leadrope without drafts", False)):
            model = stack.enter_context(leadrope.load(path, n_ctx=4096, parallel=TOGETHER, drafts=drafts))
            contenders[name] = partial(with_leadrope, model)
        for command in arguments.server:
            contenders[Path(command).name] = stack.enter_context(llama_server(command, path, threads))
        if not arguments.no_json_mode:
            llama = llama_cpp.Llama(str(path), n_ctx=4096, n_threads=threads, n_threads_batch=threads, verbose=False)
            contenders["JSON mode"] = lambda text: parsed(llama.create_chat_completion(**chat(text)))
        for at_once in (1, TOGETHER):
            race(contenders, at_once, arguments.records // at_once)


if __name__ == "__main__":
    main()
