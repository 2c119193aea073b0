//! `mcpbench proxy --listen`, with `mcpbench call` as the host.

use std::net::TcpStream;

use super::*;

struct Listening {
    folder: TempDir,
    proxy: Child,
    url: String,
}

impl Listening {
    fn start(url: &str, options: &[&str], flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let options = [&["--listen", "0", "--trace", "trace.jsonl", url], options].concat();
        let mut command = proxy_in(folder.path(), &options, &[&[&*fixture()], flags].concat());
        let mut proxy = command.stderr(Stdio::piped()).spawn().unwrap();
        let line = BufReader::new(proxy.stderr.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { folder, proxy, url: line.strip_prefix("Listening at ").expect(&line).into() }
    }

    fn call(&self, revision: &str) -> Ran {
        run(&[
            "call",
            "search_notes",
            "--arg",
            "query=tea",
            "--format",
            "json",
            "--revision",
            revision,
            &self.url,
        ])
    }

    fn status(&self, headers: &str) -> String {
        let mut socket = TcpStream::connect(self.url.split('/').nth(2).unwrap()).unwrap();
        write!(socket, "GET /elsewhere HTTP/1.1\r\n{headers}\r\n\r\n").unwrap();
        BufReader::new(socket).lines().next().unwrap().unwrap()[9..12].into()
    }

    fn end(&mut self) -> Ran {
        Command::new("kill").arg(self.proxy.id().to_string()).status().unwrap();
        assert_eq!(self.proxy.wait().unwrap().code(), Some(0));
        report_of_trace(self.folder.path())
    }
}

#[test]
fn the_sessions_of_several_clients_at_once_are_told_apart() {
    for (path, flags) in [
        ("mcp", &["--http", "{port}"][..]),
        ("mcp", &["--http", "{port}", "--json"]),
        ("sse", &["--sse", "{port}"]),
    ] {
        let mut listening =
            Listening::start(&format!("http://127.0.0.1:{{port}}/{path}"), &[], flags);
        let newest = if path == "sse" { "2024-11-05" } else { "2026-07-28" };
        check_each(&[newest, "2025-11-25", "2025-11-25"], |it| {
            assert_eq!(listening.call(it).code, 0)
        });
        let target = listening.end().target();
        assert_eq!(host_faults(&target), [""; 0], "{flags:?}");
        assert!(
            serious(&target).iter().all(|id| id == "http/deprecated-sse"),
            "{flags:?}: {:?}",
            serious(&target)
        );
        let outcomes =
            Vec::from_iter(target["calls"].as_array().unwrap().iter().map(|it| &it["outcome"]));
        assert_eq!(
            (outcomes, &target["session"]["connections"]),
            (vec![&json!("ok"); 3], &json!(3)),
            "{flags:?}"
        );
    }
}

#[test]
fn a_fault_is_found_and_the_users_header_is_sent_but_not_saved_or_lent_to_other_sites() {
    let flags = ["--http", "{port}", "--fault", "result/tool-shape", "--log", "log"];
    let mut listening =
        Listening::start(URL_ON_A_PORT, &["-H", "X-Api-Key: listen-4e8b1c7d"], &flags);
    listening.call("2025-11-25");
    assert_eq!(listening.status("Host: localhost"), "404");
    assert_eq!(listening.status("Host: site.invalid"), "403");
    assert_eq!(listening.status("Host: localhost\r\nOrigin: https://site.invalid"), "403");
    assert_eq!(listening.end().serious(), ["result/tool-shape"]);
    let has_key = |name| {
        fs::read_to_string(listening.folder.path().join(name)).unwrap().contains("listen-4e8b1c7d")
    };
    assert_eq!([has_key("log"), has_key("trace.jsonl")], [true, false]);
}
