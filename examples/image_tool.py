"""Improves a prompt, and then gives it to a Gradio app that paints. `IMAGE_APP` is a Space's name, or an address."""

import os

import leadrope
from leadrope.tools import gradio_tool

paint = gradio_tool(os.environ["IMAGE_APP"], name="paint", description="Paint a picture from a prompt.")

with leadrope.load("smollm2") as model:
    better = model.complete("Rewrite as one vivid sentence for a painter: a rabbit in a space suit", max_tokens=50)
    run = leadrope.Agent(model, [paint]).run(f"Paint this: {better.value}")
print(better.value, run.files)
