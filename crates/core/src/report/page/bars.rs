//! The bars of the page's charts.

use serde::Serialize;

use crate::figures::{ModeRow, Standing};
use crate::report::{causes, tables};

/// A bar of a chart. `value`, `low` and `high` run from 0 to 100.
#[derive(Serialize)]
pub struct Bar {
    pub name: String,
    pub text: String,
    pub value: f64,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

impl Bar {
    pub fn of_mode(row: &ModeRow) -> Option<Self> {
        Some(Self {
            name: row.mode.name.clone(),
            text: causes::share_text(row),
            value: row.share.filter(|&share| share > 0.0)? * 100.0,
            low: row.interval.map(|(low, _)| low * 100.0),
            high: row.interval.map(|(_, high)| high * 100.0),
        })
    }

    pub fn of_lead(standing: &Standing) -> Option<Self> {
        let metric = standing.ranked()?;
        let scale = if metric.measure.is_share() {
            100.0
        } else {
            10.0
        };
        Some(Self {
            name: tables::system_name(standing),
            text: format!("{} {}", metric.measure, metric.text()),
            value: metric.value * scale,
            low: metric.interval.map(|interval| interval.low * scale),
            high: metric.interval.map(|interval| interval.high * scale),
        })
    }
}
