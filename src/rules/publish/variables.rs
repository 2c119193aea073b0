//! Whether the files declare the variables that the server reads.

use indexmap::IndexMap;

use super::agreement::measured_way;
use super::{NOT_MEASURED, WARNING, text_of, unmet};
use crate::guess::variable::said_to_be_unset;
use crate::package::LaunchedBy;
use crate::protocol::bundle_manifest::on_this_platform;
use crate::protocol::json;
use crate::record::Exchange;
use crate::record::ProbeSet::ToolCalls;
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};
use crate::text;

pub(crate) static RULES: &[Rule] = &[Rule {
    id: "publish/variables",
    needs: Passive(&[ToolCalls]),
    summary: "the server needs a variable that its server.json or manifest does not declare, or declares under another name",
    why: "A host passes on only what the file declares. The evidence is a failure that names the variable, or the \
          package's own code.",
    fix: "Declare the variable under the name that the server reads.",
    check,
    ..WARNING
}];

/// The variables of the file that the server was launched by, each with whether it always has a value.
fn declared(j: &Judge) -> Option<(&'static str, IndexMap<String, bool>)> {
    let release = j.criteria.release;
    match release.launched_by {
        LaunchedBy::User => None,
        LaunchedBy::Manifest => {
            let variables =
                json::entries(on_this_platform(&release.manifest.as_ref()?.root, "env"));
            Some(("manifest.json", variables.map(|(name, _)| (name.clone(), true)).collect()))
        }
        LaunchedBy::Entry => {
            let way = measured_way(j).filter(|way| way["url"].is_null())?;
            let variables = json::items(&way["environmentVariables"]).iter().map(|it| {
                let has_value = it["isRequired"] == true
                    || it["value"].is_string()
                    || it["default"].is_string();
                (text_of(&it["name"]).to_owned(), has_value)
            });
            Some(("server.json", variables.collect()))
        }
    }
}

fn check(j: &mut Judge) {
    let Some((file, declared)) = declared(j) else {
        return j.skip("the server was not launched as a server.json or a manifest declares");
    };
    let release = j.criteria.release;
    let in_code = release.package.as_ref().and_then(|it| it.variables.as_ref());
    let hint = |name: &str| {
        let like = declared.keys().find(|known| is_like(name, known));
        like.map(|known| format!(", although it has `{known}`")).unwrap_or_default()
    };
    let mut needed = Vec::new();
    for (name, call) in complaints(j, &declared) {
        let message = match (declared.get(&name), call) {
            _ if release.given_variables.contains(&name) => continue,
            (None, _) => format!(
                "The server asks for `{name}`, which {file} does not declare{}",
                hint(&name)
            ),
            (Some(false), None) => format!(
                "The server does not start without `{name}`, which {file} does not mark `isRequired`"
            ),
            _ => continue,
        };
        let log = j.measured.stderr.unwrap_or_default();
        unmet(j, &name, message).map(|draft| match call {
            Some(call) => draft.on(call),
            None => draft.showing(log, log.rfind(&name).unwrap_or_default()),
        });
        needed.push(name);
    }
    for name in release.given_variables.iter().filter(|it| !declared.contains_key(*it)) {
        if in_code.is_some_and(|code| code.read.contains(name)) {
            let message = format!(
                "The run gave the server `{name}`, which it reads and {file} does not declare{}",
                hint(name)
            );
            unmet(j, name, message);
            needed.push(name.clone());
        } else {
            j.skip(format!("the run gave the server `{name}`, which {file} does not declare"));
        }
    }
    let read = in_code.iter().flat_map(|code| &code.read);
    let undeclared = Vec::from_iter(read.filter(|it| !declared.contains_key(*it)));
    let absent = in_code.iter().flat_map(|code| &code.absent).filter(|it| !is_for_the_runtime(it));
    for name in absent.filter(|name| !needed.iter().any(|it| is_like(it, name))) {
        match undeclared.iter().find(|it| is_like(it, name)) {
            Some(like) => {
                _ = unmet(
                    j,
                    name,
                    format!("{file} declares `{name}`, but the server reads `{like}`"),
                )
            }
            // A library of settings may put the name together from a prefix and a field.
            None => j.skip(format!("the name `{name}` is nowhere in the package's code")),
        }
    }
    if j.measured.is_measured { j.pass() } else { j.skip(NOT_MEASURED) }
}

/// The variables that a failed start or a failed call says are not set.
fn complaints<'a>(
    j: &Judge<'a>,
    declared: &IndexMap<String, bool>,
) -> Vec<(String, Option<&'a Exchange>)> {
    let is_declared = |name: &str| declared.contains_key(name);
    let at_start = said_to_be_unset(j.measured.stderr.unwrap_or_default(), is_declared);
    let mut found = Vec::from_iter(at_start.into_iter().map(|name| (name.to_owned(), None)));
    for call in j.tool_calls().filter(|x| x.has_failed()) {
        let (words, sent) = (call.words(), &call.sent.text);
        // The name of an argument, or one of its choices, may be written like a variable.
        let tool = j.measured.tools.iter().find(|it| it.name == call.subject());
        let schema = tool.map(|it| json::reparse(it.definition.get())["inputSchema"].to_string());
        let is_an_argument = |name: &str| {
            sent.contains(name) || schema.as_ref().is_some_and(|it| it.contains(&json::quote(name)))
        };
        let names =
            said_to_be_unset(&words, is_declared).into_iter().filter(|name| !is_an_argument(name));
        found.extend(names.map(|name| (name.to_owned(), Some(call))));
    }
    found
}

/// Names that share a prefix are alike only if the rest is too, or means the same.
fn is_like(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| {
        let words = text::words(name).into_iter().filter(|word| word != "api");
        Vec::from_iter(words.map(|word| if word == "token" { "key".into() } else { word }))
    });
    let has_prefix_more = !a.is_empty() && !b.is_empty() && (a.ends_with(&b) || b.ends_with(&a));
    has_prefix_more
        || strsim::osa_distance(&a.concat(), &b.concat()) <= a.concat().len().min(12) / 6
}

fn is_for_the_runtime(name: &str) -> bool {
    crate::pattern!("^(?:NODE_|PYTHON|UV_|LD_|DYLD_|LC_|SSL_)|^(?:PATH|HOME|LANG|TZ)$|_PROXY$")
        .is_match(name)
}
