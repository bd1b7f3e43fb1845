"""A web researcher on Phi-3, with every layer on the GPU if there is one."""

import leadrope
from leadrope.tools import Web

with leadrope.load("phi-3-mini", n_gpu_layers=-1) as model:
    run = leadrope.Agent(model, [Web()]).run("When did the Øresund Bridge open?")
print(run.markdown())
