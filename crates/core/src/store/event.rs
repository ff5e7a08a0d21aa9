//! What is stored: events that are only ever added. Stored files must open forever, so fields here are
//! never renamed or removed, and a new one needs a default.

use runjury_model::{Fingerprint, Name, QuestionId, StepIndex};
use serde::{Deserialize, Serialize};

/// One change that a reviewer made.
#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub id: Name,
    pub reviewer: Name,
    /// The events that this one replaces. Those that nothing replaces are current.
    pub supersedes: Vec<Name>,
    /// RFC 3339 in UTC, to the microsecond, so that text order is time order.
    pub time: String,
    pub payload: Payload,
}

/// What an event says, which is stored as JSON.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Payload {
    pub subject: Subject,
    pub slot: Slot,
    pub answer: Answer,
    pub circumstances: Circumstances,
}

/// The run or task that was labelled, identified in a way that is stable across loads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Run {
        id: Name,
        fingerprint: Fingerprint,
        trial: Option<i64>,
        /// The model and variant, if the record itself states them.
        system: Option<Name>,
    },
    Task {
        suite: Name,
        id: Name,
        revision: Name,
    },
}

/// What about the subject is being answered. A reviewer has one current answer in each slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub question: QuestionId,
    pub part: Part,
    /// An adjudicator's ruling, which is no independent rating.
    pub ruling: bool,
}

/// The part of a subject that an answer is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Whole,
    Checkpoint {
        id: Name,
        text: Name,
    },
    /// A step of the run, or of the plan: the hash of its content, and which of the steps with that hash.
    Step {
        hash: Name,
        occurrence: usize,
    },
}

/// What a reviewer said in a slot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// `None` takes an earlier answer back.
    pub value: Option<Name>,
    pub note: String,
    /// The passage of a step or of the policy that the note is about.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub quote: String,
    /// The step's number when it was pinned. It is for display, and identifies nothing.
    pub step: Option<StepIndex>,
    /// For a correction, the task's changed parts in the native format.
    pub correction: Option<String>,
    /// Who first wrote a correction that this reviewer accepted.
    pub author: Option<Name>,
}

/// The conditions under which an answer was given, such as whether the review was blind.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Circumstances {
    pub blind: bool,
    /// Whether the reviewer had been shown suspects, findings or suggested modes.
    pub aided: Option<bool>,
    /// What this reviewer had ever been shown about the item: `verdicts`, `comparison`, `dispute`.
    pub revealed: Vec<Name>,
    /// How the item came up: `explorer`, `queue`, `sample`, `disagreement`, `script` or `bulk`.
    pub picked: Name,
    pub codebook: Name,
    /// The failure modes on offer, which decide what an unticked one means.
    pub modes: Vec<Name>,
    /// The revision that a task had for this reviewer, where their correction had changed it.
    pub corrected: Option<Name>,
}

impl Payload {
    /// A label that does not say is from a release whose explorer showed the suspects of every run.
    pub fn is_aided(&self) -> bool {
        let is_from_explorer = !matches!(self.circumstances.picked.as_str(), "script" | "bulk");
        self.circumstances
            .aided
            .unwrap_or(is_from_explorer && matches!(self.subject, Subject::Run { .. }))
    }
}

impl Slot {
    pub fn whole(question: QuestionId) -> Self {
        Self {
            question,
            part: Part::Whole,
            ruling: false,
        }
    }

    pub fn is_rating(&self) -> bool {
        self.question.is_rating()
    }
}

impl Part {
    /// Identifies one of several steps, given the hash of each up to and including it.
    pub fn step(hashes: impl Iterator<Item = u64>) -> Self {
        let hashes: Vec<u64> = hashes.collect();
        let own = hashes.last().copied().unwrap_or_default();
        Self::Step {
            hash: format!("{own:016x}").into(),
            occurrence: hashes.iter().filter(|&&hash| hash == own).count(),
        }
    }

    /// The step that this identifies, given each step's hash.
    pub fn find(self, hashes: impl Iterator<Item = u64>) -> Option<StepIndex> {
        self.find_among((0..).map(StepIndex::new).zip(hashes))
    }

    pub(crate) fn find_among(
        self,
        hashes: impl Iterator<Item = (StepIndex, u64)>,
    ) -> Option<StepIndex> {
        let Self::Step { hash, occurrence } = self else {
            return None;
        };
        let wanted = u64::from_str_radix(&hash, 16).ok()?;
        let mut alike = hashes.filter(|&(_, hash)| hash == wanted);
        alike.nth(occurrence.checked_sub(1)?).map(|(at, _)| at)
    }

    pub fn checkpoint(self) -> Option<Name> {
        match self {
            Self::Checkpoint { id, .. } => Some(id),
            _ => None,
        }
    }
}

impl Answer {
    pub fn of(value: &str) -> Self {
        Self {
            value: Some(value.into()),
            ..Self::default()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.value.is_none() && self.note.is_empty() && self.quote.is_empty()
    }
}

impl Event {
    pub fn new(reviewer: Name, supersedes: Vec<Name>, payload: Payload) -> Self {
        let now = jiff::Timestamp::now();
        let mut id = [0; 16];
        if getrandom::fill(&mut id).is_err() {
            id = (now.as_nanosecond() ^ (i128::from(std::process::id()) << 96)).to_be_bytes();
        }
        Self {
            id: format!("{:032x}", u128::from_be_bytes(id)).into(),
            reviewer,
            supersedes,
            time: format!("{now:.6}"),
            payload,
        }
    }
}
