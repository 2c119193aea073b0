"""The incident log. It knows nothing of MCP, and its errors are written for the model that will read them."""

from typing import Literal, NotRequired

from typing_extensions import TypedDict

SEARCH_LIMIT = 20

Severity = Literal["sev1", "sev2", "sev3"]


class Summary(TypedDict):
    id: str
    title: str
    severity: Severity


class Incident(Summary):
    open: bool
    cause: NotRequired[str | None]


class RefusalError(Exception):
    """A request that the log turns down, with what to do instead."""


class Log:
    def __init__(self) -> None:
        self._incidents: dict[str, Incident] = {}
        self.open("Checkout requests time out", "sev1")
        self.open("Search index is stale", "sev3")

    def search(self, query: str) -> list[Incident]:
        wanted = query.strip().lower()
        return [
            incident
            for incident in reversed(self._incidents.values())
            if any(wanted in text.lower() for text in (incident["id"], incident["title"], incident.get("cause") or ""))
        ][:SEARCH_LIMIT]

    def still_open(self) -> list[Summary]:
        return [
            Summary(id=incident["id"], title=incident["title"], severity=incident["severity"])
            for incident in self._incidents.values()
            if incident["open"]
        ]

    def open(self, title: str, severity: Severity) -> Incident:
        if not title.strip():
            raise RefusalError("The title is blank. Say in a few words what is wrong, then call again.")
        incident = Incident(id=f"INC-{len(self._incidents) + 1}", title=title.strip(), severity=severity, open=True)
        self._incidents[incident["id"]] = incident
        return incident

    def resolve(self, incident_id: str, cause: str) -> Incident:
        incident = self._incidents.get(incident_id)
        if incident is None:
            raise RefusalError("No incident has that id. Find the id with search_incidents; it looks like INC-1.")
        if not incident["open"]:
            raise RefusalError("That incident is already resolved. Read its cause with search_incidents.")
        if not cause.strip():
            raise RefusalError("The cause is blank. Say what caused the incident, then call again.")
        incident["open"] = False
        incident["cause"] = cause.strip()
        return incident
