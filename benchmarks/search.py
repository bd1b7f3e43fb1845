"""Search alone, with no language model: how its time and memory grow with a folder of made-up notes."""

import argparse
import os
import random
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from leadrope.retrieval.ranking import helpers
from leadrope.text.sentences import sentences_of
from leadrope.tools import Documents


def measure(folder: Path, sentences: list[str], count: int) -> str:
    chance, process = random.Random(count), psutil.Process()
    for number in range(count):
        (folder / f"{number}.md").write_text("".join(chance.sample(sentences, 2)), encoding="utf-8")
    before, started = process.memory_info().rss, time.perf_counter()
    Documents(folder, rerank=False)
    worded = time.perf_counter()
    (documents := Documents(folder)).finish_indexing()
    embedded, seconds = time.perf_counter(), []
    for sentence in chance.sample(sentences, 20):
        asked = time.perf_counter()
        documents.search(" ".join(sentence.split()[:9]) + "?")
        seconds.append(time.perf_counter() - asked)
    grown = process.memory_info().rss - before
    return (
        f"{count:,} notes: words in {worded - started:.1f} s, meaning in {embedded - worded:.0f} s; a search takes "
        f"{statistics.median(seconds):.2f} s, at most {max(seconds):.2f}; {grown / 1e6:.0f} MB more"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds research/")
    files = sorted((parser.parse_args().data / "research" / "docs").iterdir())
    sentences = [one for file in files for one in sentences_of(file.read_text(encoding="utf-8")) if len(one) > 60]
    helpers()
    print(f"With the encoders: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
    for count in (2000, 20_000):
        with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as folder:
            os.environ["LEADROPE_CACHE"] = cache
            print(measure(Path(folder), sentences, count), flush=True)


if __name__ == "__main__":
    main()
