//! What a tool's name tells: its server, and whether it reads or writes.

use std::cell::RefCell;

use serde::{Deserialize, Serialize};
use ustr::UstrMap;

use super::Name;
use crate::text;

const READ_VERBS: &str = "get list search find read fetch query lookup look retrieve view show describe check count \
    calculate compute think inspect browse grep glob ls cat head tail stat explain analyze analyse summarize preview \
    validate verify can is has exists info status scroll screenshot snapshot compare estimate";
const WRITE_VERBS: &str = "create update delete remove add set put patch send write edit modify insert drop cancel book \
    move rename upload append replace execute exec apply save submit mark refund pay transfer push merge close \
    reset clear toggle enable disable";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Effect {
    Read,
    Write,
}

impl Effect {
    /// Guesses from the name's first verb. A name with `and`/`or` before a write verb, or no known verb, is a write.
    pub fn of_name(tool: Name) -> Self {
        thread_local!(static KNOWN: RefCell<UstrMap<Effect>> = RefCell::default());
        KNOWN.with_borrow_mut(|known| {
            *known
                .entry(tool)
                .or_insert_with(|| Self::of_words(split_tool(&tool).1))
        })
    }

    /// Whether a tool's name says that it stores or changes something, and does not just run what it is given.
    pub fn is_named_as_write(tool: Name) -> bool {
        let is_write = |word: &String| {
            !["execute", "exec", "send"].contains(&word.as_str())
                && WRITE_VERBS.split_whitespace().any(|verb| verb == word)
        };
        text::words(split_tool(&tool).1).iter().any(is_write)
    }

    fn of_words(name: &str) -> Self {
        let words = text::words(name);
        let is_in = |verbs: &str, word: &String| verbs.split_whitespace().any(|verb| verb == word);
        let is_noun =
            |word: &&String| ["status", "info", "count", "snapshot"].contains(&word.as_str());
        let mut verbs = words
            .iter()
            .filter(|word| is_in(READ_VERBS, word) || is_in(WRITE_VERBS, word));
        let first = verbs
            .clone()
            .find(|word| !is_noun(word))
            .or_else(|| verbs.next());
        let also_writes = words
            .windows(2)
            .any(|pair| ["and", "or"].contains(&&*pair[0]) && is_in(WRITE_VERBS, &pair[1]));
        let is_check_in = words
            .windows(2)
            .any(|pair| pair[0] == "check" && ["in", "out", "off"].contains(&&*pair[1]));
        if first.is_some_and(|verb| is_in(READ_VERBS, verb)) && !also_writes && !is_check_in {
            Self::Read
        } else {
            Self::Write
        }
    }
}

/// A tool's server, if its name has one (`s:t`, `s.t`, `s__t`, `mcp__s__t`), and the bare name.
pub fn split_tool(name: &str) -> (Option<&str>, &str) {
    let name = name.strip_prefix("mcp__").unwrap_or(name);
    // A fast path: most names have no server, and comparing a run looks up each name many times.
    let pairs = name.bytes().zip(name.bytes().skip(1));
    if !pairs.fold(false, |found, (byte, next)| {
        found | (byte == b':') | (byte == b'.') | ((byte, next) == (b'_', b'_'))
    }) {
        return (None, name);
    }
    let parts = name
        .split_once(':')
        .or_else(|| name.split_once("__"))
        .or_else(|| name.rsplit_once('.'));
    match parts {
        Some((server, tool)) if !server.is_empty() && !tool.is_empty() => (Some(server), tool),
        _ => (None, name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verbs_decide() {
        for (name, effect) in [
            ("get_update_history", Effect::Read),
            ("lark:calendar_v4_calendarEvent_list", Effect::Read),
            ("API-post-search", Effect::Read),
            ("search:delete_index", Effect::Write),
            ("status_update", Effect::Write),
            ("find_and_replace", Effect::Write),
            ("frobnicate", Effect::Write),
        ] {
            assert_eq!(Effect::of_name(name.into()), effect, "{name}");
        }
    }
}
