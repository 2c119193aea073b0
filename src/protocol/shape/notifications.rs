//! The params of each notification that a server may send.

use super::extensions::TASK;
use super::vocabulary::Shape::*;
use super::vocabulary::{ANY_OBJECT, Field, Shape, TEXTS, case, optional, required};
use crate::protocol::Revision::*;
use crate::protocol::meta;

const META: Field = optional("_meta", Object(&[optional(meta::SUBSCRIPTION_ID, Id).modern()]));
const LIST_CHANGED: Shape = Object(&[META]);
const PARAMS: Shape = Object(&[META.since(V2025_11_25)]);

const CANCELLED: Shape = Extends(
    &PARAMS,
    &[
        required("requestId", Id).until(V2025_06_18),
        optional("requestId", Id).since(V2025_11_25).legacy(),
        required("requestId", Id).modern(),
        optional("reason", Text),
    ],
);
const PROGRESS: Shape = Extends(
    &PARAMS,
    &[
        required("progressToken", Id),
        required("progress", Number),
        optional("total", Number),
        optional("message", Text).since(V2025_03_26),
    ],
);
const LEVEL: Shape =
    Word(&["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"]);
const LOG: Shape =
    Extends(&PARAMS, &[required("level", LEVEL), required("data", Any), optional("logger", Text)]);
const FILTER: Shape = Object(&[
    optional("toolsListChanged", Boolean),
    optional("promptsListChanged", Boolean),
    optional("resourcesListChanged", Boolean),
    optional("resourceSubscriptions", TEXTS),
]);
const TASK_STATUS: Shape = Extends(&TASK, &[optional("_meta", ANY_OBJECT)]);

pub(crate) const BY_METHOD: &[Field] = &[
    case("notifications/cancelled", CANCELLED),
    case("notifications/progress", PROGRESS),
    case("notifications/message", LOG),
    case("notifications/tools/list_changed", LIST_CHANGED),
    case("notifications/prompts/list_changed", LIST_CHANGED),
    case("notifications/resources/list_changed", LIST_CHANGED),
    case("notifications/resources/updated", Extends(&PARAMS, &[required("uri", Text)])),
    case("notifications/tasks/status", TASK_STATUS).since(V2025_11_25).legacy(),
    case("notifications/elicitation/complete", Object(&[required("elicitationId", Text)]))
        .since(V2025_11_25)
        .legacy(),
    case(
        "notifications/subscriptions/acknowledged",
        Extends(&PARAMS, &[required("notifications", FILTER)]),
    )
    .modern(),
];
