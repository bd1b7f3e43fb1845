"""The tools of an MCP server, which is started for the run."""

import sys

import leadrope
from leadrope.tools import MCP

with MCP([sys.executable, "examples/servers/harbour.py"]) as harbour, leadrope.load("smollm2") as model:
    print(leadrope.Agent(model, [harbour]).run("At which berth is the ship Aurora?").answer)
