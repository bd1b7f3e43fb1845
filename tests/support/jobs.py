"""What the tests of `collect` share."""

import csv
import errno
import json
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

from leadrope.system.disk import append_whole

FIELDS = "title, price:float"


def product(number, more=""):
    return f"<h1>Part {number}</h1><p>Price: ${number}.50</p>{more}"


def lines(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def table(name="out.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(rows, encoding="cp1252", separator=";"):
    """As Excel does in much of Europe."""
    with Path("out.csv").open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=separator)
        writer.writeheader()
        writer.writerows(row | {"price": row["price"].rstrip("0").replace(".", ",")} for row in rows)


def titles(name="out.jsonl"):
    return sorted(row["data"]["title"] if row["data"] else row["error"] for row in lines(name))


def parts(*numbers):
    return [f"Part {number}" for number in numbers]


def fetched(site):
    paths, site.requests[:] = sorted(request.path for request in site.requests if request.path != "/robots.txt"), []
    return paths


def shop(body, language="en"):
    menu = "".join(f'<li><a href="/{n}">Ropes {n}</a></li>' for n in range(40))
    footer = "<footer>Free delivery over $50</footer>"
    return f'<html lang="{language}"><title>Shop</title><nav><ul>{menu}</ul></nav>{body}{footer}</html>'


@contextmanager
def disk_full_for(file, after=0):
    """Writes to the job's `job`, `rules` or `pages` fail, once this many have gone through."""
    target, real = {
        "job": ("leadrope.collect.journal.append_whole", append_whole),
        "rules": ("pathlib.Path.write_text", Path.write_text),
        "pages": ("pathlib.Path.write_bytes", Path.write_bytes),
    }[file]
    writes = count()

    def write(where, data, **options):
        if next(writes) < after:
            return real(where, data, **options)
        real(where, data[:0], **options)
        raise OSError(errno.ENOSPC, "No space left on device")

    with patch(target, write):
        yield
