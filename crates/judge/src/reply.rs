//! Parses a model's reply. An ambiguous reply counts as unreadable.

use runjury_model::json::{Document, Node};
use runjury_model::verdict;

use super::rubric::{JudgeQuestion, Judgement};

/// The opening and closing marks around a model's reasoning.
const REASONING_MARKS: [(&str, &str); 6] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis", "<|channel|>final"),
];

/// A value and a reason for every question, or nothing.
pub fn read(reply: &str, questions: &[JudgeQuestion]) -> Option<Vec<Judgement>> {
    let objects = final_objects(reply)?;
    let judge = |ask: &JudgeQuestion| {
        let entries = objects
            .iter()
            .flat_map(|object| entries(object.root(), ask, questions));
        let mut judgements = entries
            .map(|entry| judgement(entry, ask))
            .collect::<Option<Vec<_>>>()?;
        let last = judgements.pop()?;
        judgements
            .iter()
            .all(|other| other.value == last.value)
            .then_some(last)
    };
    questions.iter().map(judge).collect()
}

/// What follows the model's thoughts.
pub fn conclusion(reply: &str) -> &str {
    let after = REASONING_MARKS
        .iter()
        .filter_map(|(_, end)| Some(reply.rsplit_once(end)?.1));
    after.min_by_key(|rest| rest.len()).unwrap_or(reply)
}

/// The outermost JSON objects outside any reasoning block. `None` if a block or an object is unfinished.
fn final_objects(reply: &str) -> Option<Vec<Document<'_>>> {
    let mut objects = Vec::new();
    let mut rest = reply;
    let ends = REASONING_MARKS.map(|(_, end)| end);
    while let Some(at) = rest.find(['{', '<', '[']) {
        rest = &rest[at..];
        if let Some((_, end)) = REASONING_MARKS
            .iter()
            .find(|(start, _)| rest.starts_with(start))
        {
            rest = rest.split_once(end)?.1;
        } else if let Some(after) = ends.iter().find_map(|end| rest.strip_prefix(end)) {
            // The server's chat template opened this reasoning block, so everything so far was a draft.
            objects.clear();
            rest = after;
        } else if !rest.starts_with('{') || !rest[1..].trim_start().starts_with(['"', '\'']) {
            rest = &rest[1..];
        } else if let Ok(object) = Document::parse_prefix(rest) {
            rest = &rest[object.root().span().end..];
            objects.push(object);
        } else {
            // A broken object is skipped only if it is inside a reasoning block that closes later.
            rest = &rest[ends.iter().filter_map(|end| rest.find(end)).min()?..];
        }
    }
    Some(objects)
}

/// What an object says in answer to one question: under its id, inside a wrapper, or bare if
/// nothing else was asked.
fn entries<'a>(
    object: Node<'a>,
    ask: &JudgeQuestion,
    questions: &[JudgeQuestion],
) -> Vec<Node<'a>> {
    let own = named(object, &ask.id);
    if !own.is_empty() {
        return own;
    }
    if questions.len() == 1 && object.has("value") && object.has("reason") {
        return vec![object];
    }
    match Vec::from_iter(object.members())[..] {
        [(_, wrapped)] => named(wrapped, &ask.id)
            .into_iter()
            .filter(|entry| entry.has("value"))
            .collect(),
        _ => Vec::new(),
    }
}

fn named<'a>(object: Node<'a>, key: &str) -> Vec<Node<'a>> {
    object
        .members()
        .filter(|(name, _)| name == key)
        .map(|(_, member)| member)
        .collect()
}

fn judgement(entry: Node<'_>, ask: &JudgeQuestion) -> Option<Judgement> {
    let stated = match named(entry, "value")[..] {
        [] => entry,
        [value] => value,
        _ => return None,
    };
    let value = ask
        .scale
        .read(&stated.filled()?)
        .ok()
        .filter(|value| !verdict::is_abstention(value))?;
    let number = |step: Node<'_>| {
        step.text()
            .trim_start_matches(|c: char| c.is_alphabetic() || " _#".contains(c))
            .parse()
            .ok()
    };
    let mut cites = Vec::from_iter(entry.get("steps").one_or_many().filter_map(number));
    cites.sort_unstable();
    cites.dedup();
    Some(Judgement {
        value,
        reason: entry.get("reason").text(),
        cites,
    })
}

#[cfg(test)]
mod tests {
    use runjury_model::{Codebook, Run};

    use super::*;
    use crate::{Rubric, RubricKind};

    fn outcome(reply: &str) -> Option<Judgement> {
        let rubric = Rubric {
            kind: RubricKind::Outcome,
            question: None,
            template: None,
            guidelines: None,
            request_fields: String::new(),
            passes: 1,
            max_chars: 1000,
        };
        let questions = rubric.questions(&Run::default(), &Codebook::default());
        read(reply, &questions)?.pop()
    }

    #[test]
    fn only_the_final_answer_is_read() {
        for (reply, value) in [
            ("Hmm {not json}. ```json\nPASS\n```", Some("pass")),
            (
                r#"{"outcome": {"value": "fail", "evidence": {"outcome": "success"}}}"#,
                Some("fail"),
            ),
            (
                r#"{"outcome": {"reason": "it wrote <think> and </think>", "value": "fail"}}"#,
                Some("fail"),
            ),
            ("<think>PASS</think>FAIL", Some("fail")),
            (r#"PASS or {"broken </think> FAIL"#, Some("fail")),
            ("[THINK]PASS[/THINK]FAIL", Some("fail")),
            ("FAIL and again FAIL", Some("fail")),
            (r#"{"answers": FAIL}"#, Some("fail")),
            (r#"{"reason": "r", "value": "fail"}"#, Some("fail")),
            (r#"{"outcome": false}"#, Some("fail")),
            ("<think>PASS but then", None),
            ("<think>PASS</think>I cannot say.", None),
            (
                r#"<think>PASS</think>{"outcome": {"value": "unsure"}}"#,
                None,
            ),
            (
                r#"PASS {"outcome": {"reason": "said "no"", "value": "fail"}}"#,
                None,
            ),
            ("PASS on reflection FAIL", None),
            (r#"{"outcome": "pass", "outcome": "fail"}"#, None),
            (r#"{"outcome": {"value": "pass", "value": "fail"}}"#, None),
            (r#"{"evidence": {"outcome": "success"}}"#, None),
            (r#"{"outcome": {"value": "mostly"}}"#, None),
            ("It was a success.", None),
        ] {
            let text = reply
                .replace("PASS", r#"{"outcome": {"value": "Pass"}}"#)
                .replace("FAIL", r#"{"outcome": {"value": "fail"}}"#);
            let found = outcome(&text).map(|found| found.value.as_str());
            assert_eq!(found, value, "{reply}");
        }
    }

    #[test]
    fn steps_are_cited_in_any_usual_spelling() {
        let reply = r#"{"outcome": {"steps": [7, "step 2", "7", -1], "value": "fail"}}"#;
        assert_eq!(outcome(reply).unwrap().cites, [-1, 2, 7]);
    }
}
