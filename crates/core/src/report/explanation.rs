//! Where a run may have gone wrong, and what it changed.

use runjury_analysis::compare::Toolbox;
use runjury_analysis::explain::{self, Changed, Strength, Suspect};
use runjury_analysis::{Examined, findings};
use runjury_model::text::count;
use runjury_model::{Name, Run, StepIndex};
use serde::Serialize;

use super::Table;
use super::json::Joined;
use super::signs::Signs;
use crate::labels::{SuspectAccuracy, has_failed};
use crate::query::RunView;

#[derive(Default, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    head: Head,
    pub suspects: Vec<Suspect>,
    /// The first suspect, if its evidence is strong and suspects have not proved useless in this study.
    #[serde(skip)]
    pub opens_at: Option<StepIndex>,
    #[serde(rename = "suspect_accuracy", skip_serializing_if = "Option::is_none")]
    pub accuracy: Option<SuspectAccuracy>,
    pub changed: Vec<Changed>,
    check_failure: Option<String>,
    /// A warning that some evidence for the suspects could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caveat: Option<String>,
    #[serde(skip)]
    pub examined: Examined,
}

#[derive(Clone, Default, Serialize)]
struct Head {
    id: String,
    suite: Name,
    task: Name,
}

impl Explanation {
    /// `run` is the view's body, perhaps with another plan. If the comparison is hidden, there are no suspects.
    pub fn of(view: RunView<'_>, run: &Run) -> Self {
        let settings = &view.data.catalog.settings;
        let toolbox = Toolbox::new(settings, &run.task);
        let mut explanation = Self {
            head: Head {
                id: view.id(),
                suite: view.task().suite,
                task: view.task().id,
            },
            changed: explain::changed(run, &toolbox),
            ..Self::default()
        };
        if !view.shows_comparison() {
            return explanation;
        }
        if !view.shows_suspects() {
            let mut comparison = Examined::of(run, settings).comparison;
            for row in comparison
                .iter_mut()
                .flat_map(|comparison| &mut comparison.rows)
            {
                row.consequential = false;
            }
            explanation.examined.comparison = comparison;
            return explanation;
        }
        let Signs {
            turns,
            examined,
            caveat,
        } = Signs::of(view, run);
        let model = view.data.suspect_model();
        let mut suspects = explain::suspects(&turns, model.weights(view.task_key()));
        // A masked run is treated as failed, since anything else would give its verdict away.
        if !view.is_masked() && !has_failed(view.data, view.index) {
            suspects.retain(|suspect| suspect.evidence != Strength::Absent);
        }
        if let Some(first) = suspects.first_mut()
            && first.evidence == Strength::Weak
            && model.accuracy.is_some_and(SuspectAccuracy::is_mostly_right)
        {
            first.evidence = Strength::Strong;
        }
        let is_trusted = model.accuracy.is_none_or(SuspectAccuracy::beats_chance);
        let strong = suspects
            .first()
            .filter(|first| is_trusted && first.evidence == Strength::Strong);
        let unread = (model.unread > 0).then(|| {
            format!(
                "{} could not be read, and taught the suspects nothing.",
                count(model.unread, "marked run")
            )
        });
        Self {
            opens_at: strong.map(|first| first.at),
            suspects,
            accuracy: model.accuracy,
            caveat: caveat.or(unread),
            examined,
            check_failure: findings::failed_check(run).and_then(findings::first_failure),
            ..explanation
        }
    }

    /// A flat record for each suspect.
    pub fn by_suspect(self) -> impl Iterator<Item = impl Serialize> {
        #[derive(Serialize)]
        struct Ranked {
            rank: usize,
            #[serde(flatten)]
            suspect: Suspect,
        }
        let ranked = (1..)
            .zip(self.suspects)
            .map(|(rank, suspect)| Ranked { rank, suspect });
        ranked.map(move |second| Joined {
            first: self.head.clone(),
            second,
        })
    }

    pub fn table(self) -> Table {
        let mut table = Table::new(self.head.id, ["step", "evidence", "suspect because"]);
        if self.suspects.is_empty() {
            table.notes.push("No step stands out.".into());
        }
        for suspect in self.suspects {
            table.push([
                suspect.at.to_string(),
                suspect.evidence.to_string(),
                suspect.reason,
            ]);
        }
        table.notes.extend(
            self.check_failure
                .map(|failure| format!("The check says: {failure}")),
        );
        for Changed { kind, name, steps } in &self.changed {
            table.notes.push(format!(
                "Changed {} {name} at {}.",
                kind.name(),
                super::runs::steps_line(steps)
            ));
        }
        table
    }
}
