//! A harness's tests and assertions, as checkpoints with its verdicts.

use runjury_model::{Checkpoint, Name, Rater, Rating, Run, text, verdict};

const MAX_REASON_COLUMNS: usize = 2000;

/// One test or assertion of one run.
pub struct Check {
    pub text: String,
    /// `None` if it was skipped, or broke.
    pub passed: Option<bool>,
    pub reason: Option<String>,
}

impl Check {
    /// A test whose status is `passed`, `failed` or something else, in either case.
    pub fn of_test(name: &str, status: &str) -> Self {
        let passed = match status.to_lowercase().as_str() {
            "passed" => Some(true),
            "failed" | "error" => Some(false),
            _ => None,
        };
        Self {
            text: name.rsplit("::").next().unwrap_or(name).into(),
            passed,
            reason: None,
        }
    }
}

/// The checkpoints and the harness's verdicts on them. An id follows from its text, so it is the same in every run.
pub fn rated_checkpoints(
    checks: impl IntoIterator<Item = Check>,
) -> (Vec<Checkpoint>, Vec<Rating>) {
    let mut checks = Vec::from_iter(checks);
    checks.sort_by(|a, b| text::natural_order(&a.text, &b.text));
    let (mut checkpoints, mut ratings) = (Vec::new(), Vec::new());
    let mut taken = ustr::UstrMap::default();
    for Check {
        text,
        passed,
        reason,
    } in checks
    {
        let words = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| !word.is_empty());
        let stem = Name::from(&String::from_iter(
            Vec::from_iter(words).join("-").chars().take(60),
        ));
        let times: &mut usize = taken.entry(stem).or_default();
        *times += 1;
        let id = if *times == 1 && !stem.is_empty() {
            stem
        } else {
            format!("{stem}-{times}").into()
        };
        checkpoints.push(Checkpoint::new(&id, &text, "test"));
        let value = passed.map_or(verdict::NOT_APPLICABLE, verdict::of);
        let reason = reason.map(|reason| text::fit(&reason, MAX_REASON_COLUMNS));
        ratings.push(Rating::of_checkpoint(Rater::harness(), id, value).noted(reason));
    }
    (checkpoints, ratings)
}

pub fn add_checks(run: &mut Run, checks: impl IntoIterator<Item = Check>) {
    let (checkpoints, ratings) = rated_checkpoints(checks);
    let failures = ratings
        .iter()
        .filter(|rating| rating.value == verdict::FAIL)
        .filter_map(|rating| Some(format!("Failed: {}", rating.note.as_ref()?)));
    run.verifier_output = run.verifier_output.take().or(text::joined_lines(failures));
    run.task.checkpoints = (!checkpoints.is_empty()).then_some(checkpoints);
    run.head.ratings.extend(ratings);
}
