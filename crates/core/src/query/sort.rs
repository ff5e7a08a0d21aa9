//! Putting runs or tasks in the order of a field.

use std::cmp::Ordering;

use anyhow::{Context, Result};
use rayon::prelude::*;
use runjury_model::text::natural_order;

use super::{Field, Vocabulary};
use crate::Error;

/// The name of a field to sort by, and which way.
#[derive(Clone, Debug)]
pub struct Sort {
    pub field: String,
    pub descending: bool,
}

/// `calls`, or `-calls` for the largest first.
impl From<&str> for Sort {
    fn from(text: &str) -> Self {
        Self {
            field: text.trim_start_matches('-').into(),
            descending: text.starts_with('-'),
        }
    }
}

/// A sort key. Numbers come before other values, and compare as numbers.
enum Key {
    Number(f64),
    Text(String),
}

impl Key {
    fn of(text: String) -> Self {
        match text.parse::<f64>() {
            Ok(number) if number.is_finite() => Self::Number(number),
            _ => Self::Text(text),
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => natural_order(a, b),
            (Self::Number(_), Self::Text(_)) => Ordering::Less,
            (Self::Text(_), Self::Number(_)) => Ordering::Greater,
        }
    }
}

impl Sort {
    /// A stable sort. Items with no value come last in either direction.
    pub(super) fn apply<T: Send>(
        &self,
        items: Vec<T>,
        vocabulary: &Vocabulary<'_>,
        values: impl Fn(&T, Field) -> Vec<String> + Sync,
    ) -> Result<Vec<T>> {
        let field = vocabulary
            .find(&self.field)
            .context("--sort")
            .map_err(Error::Invalid)?;
        let key = |item: &T| values(item, field).into_iter().next().map(Key::of);
        let mut keyed: Vec<_> = items
            .into_par_iter()
            .map(|item| (key(&item), item))
            .collect();
        keyed.par_sort_by(|(a, _), (b, _)| match (a, b) {
            (Some(a), Some(b)) if self.descending => b.order(a),
            (Some(a), Some(b)) => a.order(b),
            _ => a.is_none().cmp(&b.is_none()),
        });
        Ok(keyed.into_iter().map(|(_, item)| item).collect())
    }
}
