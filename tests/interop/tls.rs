//! A server behind TLS with a private authority.

use std::path::Path;
use std::process::Command;

use crate::support::*;

/// Puts TLS in front of a loopback server, and leaves the authority in `folder` as ca.pem.
pub fn in_front_of(url: &str, folder: &Path) -> Running {
    let key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    for arguments in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let made = finish(
            Command::new("openssl")
                .args(key.split(' ').chain(arguments.split(' ')))
                .current_dir(folder),
        );
        assert_eq!(made.code, 0, "{made:?}");
    }
    let front = root().join("fixtures/peers/tls-front.mjs");
    Running::start(Command::new(interop("node/bin/node")).arg(front).arg(url).current_dir(folder))
}

#[test]
fn a_private_authority_is_trusted_only_when_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let plain = Running::start(Command::new(fixture()).args(["--http", "0"]));
    let secure = in_front_of(&plain.url, folder.path());

    let refused = audit(&[&secure.url], &[]);
    assert!(
        refused.code == 3 && refused.target()["cause"].as_str().unwrap().contains("certificate"),
        "{refused:?}"
    );
    let trusted =
        audit(&["--ca-cert", folder.path().join("ca.pem").to_str().unwrap(), &secure.url], &[]);
    assert_eq!((trusted.code, trusted.serious()), (0, vec![]));
}
