"""A question of two hops: the model splits it, and each part is searched for."""

import leadrope
from leadrope.tools import Web

with leadrope.load("smollm2") as model:
    agent = leadrope.Agent(model, [Web()], strategy="self-ask")
    run = agent.run("In which city was the architect of the Sydney Opera House born?")
for step in run.steps[:-1]:
    print(step.tool, step.arguments)
print(run.markdown())
