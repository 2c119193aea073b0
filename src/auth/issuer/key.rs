//! The built-in issuer's RSA key.

use std::io::{ErrorKind, Write};
use std::path::Path;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use jsonwebtoken::jwk::{Jwk, PublicKeyUse, ThumbprintHash};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::Value;

use crate::auth::error::{SetupError, TokenError};

type AnyError = Box<dyn std::error::Error>;

pub(crate) struct Key {
    private: EncodingKey,
    pub public: Jwk,
}

impl Key {
    pub(crate) fn generate() -> Result<Self, SetupError> {
        let key = fresh_pem().and_then(|pem| Self::from_pem(pem.as_bytes()));
        key.map_err(|error| SetupError::GenerateKey(error.to_string()))
    }

    /// Reads the key in `path`, first making one that only the user can read if there is none.
    pub(crate) fn kept_in(path: &Path) -> Result<Self, SetupError> {
        if !path.exists() {
            write_fresh(path).map_err(|it| SetupError::SaveKey(path.into(), it.to_string()))?;
        }
        Self::from_pem(crate::text::read_file(path)?.as_bytes())
            .map_err(|_| SetupError::InvalidKey(path.into()))
    }

    fn from_pem(pem: &[u8]) -> Result<Self, AnyError> {
        let private = EncodingKey::from_rsa_pem(pem)?;
        let mut public = Jwk::from_encoding_key(&private, Algorithm::RS256)?;
        // A new key has a new id, which makes servers that cache keys fetch them again.
        public.common.key_id = Some(public.thumbprint(ThumbprintHash::SHA256)?);
        public.common.public_key_use = Some(PublicKeyUse::Signature);
        Ok(Self { private, public })
    }

    pub(crate) fn sign(&self, claims: &Value) -> Result<String, TokenError> {
        let mut header = Header::new(Algorithm::RS256);
        header.kid.clone_from(&self.public.common.key_id);
        header.typ = Some("at+jwt".into());
        jsonwebtoken::encode(&header, claims, &self.private)
            .map_err(|error| TokenError::Signing(error.to_string()))
    }

    /// The claims of a token that this key signed for `issuer` and that is in force now.
    pub(crate) fn verify(&self, token: &str, issuer: &str) -> Option<Value> {
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_required_spec_claims(&["iss"]);
        validation.set_issuer(&[issuer]);
        validation.validate_nbf = true;
        // The audience is for the resource server to judge.
        validation.validate_aud = false;
        let key = DecodingKey::from_jwk(&self.public).ok()?;
        Some(jsonwebtoken::decode(token, &key, &validation).ok()?.claims)
    }
}

fn fresh_pem() -> Result<String, AnyError> {
    let der = KeyPair::generate(KeySize::Rsa2048)?.as_der()?;
    let style = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    Ok(pem::encode_config(&pem::Pem::new("PRIVATE KEY", der.as_ref()), style))
}

fn write_fresh(path: &Path) -> Result<(), AnyError> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(fresh_pem()?.as_bytes())?;
    match file.persist_noclobber(path) {
        // Another run that made the file meanwhile has the key that counts.
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error.into()),
        _ => Ok(()),
    }
}
