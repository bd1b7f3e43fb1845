"""`collect` on real articles and product pages, served on loopback, under several sets of field names."""

import argparse
import gzip
import json
import re
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import leadrope
from leadrope.collect import Row, collect

TRUTH = {"article": ("title", "author", "date"), "product": ("price", "sku", "availability")}
NAMES = {
    "article": ["title, author, date:date", "headline, writer, published_on:date", "article_name, byline, posted:date"],
    "product": [
        "price:float, sku, availability:InStock|OutOfStock",
        "cost:float, product_code, in_stock:bool",
        "unit_price:float, article_number, stock:InStock|OutOfStock",
    ],
}
ABSENT = {
    "article": "price:float, sku, availability:InStock|OutOfStock, isbn, ceo_name, warranty:int, expiry_date:date",
    "product": "author, published:date, isbn, salary:float, ceo_name, flight_number, is_vegan:bool",
}


def read_cases(data: Path, kind: str) -> list[dict]:
    cases = map(json.loads, (data / "pages" / "truth.jsonl").read_text(encoding="utf-8").splitlines())
    return [
        case | {"body": gzip.decompress((data / "pages" / case["file"]).read_bytes())}
        for case in cases
        if case["kind"] == kind
    ]


@contextmanager
def serving(page: Callable[[int], bytes]) -> Iterator[str]:
    """Gives `page(n)` at `/n`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = page(int(self.path[1:])) if self.path[1:].isdigit() else b""
            self.send_response(200 if body else 404)
            self.send_header("content-type", "text/html")
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # A client that was killed.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def is_right(key: str, value: object, case: dict) -> bool:
    def bare(text: object) -> str:
        return re.sub(r"\W+", "", str(text).casefold())

    truth = case["truth"][key]
    accepted = [truth] if isinstance(truth, str) else truth
    if isinstance(value, bool):
        value = "InStock" if value else "OutOfStock"
    return value in map(float, accepted) if key == "price" else value is not None and bare(value) in map(bare, accepted)


def run(model: leadrope.Model, cases: list[dict], fields: str) -> tuple[list[Row], float]:
    with serving(lambda number: cases[number]["body"]) as site, tempfile.TemporaryDirectory() as folder:
        urls, started = [f"{site}/{number}" for number in range(len(cases))], time.perf_counter()
        rows = list(collect(urls, fields, output=Path(folder, "rows.jsonl"), model=model, progress=False))
        return rows, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pages/")
    parser.add_argument("--model", default="smollm2")
    parser.add_argument("--articles", action="append", help="other names for title, author and date")
    parser.add_argument("--products", action="append", help="other names for price, SKU and availability")
    arguments = parser.parse_args()
    others = {"article": arguments.articles, "product": arguments.products}
    with leadrope.load(arguments.model) as model:
        for kind, keys in TRUTH.items():
            cases = read_cases(arguments.data, kind)
            for fields in (others[kind] or []) if any(others.values()) else NAMES[kind]:
                rows, seconds = run(model, cases, fields)
                marks = [
                    (key, is_right(key, row.value(name), case), row.value(name), evidence.doubtful)
                    for row, case in zip(rows, cases, strict=True)
                    for key, (name, evidence) in zip(keys, row.evidence.items(), strict=False)
                ]
                right = {key: sum(mark[1] for mark in marks if mark[0] == key) for key in keys}
                wrong = [doubtful for _, is_good, value, doubtful in marks if not is_good and value is not None]
                needless = sum(doubtful for _, is_good, _, doubtful in marks if is_good)
                print(
                    f"{fields}: {sum(right.values())} of {3 * len(cases)} {right}; {len(wrong)} wrong, of which "
                    f"{sum(wrong)} marked; {needless} right and marked; {60 * len(cases) / seconds:.0f} pages a minute",
                    flush=True,
                )
            if not any(others.values()):
                rows, seconds = run(model, cases, ABSENT[kind])
                nulls = {name: sum(row.value(name) is None for row in rows) for name in rows[0].evidence}
                print(
                    f"absent: {sum(nulls.values())} of {len(nulls) * len(rows)} null {nulls}; {seconds:.0f} s",
                    flush=True,
                )


if __name__ == "__main__":
    main()
