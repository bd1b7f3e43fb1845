import json
import os
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from ddgs.engines import ENGINES
from ddgs.http_client import HttpClient

import leadrope
from browsing import chromium, watched_page
from jobs import FIELDS, product
from leadrope.collect import collect
from leadrope.models import resolve, store
from leadrope.sources.web import search
from oracle import oracle
from random_models import read_tokenizer, write_model
from verdicts import Judge

DATA = Path(__file__).parents[2] / "shared" / "data"


def pytest_configure(config):
    """Each worker keeps to cores of its own: llama.cpp's threads spin while they wait for one that has none."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell has its background jobs ignore Ctrl-C.
    if hasattr(config, "workerinput") and hasattr(os, "sched_setaffinity"):
        cores, worker = sorted(os.sched_getaffinity(0)), config.workerinput
        os.sched_setaffinity(0, cores[int(worker["workerid"].removeprefix("gw")) :: worker["workercount"]] or cores)


@pytest.fixture(scope="session")
def models_folder():
    (folder := store.stored("")).mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path_factory, models_folder):
    """Each test has an index and a web cache of its own, and shares the models."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "models").symlink_to(models_folder)
    monkeypatch.setenv("LEADROPE_CACHE", str(cache))
    monkeypatch.setenv("XDG_DATA_HOME", str(cache / "data"))
    monkeypatch.setenv("no_proxy", ",".join(["127.0.0.1", "localhost", os.environ.get("no_proxy", "")]))


@pytest.fixture(scope="session")
def data():
    if not DATA.is_dir():
        pytest.skip("needs the evaluation data in ../shared/data")
    return DATA


@pytest.fixture(scope="session")
def small_path():
    return resolve("smollm2-135m")


@pytest.fixture(scope="session")
def small(small_path):
    with leadrope.load(small_path, n_ctx=2048) as model:
        yield model


@pytest.fixture(scope="session")
def judge(small_path):
    return Judge(small_path)


@pytest.fixture(scope="session")
def smol_tokenizer(small_path):
    return read_tokenizer(small_path)


@pytest.fixture(scope="session")
def random_path(smol_tokenizer, tmp_path_factory):
    """Random weights with SmolLM2's vocabulary: a model that follows no instruction and never wants to stop."""
    return write_model(tmp_path_factory.mktemp("random") / "random.gguf", smol_tokenizer)


@pytest.fixture(scope="session")
def noise(random_path):
    with leadrope.load(random_path, n_ctx=4096, n_threads=1) as model:
        yield model


@pytest.fixture(scope="session")
def phi3_path(data, tmp_path_factory):
    tokenizer = read_tokenizer(data / "vocab" / "ggml-vocab-phi-3.gguf")
    tokenizer["tokenizer.chat_template"] = (data / "templates" / "microsoft-Phi-3.jinja").read_text(encoding="utf-8")
    return write_model(tmp_path_factory.mktemp("phi3") / "phi3.gguf", tokenizer, name="Phi3")


@pytest.fixture(scope="session")
def painter():
    """The address of a Gradio app that paints a square, as wide as its prompt is long."""
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    import gradio
    from PIL import Image

    def paint(prompt, base=None):
        """Paint a picture."""
        return Image.new("RGB", (len(prompt) + 1, 1 if base is None else len(base) + 1))

    app = gradio.Interface(paint, ["text", "image"], gradio.Image(format="png"), flagging_mode="never")
    yield app.launch(server_name="127.0.0.1", prevent_thread_lock=True, quiet=True, share=False)[1]
    app.close()


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright is open, its thread can run no other event loop."""
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page


class Site:
    """A loopback server. A route is a page's text, or a function of the request handler."""

    def __init__(self):
        self.routes, self.requests = {}, []
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                site.requests.append(self)
                route = site.routes.get(self.path.partition("?")[0], lambda request: request.reply("", 404))
                route(self) if callable(route) else self.reply(route)

            do_POST = do_HEAD = do_CONNECT = do_GET

            def reply(self, body, status=200, **headers):
                body = body.encode() if isinstance(body, str) else body
                self.send_response(status)
                for name, value in {"content_type": "text/html", "content_length": len(body), **headers}.items():
                    self.send_header(name.replace("_", "-"), str(value))
                self.end_headers()
                if self.command != "HEAD":
                    self.wfile.write(body)

            def log_message(self, *_):
                pass

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}"


@contextmanager
def serving_a_site():
    site = Site()
    threading.Thread(target=site.server.serve_forever, args=(0.01,), daemon=True).start()
    yield site
    site.server.shutdown()
    site.server.server_close()


@pytest.fixture
def site():
    with serving_a_site() as site:
        yield site


@pytest.fixture
def other_site():
    with serving_a_site() as site:
        yield site


@pytest.fixture
def duckduckgo(site, monkeypatch):
    """Sends all that ddgs sends to the site, which answers as DuckDuckGo does, with this list of URLs and snippets."""
    hits, send = [], HttpClient.request
    paths = {ENGINES["text"]["duckduckgo"].search_url: "/search", ENGINES["news"]["duckduckgo"].search_url: "/news.js"}

    def to_site(client, method, url, **options):
        return send(client, method, site.url + paths.get(url, "/token"), **options)

    def text(request):
        results = "".join(f'<div class="body"><h2>Hit</h2><a href="{url}">{words}</a></div>' for url, words in hits)
        request.reply(f"<html><body>{results}</body></html>")

    def news(request):
        request.reply(json.dumps({"results": [{"url": url, "title": "Hit", "excerpt": words} for url, words in hits]}))

    monkeypatch.setattr(HttpClient, "request", to_site)
    monkeypatch.setattr(search, "GAP", 0.01)
    site.routes |= {"/search": text, "/news.js": news, "/token": 'vqd="1"'}
    return hits


@pytest.fixture
def urls(site):
    site.routes |= {f"/{number}": product(number) for number in range(6)}
    return [f"{site.url}/{number}" for number in range(6)]


@pytest.fixture
def job(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def job(sources, schema=FIELDS, output="out.jsonl", **options):
        return collect(sources, schema, output=output, **{"model": oracle(), "delay": 0, "progress": False} | options)

    return job
