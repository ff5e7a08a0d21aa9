//! Charts made of characters.

use runjury_core::report::tables;
use runjury_core::{Measure, Metric, Standing};
use runjury_model::text;

use crate::tui::theme::Tone;
use crate::tui::widgets::{Column, Row, bar};

/// The columns reserved for a plot's axis and margin.
const AXIS_COLUMNS: usize = 10;
const MAX_BAR_COLUMNS: usize = 60;

/// The character that stands for a row of the leaderboard.
pub fn row_symbol(row: usize) -> Option<char> {
    char::from_digit(u32::try_from(row + 1).ok()?, 36)
}

/// A bar for each system's leading figure, with its interval.
pub fn leading_figures(standings: &[Standing], width: usize) -> Vec<Row> {
    let names = Column::widest(standings.iter().map(tables::row_name)).min(width / 3);
    let mut rows = Vec::new();
    for standing in standings {
        let Some(metric) = standing.ranked().filter(|metric| metric.measure.is_share()) else {
            continue;
        };
        let interval = metric.interval.map(|ends| (ends.low, ends.high));
        let length = width.saturating_sub(names + 11).min(MAX_BAR_COLUMNS);
        let name = Row::of(" ", Tone::Plain).name(tables::row_name(standing), names, Tone::Plain);
        rows.push(
            name.join(bar(metric.value, interval, length, Tone::Accent))
                .put(format!(" {}", text::percent(metric.value)), Tone::Strong),
        );
    }
    rows
}

/// A bar for each mode of each system, all on one scale.
pub fn failure_modes(standings: &[&Standing], width: usize) -> Vec<Row> {
    let modes = standings
        .iter()
        .flat_map(|standing| standing.modes.values());
    let Some(most) = modes.map(Vec::len).max() else {
        return Vec::new();
    };
    let label_width = (width * 3 / 5).min(28);
    let longest = width.saturating_sub(label_width + 10);
    let mut rows = Vec::new();
    for standing in standings
        .iter()
        .filter(|standing| !standing.modes.is_empty())
    {
        let group = standing.group.unwrap_or_default();
        let name = format!(" {} {group}", tables::system_name(standing));
        rows.push(Row::of(name, Tone::Accent));
        for (mode, runs) in &standing.modes {
            let blocks = "█".repeat((runs.len() * longest).div_ceil(most.max(1)));
            let label =
                Row::of("   ", Tone::Plain).cell(mode.replace('_', " "), label_width, Tone::Plain);
            let count = format!(" {}", runs.len());
            rows.push(label.put(blocks, Tone::Bad).put(count, Tone::Plain));
        }
    }
    rows
}

/// One system in the plot.
struct Point<'a> {
    row: usize,
    tokens: f64,
    success: &'a Metric,
}

/// Whether at least two systems have the figures that the plot needs.
pub fn has_points(standings: &[Standing]) -> bool {
    let is_point = |standing: &&Standing| {
        standing.ranked().is_some() && standing.metric(Measure::MeanTokens).is_some()
    };
    standings.iter().filter(is_point).count() > 1
}

/// The leading metric against mean tokens. Each system is drawn as its row's symbol.
pub fn success_against_tokens(standings: &[Standing], width: usize, height: usize) -> Vec<Row> {
    let mut points = Vec::new();
    for (row, standing) in standings.iter().enumerate() {
        if let Some((success, tokens)) = standing.ranked().zip(standing.metric(Measure::MeanTokens))
        {
            points.push(Point {
                row,
                tokens: tokens.value,
                success,
            });
        }
    }
    let best = points
        .iter()
        .map(|point| point.success)
        .max_by(|a, b| a.value.total_cmp(&b.value));
    let (Some(best), 21.., 4..) = (best, width, height) else {
        return Vec::new();
    };
    let most_tokens = points.iter().map(|point| point.tokens).fold(1.0, f64::max);
    let (columns, lines) = (width - AXIS_COLUMNS, height - 1);

    let mut grid = vec![vec![' '; columns]; lines];
    for point in &points {
        let down = (1.0 - point.success.value / best.value.max(1e-9)).clamp(0.0, 1.0);
        let across = (point.tokens / most_tokens).clamp(0.0, 1.0);
        let cell = &mut grid[(down * (lines - 1) as f64).round() as usize]
            [(across * (columns - 1) as f64) as usize];
        *cell = match (*cell, row_symbol(point.row)) {
            (' ', Some(symbol)) => symbol,
            _ => '*',
        };
    }

    let mut rows = Vec::new();
    for (line, cells) in grid.into_iter().enumerate() {
        let tick = match line {
            0 => best.value_text(),
            _ if line + 1 == lines => "0".into(),
            _ => String::new(),
        };
        rows.push(
            Row::of(format!("{tick:>7}│"), Tone::Dim).put(String::from_iter(cells), Tone::Accent),
        );
    }
    let end = format!(" {} tokens", text::short_number(most_tokens));
    rows.push(Row::of(format!("       └{end:─>columns$}"), Tone::Dim));
    rows
}
