//! Lines of toned text. All text reaches the screen through here, and is cleaned on the way.

use runjury_model::text;

use crate::tui::theme::Tone;

/// One line, in stretches that each have a tone.
#[derive(Clone, Debug, Default)]
pub struct Row(pub(super) Vec<(String, Tone)>);

impl Row {
    pub fn of(text: impl AsRef<str>, tone: Tone) -> Self {
        Self::default().put(text, tone)
    }

    /// A text on as many lines as it needs.
    pub fn wrapped(text: &str, width: usize, tone: Tone) -> Vec<Self> {
        let text = text::clean(text);
        let lines = text::wrap(&text, width.max(1)).into_iter();
        lines.map(|line| Self::of(&text[line], tone)).collect()
    }

    /// Wraps a text after a label, indenting its later lines by the label's width.
    pub fn hanging(label: Self, text: &str, width: usize, tone: Tone) -> Vec<Self> {
        let lines = Self::wrapped(text, width.saturating_sub(label.width()), tone);
        label.before_first(lines, tone)
    }

    /// Puts this row before the first of `rows`, and as many spaces before the others.
    pub fn before_first(self, rows: impl IntoIterator<Item = Self>, tone: Tone) -> Vec<Self> {
        let hang = Self::of(" ".repeat(self.width()), tone);
        let starts = std::iter::once(self).chain(std::iter::repeat(hang));
        starts
            .zip(rows)
            .map(|(start, row)| start.join(row))
            .collect()
    }

    pub fn put(mut self, text: impl AsRef<str>, tone: Tone) -> Self {
        self.0
            .push((text::clean(text.as_ref()).replace('\n', " "), tone));
        self
    }

    /// Appends a cell of exactly this width, and a space.
    pub fn cell(self, text: impl AsRef<str>, width: usize, tone: Tone) -> Self {
        if width == 0 {
            return self;
        }
        let line = text::clean_line(text.as_ref(), width);
        self.put(text::pad(&line, width) + " ", tone)
    }

    /// Appends a cell for a name, which is shortened in the middle if it is too long.
    pub fn name(self, name: impl AsRef<str>, width: usize, tone: Tone) -> Self {
        let line = text::clean_line(name.as_ref(), 200);
        self.cell(text::fit_name(&line, width), width, tone)
    }

    pub fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| text::width(text)).sum()
    }

    /// Truncates the row with an ellipsis, or pads it, to exactly this width.
    pub fn fit_to_width(mut self, width: usize) -> Self {
        let mut left = width;
        for (text, _) in &mut self.0 {
            let is_only_padding_lost =
                text::width(text.trim_end()) <= left && text::width(text) > left;
            *text = if is_only_padding_lost {
                text::pad(text.trim_end(), left)
            } else {
                text::fit(text, left)
            };
            left -= text::width(text).min(left);
        }
        self.put(" ".repeat(left), Tone::Plain)
    }

    /// Puts `right` at the end of a line of this width, truncating or padding this row to fit.
    pub fn with_right_aligned(self, right: Self, width: usize) -> Self {
        self.fit_to_width(width.saturating_sub(right.width()))
            .join(right)
    }

    /// A horizontal rule of this width, with this row as its title.
    pub fn ruled(self, width: usize) -> Self {
        let title = Self::of("─ ", Tone::Dim).join(self).put(" ", Tone::Plain);
        let rest = width.saturating_sub(title.width());
        title.put("─".repeat(rest), Tone::Dim).fit_to_width(width)
    }
}
