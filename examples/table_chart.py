"""A question and a chart from a CSV file."""

import leadrope
from leadrope.tools import Tables

with leadrope.load("smollm2") as model:
    agent = leadrope.Agent(model, [Tables("examples/sales.csv")])
    print(agent.run("Which region has the highest revenue?").answer)
    print(agent.run("Draw a bar chart of the total revenue by product.").files)
