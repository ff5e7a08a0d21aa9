//! How far reviewers have got, and at what pace.

use std::collections::{BTreeMap, BTreeSet};

use runjury_model::{LabelMethod, Name, QuestionId, RaterKind, verdict};
use runjury_stats::mean;

use super::Assignment;
use crate::labels::{Dataset, Item, Version};

/// A longer gap between two labels is a break, and says nothing about pace.
const BREAK_SECONDS: f64 = 900.0;

/// One reviewer's progress through a list of items.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Progress {
    pub reviewer: Name,
    #[serde(rename = "assigned")]
    pub total: usize,
    pub done: usize,
    pub deferred: usize,
    /// The median time from one item to the next.
    pub seconds_each: Option<f64>,
    /// The share of the reviewer's verdicts that match a colleague's, in each third of their work, the earliest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agreement_over_time: Vec<f64>,
}

impl Progress {
    pub fn of(data: &Dataset, reviewer: Name, items: &[Item]) -> Self {
        Self::among(data, reviewer, items.iter().copied(), items.len())
    }

    /// Progress through a list of `total` items. `items` must include all of those that have a label.
    pub fn among(
        data: &Dataset,
        reviewer: Name,
        items: impl Iterator<Item = Item>,
        total: usize,
    ) -> Self {
        let mut progress = Self {
            reviewer,
            total,
            ..Self::default()
        };
        let mut finishing_times = Vec::new();
        for item in items.filter(|&item| data.reviewer(reviewer).labels(item).next().is_some()) {
            if data.reviewer(reviewer).is_done(item) {
                progress.done += 1;
                finishing_times.extend(last_labelled(data, reviewer, item));
            } else if data.reviewer(reviewer).is_deferred(item) {
                progress.deferred += 1;
            }
        }
        progress.seconds_each = median_gap(finishing_times);
        progress
    }

    /// Each reviewer's progress through their assignments or, if there are none, through `all`.
    pub fn of_team(data: &Dataset, assigned: &[Assignment], all: &[Item]) -> Vec<Self> {
        if assigned.is_empty() {
            let labels = all.iter().flat_map(|&item| data.labels(item));
            let reviewers = labels.map(|label| label.reviewer()).chain([data.me]);
            let reviewers = BTreeSet::from_iter(reviewers).into_iter();
            return reviewers.map(|name| Self::of(data, name, all)).collect();
        }
        let mut lists: BTreeMap<Name, Vec<Item>> = BTreeMap::new();
        for assignment in assigned {
            for &reviewer in &assignment.assignees {
                lists.entry(reviewer).or_default().push(assignment.item);
            }
        }
        lists
            .into_iter()
            .map(|(reviewer, items)| Self::of(data, reviewer, &items))
            .collect()
    }

    pub fn is_complete(&self) -> bool {
        self.done == self.total
    }
}

/// When the reviewer last rated the item, in seconds since the epoch.
fn last_labelled(data: &Dataset, reviewer: Name, item: Item) -> Option<f64> {
    let labels = data.reviewer(reviewer).labels(item);
    let own = labels.filter(|label| label.slot().is_rating());
    let time: jiff::Timestamp = own.map(|label| &label.event.time).max()?.parse().ok()?;
    Some(time.as_duration().as_secs_f64())
}

fn median_gap(mut times: Vec<f64>) -> Option<f64> {
    times.sort_by(f64::total_cmp);
    let gaps = times.windows(2).map(|pair| pair[1] - pair[0]);
    let mut gaps: Vec<f64> = gaps.filter(|&gap| gap < BREAK_SECONDS).collect();
    gaps.sort_by(f64::total_cmp);
    gaps.get(gaps.len() / 2).copied()
}

/// See [`Progress::agreement_over_time`]. Empty unless each third has five items that a colleague also rated.
pub fn agreement_over_time(data: &Dataset, reviewer: Name, items: &[Item]) -> Vec<f64> {
    const PARTS: usize = 3;
    const MIN_PER_PART: usize = 5;
    let mut shares = Vec::new();
    for &item in items {
        let Some(time) = last_labelled(data, reviewer, item) else {
            continue;
        };
        let mut verdicts = data.ratings(item).counted(Version::Blind);
        verdicts.retain(|rating| {
            matches!(rating.question, QuestionId::Outcome | QuestionId::Task)
                && rating.rater.kind == RaterKind::Human
                && rating.method == LabelMethod::Singly
                && !verdict::is_abstention(&rating.value)
        });
        let (own, others): (Vec<_>, Vec<_>) = verdicts
            .iter()
            .partition(|rating| rating.rater.name == reviewer);
        let Some(own) = own.first() else { continue };
        let share = mean(
            others
                .iter()
                .map(|other| f64::from(other.value == own.value)),
        );
        shares.extend(share.map(|share| (time, share)));
    }
    if shares.len() < PARTS * MIN_PER_PART {
        return Vec::new();
    }
    shares.sort_by(|a, b| a.0.total_cmp(&b.0));
    let part = |at: usize| &shares[at * shares.len() / PARTS..(at + 1) * shares.len() / PARTS];
    (0..PARTS)
        .filter_map(|at| mean(part(at).iter().map(|&(_, share)| share)))
        .collect()
}
