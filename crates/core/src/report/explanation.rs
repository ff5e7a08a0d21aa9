//! Where a run may have gone wrong, and what it changed.

use runjury_analysis::compare::Toolbox;
use runjury_analysis::explain::{self, Changed, Evidence, Suspect};
use runjury_analysis::{Examined, findings};
use runjury_model::{Name, Run, verdict};
use serde::Serialize;

use super::Table;
use super::json::Joined;
use crate::catalog::{ReadError, RunIndex};
use crate::query::RunView;

/// The most passing runs of its task that a run is compared with.
const MAX_PEERS: usize = 3;

#[derive(Default, Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    head: Head,
    pub suspects: Vec<Suspect>,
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
        let passing = passing_peers(view, run).unwrap_or_else(|error| {
            explanation.caveat = Some(format!(
                "It was not held against the runs that passed: {error}"
            ));
            Vec::new()
        });
        let examined = Examined::of(run, settings);
        let check_output = findings::failed_check(run);
        let suspects = explain::suspects(&Evidence {
            run,
            toolbox: &toolbox,
            comparison: examined.comparison.as_ref(),
            findings: &examined.findings,
            check_output,
            passing: &passing,
        });
        Self {
            suspects,
            examined,
            check_failure: check_output.and_then(findings::first_failure),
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
        let mut table = Table::new(self.head.id, ["step", "suspect because"]);
        if self.suspects.is_empty() {
            table.notes.push("No step stands out.".into());
        }
        for suspect in self.suspects {
            table.push([suspect.at.to_string(), suspect.reason]);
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

/// Other runs of the task that passed, for a run that has no plan and did not pass. A blind review gets
/// none, since that would reveal their verdicts.
fn passing_peers(view: RunView<'_>, run: &Run) -> Result<Vec<Run>, ReadError> {
    let catalog = &view.data.catalog;
    let passed = |other: RunIndex| catalog.runs[other].outcome().as_deref() == Some(verdict::PASS);
    if view.mask.hides_any_run()
        || view.is_masked()
        || run.task.plan.is_some()
        || passed(view.index)
    {
        return Ok(Vec::new());
    }
    // Another variant may have other tools.
    let is_peer =
        |&other: &RunIndex| passed(other) && catalog.runs[other].head.variant == run.head.variant;
    let runs = catalog
        .task(run.head.key)
        .into_iter()
        .flat_map(|task| &task.runs);
    runs.copied()
        .filter(is_peer)
        .take(MAX_PEERS)
        .map(|other| catalog.open(other))
        .collect()
}
