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

JOB = """
import sys
from leadrope.collect import collect
if sys.argv[3] == "oracle":  # The tests' stand-in for a model, which reads `Name: value` lines.
    sys.path.append(sys.argv[4])
    from oracle import oracle
model = oracle() if sys.argv[3] == "oracle" else sys.argv[3]
collect(sys.argv[1], "title, price:float, sku", output=sys.argv[2], model=model, delay=0, progress=False)
"""
SUPPORT = Path(__file__).parents[1] / "tests" / "support"


def page(number: int) -> bytes:
    prose = f"<p>Part {number} is made of brass, and fits most boats that were built after the war.</p>" * 20
    return f"<h1>Part {number}</h1><p>Price: ${number}.50</p><p>SKU: P-{number}</p>{prose}".encode()


def start(site: str, count: int, output: Path, model: str = "oracle") -> subprocess.Popen[bytes]:
    listed = output.with_name("urls.txt")
    listed.write_text("".join(f"{site}/{number}\n" for number in range(count)))
    return subprocess.Popen([sys.executable, "-c", JOB, listed, output, model, SUPPORT])


def prices(output: Path) -> Counter[float]:
    with output.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file) if output.suffix == ".csv" else (json.loads(line)["data"] for line in file)
        return Counter(float(row["price"]) for row in rows)


def kill(site: str, output: Path, times: int, count: int = 4000) -> None:
    moments, killed = random.Random(1), 0
    for number in range(times):
        if number % 2:  # So that it must learn again.
            output.with_name(f"{output.name}.rules").unlink(missing_ok=True)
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


def watch(site: str, output: Path, count: int, model: str) -> None:
    job, peak, started = start(site, count, output, model), 0, time.perf_counter()
    process, learnt = psutil.Process(job.pid), None
    while job.poll() is None:
        peak = max(peak, process.memory_info().rss)
        learnt = learnt or (output.exists() and output.stat().st_size and time.perf_counter())
        time.sleep(0.05)
    right = len(prices(output).keys() & {number + 0.5 for number in range(count)})
    rate = count / (time.perf_counter() - learnt)
    print(f"{right:,} of {count:,} right; peak {peak / 1e6:.0f} MB; {learnt - started:.0f} s, then {rate:.0f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--model", default="oracle", help="for the long jobs")
    parser.add_argument("--pages", type=int, nargs="*", default=[2000, 20_000])
    arguments = parser.parse_args()
    with serving(page) as site, tempfile.TemporaryDirectory() as folder:
        for name in ("killed.jsonl", "killed.csv") if arguments.kills else ():
            kill(site, Path(folder, name), arguments.kills)
        for count in arguments.pages:
            watch(site, Path(folder, f"{count}.jsonl"), count, arguments.model)


if __name__ == "__main__":
    main()
