"""A real scheduler and its workers, on loopback."""

import json
import subprocess
import sys
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from time import monotonic

import pytest
from distributed import LocalCluster

from jobs import parts, titles
from leadrope.collect import cluster, collect
from leadrope.errors import ModelError
from leadrope.testing import ScriptedModel
from oracle import oracle
from servers import eventually

PAGES, DELAY = 24, 0.05
DASK = [sys.executable, "-m", "dask"]
LOOPBACK = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_every_source_once_through_the_death_of_a_worker_and_of_the_client(site, small_path, tmp_path):
    times = []

    def page(request):
        times.append(monotonic())
        request.reply(f"<title>Bridge {request.path[1:]}</title><p>{'It is long. ' * 30}")

    site.routes |= {f"/{n}": page for n in range(PAGES)}
    urls, output = [f"{site.url}/{n}" for n in range(PAGES)], tmp_path / "out.jsonl"

    def rows():
        return [json.loads(line) for line in output.read_text().split("\n")[:-1]] if output.exists() else []

    with ExitStack() as stack:

        def start(*command):
            process = stack.enter_context(subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start(*DASK, "scheduler", *QUIET, "--port", "0", "--scheduler-file", "dask.json")
        workers = [
            start(*DASK, "worker", *QUIET, "--scheduler-file", "dask.json", "--no-nanny", "--nthreads", "2")
            for _ in "ab"
        ]
        eventually(lambda: (tmp_path / "dask.json").exists() and (tmp_path / "dask.json").read_text().endswith("}"))
        address = json.loads((tmp_path / "dask.json").read_text())["address"]
        options = f"--fields title --model {small_path} --threads 1 --n-ctx 1024 --delay {DELAY} --cluster {address}"
        client = start(sys.executable, "-m", "leadrope", "collect", *urls, "-o", output, *options.split())
        eventually(lambda: len(rows()) >= 2)
        workers[0].kill()
        eventually(lambda: len(rows()) >= 9)
        client.kill()
        client.wait()
        assert sum(later - earlier for earlier, later in pairwise(times)) >= 0.8 * DELAY * (len(times) - 1)

        settings = {"output": output, "delay": 0, "loading": {"n_threads": 1, "n_ctx": 1024}, "progress": False}
        collect(urls[:-2], "title", cluster=address, **settings)
    assert collect(urls, "title", **settings).visited <= 2  # A local job finishes it.
    assert sorted((row["source"], row["status"]) for row in rows()) == sorted((url, "ok") for url in urls)


def test_a_pages_failure_is_a_row_and_a_workers_stops_the_job(tmp_path, monkeypatch):
    def load(name, **_):
        if name.endswith("large.gguf"):
            raise MemoryError
        model = oracle()
        model.backend.name = "small.gguf"
        return model

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cluster, "load", load)
    monkeypatch.setattr(cluster, "_models", {})
    for name in ("large.gguf", "small.gguf", "blank.html"):
        (tmp_path / name).touch()
    with LocalCluster(n_workers=1, processes=False, **LOOPBACK) as workers:
        settings = {"output": "out.csv", "cluster": workers.scheduler_address, "progress": False}
        with pytest.raises(ModelError, match="cannot run the model: MemoryError"):
            collect("blank.html", "title", model="large.gguf", **settings)
        done = collect("blank.html", "title", model="small.gguf", **settings)
    assert [row.error for row in done] == ["it has no text"] and not done.to_retry


def test_rules_are_shared_and_tasks_run(job, urls, monkeypatch):
    scripted, reading = ScriptedModel("Ida does."), oracle()
    scripted.backend.name, reading.backend.name = "tasks.gguf", "pages.gguf"
    monkeypatch.setattr(cluster, "load", lambda name, **_: scripted if name.endswith("tasks.gguf") else reading)
    monkeypatch.setattr(cluster, "_models", {})
    for name in ("tasks.gguf", "pages.gguf", "ships.txt"):
        Path(name).write_text("Aurora")
    with LocalCluster(n_workers=2, processes=False, **LOOPBACK) as workers:
        job(urls, model="pages.gguf", cluster=workers.scheduler_address)
        settings = {"task": "Who sails {ship}?", "model": "tasks.gguf", "cluster": workers.scheduler_address}
        [row] = job("ships.txt", None, "tasks.jsonl", **settings)
    assert titles() == parts(*range(6)) and len(reading.backend.pages) == 3
    assert row.data == {"answer": "Ida does."}


def test_a_scheduler_that_is_not_there(site, small_path, tmp_path):
    with pytest.raises(ModelError, match="Cannot reach the Dask scheduler"):
        collect([site.url], "title", output=tmp_path / "out.csv", model=small_path, cluster="nonsense://x")
