//! What a tool does, by the English verbs in its name and its description.

use serde_json::Value;

use super::Confidence::{self, *};
use super::Guess;
use crate::{pattern, text};

/// The verbs of `Creates`, `Changes` and `Removes` also describe work that changes nothing, as in
/// "add two numbers".
#[derive(Clone, Copy, PartialEq)]
enum Verb {
    Reads,
    Creates,
    Changes,
    Removes,
    Destroys,
}

use Verb::*;

fn verb(word: &str) -> Option<Verb> {
    const VERBS: [(Verb, &str); 5] = [
        (
            Reads,
            "get list read search find fetch show view describe query count check look lookup \
             retrieve return inspect explain preview validate estimate calculate compute analyse \
             analyze report plan suggest can is has",
        ),
        (Creates, "create add insert save store post upload write"),
        (
            Changes,
            "set merge move edit modify modifies update send publish rename deploy restart append \
             push submit assign",
        ),
        (Removes, "remove clear reset cancel close stop truncate archive"),
        (
            Destroys,
            "delete drop purge wipe erase destroy overwrite uninstall revoke kill terminate",
        ),
    ];
    let is_form_of = |verb: &str| matches!(word.strip_prefix(verb), Some("" | "s" | "es"));
    VERBS.iter().find(|(_, verbs)| verbs.split(' ').any(is_form_of)).map(|(verb, _)| *verb)
}

pub(crate) fn is_verb(word: &str) -> bool {
    verb(word).is_some()
}

/// Whether a tool of this name makes something new. The first verb decides, since later ones are
/// often nouns, as in `get_post`.
pub(crate) fn creates(tool: &str) -> Option<Confidence> {
    let by_word = |word: &String| match &**word {
        "new" | "make" | "register" => Some(Some(High)),
        "open" | "start" | "load" | "init" | "initialize" | "connect" | "import" | "begin" => {
            Some(Some(Medium))
        }
        plural if plural.ends_with('s') => None,
        word => verb(word).map(|verb| (verb == Creates).then_some(High)),
    };
    text::words(tool).iter().find_map(by_word)?
}

/// Whether a tool of this name writes the file that it is given, and needs none to be there.
pub(crate) fn makes_a_file(tool: &str) -> Option<Confidence> {
    let cue = pattern!("^(?:create|write|save|new|make|mkdir|touch|generate)$");
    text::words(tool).iter().any(|word| cue.is_match(word)).then_some(Medium)
}

/// Whether a name or a value has any verb of writing.
pub(crate) fn may_write(said: &str) -> Option<Confidence> {
    let writes = |word: &String| word == "replace" || verb(word).is_some_and(|it| it != Reads);
    text::words(said).iter().any(writes).then_some(Low)
}

/// Whether a tool of this name does something that would be done twice if it ran twice.
pub(crate) fn has_lasting_effect(tool: &str) -> Option<Confidence> {
    let first = text::words(tool).iter().find_map(|word| verb(word));
    creates(tool).or(matches!(first, Some(Changes)).then_some(Medium))
}

/// Whether a tool of this name takes something away.
pub(crate) fn removes(tool: &str) -> Option<Confidence> {
    let by_word = |word: &String| match verb(word)? {
        Destroys => Some(High),
        verb => (verb == Removes).then_some(Medium),
    };
    text::words(tool).iter().filter_map(by_word).max()
}

/// The verb by which a tool that is marked read-only says that it writes. Other words can lower the
/// confidence, but never remove the guess, so the tool is left alone in any case.
pub(crate) fn writes_despite_hint(tool: &Value) -> Option<Guess> {
    if tool["annotations"]["readOnlyHint"] != true {
        return None;
    }
    let description = text::clip(tool["description"].as_str().unwrap_or_default(), 10_000);
    let name = text::words(&text::clip(tool["name"].as_str().unwrap_or_default(), 200));
    let mut sentences = description.split(['.', '\n']).map(from_the_verb);
    let first = sentences.next().unwrap_or_default();
    let named = name.iter().find_map(|word| Some((word, verb(word)?)));
    let described = first.first().and_then(|word| Some((word, verb(word)?)));
    let is_on_data = name.iter().chain(first.iter().take(6)).any(|word| is_stored(word));
    let guess = match (named, described) {
        (Some((_, Reads)), Some((word, Destroys))) => Medium.because_of(word),
        (_, Some((word, Destroys))) => High.because_of(word),
        (Some((_, by_name)), Some((word, Creates | Changes | Removes)))
            if is_on_data && by_name != Reads =>
        {
            High.because_of(word)
        }
        (None, Some((word, Creates | Changes | Removes))) if is_on_data => Medium.because_of(word),
        (Some((word, Destroys)), None | Some((_, Creates | Changes | Removes))) => {
            Medium.because_of(word)
        }
        (Some((word, Creates | Changes | Removes)), None) if is_on_data && *word == name[0] => {
            Medium.because_of(word)
        }
        _ if let Some(word) = second_verb(&first) => Medium.because_of(word),
        (Some((word, Destroys)), _) => Low.because_of(word),
        _ if let Some(word) = second_verb(&name) => Low.because_of(word),
        _ => Low.because_of(&sentences.find_map(|words| {
            // "Use the id to edit or delete it" is about another tool.
            let joined = second_verb(&words).filter(|word| word.ends_with('s'));
            words.first().filter(|word| verb(word) == Some(Destroys)).or(joined).cloned()
        })?),
    };
    let disclaims = pattern!(
        r"(?i-u)\bread[ _-]only\b|\bpreview|\bdry[ _-]run|\bsimulat|\bwould\b|\bunsigned\b|\b(?:no|without|free of) (?:any )?side[ _-]effect|\bside[ _-]effect[ -]free|\b(?:without|not|never|n't|nothing is) (?:actually )?(?:chang|modif|writ|sav|stor|send|sent|execut|delet|appl|persist|submit|creat)|\b(?:given|input|supplied) (?:text|string|list|array|json|data)\b|\breturns (?:the|a|an) (?:\w+ )?(?:command|sql|instructions|template|snippet)\b"
    );
    Some(if disclaims.is_match(&description) { Low.because_of(&guess.words) } else { guess })
}

/// A verb of destroying that is joined to an earlier verb, as in "gets a job and deletes it".
fn second_verb(words: &[String]) -> Option<&String> {
    let is_joined = |pair: &&[String]| {
        matches!(&*pair[0], "and" | "or" | "then") && verb(&pair[1]) == Some(Destroys)
    };
    words.windows(2).find(is_joined).map(|pair| &pair[1])
}

/// The words of a sentence, without those that come before its verb.
fn from_the_verb(sentence: &str) -> Vec<String> {
    let preamble = pattern!(
        r"(?i-u)^\s*(?:\[[\w ]*\]\s*|(?:warning|caution|note): *)?(?:(?:use )?(?:this|a|it) (?:tool )?|tool )?(?:(?:allows|lets) you |will |can )?(?:to |also )?(?:(?:permanently|irreversibly|immediately|recursively|forcibly|completely|bulk) )?"
    );
    text::words(&preamble.replace(sentence, ""))
}

/// Whether the word names something that outlasts a call.
fn is_stored(word: &str) -> bool {
    pattern!(
        "^(?:file|folder|director(?:y|ie)|database|record|row|index|cache|bucket|issue|ticket|task|note|page|document|comment|message|email|user|account|contact|customer|order|payment|invoice|event|branch|repo|repositor(?:y|ie)|project|job|service|container|pod|cluster|instance|setting|entit(?:y|ie)|entr(?:y|ie)|memor(?:y|ie))(?:e?s)?$"
    )
    .is_match(word)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn of(name: &str, description: &str) -> Option<Guess> {
        let annotations = json!({"readOnlyHint": true});
        writes_despite_hint(
            &json!({"name": name, "description": description, "annotations": annotations}),
        )
    }

    #[test]
    fn a_tool_that_says_it_writes_contradicts_its_hint() {
        assert_eq!(of("tidy", "Permanently deletes old rows."), Some(High.because_of("deletes")));
        assert_eq!(
            of("hub_createIssue", "Use this to create one."),
            Some(High.because_of("create"))
        );
        assert_eq!(of("delete_all", "Räumt auf."), Some(Medium.because_of("delete")));
        assert_eq!(of("send_email", ""), Some(Medium.because_of("send")));
        assert_eq!(of("take", "Gets a job and deletes it."), Some(Medium.because_of("deletes")));
    }

    #[test]
    fn other_words_lower_the_confidence_and_never_remove_the_guess() {
        for (name, description, confidence) in [
            ("tidy", "Erases the folder. This has side effects.", High),
            ("delete_rows", "Delete rows, as a dry run.", Low),
            ("remove_duplicates", "Removes repeated entries from the given list.", Low),
            ("purge_queue", "Returns how many jobs are gone.", Low),
            ("fetch_and_delete", "", Low),
            ("next_job", "Gets a job. Warning: this will permanently delete it.", Low),
        ] {
            assert_eq!(of(name, description).map(|it| it.confidence), Some(confidence), "{name}");
        }
    }

    #[test]
    fn the_first_verb_of_a_name_tells_whether_it_creates() {
        let names = ["notes_create", "open_case", "get_post", "uploads_list"];
        assert_eq!(names.map(creates), [Some(High), Some(Medium), None, None]);
    }

    #[test]
    fn a_verb_of_writing_alone_does_not() {
        for (name, description) in [
            ("add", "Add two numbers."),
            ("create_chart", "Creates a chart."),
            ("list_deleted_files", "Lists the files in the bin."),
            ("get_update_history", "The changes of a page."),
            ("deploy_status", "Shows how far the job is."),
            ("list_rows", "Lists rows. Use their ids to edit or delete them."),
        ] {
            assert_eq!(of(name, description), None, "{name}");
        }
    }
}
