//! Values that an argument is likely to take: those that a text names, and usual ones for its name.

use indexmap::IndexSet;

use super::spaced;
use crate::{pattern, text};

const MOST_NAMED: usize = 6;

/// Each row has the words that ask for such a value, and the values. An earlier row goes first.
/// The names of tables, columns, sheets and branches are those of the sandbox's samples.
const USUAL: &[(&str, &[&str])] = &[
    (
        "sql|sqlite|statement",
        &[
            "SELECT 1",
            "CREATE TABLE test (id INTEGER)",
            "INSERT INTO test VALUES (1)",
            "INSERT INTO items (name) VALUES ('test')",
        ],
    ),
    ("cron|crontab", &["0 9 * * 1"]),
    ("json path|jsonpath", &["$.name", "name"]),
    ("xpath", &["//item"]),
    ("json", &[r#"{"name":"test"}"#, r#"[{"name":"test"}]"#]),
    ("csv", &["id,name,amount\n1,apple,3.5\n2,pear,12\n3,plum,7.25\n"]),
    ("yaml|yml", &["name: test"]),
    ("xml|html", &["<p>test</p>"]),
    ("base64", &["dGVzdA=="]),
    ("uuid|guid", &["00000000-0000-4000-8000-000000000000"]),
    ("timezone|time zone|tz", &["UTC"]),
    (
        "datetime|timestamp|date time|iso 8601|iso8601|rfc 3339|rfc3339",
        &["2026-01-01T00:00:00Z", "2026-01-01"],
    ),
    ("date|day|since|until|deadline|due", &["2026-01-01", "2026-01-01T00:00:00Z"]),
    ("time", &["12:00", "2026-01-01T00:00:00Z"]),
    ("color|colour", &["#336699", "red", "336699"]),
    ("version|semver", &["1.0.0"]),
    ("language|lang|locale", &["en", "python"]),
    ("country", &["US"]),
    ("currency", &["USD"]),
    ("encoding|charset", &["utf-8"]),
    ("algorithm", &["sha256"]),
    ("glob", &["*"]),
    ("sheet|worksheet", &["Sheet1"]),
    ("cell", &["A1", "B2"]),
    ("range", &["A1:B2", "1-2", "1,2"]),
    ("column|col|field", &["amount", "name", "date"]),
    ("table", &["items"]),
    ("branch", &["feature", "main"]),
    ("commit|revision|rev|ref|sha", &["HEAD", "feature"]),
    ("remote", &["origin"]),
    ("formula|expression|expr|equation|math", &["1 + 2", "=1+2", "x + 1"]),
    ("code|script|snippet", &["x = 1", "print(1)"]),
    ("digit|number|numeric|integer|amount|page|hex|binary", &["1", "10"]),
];

/// Reserved for documentation by RFC 2606, RFC 5737 and RFC 3849, so they lead to nobody's server.
const ADDRESSES: &[(&str, &[&str])] = &[
    ("email|mail|recipient", &["user@example.com"]),
    ("cidr|subnet", &["192.0.2.0/24"]),
    ("ipv6", &["2001:db8::1"]),
    ("ip|ipv4", &["192.0.2.1"]),
    ("url|uri|iri|href|link|endpoint|website|webhook|origin", &["https://example.com/"]),
    ("host|hostname|domain|fqdn", &["example.com"]),
];

fn by_words(table: &[(&str, &'static [&'static str])], said: &str) -> Vec<&'static str> {
    let said = spaced(&said.replace("SQLite", "sql"));
    let said = pattern!(r"([a-z]{3})\d ").replace_all(&said, "$1 $0");
    let has = |cue: &str| said.contains(&format!(" {cue} ")) || said.contains(&format!(" {cue}s "));
    let rows = table.iter().filter(|(cues, _)| cues.split('|').any(has));
    rows.take(2).flat_map(|(_, values)| *values).copied().collect()
}

/// Usual values for what a name, a description or a refusal speaks of.
pub(crate) fn usual(said: &str) -> Vec<&'static str> {
    by_words(USUAL, said)
}

/// An address of the kind that it speaks of, under a reserved name.
pub(crate) fn reserved_address(said: &str) -> Option<&'static str> {
    by_words(ADDRESSES, said).first().copied()
}

/// Whether the name says little about the value, so that its description has to.
pub(crate) fn is_vague(name: &str) -> bool {
    let vague = pattern!(
        r"^(?:input|value|text|data|content|expression|query|q|string|str|source|body|payload|target|from|to|start|end|[a-z])s?\d?$"
    );
    text::words(name).last().is_none_or(|last| vague.is_match(last))
}

/// The choices, examples and forms that a refusal names.
pub(crate) fn named(said: &str) -> Vec<String> {
    let cue = pattern!(
        r#"(?i-u)\b(?:one of|valid|supported|allowed|available|accept(?:s|ed)|expected|(?:must|should|can) be|use|choose|options|choices|try|possible|known|either|did you mean|examples?|such as|like|default)\b|\be\.g\.?"#
    );
    let lists = cue.find_iter(said).take(20).flat_map(|found| list_at(&said[found.end()..]));
    let all = IndexSet::<_>::from_iter(date_form(said).into_iter().chain(lists));
    all.into_iter().filter(|it| !is_placeholder(it)).take(MOST_NAMED).collect()
}

/// Like [`named`], for an argument's description, where any quoted word or list is likely a value.
pub(crate) fn described(about: &str) -> Vec<String> {
    let after_marks =
        about.match_indices(['(', ':']).take(5).map(|(at, _)| bare_list(&about[at + 1..]));
    let lists = after_marks.filter(|it| it.len() > 1).flatten();
    let all = IndexSet::<_>::from_iter(named(about).into_iter().chain(quoted(about)).chain(lists));
    all.into_iter().filter(|it| !is_placeholder(it)).take(MOST_NAMED).collect()
}

fn is_placeholder(example: &str) -> bool {
    pattern!(r"\.\.\.|…|^<[\w -]+>$").is_match(example)
}

/// A date for a form such as `DD/MM/YYYY HH:mm`.
fn date_form(said: &str) -> Option<String> {
    let form = pattern!(
        r"(?i-u)\b(?:yyyy[-/.]?mm(?:[-/.]?dd)?|(?:dd[-/.]mm|mm[-/.]dd)[-/.]yyyy)(?:[T ]hh:mm(?::ss)?Z?)?|\bhh:mm(?::ss)?"
    );
    let form = form.find(said)?.as_str().to_uppercase().replace("YYYY", "2026");
    Some(pattern!("MM|DD|HH|SS").replace_all(&form, "01").into_owned())
}

/// The list with which `rest` begins, after a few words such as "values are".
fn list_at(rest: &str) -> Vec<String> {
    let lead = pattern!(r"(?i-u)^(?:[\w ]{0,40}(?::|\b(?:are|is|of|include|from)\b:?))?[\s,(\[{]*")
        .find(rest);
    let (lead, rest) = rest.split_at(lead.map_or(0, |it| it.end()));
    let line = rest.lines().next().unwrap_or_default();
    let is_quoted = pattern!(r#"^(?:\w+ ){0,3}['"`]"#).is_match(line);
    match bare_list(rest) {
        _ if is_quoted => quoted(line),
        one if one.len() == 1
            && !lead.contains([':', ','])
            && !one[0].contains(|it: char| it.is_ascii_digit()) =>
        {
            Vec::new()
        }
        list => list,
    }
}

fn quoted(said: &str) -> Vec<String> {
    let quoted = pattern!(r#"\B'([^'\n]{1,80})'\B|"([^"\n]{1,80})"|`+([^`\n]{1,80})`+"#);
    quoted
        .captures_iter(said)
        .take(MOST_NAMED)
        .map(|it| it.extract::<1>().1[0].to_owned())
        .collect()
}

/// Reads "a, b (remark) or c", "a|b", or lines with bullets. It stops at the first item of several words.
fn bare_list(rest: &str) -> Vec<String> {
    let item = pattern!(
        r"^(?:[-*•] )?([\w#][\w#+/:.@-]*)(?: \([^)\n]*\))?(,? (?:or|and) |, *| *\| *|\s*\n\s*[-*•] |[.;)\]}\n]|$)"
    );
    let (mut items, mut rest) = (Vec::new(), rest.trim_start());
    while let Some(found) = item.captures(rest).filter(|_| items.len() < MOST_NAMED) {
        items.push(found[1].trim_end_matches(['.', ':']).to_owned());
        if found[2].len() < 2 && !matches!(&found[2], "," | "|") {
            break;
        }
        rest = &rest[found[0].len()..];
    }
    items
}

/// The lines about the argument `name` in a tool's description, as a Python docstring has them.
pub(crate) fn in_docstring(description: &str, name: &str) -> String {
    let heading = pattern!(r"^\s*(?:[-*] |:param )?[`*]*(\w+)[`*]*(?: ?\([^)]*\))?(?::| -)(.*)");
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = description.lines();
    let found = lines.find_map(|line| heading.captures(line).filter(|it| &it[1] == name));
    let Some(found) = found else { return String::new() };
    let further = lines.take_while(|line| indent(line) > indent(&found[0]));
    Vec::from_iter([&found[2]].into_iter().chain(further).map(str::trim)).join("\n")
}

/// Whether a value that a server's words gave could name a machine, a person or a file.
pub(crate) fn may_be_address(value: &str) -> bool {
    pattern!(r"://|@|\\|^[/~.]|\.\.|\w\.[A-Za-z]{2}|(?:\d+\.){3}\d|:\d{4}|::|(?i:localhost)")
        .is_match(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_choices_and_forms_in_many_ways() {
        for (said, values) in [
            ("Bad tone. Use warm, cold, or plain.", "warm|cold|plain"),
            ("Invalid mode: test. Must be 'fast' or 'slow'", "fast|slow"),
            ("Unknown unit: test. Supported units: m, km", "m|km"),
            ("No shelf 'test'. Available shelves: ['top', 'low']", "top|low"),
            ("tone must be one of: warm | cold", "warm|cold"),
            ("Valid values are:\n- warm\n- cold", "warm|cold"),
            ("Give the day as DD/MM/YYYY", "01/01/2026"),
            ("A ticket looks like AB-12.", "AB-12"),
            ("It must be positive. Try again.", ""),
            ("That isn't known, and it doesn't exist", ""),
        ] {
            assert_eq!(named(said).join("|"), values, "{said}");
        }
    }

    #[test]
    fn a_description_gives_its_examples_also_from_a_docstring() {
        assert_eq!(
            described("A time zone (e.g., 'Europe/London', 'UTC')"),
            ["Europe/London", "UTC"]
        );
        assert_eq!(described("The kind of line (straight, curved)"), ["straight", "curved"]);
        assert!(described("The user's name, which isn't shown").is_empty());
        let docstring =
            "Draws.\n\nArgs:\n    kind (str): One of\n        'bar'\n    size: In points";
        assert_eq!(in_docstring(docstring, "kind"), "One of\n'bar'");
    }
}
