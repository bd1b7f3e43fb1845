"""The commands that show what is there: `grammar`, `models` and `doctor`."""

import platform
from pathlib import Path
from typing import Annotated

from typer import Argument, Option


def grammar(
    file: Annotated[str, Argument(help="A JSON Schema, tools as JSON, a Python file of tools, or file.py:Name.")],
) -> None:
    """Print the GBNF for a schema, a class, or a call of some tools."""
    from leadrope.adapters.python_file import load_tools
    from leadrope.cli.grammar_of import grammar_of
    from leadrope.cli.user_files import load_schema

    compiled = grammar_of(load_tools(Path(file)) if file.lower().endswith(".py") else load_schema(file))
    for constraint in compiled.unenforced:
        print(f"# Checked after decoding: {' '.join(constraint.split())}")
    print(compiled.gbnf, end="")


def models() -> None:
    """List the models that have a name, best first."""
    from rich.console import Console
    from rich.table import Table

    from leadrope.models import on_disk
    from leadrope.models.catalogue import catalogue

    table = Table("Name", "GB", "On disk", "Note", box=None, pad_edge=False)
    for entry in catalogue().values():
        note = ". ".join(filter(None, ({"default": "The default", "test": "For tests"}.get(entry.role), entry.note)))
        table.add_row(entry.name, f"{entry.gigabytes:.1f}", "yes" if on_disk(entry) else "", note)
    Console().print(table)


def doctor(
    model: Annotated[str | None, Option("--model", "-m", help="The one to time. By default, the best on disk.")] = None,
) -> None:
    """Show the build, devices, threads and caches, and time a model that is on disk."""
    from importlib.metadata import version

    from huggingface_hub import constants, get_token

    from leadrope.backends.llama import machine, native
    from leadrope.backends.llama.sizing import GB
    from leadrope.models import on_disk, store
    from leadrope.models.catalogue import catalogue

    gpus = [f"{gpu.name} ({gpu.free_bytes / GB:.1f} of {gpu.total_bytes / GB:.1f} GB free)" for gpu in native.gpus()]
    present = [name for name, entry in catalogue().items() if on_disk(entry)]
    facts = {
        "leadrope": f"{version('leadrope')} on Python {platform.python_version()}, {platform.platform()}",
        "build": f"llama-cpp-python {native.VERSION}, llguidance {version('llguidance')}; {native.build_info()}",
        "devices": ", ".join(["CPU", *gpus]),
        "advice": machine.unused_gpu_advice(),
        "threads": machine.threads(),
        "memory": f"{machine.free_memory() / GB:.1f} GB usable",
        "cache": store.cache_folder(),
        "Hub cache": constants.HF_HUB_CACHE,
        "Hub token": "set" if get_token() else "not set (only gated and private models need one)",
        "models": ", ".join(present) or "none on disk",
    }
    for name, value in facts.items():
        if value:
            print(f"{name:10} {value}", flush=True)
    if model or present:
        print(f"{'speed':10} {_speed(model or present[0])}")
    else:
        print(f"{'speed':10} not measured: `leadrope pull` a model, or name one with `--model`")


def _speed(name: str) -> str:
    import leadrope

    numbers = " ".join(map(str, range(100, 150)))
    with leadrope.load(name, drafts=False) as model:
        model.complete("Hello", max_tokens=2)  # A GPU's first passes are slow.
        reading, writing = (model.complete(f"Go on counting: {numbers}", max_tokens=most).usage for most in (1, 32))
        return (
            f"{name} reads {reading.prompt_tokens / reading.seconds:,.0f} tokens a second and writes "
            f"{(writing.forward_passes + 1) / writing.seconds:,.0f} ({model.backend.placement})"
        )
