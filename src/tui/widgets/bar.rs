//! A share drawn as a bar.

use super::Row;
use crate::tui::theme::Tone;

/// A bar of `width` columns for a share from 0 to 1. The interval is shaded: dark below the share, light above.
pub fn bar(share: f64, interval: Option<(f64, f64)>, width: usize, tone: Tone) -> Row {
    let columns = |share: f64| (share.clamp(0.0, 1.0) * width as f64).round() as usize;
    let (low, high) = interval.unwrap_or((share, share));
    let end = columns(share);
    let (low, high) = (columns(low).min(end), columns(high).max(end));
    let filled = "█".repeat(low) + &"▓".repeat(end - low) + &"░".repeat(high - end);
    Row::of(filled, tone).put("·".repeat(width - high), Tone::Dim)
}

/// A block that is darker for a larger share.
pub fn shade(share: f64) -> &'static str {
    match share {
        0.75.. => "█",
        0.5.. => "▓",
        0.25.. => "▒",
        _ if share > 0.0 => "░",
        _ => " ",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interval_is_shaded_on_both_sides_of_the_share() {
        for (share, interval, expected) in [
            (0.5, Some((0.3, 0.8)), "███▓▓░░░··"),
            (1.0, None, "██████████"),
            (0.0, Some((-0.2, 0.1)), "░·········"),
            (f64::NAN, None, "··········"),
        ] {
            let row = bar(share, interval, 10, Tone::Plain);
            assert_eq!(
                String::from_iter(row.0.into_iter().map(|(text, _)| text)),
                expected
            );
        }
    }
}
