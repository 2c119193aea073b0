//! The results of calls, reads and prompts.

mod arguments;
mod content;
mod generated;
mod handlers;
mod input;
mod labels;
mod library;
mod shapes;
mod suggestions;
#[cfg(test)]
mod tests;
mod tools;
mod writes;

use std::sync::Arc;

use serde_json::Value;

use super::{Group, Judge, usage};
use crate::record::Exchange;

pub(crate) static GROUP: Group = Group {
    rules: &[
        shapes::RULES,
        content::RULES,
        labels::RULES,
        tools::RULES,
        handlers::RULES,
        library::RULES,
        input::RULES,
        generated::RULES,
        suggestions::RULES,
        writes::RULES,
        usage::spelling::OF_ARGUMENTS,
        arguments::RULES,
    ],
    judges_tests: true,
    ..Group::CONDUCT
};

/// The capabilities that the client had declared when it made this request.
fn client_capabilities<'a>(j: &Judge<'a>, exchange: &Exchange) -> &'a Value {
    let is_it = |x: &Exchange| Arc::ptr_eq(&x.sent, &exchange.sent);
    let transcript = j.transcripts().find(|it| it.exchanges.get(exchange.index).is_some_and(is_it));
    transcript.map_or(&Value::Null, |it| &it.capabilities)
}
