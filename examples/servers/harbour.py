"""An MCP server on standard input and output."""

from mcp.server import MCPServer

server = MCPServer("harbour")


@server.tool()
def berth_of(ship: str) -> str:
    """Find the berth at which a ship lies."""
    return f"The {ship} lies at berth {len(ship)}."


if __name__ == "__main__":
    server.run()
