//! Launchers that fetch a package, and how they run from their cache alone.

use std::path::PathBuf;

use super::View;
use crate::pattern;
use crate::protocol::json;

#[derive(Debug)]
pub(crate) struct Installer {
    programs: &'static [&'static str],
    /// Without it, the launcher waits for a registry that it cannot reach.
    offline: (&'static str, &'static str),
    /// Each variable that moves a cache, and where under the home folder that cache is otherwise.
    caches: &'static [(&'static str, &'static str)],
    /// A cache is kept by registry, so the launcher must be told the one that the user has chosen.
    registries: fn(&Variables) -> Vec<(String, String)>,
    /// What the launcher prints when the package is not cached.
    not_cached: &'static [&'static str],
    /// Fetches `PACKAGE`, and does not start it.
    fetch: &'static str,
}

/// The variables that the server is given, and behind them mcpbench's own.
struct Variables<'a>(&'a [(String, String)]);

const INSTALLERS: [Installer; 2] = [
    Installer {
        programs: &["npx", "npm"],
        offline: ("npm_config_offline", "true"),
        caches: &[("npm_config_cache", ".npm")],
        registries: npm_registries,
        not_cached: &["ENOTCACHED"],
        fetch: "npm exec --yes --ignore-scripts --package PACKAGE -- true",
    },
    Installer {
        programs: &["uvx", "uv"],
        offline: ("UV_OFFLINE", "1"),
        caches: &[
            ("UV_CACHE_DIR", ".cache/uv"),
            ("UV_TOOL_DIR", ".local/share/uv/tools"),
            ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"),
        ],
        registries: uv_registries,
        not_cached: &["network was disabled", "connectivity is disabled"],
        fetch: "uvx --from PACKAGE python -V",
    },
];

impl Installer {
    pub(crate) fn named(program: &str) -> Option<&'static Self> {
        INSTALLERS.iter().find(|installer| installer.programs.contains(&program))
    }

    pub(crate) fn offline_variable(&self) -> (String, String) {
        (self.offline.0.into(), self.offline.1.into())
    }

    /// Shows the caches, and gives the variables that make the launcher run from them.
    pub(crate) fn prepare(
        &self,
        given: &[(String, String)],
        view: &mut View,
    ) -> Vec<(String, String)> {
        let known = Variables(given);
        let mut variables = vec![self.offline_variable()];
        for (name, place) in self.caches {
            let usual = || match place.strip_prefix(".cache/").zip(known.path("XDG_CACHE_HOME")) {
                Some((name, caches)) => Some(caches.join(name)),
                None => Some(known.path("HOME")?.join(place)),
            };
            if let Some(folder) = known.path(name).or_else(usual) {
                view.add_cache(&folder);
                variables.push((name.to_string(), folder.to_string_lossy().into()));
            }
        }
        let registries = (self.registries)(&known).into_iter();
        variables.extend(registries.filter_map(|(name, url)| Some((name, without_login(&url)?))));
        variables
    }

    /// The command that fetches the package, if `stderr` says that it is not cached.
    pub(crate) fn how_to_fetch(&self, arguments: &[String], stderr: &str) -> Option<String> {
        let stderr = Vec::from_iter(stderr.split_whitespace()).join(" ");
        self.not_cached.iter().find(|sign| stderr.contains(**sign))?;
        let names_package = |pair: &&[String]| ["--package", "--from"].contains(&&*pair[0]);
        let is_subject = |word: &&String| {
            !word.starts_with('-') && !["exec", "tool", "run"].contains(&word.as_str())
        };
        let named = arguments.windows(2).find(names_package).map(|pair| &pair[1]);
        let package = named.or_else(|| arguments.iter().find(is_subject))?;
        Some(self.fetch.replace("PACKAGE", &shell_words::quote(package)))
    }
}

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<String> {
        let own = self.0.iter().rfind(|(known, _)| known.eq_ignore_ascii_case(name));
        let inherited = || std::env::vars_os().find(|it| it.0.eq_ignore_ascii_case(name));
        own.map(|it| it.1.clone()).or_else(|| inherited()?.1.into_string().ok())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        self.get(name).map(PathBuf::from)
    }
}

fn npm_registries(known: &Variables) -> Vec<(String, String)> {
    let file =
        known.path("npm_config_userconfig").or_else(|| Some(known.path("HOME")?.join(".npmrc")));
    let settings = file.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
    let lines =
        pattern!(r#"(?m)^ *((?:@[\w.-]+:)?registry) *= *"?([^"\s]+)"#).captures_iter(&settings);
    let written = lines.map(|line| (format!("npm_config_{}", &line[1]), line[2].to_owned()));
    let name = "npm_config_registry";
    written.chain(known.get(name).map(|url| (name.into(), url))).collect()
}

fn uv_registries(known: &Variables) -> Vec<(String, String)> {
    let written = || {
        let folder =
            known.path("XDG_CONFIG_HOME").or_else(|| Some(known.path("HOME")?.join(".config")));
        let file = known.path("UV_CONFIG_FILE").or_else(|| Some(folder?.join("uv/uv.toml")))?;
        let settings: serde_json::Value =
            toml::from_str(&std::fs::read_to_string(file).ok()?).ok()?;
        let default = json::items(&settings["index"]).iter().find(|index| index["default"] == true);
        default.map_or(&settings["index-url"], |index| &index["url"]).as_str().map(str::to_owned)
    };
    let url = known.get("UV_DEFAULT_INDEX").or_else(|| known.get("UV_INDEX_URL")).or_else(written);
    Vec::from_iter(url.map(|url| ("UV_DEFAULT_INDEX".into(), url)))
}

fn without_login(url: &str) -> Option<String> {
    let mut url = url::Url::parse(url).ok()?;
    let _ = (url.set_username(""), url.set_password(None));
    Some(url.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn of_the_users_npm_settings_only_the_addresses_of_registries_are_passed_on() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("npmrc");
        let settings =
            "@a:registry = https://me:hunter2@a.example/npm/\n//a.example/:_authToken=hunter2\n";
        std::fs::write(&file, settings).unwrap();
        let given = [("npm_config_userconfig".into(), file.to_str().unwrap().into())];
        let passed = Installer::named("npx").unwrap().prepare(&given, &mut View::default());
        assert!(
            passed.contains(&("npm_config_@a:registry".into(), "https://a.example/npm/".into()))
        );
        assert!(!format!("{passed:?}").contains("hunter2"));
    }

    #[test]
    fn a_package_that_is_not_cached_is_named_in_the_command_that_fetches_it() {
        let fetch = |line: &str, stderr| {
            let words = shell_words::split(line).unwrap();
            Installer::named(&words[0]).unwrap().how_to_fetch(&words[1..], stderr)
        };
        assert_eq!(
            fetch("npx -y notes-server /data", "npm error code ENOTCACHED").unwrap(),
            "npm exec --yes --ignore-scripts --package notes-server -- true"
        );
        assert_eq!(
            fetch("uvx --from 'notes>=2' serve", "because the network\n  was disabled").unwrap(),
            "uvx --from 'notes>=2' python -V"
        );
        assert_eq!(fetch("npx -y notes-server", "TypeError: x is null"), None);
    }
}
