//! A server behind TLS with a private authority.

use std::process::Command;

use crate::support::*;

#[test]
fn a_private_authority_is_trusted_only_when_it_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let key = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    for arguments in [
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=server -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let made = finish(
            Command::new("openssl")
                .args(key.split(' ').chain(arguments.split(' ')))
                .current_dir(&folder),
        );
        assert_eq!(made.code, 0, "{made:?}");
    }
    let plain = Running::start(Command::new(fixture()).args(["--http", "0"]));
    let front = root().join("fixtures/peers/tls-front.mjs");
    let secure = Running::start(
        Command::new(interop("node/bin/node")).arg(front).arg(&plain.url).current_dir(&folder),
    );

    let refused = audit(&[&secure.url], &[]);
    assert!(
        refused.code == 3 && refused.target()["cause"].as_str().unwrap().contains("certificate"),
        "{refused:?}"
    );
    let trusted =
        audit(&["--ca-cert", folder.path().join("ca.pem").to_str().unwrap(), &secure.url], &[]);
    assert_eq!((trusted.code, trusted.serious()), (0, vec![]));
}
