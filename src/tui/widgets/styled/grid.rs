//! Rows and columns, such as a database returns.

use runjury_model::json::Value;
use runjury_model::text;

use super::Styled;
use crate::tui::theme::Tone;

const GAP: &str = "  ";
/// A table that needs narrower columns than this is better read as a tree.
const NARROWEST: usize = 12;
const WIDEST: usize = 200;

/// A table of text cells, whose first row is the header.
#[derive(Debug, Default)]
pub struct Grid(pub Vec<Vec<String>>);

impl Grid {
    /// The grid for a list of flat records that all have the same keys, or `None` for any other value.
    pub fn of(value: &Value) -> Option<Self> {
        let first = value.items().first()?;
        let header = Vec::from_iter(first.members().iter().map(|(key, _)| key.clone()));
        let mut rows = Vec::new();
        for record in value.items() {
            let members = record.members();
            let is_alike = members.iter().map(|(key, _)| key).eq(&header);
            if header.is_empty() || !is_alike || members.iter().any(|(_, cell)| cell.is_container())
            {
                return None;
            }
            rows.push(members.iter().map(|(_, cell)| cell_text(cell)).collect());
        }
        if rows.len() * header.len() == 1 {
            return None;
        }
        rows.insert(0, header);
        Some(Self(rows))
    }

    /// Renders the table within `width`, wrapping long cells. `None` if the columns would be too narrow.
    pub fn fitted(&self, width: usize) -> Option<Styled> {
        let widths = self.widths(width)?;
        let mut styled = Styled::default();
        for (number, row) in self.0.iter().enumerate() {
            let tone = if number == 0 {
                Tone::Strong
            } else {
                Tone::Plain
            };
            let cells = Vec::from_iter(row.iter().map(|cell| text::clean(cell)));
            let wrapped = Vec::from_iter(
                cells
                    .iter()
                    .zip(&widths)
                    .map(|(cell, &width)| text::wrap(cell, width)),
            );
            for line in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
                let mut text = String::new();
                for ((cell, lines), &width) in cells.iter().zip(&wrapped).zip(&widths) {
                    let piece = lines
                        .get(line)
                        .map_or("", |range| cell[range.clone()].trim_end());
                    text += &text::pad(piece, width);
                    text += GAP;
                }
                styled.push(text.trim_end(), tone);
                styled.push("\n", tone);
            }
        }
        Some(styled)
    }

    /// Column widths that fit in `room`, found by narrowing the widest column first.
    fn widths(&self, room: usize) -> Option<Vec<usize>> {
        let mut widths = vec![1; self.0.first()?.len()];
        for row in &self.0 {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = text::width(cell).clamp(*width, WIDEST);
            }
        }
        let gaps = GAP.len() * widths.len().saturating_sub(1);
        while widths.iter().sum::<usize>() + gaps > room {
            let widest = widths.iter_mut().max();
            *widest.filter(|widest| **widest > NARROWEST)? -= 1;
        }
        Some(widths)
    }
}

/// A cell's text. Anything but a string is shown as JSON, so that a null differs from an empty string.
fn cell_text(cell: &Value) -> String {
    cell.as_str().map_or_else(|| cell.to_string(), String::from)
}
