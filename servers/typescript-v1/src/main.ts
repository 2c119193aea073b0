#!/usr/bin/env node
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

import { readOptions } from "../../typescript-shared/options.js";
import { createServer } from "./server.js";

const { http, issuer, failingTool, strayLine } = readOptions();

if (strayLine) console.log("incident server starting");
if (http) {
  // Imported here so that a stdio start does not load Express.
  const { serveHttp } = await import("./http.js");
  serveHttp(() => createServer(failingTool), http, issuer);
} else {
  await createServer(failingTool).connect(new StdioServerTransport());
}
