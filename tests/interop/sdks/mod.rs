//! What is known of the official SDKs, found again by the real binary on the incident servers.

mod footprint;
mod wire;

use serde_json::Value;

use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sdk {
    TypeScript,
    /// sdk 1.30.0
    TypeScriptV1,
    Python,
    /// mcp 2.1.1
    PythonOld,
}

const TYPESCRIPTS: [Sdk; 2] = [Sdk::TypeScript, Sdk::TypeScriptV1];
const PYTHONS: [Sdk; 2] = [Sdk::Python, Sdk::PythonOld];

fn installed(path: &str) -> String {
    interop(path).to_str().unwrap().into()
}

fn source(path: &str) -> String {
    root().join(path).to_str().unwrap().into()
}

fn node() -> String {
    installed("node/bin/node")
}

/// The first target of a run of `server`.
fn report_of(options: &[&str], server: &[String]) -> Value {
    let ran = audit(options, &Vec::from_iter(server.iter().map(String::as_str)));
    assert!(ran.code <= 1, "{ran:?}");
    ran.target()
}

impl Sdk {
    fn command(self, flags: &[&str]) -> Vec<String> {
        let typescript = |name: &str| {
            vec![node(), installed(&format!("servers/{name}/dist/{name}/src/main.js"))]
        };
        let python = |release: &str| {
            let interpreter = installed(&format!("servers/python-{release}/bin/python"));
            vec![interpreter, source("servers/python/incident_server.py")]
        };
        let mut words = match self {
            Self::TypeScript => typescript("typescript"),
            Self::TypeScriptV1 => typescript("typescript-v1"),
            Self::Python => python("current"),
            Self::PythonOld => python("2.1.1"),
        };
        words.extend(flags.iter().map(|flag| flag.to_string()));
        words
    }

    fn report(self, options: &[&str], flags: &[&str]) -> Value {
        report_of(options, &self.command(flags))
    }

    fn report_over_http(self, options: &[&str], flags: &[&str]) -> Value {
        let flags = [&["--http", "127.0.0.1:{port}"], flags].concat();
        self.report(&[options, &[URL_ON_A_PORT]].concat(), &flags)
    }
}
