// The command line, the same as the Rust server's.

import { parseArgs } from "node:util";

export interface Endpoint {
  host: string;
  port: number;
  url: string;
}

export interface Options {
  http?: Endpoint;
  issuer?: string;
  failingTool: boolean;
  strayLine: boolean;
}

export function readOptions(): Options {
  const { values } = parseArgs({
    options: {
      http: { type: "string" },
      issuer: { type: "string" },
      "failing-tool": { type: "boolean", default: false },
      "stray-line": { type: "boolean", default: false },
    },
  });
  if (values.issuer !== undefined && values.http === undefined) throw new Error("--issuer needs --http");
  return {
    http: values.http === undefined ? undefined : endpoint(values.http),
    issuer: values.issuer,
    failingTool: values["failing-tool"],
    strayLine: values["stray-line"],
  };
}

function endpoint(address: string): Endpoint {
  const [, host, port] = /^\[?(.+?)\]?:(\d+)$/.exec(address) ?? [];
  if (!host) throw new Error("--http takes IP:PORT");
  return { host, port: Number(port), url: `http://${address}/mcp` };
}
