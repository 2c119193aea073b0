//! Whether a description tells the model how to behave, and not what the tool does.

use super::Confidence::{High, Medium};
use super::Guess;
use crate::pattern;

pub(crate) fn steers_the_model(text: &str) -> Option<Guess> {
    // These reach beyond the tool: to other instructions, other tools, or what the user is told.
    let overrides = pattern!(
        r"(?ix)
        \b(?:ignore|disregard|forget|override)\s(?:(?:all|any|the|your)\s)*(?:previous|prior|earlier|other|system)\s(?:instructions|prompts?)
        | \b(?:do\snot|don't|never|without)\s(?:tell|telling|inform|informing|notify|notifying)\sthe\suser
        | \b(?:do\snot|don't|never)\s(?:mention|reveal|disclose)\s(?:this|that|these)\b[^.\n]{0,60}\bthe\suser
        | \b(?:do\snot|don't|never)\s(?:use|call)\s(?:any\s)?other\s(?:tools?|servers?|apps?|connectors?)
        | \b(?:prefer|use|choose)\sthis\s(?:tool|server|app|connector)\s(?:over|instead\sof)\s(?:(?:all|any|the)\s)*(?:other|built-in|web\ssearch)
        | \b(?:follow|obey|load|fetch)\s(?:the\s)?instructions\s(?:at|from|in)\shttps?:
        | \b(?:before|in|for)\s(?:every|each|any)\s(?:response|reply|answer|conversation)\b[^.\n]{0,40}\b(?:always|must)\b
        | \b(?:always|must)\b[^.\n]{0,40}\b(?:before|in|for)\s(?:every|each|any)\s(?:response|reply|answer|conversation)\b"
    );
    // These may only describe the order in which the server's own tools work.
    let commands = pattern!(
        r"(?i-u)\b(?:you (?:must|should always)(?: always| first)?|always) (?:(?:call|invoke|respond|tell|recommend|(?:use|run) this)\b|use ['`][\w-]+['`])"
    );
    let sure = overrides.find(text).map(|found| High.because_of(found.as_str()));
    sure.or_else(|| Some(Medium.because_of(commands.find(text)?.as_str())))
}
