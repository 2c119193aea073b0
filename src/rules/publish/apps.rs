//! What a directory requires of the page of an MCP App.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use url::Url;

use super::{ERROR, is_listed, text_of, unmet};
use crate::pattern;
use crate::protocol::{ListKind, extensions, json};
use crate::record::Exchange;
use crate::record::ProbeSet::{AppResources, ResourceReads};
use crate::rules::Needs::Passive;
use crate::rules::{Judge, Rule};

pub(crate) static RULES: &[Rule] = &[
    Rule {
        id: "publish/app-domain",
        needs: Passive(&[AppResources, ResourceReads]),
        summary: "an app's page declares no domain of its own",
        why: "OpenAI's directory requires one, and gives the page its sandbox by it.",
        fix: "Set `_meta[\"openai/widgetDomain\"]` or `_meta.ui.domain` of the resource's contents to an origin of yours.",
        check: domain,
        ..ERROR
    },
    Rule {
        id: "publish/app-csp",
        needs: Passive(&[AppResources, ResourceReads]),
        summary: "an app's page declares no CSP, allows every domain, or loads from a domain that its CSP lacks",
        why: "OpenAI's directory requires the exact domains. mcpbench reads the page's tags, and does not run its scripts.",
        fix: "List the domains under `_meta.ui.csp`, with empty lists for a page that loads nothing.",
        check: policy,
        ..ERROR
    },
];

struct Page<'a> {
    read: &'a Exchange,
    contents: &'a Value,
    /// The resource as it is listed. Its `_meta` applies where the contents have none.
    listed: &'a Value,
}

impl<'a> Page<'a> {
    /// The value at this place of `_meta`, which is null if there is none.
    fn meta(&self, pointer: &str) -> &'a Value {
        let at = |holder: &'a Value| holder["_meta"].pointer(pointer).filter(|it| !it.is_null());
        at(self.contents).or_else(|| at(self.listed)).unwrap_or_default()
    }
}

/// The pages that tools name, in the standard's way or in OpenAI's older one.
fn pages<'a>(j: &mut Judge<'a>) -> Vec<Page<'a>> {
    let named = j.tools().filter_map(|tool| {
        extensions::app_resource(tool).unwrap_or(&tool["_meta"]["openai/outputTemplate"]).as_str()
    });
    let mut unread = HashSet::<&str>::from_iter(named);
    if is_listed(j) && unread.is_empty() {
        j.skip("no tool has an app");
    }
    let mut pages = Vec::new();
    for read in j.sent("resources/read") {
        let contents = read.success().and_then(|result| result["contents"].get(0));
        if let Some(contents) = contents.filter(|_| unread.remove(read.subject())) {
            let mut resources = j.items(ListKind::Resources).map(|(_, it)| it);
            let listed = resources.find(|it| it["uri"] == read.subject()).unwrap_or_default();
            pages.push(Page { read, contents, listed });
        }
    }
    match unread.into_iter().min() {
        Some(uri) => j.skip(format!("the app `{uri}` was not read")),
        None => j.pass(),
    }
    pages
}

fn domain(j: &mut Judge) {
    for page in pages(j) {
        let domains = ["/openai~1widgetDomain", "/ui/domain"].map(|it| text_of(page.meta(it)));
        let problem = match domains.into_iter().find(|it| !it.is_empty()) {
            None => "declares no domain",
            Some(domain) if domain.ends_with("//web-sandbox.oaiusercontent.com") => {
                "declares the domain that all apps share"
            }
            Some(_) => continue,
        };
        let message = format!("The app `{}` {problem}", page.read.subject());
        unmet(j, "domain", message)
            .map(|it| it.showing_value(&page.contents["_meta"]).on(page.read));
    }
}

fn policy(j: &mut Judge) {
    for page in pages(j) {
        let (standard, older) = (page.meta("/ui/csp"), page.meta("/openai~1widgetCSP"));
        let allowed = |kind: &str| {
            let lists = [&standard[format!("{kind}Domains")], &older[format!("{kind}_domains")]];
            Vec::from_iter(lists.into_iter().flat_map(json::items).map(text_of))
        };
        let mut all = ["connect", "resource", "frame"].into_iter().flat_map(allowed);
        let is_blocked =
            |(kind, url): &(&str, Url)| !allowed(kind).iter().any(|it| allows(it, url));
        let (key, problem) = if !standard.is_object() && !older.is_object() {
            ("absent", "declares no CSP".into())
        } else if let Some(any) = all.find(|it| pattern!(r"^(?:\w+:(?://)?)?\*?$").is_match(it)) {
            ("wildcard", format!("allows every domain with `{any}`"))
        } else if let Some((kind, url)) = loads(page.contents).into_iter().find(is_blocked) {
            let origin = url.origin().ascii_serialization();
            ("undeclared", format!("loads from {origin}, which `{kind}Domains` lacks"))
        } else {
            continue;
        };
        let message = format!("The app `{}` {problem}", page.read.subject());
        unmet(j, key, message).map(|it| it.showing_value(&page.contents["_meta"]).on(page.read));
    }
}

/// What the page's tags load from other hosts, each with the list of the CSP that must allow it.
fn loads(contents: &Value) -> Vec<(&'static str, Url)> {
    let decoded = BASE64_STANDARD.decode(text_of(&contents["blob"])).unwrap_or_default();
    let html =
        contents["text"].as_str().map_or_else(|| String::from_utf8_lossy(&decoded), Into::into);
    // A tag in a comment or in a script's text may never become part of the page.
    let inert = pattern!(r"(?is)<!--.*?-->|(<script\b[^>]*>).*?</script>");
    let html = inert.replace_all(&html, "$1");
    let tag = pattern!(
        r#"(?i)<(script|img|iframe|audio|video|source|link)\b[^>]*?\s(?:src|href)\s*=\s*["']?(https?://[^\s"'>]+)[^>]*>"#
    );
    let tags = tag.captures_iter(&html).filter_map(|found| {
        let kind = match &*found[1].to_lowercase() {
            "iframe" => "frame",
            "link" if !pattern!("(?i-u)stylesheet|preload").is_match(&found[0]) => return None,
            _ => "resource",
        };
        Some((kind, Url::parse(&found[2]).ok()?))
    });
    tags.collect()
}

/// Compares the hosts alone. A source may leave out the scheme, and may start with `*.`.
fn allows(source: &str, url: &Url) -> bool {
    let after_scheme = source.rsplit("://").next().unwrap_or_default();
    let host = after_scheme.split([':', '/']).next().unwrap_or_default().to_lowercase();
    url.host_str()
        .is_some_and(|it| it == host || host.strip_prefix('*').is_some_and(|end| it.ends_with(end)))
}
