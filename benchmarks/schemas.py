"""Real-world schemas: how many the grammar alone gets right, and how fast it compiles and masks."""

import argparse
import json
import statistics
import time
from pathlib import Path

from leadrope import LeadropeError, grammars
from leadrope.models import resolve
from verdicts import Judge


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds schemas/schemas.jsonl")
    parser.add_argument("--model", default="smollm2-135m", help="whose vocabulary to use")
    arguments = parser.parse_args()
    judge = Judge(resolve(arguments.model))
    with (arguments.data / "schemas" / "schemas.jsonl").open(encoding="utf-8") as lines:
        records = [json.loads(line) for line in lines]

    passed, disagreements, compile_seconds = 0, 0, []
    for record in records:
        started = time.perf_counter()
        try:
            grammar = grammars.from_schema(record["schema"])
        except LeadropeError as error:
            print(f"{record['id']}: refused: {error}")
            continue
        _ = grammar.gbnf, grammar.lark
        compile_seconds.append(time.perf_counter() - started)

        faults = set()
        for test in record["tests"]:
            text = json.dumps(test["data"], ensure_ascii=False)
            verdicts = {grammar.accepts(text), judge.llguidance(grammar, text), judge.llama_cpp(grammar, text)}
            disagreements += len(verdicts) > 1
            if verdicts != {test["valid"]}:
                faults.add("rejects a valid value" if test["valid"] else "accepts an invalid value")
        passed += not faults
        if faults:
            print(f"{record['id']}: {'; '.join(sorted(faults))}. Checked afterwards: {grammar.unenforced[:1]}")

    print(f"\n{passed} of {len(records)} pass; the three matchers disagree on {disagreements} instances")
    for name, seconds in (("compile and print", compile_seconds), ("mask", judge.mask_seconds)):
        percentiles = statistics.quantiles(seconds, n=100)
        print(f"{name}: median {percentiles[49] * 1e3:.3f} ms, 99th percentile {percentiles[98] * 1e3:.1f} ms")


if __name__ == "__main__":
    main()
