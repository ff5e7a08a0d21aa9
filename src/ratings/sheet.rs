//! One question's ratings as items by raters.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, anyhow};
use ustr::UstrMap;

use super::{Item, Ratings, Version};
use crate::model::{LooseRating, Name, Rater, RaterKind, Rating, given, question, verdict};
use crate::text;

pub const MAJORITY: &str = "@majority";
pub const FINAL: &str = "@final";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub version: Version,
    /// Compare failure modes on every run, and not only on those that both raters failed.
    pub all_runs: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub question: Name,
    /// Humans first, then scripts, then judges.
    pub raters: Vec<Rater>,
    pub rows: Vec<Row>,
    pub stale: usize,
    /// Rows of a ratings file that a later row by the same rater replaced with another value.
    pub overwritten: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// `None` when ratings were loaded without runs.
    pub item: Option<Item>,
    pub checkpoint: Option<Name>,
    /// The task, which is what gets resampled.
    pub cluster: Name,
    values: Vec<(Rater, Name)>,
    pub ruling: Option<Name>,
}

impl Row {
    /// A rater's value, abstentions included. The majority never counts a human in `others`.
    pub fn value(&self, rater: Name, others: &[Name]) -> Option<Name> {
        if rater != MAJORITY && rater != FINAL {
            return self.values.iter().find(|(own, _)| own.name == rater).map(|&(_, value)| value);
        }
        self.ruling.filter(|_| rater == FINAL).or_else(|| majority(self.votes(others)))
    }

    fn votes(&self, others: &[Name]) -> impl Iterator<Item = Name> + Clone {
        let counts = |(own, value): &&(Rater, Name)| {
            own.kind == RaterKind::Human && !others.contains(&own.name) && !verdict::is_abstention(value)
        };
        self.values.iter().filter(counts).map(|&(_, value)| value)
    }

    /// Whether one of these raters stands for the humans, and has no value because they are split.
    pub fn is_tied(&self, raters: &[Name]) -> bool {
        raters.iter().any(|&rater| rater.starts_with('@') && self.value(rater, raters).is_none())
            && self.votes(raters).next().is_some()
    }
}

/// The single most frequent value.
pub(super) fn majority(votes: impl Iterator<Item = Name> + Clone) -> Option<Name> {
    let tally = |value: Name| votes.clone().filter(|&other| other == value).count();
    votes
        .clone()
        .max_by_key(|&value| tally(value))
        .filter(|&top| votes.clone().all(|other| other == top || tally(other) < tally(top)))
}

#[derive(Default)]
struct Builder {
    /// By the question in lower case, so that `Q1` and `q1` are one.
    sheets: BTreeMap<Name, Sheet>,
    lowered: UstrMap<Name>,
    rows: HashMap<(Name, Name, Option<Name>), usize>,
}

impl Builder {
    fn sheet(&mut self, question: Name) -> (Name, &mut Sheet) {
        let key = *self.lowered.entry(question).or_insert_with(|| question.to_lowercase().into());
        (key, self.sheets.entry(key).or_insert_with(|| Sheet { question, ..Sheet::default() }))
    }

    fn row(&mut self, question: Name, name: Name, blank: Row) -> (usize, &mut Sheet) {
        let (key, sheet) = self.sheet(question);
        let next = sheet.rows.len();
        let at = *self.rows.entry((key, name, blank.checkpoint)).or_insert(next);
        let (_, sheet) = self.sheet(question);
        sheet.rows.extend((at == next).then_some(blank));
        (at, sheet)
    }

    fn add(&mut self, name: Name, item: Option<Item>, cluster: Name, rating: &Rating) {
        let (at, sheet) = self.row(
            rating.question,
            name,
            Row { item, checkpoint: rating.checkpoint, cluster, ..Row::default() },
        );
        let rater = sheet
            .raters
            .iter()
            .copied()
            .find(|known| known.name.eq_ignore_ascii_case(&rating.rater.name))
            .unwrap_or_else(|| {
                sheet.raters.push(rating.rater);
                rating.rater
            });
        match sheet.rows[at].values.iter_mut().find(|(own, _)| *own == rater) {
            // A mode that is pinned to several steps counts once.
            Some((_, value)) if item.is_some() && *value == verdict::YES => {}
            Some((_, value)) => {
                sheet.overwritten +=
                    usize::from(std::mem::replace(value, rating.value) != rating.value && item.is_none())
            }
            None => sheet.rows[at].values.push((rater, rating.value)),
        }
    }

    /// Ratings of items that are only names.
    fn add_loose(&mut self, rows: &[LooseRating], selection: Selection) {
        let counted =
            || rows.iter().filter_map(|row| Some((&row.address, selection.version.of(&row.rating)?)));
        let passes = counted()
            .filter(|(_, rating)| rating.question == question::OUTCOME && rating.value != verdict::FAIL);
        let not_failed: HashSet<_> = passes.map(|(address, rating)| (address.name(), rating.rater)).collect();
        for (address, rating) in counted() {
            let name = address.name();
            let cluster = given(address.task)
                .unwrap_or_else(|| name.split_once('#').map_or(name, |(before, _)| before.into()));
            if selection.all_runs
                || !rating.question.starts_with(question::FAILURE)
                || !not_failed.contains(&(name, rating.rater))
            {
                self.add(name, None, cluster, &rating);
            }
        }
    }
}

impl Sheet {
    /// A sheet for every question that anyone answered about these items.
    pub fn all(ratings: &Ratings, items: impl Iterator<Item = Item>, selection: Selection) -> Vec<Self> {
        let (catalog, mut builder) = (&ratings.catalog, Builder::default());
        for item in items {
            let (name, task) = match item {
                Item::Run(run) => (catalog.runs[run].id, catalog.runs[run].task()),
                Item::Task(key) => (format!("task {key}").into(), key),
            };
            let given = ratings.of(item, selection.version);
            if given.is_empty() && ratings.labels(item).is_empty() {
                continue;
            }
            let cluster = task.to_string().into();
            let said = |rater: Rater, test: &dyn Fn(&Rating) -> bool| {
                given.iter().any(|rating| rating.rater == rater && test(rating))
            };
            let failed = |rater| match given
                .iter()
                .find(|rating| rating.rater == rater && rating.question == question::OUTCOME)
            {
                Some(outcome) => outcome.value == verdict::FAIL,
                None => said(rater, &|rating| {
                    rating.question.starts_with(question::FAILURE) && rating.value == verdict::YES
                }),
            };
            let counts = |rating: &&Rating| {
                selection.all_runs || !rating.question.starts_with(question::FAILURE) || failed(rating.rater)
            };
            given
                .iter()
                .filter(counts)
                .filter(|r| r.question != question::WRONG)
                .for_each(|rating| builder.add(name, Some(item), cluster, rating));
            let mut labels: Vec<_> = ratings
                .labels(item)
                .iter()
                .filter(|label| label.slot().is_rating() && label.value().is_some())
                .collect();
            labels.sort_by_key(|label| &label.event.time);
            for label in labels {
                let slot = label.slot();
                if label.stale {
                    builder.sheet(slot.question).1.stale += 1;
                } else if slot.ruling {
                    let blank = Row {
                        item: Some(item),
                        checkpoint: slot.part.checkpoint(),
                        cluster,
                        ..Row::default()
                    };
                    let (at, sheet) = builder.row(slot.question, name, blank);
                    sheet.rows[at].ruling = label.value();
                }
            }
        }
        if catalog.runs.is_empty() {
            builder.add_loose(&catalog.unmatched, selection);
        }
        let mut sheets: Vec<_> = builder.sheets.into_values().collect();
        for sheet in &mut sheets {
            sheet
                .raters
                .sort_by(|a, b| a.kind.cmp(&b.kind).then_with(|| text::natural_order(&a.name, &b.name)));
        }
        let rank = |sheet: &Self| {
            (
                sheet.question != question::OUTCOME,
                sheet.question != question::CHECKPOINT,
                sheet.question.starts_with(question::FAILURE),
            )
        };
        sheets.sort_by_key(rank);
        sheets
    }

    /// A rater as a user typed them.
    pub fn rater(&self, name: &str) -> Result<Name> {
        let known = || self.raters.iter().map(|rater| rater.name.as_str()).chain([MAJORITY, FINAL]);
        known().find(|own| own.eq_ignore_ascii_case(name.trim())).map(Name::from).ok_or_else(|| {
            anyhow!(
                "{name:?} has not rated {}; the choices are {}",
                self.question,
                known().collect::<Vec<_>>().join(", ")
            )
        })
    }

    pub fn kind(&self, name: Name) -> RaterKind {
        self.raters.iter().find(|rater| rater.name == name).map_or(RaterKind::Human, |rater| rater.kind)
    }

    /// The comparisons worth showing unasked: the humans among themselves, then everyone against the reference.
    pub fn usual_comparisons(&self) -> Vec<Vec<Name>> {
        /// With more humans than this, their pairs would bury everything else.
        const PAIRED_HUMANS: usize = 5;
        let (humans, others): (Vec<Name>, Vec<Name>) =
            self.raters.iter().map(|r| r.name).partition(|&name| self.kind(name) == RaterKind::Human);
        let pairs = |names: &[Name]| {
            (0..names.len())
                .flat_map(|a| (a + 1..names.len()).map(move |b| vec![names[a], names[b]]))
                .collect::<Vec<_>>()
        };
        let mut sets = Vec::from_iter((humans.len() > 2).then(|| humans.clone()));
        sets.extend(pairs(&humans).into_iter().filter(|_| humans.len() <= PAIRED_HUMANS));
        let reference = match humans.as_slice() {
            [] => return pairs(&others),
            _ if self.rows.iter().any(|row| row.ruling.is_some()) => FINAL.into(),
            [only] => *only,
            _ => MAJORITY.into(),
        };
        sets.extend(others.iter().map(|&other| vec![reference, other]));
        sets.extend(pairs(&others).into_iter().filter(|pair| self.kind(pair[0]) == RaterKind::Script));
        sets
    }

    /// One sheet for each value of a field. `checkpoint_kind` is a field here too.
    pub fn split(&self, ratings: &Ratings, field: &str) -> Vec<(Name, Self)> {
        let mut parts: BTreeMap<Name, Self> = BTreeMap::new();
        for row in &self.rows {
            let mut groups = match row.item {
                Some(Item::Run(run)) if field == "checkpoint_kind" => {
                    let checkpoints = ratings.catalog.runs[run].analysis.checkpoints.iter();
                    checkpoints
                        .filter(|c| Some(c.id) == row.checkpoint)
                        .filter_map(|c| given(c.kind))
                        .collect()
                }
                Some(Item::Run(run)) => ratings.groups(run, field),
                Some(Item::Task(key)) => {
                    ratings.catalog.task(key).and_then(|task| task.fields.get(field)).into_iter().collect()
                }
                None => Vec::new(),
            };
            groups.extend(groups.is_empty().then(|| Name::from("(none)")));
            for group in groups {
                let blank =
                    || Self { question: self.question, raters: self.raters.clone(), ..Self::default() };
                parts.entry(group).or_insert_with(blank).rows.push(row.clone());
            }
        }
        parts.into_iter().collect()
    }
}
