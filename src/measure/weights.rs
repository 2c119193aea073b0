//! What a catalogue and the results of calls weigh.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;

use super::tokens::{self, Uncounted};
use crate::limits::Held;
use crate::model::{CatalogueTokens, Size, Tool};
use crate::protocol::{content, exact, extensions, json};

const MODEL_FACING: [&str; 3] = ["name", "description", "inputSchema"];

/// Sets each tool's weight and gives the sums.
pub fn weigh_tools(tools: &mut [Tool]) -> Result<CatalogueTokens, Uncounted> {
    let mut sums = CatalogueTokens::default();
    let mut weights = Vec::with_capacity(tools.len());
    // Schemas and annotations repeat from tool to tool.
    let mut known: HashMap<&str, u64> = HashMap::new();
    for tool in tools.iter() {
        let members = json::members(tool.definition.get());
        let whole = tokens::count(tool.definition.get())?;
        let facing: IndexMap<&String, &&RawValue> =
            members.iter().filter(|(key, _)| MODEL_FACING.contains(&key.as_str())).collect();
        sums.tools += whole;
        let meta = members.get("_meta").map(|it| json::reparse(it.get())).unwrap_or_default();
        let model_facing = match facing.len() == members.len() {
            _ if extensions::is_app_only(&meta) => 0,
            true => whole,
            false => tokens::count(&serde_json::to_string(&facing).unwrap_or_default())?,
        };
        sums.model_facing += model_facing;
        if meta["anthropic/alwaysLoad"] == true {
            *sums.always_loaded.get_or_insert(0) += model_facing;
        }
        for (key, value) in members {
            let weight =
                known.get(value.get()).copied().map_or_else(|| tokens::count(value.get()), Ok)?;
            known.insert(value.get(), weight);
            *sums.by_key.entry(key).or_default() += weight;
        }
        weights.push(whole);
    }
    tools.iter_mut().zip(weights).for_each(|(tool, weight)| tool.tokens = Some(weight));
    sums.by_key.sort_by(|_, a, _, b| b.cmp(a));
    Ok(sums)
}

/// Each name on its own, as the server spells it, and the instructions.
pub(crate) fn weigh_deferred(tools: &[Tool], instructions: Option<Size>) -> Option<u64> {
    let names = tools.iter().map(|tool| tokens::count(&tool.name).ok()).sum::<Option<u64>>()?;
    Some(names + instructions.map_or(Some(0), |size| size.tokens)?)
}

/// `weigh` is false where tokens are not selected; characters are always counted.
pub(crate) fn size_of_texts(texts: &[impl AsRef<str>], weigh: bool) -> Size {
    let texts = || texts.iter().map(AsRef::as_ref);
    Size {
        chars: Some(texts().map(|text| text.chars().count() as u64).sum()),
        tokens: weigh.then(|| texts().map(tokens::count).sum::<Result<u64, _>>().ok()).flatten(),
        binary_bytes: None,
    }
}

/// Binary content has no tokens of this kind, so it is given in bytes, apart from the text.
pub(crate) fn size_of_result(result: &Value, weigh: bool) -> Size {
    let binary_bytes = content::blocks(result)
        .filter_map(content::binary)
        .map(content::decoded_bytes)
        .reduce(|a, b| a + b);
    match content::readable(result) {
        texts if texts.is_empty() && binary_bytes.is_some() => {
            Size { binary_bytes, ..Size::default() }
        }
        texts => {
            // Some hosts show a model the text and others the structured content.
            let structured = unrepeated(result).map(|it| size_of_texts(&[it], weigh));
            let sizes = structured.into_iter().chain([size_of_texts(&texts, weigh)]);
            let heavier = sizes.max_by_key(|it| (it.tokens.is_none(), it.tokens, it.chars));
            Size { binary_bytes, ..heavier.unwrap_or_default() }
        }
    }
}

/// The structured content as text, if the result has texts and they do not repeat all of it.
fn unrepeated(result: &Value) -> Option<String> {
    let (structured, texts) =
        (result.get("structuredContent")?, Vec::from_iter(content::texts(result)));
    let repeats = |(place, text): (usize, &&str)| {
        let parsed = json::parse(text, &mut Held::default()).ok().flatten();
        content::repeats(text, parsed.as_ref(), structured, place)
    };
    let has_more = structured.get("result").is_some_and(|wrapped| {
        json::entries(structured).count() > 1 || json::items(wrapped).len() > texts.len()
    });
    let is_repeated = !has_more && texts.iter().enumerate().all(repeats);
    (!texts.is_empty() && !is_repeated).then(|| exact::to_string(structured))
}
