//! What agreement can be broken down by.

use std::collections::BTreeMap;

use anyhow::Result;
use runjury_model::{Name, given};

use super::NO_GROUP;
use crate::labels::{Dataset, Item, Row, Sheet};
use crate::query::{Field, Vocabulary};

#[derive(Clone, Copy, Debug)]
pub enum Breakdown {
    Field(Field),
    CheckpointKind,
}

impl Breakdown {
    pub fn parse(name: &str, data: &Dataset) -> Result<Self> {
        if name.eq_ignore_ascii_case(&Self::CheckpointKind.name()) {
            return Ok(Self::CheckpointKind);
        }
        Ok(Self::Field(Vocabulary::of_groupings(data).find(name)?))
    }

    pub fn choices(data: &Dataset) -> Vec<Self> {
        let groupings = Vocabulary::of_groupings(data);
        groupings
            .fields()
            .iter()
            .copied()
            .map(Self::Field)
            .chain([Self::CheckpointKind])
            .collect()
    }

    pub fn name(self) -> String {
        match self {
            Self::Field(field) => field.name(),
            Self::CheckpointKind => "checkpoint_kind".into(),
        }
    }

    pub(super) fn groups(self, data: &Dataset, row: &Row) -> Vec<Name> {
        match (self, row.item) {
            (Self::Field(field), Some(item)) => field.groups(data, item),
            (Self::CheckpointKind, Some(Item::Run(run))) => {
                let mut listed = data.catalog.runs[run].analysis.checkpoints.iter();
                let checkpoint = listed.find(|checkpoint| Some(checkpoint.id) == row.checkpoint);
                Vec::from_iter(checkpoint.and_then(|checkpoint| given(checkpoint.kind)))
            }
            _ => Vec::new(),
        }
    }

    /// One sheet for each group.
    pub(super) fn split(self, sheet: &Sheet, data: &Dataset) -> BTreeMap<Name, Sheet> {
        let blank = Sheet {
            question: sheet.question,
            raters: sheet.raters.clone(),
            ..Sheet::default()
        };
        let mut parts = BTreeMap::new();
        for row in &sheet.rows {
            let mut groups = self.groups(data, row);
            if groups.is_empty() {
                groups.push(NO_GROUP.into());
            }
            for group in groups {
                parts
                    .entry(group)
                    .or_insert_with(|| blank.clone())
                    .rows
                    .push(row.clone());
            }
        }
        parts
    }
}
