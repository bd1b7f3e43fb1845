"""A tool of your own, which asks the Hugging Face Hub. It is final: its result is the answer."""

import os
from typing import Literal

from huggingface_hub import HfApi

import leadrope


def most_downloaded(task: Literal["text-classification", "text-generation", "text-to-image", "translation"]) -> str:
    """Find the most downloaded model for a task on the Hugging Face Hub."""
    models = HfApi(os.environ.get("HF_ENDPOINT")).list_models(pipeline_tag=task, sort="downloads", limit=1)
    return next(iter(models)).id


with leadrope.load("smollm2") as model:
    agent = leadrope.Agent(model, [leadrope.Tool(most_downloaded, final=True)])
    print(agent.run("Which model is downloaded most for the task text-to-image?").answer)
