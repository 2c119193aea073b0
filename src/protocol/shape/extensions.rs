//! Tasks as the extension defines them, and the metadata of MCP Apps.

use super::input::INPUT_REQUEST;
use super::vocabulary::Shape::*;
use super::vocabulary::{ANY_OBJECT, Shape, TEXTS, case, optional, required};

pub(crate) const TASK: Shape = Object(&[
    required("taskId", Text),
    required("status", Word(&["working", "input_required", "completed", "failed", "cancelled"])),
    optional("statusMessage", Text),
    required("createdAt", Text),
    required("lastUpdatedAt", Text),
    required("ttl", Either(&[Integer, Null])).legacy(),
    optional("pollInterval", Integer).legacy(),
    required("ttlMs", Either(&[Integer, Null])).modern(),
    optional("pollIntervalMs", Integer).modern(),
]);

/// A task as the extension's `tasks/get` gives it.
pub(crate) const DETAILED_TASK: Shape = Tagged(
    "status",
    &[
        case("working", TASK),
        case("input_required", Extends(&TASK, &[required("inputRequests", Map(&INPUT_REQUEST))])),
        case("completed", Extends(&TASK, &[required("result", ANY_OBJECT)])),
        case("failed", Extends(&TASK, &[required("error", ANY_OBJECT)])),
        case("cancelled", TASK),
    ],
);

pub(crate) const TASK_LIST: Shape =
    Object(&[required("tasks", List(&TASK)), optional("nextCursor", Text)]);

pub(crate) const APP_TOOL: Shape = Object(&[
    optional("resourceUri", Text),
    optional("visibility", List(&Word(&["model", "app"]))),
]);

const POLICY: Shape = Object(&[
    optional("connectDomains", TEXTS),
    optional("resourceDomains", TEXTS),
    optional("frameDomains", TEXTS),
    optional("baseUriDomains", TEXTS),
]);
pub(crate) const APP_RESOURCE: Shape = Object(&[
    optional("csp", POLICY),
    optional("permissions", Map(&ANY_OBJECT)),
    optional("domain", Text),
    optional("prefersBorder", Boolean),
]);
