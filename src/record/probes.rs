//! The reasons for which scenarios send a message. Rules find the exchanges by them.
//!
//! Each paragraph belongs to one [`ProbeSet`](super::ProbeSet).

use super::{Kind, Probe};

pub const PING: Probe = Probe::other("ping");

pub const SET_LEVEL: Probe = Probe::other("set-level");

pub const GET_STREAM: Probe = Probe::other("get");

pub const BESIDE_STREAM: Probe = Probe::other("beside-stream");
/// The same request, once the stream is closed. It stays closed, so that the rest can be checked.
pub const WITHOUT_STREAM: Probe = Probe::other("without-stream");

pub const READ: Probe = Probe::new("read", Kind::Call);

/// Every value in the URI came from a completion.
pub const SUGGESTED_READ: Probe = Probe::new("suggested-read", Kind::Call);
pub const GUESSED_READ: Probe = Probe::new("guessed-read", Kind::Call);
pub const SUGGEST: Probe = Probe::other("suggest");

pub const GET_PROMPT: Probe = Probe::new("get-prompt", Kind::Call);

pub const NO_ARGUMENTS: Probe = Probe::new("no-arguments", Kind::BadCall);

pub const CALL: Probe = Probe::new("call", Kind::Call);

pub const OTHER_ERA_CALL: Probe = Probe::new("other-era-call", Kind::Call);

/// Its test has judged the result, so this call is no part of the report's calls.
pub const FROM_TEST: Probe = Probe::new("from-test", Kind::Repeat);

pub const MISSING_ARGUMENT: Probe = Probe::new("missing", Kind::BadCall);
pub const WRONG_TYPE: Probe = Probe::new("wrong-type", Kind::BadCall);

pub const RELIST: Probe = Probe::new("relist", Kind::Listing);

pub const ABSENT_TOOL: Probe = Probe::new("absent-tool", Kind::Absent);
pub const ABSENT_RESOURCE: Probe = Probe::new("absent-resource", Kind::Absent);
pub const ABSENT_PROMPT: Probe = Probe::new("absent-prompt", Kind::Absent);

pub const LOGGED_CALL: Probe = Probe::new("logged-call", Kind::Call);

pub const COMPLETE: Probe = Probe::other("complete");

pub const ODD_ID: Probe = Probe::other("odd-id");
/// The same request with a usual id, which shows whether the id was the cause of a refusal.
pub const USUAL_ID: Probe = Probe::other("usual-id");

/// Each call is first made alone, to show what it should give.
pub const ALONE: Probe = Probe::new("alone", Kind::Repeat);
pub const TOGETHER: Probe = Probe::new("together", Kind::Repeat);
pub const LIST_TOGETHER: Probe = Probe::other("list-together");

/// A light request, with a `case` that says when.
pub const VISIT: Probe = Probe::other("visit");
pub const BEFORE_VISIT: Probe = Probe::other("before-visit");
pub const LISTEN_BESIDE: Probe = Probe::other("listen-beside");

pub const IN_FLIGHT: Probe = Probe::new("cancelled-in-flight", Kind::Repeat);
/// So quick a call may have ended before the server reads its cancellation.
pub const RACED: Probe = Probe::new("cancelled-at-once", Kind::Repeat);
pub const AFTERWARDS: Probe = Probe::other("after-cancelling");
pub const CALL_AFTERWARDS: Probe = Probe::new("call-after-cancelling", Kind::Repeat);

/// The case is the level.
pub const EACH_LEVEL: Probe = Probe::other("each-level");

pub const LOST_STREAM: Probe = Probe::other("lost-stream");
pub const OTHER_STREAM: Probe = Probe::other("other-stream");
pub const RESUME: Probe = Probe::other("resume");

pub const BOGUS_CURSOR: Probe = Probe::provocation("bogus-cursor");

pub const UNKNOWN_VERSION: Probe = Probe::provocation("unknown-version");

pub const NO_CAPABILITIES: Probe = Probe::provocation("no-capabilities");
pub const NO_CLIENT_INFO: Probe = Probe::other("no-client-info");

pub const SUBSCRIBE: Probe = Probe::other("subscribe");

pub const SUBSCRIBE_RESOURCE: Probe = Probe::other("resource-subscribe");
pub const UNSUBSCRIBE_RESOURCE: Probe = Probe::other("resource-unsubscribe");

pub const BAD_LEVEL: Probe = Probe::provocation("bad-level");

pub const PLAIN_REQUEST: Probe = Probe::other("plain");

pub const FOREIGN_ORIGIN: Probe = Probe::provocation("origin");
pub const FOREIGN_HOST: Probe = Probe::provocation("host");

pub const PREFLIGHT: Probe = Probe::other("preflight");
pub const FROM_PAGE: Probe = Probe::other("from-page");
pub const WITHOUT_TOKEN: Probe = Probe::other("from-page-without-token");

/// What a server may refuse, so that no other rule judges how it does.
pub const TOLERATED: Probe = Probe::provocation("tolerated");

pub const BAD_VERSION: Probe = Probe::provocation("bad-version");

pub const MISMATCH: Probe = Probe::provocation("mismatch");
pub const ENCODED_NAME: Probe = Probe::other("encoded-name");
/// The control for a name in base64 that did not get a success.
pub const PLAIN_NAME: Probe = Probe::other("plain-name");

pub const UNDECLARED_COMPLETION: Probe = Probe::provocation("undeclared-completion");
pub const UNKNOWN_COMPLETION: Probe = Probe::provocation("unknown-completion");

pub const UNDECLARED_LIST: Probe = Probe::new("undeclared", Kind::Listing);

pub const UNKNOWN_METHOD: Probe = Probe::other("unknown-method");

pub const UNKNOWN_NOTIFICATION: Probe = Probe::other("unknown-notification");

pub const CANCEL_UNKNOWN: Probe = Probe::provocation("cancel-unknown");

pub const BATCH: Probe = Probe::new("batch", Kind::Illegal);

pub const NUMBER_AS_METHOD: Probe = Probe::new("invalid-request", Kind::Illegal);
pub const ARGUMENTS_AS_TEXT: Probe = Probe::new("arguments-as-text", Kind::Illegal);
pub const MALFORMED: Probe = Probe::new("malformed", Kind::Illegal);

pub const NO_SESSION: Probe = Probe::provocation("no-session");
pub const STALE_SESSION: Probe = Probe::provocation("stale-session");
pub const ENDED_SESSION: Probe = Probe::provocation("ended-session");
/// Shows that the session is alive, so that a 404 before it did not mean its end.
pub const IN_SESSION: Probe = Probe::other("in-session");

pub const NEGOTIATION: Probe = Probe::new("negotiation", Kind::Opening);

pub const STATELESS: Probe = Probe::new("stateless", Kind::Listing);

pub const CAPABLE_OPENING: Probe = Probe::new("capable-opening", Kind::Opening);
/// The plain client's opening, after that one has failed.
pub const CONTROL_OPENING: Probe = Probe::new("control-opening", Kind::Opening);
pub const LISTEN: Probe = Probe::other("listen");

pub const READ_APP: Probe = Probe::new("read-app", Kind::Call);

/// Each is named for what the client does with an elicitation, if one comes.
pub const DECLINING: Probe = Probe::new("declining", Kind::Call);
pub const CANCELLING: Probe = Probe::new("cancelling", Kind::Call);
pub const ACCEPTING: Probe = Probe::new("accepting", Kind::Call);
pub const WITHOUT_URLS: Probe = Probe::new("without-urls", Kind::Call);
pub const ROOTS_CHANGED: Probe = Probe::other("roots-changed");

/// Shows what the tool asks for, before the second client comes.
pub const UNWATCHED: Probe = Probe::new("asking-alone", Kind::Repeat);
pub const WATCHED: Probe = Probe::new("asking-beside", Kind::Repeat);
pub const WATCH: Probe = Probe::other("bystander-listens");
pub const BYSTANDER_PING: Probe = Probe::other("bystander-pings");

pub const START_TASK: Probe = Probe::new("start-task", Kind::Call);
pub const GET_TASK: Probe = Probe::other("get-task");
pub const LIST_TASKS: Probe = Probe::other("list-tasks");
pub const TASK_RESULT: Probe = Probe::other("task-result");
pub const CANCEL_TASK: Probe = Probe::other("cancel-task");
pub const UPDATE_TASK: Probe = Probe::other("update-task");
/// Requests that must be refused. The case says what each is.
pub const INVALID_TASK_REQUEST: Probe = Probe::provocation("invalid-task-request");
pub const WITHOUT_TASK: Probe = Probe::provocation("call-without-task");
pub const UNDECLARED_TASKS: Probe = Probe::provocation("undeclared-tasks");

pub const AUTHORIZATION: Probe = Probe::other("authorization");

pub const GENERATED: Probe = Probe::new("generated", Kind::Call);
/// One constraint of the schema is broken.
pub const GENERATED_INVALID: Probe = Probe::new("generated-invalid", Kind::BadCall);

pub const READ_ONLY_ALONE: Probe = Probe::new("read-only-alone", Kind::Call);

pub const SCRIPTED: Probe = Probe::new("scripted", Kind::Call);
/// A tool call that the user expects to fail.
pub const MEANT_TO_FAIL: Probe = Probe::new("meant-to-fail", Kind::Call);
/// A read or a prompt that the user asks for.
pub const FETCH: Probe = Probe::new("scripted-fetch", Kind::Call);

pub const VARIED: Probe = Probe::other("varied");
pub const VARIED_CALL: Probe = Probe::new("varied-call", Kind::Repeat);
pub const CONTROL: Probe = Probe::other("control");
pub const CONTROL_CALL: Probe = Probe::new("control-call", Kind::Repeat);
