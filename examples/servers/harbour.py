"""An MCP server on standard input and output."""

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("harbour")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))  # Unmarked, it would need approval.
def berth_of(ship: str) -> str:
    """Find the berth at which a ship lies."""
    return f"The {ship} lies at berth {len(ship)}."


if __name__ == "__main__":
    server.run()
