//! Why runs fail: groups, notes and failure modes.

use anyhow::Result;
use runjury_model::RaterId;

use super::{Request, Scope};
use crate::figures::{Group, ModeTable};
use crate::labels::{Note, SuspectAccuracy, similarity};

/// The failed runs grouped by symptom, the largest group first.
pub struct FailureGroups;

impl Request for FailureGroups {
    type Answer = Vec<Group>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        Ok(Group::all(&scope.data, &scope.unmasked_runs()?))
    }
}

/// The table of failure modes by this rater's labels, or else by the humans' together.
pub struct FailureModes(pub Option<RaterId>);

impl Request for FailureModes {
    type Answer = ModeTable;

    fn answer(self, scope: &Scope) -> Result<ModeTable> {
        scope.ensure_known(self.0)?;
        Ok(ModeTable::of(&scope.data, &scope.unmasked_runs()?, self.0))
    }
}

/// Groups, notes and modes at once. Masked runs contribute only my own notes.
pub struct CausesRequest;

pub struct Causes {
    pub groups: Vec<Group>,
    /// The notes, in clusters of similar ones.
    pub notes: Vec<Vec<Note>>,
    pub modes: ModeTable,
    pub suspects: Option<SuspectAccuracy>,
}

impl Request for CausesRequest {
    type Answer = Causes;

    fn answer(self, scope: &Scope) -> Result<Causes> {
        let mut runs = scope.kept_runs()?;
        let notes = Vec::from_iter(runs.iter().flat_map(|&run| scope.view(run).notes()));
        let clusters = similarity::clusters(notes.iter().map(|note| note.text.as_str()));
        runs.retain(|&run| scope.is_unmasked(run));
        scope.cancellation.check()?;
        let groups = Group::all(&scope.data, &runs);
        scope.cancellation.check()?;
        Ok(Causes {
            groups,
            suspects: scope.data.suspect_model().accuracy,
            notes: clusters
                .iter()
                .map(|cluster| cluster.iter().map(|&at| notes[at].clone()).collect())
                .collect(),
            modes: ModeTable::of(&scope.data, &runs, None),
        })
    }
}

/// Fits the suspects to the team's marks, if that is still to do, and says how good they are.
pub struct LearnSuspects;

impl Request for LearnSuspects {
    type Answer = Option<SuspectAccuracy>;

    fn answer(self, scope: &Scope) -> Result<Self::Answer> {
        Ok(scope.data.suspect_model().accuracy)
    }
}
