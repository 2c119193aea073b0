//! What hosts do beyond a first login: they refresh, register their own addresses, and use proxies.

use url::Url;

use super::{NOTE, WARNING, oauth_record};
use crate::model::Level;
use crate::record::ProbeSet::{
    ForwardedHeaders, HostRedirects, Ladder, Refreshing, ResourceReads, ToolCalls,
};
use crate::record::auth::Refresh;
use crate::rules::Needs::Probes;
use crate::rules::host::verdicts::is_chosen;
use crate::rules::{Judge, Rule};
use crate::secrets;

pub(super) static RULES: &[Rule] = &[
    Rule {
        id: "auth/refresh",
        needs: Probes(&[Ladder, ToolCalls, ResourceReads, Refreshing]),
        spec: "basic/authorization/security-considerations#token-theft",
        summary: "a refresh token does not give a working token, or a spent one gets another error than invalid_grant",
        why: "Hosts refresh for weeks. `invalid_grant` is the error on which they forget their tokens and log in again; on others they stay broken. \
              mcpbench offers its own spent token once, and an issuer that then revokes the grant makes it log in again.",
        fix: "Answer 400 with `invalid_grant` to a refresh token that is spent, expired or unknown.",
        idle: "no login with --grant authorization-code gave a refresh token",
        check: refresh,
        ..WARNING
    },
    Rule {
        id: "auth/host-redirects",
        needs: Probes(&[Ladder, ToolCalls, ResourceReads, HostRedirects]),
        spec: "basic/authorization/client-registration",
        summary: "dynamic registration refuses the redirect addresses of a host",
        why: "That host's users cannot log in. mcpbench registers one more client with the addresses of all hosts, and others only if that is refused. \
              A scheme of a host's own is a note, since the specification allows only https and loopback.",
        fix: "Accept https addresses, and http on both `localhost` and `127.0.0.1` with any port.",
        idle: "mcpbench did not register itself for a login with --grant authorization-code",
        check: host_redirects,
        ..WARNING
    },
    Rule {
        id: "auth/forwarded",
        needs: Probes(&[Ladder, ToolCalls, ResourceReads, ForwardedHeaders]),
        spec: "https://datatracker.ietf.org/doc/html/rfc9728#section-3.3",
        summary: "behind a proxy that sends forwarded headers, the metadata names the inner address",
        why: "Hosts compare `resource` with the URL that the user gave, and follow the other addresses. So nobody can log in through a proxy, a tunnel or a mapped port.",
        fix: "Take the public URL from a setting, or from the forwarded headers of a proxy that is trusted.",
        idle: "it needs a login with --grant authorization-code, at a loopback address that the server was not told",
        check: forwarded,
        ..NOTE
    },
];

fn refresh(j: &mut Judge) {
    match oauth_record(j).and_then(|it| it.login.refresh.as_ref()) {
        None => {}
        Some(Refresh::Refused(words)) => {
            j.fail(
                "refused",
                format!("A new refresh token was refused: {}", secrets::excerpt(words, 0, 300)),
            )
            .fix("Serve the `refresh_token` grant, with `resource`, or issue no refresh token.");
        }
        Some(Refresh::Granted { is_useless, lacks_rotation, is_reusable, error }) => {
            j.pass();
            if *is_useless {
                j.fail("useless", "The server answers 401 to the access token that a refresh gave")
                    .fix("Give a refreshed token the audience and the scopes of the first.");
            }
            if let Some(error) = error.as_ref().filter(|it| *it != "invalid_grant") {
                let error = secrets::brief(error);
                j.fail(
                    "error",
                    format!(
                        "A refresh token that is no longer good got {error}, not invalid_grant"
                    ),
                );
            }
            if *lacks_rotation {
                j.fail(
                    "rotation",
                    "A client without a secret keeps its refresh token after using it",
                )
                .fix("Issue a new refresh token at each refresh, and retire the old one.");
            }
            if *is_reusable {
                j.fail("reuse", "A refresh token that had been replaced worked a second time")
                    .at_most(Level::Note)
                    .fix("If that is a grace period for retries, keep it short.");
            }
        }
    }
}

fn host_redirects(j: &mut Judge) {
    let hosts = j.criteria.hosts;
    let tried = oauth_record(j).into_iter().flat_map(|it| &it.login.redirects);
    for tried in tried.filter(|it| is_chosen(&it.host, hosts)) {
        j.pass();
        let Some(refusal) = &tried.refusal else { continue };
        let is_web = tried.addresses.iter().all(|it| it.starts_with("http"));
        j.fail(
            &tried.host,
            format!("The issuer refuses to register {}: {}", tried.host, secrets::brief(refusal)),
        )
        .at_most(if is_web { Level::Warning } else { Level::Note })
        .about(&tried.host)
        .evidence(
            Some(format!("redirect_uris: {}", tried.addresses.join(", "))),
            secrets::brief(refusal),
        );
    }
}

fn forwarded(j: &mut Judge) {
    let Some(seen) = oauth_record(j).and_then(|it| it.login.forwarded.as_ref()) else { return };
    let port = |url: &str| Url::parse(url).ok()?.port_or_known_default();
    j.pass();
    if port(&seen.resource) == port(&seen.url) {
        let request = format!("GET {}\nX-Forwarded-Host: {}", secrets::brief(&seen.url), seen.host);
        j.fail(
            "inner",
            "Through a proxy, the server's metadata still names the address that it listens on",
        )
        .evidence(Some(request), format!("\"resource\": \"{}\"", secrets::brief(&seen.resource)));
    }
}
