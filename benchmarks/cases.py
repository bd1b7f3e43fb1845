"""Turns the public data into files of cases for `leadrope eval`."""

import argparse
import gzip
import json
import random
from datetime import date
from pathlib import Path
from typing import Any

from computing import sales, sums

CATEGORIES = ("simple_python", "multiple", "parallel", "irrelevance")
FIELDS = {"article": "title, author, date:date", "product": "price:float, sku, availability:InStock|OutOfStock"}

Case = dict[str, Any]


def read(path: Path) -> list[Case]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def calls(data: Path, category: str) -> list[Case]:
    """As BFCL's checker does, it takes an argument that the label does not list for wrong."""

    def expected(case: Case, label: Case) -> Case:
        ((name, accepted),) = label.items()
        parameters = next(one for one in case["function"] if one["name"] == name)["parameters"]["properties"]
        return {"name": name, "arguments": dict.fromkeys(parameters) | _accepted(accepted)}

    return [
        {
            "kind": category,
            "question": "\n".join(message["content"] for message in case["question"][0]),
            "functions": case["function"],
            "calls": [expected(case, label) for label in case["ground_truth"]],
        }
        for case in read(data / "bfcl" / f"{category}.jsonl")
    ]


def _accepted(label: Any) -> Any:
    """Each key of an object has a list of right values, in which "" means that it may be left out."""
    if isinstance(label, dict):
        listed = {key: values if isinstance(values, list) else [values] for key, values in label.items()}
        return {key: {"any_of": [None if v == "" else _accepted(v) for v in values]} for key, values in listed.items()}
    return list(map(_accepted, label)) if isinstance(label, list) else label


def questions(data: Path) -> list[Case]:
    folder = (data / "research").resolve()
    return [case | {"docs": str(folder / "docs")} for case in read(folder / "questions.jsonl")]


def rows(data: Path, folder: Path) -> list[Case]:
    """The pages are unpacked into the folder."""
    cases = []
    for page in read(data / "pages" / "truth.jsonl"):
        (file := folder.resolve() / f"{page['id']}.html").write_bytes(
            gzip.decompress((data / "pages" / page["file"]).read_bytes())
        )
        names = [field.partition(":")[0] for field in FIELDS[page["kind"]].split(", ")]
        labels = {name: [label] if isinstance(label := page["truth"][name], str) else label for name in names}
        row = {name: {"any_of": list(map(float, one)) if name == "price" else one} for name, one in labels.items()}
        cases.append({"kind": page["kind"], "page": str(file), "fields": FIELDS[page["kind"]], "row": row})
    return cases


def _computed(pairs: list[tuple[str, object]], **tools: str) -> list[Case]:
    return [{"question": q, "answers": [str(a) if isinstance(a, date) else a], **tools} for q, a in pairs]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bfcl/, research/ and pages/")
    parser.add_argument("folder", type=Path, help="a new one, for the cases")
    parser.add_argument("--seed", type=int, default=0, help="for the numbers in the sums and the table")
    arguments = parser.parse_args()
    data, folder, draw = arguments.data, arguments.folder, random.Random(arguments.seed)
    (folder / "pages").mkdir(parents=True)
    files = {
        "calls": [case for category in CATEGORIES for case in calls(data, category)],
        "questions": questions(data),
        "rows": rows(data, folder / "pages"),
        "sums": _computed(sums(draw)),
        "table": _computed(sales(draw, folder / "sales.csv"), table="sales.csv"),
    }
    for name, cases in files.items():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(case)}\n" for case in cases))


if __name__ == "__main__":
    main()
