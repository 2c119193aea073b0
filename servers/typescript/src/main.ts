#!/usr/bin/env node
import type { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";

import { readOptions } from "../../typescript-shared/options.js";
import { createServer } from "./server.js";

const options = readOptions();
const factory = (): McpServer => createServer(options.failingTool);

if (options.strayLine) console.log("incident server starting");
if (options.http) {
  // Imported here so that a stdio start does not load the HTTP stack.
  const { serveHttp } = await import("./http.js");
  serveHttp(factory, options.http, options.issuer);
} else {
  serveStdio(factory);
}
