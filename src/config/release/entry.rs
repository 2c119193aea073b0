//! Launches a package, or reaches a remote, as a `server.json` declares it.

use std::collections::HashMap;

use regex::Captures;
use serde_json::Value;

use super::{ReleaseError, Unusable, has_command, install, installed, search_code, without_values};
use crate::config::check::{check_header, check_url};
use crate::config::variables::{input_variable, look_up};
use crate::package::install::Source;
use crate::package::{Kind, Package};
use crate::protocol::json;
use crate::protocol::server_entry::{self, Way, placeholder};
use crate::runner::Target;
use crate::{pattern, secrets, text};

/// Notes which of the entry's packages the installed one stands in for.
pub(super) fn note_way(target: &mut Target) {
    let root = current_root(target);
    let ways = server_entry::ways(&root);
    target.release.way = choose(target, &ways).map(|way| way.pointer.clone());
}

fn current_root(target: &Target) -> Value {
    let entry = target.release.entry.as_ref();
    entry.map(|it| server_entry::with_current_keys(&it.root).into_owned()).unwrap_or_default()
}

fn has_own_server(target: &Target) -> bool {
    has_command(target) || target.endpoint.url.is_some()
}

fn choose<'w, 'a>(target: &Target, ways: &'w [Way<'a>]) -> Option<&'w Way<'a>> {
    if let Some(pointer) = &target.release.way {
        return ways.iter().find(|way| way.pointer == *pointer);
    }
    let is_on_stdio = |way: &Way| way.transport()["type"] == "stdio";
    let has_other_transport = |way: &Way| is_on_stdio(way) != target.endpoint.url.is_none();
    let identifier = |way: &Way<'a>| way.item["identifier"].as_str().unwrap_or_default();
    let is_other = |way: &Way<'a>, package: &Package| match package.kind {
        Kind::Bundle => way.item["fileSha256"].as_str() != package.sha256.as_deref(),
        _ => !package.is_named(identifier(way)),
    };
    match &target.release.package {
        Some(package) => (ways.iter())
            .filter(|way| way.item["registryType"] == package.kind.registry_type())
            .min_by_key(|way| (is_other(way, package), has_other_transport(way))),
        None if has_own_server(target) => {
            let fitting = ways.iter().filter(|way| way.is_remote() != has_command(target));
            fitting.min_by_key(|way| has_other_transport(way))
        }
        // A remote needs no download, so it goes first unless the user allows one.
        None => ways.iter().min_by_key(|way| {
            let wants_package = target.connect.download == Some(true);
            (!way.is_remote() && kind_of(way).is_none(), way.is_remote() == wants_package)
        }),
    }
}

/// The kinds that mcpbench can install by name.
fn kind_of(way: &Way) -> Option<Kind> {
    [Kind::Npm, Kind::Wheel].into_iter().find(|it| way.item["registryType"] == it.registry_type())
}

pub(super) async fn launch(target: &mut Target) -> Result<(), ReleaseError> {
    let root = current_root(target);
    let ways = server_entry::ways(&root);
    let way = choose(target, &ways);
    target.release.way = way.map(|way| way.pointer.clone());
    let (has_package, has_own) = (target.release.package.is_some(), has_own_server(target));
    let Some(way) = way.filter(|_| !target.checks_only_files()) else {
        return match (has_package, has_own) {
            (true, _) => installed::launch(target, Vec::new(), &[]),
            (false, true) => Ok(()),
            (false, false) => {
                Err(Unusable("server.json has neither a package nor a remote".into()))
            }
        };
    };
    let others = ways.iter().filter(|it| it.pointer != way.pointer).map(|it| &*it.name);
    if let (others @ [_, ..], None) = (&Vec::from_iter(others)[..], &target.name) {
        target.cautions.push(format!(
            "This run is of `{}`. server.json also has `{}`, which --target chooses.",
            way.name,
            others.join("`, `")
        ));
    }
    let mut inputs = Inputs::default();
    if way.is_remote() {
        if has_package {
            return Err(ReleaseError::AlreadyRunning);
        }
        return inputs.connect(target, way).and_then(|()| without_values(&inputs.missing));
    }
    if !has_package && !has_own {
        install_published(target, way).await?;
    }
    inputs.add_variables(target, way);
    search_code(&mut target.release, way.variables().map(|(name, _)| name.into()).collect());
    if target.release.package.is_some() {
        let arguments = inputs.arguments(&way.item["packageArguments"]);
        let for_runtime = json::items(&way.item["runtimeArguments"]).iter();
        let words =
            for_runtime.flat_map(|it| [&it["name"], &it["value"]]).filter_map(Value::as_str);
        let words = Vec::from_iter(words.filter(|word| !["-y", "--yes"].contains(word)));
        if !words.is_empty() {
            let caution = "The `runtimeArguments` are not applied, since no launcher is run.";
            target.cautions.push(caution.into());
        }
        installed::launch(target, arguments, &words)?;
    } else if target.endpoint.url.is_none() {
        // The user's own command has its own arguments, so the declared address need not hold.
        return without_values(&inputs.missing);
    }
    inputs.connect(target, way).and_then(|()| without_values(&inputs.missing))
}

async fn install_published(target: &mut Target, way: &Way<'_>) -> Result<(), ReleaseError> {
    let Some(kind) = kind_of(way) else {
        return Err(Unusable(format!(
            "mcpbench installs only npm and PyPI packages by name, and not `{}`; give a file to --package, or a command after `--`",
            way.name
        )));
    };
    let [name, version] = ["identifier", "version"].map(|key| way.item[key].as_str());
    // An installer would also take a flag, a path or a URL here.
    let name = name.filter(|it| pattern!(r"(?-u)^(?:@[\w.-]+/)?\w[\w.-]*$").is_match(it));
    let version = version.filter(|it| pattern!(r"(?-u)^\w[\w.+!-]*$").is_match(it));
    let cause = "the package has no plain name and version to install; give its file to --package";
    let (name, version) = name.zip(version).ok_or_else(|| Unusable(cause.into()))?;
    let installed = install(target, kind, Source::Published { name, version }).await;
    let installed = installed.map_err(|cause| match target.connect.download {
        Some(true) => format!("{name} {version} could not be installed: {cause}"),
        _ => format!(
            "{name} {version} is not in this machine's cache, and nothing is downloaded unasked; --package FILE measures your build, and --download the published one"
        ),
    });
    target.release.package = Some(installed.map_err(Unusable)?);
    Ok(())
}

/// Answers what the entry asks of its user.
#[derive(Default)]
struct Inputs {
    /// The values so far, by the names that the transport's URL may use.
    known: HashMap<String, String>,
    /// The variables that must still be set.
    missing: Vec<String>,
}

impl Inputs {
    /// `variable` holds the user's answer.
    fn value(&mut self, input: &Value, variable: &str, is_required: bool) -> Option<String> {
        let is_required = is_required || input["isRequired"] == true;
        if let Some(template) = input["value"].as_str() {
            return self.fill(template, &input["variables"], is_required);
        }
        let default = input["default"].as_str().filter(|it| !it.is_empty());
        let value = look_up(variable).or(default.map(Into::into));
        match &value {
            Some(value) if input["isSecret"] == true => {
                secrets::add(&format!("the value of {variable}"), value);
            }
            None if is_required => self.missing.push(variable.into()),
            _ => {}
        }
        value
    }

    /// `None` if one of the template's variables has no value.
    fn fill(&mut self, template: &str, variables: &Value, is_required: bool) -> Option<String> {
        let mut is_complete = true;
        let filled = placeholder().replace_all(template, |found: &Captures<'_>| {
            let Some(input) = variables.get(&found[1]) else { return found[0].to_owned() };
            let value = self.value(input, &input_variable(&found[1]), is_required);
            is_complete &= value.is_some();
            value.unwrap_or_default()
        });
        is_complete.then(|| filled.into_owned())
    }

    /// The server gets no variable of the shell but those that the entry declares.
    fn add_variables(&mut self, target: &mut Target, way: &Way) {
        let command = target.endpoint.command.get_or_insert_default();
        command.clean_env = true;
        self.known.extend(command.env.clone());
        for (name, input) in way.variables() {
            if let Some(given) = self.known.get(name).filter(|_| input["isSecret"] == true) {
                secrets::add(&format!("the value of {name}"), given);
            }
            if !self.known.contains_key(name)
                && let Some(value) = self.value(input, name, false)
            {
                self.known.insert(name.into(), value.clone());
                command.env.push((name.into(), value));
            }
        }
    }

    fn arguments(&mut self, arguments: &Value) -> Vec<String> {
        let mut words = Vec::new();
        for argument in json::items(arguments) {
            let flag = argument["name"].as_str().filter(|_| argument["type"] == "named");
            let names = [flag, argument["valueHint"].as_str()].into_iter().flatten();
            // As in VS Code, a flag takes a value only if something in the entry describes one.
            let takes_a_value =
                ["value", "default", "description", "valueHint", "format", "choices"]
                    .iter()
                    .any(|key| !argument[key].is_null());
            if !takes_a_value {
                words.extend(flag.map(Into::into));
                continue;
            }
            let id = names.clone().next().unwrap_or("argument").trim_start_matches('-');
            let Some(value) = self.value(argument, &input_variable(id), false) else { continue };
            self.known.extend(names.map(|name| (name.to_owned(), value.clone())));
            words.extend(flag.map(Into::into));
            words.extend((flag.is_none() || !value.is_empty()).then_some(value));
        }
        words
    }

    /// Gives the target the URL and the headers of the transport, where the user has given none.
    fn connect(&mut self, target: &mut Target, way: &Way) -> Result<(), ReleaseError> {
        let transport = way.transport();
        let Some(template) = transport["url"].as_str().filter(|_| transport["type"] != "stdio")
        else {
            let lacks_url = Unusable("the remote has no `url`".into());
            return if way.is_remote() { Err(lacks_url) } else { Ok(()) };
        };
        if target.endpoint.url.is_none() {
            let Some(url) = self.fill(template, &transport["variables"], true) else {
                // All of its variables are required, so `missing` now names those without a value.
                return without_values(&self.missing);
            };
            let mut names = placeholder().captures_iter(&url);
            if let Some(name) = names.find(|it| !self.known.contains_key(&it[1])) {
                let name = text::clip(&name[1], 60).into_owned();
                return Err(Unusable(format!("nothing gives a value for `{{{name}}}` in the URL")));
            }
            let url =
                placeholder().replace_all(&url, |it: &Captures<'_>| self.known[&it[1]].clone());
            secrets::add_url(&url);
            check_url(&url).map_err(|error| Unusable(error.to_string()))?;
            target.endpoint.url = Some(url.into());
        }
        for header in json::items(&transport["headers"]) {
            let name = header["name"].as_str().unwrap_or_default();
            let is_given = target.endpoint.headers.iter().any(|it| it.0.eq_ignore_ascii_case(name))
                || (name.eq_ignore_ascii_case("authorization") && target.auth.has_source());
            if !is_given && let Some(value) = self.value(header, &input_variable(name), false) {
                check_header(name, &value).map_err(|error| Unusable(error.to_string()))?;
                target.release.has_given_key |= header["isSecret"] == true;
                target.endpoint.set_header(name, value);
            }
        }
        Ok(())
    }
}
