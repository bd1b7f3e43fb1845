"""Servers on loopback, for as long as a test needs them."""

import os
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import pytest
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from leadrope import serve


@contextmanager
def serving(agent, under="", **options):
    app = serve.application(agent, **options)
    app = Starlette(routes=[Mount(under, app)]) if under else app
    with serve.listen("127.0.0.1", 0, "") as listener:
        server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none", lifespan="off"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}{under}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = server.force_exit = True
            thread.join()


@contextmanager
def llama_server(path):
    if not (program := os.environ.get("LLAMA_SERVER") or shutil.which("llama-server")):
        pytest.skip("needs llama-server, on the PATH or in LLAMA_SERVER")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [program, "-m", path, *f"--host 127.0.0.1 --port {port} -c 4096 -np 2 -t 2 --alias small".split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def eventually(is_true):
    for _ in range(2000):
        if is_true():
            return
        time.sleep(0.02)
    pytest.fail("it never happened")
