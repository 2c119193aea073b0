use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::protocol::Revision::{self, V2025_03_26, V2025_06_18, V2025_11_25};
use crate::protocol::Transport;
use crate::protocol::oauth::zones::Refusal;
use crate::protocol::oauth::{BadChallenge, Challenge};
use crate::record::Exchange;
use crate::record::auth::{
    AuthRecord, Backend, Discovery, Document, FetchError, Misses, NamedIssuer, Rung, Search, Source,
};
use crate::record::probes::AUTHORIZATION;
use crate::rules::testing::Case;

const SERVER: &str = "https://a.test/mcp";
const ISSUER: &str = "https://login.test";
const BEARER: &str = r#"Bearer scope="read""#;

fn asked(method: &str) -> Case {
    Case::on(Transport::StreamableHttp).connect(V2025_11_25).ask(AUTHORIZATION, method)
}

fn served(method: &str) -> Exchange {
    asked(method).result(json!({})).into_exchange()
}

fn refused(status: u16, challenge: Option<&str>) -> Exchange {
    let headers = Vec::from_iter(challenge.map(|it| ("www-authenticate", it)));
    asked("initialize").head(status, &headers).into_exchange()
}

fn document<T: serde::de::DeserializeOwned>(content: Value) -> Search<T> {
    Ok(Document {
        url: "https://a.test/m".into(),
        content: serde_json::from_value(content).unwrap(),
    })
}

fn missed<T>(url: &str, error: FetchError) -> Search<T> {
    Err(Misses(vec![(url.into(), error)]))
}

/// A sound issuer, but for `changes`.
fn issuer(changes: Value) -> NamedIssuer {
    let mut content = json!({
        "issuer": ISSUER,
        "token_endpoint": "https://login.test/token",
        "authorization_endpoint": "https://login.test/authorize",
        "code_challenge_methods_supported": ["S256"],
    });
    content.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    NamedIssuer { name: ISSUER.into(), metadata: document(content) }
}

/// A sound server, with a token from its issuer.
fn oauth() -> AuthRecord {
    let discovery = Discovery {
        server: SERVER.parse().unwrap(),
        challenge: Challenge::parse(Some(BEARER)),
        by_header: None,
        by_path: document(json!({"resource": SERVER, "authorization_servers": [ISSUER]})),
        issuers: vec![issuer(json!({}))],
        default_login: None,
    };
    let rungs = [(Rung::NoToken, refused(401, Some(BEARER))), (Rung::Valid, served("initialize"))];
    AuthRecord {
        discovery,
        rungs: rungs.map(|(rung, answer)| (rung, Ok(answer))).into(),
        has_untried_tools: false,
        source: Source::Issuer,
        audience: SERVER.into(),
        scopes: Vec::new(),
        given_audience: None,
        builtin_issuer: None,
        login: Default::default(),
        backend: None,
    }
}

fn without_metadata(source: Source) -> AuthRecord {
    let mut record = AuthRecord { source, ..oauth() };
    record.discovery.by_path = missed("https://a.test/m", FetchError::Status(404));
    record.discovery.issuers.clear();
    record.discovery.default_login = Some(404);
    record
}

impl AuthRecord {
    fn answering(mut self, rung: Rung, answer: Exchange) -> Self {
        self.rungs.insert(rung, Ok(answer));
        self
    }

    fn finding(mut self, change: impl FnOnce(&mut Discovery)) -> Self {
        change(&mut self.discovery);
        self
    }

    fn naming(self, issuer: NamedIssuer) -> Self {
        self.finding(|it| it.issuers = vec![issuer])
    }

    /// `revisions` may be empty, as when a 401 hides them.
    fn judge_at(self, revisions: &[Revision], id: &str) -> String {
        let open = |case: Case, revision: &Revision| case.open(*revision, json!({}));
        let case = revisions.iter().fold(Case::on(Transport::StreamableHttp), open);
        case.with(|it| it.record.auth = Some(self)).judge(id)
    }

    fn judge(self, id: &str) -> String {
        self.judge_at(&[V2025_11_25], id)
    }
}

#[test]
fn a_requirement_of_a_later_revision_is_a_warning() {
    let lax = || oauth().answering(Rung::WrongAudience, served("initialize"));
    assert_snapshot!(lax().judge_at(&[V2025_03_26], "auth/audience"), @"(warning) wrong-audience: The server served initialize with a token for another server");
    assert_snapshot!(lax().judge_at(&[V2025_03_26, V2025_06_18], "auth/audience"), @"wrong-audience: The server served initialize with a token for another server");
    let plain = || oauth().naming(issuer(json!({"code_challenge_methods_supported": null})));
    assert_snapshot!(plain().judge_at(&[V2025_06_18], "auth/pkce"), @"(warning) login.test/: The issuer's metadata at https://a.test/m does not list S256 in `code_challenge_methods_supported`");
    assert_snapshot!(plain().judge_at(&[], "auth/pkce"), @"login.test/: The issuer's metadata at https://a.test/m does not list S256 in `code_challenge_methods_supported`");
}

#[test]
fn a_key_of_the_servers_own_is_not_held_to_oauth() {
    let own = |rung, answer| without_metadata(Source::User).answering(rung, answer);
    assert_snapshot!(own(Rung::Garbage, served("tools/list")).judge("auth/invalid-token"), @"(warning) garbage: The server served tools/list with a made-up string for a token");
    assert_snapshot!(own(Rung::Garbage, served("tools/call")).judge("auth/invalid-token"), @"garbage: The server served tools/call with a made-up string for a token");
    assert_snapshot!(own(Rung::QueryToken, served("tools/call")).judge("auth/query-token"), @"(warning) query-token: The server served tools/call with its token in the query string only");
    assert_snapshot!(own(Rung::SessionWithoutToken, served("ping")).judge("auth/session"), @"(warning) session-without-token: The server served ping with a session's id but no token");
    assert_snapshot!(own(Rung::Garbage, refused(403, None)).judge("auth/refusal-status"), @"skip: the server shows no sign of OAuth, which is optional");
    let backend = Some(Backend { was_called: true, passthrough: Some("a header".into()) });
    assert_snapshot!(AuthRecord { backend, ..without_metadata(Source::Header) }.judge("auth/passthrough"), @"(warning) upstream: The client's token reached the server's backend, in a header");
}

#[test]
fn a_rung_without_a_clear_answer_passes_nothing() {
    let busy = || oauth().answering(Rung::Expired, refused(429, None));
    assert_snapshot!(busy().answering(Rung::NotYetValid, refused(401, None)).judge("auth/expiry"), @"skip: initialize got HTTP 429");
    let mut untried = oauth().answering(Rung::WrongKey, refused(401, None));
    untried.rungs.remove(&Rung::Valid);
    assert_snapshot!(untried.judge("auth/signature"), @"skip: the good token could not be tried, so this refusal proves nothing");
    let failed = || asked("tools/call").result(json!({"isError": true})).into_exchange();
    assert_snapshot!(oauth().answering(Rung::Valid, failed()).judge("auth/valid-token"), @"skip: tools/call got HTTP 200 and a tool error");
    assert_snapshot!(oauth().answering(Rung::AudienceList, failed()).judge("auth/audience-list"), @"skip: tools/call got HTTP 200 and a tool error");
}

#[test]
fn a_refused_good_token_names_the_likely_cause() {
    let shut = || oauth().answering(Rung::Valid, refused(401, None));
    assert_snapshot!(shut().judge("auth/valid-token"), @"valid: A fresh token for the server's audience and scopes got HTTP 401. Its audience was https://a.test/mcp");
    assert_snapshot!(AuthRecord { audience: "other".into(), ..shut() }.judge("auth/valid-token"), @"valid: A fresh token for the server's audience and scopes got HTTP 401. Its audience was other, and the server calls itself https://a.test/mcp");
}

#[test]
fn only_a_malformed_request_may_get_400() {
    let status = |rung| oauth().answering(rung, refused(400, None)).judge("auth/refusal-status");
    assert_snapshot!(status(Rung::QueryToken), @"pass");
    assert_snapshot!(status(Rung::EmptyToken), @"pass");
    assert_snapshot!(status(Rung::Expired), @"400: initialize with an expired token got HTTP 400, not 401");
}

#[test]
fn the_challenge_of_a_403_names_its_error() {
    let forbidden = |header| {
        oauth().answering(Rung::MissingScope, refused(403, header)).judge("auth/challenge-scope")
    };
    assert_snapshot!(forbidden(None), @"challenge: The 403 for a token that lacks the scope has no WWW-Authenticate header");
    assert_snapshot!(forbidden(Some(BEARER)), @"error: The 403 for a token that lacks the scope has a challenge whose error is not `insufficient_scope`");
}

#[test]
fn a_missing_challenge_is_an_error_only_at_2025_06_18() {
    let basic = || oauth().answering(Rung::NoToken, refused(401, Some("Basic")));
    assert_snapshot!(basic().judge_at(&[V2025_06_18, V2025_11_25], "auth/challenge"), @"401: The 401 has a WWW-Authenticate header without a Bearer challenge");
    assert_snapshot!(basic().judge_at(&[], "auth/challenge"), @"(warning) 401: The 401 has a WWW-Authenticate header without a Bearer challenge");
    assert_snapshot!(basic().judge("auth/challenge-metadata"), @"skip: the 401 has no usable challenge");
    let bare = without_metadata(Source::Issuer).answering(Rung::NoToken, refused(401, None));
    assert_snapshot!(bare.judge("auth/challenge"), @"skip: the server shows no sign of OAuth");
    assert_snapshot!(oauth().answering(Rung::NoToken, refused(403, None)).judge("auth/challenge"), @"skip: no request got 401");
}

#[test]
fn missing_metadata_is_an_error_only_where_oauth_requires_it() {
    const RULE: &str = "auth/resource-metadata";
    assert_snapshot!(without_metadata(Source::Issuer).judge(RULE), @"absent: The server asks for a token and has no usable metadata (https://a.test/m: HTTP 404)");
    assert_snapshot!(without_metadata(Source::Issuer).judge_at(&[V2025_03_26], RULE), @"skip: it concerns revisions that the server does not speak");
    assert_snapshot!(without_metadata(Source::User).judge(RULE), @"skip: the server takes a key of its own and shows no sign of OAuth");
    assert_snapshot!(without_metadata(Source::Nowhere).judge_at(&[], RULE), @"(warning) no-oauth: The server asks for credentials, and shows clients no way to log in");
    let old = without_metadata(Source::Nowhere).finding(|it| it.default_login = Some(400));
    assert_snapshot!(old.judge_at(&[], RULE), @"skip: the server is its own issuer, as in 2025-03-26, and may speak nothing newer");
}

#[test]
fn a_document_that_could_not_be_fetched_may_be_there() {
    let pointed = |error| {
        oauth()
            .finding(|it| it.by_header = Some(missed("https://b.test/m", error)))
            .judge("auth/resource-metadata")
    };
    assert_snapshot!(pointed(FetchError::Status(404)), @"challenge: The challenge points to no usable metadata (https://b.test/m: HTTP 404)");
    assert_snapshot!(pointed(FetchError::Status(503)), @"(warning) challenge: The challenge points to no usable metadata (https://b.test/m: HTTP 503)");
    assert_snapshot!(pointed(FetchError::Status(429)), @"skip: https://b.test/m: HTTP 429");
    let busy = oauth().finding(|it| {
        it.by_header =
            Some(std::mem::replace(&mut it.by_path, missed(SERVER, FetchError::Status(429))));
    });
    assert_snapshot!(busy.judge("auth/well-known"), @"skip: https://a.test/mcp: HTTP 429");

    let unread = |error| {
        oauth().naming(NamedIssuer { name: ISSUER.into(), metadata: missed(ISSUER, error) })
    };
    let slow = || unread(FetchError::TimedOut(std::time::Duration::from_secs(1)));
    assert_snapshot!(slow().judge("auth/issuer-metadata"), @"(warning) login.test/: The issuer https://login.test has no usable metadata (https://login.test: no complete answer within 1s)");
    assert_snapshot!(unread(Refusal::Inward.into()).judge("auth/issuer-metadata"), @"skip: https://login.test: mcpbench does not follow a server to an address more private than its own");
    for id in ["auth/https", "auth/issuer-match", "auth/pkce", "auth/registration"] {
        assert_eq!(slow().judge(id), "skip: the issuer's metadata could not be read", "{id}");
    }
}

#[test]
fn a_resource_may_go_by_another_name() {
    let local = |resource: &str| {
        oauth().finding(|it| {
            it.server = "http://127.0.0.1:80/mcp".parse().unwrap();
            it.by_path = document(json!({"resource": resource}));
        })
    };
    assert_snapshot!(local("http://localhost/mcp").judge("auth/resource-match"), @"(warning) resource: The metadata describes http://localhost/mcp, but the server is at http://127.0.0.1/mcp");
    assert_snapshot!(local("http://localhost:81/mcp").judge("auth/resource-match"), @"resource: The metadata describes http://localhost:81/mcp, but the server is at http://127.0.0.1/mcp");
    assert_snapshot!(AuthRecord { given_audience: Some(SERVER.into()), ..local(SERVER) }.judge("auth/resource-match"), @"pass");
}

#[test]
fn offline_access_is_found_in_the_challenge_too() {
    let asking =
        |challenge| oauth().finding(|it| it.challenge = challenge).judge("auth/offline-access");
    assert_snapshot!(asking(Challenge::parse(Some("Bearer scope=offline_access"))), @"offline_access: The server lists `offline_access` among its scopes");
    assert_snapshot!(asking(Err(BadChallenge::Absent)), @"pass");
}

#[test]
fn an_issuer_offers_some_way_to_a_token() {
    let judge = |changes, id| oauth().naming(issuer(changes)).judge(id);
    let machines =
        json!({"authorization_endpoint": null, "grant_types_supported": ["client_credentials"]});
    assert_snapshot!(judge(machines.clone(), "auth/issuer-metadata"), @"pass");
    assert_snapshot!(judge(machines, "auth/pkce"), @"skip: the issuer offers no login");
    assert_snapshot!(judge(json!({"grant_types_supported": ["implicit", "password"]}), "auth/issuer-metadata"), @"login.test/: The issuer https://login.test allows no login and no other grant: its metadata has no `authorization_code` in `grant_types_supported`");
    assert_snapshot!(judge(json!({"response_types_supported": ["token"]}), "auth/issuer-metadata"), @"login.test/: The issuer https://login.test allows no login and no other grant: its metadata has no `code` in `response_types_supported`");
    assert_snapshot!(judge(json!({"client_id_metadata_document_supported": true}), "auth/registration"), @"pass");
}

#[test]
fn issuers_that_were_not_looked_at_pass_nothing() {
    let two = json!({"resource": SERVER, "authorization_servers": [ISSUER, "https://b.test"]});
    assert_snapshot!(oauth().finding(|it| it.by_path = document(two)).judge("auth/issuer-match"), @"skip: the server names more authorization servers than mcpbench looks at");
    assert_snapshot!(AuthRecord { builtin_issuer: Some(ISSUER.into()), ..oauth() }.judge("auth/https"), @"skip: the issuer is mcpbench's own");
}

#[test]
fn a_server_of_2025_03_26_may_stand_in_for_its_issuer() {
    let login = |status| {
        without_metadata(Source::Issuer)
            .finding(|it| it.default_login = Some(status))
            .judge_at(&[V2025_03_26], "auth/issuer-metadata")
    };
    assert_snapshot!(login(400), @"pass");
    assert_snapshot!(login(401), @"skip: the server has no metadata, and /authorize gave no clear answer");
    assert_snapshot!(login(404), @"(warning) default-endpoints: The server has neither metadata nor a login page at /authorize");
    let relay = without_metadata(Source::Issuer)
        .naming(NamedIssuer { name: "https://a.test".into(), ..issuer(json!({})) });
    assert_snapshot!(relay.judge_at(&[V2025_03_26], "auth/issuer-match"), @"(warning) a.test/: The server names the issuer `https://a.test`, which calls itself `https://login.test`");
}

#[test]
fn plain_http_counts_where_the_server_chose_it() {
    let pointing = |host: &str| {
        oauth()
            .finding(|it| {
                it.server = "http://a.test/mcp".parse().unwrap();
                it.challenge = Challenge::parse(Some(&format!(
                    r#"Bearer resource_metadata="http://{host}/m""#
                )));
            })
            .judge("auth/https")
    };
    assert_snapshot!(pointing("a.test"), @"pass");
    assert_snapshot!(pointing("b.test"), @"b.test: Clients are sent to http://b.test/m, which is plain HTTP");
}
