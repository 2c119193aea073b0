//! The incident log. It knows nothing of MCP, and its errors are written for the model that will read them.

use serde::{Deserialize, Serialize};

const SEARCH_LIMIT: usize = 20;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Sev1,
    Sev2,
    Sev3,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    id: String,
    title: String,
    severity: Severity,
}

#[derive(Debug, Serialize)]
pub struct Incident {
    #[serde(flatten)]
    summary: Summary,
    open: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("The title is blank. Say in a few words what is wrong, then call again.")]
    BlankTitle,
    #[error("The cause is blank. Say what caused the incident, then call again.")]
    BlankCause,
    #[error("No incident has that id. Find the id with search_incidents; it looks like INC-1.")]
    UnknownId,
    #[error("That incident is already resolved. Read its cause with search_incidents.")]
    AlreadyResolved,
}

pub struct Log {
    incidents: Vec<Incident>,
}

impl Log {
    pub fn with_examples() -> Self {
        let mut log = Self { incidents: Vec::new() };
        log.append("Checkout requests time out", Severity::Sev1);
        log.append("Search index is stale", Severity::Sev3);
        log
    }

    pub fn search(&self, query: &str) -> Vec<&Incident> {
        let query = query.trim().to_lowercase();
        let matches = |incident: &&Incident| {
            let texts = [&incident.summary.id, &incident.summary.title].into_iter();
            texts.chain(&incident.cause).any(|text| text.to_lowercase().contains(&query))
        };
        self.incidents.iter().rev().filter(matches).take(SEARCH_LIMIT).collect()
    }

    pub fn still_open(&self) -> Vec<&Summary> {
        self.incidents
            .iter()
            .filter(|incident| incident.open)
            .map(|incident| &incident.summary)
            .collect()
    }

    pub fn open(&mut self, title: &str, severity: Severity) -> Result<&Incident, Refusal> {
        match title.trim() {
            "" => Err(Refusal::BlankTitle),
            title => Ok(self.append(title, severity)),
        }
    }

    /// The id is all that a caller needs: any connection may resolve what another opened.
    pub fn resolve(&mut self, id: &str, cause: &str) -> Result<&Incident, Refusal> {
        let found = self.incidents.iter_mut().find(|incident| incident.summary.id == id);
        let incident = found.ok_or(Refusal::UnknownId)?;
        if !incident.open {
            return Err(Refusal::AlreadyResolved);
        }
        if cause.trim().is_empty() {
            return Err(Refusal::BlankCause);
        }
        incident.open = false;
        incident.cause = Some(cause.trim().to_owned());
        Ok(incident)
    }

    fn append(&mut self, title: &str, severity: Severity) -> &Incident {
        let id = format!("INC-{}", self.incidents.len() + 1);
        let summary = Summary { id, title: title.to_owned(), severity };
        self.incidents.push_mut(Incident { summary, open: true, cause: None })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(log: &Log, query: &str) -> Vec<String> {
        log.search(query).iter().map(|incident| incident.summary.id.clone()).collect()
    }

    #[test]
    fn an_incident_is_opened_then_resolved_by_its_handle() {
        let mut log = Log::with_examples();
        assert_eq!(
            json!(log.open(" Disk full ", Severity::Sev2).unwrap()),
            json!({"id": "INC-3", "title": "Disk full", "severity": "sev2", "open": true})
        );
        assert_eq!(log.still_open().len(), 3);
        assert_eq!(
            json!(log.resolve("INC-3", "Old logs").unwrap()),
            json!({"id": "INC-3", "title": "Disk full", "severity": "sev2", "open": false, "cause": "Old logs"})
        );
        assert_eq!(log.still_open().len(), 2);
    }

    #[test]
    fn a_refusal_changes_nothing() {
        let mut log = Log::with_examples();
        log.resolve("INC-1", "Pool too small").unwrap();
        let before = json!(log.search(""));
        assert_eq!(log.open(" ", Severity::Sev1).unwrap_err(), Refusal::BlankTitle);
        assert_eq!(log.resolve("INC-9", "Typo").unwrap_err(), Refusal::UnknownId);
        assert_eq!(log.resolve("INC-1", "Another").unwrap_err(), Refusal::AlreadyResolved);
        assert_eq!(log.resolve("INC-2", "\n").unwrap_err(), Refusal::BlankCause);
        assert_eq!(json!(log.search("")), before);
    }

    #[test]
    fn search_reads_id_title_and_cause_in_any_case() {
        let mut log = Log::with_examples();
        log.resolve("INC-2", "Überlast").unwrap();
        assert_eq!(found(&log, "inc-1"), ["INC-1"]);
        assert_eq!(found(&log, "CHECKOUT"), ["INC-1"]);
        assert_eq!(found(&log, "überlast"), ["INC-2"]);
        assert!(found(&log, "printer").is_empty());
    }

    #[test]
    fn search_keeps_the_newest_matches() {
        let mut log = Log::with_examples();
        for _ in 0..30 {
            log.open("Flapping", Severity::Sev3).unwrap();
        }
        let ids = found(&log, "");
        assert_eq!((ids.len(), ids[0].as_str()), (SEARCH_LIMIT, "INC-32"));
    }
}
