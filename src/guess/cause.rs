//! Why a call failed, by the words of its reply or of the server's log.

use serde_json::Value;

use super::Confidence::{self, *};
use super::{Guess, by_cues};
use crate::protocol::json;
use crate::{pattern, text};

/// The words in which a runtime reports a mistake in the code. `params` are those of the call.
pub(crate) fn programming_error(said: &str, params: &Value) -> Option<Guess> {
    let of_runtimes = pattern!(
        r#"(?x)
        Cannot\ (?:read|set)\ propert(?:y|ies)\ .{0,60}?(?:undefined|null)(?:\ \((?:reading|setting)\ '\w+'\))?
        | Cannot\ destructure\ property\ '\w+' | Cannot\ convert\ undefined\ or\ null\ to\ object
        | [\w.$]+\ is\ not\ (?:a\ function|iterable|a\ constructor) | ReferenceError:\ \w+\ is\ not\ defined
        | Reduce\ of\ empty\ array | Invalid\ (?:array|string)\ length | Maximum\ call\ stack\ size\ exceeded
        | Invalid\ count\ value | Converting\ circular\ structure
        | \b(?:Key|Index|Attribute|ZeroDivision|UnboundLocal|Name|Recursion|Overflow|Assertion)Error\b
        | '\w+'\ object\ (?:has\ no\ attribute\ '\w+'|is\ not\ (?:subscriptable|iterable|callable))
        | (?:list|tuple|string)\ index\ out\ of\ range | pop\ from\ (?:an\ )?empty\ \w+
        | (?:max|min)\(\)\ (?:arg\ is\ an\ empty\ sequence|iterable\ argument\ is\ empty)
        | unsupported\ operand\ type | unhashable\ type | can\ only\ concatenate | (?:not\ enough|too\ many)\ values\ to\ unpack
        | name\ '\w+'\ is\ not\ defined | cannot\ access\ local\ variable\ '\w+' | referenced\ before\ assignment
        | maximum\ recursion\ depth | (?:^|:\ )(?:float\ |integer\ )?division\ (?:or\ modulo\ )?by\ zero$
        | runtime\ error:\ (?:index\ out\ of\ range|slice\ bounds|invalid\ memory\ address|integer\ divide) | interface\ conversion:
        | index\ out\ of\ bounds:\ the\ len | called\ `(?:Option|Result)::unwrap\(\)` | attempt\ to\ \w+\ with\ overflow
        | \b(?:NullPointer|NullReference|\w*IndexOutOf(?:Bounds|Range)|ClassCast|NoSuchElement)Exception\b
        | Object\ reference\ not\ set | undefined\ method\ .{1,60}?\ for\ nil"#
    );
    // The Python SDK 1 gives only the text of an exception, which for this one is the quoted key.
    if pattern!(r"^Error executing tool [\w.-]+: '[^']*'$").is_match(said) {
        return Some(High.because_of("KeyError"));
    }
    let found = of_runtimes.find(said)?.as_str().trim_start_matches([':', ' ']);
    // A tool that runs the caller's text as code rightly reports that a name in it means nothing.
    let about_a_name = if found == "NameError" { said } else { found };
    let name = pattern!(r"(\w+)'? is not").captures(about_a_name);
    let is_callers = name.is_some_and(|name| was_sent(&name[1], params));
    let is_excused = is_callers || backend(said, params) == Some(High);
    Some(if is_excused { Low } else { High }.because_of(found))
}

/// The programming error in the `log` of a call whose reply, `said`, gives no reason of its own.
/// A tool that explains itself has handled the exception, even if it logs it too.
pub(crate) fn masked_error(said: &str, log: &str, params: &Value) -> Option<Guess> {
    let reason = said.replace(params["name"].as_str().unwrap_or("\0"), "");
    let is_masked = pattern!(
        r"(?x)^(?i:(?:mcp|an?|the|internal|unexpected|server|tool|call|error|exception|execut\w+|calling|invoking|running|while|during|in|has|occurred|failed|failure|something|went|wrong|please|try|again|later)\b|[\W\d])*$"
    );
    // The last exception of a chain is the uncaught one, unless it is the SDK's own wrapper.
    let names_exception =
        pattern!(r"\w(?:Error|Exception)(?:: |$)|\bpanic(?:ked at|:) |runtime error: ");
    let mut lines = log.lines().rev().filter(|line| !line.trim_start().starts_with("raise "));
    let is_wrapper = |line: &str| !said.is_empty() && line.trim_end().ends_with(said);
    let last = lines.find(|line| names_exception.is_match(line) && !is_wrapper(line))?;
    let guess = programming_error(last, params).filter(|_| is_masked.is_match(&reason))?;
    let is_excused = backend(log, params) == Some(High);
    Some(if is_excused { Guess { confidence: Low, ..guess } } else { guess })
}

/// Whether an argument holds `word`. A tool may drop the spaces, or change the case.
fn was_sent(word: &str, params: &Value) -> bool {
    let (word, mut was_sent) = (word.to_lowercase(), false);
    for (_, value) in json::entries(&params["arguments"]) {
        json::each_string(value, &mut |sent| {
            let words = text::words(sent);
            was_sent |= words.contains(&word) || words.concat() == word;
        });
    }
    was_sent
}

/// Whether something that the server depends on could not be reached. One word of networks is weak
/// evidence, and none where it is the name of the tool.
pub(crate) fn backend(said: &str, params: &Value) -> Option<Confidence> {
    let cues = [
        (
            High,
            pattern!(
                r"(?i-u)(?:failed to|unable to|could not|cannot|can't|not) (?:connect|reach|resolve (?:the )?host)|connect(?:ion)? ?(?:error|refused|reset|closed|failed|timeout)|fetch failed|network ?error|unreachable|service unavailable|socket hang up|getaddrinfo|name resolution|timed out|\bE(?:CONN|HOST|NET|AI_|NOTFOUND)|status code|\bhttp [45]\d\d"
            ),
        ),
        (
            Low,
            pattern!(
                r"(?i-u)connect|network|unavailable|socket|\bdns\b|resol(?:ve|ution)|time ?out"
            ),
        ),
    ];
    by_cues(&said.replace(params["name"].as_str().unwrap_or("\0"), ""), &cues)
}

/// Whether a failure is about credentials, the client, a backend or a rate limit, whatever the arguments were.
pub(crate) fn surroundings(said: &str) -> Option<Confidence> {
    let credentials = pattern!(
        r"(?i-u)\b40[13]\b|-32021\b|unauthori[sz]ed|forbidden|authenticat|credentials|\b(?:api|access)[ _-]?(?:key|token)\b"
    );
    let others = [backend(said, &Value::Null), rate_limit(said)];
    (credentials.is_match(said) || others.contains(&Some(High))).then_some(Medium)
}

/// Whether the tool refuses in its own words. Many servers give that the code of an internal error.
pub(crate) fn refusal(said: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?i-u)\b(?:invalid|unknown|unsupported|missing|require[ds]?|must|should|expected|only|no|not|cannot|can't|denied|exists?|already|empty|too|exceeds?|least|validation|provide|specify)\b|(?-i:\bE[A-Z]{4,}\b)"
    );
    cue.is_match(said).then_some(Low)
}

/// Whether a runtime says that the code has used a value that is not there.
pub(crate) fn absent_value(said: &str) -> Option<Confidence> {
    let cue = pattern!(
        r#"(?x)[Cc]annot\ (?:read\ propert|destructure)|undefined\ is\ not\ an\ object
          |'NoneType'\ object|has\ no\ attribute\ '(?:data|content)'|(?:^|:\ )'content'$
          |NullPointerException|NullReferenceException|Object\ reference\ not\ set|nil\ pointer
          |Option::unwrap"#
    );
    cue.is_match(said).then_some(High)
}

/// Whether a codec could not handle some text.
pub(crate) fn encoding(said: &str) -> Option<Confidence> {
    let cue = pattern!(
        r"(?i-u)codec can't (?:en|de)code|Unicode(?:En|De)codeError|to a ByteString|invalid byte sequence|not a char boundary|malformed UTF-8|MalformedInput|invalid character in header|ERR_UNESCAPED_CHARACTERS|unescaped characters|outside of the Latin1 range|incorrect string value"
    );
    cue.is_match(said).then_some(High)
}

/// Whether an SDK reports that a tool's result did not fit its output schema, which has this `title`.
/// The Rust SDK does not check results.
pub(crate) fn output_violation(said: &str, title: Option<&str>) -> Option<Guess> {
    // The first three are from TypeScript and from Python's low-level server, and the last is from Go.
    let of_sdks = pattern!(
        r"(?m)^(?:MCP error -32602: )*((?:Output validation error: |Invalid structured content for tool |Tool \S+ has an output schema but no |validating tool output: ).*)"
    );
    if let Some(found) = of_sdks.captures(said) {
        return Some(High.because_of(&said[found.get(1)?.start()..]));
    }
    // Python's high-level server passes on the words of pydantic, which name the model. The SDK
    // alone uses a model that it has made, while a handler may use its own for other data too.
    let of_pydantic = pattern!(r"[0-9]+ validation errors? for (\w+)");
    of_pydantic.captures_iter(said).find_map(|found| {
        let is_made_by_sdk = pattern!(r"^[a-z_]\w*Output$").is_match(&found[1]);
        let confidence = match title {
            Some(title) if title != &found[1] => return None,
            _ if is_made_by_sdk => High,
            title => title.and(Some(Medium))?,
        };
        Some(confidence.because_of(&said[found.get(0)?.start()..]))
    })
}

/// Whether the resource that was asked for does not exist.
pub(crate) fn not_found(said: &str) -> Option<Confidence> {
    let cue = pattern!(r"(?i-u)not found|unknown resource|no such (?:resource|file)");
    cue.is_match(said).then_some(High)
}

/// Whether a failure says that the server or its backend has had too many requests. A mere mention,
/// as of an argument `rate_limit`, and a bare "try again later" are `Low`.
pub(crate) fn rate_limit(said: &str) -> Option<Confidence> {
    let cues = [
        (
            High,
            pattern!(
                r#"(?xi-u)too[\ _-]?many[\ _-]?(?:requests|calls|attempts|queries) | rate[\ _-]?limit(?:ed|ing)\b
                | (?:rate[\ _-]?limits?|quota|(?:request|call|usage|daily|hourly|monthly|api)\ limit|\brate)
                  (?:\ [\w\ /'()-]{1,60}?)?[\ _-]?(?:exceed|reached|exhausted|hit\b|used\ up|error|exception)
                | \b(?:exceed\w*|reached|hit|over|due\ to)\ [\w\ '-]{0,40}?(?:rate[\ _-]?limit|quota|(?:request|call|usage)\ limit)
                | (?:^|\b(?:http|status|code|error|returned|responded\ with)[\ :="']*|\()429\b(?:$|[\s:;)}"]|[.,]\B)
                | \bthrottl(?:ed|ing) | resource[\ _]?exhausted | insufficient_quota | \bslow\ ?down\b
                | \b\d+\ (?:requests?|calls?)\ ?(?:per|a|/)\ ?(?:sec|min|hour|day) | \b(?:requests?|calls?)\ (?:are\ )?too\ (?:frequent|fast|quick)
                | (?u-i:过于频繁|太频繁|频率超|限流|レート制限|Zu\ viele\ Anfragen|Trop\ de\ requêtes|Demasiadas\ solicitudes)"#
            ),
        ),
        (Low, pattern!(r"(?i-u)rate[ _-]?limit|too many|try again|retry")),
    ];
    by_cues(&text::clip(said, 2_000), &cues)
}

/// Whether the server turns a call away on purpose, because it has others to serve.
pub(crate) fn busy(said: &str) -> Option<Confidence> {
    let cue = pattern!(r"(?i-u)\bbusy\b|concurren|at a time|in progress|already running");
    rate_limit(said).or(cue.is_match(said).then_some(Low))
}

/// Whether the tool needs a capability that the client did not declare.
pub(crate) fn missing_capability(said: &str) -> Option<Confidence> {
    pattern!(r"(?i-u)elicit|sampling|\broots\b|client capabilit").is_match(said).then_some(Low)
}

/// Whether a log tells of trouble beyond the `error` that the call returned. Many servers log a
/// line for every request, or repeat that error.
pub(crate) fn trouble_in_log(log: &str, error: Option<&str>) -> Option<Confidence> {
    let routine = pattern!(r"(?-u)\b(?:INFO|DEBUG)\b|Processing request of type");
    let trouble = pattern!(
        r"(?-u)Traceback|\b(?:ERROR|WARN|WARNING|CRITICAL|FATAL)\b|\w(?:Error|Exception):"
    );
    let is_routine = routine.is_match(log) || error.is_some_and(|it| log.contains(it));
    if trouble.is_match(log) { Some(High) } else { (!is_routine).then_some(Low) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rate_limit_is_known_in_its_usual_wordings() {
        for said in [
            "429 Too Many Requests",
            "Request failed with status code 429",
            r#"{"status": 429, "body": ""}"#,
            "Search API error (429): wait",
            "API rate limit exceeded for 203.0.113.7",
            "Rate limit of 60 requests/minute reached",
            "You have exceeded a secondary rate limit",
            "You are being rate limited.",
            r#"{"ok": false, "error": "ratelimited"}"#,
            "RATE_LIMIT_EXCEEDED",
            "openai.RateLimitError",
            "You exceeded your current quota",
            "ThrottlingException: Rate exceeded",
            "8 RESOURCE_EXHAUSTED",
            "Only 5 calls per minute are allowed",
            "请求过于频繁",
        ] {
            assert_eq!(rate_limit(said), Some(High), "{said}");
        }
        for said in [
            "Missing required parameter: rate_limit",
            "Issue 429 does not exist",
            "SyntaxError at index.js:429:7",
            "Too many items in `labels`",
            "`limit` exceeds the maximum of 100",
            "Something broke. Try again later",
        ] {
            assert_ne!(rate_limit(said), Some(High), "{said}");
        }
    }

    #[test]
    fn only_the_callers_own_word_or_a_dead_backend_excuses_a_programming_error() {
        let params = json!({"name": "connect_nodes", "arguments": {"code": "weekly report"}});
        for (said, confidence) in [
            ("Error executing tool connect_nodes: pop from empty list", High),
            ("The network has no edges: division by zero", High),
            ("ReferenceError: total is not defined", High),
            ("Error executing tool connect_nodes: 'weekly'", High),
            ("ReferenceError: weekly is not defined", Low),
            ("name 'weeklyreport' is not defined", Low),
            ("Failed to connect: 'NoneType' object has no attribute 'cursor'", Low),
        ] {
            assert_eq!(programming_error(said, &params).unwrap().confidence, confidence, "{said}");
        }
        assert_eq!(backend("connect_nodes broke", &params), None);
    }
}
