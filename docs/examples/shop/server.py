"""A server that wraps the REST API at SHOP_URL. It needs the package `mcp`."""

import os
from typing import Annotated
from urllib.request import urlopen

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

server = MCPServer("shop", version="1.0.0")


@server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)
def get_order(number: Annotated[int, Field(description="The order's number.")]) -> str:
    """Gets one order of the shop, with its item and its state."""
    try:
        with urlopen(f"{os.environ['SHOP_URL']}/orders/{number}.json", timeout=3) as response:
            return str(response.read().decode())
    except OSError as error:
        raise ToolError(f"The shop did not give order {number}. Check the number, or try again later.") from error


server.run()
