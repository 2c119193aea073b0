//! The reasons for which scenarios send a message. Rules find the exchanges by them.
//!
//! Each paragraph belongs to one [`ProbeSet`](super::ProbeSet).

use super::{Kind, Probe};

pub(crate) const PING: Probe = Probe::other("ping");

pub(crate) const SET_LEVEL: Probe = Probe::other("set-level");

pub(crate) const GET_STREAM: Probe = Probe::other("get");

pub(crate) const BESIDE_STREAM: Probe = Probe::other("beside-stream");
/// The same request, once the stream is closed. It stays closed, so that the rest can be checked.
pub(crate) const WITHOUT_STREAM: Probe = Probe::other("without-stream");

pub(crate) const READ: Probe = Probe::new("read", Kind::Ordinary);

/// Every value in the URI came from a completion.
pub(crate) const SUGGESTED_READ: Probe = Probe::new("suggested-read", Kind::Ordinary);
pub(crate) const GUESSED_READ: Probe = Probe::new("guessed-read", Kind::Ordinary);
pub(crate) const SUGGEST: Probe = Probe::other("suggest");

pub(crate) const GET_PROMPT: Probe = Probe::new("get-prompt", Kind::Ordinary);

pub(crate) const NO_ARGUMENTS: Probe = Probe::new("no-arguments", Kind::BadCall);

pub(crate) const CALL: Probe = Probe::new("call", Kind::Ordinary);
/// A call with arguments that are more likely to work than the plain ones.
pub(crate) const ADAPTED_CALL: Probe = Probe::new("adapted-call", Kind::Ordinary);
/// A request that is made, or made again, only for the values or the state that it gives.
pub(crate) const PREPARING: Probe = Probe::new("preparing", Kind::Repeat);

pub(crate) const OTHER_ERA_CALL: Probe = Probe::new("other-era-call", Kind::Ordinary);

/// Its test has judged the result, so this call is no part of the report's calls.
pub(crate) const FROM_TEST: Probe = Probe::new("from-test", Kind::Repeat);

pub(crate) const MISSING_ARGUMENT: Probe = Probe::new("missing", Kind::BadCall);
pub(crate) const WRONG_TYPE: Probe = Probe::new("wrong-type", Kind::BadCall);

pub(crate) const RELIST: Probe = Probe::new("relist", Kind::Ordinary);

pub(crate) const ABSENT_TOOL: Probe = Probe::new("absent-tool", Kind::Absent);
pub(crate) const ABSENT_RESOURCE: Probe = Probe::new("absent-resource", Kind::Absent);
pub(crate) const ABSENT_PROMPT: Probe = Probe::new("absent-prompt", Kind::Absent);

pub(crate) const LOGGED_CALL: Probe = Probe::new("logged-call", Kind::Ordinary);

pub(crate) const COMPLETE: Probe = Probe::other("complete");

pub(crate) const ODD_ID: Probe = Probe::other("odd-id");
/// The same request with a usual id, which shows whether the id was the cause of a refusal.
pub(crate) const USUAL_ID: Probe = Probe::other("usual-id");

/// Each call is first made alone, to show what it should give.
pub(crate) const ALONE: Probe = Probe::new("alone", Kind::Repeat);
pub(crate) const TOGETHER: Probe = Probe::new("together", Kind::Repeat);
pub(crate) const LIST_TOGETHER: Probe = Probe::other("list-together");

/// A light request, with a `case` that says when.
pub(crate) const VISIT: Probe = Probe::other("visit");
pub(crate) const BEFORE_VISIT: Probe = Probe::other("before-visit");
pub(crate) const LISTEN_BESIDE: Probe = Probe::other("listen-beside");

pub(crate) const IN_FLIGHT: Probe = Probe::new("cancelled-in-flight", Kind::Repeat);
/// Such a quick call may have ended before the server reads its cancellation.
pub(crate) const RACED: Probe = Probe::new("cancelled-at-once", Kind::Repeat);
pub(crate) const AFTERWARDS: Probe = Probe::other("after-cancelling");
pub(crate) const CALL_AFTERWARDS: Probe = Probe::new("call-after-cancelling", Kind::Repeat);
pub(crate) const HALF_SENT: Probe = Probe::other("half-sent");
pub(crate) const HUNG_UP: Probe = Probe::new("hung-up", Kind::Repeat);

pub(crate) const LIMITED: Probe = Probe::new("limited", Kind::Repeat);
pub(crate) const NEXT_PAGE: Probe = Probe::new("next-page", Kind::Repeat);

/// A tolerant server runs the tool for these, so they count against the budget.
pub(crate) const AS_STRING: Probe = Probe::new("as-string", Kind::Repeat);
pub(crate) const AS_NULL: Probe = Probe::new("as-null", Kind::Repeat);

/// A call in a launch as a host's. What it finds missing there is no other rule's to judge.
pub(crate) const FROM_HOST: Probe = Probe::provocation("from-host");

pub(crate) const BEFORE_IDLING: Probe = Probe::new("before-idling", Kind::Repeat);
pub(crate) const AFTER_IDLING: Probe = Probe::new("after-idling", Kind::Repeat);

pub(crate) const REOPENED_STREAM: Probe = Probe::other("reopened-stream");

pub(crate) const NEW_SOCKET: Probe = Probe::other("new-socket");

/// The case is the level.
pub(crate) const EACH_LEVEL: Probe = Probe::other("each-level");

pub(crate) const LOST_STREAM: Probe = Probe::other("lost-stream");
pub(crate) const OTHER_STREAM: Probe = Probe::other("other-stream");
pub(crate) const RESUME: Probe = Probe::other("resume");

pub(crate) const BOGUS_CURSOR: Probe = Probe::provocation("bogus-cursor");

pub(crate) const UNKNOWN_VERSION: Probe = Probe::provocation("unknown-version");

pub(crate) const NO_CAPABILITIES: Probe = Probe::provocation("no-capabilities");
pub(crate) const NO_CLIENT_INFO: Probe = Probe::other("no-client-info");

pub(crate) const SUBSCRIBE: Probe = Probe::other("subscribe");

pub(crate) const SUBSCRIBE_RESOURCE: Probe = Probe::other("resource-subscribe");
pub(crate) const UNSUBSCRIBE_RESOURCE: Probe = Probe::other("resource-unsubscribe");

pub(crate) const BAD_LEVEL: Probe = Probe::provocation("bad-level");

pub(crate) const PLAIN_REQUEST: Probe = Probe::other("plain");

pub(crate) const FOREIGN_ORIGIN: Probe = Probe::provocation("origin");
pub(crate) const FOREIGN_HOST: Probe = Probe::provocation("host");

pub(crate) const PREFLIGHT: Probe = Probe::other("preflight");
pub(crate) const FROM_PAGE: Probe = Probe::other("from-page");
pub(crate) const WITHOUT_TOKEN: Probe = Probe::other("from-page-without-token");

/// A server may refuse this request, so no other rule judges how it does that.
pub(crate) const TOLERATED: Probe = Probe::provocation("tolerated");

pub(crate) const BAD_VERSION: Probe = Probe::provocation("bad-version");

pub(crate) const MISMATCH: Probe = Probe::provocation("mismatch");
pub(crate) const ENCODED_NAME: Probe = Probe::other("encoded-name");
/// The control for a name in base64 that did not get a success.
pub(crate) const PLAIN_NAME: Probe = Probe::other("plain-name");

pub(crate) const UNDECLARED_COMPLETION: Probe = Probe::provocation("undeclared-completion");
pub(crate) const UNKNOWN_COMPLETION: Probe = Probe::provocation("unknown-completion");

pub(crate) const UNDECLARED_LIST: Probe = Probe::new("undeclared", Kind::Ordinary);

pub(crate) const UNKNOWN_METHOD: Probe = Probe::other("unknown-method");

pub(crate) const UNKNOWN_NOTIFICATION: Probe = Probe::other("unknown-notification");

pub(crate) const CANCEL_UNKNOWN: Probe = Probe::provocation("cancel-unknown");

pub(crate) const BATCH: Probe = Probe::new("batch", Kind::Illegal);

pub(crate) const NUMBER_AS_METHOD: Probe = Probe::new("invalid-request", Kind::Illegal);
pub(crate) const ARGUMENTS_AS_TEXT: Probe = Probe::new("arguments-as-text", Kind::Illegal);
pub(crate) const MALFORMED: Probe = Probe::new("malformed", Kind::Illegal);

pub(crate) const NO_SESSION: Probe = Probe::provocation("no-session");
pub(crate) const STALE_SESSION: Probe = Probe::provocation("stale-session");
pub(crate) const ENDED_SESSION: Probe = Probe::provocation("ended-session");
/// Shows that the session is alive, so that a 404 before it did not mean its end.
pub(crate) const IN_SESSION: Probe = Probe::other("in-session");

pub(crate) const NEGOTIATION: Probe = Probe::new("negotiation", Kind::Ordinary);

pub(crate) const STATELESS: Probe = Probe::new("stateless", Kind::Ordinary);

pub(crate) const CAPABLE_OPENING: Probe = Probe::new("capable-opening", Kind::Ordinary);
/// The plain client's opening, after that one has failed.
pub(crate) const CONTROL_OPENING: Probe = Probe::new("control-opening", Kind::Ordinary);
pub(crate) const LISTEN: Probe = Probe::other("listen");

pub(crate) const READ_APP: Probe = Probe::new("read-app", Kind::Ordinary);

/// Each is named for what the client does with an elicitation, if one comes.
pub(crate) const DECLINING: Probe = Probe::new("declining", Kind::Ordinary);
pub(crate) const CANCELLING: Probe = Probe::new("cancelling", Kind::Ordinary);
pub(crate) const ACCEPTING: Probe = Probe::new("accepting", Kind::Ordinary);
pub(crate) const WITHOUT_URLS: Probe = Probe::new("without-urls", Kind::Ordinary);
pub(crate) const ROOTS_CHANGED: Probe = Probe::other("roots-changed");

/// Shows what the tool asks for, before the second client comes.
pub(crate) const UNWATCHED: Probe = Probe::new("asking-alone", Kind::Repeat);
pub(crate) const WATCHED: Probe = Probe::new("asking-beside", Kind::Repeat);
pub(crate) const WATCH: Probe = Probe::other("bystander-listens");
pub(crate) const BYSTANDER_PING: Probe = Probe::other("bystander-pings");

pub(crate) const START_TASK: Probe = Probe::new("start-task", Kind::Ordinary);
pub(crate) const GET_TASK: Probe = Probe::other("get-task");
pub(crate) const LIST_TASKS: Probe = Probe::other("list-tasks");
pub(crate) const TASK_RESULT: Probe = Probe::other("task-result");
pub(crate) const CANCEL_TASK: Probe = Probe::other("cancel-task");
pub(crate) const UPDATE_TASK: Probe = Probe::other("update-task");
/// Requests that must be refused. The case says what each is.
pub(crate) const INVALID_TASK_REQUEST: Probe = Probe::provocation("invalid-task-request");
pub(crate) const WITHOUT_TASK: Probe = Probe::provocation("call-without-task");
pub(crate) const UNDECLARED_TASKS: Probe = Probe::provocation("undeclared-tasks");

pub(crate) const AUTHORIZATION: Probe = Probe::other("authorization");

pub(crate) const GENERATED: Probe = Probe::new("generated", Kind::Ordinary);
/// One constraint of the schema is broken.
pub(crate) const GENERATED_INVALID: Probe = Probe::new("generated-invalid", Kind::BadCall);

pub(crate) const READ_ONLY_ALONE: Probe = Probe::new("read-only-alone", Kind::Ordinary);

/// The stand-in for the backend fails it, or the call has separators in an argument.
pub(crate) const BACKEND_TRIAL: Probe = Probe::new("backend-trial", Kind::Repeat);

pub(crate) const SCRIPTED: Probe = Probe::new("scripted", Kind::Ordinary);
/// A tool call that the user expects to fail.
pub(crate) const MEANT_TO_FAIL: Probe = Probe::new("meant-to-fail", Kind::Ordinary);
/// A read or a prompt that the user asks for.
pub(crate) const FETCH: Probe = Probe::new("scripted-fetch", Kind::Ordinary);

pub(crate) const VARIED: Probe = Probe::other("varied");
pub(crate) const VARIED_CALL: Probe = Probe::new("varied-call", Kind::Repeat);
pub(crate) const CONTROL: Probe = Probe::other("control");
pub(crate) const CONTROL_CALL: Probe = Probe::new("control-call", Kind::Repeat);

/// A call that got no answer, made again alone and with more patience.
pub(crate) const WAITED_OUT: Probe = Probe::new("waited-out", Kind::Repeat);
