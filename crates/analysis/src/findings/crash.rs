//! Why a run was stopped, in the same words whatever the provider's.

use std::sync::LazyLock;

use regex::RegexSet;

/// A pattern for each known cause, and its description. The first that matches counts.
const CAUSES: [(&str, &str); 9] = [
    (
        r"insufficient.?(quota|credit|balance)|billing|\b402\b",
        "Infrastructure: out of credit",
    ),
    (
        r"rate.?limit|too many requests|resource.?exhausted|(code|status|http|error)\W{0,3}429\b",
        "Infrastructure: rate limit (429)",
    ),
    (
        r"context.?(window|length|size|limit)|(prompt|input|conversation) (is )?too (long|large)|maximum (prompt|input) length|(token count|input length|input tokens?).{0,40}exceed|exceeded.{0,20}token limit|too many (input )?tokens|range of input length",
        "Runs out of context",
    ),
    (
        r"max(imum)?.?(number of )?(turns|steps|iterations|rounds)|(turn|step|iteration|recursion|message).?limit",
        "Runs out of turns",
    ),
    (
        r"authentication.?(error|failed)|unauthori[sz]ed|(invalid|incorrect).{0,3}(x-)?api.?key|(code|status|http|error)\W{0,3}401\b",
        "Infrastructure: key refused (401)",
    ),
    (
        r"overloaded|internal.?server.?error|bad gateway|service.?unavailable|gateway.?time|(code|status|http|error)\W{0,3}5\d\d\b",
        "Infrastructure: server error (5xx)",
    ),
    (
        r"connection.?(error|refused|reset|closed|aborted)|api.?timeout|request timed out",
        "Infrastructure: connection lost",
    ),
    (
        r"(setup|environment.?(start|build)|verifier).{0,20}(fail|error|time)",
        "Infrastructure: the environment fails",
    ),
    (
        r"timed.?out|time.?out|time.?limit|deadline",
        "Runs out of time",
    ),
];

static PATTERNS: LazyLock<Option<RegexSet>> =
    LazyLock::new(|| RegexSet::new(CAUSES.map(|(pattern, _)| format!("(?i){pattern}"))).ok());

pub(super) fn known_cause(message: &str) -> Option<&'static str> {
    let first = PATTERNS.as_ref()?.matches(message).into_iter().next()?;
    Some(CAUSES[first].1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wordings_of_one_cause_fall_together_and_others_stay_apart() {
        for (message, cause) in [
            (
                "Error code: 400 - prompt is too long: 201429 tokens",
                Some("Runs out of context"),
            ),
            (
                "This model's maximum context length is 128000",
                Some("Runs out of context"),
            ),
            ("Max turns (100) exceeded", Some("Runs out of turns")),
            (
                "Agent execution timed out after 900 seconds",
                Some("Runs out of time"),
            ),
            ("Error code: 429", Some("Infrastructure: rate limit (429)")),
            ("Error code: 401", Some("Infrastructure: key refused (401)")),
            ("KeyError: 'row 429'", None),
        ] {
            assert_eq!(known_cause(message), cause, "{message}");
        }
    }
}
