//! A question's answers as numbered levels.

use std::cmp::Ordering;

use runjury_model::{Name, Scale, verdict};
use ustr::UstrMap;

/// With more distinct values than this there is no table, and no statistic that needs one.
pub(super) const MAX_TABLE_LEVELS: usize = 24;

/// The labels of a question in order, and the level of each value that was given.
pub(super) struct Levels {
    pub labels: Vec<Name>,
    /// Each level's numeric value, if the levels are ordered.
    pub level_values: Option<Vec<f64>>,
    pub is_continuous: bool,
    /// Whether the labels are step numbers (or "no error"), as for the first error.
    pub are_step_numbers: bool,
    places: UstrMap<usize>,
}

impl Levels {
    pub fn new(declared: Option<&Scale>, observed: &[Name]) -> Self {
        // Each value that is on the scale, with the label that it stands for.
        let mut readings = Vec::new();
        let are_step_numbers =
            matches!(declared, Some(Scale::Categories(labels)) if labels.is_empty());
        for &value in observed
            .iter()
            .filter(|value| !verdict::is_abstention(value))
        {
            let scale = if are_step_numbers { None } else { declared };
            match scale.map(|scale| scale.read(&value)) {
                None => readings.push((value, value)),
                Some(Ok(label)) => readings.push((value, label)),
                Some(Err(_)) => {}
            }
        }

        let mut labels = declared.map_or(Vec::new(), |scale| scale.labels().to_vec());
        let mut is_ordered = matches!(declared, Some(Scale::Ordered(_)));
        if labels.is_empty() {
            labels = readings.iter().map(|&(_, label)| label).collect();
            labels.sort_unstable();
            labels.dedup();
            is_ordered = !are_step_numbers
                && !labels.is_empty()
                && labels.iter().all(|label| number(label).is_some());
            labels.sort_by(|a, b| number(a).partial_cmp(&number(b)).unwrap_or(Ordering::Equal));
        }

        let levels: UstrMap<usize> = labels.iter().copied().zip(0..).collect();
        let places = readings
            .iter()
            .filter_map(|(value, label)| Some((*value, *levels.get(label)?)));
        let is_numeric =
            matches!(declared, Some(Scale::Number { .. })) || labels.len() > MAX_TABLE_LEVELS;
        Self {
            level_values: is_ordered.then(|| level_values(&labels)),
            is_continuous: is_ordered && is_numeric,
            are_step_numbers,
            places: places.collect(),
            labels,
        }
    }

    pub fn of(&self, value: Name) -> Option<usize> {
        self.places.get(&value).copied()
    }

    /// `Greater` where `own` is closer than `rival` to the others: by squared error on an ordered
    /// scale, and otherwise by matches.
    pub fn closer(
        &self,
        own: usize,
        rival: usize,
        others: impl Iterator<Item = usize>,
    ) -> Ordering {
        let loss = |level: usize, other: usize| match &self.level_values {
            Some(level_values) => (level_values[level] - level_values[other]).powi(2),
            None => f64::from(level != other),
        };
        let lead: f64 = others
            .map(|other| loss(rival, other) - loss(own, other))
            .sum();
        if lead.abs() < 1e-9 {
            Ordering::Equal
        } else {
            lead.total_cmp(&0.0)
        }
    }

    /// The level that counts as positive: the one asked for, or the obvious one of two.
    pub fn positive(&self, asked: Option<Name>) -> Option<usize> {
        if let Some(asked) = asked {
            return self.labels.iter().position(|&label| label == asked);
        }
        let is_score = |label: &Name| label != "0" && label != "1" && label.parse::<f64>().is_ok();
        if self.labels.len() != 2
            || self.are_step_numbers
            || self.is_continuous
            || self.labels.iter().any(is_score)
        {
            return None;
        }
        let is_obvious =
            |label: &Name| [verdict::PASS, verdict::YES, "true", "1"].contains(&label.as_str());
        self.labels.iter().position(is_obvious)
    }
}

fn number(label: &Name) -> Option<f64> {
    label
        .parse::<f64>()
        .ok()
        .filter(|number| number.is_finite())
}

/// The labels' scores or, if any has none, their positions.
fn level_values(labels: &[Name]) -> Vec<f64> {
    let scores: Option<Vec<f64>> = labels.iter().map(|label| verdict::score(label)).collect();
    scores.unwrap_or_else(|| (0..labels.len()).map(|at| at as f64).collect())
}
