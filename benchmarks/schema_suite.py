"""The JSON Schema Test Suite: what becomes of each test, by keyword."""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from leadrope import LeadropeError, grammars
from leadrope.grammars.schema.document import SchemaDocument

OUTCOMES = ("by the grammar", "checked afterwards", "spelt otherwise", "refused", "wrong")


def outcomes(file: Path) -> Iterator[str]:
    for group in json.loads(file.read_bytes()):
        try:
            grammar, document = grammars.from_schema(group["schema"]), SchemaDocument(group["schema"])
        except LeadropeError:
            yield from ["refused"] * len(group["tests"])
            continue
        for test in group["tests"]:
            accepted = grammar.accepts(json.dumps(test["data"], ensure_ascii=False))
            if accepted == test["valid"]:
                yield "by the grammar"
            elif test["valid"]:  # Keys in another order, 1.0 for 1, or a format that we enforce.
                yield "spelt otherwise"
            else:
                yield "checked afterwards" if grammar.unenforced and document.problem(test["data"]) else "wrong"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds json-schema-suite/")
    total: Counter[str] = Counter()
    print("| File |", " | ".join(OUTCOMES), "|")
    for file in sorted((parser.parse_args().data / "json-schema-suite").glob("*.json")):
        counts = Counter(outcomes(file))
        total += counts
        print(f"| {file.stem} |", " | ".join(str(counts[outcome]) for outcome in OUTCOMES), "|")
    print("| all |", " | ".join(str(total[outcome]) for outcome in OUTCOMES), "|")


if __name__ == "__main__":
    main()
