//! The stand-in for a server's backend, outside the sandbox: through a proxy, and as `{upstream}`.

mod foreign;
mod recording;
#[path = "../support/shop_api.rs"]
mod shop_api;
mod steps;

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

const REAL_KEY: &str = "real-key-plainly-written";

/// A folder whose mcpbench.toml launches the fixture's shop. Its variables come from the environment.
struct Project {
    folder: TempDir,
    url: String,
}

impl Project {
    /// `url` is what the server takes for its API.
    fn new(url: &str, tests: &str) -> Self {
        let project = Self { folder: tempfile::tempdir().unwrap(), url: url.into() };
        project.write(&[], tests);
        project
    }

    fn write(&self, flags: &[&str], tests: &str) {
        let server = fixture();
        let command = [&[&*server, "--quirk", "shop", "--quirk", "relays"], flags].concat();
        let target = format!(
            "[[target]]\nname = 'shop'\ncommand = {command:?}\n\
             env = {{ SHOP_URL = {:?}, SHOP_KEY = '${{KEY:-dummy}}' }}\n",
            self.url
        );
        fs::write(self.folder.path().join("mcpbench.toml"), format!("{tests}\n{target}")).unwrap();
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        finish(mcpbench(arguments).current_dir(&self.folder))
    }

    /// Runs with the real key, and records to shop.har.
    fn record(&self, arguments: &[&str]) -> Ran {
        let mut command = mcpbench([arguments, &["--record-backend", "shop.har"]].concat());
        finish(command.env("KEY", REAL_KEY).current_dir(&self.folder))
    }

    fn replay(&self, arguments: &[&str]) -> Ran {
        self.run(&[arguments, &["--backend", "shop.har"]].concat())
    }

    fn har(&self) -> String {
        fs::read_to_string(self.folder.path().join("shop.har")).unwrap()
    }

    fn set_har(&self, text: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join("shop.har"), text).unwrap();
    }

    fn entries(&self) -> Vec<Value> {
        let mut har: Value = serde_json::from_str(&self.har()).unwrap();
        serde_json::from_value(har["log"]["entries"].take()).unwrap()
    }
}

/// A step that sends any request through the fixture, and expects this text.
fn relay(request: &str, expected: &str) -> String {
    format!(
        "[[test.step]]\ntool = 'relay'\narguments.request = {request}\nexpect.contains = {expected:?}\n"
    )
}

#[track_caller]
fn assert_says(ran: &Ran, code: i32, words: &[&str]) {
    let printed = format!("{} {}", ran.stdout, ran.stderr).replace('`', "");
    let said = Vec::from_iter(printed.split_whitespace()).join(" ");
    assert!(ran.code == code && words.iter().all(|it| said.contains(it)), "{words:?}: {ran:?}");
}
