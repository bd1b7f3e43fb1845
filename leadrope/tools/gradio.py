"""A Gradio app or Space as a tool."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from leadrope.adapters.media import check_shared
from leadrope.errors import DefinitionError, SourceError
from leadrope.grammars.schema.document import Schema
from leadrope.messages import Context, File
from leadrope.system.extras import require
from leadrope.system.networks import check_proxy
from leadrope.tool import Tool

_FILE = {"type": "string", "description": "the path of a file"}


def gradio_tool(
    app: str, *, name: str = "", description: str = "", endpoint: str = "", token: str | None = None, **fixed: Any
) -> Tool:
    """One endpoint of an app. The files that it returns are saved.

    Args:
        app: An address, or a Space's `owner/name`.
        name: By default the endpoint's, as is the description.
        endpoint: Needed if the app has several.
        token: For a private Space. The Hub's saved token is sent only to a Space that is given by name.
        fixed: Arguments that the model neither sees nor chooses.
    """
    require("gradio", "gradio_client")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # The client's own argument does not stop its telemetry.
    from gradio_client import Client, handle_file
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The Hub's client makes the headers, even for an app elsewhere.

    downloads = TemporaryDirectory(prefix="leadrope-")
    secret: Any = token or (False if "://" in app else None)
    try:
        if "://" in app:
            check_proxy(app, has_key=bool(token))
        client = Client(app, token=secret, verbose=False, analytics_enabled=False, download_files=downloads.name)
        api: Any = client.view_api(print_info=False, return_format="dict")
    except Exception as error:
        raise SourceError(f"Cannot use the Gradio app `{app}`: {error}") from None
    endpoints = api["named_endpoints"]
    path = f"/{endpoint.lstrip('/')}" if endpoint else next(iter(endpoints)) if len(endpoints) == 1 else ""
    if path not in endpoints:
        raise DefinitionError(f"Say which `endpoint` of `{app}` is meant. It has: {', '.join(endpoints)}.")
    parameters = {one["parameter_name"]: one for one in endpoints[path]["parameters"]}
    if unknown := fixed.keys() - parameters.keys():
        raise DefinitionError(f"`{path}` has no parameter `{min(unknown)}`. It has: {', '.join(parameters)}.")
    offered = {key: one for key, one in parameters.items() if key not in fixed}
    kinds = {key: _inlined(one["type"], one["type"].get("$defs", {})) for key, one in offered.items()}

    def fetched(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: fetched(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [fetched(item) for item in value]
        is_file = isinstance(value, str) and Path(os.path.normpath(value)).is_relative_to(
            Path(downloads.name).resolve()
        )
        return File(Path(value).read_bytes(), Path(value).suffix) if is_file else value

    def call(context: Context, /, **arguments: Any) -> Any:
        for key, value in arguments.items():
            if "gradio.FileData" in str(value):  # The client would upload the file that such an object names.
                raise SourceError(f"`{key}` cannot hold a `gradio.FileData` object.")
            arguments[key] = _with_files(value, kinds[key], lambda one: handle_file(check_shared(one, context)))
        return fetched(client.predict(api_name=path, **fixed, **arguments))

    schema = {
        "type": "object",
        "properties": {key: _described(kinds[key], one) for key, one in offered.items()},
        "required": [key for key, one in offered.items() if not one["parameter_has_default"]],
    }
    description = description or endpoints[path].get("description") or ""
    return Tool(call, name=name or re.sub(r"\W", "_", path[1:]), description=description, parameters=schema)


def _inlined(schema: Any, definitions: Schema) -> Any:
    """Without references, which point into the parameter's own schema, and with `_FILE` for each file."""
    if isinstance(schema, list):
        return [_inlined(one, definitions) for one in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(reference := schema.get("$ref"), str):  # One that refers to itself admits anything there.
        name, others = reference.rpartition("/")[2], dict(definitions)
        return _inlined(others.pop(name, {}), others)
    if {"path", "meta"} <= set(schema.get("properties", ())):
        return _FILE
    return {key: _inlined(value, definitions) for key, value in schema.items() if key != "$defs"}


def _with_files(value: Any, schema: Any, upload: Callable[[str], Any]) -> Any:
    if not isinstance(schema, dict):
        return value
    if isinstance(value, list):
        return [_with_files(item, schema.get("items"), upload) for item in value]
    if isinstance(value, dict):
        return {key: _with_files(item, schema.get("properties", {}).get(key), upload) for key, item in value.items()}
    return upload(value) if isinstance(value, str) and _FILE in (schema, *schema.get("anyOf", ())) else value


def _described(kind: Schema, parameter: dict[str, Any]) -> Schema:
    schema = {key: value for key, value in kind.items() if key != "title" and value != {}}
    # Gradio labels a component that has none `parameter_7`.
    is_idle = re.fullmatch(rf"parameter_\d+|{re.escape(parameter['parameter_name'])}", parameter["label"].lower())
    notes = ": ".join(filter(None, ("" if is_idle else parameter["label"], schema.get("description"))))
    return schema | ({"description": notes} if notes else {})
