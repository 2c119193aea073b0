import { InvalidTokenError } from "@modelcontextprotocol/sdk/server/auth/errors.js";
import { requireBearerAuth } from "@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js";
import { createMcpExpressApp } from "@modelcontextprotocol/sdk/server/express.js";
import type { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";

import type { Endpoint } from "../../typescript-shared/options.js";
import { METADATA_PATH, resourceServer } from "../../typescript-shared/resource-server.js";

export function serveHttp(factory: () => McpServer, endpoint: Endpoint, issuer?: string): void {
  const app = createMcpExpressApp({ host: endpoint.host });
  if (issuer !== undefined) {
    const oauth = resourceServer(issuer, endpoint.url, (why) => new InvalidTokenError(why));
    app.get(METADATA_PATH, (_request, response) => response.json(oauth.metadata));
    app.use("/mcp", requireBearerAuth(oauth.bearerAuth));
  }
  // Without sessions, each request has a server and a transport of its own.
  app.post("/mcp", (request, response, next) => {
    const server = factory();
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    response.on("close", () => void server.close());
    server
      .connect(transport)
      .then(() => transport.handleRequest(request, response, request.body))
      .catch(next);
  });
  app.listen(endpoint.port, endpoint.host, (error) => {
    if (error) throw error;
    console.error(`listening on ${endpoint.url}`);
  });
}
