"""What the tests of `review` share."""

import threading
from contextlib import contextmanager
from pathlib import Path

import uvicorn

from leadrope.review import application, reviewing
from leadrope.serve import listen


def offer(n, now=None, more=""):
    """The scripted model reads the list price, and the right one is the sale's."""
    return f"<h1>Part {n}</h1><p class=list>Price: ${n + 10}.50</p><p class=sale>Now ${now or n + 0.25}</p>{more}"


def offers(site, count):
    site.routes |= {f"/{n}": offer(n) for n in range(count)}
    return [f"{site.url}/{n}" for n in range(count)]


def correct(source, column, text, output="out.jsonl", place=0):
    with reviewing(Path(output)) as review:
        review.correct(review.cell(source, place, column), text)


@contextmanager
def served(output):
    with reviewing(Path(output)) as review, listen("127.0.0.1", 0, "") as listener:
        server = uvicorn.Server(uvicorn.Config(application(review), log_level="error", ws="none", lifespan="off"))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],), daemon=True)).start()
        try:
            yield url
        finally:
            server.should_exit = server.force_exit = True
            thread.join()
