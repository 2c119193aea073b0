//! The HTTP transports.

mod body;
mod browsers;
mod headers;
mod methods;
mod mirrored;
mod optional_headers;
mod reconnection;
mod replies;
mod sessions;
mod streams;
#[cfg(test)]
mod tests;

use super::{Group, group, usage};

pub(crate) static GROUP: Group = Group {
    rules: &[
        headers::RULES,
        mirrored::RULES,
        replies::RULES,
        methods::RULES,
        sessions::RULES,
        browsers::RULES,
        streams::RULES,
        reconnection::RULES,
        optional_headers::RULES,
        usage::clients::RULES,
        usage::spelling::OF_HEADERS,
    ],
    excludes: group::all_but_http,
    judges_tests: true,
    ..Group::CONDUCT
};
