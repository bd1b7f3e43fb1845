"""Kills a `collect` job at random moments, and watches the memory of a long one."""

import argparse
import csv
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from loopback import serving

# Every field has its label on the page, so the scripted model is never asked.
JOB = """
import sys
from leadrope.collect import collect
from leadrope.testing import ScriptedModel
collect(sys.argv[1], "title, price:float, sku", output=sys.argv[2], model=ScriptedModel(), delay=0, progress=False)
"""


def page(number: int) -> bytes:
    prose = f"<p>Part {number} is made of brass, and fits most boats that were built after the war.</p>" * 20
    return f"<h1>Part {number}</h1><p>Price: ${number}.50</p><p>SKU: P-{number}</p>{prose}".encode()


def start(site: str, count: int, output: Path) -> subprocess.Popen[bytes]:
    listed = output.with_name("urls.txt")
    listed.write_text("".join(f"{site}/{number}\n" for number in range(count)))
    return subprocess.Popen([sys.executable, "-c", JOB, listed, output])


def prices(output: Path) -> Counter[float]:
    with output.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file) if output.suffix == ".csv" else (json.loads(line)["data"] for line in file)
        return Counter(float(row["price"]) for row in rows)


def kill(site: str, output: Path, times: int, count: int = 4000) -> None:
    moments, killed = random.Random(1), 0
    for _ in range(times):
        job = start(site, count, output)
        time.sleep(moments.uniform(0.5, 3.5))
        killed += job.poll() is None
        job.kill()
        job.wait()
    start(site, count, output).wait()
    found, wanted = prices(output), Counter(number + 0.5 for number in range(count))
    print(
        f"{output.name}: {killed} kills; {(wanted - found).total()} lost, {(found - wanted).total()} repeated",
        flush=True,
    )


def watch(site: str, output: Path, count: int) -> None:
    job, peak, started = start(site, count, output), 0, time.perf_counter()
    process = psutil.Process(job.pid)
    while job.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.05)
    seconds = time.perf_counter() - started
    print(f"{prices(output).total():,} pages: peak {peak / 1e6:.0f} MB, {seconds:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    with serving(page) as site, tempfile.TemporaryDirectory() as folder:
        for name in ("killed.jsonl", "killed.csv"):
            kill(site, Path(folder, name), arguments.kills)
        for count in (2000, 20_000):
            watch(site, Path(folder, f"{count}.jsonl"), count)


if __name__ == "__main__":
    main()
