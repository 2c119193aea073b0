//! The bad tokens that can be made from any good one.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use serde_json::{Map, Value};

/// The header, claims and signature of a signed JWT.
fn parts(token: &str) -> Option<(Map<String, Value>, &str, Vec<u8>)> {
    let [header, claims, signature] = token.split('.').collect::<Vec<_>>()[..] else { return None };
    Some((
        serde_json::from_slice(&BASE64.decode(header).ok()?).ok()?,
        claims,
        BASE64.decode(signature).ok()?,
    ))
}

/// The same JWT with `alg: none` and no signature.
pub(crate) fn unsigned(token: &str) -> Option<String> {
    let (mut header, claims, _) = parts(token)?;
    header.insert("alg".into(), "none".into());
    Some(format!("{}.{claims}.", BASE64.encode(Value::Object(header).to_string())))
}

/// The same JWT with a well-formed signature that its issuer's key did not make. A verifier cannot
/// tell this from one made with another key, and it works for every algorithm.
pub(crate) fn with_foreign_signature(token: &str) -> Option<String> {
    let (_, _, mut signature) = parts(token)?;
    let (signed, _) = token.rsplit_once('.')?;
    // The bytes are random, so that a server's log of this token does not give away the good one.
    // The outer bytes stay, which keeps the number within the range of the algorithm.
    let last = signature.len().checked_sub(1)?;
    aws_lc_rs::rand::fill(signature.get_mut(2..last)?).ok()?;
    Some(format!("{signed}.{}", BASE64.encode(signature)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_derived_from_an_opaque_token() {
        for token in ["opaque", "a.b.c", "e30.e30.", "e30.e30.AA.AA.AA"] {
            assert_eq!(with_foreign_signature(token), None, "{token}");
        }
        assert_eq!(unsigned("opaque"), None);
    }
}
