//! Labels, ratings and notes as the rows of an export, and a task's record with its review.

use std::collections::BTreeSet;

use anyhow::Result;
use runjury_import::native::WrittenTask;
use runjury_model::{
    Fingerprint, LabelMethod, Name, QuestionId, Rater, RaterKind, Rating, StepIndex,
    UnjoinedRating, given, verdict,
};
use serde::Serialize;

use super::{Table, flatten};
use crate::labels::{Dataset, Item, Label, Note, Version, subjects};
use crate::query::TaskView;
use crate::store::Subject;

/// The columns that [`export_table`] leaves out, since only programs need them.
const MACHINE_COLUMNS: [&str; 5] = ["about", "model", "fingerprint", "codebook", "based_on"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RatingSet {
    /// The reviewers' labels, stale ones included.
    Labels,
    /// Also the ratings from files, and the failure modes that count as `no`.
    All,
}

#[derive(Default, Serialize)]
pub struct RatingRow {
    pub item: String,
    pub rater: Name,
    kind: &'static str,
    pub question: QuestionId,
    pub value: Option<Name>,
    note: Option<String>,
    step: Option<StepIndex>,
    primary: Option<bool>,
    about: Option<&'static str>,
    model: Option<Name>,
    fingerprint: Option<Fingerprint>,
    blind: Option<bool>,
    blind_value: Option<Name>,
    ruling: bool,
    stale: bool,
    concurrent: bool,
    picked: Option<Name>,
    codebook: Option<Name>,
    time: Option<String>,
    cites: Option<Vec<i64>>,
    based_on: Option<String>,
    aided: Option<bool>,
}

impl RatingRow {
    pub(crate) fn all_on(data: &Dataset, item: Item, set: RatingSet) -> Result<Vec<Self>> {
        let mut labels = Vec::from_iter(data.labels(item));
        labels.retain(|label| label.slot().is_rating() || label.question() == QuestionId::Note);
        labels.retain(|label| !label.answer().is_empty() || label.blind_answer().is_some());
        let mut rows = Vec::from_iter(labels.iter().map(|label| Self::of_label(data, item, label)));
        if set == RatingSet::Labels {
            return Ok(rows);
        }
        let gist = |rating: &Rating| {
            (
                rating.rater.name,
                rating.question,
                rating.checkpoint,
                rating.rated_step(),
                rating.value,
            )
        };
        labels.retain(|label| !label.stale && !label.slot().ruling);
        let stored = Vec::from_iter(labels.iter().map(|label| gist(&as_rating(label))));
        let mut current = data.ratings(item).counted(Version::Latest);
        current.retain(|rating| !stored.contains(&gist(rating)));
        let outdated = data
            .ratings(item)
            .outdated()
            .into_iter()
            .map(|rating| (rating, true));
        for (rating, stale) in current.iter().map(|rating| (rating, false)).chain(outdated) {
            let subject = subjects::of(&data.catalog, item)?;
            rows.push(Self {
                stale,
                ..Self::of(data.name(item), rating, Some(subject))
            });
        }
        Ok(rows)
    }

    /// A rating that was loaded without its run.
    pub(crate) fn loose(row: &UnjoinedRating) -> Self {
        Self::of(row.address.name(), &row.rating, None)
    }

    fn of(item: Name, rating: &Rating, subject: Option<Subject>) -> Self {
        let (about, model, fingerprint) = match subject {
            Some(Subject::Run {
                system,
                fingerprint,
                ..
            }) => (Some("run"), system, Some(fingerprint)),
            Some(Subject::Task { .. }) => (Some("task"), None, None),
            None => (None, None, None),
        };
        Self {
            item: rating.checkpoint.map_or(item.to_string(), |checkpoint| {
                format!("{item}#{checkpoint}")
            }),
            rater: rating.rater.name,
            kind: rating.rater.kind.name(),
            question: rating.question,
            value: given(rating.value),
            note: rating.note.as_deref().map(String::from),
            step: rating.step,
            about,
            model,
            fingerprint,
            blind: rating.blind,
            aided: rating.aided,
            blind_value: rating.blind_value,
            picked: (rating.method == LabelMethod::InBulk).then(|| LabelMethod::BULK.into()),
            cites: (!rating.cites().is_empty()).then(|| rating.cites().into()),
            based_on: rating.based_on().map(|hash| format!("{hash:016x}")),
            ..Self::default()
        }
    }

    fn of_label(data: &Dataset, item: Item, label: &Label) -> Self {
        let payload = &label.event.payload;
        let primary = data.reviewer(label.reviewer()).primary(item);
        let is_primary = primary.is_some_and(|primary| primary.event.id == label.event.id);
        Self {
            primary: label.question().is_about_failure().then_some(is_primary),
            blind_value: label
                .blind_answer()
                .and_then(|event| event.payload.answer.value),
            ruling: label.slot().ruling,
            stale: label.stale,
            concurrent: !label.concurrent.is_empty(),
            picked: Some(payload.circumstances.picked),
            codebook: Some(payload.circumstances.codebook),
            time: Some(label.event.time.clone()),
            ..Self::of(data.name(item), &as_rating(label), Some(payload.subject))
        }
    }
}

fn as_rating(label: &Label) -> Rating {
    let answer = label.answer();
    let rating = Rating::new(
        Rater::human(&label.reviewer()),
        label.question(),
        &answer.value.unwrap_or_default(),
    );
    Rating {
        checkpoint: label.slot().part.checkpoint(),
        step: answer.step,
        blind: Some(label.event.payload.circumstances.blind),
        aided: Some(label.event.payload.is_aided()),
        ..rating.noted(Some(answer.note.clone()))
    }
}

#[derive(Serialize)]
pub struct NoteRow {
    item: String,
    rater: Name,
    step: Option<StepIndex>,
    note: Option<String>,
    quote: Option<String>,
    question: QuestionId,
    checkpoint: Option<Name>,
}

impl NoteRow {
    pub(crate) fn of(item: String, note: Note) -> Self {
        let filled = |text: String| (!text.is_empty()).then_some(text);
        Self {
            item,
            rater: note.rater,
            step: note.step,
            note: filled(note.text),
            quote: filled(note.quote),
            question: note.question,
            checkpoint: note.part.checkpoint(),
        }
    }
}

/// An export's rows as a table for people to read.
pub fn export_table(rows: &[impl Serialize]) -> serde_json::Result<Table> {
    let flat = flatten(rows)?;
    let mut table = Table::new("", &flat.columns);
    for row in flat.rows {
        let cells = flat.columns.iter().zip(row);
        table.push(cells.map(|(column, cell)| {
            if MACHINE_COLUMNS.contains(&column.as_str()) {
                String::new()
            } else {
                cell
            }
        }));
    }
    Ok(table.without_empty_columns())
}

/// A task's native record, with the reviewers' verdict and reasons.
#[serde_with::skip_serializing_none]
#[derive(Serialize)]
pub struct ReviewedTask {
    #[serde(flatten)]
    task: WrittenTask,
    verdict: Option<Name>,
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    reasons: BTreeSet<Name>,
    corrected_by: Option<Name>,
}

impl ReviewedTask {
    pub fn of(view: TaskView<'_>) -> crate::Result<Self> {
        let mut reasons = BTreeSet::new();
        for rating in view
            .data
            .ratings(Item::Task(view.key))
            .counted(Version::Latest)
        {
            if let QuestionId::Reason(reason) = rating.question
                && rating.rater.kind == RaterKind::Human
                && rating.value == verdict::YES
            {
                reasons.insert(reason);
            }
        }
        let in_force = view
            .proposals()
            .into_iter()
            .find(|proposal| proposal.is_in_force);
        Ok(Self {
            task: WrittenTask::of(view.key, &view.definition()?).sealed()?,
            verdict: view.verdict(),
            reasons,
            corrected_by: in_force.map(|proposal| proposal.author),
        })
    }
}
