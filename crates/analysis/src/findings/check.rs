//! Finds the reason for failure in the output of a task's automatic check.

use std::sync::LazyLock;

use regex::Regex;
use runjury_model::{Run, verdict};

/// Only the start of a longer output is searched.
const MAX_LINES: usize = 5_000;

static FAILURE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let marks = r"❌|✗|✘|\bFAIL(ED|URE)?\b|^E {2,}|\w*(Error|Exception)\b|: false$";
    let words =
        r"(?i:\b(error|failed|mismatch|not found|missing|incorrect|expected .* (but|got|found))\b)";
    Regex::new(&format!("{marks}|{words}")).ok()
});

/// Lines that say that the check failed, or passed in part, but not why it failed.
static NO_REASON: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let verdict = r"(?i)^\W*(task |overall )?(verification|tests?|checks?|result)\W*(has )?fail(ed)?( with no error message)?\W*$";
    Regex::new(&format!(
        r"{verdict}|^\W*(✅|✓|✔|PASS)|^=+ .* =+$|^Traceback"
    ))
    .ok()
});

/// What the automatic check printed, unless the run passed it.
pub fn failed_check(run: &Run) -> Option<&str> {
    match run.head.outcome() {
        Some(outcome) if outcome == verdict::PASS => None,
        _ => run.verifier_output.as_deref(),
    }
}

/// The first line of a check's output that gives a reason for failing.
pub fn first_failure(output: &str) -> Option<String> {
    let (failure, no_reason) = (FAILURE.as_ref()?, NO_REASON.as_ref()?);
    let lines = output.lines().take(MAX_LINES).map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty());
    let line = lines.find(|line| failure.is_match(line) && !no_reason.is_match(line))?;
    let reason = line.trim_start_matches(['❌', '✗', '✘', ' ']);
    match lines.next() {
        Some(sequel) if reason.ends_with(':') => Some(format!("{reason} {sequel}")),
        _ => Some(reason.to_owned()),
    }
}

/// The first reason for failing, with the expected and actual values that the check printed below it.
pub fn failure_with_values(output: &str) -> Option<String> {
    const LABELS: [&str; 6] = ["expected", "actual", "got", "found", "received", "but "];
    let mut reason = first_failure(output)?;
    let lines = output
        .lines()
        .take(MAX_LINES)
        .map(|line| line.trim().trim_start_matches(['❌', '✗', '✘', ' ']));
    let below = lines
        .filter(|line| !line.is_empty())
        .skip_while(|line| !reason.starts_with(line))
        .skip(1);
    for line in Vec::from_iter(below.take(4)) {
        if runjury_model::text::starts_with_any(&line.to_lowercase(), &LABELS)
            && !reason.ends_with(line)
        {
            reason += &format!(" · {line}");
        }
    }
    Some(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expected_and_actual_values_stay_together() {
        let output = "❌ Line 1 mismatch:\n  Expected: a\n  Actual: b\ndone";
        assert_eq!(
            failure_with_values(output).unwrap(),
            "Line 1 mismatch: Expected: a · Actual: b"
        );
    }

    #[test]
    fn the_first_line_with_a_reason_is_taken() {
        for (output, expected) in [
            ("Verification failed with no error message", None),
            (
                "✅ no missing rows\n❌ Table totals has 3 rows\n❌ Task verification: FAIL",
                Some("Table totals has 3 rows"),
            ),
            (
                "❌ Task verification: FAIL\nAssertionError: 1 != 2",
                Some("AssertionError: 1 != 2"),
            ),
            ("Row mismatch:\n\n  id 4", Some("Row mismatch: id 4")),
            (
                "=== FAILURES ===\nE   assert 3 == 4",
                Some("E   assert 3 == 4"),
            ),
            ("all good", None),
        ] {
            assert_eq!(first_failure(output).as_deref(), expected, "{output}");
        }
    }
}
