//! Each `backend/` rule, on the fixture's shop.

use super::*;

/// Audits the shop in the sandbox, with a recording of its reads if `replays`.
fn audit_shop(fault: Option<&str>, replays: bool, more: &[&str], flags: &[&str]) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let har = folder.path().join("shop.har");
    write_har(
        &har,
        &[
            ("https://api.shop.test/orders", r#"[{"id": "1"}]"#),
            ("https://api.shop.test/orders/1", r#"{"id": "1", "customer": 7}"#),
            ("https://api.shop.test/customers/7", r#"{"name": "Ada"}"#),
        ],
    );
    let mut options = vec!["--sandbox", "--only", "backend,leak,rpc/crash", "--examples", "3"];
    options.extend(["-e", "SHOP_URL=https://api.shop.test", "-e", "SHOP_KEY=dummy-key-0123456789"]);
    options.extend(if replays { vec!["--backend", har.to_str().unwrap()] } else { vec![] });
    options.extend(more);
    let server = fixture();
    let server = [&[&*server, "--quirk", "shop"], flags].concat();
    match fault {
        Some(fault) => audit_fault(fault, &options, &server),
        None => audit(&options, &server),
    }
}

const QUICK: [&str; 4] = ["-e", "SHOP_TIMEOUT_MS=3000", "--call-timeout", "20s"];

#[test]
fn a_sound_server_passes_every_rule_with_and_without_a_recording() {
    check_each(&[false, true], |replays| {
        let ran = audit_shop(None, *replays, &QUICK, &["--quirk", "reports-usage"]);
        assert_eq!(findings(&ran.target()), [[""; 3]; 0]);
        for rule in ["crash", "hang", "failure-as-success", "retry-after", "unencoded-argument"] {
            assert_eq!(ran.rule(&format!("backend/{rule}"))["outcome"], "pass", "{rule}");
        }
        assert!(ran.target()["backend"].to_string().contains("usage.metrics.test"));
    });
}

#[test]
fn each_fault_gives_one_finding_of_its_own_rule() {
    let faults = [
        ("backend/crash", false),
        ("backend/failure-as-success", false),
        ("backend/failure-as-success:later", true),
        ("backend/retry-storm", false),
        ("backend/retry-after", false),
        ("backend/repeated-post", false),
        ("backend/read-only-writes", true),
        ("backend/unencoded-argument", false),
        ("backend/key-to-other-host", false),
        ("leak/secret:backend", false),
    ];
    check_each(&faults, |(fault, replays)| {
        let found = findings(&audit_shop(Some(fault), *replays, &QUICK, &[]).target());
        let rules = Vec::from_iter(found.iter().map(|[rule, ..]| &**rule));
        assert_eq!(rules, [fault.split(':').next().unwrap()], "{fault}: {found:?}");
    });
}

#[test]
fn a_short_wait_on_a_silent_backend_gives_only_a_note() {
    let ran = audit_shop(Some("backend/hang"), false, &["--call-timeout", "2s"], &[]);
    let found = findings(&ran.target());
    assert!(
        matches!(&found[..], [[rule, level, _]] if rule == "backend/hang" && level == "note"),
        "{found:?}"
    );
}
