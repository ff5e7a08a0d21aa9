//! Finds tasks with the same or nearly the same instruction, in near-linear time, by MinHash.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use anyhow::Result;
use rayon::prelude::*;
use runjury_model::{Task, TaskKey};

use super::evidence::task_with_instruction;
use super::{Flag, FlagKind};
use crate::catalog::{Catalog, TaskEntry};

const HASHES: usize = 64;
/// Hashes per band. Two instructions that are 90% alike almost always share one of the sixteen bands.
const BAND: usize = 4;
const SHINGLE: usize = 5;
const MAX_SHINGLES: usize = 4000;
const MIN_SIMILARITY: f64 = 0.88;

/// What is kept of a task to compare it with others.
pub(super) struct Signature {
    key: TaskKey,
    exact: u64,
    /// A hash of the plan and checkpoints. Near duplicates must share it, as benchmarks vary details on purpose.
    reference: u64,
    smallest: [u32; HASHES],
}

impl Signature {
    /// `None` for a task without an instruction.
    pub fn of(key: TaskKey, task: &Task) -> Option<Self> {
        let instruction = task.instruction.as_ref()?;
        let letters = instruction.chars().filter(|c| c.is_alphanumeric());
        let text: Vec<char> = letters.flat_map(char::to_lowercase).collect();
        if text.is_empty() {
            return None;
        }
        let reference = Task {
            plan: task.plan.clone(),
            checkpoints: task.checkpoints.clone(),
            ..Task::default()
        };
        let context = task.context.as_ref().map(ToString::to_string);
        Some(Self {
            key,
            exact: hash((&text, context)),
            reference: reference.revision(),
            smallest: min_hashes(&text),
        })
    }

    /// Tasks that share a bucket are compared.
    fn buckets(&self) -> impl Iterator<Item = u64> {
        let suite = self.key.suite.as_str();
        let bands = self.smallest.chunks(BAND).enumerate();
        std::iter::once(hash((suite, self.exact)))
            .chain(bands.map(move |band| hash((suite, self.reference, band))))
    }

    fn likeness(&self, other: &Self) -> Option<Likeness> {
        if self.exact == other.exact {
            return Some(Likeness::Same);
        }
        let pairs = self.smallest.iter().zip(&other.smallest);
        let shared = pairs.filter(|(a, b)| a == b).count();
        (shared as f64 / HASHES as f64 >= MIN_SIMILARITY).then_some(Likeness::Near)
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

fn min_hashes(text: &[char]) -> [u32; HASHES] {
    let mut smallest = [u32::MAX; HASHES];
    let shingles = text.windows(SHINGLE.min(text.len()));
    for shingle in shingles.take(MAX_SHINGLES).map(hash) {
        let base = shingle as u32;
        let stride = (shingle >> 32) as u32 | 1;
        for (least, number) in smallest.iter_mut().zip(0u32..) {
            let permuted = base
                .wrapping_add(stride.wrapping_mul(number))
                .wrapping_mul(0x9E37_79B1);
            *least = permuted.min(*least);
        }
    }
    smallest
}

#[derive(Clone, Copy)]
enum Likeness {
    Same,
    Near,
}

/// Maps each duplicated task to one of its duplicates.
#[derive(Default)]
pub struct Duplicates(HashMap<TaskKey, (TaskKey, Likeness)>);

impl Duplicates {
    /// Finds the duplicates in a catalog, which means reading every task.
    pub fn find(catalog: &Catalog) -> Result<Self> {
        let sign = |entry: &TaskEntry| {
            let task = task_with_instruction(catalog, entry)?;
            Ok(Signature::of(entry.key, &task))
        };
        let signatures: Vec<_> = catalog.tasks.par_iter().map(sign).collect::<Result<_>>()?;
        Ok(Self::among(signatures.iter().flatten()))
    }

    pub(super) fn among<'a>(signatures: impl Iterator<Item = &'a Signature>) -> Self {
        let mut twins = HashMap::new();
        // Comparing with a bucket's first member alone keeps a large bucket linear.
        let mut first_in: HashMap<u64, &Signature> = HashMap::new();
        for own in signatures {
            for bucket in own.buckets() {
                let first = *first_in.entry(bucket).or_insert(own);
                if first.key != own.key
                    && let Some(likeness) = own.likeness(first)
                {
                    twins.entry(own.key).or_insert((first.key, likeness));
                    twins.entry(first.key).or_insert((own.key, likeness));
                }
            }
        }
        Self(twins)
    }

    /// Adds a duplicate flag if the task has a duplicate, and sorts the flags with the most serious first.
    pub(super) fn complete(&self, key: TaskKey, flags: &mut Vec<Flag>) {
        if let Some((twin, likeness)) = self.0.get(&key) {
            let how = match likeness {
                Likeness::Same => "the same as",
                Likeness::Near => "nearly the same as",
            };
            let evidence = format!("Its instruction is {how} that of {twin}.");
            flags.push(Flag {
                kind: FlagKind::DuplicateTask,
                step: None,
                evidence,
            });
        }
        flags.sort_by_key(|flag| flag.kind);
    }
}
