import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";

import * as catalogue from "../../typescript-shared/catalogue.js";
import { SEVERITIES } from "../../typescript-shared/log.js";

export function createServer(failingTool: boolean): McpServer {
  const { searchIncidents, openIncident, resolveIncident, checkDatabase, openIncidents, postmortem } = catalogue;
  const server = new McpServer(catalogue.identity);
  server.registerTool(
    "search_incidents",
    { ...searchIncidents.about, inputSchema: { query: z.string() } },
    searchIncidents.call,
  );
  server.registerTool(
    "open_incident",
    { ...openIncident.about, inputSchema: { title: z.string(), severity: z.enum(SEVERITIES) } },
    openIncident.call,
  );
  server.registerTool(
    "resolve_incident",
    { ...resolveIncident.about, inputSchema: { id: z.string(), cause: z.string() } },
    resolveIncident.call,
  );
  if (failingTool) server.registerTool("check_database", checkDatabase.about, checkDatabase.call);
  server.registerResource("open_incidents", openIncidents.uri, openIncidents.about, openIncidents.read);
  server.registerPrompt("postmortem", { ...postmortem.about, argsSchema: { id: z.string() } }, postmortem.get);
  return server;
}
