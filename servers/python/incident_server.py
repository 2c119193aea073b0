"""An MCP server that keeps an incident log in memory. It uses stdio unless --http is given."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from incident_log import Incident, Log, RefusalError, Severity, Summary

NAME = "mcpbench-incidents"
VERSION = "0.1.0"
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)


@contextmanager
def refusals_shown() -> Iterator[None]:
    """The SDK shows the model the text of a ToolError, and of no other exception."""
    try:
        yield
    except RefusalError as refusal:
        raise ToolError(str(refusal)) from refusal


def offer(server: MCPServer, log: Log) -> None:
    """The handlers are coroutines, so they run one at a time and the log needs no lock."""

    @server.tool(annotations=READS)
    async def search_incidents(query: str) -> list[Incident]:
        """Find incidents whose id, title or cause contains the query. Returns the newest 20."""
        return log.search(query)

    @server.tool(annotations=ToolAnnotations(destructive_hint=False, open_world_hint=False))
    async def open_incident(title: str, severity: Severity) -> Incident:
        """Open an incident and return its id. sev1 is the most severe."""
        with refusals_shown():
            return log.open(title, severity)

    @server.tool(annotations=ToolAnnotations(idempotent_hint=True, open_world_hint=False))
    async def resolve_incident(id: str, cause: str) -> Incident:
        """Close an incident for good by its id, such as INC-3, and record the cause."""
        with refusals_shown():
            return log.resolve(id, cause)

    @server.resource("incidents://open", mime_type="application/json")
    async def open_incidents() -> list[Summary]:
        """The incidents that are still open."""
        return log.still_open()

    @server.prompt()
    async def postmortem(id: str) -> str:
        """Draft the postmortem of an incident."""
        return (
            f"Look up incident {id} with search_incidents, "
            "then write a blameless postmortem: impact, cause and next steps."
        )


async def check_database() -> str:
    """Check that the incident database answers."""
    # No such database exists, and nothing connects to it.
    raise ConnectionError(
        'connection to server at "10.20.3.7", port 5432 failed: '
        'FATAL: password authentication failed for user "incidents_rw" '
        '(host=10.20.3.7:5432 database "incidents_prod")'
    )


def protected_server(issuer: str, url: str) -> MCPServer:
    # Imported here so that a stdio start does not load the verifier.
    from incident_auth import JwtVerifier

    settings = AuthSettings.model_validate(
        {"issuer_url": issuer, "resource_server_url": url, "required_scopes": ["incidents:read", "incidents:write"]}
    )
    return MCPServer(NAME, version=VERSION, auth=settings, token_verifier=JwtVerifier(issuer, url))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--http", metavar="IP:PORT", help="serve Streamable HTTP at http://IP:PORT/mcp")
    parser.add_argument("--issuer", metavar="URL", help="require access tokens from this OAuth issuer")
    parser.add_argument("--failing-tool", action="store_true", help="add a tool that fails with made-up internals")
    parser.add_argument("--stray-line", action="store_true", help="print one line of plain text on stdout")
    options = parser.parse_args()
    if options.issuer is not None and options.http is None:
        parser.error("--issuer needs --http")

    if options.stray_line:
        print("incident server starting")
    if options.issuer is None:
        server = MCPServer(NAME, version=VERSION)
    else:
        server = protected_server(options.issuer, f"http://{options.http}/mcp")
    offer(server, Log())
    if options.failing_tool:
        server.add_tool(check_database, annotations=READS)

    if options.http is None:
        server.run()
    else:
        host, _, port = options.http.rpartition(":")
        server.run("streamable-http", host=host.strip("[]"), port=int(port))


if __name__ == "__main__":
    main()
