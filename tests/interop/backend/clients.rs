//! Real HTTP clients with their default settings, against the stand-in's TLS.

use super::*;

const URL: &str = "https://api.shop.test/orders";

#[test]
fn each_client_reaches_the_stand_in_as_root_and_as_an_ordinary_user() {
    let folder = tempfile::tempdir().unwrap();
    write_har(&folder.path().join("shop.har"), &[(URL, r#"["tea"]"#)]);
    let text = |path: std::path::PathBuf| path.to_str().unwrap().to_owned();
    let node = [text(interop("node/bin/node")), text(interop("http-clients/node/get.mjs"))];
    let script = root().join("fixtures/http-clients/get.py");
    let python = [text(interop("http-clients/python/bin/python")), text(script)];
    let with = |program: &[String], client: &str| [program, &[client.into()]].concat();
    let clients = [
        with(&node, "fetch"),
        with(&node, "axios"),
        with(&python, "httpx"),
        with(&python, "requests"),
        with(&python, "aiohttp"),
        vec![text(interop("http-clients/go/get"))],
        // The fixture's own client is reqwest.
        vec!["echo".into(), "tea".into()],
    ];
    let cases = Vec::from_iter(clients.iter().flat_map(|it| [(it, "0"), (it, "1000")]));
    check_each(&cases, |(client, user)| {
        let mut command = Command::new("unshare");
        command.args(["--map-user", user, "--map-group", user, MCPBENCH, "call", "list_orders"]);
        command.args([
            "--sandbox",
            "--backend",
            "shop.har",
            "-e",
            "SHOP_URL=https://api.shop.test",
        ]);
        command
            .arg("--sandbox-path")
            .arg(interop(""))
            .arg("--sandbox-path")
            .arg(root().join("fixtures"));
        let script = r#""$@" | grep -q tea && exec "$0" --quirk shop"#;
        command.args(["--", "sh", "-c", script, &fixture()]).args(*client).arg(URL);
        let ran = finish(command.current_dir(&folder));
        assert!(ran.code == 0 && ran.stdout.contains("tea"), "{client:?} as {user}: {ran:?}");
    });
}
