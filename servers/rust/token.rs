//! Checks a JWT access token's signature, issuer, audience and lifetime.

use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation, errors::ErrorKind, jwk::JwkSet};
use serde::Deserialize;

const CLOCK_SKEW_SECONDS: u64 = 5;

/// What a valid token permits.
#[derive(Debug, Deserialize)]
pub struct Grant {
    #[serde(default)]
    scope: String,
}

impl Grant {
    pub fn allows(&self, scope: &str) -> bool {
        self.scope.split(' ').any(|granted| granted == scope)
    }
}

#[derive(Debug, PartialEq)]
pub enum Rejection {
    /// None of these keys signed it; the issuer may have a newer one.
    UnknownKey,
    Invalid,
}

pub struct Verifier {
    validation: Validation,
}

impl Verifier {
    pub fn new(issuer: &str, audience: &str) -> Self {
        let mut validation = Validation::default();
        validation.set_issuer(&[issuer]);
        validation.set_audience(&[audience]);
        // A claim that is not required is checked only in tokens that have it.
        validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW_SECONDS;
        Self { validation }
    }

    pub fn verify(&self, token: &str, keys: &JwkSet) -> Result<Grant, Rejection> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| Rejection::Invalid)?;
        let named =
            keys.keys.iter().filter(|key| header.kid.is_none() || key.common.key_id == header.kid);
        // A published key must never serve as a shared secret, or anyone could sign with it.
        let public = named
            .filter_map(|key| DecodingKey::from_jwk(key).ok())
            .filter(|key| key.family() != AlgorithmFamily::Hmac);
        for key in public.filter(|key| key.family().algorithms().contains(&header.alg)) {
            let mut validation = self.validation.clone();
            validation.algorithms = vec![header.alg];
            match jsonwebtoken::decode(token, &key, &validation) {
                Ok(verified) => return Ok(verified.claims),
                Err(error) if *error.kind() == ErrorKind::InvalidSignature => {}
                Err(_) => return Err(Rejection::Invalid),
            }
        }
        Err(Rejection::UnknownKey)
    }
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
    use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
    use jsonwebtoken::{Algorithm, EncodingKey, Header, get_current_timestamp, jwk::Jwk};
    use serde_json::{Value, json};

    use super::*;

    const ISSUER: &str = "https://login.example";
    const AUDIENCE: &str = "https://incidents.example/mcp";

    fn new_key() -> EncodingKey {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).unwrap();
        EncodingKey::from_ec_der(pair.to_pkcs8v1().unwrap().as_ref())
    }

    /// Good claims with some changed; null removes one.
    fn claims(changes: Value) -> Value {
        let exp = get_current_timestamp() + 300;
        let mut claims =
            rmcp::object!({"iss": ISSUER, "aud": AUDIENCE, "exp": exp, "scope": "a:read b"});
        claims.extend(changes.as_object().unwrap().clone());
        claims.retain(|_, value| !value.is_null());
        claims.into()
    }

    fn sign(key: &EncodingKey, changes: Value) -> String {
        jsonwebtoken::encode(&Header::new(Algorithm::ES256), &claims(changes), key).unwrap()
    }

    fn verify(token: &str, published: &[&EncodingKey]) -> Result<Grant, Rejection> {
        let keys = published
            .iter()
            .map(|key| Jwk::from_encoding_key(key, Algorithm::ES256).unwrap())
            .collect();
        Verifier::new(ISSUER, AUDIENCE).verify(token, &JwkSet { keys })
    }

    #[test]
    fn a_good_token_grants_exactly_its_scopes() {
        let key = new_key();
        for audience in [json!(AUDIENCE), json!(["https://other.example", AUDIENCE])] {
            let grant = verify(&sign(&key, json!({"aud": audience})), &[&new_key(), &key]).unwrap();
            assert!(grant.allows("a:read") && grant.allows("b") && !grant.allows("a"));
        }
    }

    #[test]
    fn one_wrong_claim_is_enough() {
        let (key, now) = (new_key(), get_current_timestamp());
        for changes in [
            json!({"aud": "https://other.example/mcp"}),
            json!({"aud": format!("{AUDIENCE}-staging")}),
            json!({"aud": null}),
            json!({"iss": format!("{ISSUER}/")}),
            json!({"iss": null}),
            json!({"exp": now - 30}),
            json!({"exp": null}),
            json!({"nbf": now + 3600}),
        ] {
            assert_eq!(
                verify(&sign(&key, changes.clone()), &[&key]).unwrap_err(),
                Rejection::Invalid,
                "{changes}"
            );
        }
    }

    #[test]
    fn only_a_published_key_can_sign() {
        let key = new_key();
        assert_eq!(
            verify(&sign(&new_key(), json!({})), &[&key]).unwrap_err(),
            Rejection::UnknownKey
        );
        let part = |value: Value| BASE64_URL_SAFE_NO_PAD.encode(value.to_string());
        let unsigned = format!("{}.{}.", part(json!({"alg": "none"})), part(claims(json!({}))));
        assert_eq!(verify(&unsigned, &[&key]).unwrap_err(), Rejection::Invalid);
        assert_eq!(verify("garbage", &[&key]).unwrap_err(), Rejection::Invalid);
    }

    #[test]
    fn a_published_secret_signs_nothing() {
        let secret = [7; 32];
        let keys = json!({"keys": [{"kty": "oct", "k": BASE64_URL_SAFE_NO_PAD.encode(secret)}]});
        let key = EncodingKey::from_secret(&secret).unwrap();
        let token =
            jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims(json!({})), &key).unwrap();
        let verdict =
            Verifier::new(ISSUER, AUDIENCE).verify(&token, &serde_json::from_value(keys).unwrap());
        assert_eq!(verdict.unwrap_err(), Rejection::UnknownKey);
    }
}
