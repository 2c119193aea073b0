//! The certificate authority of one run. Its key exists only in memory.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, SystemTime};

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs;

use crate::lock;

const DAY: Duration = Duration::from_secs(86_400);
const MOST_KEPT: usize = 1_000;

static AUTHORITY: LazyLock<Result<CertifiedIssuer<'static, KeyPair>, rcgen::Error>> =
    LazyLock::new(|| {
        let mut params = for_this_run(CertificateParams::default(), "mcpbench stand-in authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        CertifiedIssuer::self_signed(params, KeyPair::generate()?)
    });

/// The authority's certificate, as PEM.
pub(crate) fn authority_certificate() -> Result<String, String> {
    AUTHORITY.as_ref().map(CertifiedIssuer::pem).map_err(ToString::to_string)
}

/// What lets the stand-in answer over TLS as `host`.
pub(super) fn answering_as(host: &str) -> Option<Arc<ServerConfig>> {
    static KEPT: LazyLock<Mutex<HashMap<String, Arc<ServerConfig>>>> =
        LazyLock::new(Mutex::default);
    let mut kept = lock(&KEPT);
    if let Some(config) = kept.get(host) {
        return Some(config.clone());
    }
    let config = Arc::new(issue(host)?);
    if kept.len() < MOST_KEPT {
        kept.insert(host.into(), config.clone());
    }
    Some(config)
}

fn issue(host: &str) -> Option<ServerConfig> {
    let mut params = for_this_run(CertificateParams::new([host.into()]).ok()?, "mcpbench stand-in");
    // Python verifies strictly from 3.13, and then needs all three.
    params.use_authority_key_identifier_extension = true;
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let key = KeyPair::generate().ok()?;
    let certificate = params.signed_by(&key, AUTHORITY.as_ref().ok()?).ok()?;
    let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().ok()?.with_no_client_auth();
    let mut config = builder.with_single_cert(vec![certificate.der().clone()], key.into()).ok()?;
    config.alpn_protocols = vec![b"http/1.1".into()];
    Some(config)
}

fn for_this_run(mut params: CertificateParams, name: &str) -> CertificateParams {
    let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or(DAY);
    (params.not_before, params.not_after) = (now - DAY, now + 30 * DAY);
    params.distinguished_name.push(DnType::CommonName, name);
    params
}
