"""Answers a form, follows progress and cancels a call, as client.mjs does."""

import sys

import anyio
from mcp import Client, StdioServerParameters, types


async def choose(context, params):
    return types.ElicitResult(action="accept", content={"colour": "red"})


async def follow(progress, total, message):
    pass


async def main(era, command, *args):
    server = StdioServerParameters(command=command, args=list(args)) if args else command
    mode = "auto" if era == "modern" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=choose) as client:
        cursor = (await client.list_tools()).next_cursor
        while cursor:
            cursor = (await client.list_tools(cursor=cursor)).next_cursor
        print((await client.call_tool("choose_colour")).content[0].text)
        with anyio.move_on_after(0.5) as scope:
            await client.call_tool("wait")
        print("cancelled" if scope.cancelled_caught else "answered")
        await client.call_tool("check_index", progress_callback=follow)


anyio.run(main, *sys.argv[1:])
