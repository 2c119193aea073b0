//! Which of the definitions at a schema's root can be reached from it.

use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::protocol::{json, schema};

pub(crate) const CONTAINERS: [&str; 2] = ["$defs", "definitions"];

pub(crate) struct Definition<'a> {
    pub container: &'static str,
    pub name: &'a str,
    pub body: &'a Value,
    pub is_used: bool,
    /// Something may refer to a part of it, or to it by an anchor, so it must stay as it is.
    pub is_pinned: bool,
}

/// Any string that could be a reference counts as one, whatever its keyword (`$ref`, a
/// discriminator's mapping, an extension), so a definition in doubt is kept.
pub(crate) fn of(schema: &Value) -> Vec<Definition<'_>> {
    let mut definitions = Vec::new();
    for container in CONTAINERS {
        for (name, body) in json::entries(&schema[container]) {
            let mut is_named = false;
            json::each_string(body, &mut |text| {
                is_named |= matches!(text, "$id" | "$anchor" | "$dynamicAnchor");
            });
            definitions.push(Definition {
                container,
                name,
                body,
                is_used: is_named,
                is_pinned: is_named,
            });
        }
    }
    if !definitions.is_empty() {
        mark_reachable(schema, &mut definitions);
    }
    definitions
}

/// Like [`schema::walk`], and also tells whether the subschema is in a definition that nothing uses.
pub(crate) fn walk<'a>(root: &'a Value, mut visit: impl FnMut(&[String], &'a Value, bool)) {
    let unused = of(root).into_iter().filter(|it| !it.is_used);
    let unused: HashSet<_> = unused.map(|it| (it.container, it.name)).collect();
    schema::walk(root, &mut |path, node| {
        let is_unused =
            matches!(path, [container, name, ..] if unused.contains(&(container, name)));
        visit(path, node, is_unused);
    });
}

fn mark_reachable<'a>(schema: &'a Value, definitions: &mut [Definition<'a>]) {
    let index: HashMap<_, _> =
        definitions.iter().enumerate().map(|(at, it)| ((it.container, it.name), at)).collect();
    let roots = json::entries(schema).filter(|(key, _)| !CONTAINERS.contains(&key.as_str()));
    let named = definitions.iter().filter(|it| it.is_used).map(|it| it.body);
    let mut pending: Vec<&Value> = roots.map(|(_, value)| value).chain(named).collect();
    while let Some(value) = pending.pop() {
        json::each_string(value, &mut |text| {
            let Some((_, fragment)) = text.split_once("#/") else { return };
            let pointer = percent_decode_str(fragment).decode_utf8_lossy();
            let mut steps = pointer.split('/');
            let (Some(container), Some(name)) = (steps.next(), steps.next()) else { return };
            let name = name.replace("~1", "/").replace("~0", "~");
            let Some(&at) = index.get(&(container, &*name)) else { return };
            let definition = &mut definitions[at];
            definition.is_pinned |= steps.next().is_some();
            if !std::mem::replace(&mut definition.is_used, true) {
                pending.push(definition.body);
            }
        });
    }
}
