//! A task as filters and sorting see it.

use anyhow::Result;
use runjury_model::{Name, TaskKey};

use super::filter::Conditions;
use super::{Mask, Sort, Vocabulary};
use crate::audit::Audit;
use crate::labels::{Dataset, Item, ItemKind};

/// An audited task, with its verdicts as the mask allows.
#[derive(Clone, Copy)]
pub struct AuditedTask<'a> {
    pub(super) data: &'a Dataset,
    mask: &'a Mask,
    pub(super) audit: &'a Audit,
}

impl AuditedTask<'_> {
    pub(super) fn key(self) -> TaskKey {
        self.audit.key
    }

    pub(super) fn item(self) -> Item {
        Item::Task(self.key())
    }

    pub(super) fn verdict(self) -> Option<Name> {
        self.mask.task_verdict(self.data, self.key())
    }

    pub(super) fn free_field(self, name: &str) -> Option<Name> {
        self.data.catalog.task(self.key())?.fields.get(name)
    }

    fn matches(self, filter: &Conditions) -> Result<bool> {
        if !filter.accepts(|field| field.of_task(self)) {
            return Ok(false);
        }
        filter.accepts_text(|pattern| {
            let catalog = &self.data.catalog;
            if pattern.is_match(&self.key().id) {
                return Ok(true);
            }
            let Some(entry) = catalog.task(self.key()) else {
                return Ok(false);
            };
            Ok(catalog
                .definition(entry)?
                .instruction
                .is_some_and(|text| pattern.is_match(&text)))
        })
    }
}

/// The audited tasks that a filter keeps, in the order given unless there is a sort.
pub fn select_tasks(
    data: &Dataset,
    mask: &Mask,
    audits: Vec<Audit>,
    filter: &Conditions,
    sort: Option<&Sort>,
) -> Result<Vec<Audit>> {
    let mut kept = Vec::new();
    for audit in audits {
        if (AuditedTask {
            data,
            mask,
            audit: &audit,
        })
        .matches(filter)?
        {
            kept.push(audit);
        }
    }
    let Some(sort) = sort else { return Ok(kept) };
    sort.apply(
        kept,
        &Vocabulary::of(data, ItemKind::Task),
        |audit, field| field.of_task(AuditedTask { data, mask, audit }),
    )
}
