import { createServer } from "node:http";

import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  OAuthError,
  OAuthErrorCode,
  requireBearerAuth,
  type McpServerFactory,
} from "@modelcontextprotocol/server";

import type { Endpoint } from "../../typescript-shared/options.js";
import { METADATA_PATH, resourceServer } from "../../typescript-shared/resource-server.js";

export function serveHttp(factory: McpServerFactory, endpoint: Endpoint, issuer?: string): void {
  const mcp = createMcpHandler(factory);
  const oauth =
    issuer === undefined
      ? undefined
      : resourceServer(issuer, endpoint.url, (why) => new OAuthError(OAuthErrorCode.InvalidToken, why));
  const authenticate = oauth && requireBearerAuth(oauth.bearerAuth);

  async function route(request: Request): Promise<Response> {
    const { pathname } = new URL(request.url);
    if (oauth && pathname === METADATA_PATH) return Response.json(oauth.metadata);
    if (pathname !== "/mcp") return new Response(null, { status: 404 });
    const verdict = await authenticate?.(request);
    return verdict instanceof Response ? verdict : mcp.fetch(request, { authInfo: verdict });
  }

  createServer(toNodeHandler({ fetch: route })).listen(endpoint.port, endpoint.host, () => {
    console.error(`listening on ${endpoint.url}`);
  });
}
