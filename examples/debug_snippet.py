"""The agent mends a snippet, runs its own version in the sandbox, and returns code that has run."""

import leadrope
from leadrope.tools import Python

TASK = """Fix this code:
list = [0, 1, 2]
for i in range(4): print(list(i))"""

with leadrope.load("smollm2") as model:
    print(leadrope.Agent(model, [Python()]).run(TASK).answer)
