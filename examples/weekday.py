"""A search finds a date, and a function does what a small model cannot: name its weekday."""

import datetime

import leadrope
from leadrope.tools import Web


def weekday(day: datetime.date) -> str:
    """Name the day of the week on which a date falls."""
    return f"{day:%A}"


with leadrope.load("smollm2") as model:
    run = leadrope.Agent(model, [Web(), weekday]).run("On which weekday was Ada Lovelace born?")
print(run.markdown())
