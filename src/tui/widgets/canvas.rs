//! The surface that rows are drawn on. Nothing drawn on it can leave its area.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use runjury_model::text;

use super::{Cursor, Row};
use crate::tui::theme::{Theme, Tone};

/// Whether a list has the keyboard focus, and so shows its cursor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus {
    Here,
    Elsewhere,
}

impl Focus {
    pub fn when(is_here: bool) -> Self {
        if is_here { Self::Here } else { Self::Elsewhere }
    }
}

/// A frame's buffer, with the theme that its tones are drawn in.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: Theme,
}

impl Canvas<'_> {
    pub fn row(&mut self, area: Rect, line: usize, row: Row) {
        self.styled_row(area, line, row, None);
    }

    /// Draws a line that is all in one tone.
    pub fn text(&mut self, area: Rect, line: usize, text: &str, tone: Tone) {
        self.row(area, line, Row::of(text, tone));
    }

    fn styled_row(&mut self, area: Rect, line: usize, row: Row, style: Option<Style>) {
        let area = area.intersection(self.buffer.area);
        if line >= usize::from(area.height) {
            return;
        }
        let y = area.y + line as u16;
        let mut x = area.x;
        for (text, tone) in row.fit_to_width(area.width.into()).0 {
            let room = usize::from(area.right().saturating_sub(x));
            let style = style.unwrap_or(self.theme.style(tone));
            (x, _) = self.buffer.set_stringn(x, y, text, room, style);
        }
    }

    pub fn rows(&mut self, area: Rect, rows: impl IntoIterator<Item = Row>) {
        for (line, row) in rows.into_iter().take(area.height.into()).enumerate() {
            self.row(area, line, row);
        }
    }

    /// Wrapped text, with a margin on both sides.
    pub fn paragraph(&mut self, area: Rect, margin: &str, text: &str, tone: Tone) {
        let width = usize::from(area.width).saturating_sub(2 * text::width(margin));
        let rows = Row::wrapped(text, width, tone).into_iter();
        self.rows(area, rows.map(|row| Row::of(margin, tone).join(row)));
    }

    /// Draws the visible rows of a list, with the cursor's row in reverse video if the list has the focus.
    pub fn list(&mut self, cursor: &Cursor, focus: Focus, row: impl Fn(usize) -> Row) {
        for (line, index) in cursor.visible().enumerate() {
            let is_current = focus == Focus::Here && index == cursor.at;
            let style = is_current.then(|| Style::new().reversed());
            self.styled_row(cursor.area, line, row(index), style);
        }
    }

    /// A horizontal rule with a title in it, on the area's first line.
    pub fn rule(&mut self, area: Rect, title: Row) {
        self.row(area, 0, title.ruled(area.width.into()));
    }
}
