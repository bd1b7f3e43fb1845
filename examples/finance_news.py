"""A briefing from the news of one site. Results and pages from any other are never read."""

import leadrope
from leadrope.tools import Web

with leadrope.load("smollm2") as model:
    agent = leadrope.Agent(model, [Web(site="apnews.com", news=True)], instructions="You report financial news.")
    run = agent.run("Summarise the news on interest rates.")
print(run.markdown())
