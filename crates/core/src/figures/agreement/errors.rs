//! Where a judge's errors lie: by field, by failure group, and by the causes that reviewers tagged.

use std::cmp::Reverse;
use std::collections::HashMap;

use rayon::prelude::*;
use runjury_model::{Name, QuestionId, RaterId};
use runjury_stats as stats;

use super::PairedRow;
use crate::figures::Breakdown;
use crate::labels::{Dataset, Row, Sheet};

const MAX_LISTED: usize = 3;
/// The fewest errors with one field value that are reported as a pattern.
const MIN_ERRORS: usize = 3;
const GROUP: &str = "group";
/// Fields that repeat others, or have too many values to show a pattern.
const IGNORED_FIELDS: [&str; 3] = ["task", "trial", "system"];

/// A field and one of its values.
type Attribute = (Name, Name);

/// A judge's errors among the items that have one value in a field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ErrorSlice {
    pub field: Name,
    pub value: Name,
    pub errors: usize,
    pub items: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Errors {
    /// The field values where the judge errs significantly more often than overall.
    pub fields: Vec<ErrorSlice>,
    /// The failure groups with the most errors.
    pub groups: Vec<ErrorSlice>,
    /// The causes that reviewers tagged, with their counts, the commonest first.
    pub causes: Vec<(Name, usize)>,
}

/// The field values of each row of a sheet that a human has answered.
pub(super) struct Attributes<'a> {
    data: &'a Dataset,
    sheet: &'a Sheet,
    of_rows: Vec<Vec<Attribute>>,
}

impl<'a> Attributes<'a> {
    pub fn of(data: &'a Dataset, sheet: &'a Sheet) -> Self {
        let mut fields = Vec::from_iter(
            Breakdown::choices(data)
                .into_iter()
                .map(|by| (Name::from(&by.name()), by)),
        );
        fields.retain(|(name, _)| {
            !IGNORED_FIELDS.contains(&name.as_str()) && *name != *sheet.question.text()
        });
        let traits = |row: &Row| {
            let mut traits = Vec::new();
            if row.item.is_some() && row.answers.value(RaterId::Final, &[]).is_some() {
                for &(name, by) in &fields {
                    traits.extend(by.groups(data, row).into_iter().map(|value| (name, value)));
                }
            }
            traits
        };
        Self {
            data,
            sheet,
            of_rows: sheet.rows.par_iter().map(traits).collect(),
        }
    }

    pub fn errors(&self, judge: RaterId, scored: &[PairedRow]) -> Errors {
        let mut slices: HashMap<Attribute, ErrorSlice> = HashMap::new();
        for item in scored {
            for &(field, value) in &self.of_rows[item.row] {
                let slice = slices.entry((field, value)).or_insert(ErrorSlice {
                    field,
                    value,
                    errors: 0,
                    items: 0,
                });
                slice.errors += usize::from(!item.is_match);
                slice.items += 1;
            }
        }
        // A lone group would only repeat the whole.
        if slices.keys().filter(|(field, _)| field == GROUP).count() == 1 {
            slices.retain(|(field, _), _| field != GROUP);
        }
        let mut slices = Vec::from_iter(slices.into_values().filter(|slice| slice.errors > 1));
        slices.sort_by_key(|slice| (Reverse(slice.errors), slice.items, slice.field, slice.value));
        let (mut groups, mut fields): (Vec<ErrorSlice>, Vec<ErrorSlice>) =
            slices.into_iter().partition(|slice| slice.field == GROUP);
        let wrong = Vec::from_iter(
            scored
                .iter()
                .filter(|item| !item.is_match)
                .map(|item| &self.sheet.rows[item.row]),
        );
        let overall = wrong.len() as f64 / scored.len() as f64;
        let stands_out = |slice: &ErrorSlice| {
            stats::wilson(slice.errors as f64, slice.items as f64)
                .is_some_and(|(low, _)| low > overall)
        };
        fields.retain(|slice| slice.errors >= MIN_ERRORS && stands_out(slice));
        // Two fields may split the items in the same way.
        fields.dedup_by_key(|slice| (slice.errors, slice.items));
        fields.truncate(MAX_LISTED);
        groups.truncate(MAX_LISTED);
        Errors {
            fields,
            groups,
            causes: self.causes(judge, &wrong),
        }
    }

    fn causes(&self, judge: RaterId, wrong: &[&Row]) -> Vec<(Name, usize)> {
        let tag = QuestionId::JudgeError(judge.name().into());
        let mut counts: HashMap<Name, usize> = HashMap::new();
        for row in wrong.iter().filter(|row| row.step.is_none()) {
            for label in row.item.iter().flat_map(|&item| self.data.labels(item)) {
                if let Some(cause) = label.value()
                    && label.question() == tag
                    && label.slot().part.checkpoint() == row.checkpoint
                    && !label.stale
                {
                    *counts.entry(cause).or_default() += 1;
                }
            }
        }
        let mut causes = Vec::from_iter(counts);
        causes.sort_by_key(|&(cause, times)| (Reverse(times), cause));
        causes
    }
}
