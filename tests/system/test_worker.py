"""Native code runs where it cannot take the program down with it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from leadrope.system.worker import Worker, WorkerDied


@pytest.fixture
def worker():
    with closing(Worker(max_bytes=2e8)) as worker:
        yield worker


def test_one_process_gives_every_thread_its_own_result_or_error(worker):
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda n: worker.run(pow, n, 2), range(20))) == [n * n for n in range(20)]
    first = worker.run(os.getpid)
    with pytest.raises(ValueError, match="twelve"):
        worker.run(int, "twelve")
    assert worker.run(os.write, 1, b"noise") == 5 and worker.run(os.getpid) == first != os.getpid()
    worker.close()
    assert not psutil.pid_exists(first)


def test_a_crash_or_a_flood_of_memory_fails_that_call_alone(worker):
    with pytest.raises(WorkerDied, match="crashed"):
        worker.run(os._exit, 1)
    with pytest.raises(MemoryError):
        worker.run(exec, "import time; flood = b'x' * 300_000_000; time.sleep(60)", {})
    assert worker.run(len, "after") == 5


def test_it_follows_the_current_folder_and_imports_nothing_from_it(worker, tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    (tmp_path / "inner").mkdir()
    for folder in (tmp_path, tmp_path / "inner"):
        monkeypatch.chdir(folder)
        assert worker.run(Path("notes.txt").absolute) == folder / "notes.txt"


def test_it_starts_whatever_python_prints_and_wherever_it_stands(worker, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("print('Hello', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    assert worker.run(len, "works") == 5


def test_it_ends_with_a_program_that_is_killed():
    program = """import os, time; from leadrope.system.worker import Worker
worker = Worker(1e9); print(worker.run(os.getpid), flush=True); worker.run(time.sleep, 600)"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as owner:
        orphan = psutil.Process(int(owner.stdout.readline()))
        owner.kill()
    _, alive = psutil.wait_procs([orphan], timeout=30)
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in alive)
