//! The legal differences with which a request that worked is sent again.

#[derive(Clone, Copy)]
pub(crate) struct Variation {
    /// The key of the finding for a server that fails on this variation.
    pub key: &'static str,
    /// These words follow the request's name in a sentence. They are also the request's `case`.
    pub words: &'static str,
}

pub(crate) const REARRANGED: Variation =
    Variation { key: "layout", words: "with spaces, and its members in another order" };
pub(crate) const SLASHES: Variation =
    Variation { key: "slashes", words: r"with `/` written as `\/`" };
pub(crate) const CARRIAGE_RETURN: Variation =
    Variation { key: "crlf", words: "on a line that ends in CR LF" };
pub(crate) const LARGE_ID: Variation =
    Variation { key: "large-id", words: "with an id of 13 digits" };
pub(crate) const DIGITS_ID: Variation =
    Variation { key: "digits-id", words: "with a string of digits as its id" };
pub(crate) const EMPTY_PARAMS: Variation =
    Variation { key: "empty-params", words: r#"with `"params":{}`"# };
pub(crate) const META: Variation = Variation {
    key: "meta",
    words: "with an integer progress token and a client's own key in `_meta`",
};
pub(crate) const UNKNOWN_MEMBER: Variation =
    Variation { key: "unknown-member", words: "with an unknown member in `params`" };

pub(crate) const LEFT_OUT: Variation = Variation { key: "left-out", words: "without `arguments`" };
pub(crate) const DEFAULTS: Variation =
    Variation { key: "defaults", words: "with the defaults of its own schema as arguments" };

pub(crate) const RAW: Variation = Variation { key: "raw", words: "with non-ASCII text" };
pub(crate) const ESCAPED: Variation =
    Variation { key: "escaped", words: r"with non-ASCII text as `\u` escapes" };
pub(crate) const SPLIT: Variation =
    Variation { key: "split", words: "that arrived in two parts, split inside a character" };
pub(crate) const SEPARATOR: Variation =
    Variation { key: "separator", words: "with U+2028 in a string" };

pub(crate) const CAPITALS: Variation =
    Variation { key: "case", words: "with capitals in its header names" };
pub(crate) const CHARSET: Variation =
    Variation { key: "charset", words: "with `Content-Type: application/json; charset=utf-8`" };
pub(crate) const ACCEPT_ORDER: Variation =
    Variation { key: "accept-order", words: "with `Accept: text/event-stream,application/json`" };
pub(crate) const ACCEPT_WEIGHTS: Variation =
    Variation { key: "accept-weights", words: "with `q` weights in `Accept`" };
pub(crate) const ACCEPT_ANY: Variation =
    Variation { key: "accept-any", words: "with `Accept: */*`" };
pub(crate) const CHUNKED: Variation = Variation { key: "chunked", words: "with a chunked body" };
