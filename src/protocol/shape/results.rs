//! The result of each method.

use super::catalogue::{CAPABILITIES, IMPLEMENTATION, PROMPT, TEMPLATE, TOOL};
use super::content::{BLOCK, RESOURCE, RESOURCE_CONTENTS, ROLE};
use super::input::INPUT_REQUEST;
use super::vocabulary::Shape::*;
use super::vocabulary::{ANY_OBJECT, Field, Shape, TEXTS, case, optional, required};
use crate::protocol::Revision::*;
use crate::protocol::meta;

const RESULT_TYPE: Field = required("resultType", Text).modern();
const RESULT_META: Shape = Object(&[optional(meta::SERVER_INFO, IMPLEMENTATION).modern()]);
const RESULT: Shape = Object(&[RESULT_TYPE, optional("_meta", RESULT_META)]);
const CACHEABLE: Shape = Extends(
    &RESULT,
    &[
        required("ttlMs", Count).modern(),
        required("cacheScope", Word(&["public", "private"])).modern(),
    ],
);
const PAGE: Shape = Extends(&CACHEABLE, &[optional("nextCursor", Text)]);

const INITIALIZE: Shape = Extends(
    &RESULT,
    &[
        required("protocolVersion", Text),
        required("capabilities", CAPABILITIES),
        required("serverInfo", IMPLEMENTATION),
        optional("instructions", Text),
    ],
);
const DISCOVER: Shape = Extends(
    &CACHEABLE,
    &[
        required("supportedVersions", TEXTS),
        required("capabilities", CAPABILITIES),
        optional("instructions", Text),
    ],
);
const TOOL_CALL: Shape = Extends(
    &RESULT,
    &[
        required("content", List(&BLOCK)),
        optional("isError", Boolean),
        optional("structuredContent", ANY_OBJECT).since(V2025_06_18).legacy(),
    ],
);
const PROMPT_MESSAGE: Shape = Object(&[required("role", ROLE), required("content", BLOCK)]);
const PROMPT_GET: Shape =
    Extends(&RESULT, &[required("messages", List(&PROMPT_MESSAGE)), optional("description", Text)]);
const COMPLETION: Shape = Object(&[
    required("values", TEXTS).legacy(),
    required("values", ShortList(100, &Text)).modern(),
    optional("total", Integer),
    optional("hasMore", Boolean),
]);
const LISTEN_META: Shape = Extends(&RESULT_META, &[required(meta::SUBSCRIPTION_ID, Id)]);

pub(crate) const BY_METHOD: &[Field] = &[
    case("initialize", INITIALIZE).legacy(),
    case("server/discover", DISCOVER).modern(),
    case("ping", RESULT).legacy(),
    case("logging/setLevel", RESULT).legacy(),
    case("tools/list", Extends(&PAGE, &[required("tools", List(&TOOL))])),
    case("tools/call", TOOL_CALL),
    case("resources/list", Extends(&PAGE, &[required("resources", List(&RESOURCE))])),
    case(
        "resources/templates/list",
        Extends(&PAGE, &[required("resourceTemplates", List(&TEMPLATE))]),
    ),
    case("resources/read", Extends(&CACHEABLE, &[required("contents", List(&RESOURCE_CONTENTS))])),
    case("prompts/list", Extends(&PAGE, &[required("prompts", List(&PROMPT))])),
    case("prompts/get", PROMPT_GET),
    case("completion/complete", Extends(&RESULT, &[required("completion", COMPLETION)])),
    case("subscriptions/listen", Object(&[RESULT_TYPE, required("_meta", LISTEN_META)])).modern(),
];

pub(crate) const INPUT_REQUIRED: Shape = Extends(
    &RESULT,
    &[optional("inputRequests", Map(&INPUT_REQUEST)), optional("requestState", Text)],
);
