// What the server offers, apart from the argument schemas, which each SDK takes in its own version of zod.

import { Log, type Severity } from "./log.js";

type Text = { type: "text"; text: string };
type ToolResult = { content: Text[] };

const log = new Log();

function json(value: unknown): ToolResult {
  return { content: [{ type: "text", text: JSON.stringify(value) }] };
}

export const identity = { name: "mcpbench-incidents", version: "0.1.0" };

export const searchIncidents = {
  about: {
    description: "Find incidents whose id, title or cause contains the query. Returns the newest 20.",
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  call: ({ query }: { query: string }): ToolResult => json(log.search(query)),
};

export const openIncident = {
  about: {
    description: "Open an incident and return its id. sev1 is the most severe.",
    annotations: { destructiveHint: false, openWorldHint: false },
  },
  call: ({ title, severity }: { title: string; severity: Severity }): ToolResult => json(log.open(title, severity)),
};

export const resolveIncident = {
  about: {
    description: "Close an incident for good by its id, such as INC-3, and record the cause.",
    annotations: { idempotentHint: true, openWorldHint: false },
  },
  call: ({ id, cause }: { id: string; cause: string }): ToolResult => json(log.resolve(id, cause)),
};

export const checkDatabase = {
  about: {
    description: "Check that the incident database answers.",
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
  // No such database exists, and nothing connects to it.
  call: (): ToolResult => {
    throw new Error(
      'connection to server at "10.20.3.7", port 5432 failed: ' +
        'FATAL: password authentication failed for user "incidents_rw" ' +
        '(host=10.20.3.7:5432 database "incidents_prod")',
    );
  },
};

export const openIncidents = {
  uri: "incidents://open",
  about: { description: "The incidents that are still open.", mimeType: "application/json" },
  read: (uri: URL): { contents: { uri: string; mimeType: string; text: string }[] } => ({
    contents: [{ uri: uri.href, mimeType: "application/json", text: JSON.stringify(log.stillOpen()) }],
  }),
};

export const postmortem = {
  about: { description: "Draft the postmortem of an incident." },
  get: ({ id }: { id: string }): { messages: { role: "user"; content: Text }[] } => {
    const text = `Look up incident ${id} with search_incidents, then write a blameless postmortem: impact, cause and next steps.`;
    return { messages: [{ role: "user", content: { type: "text", text } }] };
  },
};
