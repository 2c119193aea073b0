// The incident log. It knows nothing of MCP, and its errors are written for the model that will read them.

export const SEVERITIES = ["sev1", "sev2", "sev3"] as const;
const SEARCH_LIMIT = 20;

export type Severity = (typeof SEVERITIES)[number];

export interface Summary {
  id: string;
  title: string;
  severity: Severity;
}

export interface Incident extends Summary {
  open: boolean;
  cause?: string;
}

export class Log {
  readonly #incidents: Incident[] = [];

  constructor() {
    this.open("Checkout requests time out", "sev1");
    this.open("Search index is stale", "sev3");
  }

  search(query: string): Incident[] {
    const wanted = query.trim().toLowerCase();
    return this.#incidents
      .filter(({ id, title, cause }) => [id, title, cause].some((text) => text?.toLowerCase().includes(wanted)))
      .slice(-SEARCH_LIMIT)
      .toReversed();
  }

  stillOpen(): Summary[] {
    return this.#incidents.filter(({ open }) => open).map(({ id, title, severity }) => ({ id, title, severity }));
  }

  open(title: string, severity: Severity): Incident {
    if (!title.trim()) throw new Error("The title is blank. Say in a few words what is wrong, then call again.");
    const incident = { id: `INC-${this.#incidents.length + 1}`, title: title.trim(), severity, open: true };
    this.#incidents.push(incident);
    return incident;
  }

  resolve(id: string, cause: string): Incident {
    const incident = this.#incidents.find((candidate) => candidate.id === id);
    if (!incident) throw new Error("No incident has that id. Find the id with search_incidents; it looks like INC-1.");
    if (!incident.open) throw new Error("That incident is already resolved. Read its cause with search_incidents.");
    if (!cause.trim()) throw new Error("The cause is blank. Say what caused the incident, then call again.");
    return Object.assign(incident, { open: false, cause: cause.trim() });
  }
}
