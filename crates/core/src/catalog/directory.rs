//! What is known of all the runs without a visit to each: where one is, and what they hold.

use std::collections::{BTreeSet, HashMap, HashSet};

use runjury_model::{Name, QuestionId, TaskKey};
use ustr::UstrSet;

use super::{Catalog, RunIndex, Summary};

/// Runs by a 32-bit key, in eight bytes each. Keys may collide, so a hit must be checked.
#[derive(Clone, Default)]
pub(super) struct Index(Vec<(u32, RunIndex)>);

impl Index {
    pub fn extend(&mut self, entries: impl IntoIterator<Item = (u32, RunIndex)>) {
        self.0.extend(entries);
        // The stable sort is quick on what is mostly sorted already.
        self.0.sort();
        self.0.dedup();
        self.0.shrink_to_fit();
    }

    pub fn get(&self, key: u32) -> impl Iterator<Item = RunIndex> + Clone {
        let first = self.0.partition_point(|&(own, _)| own < key);
        self.0[first..]
            .iter()
            .take_while(move |&&(own, _)| own == key)
            .map(|&(_, run)| run)
    }
}

fn key_of(id: &str) -> u32 {
    crc32fast::hash(id.as_bytes())
}

/// The runs by what a label or a ratings file can know of them.
#[derive(Clone, Default)]
pub(super) struct Directory {
    /// With and without a suffix, and as earlier releases gave it.
    by_id: Index,
    by_sketch: Index,
    /// For a key that an earlier release gave, the tasks that its runs have now.
    renamed_tasks: HashMap<TaskKey, HashSet<TaskKey>>,
}

impl Directory {
    pub fn add<'a>(&mut self, runs: impl Iterator<Item = (RunIndex, &'a Summary)>) {
        let mut ids = Vec::new();
        let mut sketches = Vec::new();
        for (index, run) in runs {
            let plain = Summary::plain_id(&run.id);
            ids.push((key_of(&run.id), index));
            ids.extend((run.id != plain).then(|| (key_of(plain), index)));
            for former in &run.head.former {
                ids.push((key_of(&former.id), index));
                self.renamed_tasks
                    .entry(former.task)
                    .or_default()
                    .insert(run.task());
            }
            sketches.push((run.head.sketch, index));
        }
        self.by_id.extend(ids);
        self.by_sketch.extend(sketches);
    }
}

/// The names that occur anywhere among the runs.
#[derive(Clone, Default)]
pub struct Census {
    pub fields: UstrSet,
    pub notices: BTreeSet<Name>,
    /// The raters that files name.
    pub raters: UstrSet,
    /// Those of them who have said anything about failure modes.
    pub mode_raters: UstrSet,
    pub modes: BTreeSet<Name>,
    /// The users' own questions that a judge has answered with yes or no.
    pub judged_questions: BTreeSet<QuestionId>,
}

impl Census {
    pub(super) fn add<'a>(&mut self, runs: impl Iterator<Item = &'a Summary>) {
        for run in runs {
            self.fields.extend(
                run.head
                    .fields
                    .iter()
                    .chain(run.analysis.fields.iter())
                    .map(|(name, _)| name),
            );
            self.notices
                .extend(run.head.notices.iter().map(|notice| notice.kind));
            for rating in &run.head.ratings {
                self.raters.insert(rating.rater.name);
                self.mode_raters.extend(
                    rating
                        .question
                        .is_about_failure()
                        .then_some(rating.rater.name),
                );
                self.modes.extend(rating.question.mode());
                self.judged_questions
                    .extend(rating.is_a_judges_own_answer().then_some(rating.question));
            }
        }
    }
}

impl Catalog {
    pub(super) fn directory(&self) -> &Directory {
        self.directory.get_or_init(|| {
            let mut directory = Directory::default();
            directory.add(self.summaries());
            directory
        })
    }

    pub fn census(&self) -> &Census {
        self.census.get_or_init(|| {
            let mut census = Census::default();
            census.add(self.runs.iter().map(|run| &**run));
            census
        })
    }

    /// Works out now what a key might otherwise have to wait for.
    pub fn prepare(&self) {
        self.directory();
        self.census();
    }

    pub fn with_id(&self, id: &str) -> Option<RunIndex> {
        self.directory()
            .by_id
            .get(key_of(id))
            .find(|&run| self.runs[run].id == id)
    }

    /// The runs that have this id apart from any suffix, or once had it.
    pub fn namesakes<'a>(&'a self, plain_id: &'a str) -> impl Iterator<Item = RunIndex> + Clone {
        self.directory()
            .by_id
            .get(key_of(plain_id))
            .filter(move |&run| self.runs[run].answers_to(plain_id))
    }

    pub fn with_sketch(&self, sketch: u32) -> impl Iterator<Item = RunIndex> {
        self.directory().by_sketch.get(sketch)
    }

    /// The tasks that an earlier release knew by this key.
    pub fn renamed_tasks(&self, key: TaskKey) -> Option<&HashSet<TaskKey>> {
        self.directory().renamed_tasks.get(&key)
    }
}
