"""Questions on sums, dates and a table, each with the answer that a program works out."""

import csv
import math
import random
import statistics
from collections import Counter
from datetime import date, timedelta
from pathlib import Path

Questions = list[tuple[str, object]]


def sums(draw: random.Random) -> Questions:
    a, b, c, n = draw.randint(1000, 9999), draw.randint(101, 999), draw.randint(11, 49), draw.randint(11, 19)
    day = date(2021, 1, 1) + timedelta(draw.randint(0, 1500))
    later, values = day + timedelta(b), draw.sample(range(10, 99), 6)
    return [
        (f"What is {a} times {b}?", a * b),
        (f"What is {c}% of {a}?", c * a / 100),
        (f"What is {c} to the power of 5?", c**5),
        (f"What is the square root of {a}, rounded to two decimals?", round(math.sqrt(a), 2)),
        (f"What is the remainder when {a * b + 7} is divided by {c}?", (a * b + 7) % c),
        (f"What is the sum of all the whole numbers from 1 to {b}?", b * (b + 1) // 2),
        (f"What is the average of {', '.join(map(str, values))}?", statistics.mean(values)),
        (f"What is the factorial of {n}?", math.factorial(n)),
        (f"What is the greatest common divisor of {a * 6} and {b * 4}?", math.gcd(a * 6, b * 4)),
        (f"I buy {n} tickets at ${c}.50 each and pay with $1000. How much change do I get?", 1000 - n * (c + 0.5)),
        (f"What will ${a} grow to after {n} years at 4% interest, compounded yearly?", a * 1.04**n),
        (f"Convert {c + 60} degrees Fahrenheit to Celsius.", (c + 28) * 5 / 9),
        (f"How many seconds are there in {n} days and {c % 20 + 2} hours?", n * 86400 + (c % 20 + 2) * 3600),
        (
            f"How many days are there between {day:%B} {day.day}, {day.year} and {later:%B} {later.day}, {later.year}?",
            b,
        ),
        (f"On which day of the week did {day.day} {day:%B %Y} fall?", f"{day:%A}"),
        (f"What is the date {b} days after {day}?", later),
        (f"What was the date {n} weeks before {day.day} {day:%B %Y}?", day - timedelta(weeks=n)),
        (f"Which day of the year is {later:%B} {later.day}, {later.year}?", later.timetuple().tm_yday),
        (f"How many days had passed from {day} to {later + timedelta(c)}?", b + c),
        (
            f"What day of the week will it be {c} days after {later:%B} {later.day}, {later.year}?",
            f"{later + timedelta(c):%A}",
        ),
    ]


def sales(draw: random.Random, path: Path) -> Questions:
    prices = {"Lantern": 24.5, "Rope": 8.25, "Anchor": 112.0, "Compass": 31.9, "Oilskin": 79.0}
    rows = [
        {
            "Order ID": 1000 + number,
            "Order Date": date(2024, 1, 1) + timedelta(draw.randint(0, 365)),
            "Region": draw.choice(["North", "South", "East", "West"]),
            "Salesperson": draw.choice(["Ida", "Tomasz", "Aiko", "Kwame", "Noor", "Priya"]),
            "Product": (product := draw.choice(list(prices))),
            "Units": (units := draw.randint(1, 40)),
            "Unit Price": prices[product],
            "Revenue": round(units * prices[product], 2),
        }
        for number in range(300)
    ]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)

    def of(column: str, **wanted: str) -> list:
        return [row[column] for row in rows if all(row[key] == value for key, value in wanted.items())]

    def ranked(group: str, column: str) -> list:
        return sorted(set(of(group)), key=lambda name: sum(of(column, **{group: name})))

    return [
        ("How many orders are there?", len(rows)),
        ("What is the total revenue?", sum(of("Revenue"))),
        ("What is the average number of units per order?", statistics.mean(of("Units"))),
        ("What is the largest revenue of a single order?", max(of("Revenue"))),
        ("How many different products are there?", len(prices)),
        ("What is the total revenue in the North region?", sum(of("Revenue", Region="North"))),
        ("How many lanterns were sold?", sum(of("Units", Product="Lantern"))),
        ("How many orders did Aiko take?", len(of("Units", Salesperson="Aiko"))),
        ("Which region had the highest total revenue?", ranked("Region", "Revenue")[-1]),
        ("Which product sold the fewest units?", ranked("Product", "Units")[0]),
        ("Who is the best salesperson by revenue?", ranked("Salesperson", "Revenue")[-1]),
        ("How many orders were for more than 30 units?", sum(units > 30 for units in of("Units"))),
        ("What was the revenue in March 2024?", sum(r["Revenue"] for r in rows if r["Order Date"].month == 3)),
        ("When was the first order placed?", min(of("Order Date"))),
        ("How many units of rope were sold in the West?", sum(of("Units", Product="Rope", Region="West"))),
        ("What is the unit price of a compass?", prices["Compass"]),
        ("What is Noor's average revenue per order?", statistics.mean(of("Revenue", Salesperson="Noor"))),
        ("Which salesperson handled order 1042?", rows[42]["Salesperson"]),
        ("Which region has the most orders?", Counter(of("Region")).most_common(1)[0][0]),
        ("How many orders were placed after 30 September 2024?", sum(d > date(2024, 9, 30) for d in of("Order Date"))),
    ]
