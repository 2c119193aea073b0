//! Requests for input: the server's own in the legacy era, and those in a modern result.

use super::catalogue::TOOL;
use super::content::{BLOCK, MEDIA_BLOCK, META, ROLE, TEXT_BLOCK};
use super::vocabulary::Shape::*;
use super::vocabulary::{ANY_OBJECT, Shape, TEXTS, case, optional, required};

pub(crate) const INPUT_REQUEST: Shape = Tagged(
    "method",
    &[
        case("roots/list", Object(&[optional("params", Object(&[META]))])),
        case("sampling/createMessage", Object(&[required("params", SAMPLING)])),
        case("elicitation/create", Object(&[required("params", Either(&[FORM, URL_MODE]))])),
    ],
);

const TOOL_USE: Shape =
    Object(&[required("id", Text), required("name", Text), required("input", ANY_OBJECT), META]);
const TOOL_RESULT: Shape = Object(&[
    required("toolUseId", Text),
    required("content", List(&BLOCK)),
    optional("isError", Boolean),
    META,
]);
const SAMPLED_BLOCK: Shape = Tagged(
    "type",
    &[
        case("text", TEXT_BLOCK),
        case("image", MEDIA_BLOCK),
        case("audio", MEDIA_BLOCK),
        case("tool_use", TOOL_USE),
        case("tool_result", TOOL_RESULT),
    ],
);
const SAMPLED_MESSAGE: Shape = Object(&[
    required("role", ROLE),
    required("content", Either(&[SAMPLED_BLOCK, List(&SAMPLED_BLOCK)])),
    META,
]);
const MODEL_PREFERENCES: Shape = Object(&[
    optional("hints", List(&Object(&[optional("name", Text)]))),
    optional("costPriority", Fraction),
    optional("speedPriority", Fraction),
    optional("intelligencePriority", Fraction),
]);
const SAMPLING: Shape = Object(&[
    required("messages", List(&SAMPLED_MESSAGE)),
    required("maxTokens", Integer),
    optional("systemPrompt", Text),
    optional("includeContext", Word(&["none", "thisServer", "allServers"])),
    optional("temperature", Number),
    optional("stopSequences", TEXTS),
    optional("metadata", ANY_OBJECT),
    optional("modelPreferences", MODEL_PREFERENCES),
    optional("tools", List(&TOOL)),
    optional("toolChoice", Object(&[optional("mode", Word(&["auto", "required", "none"]))])),
]);

const URL_MODE: Shape = Object(&[
    required("mode", Word(&["url"])),
    required("message", Text),
    required("url", Text),
    required("elicitationId", Text).legacy(),
]);
const FORM: Shape = Object(&[
    optional("mode", Word(&["form"])),
    required("message", Text),
    required("requestedSchema", FORM_SCHEMA),
]);
const FORM_SCHEMA: Shape = Object(&[
    required("type", Word(&["object"])),
    required("properties", Map(&FORM_FIELD)),
    optional("required", TEXTS),
    optional("$schema", Text),
]);
const FORM_FIELD: Shape = Tagged(
    "type",
    &[
        case("string", Either(&[FREE_TEXT, PICK_ONE, PICK_ONE_TITLED])),
        case("number", QUANTITY),
        case("integer", QUANTITY),
        case("boolean", Extends(&LABELLED, &[optional("default", Boolean)])),
        case("array", PICK_MANY),
    ],
);

const LABELLED: Shape = Object(&[optional("title", Text), optional("description", Text)]);
const TEXT_FIELD: Shape = Extends(&LABELLED, &[optional("default", Text)]);
const FREE_TEXT: Shape = Extends(
    &TEXT_FIELD,
    &[
        optional("format", Word(&["email", "uri", "date", "date-time"])),
        optional("minLength", Integer),
        optional("maxLength", Integer),
    ],
);
const QUANTITY: Shape = Extends(
    &LABELLED,
    &[optional("default", Number), optional("minimum", Number), optional("maximum", Number)],
);
const TITLED_OPTIONS: Shape = List(&Object(&[required("const", Text), required("title", Text)]));
const PICK_ONE: Shape = Extends(&TEXT_FIELD, &[required("enum", TEXTS)]);
const PICK_ONE_TITLED: Shape = Extends(&TEXT_FIELD, &[required("oneOf", TITLED_OPTIONS)]);
const OPTIONS: Shape = Either(&[
    Object(&[required("type", Word(&["string"])), required("enum", TEXTS)]),
    Object(&[required("anyOf", TITLED_OPTIONS)]),
]);
const PICK_MANY: Shape = Extends(
    &LABELLED,
    &[
        required("items", OPTIONS),
        optional("default", TEXTS),
        optional("minItems", Integer),
        optional("maxItems", Integer),
    ],
);
