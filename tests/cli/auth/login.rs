//! What hosts do beyond a first login.

use crate::support::*;

pub const RULES: [&str; 3] = ["auth/refresh", "auth/host-redirects", "auth/forwarded"];

#[test]
fn each_fault_beyond_the_login_has_one_finding() {
    let cases = [
        ("none", None),
        ("auth/refresh", Some(["auth/refresh", "warning", "error"])),
        ("auth/refresh:refused", Some(["auth/refresh", "warning", "refused"])),
        ("auth/refresh:useless", Some(["auth/refresh", "warning", "useless"])),
        ("auth/refresh:rotation", Some(["auth/refresh", "warning", "rotation"])),
        ("auth/host-redirects", Some(["auth/host-redirects", "warning", "gemini"])),
        ("auth/forwarded", Some(["auth/forwarded", "note", "inner"])),
    ];
    let program = example("protected");
    check_each(&cases, |(fault, expected)| {
        let options = ["--only", &RULES.join(","), "--grant", "authorization-code", URL_ON_A_PORT];
        let server =
            [&program, "--port", "{port}", "--issuer", "none", "--own-issuer", "--fault", fault];
        let browser = format!("'{program}' --port 0 --issuer none --browse");
        let ran = finish(audit_command(&options, &server).env("BROWSER", browser));
        assert_eq!(findings(&ran.target()), Vec::from_iter(*expected), "{fault}: {ran:?}");
        assert!(RULES.iter().all(|id| ran.rule(id)["outcome"] != "skip"), "{fault}: {ran:?}");
        assert!(!ran.stdout.contains("refresh-0"), "a refresh token is in the report");
    });
}
