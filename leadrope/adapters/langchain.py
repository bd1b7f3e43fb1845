"""LangChain's tools."""

from typing import Any

from leadrope.tool import Tool


def from_langchain(tool: Any) -> Tool:
    """Its `return_direct` is our `final`."""
    from langchain_core.utils.function_calling import convert_to_openai_tool

    definition = convert_to_openai_tool(tool)["function"]
    is_async_only = getattr(tool, "func", True) is None
    parameters = definition["parameters"]
    if "__arg1" in parameters.get("properties", ()):  # Its name for the one string of a tool that has no schema.
        parameters = {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]}

    def call(**arguments: Any) -> Any:
        return tool.ainvoke(arguments) if is_async_only else tool.invoke(arguments)

    return Tool(call, name=tool.name, description=tool.description, parameters=parameters, final=tool.return_direct)
