//! Holds the requirements in docs/coverage/ against the rules, and generates docs/coverage.md.

use std::collections::BTreeMap;
use std::fs;

use mcpbench::internals::protocol::Revision;
use serde::Deserialize;

use crate::support::{assert_committed, root, run};

/// Rules whose errors come from what the user demands, and not from the specification.
const USERS_OWN: [&str; 3] = ["budget/", "publish/", "result/expectation"];

/// Keeps "out of reach" from becoming another name for "not checked".
const MOST_OUT_OF_REACH: usize = 15;

const PREFACE: &str = "\
<!-- Generated from docs/coverage/*.toml by `MCPBENCH_BLESS=1 cargo test --test cli coverage`. -->

# Coverage of the specification

What the five revisions require of a server, and which rule checks it. The requirements are
paraphrased, and closely related ones share a row; each links to its page in the last revision that
has it. The message schema and JSON-RPC count as MUST. Requirements on clients are left out.

- **Checked**: a rule fails when it sees the requirement broken. A server that gives it no occasion
  gets a skip. Calls are made at one revision of each era, so results are checked at those;
  `--revision` picks another.
- **Partly checked**: a rule sees some of the ways to break it.
- **Not checked**: a client could observe it, and no rule does.
- **Out of reach**: a client could observe it, but only with an attack payload, a flood of requests
  or a human login. mcpbench uses none of these.
- **Not observable**: it does not show from outside.

A rule's level can be lower than its requirement's, where the official SDKs ignore the requirement
without harm or the evidence falls short of proof. `mcpbench rules ID` explains each rule.

The totals count the rows below.
";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Chapter {
    title: String,
    intro: Option<String>,
    #[serde(rename = "requirement")]
    requirements: Vec<Requirement>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    text: String,
    level: String,
    /// As the `last` revision names it, or the whole URL of an extension.
    page: String,
    first: String,
    last: String,
    #[serde(default)]
    rules: Vec<String>,
    /// Why no rule checks it or, beside `rules`, what they miss.
    not_checked: Option<String>,
    not_observable: Option<String>,
    /// It needs no rule, since a server that breaks it cannot be measured.
    #[serde(default)]
    by_connecting: bool,
    /// What a check would need. `not_checked` gives the details.
    out_of_reach: Option<Means>,
}

/// What mcpbench never uses.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Means {
    Attack,
    Flood,
    Login,
}

impl Means {
    fn words(self) -> &'static str {
        match self {
            Self::Attack => "an attack payload",
            Self::Flood => "a flood of requests",
            Self::Login => "a human login",
        }
    }
}

#[derive(Deserialize)]
struct Rule {
    id: String,
    level: String,
    revisions: Vec<String>,
}

type Rules = BTreeMap<String, Rule>;

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Checked,
    Partly,
    NotChecked,
    OutOfReach,
    NotObservable,
}

impl Status {
    const ALL: [Self; 5] =
        [Self::Checked, Self::Partly, Self::NotChecked, Self::OutOfReach, Self::NotObservable];

    fn label(self) -> &'static str {
        match self {
            Self::Checked => "Checked",
            Self::Partly => "Partly checked",
            Self::NotChecked => "Not checked",
            Self::OutOfReach => "Out of reach",
            Self::NotObservable => "Not observable",
        }
    }
}

impl Requirement {
    fn status(&self) -> Status {
        let Self { rules, not_checked, not_observable, out_of_reach, text, .. } = self;
        match (rules.is_empty() && !self.by_connecting, not_checked, not_observable, out_of_reach) {
            (false, None, None, None) => Status::Checked,
            (false, Some(_), None, None) => Status::Partly,
            (true, Some(_), None, None) => Status::NotChecked,
            (true, Some(_), None, Some(_)) => Status::OutOfReach,
            (true, None, Some(_), None) => Status::NotObservable,
            (.., Some(_)) => panic!("`out_of_reach` needs `not_checked` and no `rules`: {text}"),
            _ => panic!("needs `rules`, `not_checked` or only `not_observable`: {text}"),
        }
    }

    fn revisions(&self) -> Vec<Revision> {
        let range = self.first.parse::<Revision>().unwrap()..=self.last.parse().unwrap();
        Revision::ALL.into_iter().filter(|revision| range.contains(revision)).collect()
    }

    fn row(&self, rules: &Rules) -> String {
        let Self { text, level, page, first, last, .. } = self;
        let span = match self.revisions()[..] {
            [only] => only.to_string(),
            ref all if all == Revision::ALL => "all".into(),
            [.., Revision::NEWEST] => format!("from {first}"),
            _ => format!("{first} to {last}"),
        };
        let named = self.rules.iter().map(|id| format!("`{id}` ({})", rules[id].level));
        let reason = self.not_checked.iter().chain(&self.not_observable);
        let needs = self.out_of_reach.map(|means| format!(": needs {}", means.words()));
        let (label, needs) = (self.status().label(), needs.unwrap_or_default());
        let reason = reason.map(|why| format!("*{label}{needs}.* {why}"));
        let connecting = "A server without this cannot be measured, which is exit code 3.";
        let reason = reason.chain(self.by_connecting.then(|| connecting.into()));
        let verdict = named.chain(reason).collect::<Vec<_>>().join("<br>");
        let link = match page.starts_with("https://") {
            true => page.clone(),
            false => format!("https://modelcontextprotocol.io/specification/{last}/{page}"),
        };
        format!("| {text} | [{level}]({link}) | {span} | {verdict} |\n")
    }
}

impl Rule {
    fn covers(&self, revision: Revision) -> bool {
        self.revisions.contains(&revision.to_string())
    }
}

fn chapters() -> Vec<Chapter> {
    let files = fs::read_dir(root().join("docs/coverage")).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "toml"));
    paths.sort();
    let read = |path| toml::from_str(&fs::read_to_string(path).unwrap());
    paths
        .iter()
        .map(|path| read(path).unwrap_or_else(|error| panic!("{path:?}: {error}")))
        .collect()
}

fn requirements() -> Vec<Requirement> {
    chapters().into_iter().flat_map(|chapter| chapter.requirements).collect()
}

fn texts_of(chosen: impl Fn(&Requirement) -> bool) -> Vec<String> {
    requirements().into_iter().filter(chosen).map(|requirement| requirement.text).collect()
}

fn rules() -> Rules {
    let listed: Vec<Rule> =
        serde_json::from_value(run(&["rules", "--format", "json"]).json()).unwrap();
    listed.into_iter().map(|rule| (rule.id.clone(), rule)).collect()
}

fn totals(requirements: &[Requirement]) -> String {
    let labels = Status::ALL.map(Status::label).join(" | ");
    let columns = "--:|".repeat(Status::ALL.len());
    let mut table = format!("| Revision | Level | {labels} |\n|---|---|{columns}\n");
    for revision in Revision::ALL {
        for level in ["MUST", "SHOULD"] {
            let binding =
                |it: &&Requirement| it.level == level && it.revisions().contains(&revision);
            let count = |status| {
                requirements
                    .iter()
                    .filter(binding)
                    .filter(|it| it.status() == status)
                    .count()
                    .to_string()
            };
            table +=
                &format!("| {revision} | {level} | {} |\n", Status::ALL.map(count).join(" | "));
        }
    }
    table
}

#[test]
fn each_requirement_names_rules_that_cover_its_revisions() {
    let (rules, mut problems) = (rules(), Vec::new());
    for requirement in requirements() {
        let (revisions, text) = (requirement.revisions(), &requirement.text);
        assert!(matches!(&*requirement.level, "MUST" | "SHOULD"), "unknown level: {text}");
        assert!(!revisions.is_empty(), "`first` is after `last`: {text}");
        for id in &requirement.rules {
            match rules.get(id) {
                None => problems.push(format!("there is no {id}: {text}")),
                Some(rule) if revisions.iter().any(|revision| rule.covers(*revision)) => {}
                Some(_) => problems.push(format!("{id} is for other revisions: {text}")),
            }
        }
        if requirement.status() == Status::Checked && !requirement.by_connecting {
            let named: Vec<_> = requirement.rules.iter().filter_map(|id| rules.get(id)).collect();
            let open = revisions.iter().filter(|it| !named.iter().any(|rule| rule.covers(**it)));
            problems.extend(open.map(|revision| format!("no rule for {revision}: {text}")));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn each_error_rule_rests_on_a_requirement() {
    let requirements = requirements();
    let unfounded: Vec<_> = rules()
        .into_values()
        .filter(|rule| rule.level == "error")
        .map(|rule| rule.id)
        .filter(|id| !USERS_OWN.iter().any(|prefix| id.starts_with(prefix)))
        .filter(|id| !requirements.iter().any(|requirement| requirement.rules.contains(id)))
        .collect();
    assert!(unfounded.is_empty(), "name these in docs/coverage/: {unfounded:?}");
}

#[test]
fn no_observable_must_is_unchecked() {
    let unchecked = texts_of(|it| it.level == "MUST" && it.status() == Status::NotChecked);
    assert!(unchecked.is_empty(), "{unchecked:#?}");
}

#[test]
fn few_requirements_are_out_of_reach() {
    let excused = texts_of(|it| it.status() == Status::OutOfReach);
    assert!(excused.len() <= MOST_OUT_OF_REACH, "{excused:#?}");
}

#[test]
fn the_page_is_up_to_date() {
    let rules = rules();
    let mut page = format!("{PREFACE}\n{}", totals(&requirements()));
    for chapter in chapters() {
        page += &format!("\n## {}\n\n", chapter.title);
        page.extend(chapter.intro.map(|intro| intro + "\n\n"));
        page += "| Requirement | Level | Revisions | Rules |\n|---|---|---|---|\n";
        page.extend(chapter.requirements.iter().map(|requirement| requirement.row(&rules)));
    }
    assert_committed("docs/coverage.md", &page);
}
