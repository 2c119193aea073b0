//! Says why a target could not be measured.

use crate::auth::{Authority, Keyring, TokenError};
use crate::guess::start;
use crate::limits::Limit;
use crate::protocol::{ListKind, Revision};
use crate::record::auth::HOW_TO_ENABLE;
use crate::record::probes::AUTHORIZATION;
use crate::record::{Exchange, Failure, LaunchError, Record, Transcript};
use crate::transport::{Endpoint, script};
use crate::{secrets, text};

#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Cause {
    pub text: String,
    /// The end of what the server logged, which is not yet redacted.
    pub stderr: String,
    /// All the selected work can be done without credentials, or without a server.
    pub is_expected: bool,
    /// The server could not be launched, or exited before its first reply.
    #[serde(default)]
    is_at_start: bool,
}

impl Cause {
    pub(crate) fn plain(text: String) -> Self {
        Self { text, ..Self::default() }
    }

    /// Adds why the server did not start, where its sandbox, its file or its log shows that.
    pub(crate) fn explain_start(&mut self, endpoint: &Endpoint) {
        let Some(command) = &endpoint.command else { return };
        let of_sandbox = endpoint.sandbox().and_then(|it| it.advice(&command.words, &self.stderr));
        let of_server = || {
            let defect = command.locate().ok().and_then(|path| script::defect(&path));
            let of_file = defect.map(|it| format!("`{}` {it}", command.program()));
            let words = of_file.or_else(|| Some(start::failed_start(&self.stderr)?.words))?;
            Some(text::printable(&secrets::excerpt(&words, 0, 400)).into_owned())
        };
        if let Some(why) = of_sandbox.or_else(|| self.is_at_start.then(of_server)?) {
            self.text += &format!("; {why}");
        }
    }
}

pub(crate) fn find(
    record: &Record,
    wanted: Option<Revision>,
    dial_failure: Option<Failure>,
) -> Option<Cause> {
    if record.revision.is_some() {
        return broken_catalogue(record);
    }
    if !record.unfinished.is_empty() {
        return Some(Cause::plain(format!("{} before the server had answered", Limit::Time)));
    }
    if let (Some(wanted), false) = (wanted, record.revisions.is_empty()) {
        let spoken: Vec<_> = record.revisions.iter().map(|revision| revision.as_str()).collect();
        return Some(Cause::plain(format!(
            "the server does not speak {wanted}, only {}",
            spoken.join(", ")
        )));
    }
    let openings = record
        .transcripts
        .iter()
        .filter_map(|transcript| Some((transcript, transcript.opening()?)));
    let Some((transcript, opening)) = openings.min_by_key(|(_, opening)| vagueness(opening)) else {
        let is_at_start = matches!(
            dial_failure,
            Some(Failure::Exited(_) | Failure::Launch(LaunchError::Spawn { .. }))
        );
        let text = dial_failure.map_or("no connection could be made".into(), |it| it.to_string());
        return Some(Cause { is_at_start, ..Cause::plain(text) });
    };
    let mut text = match (&opening.failure, opening.result()) {
        (_, Some(_)) if opening.late => format!(
            "{} timed out, and its reply came only when stdin was closed; flush stdout after each message, or raise --timeout",
            opening.method()
        ),
        (_, Some(result)) if opening.method() == "initialize" => {
            let offered = secrets::brief(&result["protocolVersion"].to_string());
            format!(
                "the server answered initialize with the revision {offered}, which is not one that mcpbench knows"
            )
        }
        (Some(failure @ Failure::Exited(_)), _) => format!("{failure} before its first reply"),
        (Some(Failure::Silent(_)), _)
            if opening.http.as_ref().is_some_and(|http| http.head.is_event_stream()) =>
        {
            format!("{}, on an event stream that never ended", opening.trouble())
        }
        (Some(Failure::Silent(_)), _) | (None, _) => opening.trouble(),
        (Some(failure), _) => failure.to_string(),
    };
    if let Some(wanted) = wanted.filter(|_| opening.reply.is_some() && !opening.was_turned_away()) {
        text = format!("the server does not speak {wanted}: {text}");
    }
    if let Some(first) = transcript.strays.first() {
        let lines = text::count(transcript.stray_count, "line");
        text += &format!(
            "; stdout had {lines} that held no message, the first being: {}",
            first.stray.brief()
        );
    }
    let (stderr, is_at_start) = (transcript.stderr.clone(), opening.has_exited());
    Some(Cause { stderr, is_at_start, ..Cause::plain(text) })
}

/// A server that greets and then gives no answer about its tools, or fails to list them, has not been
/// measured.
fn broken_catalogue(record: &Record) -> Option<Cause> {
    let main: &Transcript = record.main().filter(|main| main.declares("tools"))?;
    let page = record
        .listing(ListKind::Tools)
        .map_or(main.exchanges.last(), |listing| listing.pages.last())?;
    let is_first = page.is_first_page();
    let has_failed_inside = page.error().is_some() && !page.is_protocol_refusal();
    let is_broken = match &page.failure {
        Some(Failure::Limit(_) | Failure::Busy(_)) => true,
        failure => page.was_turned_away() || (is_first && (failure.is_some() || has_failed_inside)),
    };
    let text = match record.idle_exit() {
        Some(crash) => format!("the server exits by itself, whatever it is sent: it {}", crash.how),
        None => page.trouble(),
    };
    is_broken.then(|| Cause { stderr: main.stderr.clone(), ..Cause::plain(text) })
}

/// Ranks an opening: the one that tells most is lowest. A legacy server's refusal of `server/discover` tells nothing.
fn vagueness(opening: &Exchange) -> (u8, bool) {
    let is_discover = opening.method() != "initialize";
    let rank = match &opening.failure {
        Some(Failure::Limit(_) | Failure::Framing(_)) => 0,
        None if is_discover
            && opening.error_code() != Some(crate::protocol::codes::UNSUPPORTED_VERSION) =>
        {
            2
        }
        _ => 1,
    };
    (rank, is_discover)
}

/// Says how to get in, if a 401 is why the target could not be measured. `true` means that the
/// user gave no credentials, so that all that could be done without them has been.
pub(crate) async fn explain_refusal(
    authority: &Authority,
    record: &Record,
    cause: &mut Option<Cause>,
) -> bool {
    let state = authority.state.lock().await;
    let has_tokens = state.keyring.as_ref().is_some_and(Keyring::has_tokens);
    let no_token = |failure: &TokenError| {
        let failure = secrets::excerpt(&failure.to_string(), 0, 600);
        format!("the server wants a token, and none could be had: {failure}")
    };
    // An open catalogue must not hide that the credentials named for the rest have failed.
    if let (Some(failure), None, false) = (&state.failure, &cause, has_tokens) {
        *cause = Some(Cause::plain(no_token(failure)));
        return false;
    }
    let is_refused =
        record.exchanges().any(|x| x.probe() != AUTHORIZATION && x.status() == Some(401));
    // Over HTTP+SSE the refusal is of the stream, before any request.
    let is_shut_out =
        is_refused || (state.keyring.is_some() && !has_tokens && record.revisions.is_empty());
    let Some(cause) = cause.as_mut().filter(|_| is_shut_out) else { return false };
    let has_credentials = has_tokens || authority.has_own_header();
    cause.text = match &state.failure {
        Some(failure) => no_token(failure),
        None if has_credentials => {
            "the server answers HTTP 401 even to the credentials that it was given".into()
        }
        None => format!(
            "the server answers HTTP 401 without credentials: {HOW_TO_ENABLE}, or send them with -H"
        ),
    };
    state.failure.is_none() && !has_credentials
}
