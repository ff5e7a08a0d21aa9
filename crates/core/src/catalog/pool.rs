//! The parts that many summaries have in common, kept once.

use std::hash::Hash;
use std::sync::Arc;

use ecow::EcoVec;
use foldhash::HashSet;
use runjury_model::{Fields, Name, Rating};

use super::summary::{Analysis, Summary};

/// It is needed only while a load lasts.
#[derive(Default)]
pub(super) struct Pool {
    analyses: HashSet<Arc<Analysis>>,
    ratings: HashSet<EcoVec<Rating>>,
    tools: HashSet<EcoVec<Name>>,
    fields: HashSet<Fields>,
}

impl Pool {
    pub fn share(&mut self, run: &mut Summary) {
        share(&mut self.analyses, &mut run.analysis, Arc::clone);
        if !run.tools.is_empty() {
            share(&mut self.tools, &mut run.tools, |tools| fitted(tools));
        }
        if !run.head.ratings.is_empty() {
            share(&mut self.ratings, &mut run.head.ratings, |ratings| {
                fitted(ratings)
            });
        }
        for fields in [&mut run.head.fields, &mut run.head.configuration] {
            if !fields.is_empty() {
                share(&mut self.fields, fields, Fields::clone);
            }
        }
        if run.head.former.capacity() > run.head.former.len() {
            run.head.former = fitted(&run.head.former);
        }
    }
}

/// Puts an equal value from the pool in place of this one. `keep` makes the first of its kind.
fn share<T: Clone + Eq + Hash>(pool: &mut HashSet<T>, value: &mut T, keep: impl Fn(&T) -> T) {
    if let Some(known) = pool.get(value) {
        *value = known.clone();
        return;
    }
    *value = keep(value);
    pool.insert(value.clone());
}

/// With no room to spare.
fn fitted<T: Clone>(items: &[T]) -> EcoVec<T> {
    let mut fitted = EcoVec::with_capacity(items.len());
    fitted.extend_from_slice(items);
    fitted
}
