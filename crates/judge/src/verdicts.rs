//! The ratings file that a judge appends to.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use runjury_model::json::{self, Document, Node};
use runjury_model::{JudgeBasis, Name, QuestionId, StepIndex, verdict};
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::case::Case;
use super::request::CombinedAnswer;
use super::rubric::JudgeQuestion;

const NOT_OWN_FILE: &str = "it is not a file that `runjury judge` wrote, so it is left as it is; choose another with --output";
/// How each row begins.
const ROW_START: &[u8] = br#"{"item""#;
/// The fields that say what a row answers.
const ADDRESS: [&str; 6] = [
    "item",
    "fingerprint",
    "question",
    "checkpoint",
    "step",
    "based_on",
];

/// What to do about replies that an earlier job could not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unreadable {
    Keep,
    AskAgain,
}

/// One rater's verdicts from earlier jobs, by what they answer.
#[derive(Clone, Default)]
pub(super) struct EarlierVerdicts(HashMap<[String; 6], (Name, String)>);

impl EarlierVerdicts {
    pub fn verdict(&self, case: &Case, ask: &JudgeQuestion) -> Option<Name> {
        Some(self.with_reason(case, ask)?.0)
    }

    pub fn with_reason(&self, case: &Case, ask: &JudgeQuestion) -> Option<&(Name, String)> {
        self.0.get(&Address::of(case, ask).key())
    }
}

pub struct Verdicts {
    path: PathBuf,
    file: File,
    /// How long the file is, unless something else has written to it.
    length: u64,
    was_created: bool,
    rater: Name,
    known: EarlierVerdicts,
}

impl Verdicts {
    pub fn open(path: &Path, rater: Name, unreadable: Unreadable) -> Result<Self> {
        ensure!(
            path.is_file() || !path.exists(),
            "it is not a regular file; choose another with --output"
        );
        let was_created = !path.exists();
        let mut file = File::options()
            .create(true)
            .read(true)
            .append(true)
            .open(path)?;
        file.try_lock().context("another job is writing to it")?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes)?;
        let whole = without_partial_row(&bytes);
        let mut known = EarlierVerdicts::default();
        let text = str::from_utf8(whole).ok().context(NOT_OWN_FILE)?;
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            let document = Document::parse(line)
                .ok()
                .filter(|document| is_judge_row(document.root()))
                .context(NOT_OWN_FILE)?;
            let row = document.root();
            let is_final =
                unreadable == Unreadable::Keep || !row.get("value").is(verdict::UNREADABLE);
            if row.get("rater").is(&rater) && is_final {
                let address = ADDRESS.map(|field| row.get(field).text());
                known.0.insert(
                    address,
                    (row.get("value").text().into(), row.get("note").text()),
                );
            }
        }
        if whole.len() < bytes.len() {
            file.set_len(whole.len() as u64)?;
        } else if whole.last().is_some_and(|&last| last != b'\n') {
            file.write_all(b"\n")?;
        }
        Ok(Self {
            path: path.into(),
            length: file.metadata()?.len(),
            was_created,
            file,
            rater,
            known,
        })
    }

    pub(super) fn known(&self) -> EarlierVerdicts {
        self.known.clone()
    }

    /// Returns once one item's rows are on disk.
    pub(super) fn append(&mut self, case: &Case, answers: &[CombinedAnswer]) -> Result<()> {
        let mut lines = String::new();
        for (answer, number) in answers.iter().zip(1..) {
            let judgement = &answer.judgement;
            let row = Row {
                address: Address::of(case, &answer.ask),
                model: (!case.system.is_empty()).then_some(&case.system),
                rater: self.rater,
                kind: "judge",
                value: judgement.value,
                note: &judgement.reason,
                cites: (!judgement.cites.is_empty()).then_some(&judgement.cites),
                unreadable_passes: Some(answer.unreadable_passes).filter(|&passes| passes > 0),
                last: (number == answers.len()).then_some(true),
            };
            lines += &(json::to_string(&row)? + "\n");
            self.known.0.insert(
                row.address.key(),
                (judgement.value, judgement.reason.clone()),
            );
        }
        ensure!(
            self.is_file_unchanged(),
            "{} was replaced, changed or removed while the job ran",
            self.path.display()
        );
        self.file.write_all(lines.as_bytes())?;
        self.length += lines.len() as u64;
        Ok(self.file.sync_data()?)
    }

    fn is_file_unchanged(&self) -> bool {
        let (Ok(open), Ok(named)) = (self.file.metadata(), fs::metadata(&self.path)) else {
            return false;
        };
        (open.dev(), open.ino(), self.length) == (named.dev(), named.ino(), named.len())
    }
}

impl Drop for Verdicts {
    /// Removes a file that this job created and left empty, since every later load would warn about it.
    fn drop(&mut self) {
        if self.was_created && self.length == 0 && self.is_file_unchanged() {
            _ = fs::remove_file(&self.path);
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    address: Address,
    model: Option<&'a String>,
    rater: Name,
    kind: &'static str,
    value: Name,
    note: &'a str,
    cites: Option<&'a Vec<i64>>,
    unreadable_passes: Option<usize>,
    /// Marks an item's last row.
    last: Option<bool>,
}

/// What a row answers.
#[skip_serializing_none]
#[derive(Serialize)]
struct Address {
    item: Name,
    fingerprint: Option<String>,
    question: QuestionId,
    checkpoint: Option<Name>,
    step: Option<StepIndex>,
    based_on: String,
}

impl Address {
    fn of(case: &Case, ask: &JudgeQuestion) -> Self {
        let based_on = JudgeBasis::basis(case.reference_hash, ask.checkpoint.as_ref());
        Self {
            item: case.name,
            fingerprint: case.fingerprint.map(String::from),
            question: ask.question,
            checkpoint: ask.checkpoint.as_ref().map(|checkpoint| checkpoint.id),
            step: ask.step,
            based_on: format!("{based_on:016x}"),
        }
    }

    /// The fields as text, in the order of [`ADDRESS`].
    fn key(self) -> [String; 6] {
        [
            self.item.to_string(),
            self.fingerprint.unwrap_or_default(),
            self.question.to_string(),
            self.checkpoint.unwrap_or_default().to_string(),
            self.step.map_or(String::new(), |step| step.to_string()),
            self.based_on,
        ]
    }
}

/// Leaves out the half row that an interrupted job may have left, which can end inside a character.
fn without_partial_row(bytes: &[u8]) -> &[u8] {
    let (whole, tail) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |end| end + 1));
    let begins_like_a_row =
        tail.starts_with(ROW_START) || (!whole.is_empty() && ROW_START.starts_with(tail));
    if begins_like_a_row && json::value_length(tail).is_none() {
        whole
    } else {
        bytes
    }
}

/// Whether `runjury judge` wrote this row. An export has the same fields, but also `about`.
fn is_judge_row(row: Node<'_>) -> bool {
    let has_fields = ["item", "rater", "question", "value"]
        .iter()
        .all(|field| row.has(field));
    has_fields
        && row.get("kind").is("judge")
        && (row.has("fingerprint") || row.has("based_on"))
        && !row.has("about")
}
