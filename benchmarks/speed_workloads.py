"""What the speed benchmark asks for, and how each answer is judged."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

import cases as public
from leadrope import ToolCall
from leadrope.evaluation import scoring
from leadrope.evaluation.cases import ExpectedCall

SYSTEM = "Extract the order from the message."
TOGETHER = 8

# The arguments of a contender's method, and the test of its result.
Case = tuple[tuple[Any, ...], Callable[[Any], bool]]


@dataclass(frozen=True)
class Workload:
    title: str
    method: str
    rounds: list[list[Case]]
    """The cases of a round are given at once. The first round fills the caches, and does not count."""


class Order(BaseModel):
    """An order."""

    customer: str
    email: str
    product: str
    quantity: int
    city: str
    is_gift: bool


def records(count: int, at_once: int) -> Workload:
    cases = _orders(random.Random(at_once))
    rounds = [list(islice(cases, at_once)) for _ in range(1 + count // at_once)]
    return Workload(f"Records, {at_once} at once" if at_once > 1 else "Records", "record", rounds)


def _orders(draw: random.Random) -> Iterator[Case]:
    while True:
        first = draw.choice(["Ida", "Tomasz", "Aiko", "Marisol", "Kwame", "Henrik", "Priya", "Noor"])
        last = draw.choice(["Berg", "Kowalski", "Tanaka", "Fuentes", "Mensah", "Lindqvist", "Raman", "Haddad"])
        order = Order(
            customer=f"{first} {last}",
            email=f"{first}.{last}@example.org".lower(),
            product=draw.choice(["Brass Storm Lantern", "Braided Mooring Rope", "Folding Anchor", "Oilskin Jacket"]),
            quantity=draw.randint(2, 40),
            city=draw.choice(["Bergen", "Gdansk", "Yokohama", "Valparaiso", "Cape Town", "Saint-Malo"]),
            is_gift=draw.random() < 0.5,
        )
        wish = "It is a gift, so please wrap it." if order.is_gift else "It is not a gift."
        text = (
            f"Hello, this is {order.customer}. Please send {order.quantity} of the {order.product} to our office in "
            f"{order.city}. {wish} You can reach me at {order.email} on weekdays."
        )
        yield (text,), order.model_dump().__eq__


def calls(data: Path, count: int) -> Workload:
    """BFCL's categories in turn."""

    def is_right(case: public.Case, made: list[ToolCall]) -> bool:
        return scoring.are_the_calls(made, list(map(ExpectedCall.model_validate, case["calls"])))

    cases = chain.from_iterable(zip(*(public.calls(data, category) for category in public.CATEGORIES), strict=True))
    rounds = [[((one["functions"], one["question"]), partial(is_right, one))] for one in islice(cases, count + 1)]
    return Workload("Tool calls", "calls", rounds)


BOXES = ["red", "oak", "tin", "blue", "ash", "wax", "gold"]


def open_box(name: str) -> str:
    """Open a box, and read the note in it.

    Args:
        name: The name of the box.
    """
    return f"Now open the box named {BOXES[(BOXES.index(name) + 1) % len(BOXES)]}."


def runs(count: int) -> Workload:
    """Four calls, each with the argument that the last one gave, and then the answer."""

    def case(start: int) -> Case:
        task = f"Open the box named {BOXES[start % len(BOXES)]}, and follow the notes. What is the last box?"
        return (open_box, task), lambda answer: BOXES[(start + 4) % len(BOXES)] in str(answer)

    return Workload("Five-step runs", "run", [[case(start)] for start in range(count + 1)])
