mod agreement;
mod metrics;

use super::*;
use crate::labels::{Dataset, Edit, Exposure, Item};
use crate::store::{Answer, Slot};
use crate::testing::{Folder, run_at};

/// A statistic by the name that scripts know it by.
fn value(agreement: &Agreement, name: &str) -> Option<f64> {
    agreement
        .stats
        .iter()
        .find(|(key, _)| key.to_string() == name)?
        .1
        .ok()
}

const RUN: Item = run_at(0);

fn edit(slot: Slot, value: &str) -> Edit {
    Edit::new(slot, Answer::of(value))
}
