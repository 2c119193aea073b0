// Answers a form, follows progress and cancels a call. The arguments are an era, and a URL or a command.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [era, command, ...args] = process.argv.slice(1);
const mode = era === "modern" ? { pin: "2026-07-28" } : "legacy";
const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } };
const client = new Client({ name: "typescript", version: "1.0.0" }, options);
client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { colour: "red" } }));
await client.connect(
  args.length > 0 ? new StdioClientTransport({ command, args }) : new StreamableHTTPClientTransport(new URL(command)),
);
await client.listTools();
const call = (name, more) => client.callTool({ name, arguments: {} }, more);
console.log((await call("choose_colour")).content[0].text);
console.log(await call("wait", { signal: AbortSignal.timeout(500) }).catch(() => "cancelled"));
// The SDK drops progress that comes together with the result, so the test looks for it in the trace.
await call("check_index", { onprogress: () => {} });
await client.close();
